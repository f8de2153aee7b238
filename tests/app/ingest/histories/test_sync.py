"""`cerb-otel sync`, on histories written here."""

import contextlib
import gzip
import json
import shutil
import sqlite3
import subprocess
import sys

import httpx
import pytest
import sample_histories
from sample_histories import CALL_MS, DATABASES, FILES, STEP_MS, Session, save
from sample_logs import MODEL, PATH, PRIVATE, as_bytes, sample_lines

from cerb_otel.app.ingest.histories import files
from cerb_otel.app.ingest.storing import parallel
from cerb_otel.app.store import Store
from cerb_otel.app.store.histories import Histories
from support.command import COMMAND, cerb_otel
from support.histories import Machine
from support.real import eventually

every_harness = pytest.mark.parametrize("harness", [*FILES, *DATABASES])
in_files = pytest.mark.parametrize("harness", FILES)
in_databases = pytest.mark.parametrize("harness", DATABASES)
VARIABLES = (
    *("CLAUDE_CONFIG_DIR", "CODEX_HOME", "XDG_DATA_HOME", "OPENCODE_DB", "KILO_DB", "APPDATA"),
    *("PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR", "GOOSE_PATH_ROOT", "GEMINI_CLI_HOME"),
)


@pytest.fixture
def as_the_user(machine, monkeypatch):
    monkeypatch.setenv("HOME", str(machine.home))
    for name in VARIABLES:
        monkeypatch.delenv(name, raising=False)


@every_harness
def test_a_session_is_a_run_with_each_calls_own_figures(machine, harness):
    session = Session(0, 3)
    save(machine.home, harness, session)
    total = machine.sync()

    (run,) = machine.runs().values()
    assert (run.title, run.turns, run.outcome) == (f"{harness} in shop", 3, "ok")
    assert (total["calls"], total["lower_bound"], machine.errors) == (3, False, [])
    per_call = 100 * 3 + 600 * 0.3 + 300 * (3 if harness == "gemini" else 3.75) + 50 * 15
    assert total["cost"]["billed"] == pytest.approx(3 * per_call / 1e6)
    calls = [event for event in machine.events() if event.kind == "prompt"]
    assert [call.time_ns // 10**6 - session.began_ms for call in calls] == [
        step * STEP_MS + CALL_MS for step in range(3)
    ]
    assert [(call.attributes["turn"], call.attributes.get("reply.repeats")) for call in calls] == [
        (1, None),
        (2, 2),
        (3, None),
    ]
    assert {call.attributes["model_id"] for call in calls} == {MODEL}
    tools = machine.of_kind("tool_call")
    detail = "cat …" if harness == "codex" else PATH
    assert [(tool["turn"], tool.get("path", tool.get("command"))) for tool in tools] == [
        (1, detail),
        (2, detail),
    ]
    assert PRIVATE.encode() not in machine.db.read_bytes()


@every_harness
@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 2, 0), (2, 0, 1)])
def test_forks_of_forks_count_each_call_once_in_any_order(machine, harness, order):
    first = Session(0, 2)
    sessions = [first, fork := Session(1, 3, first), Session(2, 4, fork)]
    for place in order:
        save(machine.home, harness, sessions[place])
        machine.sync()
    by_start = sorted(machine.runs().values(), key=lambda run: run.first_ns)
    assert [run.calls for run in by_start] == [2, 3, 4]
    assert len(machine.of_kind("tool_call")) == 1 + 2 + 3


@in_files
def test_a_second_sync_reads_only_the_new_lines(machine, harness, monkeypatch):
    lines = list(FILES[harness][0](Session(0, 5)))
    save(machine.home, harness, Session(0, 5), lines[:-9])
    machine.sync()

    read, read_on = [], files.FileHistory._read_on
    spy = lambda self, new, *rest: read_on(self, (read.append(r) or r for r in new), *rest)  # noqa: E731
    monkeypatch.setattr(files.FileHistory, "_read_on", spy)
    assert machine.sync()["updated"] == 0
    save(machine.home, harness, Session(0, 5), lines)
    assert machine.sync()["calls"] == 5 and b"".join(read) == as_bytes(lines[-9:])


@every_harness
def test_a_run_outlives_its_history_and_calls_that_were_undone(machine, harness):
    path = save(machine.home, harness, Session(0, 4))
    machine.sync()
    path.unlink()
    save(machine.home, harness, Session(0, 2))
    assert machine.sync()["calls"] == 4

    shutil.rmtree(machine.home)
    save(machine.home, harness, Session(1, 1))
    assert machine.sync()["calls"] == 5


@every_harness
def test_only_import_brings_back_a_deleted_run(machine, harness):
    save(machine.home, harness, Session(0, 2))
    machine.sync()
    machine.delete(*machine.runs())
    with contextlib.closing(sqlite3.connect(machine.db)) as db:
        assert db.execute("SELECT readings FROM history_sessions").fetchall() == [(None,)]

    path = save(machine.home, harness, grown := Session(0, 3))
    save(machine.home, harness, Session(1, 1, Session(0, 2)))
    assert machine.sync()["calls"] == 1
    machine.command("import", path)
    assert machine.sync()["calls"] == len(grown.steps) + 1


@pytest.mark.parametrize("harness", ["claude-code", "codex", "opencode", "kilo", "pi", "goose"])
@pytest.mark.parametrize("log_first", [True, False])
def test_a_session_that_was_also_imported_from_its_log_counts_once(machine, harness, log_first):
    session, log = Session(0, 2), machine.db.with_name("log.jsonl")
    # Goose's log is known by its first reply's id, which is the sample's id and a 0.
    name = session.steps[0][0][:-1] if harness == "goose" else session.id
    log.write_bytes(as_bytes(sample_lines(harness, 2, name)))
    save(machine.home, harness, session)
    if not log_first:
        machine.sync()
    machine.command("import", log, "--arm", "a", "--task", "t", "--score", "0.5")
    machine.sync()
    machine.command("import", log, "--passed")
    save(machine.home, harness, Session(0, 3))
    machine.sync()

    (run,) = machine.runs().values()
    assert (run.calls, run.spend.tokens["cache_read"]) == (3, 1800)
    assert (run.label("arm"), run.label("task"), run.score, run.passed) == ("a", "t", 0.5, True)


def test_a_log_that_was_deleted_does_not_come_back_as_its_history(machine):
    session, log = Session(0, 2), machine.db.with_name("log.jsonl")
    log.write_bytes(as_bytes(sample_lines("codex", 2, session.id)))
    machine.command("import", log)
    machine.delete(*machine.runs())
    save(machine.home, "codex", session)
    assert machine.sync()["sessions"] == 0


def test_a_score_sent_by_a_program_outlasts_the_next_sync(machine):
    save(machine.home, "pi", session := Session(0, 1))
    machine.sync()
    scored = machine.events()[0]._replace(kind="run_scored")
    scored.attributes.update(writer_id="judge", score=1)
    with Store(machine.db) as store:
        store.add([scored])
    save(machine.home, "pi", Session(0, 2))
    machine.sync()
    assert (machine.runs()[session.id].calls, machine.runs()[session.id].score) == (2, 1)


@in_files
@pytest.mark.parametrize("damage", ["garbage", "cut", "count", "deep"])
def test_a_damaged_file_is_named_once_and_the_rest_is_stored(machine, harness, damage):
    save(machine.home, harness, Session(1, 2))
    path = save(machine.home, harness, Session(0, 3))
    whole = path.read_bytes()
    start, _, last = whole.rstrip().rpartition(b"\n")
    path.write_bytes(
        {
            "garbage": start + b"\n\0\0\0\n\xff{\n" + last + b"\n",
            "cut": whole[:-5],
            "count": whole.replace(b":600", b':"many"'),
            "deep": start + b'\n{"a":' + b"[" * 200_000 + b"\n" + last + b"\n",
        }[damage]
    )
    for _ in range(2):
        total = machine.sync()
        assert total["lower_bound"] and total["calls"] >= 2
        (warning,) = machine.errors
        assert f"{path}: warning: line " in warning
    assert {run.id for run in machine.runs().values() if not run.has_gaps} == {Session(1, 2).id}

    path.write_bytes(whole)
    total = machine.sync()
    assert (total["calls"], total["lower_bound"], machine.errors) == (5, False, [])


@in_files
def test_a_file_as_users_save_it(machine, harness):
    path = save(machine.home, harness, Session(0, 3))
    saved = path.read_bytes().replace(b"\n", b"\r\n\r\n").replace(b"src/", rb"\ud83d")
    path.write_bytes(b"\xef\xbb\xbf" + saved.rstrip())
    assert (machine.sync()["calls"], machine.errors) == (3, [])

    (renamed := machine.db.with_name("copy.gz")).write_bytes(gzip.compress(saved))
    machine.command("import", renamed)
    assert list(machine.calls_by_run().values()) == [3]


@in_files
def test_a_file_and_folder_whose_names_are_not_unicode(machine, harness):
    path = save(machine.home, harness, Session(0, 3))
    start = "agent-" if harness == "claude-code" else ""
    path.rename(path.with_name(f"{start}{path.stem}\udcff.jsonl"))
    (folder := path.parents[harness == "gemini"]).rename(f"{folder}\udcff")
    assert [machine.sync()["updated"], machine.sync()["updated"]] == [1, 0]
    assert list(machine.calls_by_run().values()) == [3]


def test_a_history_with_no_json_or_without_its_start_is_named(machine):
    path = save(machine.home, "claude-code", Session(0, 3))
    for damaged in (b"Permission denied\n", path.read_bytes()[30:]):
        path.write_bytes(damaged)
        assert machine.sync(status=None)["lower_bound"] and "line 1 " in machine.errors[0]


@in_files
def test_a_banner_above_a_history_changes_nothing(machine, harness):
    path = save(machine.home, harness, Session(0, 3))
    banner = b"$ ssh build cat history\nLast login: Monday\n2026\n[done]\n" + b"\n" * 30
    whole = banner + path.read_bytes()
    path.write_bytes(whole[: whole.index(b"\n", len(whole) // 2) + 1])
    machine.sync()
    path.write_bytes(whole)
    total = machine.sync()
    assert (total["calls"], total["lower_bound"], machine.errors) == (3, False, [])

    machine.command("import", path)
    assert (list(machine.calls_by_run().values()), machine.errors) == ([3], [])


def test_a_rollout_that_is_archived_and_compressed_or_cut(machine):
    path = save(machine.home, "codex", Session(0, 200))
    packed = files.zstd.compress(path.read_bytes())
    save(machine.home, "codex", Session(0, 3))
    machine.sync()
    path.unlink()
    (archived := machine.home / ".codex" / "archived_sessions" / f"{path.name}.zst").parent.mkdir()

    archived.write_bytes(packed[:-300])
    assert machine.sync()["lower_bound"] and str(archived) in machine.errors[0]
    archived.write_bytes(packed)
    assert (machine.sync()["calls"], machine.errors) == (200, [])


@in_databases
@pytest.mark.parametrize("damage", ["not a database", "cut", "newer"])
def test_a_database_that_cannot_be_read_is_named(machine, harness, damage):
    path = save(machine.home, harness, Session(0, 300))
    if damage == "newer":
        with contextlib.closing(sqlite3.connect(path)) as db:
            db.execute(f"ALTER TABLE {'messages' if harness == 'goose' else 'message'} RENAME TO x")
    else:
        path.write_bytes(path.read_bytes()[:20_000] if damage == "cut" else b"text\n" * 100)
    machine.sync(status=1)

    save(machine.home, "pi", Session(1, 2))
    total = machine.sync()
    (warning,) = machine.errors
    assert (total["calls"], total["lower_bound"]) == (2, True) and str(path) in warning
    assert ("layout" in warning) == (damage == "newer")


@in_databases
def test_a_database_in_use_is_read_and_left_as_it_is(machine, harness):
    path = save(machine.home, harness, Session(0, 1))
    machine.sync()
    assert list(path.parent.iterdir()) == [path]
    with contextlib.closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA locking_mode = EXCLUSIVE")
        DATABASES[harness][0](db, Session(0, 3))
        db.commit()
        db.execute("BEGIN EXCLUSIVE")
        before = {each: each.stat().st_mtime_ns for each in path.parent.iterdir()}
        done = cerb_otel("sync", "--home", machine.home, "--db", machine.db, "--json")
        assert json.loads(done.stdout)["total"]["calls"] == 3
        assert before == {each: each.stat().st_mtime_ns for each in path.parent.iterdir()}


@every_harness
def test_reports_are_marked_while_a_history_cannot_be_read(machine, harness):
    def is_marked(*options):
        report = json.loads(machine.command("report", "--json", *options))
        assert report["unread"] == [str(path)] * report["total"]["lower_bound"]
        return report["total"]["lower_bound"]

    save(machine.home, other := "codex" if harness == "pi" else "pi", Session(1, 2))
    path = save(machine.home, harness, Session(0, 3))
    whole = path.read_bytes()
    path.write_bytes(b"\0" * 4096)
    for _ in range(2):
        machine.sync()
        assert is_marked() and not is_marked("--where", f"harness={other}")
    assert f"could not read {path}" in machine.command("report", "--since", "2000-01-01")
    assert is_marked("--since", "2200-01-01") == (harness in DATABASES)

    path.unlink()
    machine.sync()
    assert not is_marked()

    for held in (b"\0" * 4096, whole):
        path.write_bytes(held)
        machine.sync()
        assert is_marked() == (held != whole)


def test_a_file_that_cannot_be_opened_is_tried_again(machine):
    save(machine.home, "claude-code", Session(1, 2))
    path = save(machine.home, "claude-code", Session(0, 3))
    path.rename(elsewhere := machine.db.with_name("elsewhere"))
    path.symlink_to(machine.db.with_name("mounted"))
    assert machine.sync()["lower_bound"] and f"{path}: warning: cannot read" in machine.errors[0]
    elsewhere.rename(machine.db.with_name("mounted"))
    assert (machine.sync()["calls"], machine.errors) == (5, [])


@pytest.mark.parametrize(
    ("harness", "variable", "default"),
    [
        ("claude-code", "CLAUDE_CONFIG_DIR", ".claude"),
        ("codex", "CODEX_HOME", ".codex"),
        ("opencode", "XDG_DATA_HOME", ".local/share"),
        ("opencode", "OPENCODE_DB", ".local/share/opencode/opencode.db"),
        ("kilo", "KILO_DB", ".local/share/kilo/kilo.db"),
        ("pi", "PI_CODING_AGENT_DIR", ".pi/agent"),
        ("pi", "PI_CODING_AGENT_SESSION_DIR", ".pi/agent/sessions/--home-user-shop--"),
        ("goose", "XDG_DATA_HOME", ".local/share"),
        ("goose", "GOOSE_PATH_ROOT", ".local/share/goose"),
        ("gemini", "GEMINI_CLI_HOME", ".gemini"),
    ],
)
def test_a_harnesss_own_variable_is_honoured_unless_a_home_is_given(
    machine, as_the_user, monkeypatch, harness, variable, default
):
    save(machine.home, harness, Session(0, 2))
    inside = {"GOOSE_PATH_ROOT": "data", "GEMINI_CLI_HOME": ".gemini"}.get(variable, "")
    moved = machine.db.with_name("moved")
    (moved / inside).parent.mkdir(exist_ok=True)
    (machine.home / default).rename(moved / inside)
    monkeypatch.setenv(variable, str(moved))

    machine.sync(status=1)
    assert f"Found {harness}" in machine.command("sync")
    assert list(machine.calls_by_run().values()) == [2]


def test_no_history_lists_where_it_looked_and_makes_no_database(machine):
    done = cerb_otel("sync", "--home", machine.home, "--db", machine.db)
    assert done.returncode == 1 and not machine.db.exists()
    for place in (".claude/projects", "archived_sessions", "kilo.db", "sessions.db", ".gemini/tmp"):
        assert place in done.stderr


def test_it_ends_with_totals_and_the_next_command(machine, monkeypatch):
    monkeypatch.setitem(sys.modules, "rich", None)
    save(machine.home, "pi", Session(0, 2))
    save(machine.home, "codex", Session(1, 3))
    assert machine.sync("--harness", "pi")["calls"] == 2
    lines = machine.command("sync", "--home", machine.home).splitlines()
    assert "Total 2 1 5 5,250 $0.0118" in [" ".join(line.split()) for line in lines]
    assert lines[-1] == f"Next: cerb-otel report --by project,model --db {machine.db}"


def test_an_unpriced_model_gets_its_price_even_once_its_history_is_gone(machine, monkeypatch):
    monkeypatch.setattr(sample_histories, "MODEL", "house-model")
    path = save(machine.home, "pi", Session(0, 2))
    assert machine.sync()["lower_bound"] and "house-model. To price it" in machine.errors[0]

    path.write_bytes(b"")
    (prices := machine.db.with_name("prices")).write_text(
        '{"house-model": {"input": 1, "output": 10}}'
    )
    monkeypatch.setenv("CERB_PRICES", str(prices))
    assert (machine.sync()["cost"]["billed"], machine.errors) == (pytest.approx(0.003), [])


def test_reading_in_other_processes_gives_the_same_events(machine, tmp_path, monkeypatch):
    first = Session(0, 3)
    for session in (first, Session(1, 2, first), *(Session(n, 2) for n in range(2, 60))):
        save(machine.home, "claude-code", session)
    machine.sync()

    monkeypatch.setattr(parallel, "is_worthwhile", bool)
    monkeypatch.setattr(files.FileHistory, "_read_on", None)
    other = Machine(tmp_path / "other")
    other.home = machine.home
    other.sync()
    assert other.events() == machine.events()


def test_readers_stay_only_a_few_long_sessions_ahead(machine, monkeypatch):
    for number in range(12):
        save(machine.home, "claude-code", Session(number, 2))
    submit, drafts, submitted, ahead = parallel.ProcessPoolExecutor.submit, parallel.drafts, [], []

    def counted(*arguments):
        for taken, draft in enumerate(drafts(*arguments), 1):
            ahead.append(len(submitted) - taken)
            yield draft

    monkeypatch.setattr(
        parallel.ProcessPoolExecutor, "submit", lambda *job: submitted.append(job) or submit(*job)
    )
    monkeypatch.setattr(parallel, "drafts", counted)
    monkeypatch.setattr(parallel, "is_worthwhile", bool)
    monkeypatch.setattr(parallel, "_BYTES_AHEAD", 1)
    machine.sync()

    assert sum(machine.calls_by_run().values()) == 24
    assert 0 < max(ahead) <= 3


def test_a_run_that_comes_ready_is_stored_as_any_other(machine, tmp_path, monkeypatch):
    for number, harness in enumerate([*FILES, *DATABASES]):
        save(machine.home, harness, Session(number, 6))
    save(machine.home, "claude-code", Session(40, 300))
    with monkeypatch.context() as patch:
        patch.setattr(Histories, "replace_run", None)
        machine.sync()

    monkeypatch.setattr(Histories, "knows_run", lambda *_: True)
    monkeypatch.setattr(Histories, "add_run", None)
    other = Machine(tmp_path / "other")
    other.home = machine.home
    other.sync()
    assert every_row(other.db) == every_row(machine.db)


def every_row(path):
    with contextlib.closing(sqlite3.connect(path)) as db:
        return sorted(db.iterdump())


def test_two_syncs_at_once_store_each_call_once(machine):
    for number in range(40):
        save(machine.home, "codex", Session(number, 5))
    command = [*COMMAND, "sync", "--home", machine.home, "--db", machine.db]
    both = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(2)]
    assert [each.wait() for each in both] == [0, 0]
    assert sum(machine.calls_by_run().values()) == 200


def test_the_console_keeps_following(machine, as_the_user):
    command = [*COMMAND, "console", "--sync", "--port", "0", "--db", machine.db]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as console:
        try:
            url = console.stdout.readline().split()[-1]
            for steps in (1, 3):
                save(machine.home, "claude-code", Session(0, steps))
                eventually(
                    lambda: [run["turns"] for run in httpx.get(f"{url}/runs").json()], [steps]
                )
        finally:
            console.terminate()
