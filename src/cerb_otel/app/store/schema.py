"""The tables of the present format.

`events` and the tables in `RECORD` hold what cannot be worked out again. Every other table is
derived: `folding.rebuild` fills it from the events. Tokens and picodollars are whole numbers in
REAL columns, since a sum of integers can overflow.
"""

from cerb_otel.model.totals import CALL_REASONS

FORMAT_VERSION = 3
APPLICATION_ID = 0x43455242  # "CERB"
# Every time zone's hours begin on a UTC quarter-hour.
QUARTER_NS = 15 * 60 * 10**9

# Each has a column that counts the calls with that reason. No report shows the actual cost.
REASONS = tuple(name for name, reason in CALL_REASONS.items() if reason.figures != ("actual",))
# What calls are grouped by, with '' for none, and the figures that `totals` sums.
GROUPED_BY = ("run", "agent", "model", "worker", "host", "branch", "attributes")
SUMMED = (
    *("calls", "embeddings", "billed_requests"),
    *("input", "cache_read", "cache_write", "output", "reasoning"),
    *("comparable", "billed", *REASONS, "unpriced"),
)
# The term that lists the names of one call's attributes, to find the calls that lack one.
NAMES_TERM = "attributes"

_CALL_COLUMNS = f"""
    agent TEXT NOT NULL, model TEXT NOT NULL, worker TEXT NOT NULL,
    host TEXT NOT NULL, branch TEXT NOT NULL, attributes TEXT NOT NULL,
    calls INTEGER NOT NULL, embeddings INTEGER NOT NULL, billed_requests INTEGER NOT NULL,
    input REAL, cache_read REAL, cache_write REAL, output REAL, reasoning REAL,
    comparable REAL, billed REAL,
    {", ".join(f"{reason} INTEGER NOT NULL" for reason in REASONS)}, unpriced INTEGER NOT NULL"""

# `attributes` are ours and `user` the user's, each a JSON object. `reply` is a copy of the reply's
# id, on a call that was not made from a span.
EVENTS = (
    """CREATE TABLE events (
        arrival INTEGER PRIMARY KEY AUTOINCREMENT,
        run INTEGER NOT NULL,
        writer INTEGER NOT NULL,
        seq INTEGER NOT NULL,
        time_ns INTEGER NOT NULL,
        kind TEXT NOT NULL,
        attributes TEXT NOT NULL, user TEXT, origin INTEGER, reply TEXT,
        UNIQUE (writer, seq)
    )""",
    "CREATE INDEX events_by_run ON events (run)",
)

# A module that needs a table of its own adds it here. If its rows follow from one run's events, it
# has a column `run` and is named in `BY_RUN`, so that deleting and rebuilding clear them.
TABLES = (
    """CREATE TABLE state (
        changes INTEGER NOT NULL, runs INTEGER NOT NULL, deletions INTEGER NOT NULL
    )""",
    "INSERT INTO state VALUES (0, 0, 0)",
    """CREATE TABLE runs (
        key INTEGER PRIMARY KEY AUTOINCREMENT,
        id TEXT NOT NULL UNIQUE,
        title TEXT COLLATE NOCASE,
        name TEXT, arm TEXT, task TEXT, harness TEXT, project TEXT,
        first_ns INTEGER, last_ns INTEGER, elapsed_ms INTEGER,
        events INTEGER, turns INTEGER, tokens REAL, billed REAL, score REAL,
        outcome TEXT, passed INTEGER, every_call_failed INTEGER,
        is_unfinished INTEGER, has_gaps INTEGER, reasons TEXT,
        revision INTEGER NOT NULL DEFAULT 0
    )""",
    "CREATE INDEX runs_by_start ON runs (first_ns, id)",
    "CREATE INDEX runs_by_arm ON runs (arm)",
    """CREATE INDEX partial_runs ON runs (key, has_gaps, last_ns, is_unfinished)
        WHERE has_gaps OR is_unfinished""",
    """CREATE TRIGGER run_added AFTER INSERT ON runs
        BEGIN UPDATE state SET runs = runs + 1; END""",
    """CREATE TRIGGER run_deleted AFTER DELETE ON runs BEGIN
        UPDATE state SET runs = runs - 1, changes = changes + 1, deletions = deletions + 1;
    END""",
    """CREATE TABLE writers (
        key INTEGER PRIMARY KEY,
        run INTEGER NOT NULL,
        id TEXT NOT NULL,
        service TEXT,
        events INTEGER NOT NULL DEFAULT 0,
        last_seq INTEGER NOT NULL DEFAULT 0,
        first_ns INTEGER,
        last_ns INTEGER,
        ended_ns INTEGER,
        duration_ms INTEGER,
        UNIQUE (run, id)
    )""",
    # The writers of runs that the user deleted by hand, whose late events are dropped.
    """CREATE TABLE deleted (
        run_id TEXT NOT NULL,
        writer_id TEXT NOT NULL,
        PRIMARY KEY (run_id, writer_id)
    ) WITHOUT ROWID""",
    # The environments, versions and instances that a run's events came from, each a JSON array.
    """CREATE TABLE origins (
        key INTEGER PRIMARY KEY, run INTEGER NOT NULL, origin TEXT NOT NULL, UNIQUE (run, origin)
    )""",
    # The traces that a run's own events were part of.
    """CREATE TABLE run_traces (
        run INTEGER NOT NULL, id TEXT NOT NULL, first_ns INTEGER NOT NULL, PRIMARY KEY (run, id)
    ) WITHOUT ROWID""",
    "CREATE INDEX runs_by_trace ON run_traces (id)",
    # What followed from a run's pruned events: their findings, and the rest as in `books.py`.
    "CREATE TABLE books (run INTEGER PRIMARY KEY, findings TEXT NOT NULL, book BLOB NOT NULL)",
    # The time of each pruned run's last event. Only what happened later is stored again.
    "CREATE TABLE pruned (run_id TEXT PRIMARY KEY, last_ns INTEGER NOT NULL) WITHOUT ROWID",
    "CREATE TABLE summaries (run INTEGER PRIMARY KEY, summary TEXT NOT NULL, tally TEXT NOT NULL)",
    # When each turn began, and where its events lie. Number 0 holds those outside any turn.
    """CREATE TABLE turns (
        run INTEGER NOT NULL, writer INTEGER NOT NULL,
        session TEXT NOT NULL, number INTEGER NOT NULL, agent TEXT NOT NULL,
        first_ns INTEGER NOT NULL, first_seq INTEGER NOT NULL, last_seq INTEGER NOT NULL,
        PRIMARY KEY (run, session, number, agent, writer)
    ) WITHOUT ROWID""",
    """CREATE TABLE invocations (
        run INTEGER NOT NULL,
        session TEXT NOT NULL,
        turn INTEGER NOT NULL,
        name TEXT NOT NULL,
        asked INTEGER NOT NULL,
        ran INTEGER NOT NULL,
        kind TEXT NOT NULL,
        PRIMARY KEY (run, session, turn, name)
    ) WITHOUT ROWID""",
    # Each agent, model, worker, host and attribute that a run has, to find it by.
    """CREATE TABLE terms (
        run INTEGER NOT NULL,
        name TEXT NOT NULL,
        value TEXT NOT NULL,
        PRIMARY KEY (run, name, value)
    ) WITHOUT ROWID""",
    # The sets of attribute names that calls have, which every page with filters offers.
    f"CREATE INDEX attribute_names ON terms (value) WHERE name = '{NAMES_TERM}'",
    # Who worked in a run, and so whose totals its gaps mark. A session's start gives a row with no
    # reason, a call one with no reason or time, and gaps that name their caller are counted.
    """CREATE TABLE callers (
        run INTEGER NOT NULL, agent TEXT NOT NULL, worker TEXT NOT NULL, attributes TEXT NOT NULL,
        reason TEXT NOT NULL, time_ns INTEGER NOT NULL, gaps INTEGER NOT NULL,
        PRIMARY KEY (run, agent, worker, attributes, reason, time_ns)
    ) WITHOUT ROWID""",
    # The results of batches that have been counted, and in which run.
    "CREATE TABLE batch_results (id TEXT PRIMARY KEY, run INTEGER NOT NULL) WITHOUT ROWID",
    "CREATE INDEX batch_results_by_run ON batch_results (run)",
    # One row per call, billed request, or model of a log that has totals alone.
    f"""CREATE TABLE calls (
        writer INTEGER NOT NULL, run INTEGER NOT NULL,
        time_ns INTEGER NOT NULL, seq INTEGER NOT NULL, part INTEGER NOT NULL,{_CALL_COLUMNS},
        input_cost REAL, cache_read_cost REAL, cache_write_cost REAL, output_cost REAL,
        reasoning_cost REAL, fees REAL, actual REAL,
        status INTEGER, duration_ms NUMERIC, provider_ms NUMERIC, first_token_ms NUMERIC,
        queue_ms NUMERIC, backoff_ms NUMERIC, operation TEXT,
        answered TEXT, tier TEXT, cache_write_1h INTEGER, priced_at INTEGER, basis TEXT,
        PRIMARY KEY (time_ns, writer, seq, part)
    ) WITHOUT ROWID""",
    # The same by quarter-hour. It keeps runs apart, since a count of distinct runs does not sum.
    f"""CREATE TABLE totals (
        run INTEGER NOT NULL, quarter INTEGER NOT NULL,{_CALL_COLUMNS},
        PRIMARY KEY (quarter, {", ".join(GROUPED_BY)})
    ) WITHOUT ROWID""",
    # What `reprice` has given an event, in the form of `new_prices.py`. All that is derived has it.
    """CREATE TABLE new_prices (
        writer INTEGER NOT NULL, seq INTEGER NOT NULL, prices TEXT NOT NULL,
        PRIMARY KEY (writer, seq)
    ) WITHOUT ROWID""",
    """CREATE TRIGGER event_deleted AFTER DELETE ON events
        BEGIN DELETE FROM new_prices WHERE writer = old.writer AND seq = old.seq; END""",
    # The same, with the recorded prices, while a run is replaced by a later reading of its source.
    """CREATE TABLE prices_set_aside (
        run_id TEXT NOT NULL, call TEXT NOT NULL, recorded TEXT NOT NULL, prices TEXT NOT NULL,
        PRIMARY KEY (run_id, call)
    ) WITHOUT ROWID""",
    # A run's findings as JSON, when it had so many events, by that version of the rules.
    """CREATE TABLE explained (
        run INTEGER PRIMARY KEY,
        events INTEGER NOT NULL,
        rules INTEGER NOT NULL,
        findings TEXT NOT NULL
    )""",
    # These find our own event for a call that also comes as a span: by its reply, or by its time.
    "CREATE INDEX our_replies ON events (reply) WHERE reply NOT NULL",
    "CREATE INDEX calls_with_status ON calls (time_ns) WHERE status NOT NULL",
    # What `traces/` remembers of spans. Each `state` is a struct of `traces/forest.py`, and the
    # other columns find it. A trace with no state was deleted. One with no event has `idle_ns`.
    """CREATE TABLE traces (
        key INTEGER PRIMARY KEY AUTOINCREMENT, id BLOB NOT NULL UNIQUE,
        run_id TEXT, awaits_events INTEGER, idle_ns INTEGER, state BLOB
    )""",
    "CREATE INDEX traces_by_run ON traces (run_id, awaits_events)",
    "CREATE INDEX idle_traces ON traces (idle_ns) WHERE idle_ns NOT NULL",
    """CREATE TRIGGER trace_deleted AFTER DELETE ON traces
        BEGIN DELETE FROM spans WHERE trace = old.key; END""",
    """CREATE TABLE spans (
        key INTEGER PRIMARY KEY, trace INTEGER NOT NULL, id BLOB NOT NULL, up BLOB, grouped BLOB,
        role TEXT NOT NULL, start_ns INTEGER NOT NULL, end_ns INTEGER NOT NULL,
        failed INTEGER NOT NULL, scope TEXT NOT NULL, reply TEXT, shape TEXT,
        session TEXT, turn INTEGER, state BLOB,
        UNIQUE (trace, id)
    )""",
    "CREATE INDEX spans_below ON spans (trace, up)",
    "CREATE INDEX spans_by_group ON spans (trace, grouped, start_ns) WHERE grouped NOT NULL",
    "CREATE INDEX answered_spans ON spans (trace, grouped) WHERE grouped NOT NULL AND NOT failed",
    "CREATE INDEX spans_by_reply ON spans (reply, start_ns) WHERE reply NOT NULL",
    "CREATE INDEX spans_by_shape ON spans (shape, start_ns) WHERE shape NOT NULL",
    "CREATE INDEX spans_by_session ON spans (session, start_ns) WHERE session NOT NULL",
    "CREATE INDEX turn_starts ON spans (session, start_ns) WHERE turn NOT NULL",
    "CREATE INDEX turn_numbers ON spans (session, turn) WHERE turn NOT NULL",
    # The spans that are not about models.
    """CREATE TABLE span_links (
        trace BLOB NOT NULL, id BLOB NOT NULL, parent BLOB,
        is_root INTEGER NOT NULL, seen_ns INTEGER NOT NULL,
        PRIMARY KEY (trace, id)
    ) WITHOUT ROWID""",
    "CREATE INDEX span_links_by_age ON span_links (seen_ns)",
    # The rest is what `sync` remembers, which no event holds. `part` is a session in a database.
    """CREATE TABLE history_files (
        harness TEXT NOT NULL, path TEXT NOT NULL, part TEXT NOT NULL,
        mark TEXT NOT NULL, thread TEXT, parent TEXT, problem TEXT,
        PRIMARY KEY (harness, path, part)
    ) WITHOUT ROWID""",
    # The files and folders whose sessions could not be stored, and when each last changed.
    """CREATE TABLE history_unread (
        harness TEXT NOT NULL, path TEXT NOT NULL, changed_ns INTEGER NOT NULL,
        PRIMARY KEY (harness, path)
    ) WITHOUT ROWID""",
    # A session's id is its run's. `readings` is in the form of `ingest/histories/threads.py`.
    """CREATE TABLE history_sessions (
        key INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        harness TEXT NOT NULL,
        born_ms INTEGER NOT NULL,
        lacking_prices TEXT,
        readings BLOB,
        folder TEXT
    )""",
    "CREATE INDEX sessions_by_folder ON history_sessions (folder)",
    # Each working folder, what is known of its repository, and the project that its runs have.
    """CREATE TABLE history_folders (
        path TEXT PRIMARY KEY, has_branch INTEGER NOT NULL, remote TEXT, repository TEXT,
        project TEXT
    ) WITHOUT ROWID""",
    """CREATE INDEX unpriced_sessions ON history_sessions (lacking_prices)
        WHERE lacking_prices NOT NULL""",
    # A long session's older steps, in batches. The forms are in `ingest/histories/settling.py`.
    """CREATE TABLE history_steps (
        batch INTEGER PRIMARY KEY, session INTEGER NOT NULL,
        state BLOB NOT NULL, steps BLOB NOT NULL
    )""",
    "CREATE INDEX history_steps_by_session ON history_steps (session)",
    """CREATE TRIGGER readings_deleted AFTER UPDATE OF readings ON history_sessions
        WHEN new.readings IS NULL BEGIN DELETE FROM history_steps WHERE session = new.key; END""",
    # Which session each call belongs to, by a hash of the call's id.
    "CREATE TABLE history_claims (step INTEGER PRIMARY KEY, session INTEGER NOT NULL)",
    # What a session's printed logs are known by, and the logs that wait for their session.
    "CREATE TABLE history_names (name TEXT PRIMARY KEY, session INTEGER NOT NULL) WITHOUT ROWID",
    """CREATE TABLE history_logs (
        name TEXT NOT NULL, run_id TEXT NOT NULL, PRIMARY KEY (name, run_id)
    ) WITHOUT ROWID""",
)

# The tables that a migration carries over, each with the columns that are not derived. None stands
# for all that the older format has too.
RECORD: dict[str, tuple[str, ...] | None] = {
    "runs": ("key", "id"),
    "writers": ("key", "run", "id", "service"),
    "deleted": None,
    "origins": None,
    "run_traces": None,
    "books": None,
    "pruned": None,
    "new_prices": None,
    "prices_set_aside": None,
    "traces": None,
    "spans": None,
    "span_links": None,
    "history_files": None,
    "history_unread": None,
    "history_sessions": None,
    "history_folders": None,
    "history_steps": None,
    "history_claims": None,
    "history_names": None,
    "history_logs": None,
}
BY_RUN = ("summaries", "callers", "turns", "invocations", "terms", "batch_results", "explained")
