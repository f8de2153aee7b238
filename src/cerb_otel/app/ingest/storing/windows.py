"""Follows a long session through its window, which `histories/settling.py` explains."""

from cerb_otel.app.ingest.histories.events import WRITER, BuiltRun, run_of
from cerb_otel.app.ingest.histories.session import SavedSession, packed, unpacked
from cerb_otel.app.ingest.histories.settling import Settled, settle
from cerb_otel.app.ingest.histories.threads import Reading
from cerb_otel.app.ingest.pricing import Pricing
from cerb_otel.app.ingest.storing.drafts import Changed, ReadResult, read_on
from cerb_otel.app.ingest.storing.naming import project_of
from cerb_otel.app.store.histories import Histories
from cerb_otel.model.record import records_of


class Window:
    """A stored session's steps but for the settled ones. Until some are, it is the whole."""

    def __init__(
        self,
        histories: Histories,
        pricing: Pricing,
        id: str,
        key: int,
        harness: str,
        settled: Settled,
    ) -> None:
        self._histories, self._pricing = histories, pricing
        self._id, self._key, self._harness, self._settled = id, key, harness, settled

    def session_of(self, readings: dict[str, Reading], copies: set[str]) -> SavedSession:
        """The session that these readings give, without copied or pruned steps."""
        session = SavedSession(self._id, readings.values())
        session.numbers = self._settled.numbers
        session.drop_copies(copies)
        if pruned_ns := self._histories.pruned_until(self._id):
            session.drop_until(pruned_ns // 10**6)
        return session

    def run_of(self, session: SavedSession) -> BuiltRun:
        return run_of(session, self._harness, self._settled.labels, self._pricing)

    def whole_run(self, readings: bytes, copies: set[str]) -> BuiltRun:
        """The run of readings from which no step has been set aside."""
        return self.run_of(self.session_of(unpacked(readings), copies))

    def extend(self, stored: bytes, changed: list[Changed]) -> list[ReadResult] | None:
        """Read on, and store what is new. None, with no run changed, if it needs settled steps."""
        histories, settled = self._histories, self._settled
        earlier, readings = unpacked(stored), unpacked(stored)
        if (results := self._read_on(readings, changed)) is None:
            return None
        had, has = (SavedSession(self._id, each.values()) for each in (earlier, readings))
        new_ids = has.step_ids - had.step_ids
        new_names = list(set(has.root.aliases).difference(had.root.aliases))
        if histories.has_claims(self._harness, new_ids) or histories.has_logs(new_names):
            return None
        # Each of these was claimed when it came, so no other session loses one now.
        copies, _ = histories.claim(self._key, self._harness, had.step_ids)
        before, after = self.session_of(earlier, copies), self.session_of(readings, copies)
        if not settled.is_untouched(before, after):
            return None
        old, new = settled.complete(self.run_of(before)), settled.complete(self.run_of(after))
        ending = settled.new_ending(old, new)
        if ending is None or histories.last_seq(self._id, WRITER) != old.events[-1].seq:
            return None
        histories.claim(self._key, self._harness, new_ids)
        histories.name(self._key, new_names)
        if not new.is_priced:
            histories.note_prices(self._key, self._pricing.edition)
        if ending:
            new.name_project(project_of(histories, self._id, after.folder))
            histories.replace_ending(self._id, records_of(ending))
        self.keep(readings, copies, new)
        return results

    def keep(self, readings: dict[str, Reading], copies: set[str], run: BuiltRun) -> None:
        """Store the readings that gave this run, with their older steps set aside."""
        session = self.session_of(readings, copies)
        if steps := settle(session, readings, self._settled):
            self._settled.make_up(self.run_of(self.session_of(readings, copies)), run)
            self._histories.add_settled(self._key, self._settled.packed(), steps)
        self._histories.keep(self._id, self._harness, session.born_ms, packed(readings))

    def _read_on(
        self, readings: dict[str, Reading], changed: list[Changed]
    ) -> list[ReadResult] | None:
        """None if a reader went back to a settled step, or to the start of its source."""
        shortened = {key: readings[key] for key in self._settled.readings}
        try:
            results = read_on(readings, changed)
        except KeyError:
            return None
        went_on = all(readings[key] is reading for key, reading in shortened.items())
        return results if went_on else None
