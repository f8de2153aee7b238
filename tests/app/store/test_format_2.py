"""What release 0.2.0 stored opens whole, and goes on as it would have.

tools/format_2_fixture.py says what the file holds.
"""

import contextlib
import json
import sqlite3

import httpx
import pytest
from sample_histories import DATABASES, FILES, Session, save
from sample_logs import as_bytes, sample_lines
from viewing import serving

from cerb_otel.app.store import Store
from support.console import Writer
from support.histories import Machine
from support.old_stores import DUMPS, assert_holds, from_dump, holding

GIVEN_BEFORE = json.loads((DUMPS / "format_2.json").read_text())
REPORT_KEYS = "run,agent,model,worker,project,attr.tenant,attr.task,attr.cost.billed,attr.path"


@pytest.fixture
def machine(tmp_path):
    made = Machine(tmp_path)
    from_dump(made.db, "format_2")
    return made


def test_routes_give_every_value_that_they_gave(machine):
    with serving(machine.db) as (_, url), httpx.Client(base_url=url) as client:
        runs = client.get("/runs").json()
        for path in (key for key in GIVEN_BEFORE if key.endswith("/events")):
            assert client.get(path).json() == GIVEN_BEFORE[path]
        for run in runs:
            assert client.get("/run", params={"run": run["id"]}).status_code == 200

    # A run that stopped without its end was wrongly exact in this route.
    corrected = [
        run | {"lower_bound": run["lower_bound"] or run["unfinished"]}
        for run in GIVEN_BEFORE["/runs"]
    ]
    assert_holds(runs, corrected)


def test_commands_give_every_value_that_they_gave(machine):
    exported = machine.command("export", "--format", "jsonl").splitlines()
    report = json.loads(machine.command("report", "--by", REPORT_KEYS, "--json"))
    comparison = json.loads(machine.command("compare", "a", "b", "--json"))

    assert_holds(list(map(json.loads, exported)), GIVEN_BEFORE["export"])
    # A row without runs stands for calls that may be missing, which that release did not show.
    report["rows"] = [row for row in report["rows"] if row["runs"]]
    assert_holds(report, GIVEN_BEFORE["report"])
    assert_holds(comparison["arms"], GIVEN_BEFORE["compare"]["arms"])


def test_a_run_is_found_by_its_reply_id(machine):
    with Store(machine.db) as store:
        replies = {
            run.id: event.attributes["reply.id"]
            for run in store.runs()
            for event in store.events(store.run(run.id).key)
            if "reply.id" in event.attributes
        }
    ids = list(replies.values())
    run_id, reply = next(each for each in replies.items() if ids.count(each[1]) == 1)

    assert machine.command("explain", reply) == machine.command("explain", run_id)


def test_attributes_with_names_of_ours_stay_the_users(machine):
    with Store(machine.db) as store:
        for run_id, name in {"lookalikes": "reply.id", "our-prefix": "cerb.call"}.items():
            (call,) = (e for e in store.events(store.run(run_id).key) if e.kind == "prompt")
            assert call.user[name] == "theirs" and name not in call.attributes


def test_synced_sessions_go_on_and_what_was_deleted_stays_deleted(machine):
    expected = machine.calls_by_run()
    for number, harness in enumerate([*FILES, *DATABASES]):
        save(machine.home, harness, Session(number, 3))
        (run_id,) = (id for id in expected if Session(number, 3).id in id)
        expected[run_id] += 1
    # A session that was deleted, and one whose log was.
    save(machine.home, "claude-code", Session(11, 2))
    save(machine.home, "pi", Session(21, 2))
    machine.sync()

    assert machine.calls_by_run() == expected
    with Store(machine.db) as store:
        late = Writer("deleted", "another process").emit("run_started", {"cerb.joined": True})
        assert store.is_deleted("deleted") and store.add([late]) == 0


def test_a_fork_of_a_session_whose_file_is_gone_counts_only_its_own_calls(machine):
    before = machine.calls_by_run()
    save(machine.home, "claude-code", fork := Session(13, 1, copied=Session(0, 2)))
    machine.sync()

    assert machine.calls_by_run() == before | {fork.id: 1}


def test_a_session_whose_file_is_gone_still_gets_its_price(machine, monkeypatch):
    prices = machine.db.with_name("prices")
    prices.write_text('{"house-model": {"input": 1, "output": 10}}')
    monkeypatch.setenv("CERB_PRICES", str(prices))
    save(machine.home, "claude-code", Session(14, 1))
    machine.sync()

    assert machine.runs()[Session(12, 2).id].spend.dollars("billed") == pytest.approx(0.003)


def test_a_log_that_is_imported_again_keeps_its_run_and_labels(machine):
    before = machine.runs()
    (log := machine.db.with_name("log")).write_bytes(as_bytes(sample_lines("gg", 2)))
    run_id = machine.command("import", log).split("run ")[1].split()[0]

    assert machine.runs().keys() == before.keys()
    assert (machine.runs()[run_id].label("arm"), machine.runs()[run_id].score) == ("b", 0.5)


def test_a_history_takes_the_place_of_its_log(machine):
    before = machine.runs()
    save(machine.home, "codex", session := Session(20, 2))
    machine.sync()

    assert len(machine.runs()) == len(before) and machine.runs()[session.id].label("arm") == "b"


@pytest.mark.parametrize(("number", "runs"), [(0, 1), (1, 2)])
def test_a_history_takes_the_place_of_a_log_that_was_left_unfinished(tmp_path, number, runs):
    """An hour later, the same tokens are another session's."""
    piped, upgraded = Machine(tmp_path / "piped"), Machine(tmp_path / "upgraded")
    (log := tmp_path / "log.jsonl").write_bytes(as_bytes(sample_lines("opencode", 2)))
    piped.command("import", log, "--arm", "a")
    holding(upgraded.db, [each for each in piped.events() if not each.kind.endswith("_ended")])
    save(upgraded.home, "opencode", session := Session(number, 3))
    upgraded.sync()
    assert len(upgraded.runs()) == runs
    assert upgraded.runs()[session.id].label("arm") == ("a" if runs == 1 else None)


def test_a_history_takes_the_place_of_a_log_that_format_1_stored(tmp_path):
    session, donor, machine = Session(0, 2), Machine(tmp_path / "donor"), Machine(tmp_path)
    (log := tmp_path / "log").write_bytes(as_bytes(sample_lines("codex", 2, session.id)))
    donor.command("import", log, "--arm", "a")
    holding(machine.db, donor.events())
    save(machine.home, "codex", session)
    machine.sync()

    assert [(run.calls, run.label("arm")) for run in machine.runs().values()] == [(2, "a")]


def test_a_table_and_a_view_that_the_user_added_are_kept(machine):
    with contextlib.closing(sqlite3.connect(machine.db)) as db:
        db.executescript(
            "CREATE TABLE notes AS SELECT 'mine'; CREATE VIEW spent AS"
            " SELECT id, totals.billed FROM runs JOIN totals ON run = key"
        )
        before = sorted(db.execute("SELECT * FROM spent WHERE billed"))
    machine.runs()

    with contextlib.closing(sqlite3.connect(machine.db)) as db:
        assert db.execute("SELECT * FROM notes").fetchall() == [("mine",)]
        assert sorted(db.execute("SELECT * FROM spent WHERE billed")) == before


def test_what_the_older_release_left_in_free_space_is_erased(machine):
    with contextlib.closing(sqlite3.connect(machine.db)) as db:
        db.executescript(
            "PRAGMA secure_delete = OFF; CREATE TABLE gone (text);"
            f"INSERT INTO gone VALUES ('{'sk-secret ' * 200_000}'); DROP TABLE gone"
        )
    assert b"sk-secret" in machine.db.read_bytes()
    machine.runs()

    assert b"sk-secret" not in machine.db.read_bytes()
