"""Sharing independent work among the cores, with the same results on any number of them.

Helpers are forked, so they see the caller's arrays and closures without a copy, and start in milliseconds.
Python's threads would mostly wait for each other, and a fresh interpreter takes longer than most jobs here.
"""

import multiprocessing
import os
import pickle
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import lru_cache
from typing import IO, Any, TypeVar

from threadpoolctl import ThreadpoolController

from satisfit.base.errors import SatisfitError

T = TypeVar("T")
R = TypeVar("R")

_MOST_BATCHES = 256
"""A batch's ticket is one byte, so that taking it from a pipe is atomic."""
_limit: ContextVar[int | None] = ContextVar("jobs", default=None)
_spare: ContextVar["_Tickets | None"] = ContextVar("spare cores", default=None)
_helping = False


@contextmanager
def limit_jobs(jobs: int | None) -> Iterator[None]:
    """Inside it, at most this many cores work at once. With None, the limit stays as it is."""
    if jobs is not None and (isinstance(jobs, bool) or not isinstance(jobs, int) or jobs < 1):
        raise SatisfitError(f"the number of jobs is {jobs!r}; it must be a whole number, 1 or more.")
    token = _limit.set(jobs or _limit.get())
    try:
        with _one_thread():
            yield
    finally:
        _limit.reset(token)


def _one_thread() -> AbstractContextManager[Any]:
    """BLAS's own threads would fight the helpers for the cores, and round sums by how many there are."""
    return _libraries(len(sys.modules)).limit(limits=1, user_api="blas")


@lru_cache(maxsize=1)
def _libraries(modules: int) -> Any:
    """Those that were loaded with that many modules. Finding them takes milliseconds."""
    return ThreadpoolController()


def cores() -> int:
    """How many processes may work at once: the limit in force, else `SATISFIT_JOBS`, else one per core.

    It is 1 where forking is unsafe (outside Linux, or off the main thread), and by default in the worker of
    somebody else's pool, whose cores are taken.
    """
    if sys.platform != "linux" or threading.current_thread() is not threading.main_thread():
        return 1
    asked = os.environ.get("SATISFIT_JOBS", "")
    default = 1 if multiprocessing.parent_process() else len(os.sched_getaffinity(0))
    return _limit.get() or (int(asked) if asked.isdecimal() else 0) or default


def in_helper() -> bool:
    """Whether this process is a helper, which should leave the terminal alone."""
    return _helping


def parallel_map(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """`[function(item) for item in items]`, on the cores that are free.

    Only the result of a call is sure to come back, perhaps as a copy. So give each item a random stream of
    its own, and rely on no side effect. Items start in order: put the long ones first. The caller does again
    whatever a helper could not finish or pickle, so an error is raised just as the plain loop would raise it.
    """
    items = list(items)
    with _one_thread():
        return (
            _shared(function, items) if min(len(items), cores()) > 1 else [function(item) for item in items]
        )


def _shared(function: Callable[[T], R], items: list[T]) -> list[R]:
    with ExitStack() as stack:
        spare = _spare.get()
        if spare is None:
            spare = stack.enter_context(_Tickets(bytes(cores() - 1)))
            stack.callback(_spare.reset, _spare.set(spare))
        count = min(len(items), _MOST_BATCHES)
        queue = stack.enter_context(_Tickets(bytes(range(count))))

        def places(ticket: bytes) -> range:
            return range(ticket[0] * len(items) // count, (ticket[0] + 1) * len(items) // count)

        def help_out() -> Iterator[tuple[int, R]]:
            while ticket := queue.take():
                yield from ((place, function(items[place])) for place in places(ticket))

        results: dict[int, R] = {}
        errors: dict[int, Exception] = {}
        replies: list[IO[bytes]] = []
        while ticket := queue.take():
            while ticket[0] + len(replies) + 1 < count and spare.take():
                replies += _fork(help_out, spare, stack)
            for place in () if errors else places(ticket):
                try:
                    results[place] = function(items[place])
                except Exception as error:
                    errors[place] = error
        if replies:
            # While this process waits, its core is lent to the helpers' nested work.
            spare.give(b"\0")
            for reply in replies:
                results.update(_received(reply))
            spare.take()
    for place, item in enumerate(items):
        if place in errors:
            raise errors[place]
        if place not in results:
            results[place] = function(item)
    return [results[place] for place in range(len(items))]


class _Tickets:
    """Bytes in a pipe. Each goes to just one of the processes that share it."""

    def __init__(self, tickets: bytes) -> None:
        self._out, self._in = os.pipe()
        os.set_blocking(self._out, False)
        self.give(tickets)

    def take(self) -> bytes:
        try:
            return os.read(self._out, 1)
        except BlockingIOError:
            return b""

    def give(self, tickets: bytes) -> None:
        os.write(self._in, tickets)

    def __enter__(self) -> "_Tickets":
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._out)
        os.close(self._in)


def _fork(work: Callable[[], Iterator[Any]], spare: _Tickets, stack: ExitStack) -> list[IO[bytes]]:
    """Start a helper, which ends with `stack` at the latest. Gives its reply, if it could start."""
    global _helping
    parent, (reading, writing) = os.getpid(), os.pipe()
    reply = stack.enter_context(open(reading, "rb"))  # noqa: SIM115
    try:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            helper = os.fork()
    except OSError:
        os.close(writing)
        return []
    if helper:
        stack.callback(_end, helper)
        os.close(writing)
        return [reply]
    try:
        _helping, done = True, []
        reply.close()
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        with suppress(Exception):
            for result in work():
                done.append(pickle.dumps(result, pickle.HIGHEST_PROTOCOL))
                if os.getppid() != parent:
                    break
        spare.give(b"\0")
        with open(writing, "wb") as pipe:
            pipe.writelines(done)
    finally:
        os._exit(0)


def _received(reply: IO[bytes]) -> Iterator[Any]:
    with suppress(Exception):
        while True:
            yield pickle.load(reply)


def _end(helper: int) -> None:
    with suppress(ProcessLookupError, ChildProcessError):
        os.kill(helper, signal.SIGKILL)
        os.waitpid(helper, 0)
