"""Reads a large first sync in other processes, while this one stores what they give."""

import collections
import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import Future, ProcessPoolExecutor

from cerb_otel.app.ingest.pricing import Pricing
from cerb_otel.app.ingest.storing.drafts import Changed, Draft, draft_of
from cerb_otel.prices import Prices

# Below this, starting other processes takes longer than they save.
_LEAST_BYTES = 48 * 10**6
# Only one process can store, and it keeps up with about this many.
_MOST_READERS = 3
# More than one transaction stores, so that the readers go on while it lasts.
_SESSIONS_AHEAD = 160
# Of their files. A long session's rows would otherwise fill memory while they wait.
_BYTES_AHEAD = 128 * 10**6

_readers_pricing: Pricing


def is_worthwhile(sessions: dict[str, list[Changed]]) -> bool:
    return len(sessions) > 1 and sum(map(_size, sessions.values())) > _LEAST_BYTES and _cores() > 1


def _size(changed: list[Changed]) -> int:
    return sum(each.source.size for each in changed)


def _cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return cores or 1


def drafts(
    harness: str, sessions: dict[str, list[Changed]], pricing: Pricing
) -> Iterator[tuple[str, Draft]]:
    """Read sessions in other processes. They must be new, and their sources must be files."""
    # A fork would inherit the store's connection, and a console's threads.
    context = multiprocessing.get_context("spawn")
    readers = min(_cores(), _MOST_READERS)
    pool = ProcessPoolExecutor(
        readers, context, _start_reader, (pricing.prices, gc.get_threshold())
    )
    ahead, held = collections.deque[tuple[str, Future[Draft]]](), 0
    try:
        for id, changed in sessions.items():
            ahead.append((id, pool.submit(_first_draft, harness, id, changed)))
            held += _size(changed)
            while len(ahead) > (readers if held > _BYTES_AHEAD else _SESSIONS_AHEAD):
                held -= _size(sessions[ahead[0][0]])
                yield ahead[0][0], ahead.popleft()[1].result()
        while ahead:
            yield ahead[0][0], ahead.popleft()[1].result()
    finally:
        pool.shutdown(cancel_futures=True)


def _start_reader(prices: Prices, thresholds: tuple[int, int, int]) -> None:
    global _readers_pricing
    gc.set_threshold(*thresholds)
    _readers_pricing = Pricing(prices)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A reader would otherwise wait for ever for a sync that was killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _first_draft(harness: str, id: str, changed: list[Changed]) -> Draft:
    return draft_of(harness, id, changed, {}, _readers_pricing)
