"""Keeps each session's run in step with what has been read of its history."""

from cerb_otel.app.ingest.histories import settling
from cerb_otel.app.ingest.histories.events import WRITER
from cerb_otel.app.ingest.histories.session import unpacked
from cerb_otel.app.ingest.histories.threads import Reading
from cerb_otel.app.ingest.labels import Labels, labels_in
from cerb_otel.app.ingest.logs import transcript
from cerb_otel.app.ingest.pricing import Pricing
from cerb_otel.app.ingest.storing.drafts import Changed, Draft, ReadResult, draft_of
from cerb_otel.app.ingest.storing.naming import project_of
from cerb_otel.app.ingest.storing.windows import Window
from cerb_otel.app.store.histories import Histories, Known, StoredSession
from cerb_otel.model.record import records_of


class SessionRuns:
    """Stores sessions as runs, within one transaction of `Store.histories(writing=True)`.

    Labels are `given` when the user has named the session, which is then stored even if its run
    was deleted or pruned. Else a pruned session's run has only the steps that came later.
    """

    def __init__(self, histories: Histories, pricing: Pricing) -> None:
        self._histories, self._pricing = histories, pricing

    def update(
        self,
        harness: str,
        id: str,
        changed: list[Changed],
        draft: Draft | None,
        given: Labels | None,
    ) -> tuple[bool, list[ReadResult]]:
        """Return whether it has a run, and how the reading of each source went.

        `draft` is what they held when read from their start.
        """
        histories = self._histories
        stored = histories.session(id)
        if given is not None:
            histories.note_pruned(id, None)
        is_gone = stored is not None and stored.readings is None
        if is_gone and given is None and histories.pruned_until(id) is None:
            has_run, results = False, [ReadResult(True, None)] * len(changed)
        elif stored and given is None and (extended := self._extend(id, stored, changed)):
            has_run, results = True, extended
        else:
            readings = self._whole_readings(stored) if stored else {}
            for thread, mistaken in self._mistaken(id, changed).items():
                readings |= self._whole_readings(mistaken)
                histories.forget(thread)
            if draft is None or readings:
                draft = draft_of(harness, id, changed, readings)
            has_run, results = self._store_whole(harness, id, draft, given), draft.results
        for each, (was_read, problem) in zip(changed, results, strict=True):
            # With no mark, it is tried again at the next sync.
            mark = each.mark if was_read else ""
            known = Known(mark, each.source.thread, each.source.parent, problem)
            histories.note_file(harness, each.path, each.part, known)
        return has_run, results

    def rebuild(self, id: str, given: Labels | None = None) -> bool:
        """Store a session's run again from its stored readings. Return whether it has a run."""
        stored = self._histories.session(id)
        if stored is None or stored.readings is None:
            return False
        draft = draft_of(stored.harness, id, [], self._whole_readings(stored))
        return self._store_whole(stored.harness, id, draft, given)

    def take_log(self, name: str, log_run: str, given: Labels) -> str | None:
        """If a log's session is stored, it takes that log's labels and place. Return its id."""
        id = self._histories.note_log(name, log_run)
        return id if id and self.rebuild(id, given) else None

    def _mistaken(self, id: str, changed: list[Changed]) -> dict[str, StoredSession]:
        """The subagents that were taken for sessions, as their own subagents were met first."""
        threads = {each.source.thread for each in changed} - {id}
        return {each: stored for each in threads if (stored := self._histories.session(each))}

    def _whole_readings(self, stored: StoredSession) -> dict[str, Reading]:
        batches = self._histories.settled_steps(stored.key)
        return settling.restore(unpacked(stored.readings), batches)

    def _extend(
        self, id: str, stored: StoredSession, changed: list[Changed]
    ) -> list[ReadResult] | None:
        """Replace only the end of a long session's run. None if it must be stored whole."""
        state = self._histories.settled_state(stored.key)
        if state is None or stored.readings is None or self._mistaken(id, changed):
            return None
        settled = settling.Settled.unpacked(state)
        window = Window(self._histories, self._pricing, id, stored.key, stored.harness, settled)
        return window.extend(stored.readings, changed)

    def _store_whole(self, harness: str, id: str, draft: Draft, given: Labels | None) -> bool:
        """Store a session's own steps as its run, in place of its logs. Say whether it has any."""
        histories, pricing = self._histories, self._pricing
        key = histories.keep(id, harness, draft.born_ms, draft.readings)
        histories.forget_settled(key)
        copies, losers = histories.claim(key, harness, draft.step_ids)
        own, added = histories.labelling_events(id, WRITER) or ([], [])
        labels, is_wanted = labels_in(own), True
        for log in histories.name(key, draft.names) if copies != draft.step_ids else ():
            if events := histories.labelling_events(log, transcript.WRITER):
                logged = labels_in(events[0])
                labels = logged.over(labels)._replace(score=labels.score or logged.score)
                histories.replace_run(log, [])
            elif not own and given is None:
                # The user pruned or deleted the session's run when that came from a log.
                histories.note_pruned(id, pruned_ns := histories.pruned_until(log))
                is_wanted = pruned_ns is not None
        labels = given.over(labels) if given else labels
        window = Window(histories, pricing, id, key, harness, settling.Settled(labels=labels))
        plain = None if copies or any(labels) or histories.knows_run(id) else draft.plain_run
        run = plain.built if plain else window.whole_run(draft.readings, copies)
        if is_wanted and (run.events or own or not histories.pruned_until(id)):
            pricing.left_out |= run.left_out
            histories.note_prices(key, None if run.is_priced else pricing.edition)
            project = project_of(histories, id, draft.folder)
            if plain:
                histories.add_run(plain.rows)
                if project != plain.rows.summary.project:
                    histories.set_project(id, project)
            else:
                run.name_project(project)
                histories.replace_run(id, records_of(run.events) + added)
            if run.events and settling.is_worthwhile(len(draft.step_ids), came_ready=bool(plain)):
                window.keep(unpacked(draft.readings), copies, run)
        else:
            histories.keep(id, harness, draft.born_ms, None)
        for loser in losers:
            self.rebuild(loser)
        return is_wanted and bool(run.events)
