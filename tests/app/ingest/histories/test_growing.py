"""Syncing a long history as it grows stores exactly what one whole sync does."""

import contextlib
import json
import random
import sqlite3

import pytest
from sample_histories import DATABASES, FILES, STEP_MS, Session, save
from sample_logs import MODEL, as_bytes

from cerb_otel.app.ingest.histories import settling
from cerb_otel.app.store.histories import Histories
from support.histories import Machine

STEPS = 40
_TABLES = (
    "SELECT runs.id, seq, time_ns, kind, attributes FROM events JOIN runs ON run = key",
    "SELECT summary, tally FROM summaries",
    "SELECT id, title, first_ns, last_ns, elapsed_ms, turns, tokens, outcome, reasons FROM runs",
    "SELECT time_ns, seq, agent, model, input, output, billed FROM calls",
    "SELECT quarter, agent, model, calls, input, output, billed FROM totals",
    "SELECT session, number, agent, first_ns FROM turns",
    "SELECT name, value FROM terms",
)


@pytest.fixture(autouse=True)
def small_windows(monkeypatch):
    monkeypatch.setattr(settling, "LEAST_STEPS", 2)


@pytest.fixture
def rebuilt(monkeypatch):
    """The ids of the runs that have been stored whole."""
    ids, add_run, replace_run = [], Histories.add_run, Histories.replace_run

    def adding(self, run):
        ids.append(run.summary.id)
        add_run(self, run)

    def replacing(self, run_id, records):
        ids.append(run_id)
        replace_run(self, run_id, records)

    monkeypatch.setattr(Histories, "add_run", adding)
    monkeypatch.setattr(Histories, "replace_run", replacing)
    return ids


def stored(machine):
    with contextlib.closing(sqlite3.connect(machine.db)) as db:
        return [sorted(db.execute(query), key=repr) for query in _TABLES]


def assert_as_one_whole_sync(machine):
    whole = Machine(machine.home.parent / f"whole-{len(list(machine.home.parent.iterdir()))}")
    whole.home = machine.home
    whole.sync()
    assert stored(machine) == stored(whole)


def first_steps(session, count):
    part = Session(0, 0)
    part.id, part.began_ms, part.origins = session.id, session.began_ms, session.origins
    part.steps = session.steps[:count]
    return part


def varied(harness, number, seed, copied=None):
    """Some of its calls ask for no tool, and so end a loop."""
    session, chance = Session(number, STEPS, copied), random.Random(seed)
    if harness == "codex":
        # Its samples would then use a turn's id again, which the harness never does.
        return session
    session.steps[-STEPS:] = [
        (id, ms, chance.random() < 0.8, maker) for id, ms, _, maker in session.steps[-STEPS:]
    ]
    return session


@pytest.mark.parametrize("harness", FILES)
@pytest.mark.parametrize("seed", range(2))
def test_a_file_that_grows_by_any_number_of_bytes(machine, harness, seed, rebuilt):
    session, chance = varied(harness, 0, seed), random.Random(seed)
    path = save(machine.home, harness, session)
    text = path.read_bytes()
    for size in [*sorted(chance.sample(range(len(text) // 2, len(text)), 8)), len(text)]:
        path.write_bytes(text[:size])
        machine.sync()
    assert rebuilt == [session.id]
    assert_as_one_whole_sync(machine)


@pytest.mark.parametrize("harness", [*FILES, *DATABASES])
def test_a_fork_that_grows_call_by_call(machine, harness, rebuilt):
    first = varied(harness, 0, seed=2)
    fork = varied(harness, 1, seed=3, copied=first)
    save(machine.home, harness, first)
    for count in (STEPS + 15, STEPS + 16, STEPS + 17, STEPS + 30, STEPS + 31, 2 * STEPS):
        save(machine.home, harness, first_steps(fork, count))
        machine.sync()
    assert len(rebuilt) == 2
    assert_as_one_whole_sync(machine)


def test_subagents_that_come_and_go_in_a_long_session(machine, rebuilt):
    main, write = Session(0, STEPS), FILES["codex"][0]
    for number, count in enumerate((20, 26, 32), 1):
        save(machine.home, "codex", first_steps(main, count))
        child = Session(number, 4)
        child.began_ms = main.steps[count][1]
        child.steps = [
            (id, child.began_ms + place * STEP_MS, *rest)
            for place, (id, _, *rest) in enumerate(child.steps)
        ]
        for steps in (2, 4):
            save(machine.home, "codex", child, write(first_steps(child, steps), parent=main.id))
            machine.sync()
    save(machine.home, "codex", main)
    assert machine.sync()["calls"] == STEPS + 12
    assert rebuilt == [main.id]
    assert_as_one_whole_sync(machine)


def test_labels_and_new_prices_last_as_it_grows(machine, rebuilt, tmp_path, monkeypatch):
    session = Session(0, STEPS)
    path = save(machine.home, "pi", first_steps(session, 30))
    machine.command("import", path, "--arm", "fast", "--passed")
    (prices := tmp_path / "prices.json").write_text(json.dumps({MODEL: {"input": 0, "output": 0}}))
    with monkeypatch.context() as patch:
        patch.setenv("CERB_PRICES", str(prices))
        machine.command("reprice", "--yes")
    save(machine.home, "pi", first_steps(session, 31))
    machine.sync()

    run = machine.runs()[session.id]
    assert (run.calls, run.label("arm"), run.passed, len(rebuilt)) == (31, "fast", True, 1)
    costs = [call["cost.comparable"] for call in machine.of_kind("prompt")]
    assert costs[:30] == [0] * 30 and costs[30] > 0


def test_a_line_about_a_settled_step_stores_the_run_whole(machine, rebuilt):
    session = Session(0, STEPS)
    lines = list(FILES["claude-code"][0](session))
    result = [line for line in lines if "toolUseResult" in line][5]
    reply = [line for line in lines if line["type"] == "assistant"][20]
    lines.remove(result)
    path = save(machine.home, "claude-code", session, lines)
    machine.sync()
    for late in (result, reply):
        with path.open("ab") as file:
            file.write(as_bytes([late]))
        assert machine.sync()["calls"] == STEPS
        assert_as_one_whole_sync(machine)
    assert len(rebuilt) == 5


@pytest.mark.parametrize("harness", FILES)
def test_settled_calls_outlast_a_file_that_is_cut_short(machine, harness):
    session = Session(0, STEPS)
    for count in (20, 30, STEPS, 3):
        save(machine.home, harness, first_steps(session, count))
        total = machine.sync()
    assert total["calls"] == STEPS


@pytest.mark.parametrize(
    ("harness", "change"),
    [
        (
            "opencode",
            "UPDATE message SET data = json_set(data, '$.modelID', 'gpt-5'),"
            " time_updated = time_updated + 1 WHERE rowid = 9",
        ),
        ("goose", "DELETE FROM messages WHERE id = 10"),
    ],
)
def test_a_change_to_an_old_row_is_read(machine, harness, change):
    path = save(machine.home, harness, Session(0, STEPS))
    machine.sync()
    before = stored(machine)
    with contextlib.closing(sqlite3.connect(path)) as db, db:
        db.execute(change)
    machine.sync()
    assert stored(machine) != before
    assert_as_one_whole_sync(machine)


def test_deleting_a_run_deletes_its_settled_steps(machine):
    save(machine.home, "pi", session := Session(0, STEPS))
    machine.sync()
    with contextlib.closing(sqlite3.connect(machine.db)) as db:
        assert db.execute("SELECT count(*) FROM history_steps").fetchone() == (1,)
        machine.delete(session.id)
        assert db.execute("SELECT count(*) FROM history_steps").fetchone() == (0,)
