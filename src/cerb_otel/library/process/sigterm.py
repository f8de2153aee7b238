"""SIGTERM, where the program has left it at its default: export what is left, then die of it.

A thread of ours does the work. The handler only wakes it, and holds the main thread still. Where
the handler cannot run, or could not be set, that thread sees the signal as a `one_shot`.
"""

import contextlib
import functools
import os
import re
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from signal import SIG_DFL, SIGTERM
from typing import Any, NamedTuple

import wrapt

from cerb_otel import guard
from cerb_otel.guard.interrupts import reraise_host_exception
from cerb_otel.library.export.background import EXIT_SECONDS, LONGEST_EXIT_SECONDS, BackgroundThread
from cerb_otel.library.process.one_shot import one_shots

_POLL_SECONDS = 0.25
# `timeout` and some supervisors signal both a process and its group, which is one request.
_REPEAT_SECONDS = 0.2
# PID 1 lives on until SIGKILL, which Docker sends after 10 s and Kubernetes after 30 s.
_GRACE_SECONDS = 30
_find_caught = re.compile(rb"SigCgt:\s*(\w+)").search


class Actions(NamedTuple):
    close: Callable[[], object]
    flush: Callable[[], object]
    # Whether the calling thread was interrupted while it recorded, so that export waits for it.
    is_recording: Callable[[], bool]


class _Watch:
    """One process's wait for the signal."""

    def __init__(self, actions: Actions) -> None:
        self._actions, self._shots = actions, one_shots()
        self._received_at: float | None = None
        self._is_finished = False
        # The children that `multiprocessing` has sent the signal, and when.
        self.terminated: deque[tuple[float, Any]] = deque()
        # The kernel drops a signal that PID 1 has no handler for.
        self._survives = os.getpid() == 1
        self.thread = BackgroundThread(
            "sigterm", _POLL_SECONDS if self._shots else None, self._check
        )

    @property
    def must_die(self) -> bool:
        return not self._survives and (self._received_at is not None or self._has_fired())

    def arm(self) -> None:
        if _on_main_thread():
            signal.signal(SIGTERM, _handle)
        if self._shots:
            self._shots.arm(SIGTERM)

    def handle(self) -> None:
        now = time.monotonic()
        if self._survives:
            self._received_at = now
            self.arm()
        elif self._received_at is None:
            self._received_at = now
            signal.signal(SIGTERM, _handle)  # so that a repeat comes here too
        elif self._is_finished or now - self._received_at > _REPEAT_SECONDS:
            _die()
        ticket = self.thread.flush()
        if not (self._survives or self._actions.is_recording() or _in_gevents_hub()):
            ticket.wait(LONGEST_EXIT_SECONDS)
            _die()

    def _has_fired(self) -> bool:
        return self._shots is not None and self._shots.has_fired(SIGTERM)

    def _check(self, _: bool) -> bool:
        if self.must_die:
            guard.guarded(self._actions.close)()
            self._is_finished = True
            _die()
        elif self._survives:
            self._export_until_killed()
        while self.terminated and time.monotonic() - self.terminated[0][0] > EXIT_SECONDS:
            _end_if_stuck(self.terminated.popleft()[1])
        return True

    def _export_until_killed(self) -> None:
        if self._has_fired():
            self._received_at = time.monotonic()
            self.arm()
        if self._received_at is not None and time.monotonic() - self._received_at < _GRACE_SECONDS:
            self._actions.flush()


_watch: _Watch | None = None
_forking = threading.local()


def watch(actions: Actions) -> None:
    global _watch
    if os.name != "posix" or (handler := signal.getsignal(SIGTERM)) not in (SIG_DFL, _handle):
        return
    shots = one_shots()
    is_free = shots.is_default(SIGTERM) if shots else _on_main_thread()
    if is_free or handler is _handle:
        _watch = _watch or _Watch(actions)
        if is_free and not _watch.must_die:
            _watch.arm()


def stop_watching() -> None:
    """Put the default back. A signal that has come in the meantime now takes effect."""
    global _watch
    if (stopped := _watch) is not None:
        if stopped.must_die:
            _die()
        _watch = None
        stopped.thread.stop()
        _restore_default()


def follow_terminated_children() -> None:
    """Make sure that the children that multiprocessing terminates do end.

    A child whose native code holds the GIL can act on no signal, and would hang its pool.
    """

    @guard.guarded
    def wrap(module: Any) -> None:
        terminate = module.Popen.terminate

        @functools.wraps(terminate)
        def terminate_and_follow(child: Any) -> None:
            terminate(child)
            # Without one-shots our thread does not poll, and would keep the child's descriptors.
            if (watching := _watch) is not None and one_shots():
                watching.terminated.append((time.monotonic(), child))

        module.Popen.terminate = terminate_and_follow

    if sys.platform == "linux":
        wrapt.register_post_import_hook(wrap, "multiprocessing.popen_fork")


def _end_if_stuck(child: Any) -> None:
    """Signal it again if it has no handler: ours is gone once it has fired, and its own is not."""
    with contextlib.suppress(OSError):  # it has just ended
        if child.returncode is None:
            caught = _find_caught(Path(f"/proc/{child.pid}/status").read_bytes())
            if caught and not int(caught[1], 16) >> (SIGTERM - 1) & 1:
                os.kill(child.pid, SIGTERM)


def before_fork() -> None:
    """Python forgets a signal that reaches a child as it is forked, so hold it until after."""
    if _watch is not None:
        _forking.mask = signal.pthread_sigmask(signal.SIG_BLOCK, {SIGTERM})


def after_fork() -> None:
    if (mask := vars(_forking).pop("mask", None)) is not None:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def after_fork_in_child() -> None:
    """A child has nothing to export until it records, and then it watches for itself."""
    global _watch
    parents, _watch = _watch, None
    if parents is not None:
        parents.thread.disown()
        _restore_default()
    after_fork()


def _handle(number: int, frame: object) -> None:
    if signal.getsignal(SIGTERM) is not _handle:
        return  # the program's own handler has chained to ours
    if _watch is None:
        _die()
    else:
        _watch.handle()


def _restore_default() -> None:
    if signal.getsignal(SIGTERM) is _handle and _on_main_thread():
        signal.signal(SIGTERM, SIG_DFL)
    elif (shots := one_shots()) and shots.is_ours(SIGTERM):
        shots.set_default(SIGTERM)


def _die() -> None:
    if _on_main_thread():
        signal.signal(SIGTERM, SIG_DFL)
    elif shots := one_shots():
        shots.set_default(SIGTERM)
    os.kill(os.getpid(), SIGTERM)


def _on_main_thread() -> bool:
    """As `signal` judges it. Under gevent, `threading` would speak of greenlets."""
    try:
        signal.signal(SIGTERM, None)  # no handler, so it is refused for one reason or the other
    except (TypeError, ValueError) as refusal:
        reraise_host_exception(refusal)
        return isinstance(refusal, TypeError)
    return True


def _in_gevents_hub() -> bool:
    """The hub runs our threads, so it cannot wait for one."""
    gevent = sys.modules.get("gevent")
    return gevent is not None and isinstance(gevent.getcurrent(), gevent.hub.Hub)
