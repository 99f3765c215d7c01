"""The installed learners as generators. Each runs in a process of its own, so that it can be stopped."""

import multiprocessing
import os
import sys
import threading
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any, TypeVar

import numpy as np

import satisfit
from satisfit import Bits, Bools, ConceptClass, Registry, SatisfitError, TooHardError, printable, stream
from satisfit_plugins.hardness.signatures.scheme import new_seed

EASY_COLUMNS = 40
_FIXED_COLUMNS = 8

T = TypeVar("T")


class NotRunError(Exception):
    """A learner gave no draws. That says nothing of whether it could forge."""


@dataclass(frozen=True)
class Learned:
    """A learner's draws, and a few words on the model that made them."""

    draws: Bits
    note: str


class EasyTarget:
    """A control with no cryptography in it: a random rule of the learner's own class, or else a subcube."""

    def __init__(self, name: str | None, registry: Registry, seed: int) -> None:
        owner = registry.classes.get(name or "")
        self._seed = seed
        self._model = None
        if isinstance(owner, ConceptClass) and owner.random_target:
            self._model = satisfit.generate(owner.name, EASY_COLUMNS, seed=seed, registry=registry)
        self.title = f"a random {name}" if self._model else "a subcube"

    def sample(self, count: int) -> Bits:
        if self._model:
            return np.asarray(self._model.sample(count, seed=self._seed), np.uint8)
        rows = stream(self._seed, "subcube").integers(2, size=(count, EASY_COLUMNS), dtype=np.uint8)
        rows[:, :_FIXED_COLUMNS] = 1
        return rows

    def __call__(self, rows: Bits) -> Bools:
        return self._model.concept(rows) if self._model else rows[:, :_FIXED_COLUMNS].min(axis=1) > 0


def learn_and_draw(name: str, rows: Bits, count: int, registry: Registry, seed: int) -> Learned:
    """The learner gets the rows and nothing else: not even the seed that made them."""
    seed = new_seed(stream(seed, "learner"))
    model = satisfit.learn(rows, name, seed=seed, registry=registry)
    found = "found no rule" if model.report.get("stage") == "uniform" else f"verdict {model.verdict}"
    return Learned(np.asarray(model.sample(count, seed=seed), np.uint8), found)


def within(timeout: float, job: Callable[..., T], *arguments: Any) -> T:
    """The result of `job(*arguments)`. Raises `NotRunError` if it fails, dies or times out."""
    # A fork keeps the plugins that were registered in this process alone, as in a notebook.
    context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    inbox, outbox = context.Pipe(duplex=False)
    process = context.Process(target=_work, args=(outbox, job, arguments))
    process.start()
    outbox.close()
    try:
        if not inbox.poll(timeout):
            raise NotRunError(f"timed out after {timeout:g} s")
        result = inbox.recv()
    except EOFError:
        raise NotRunError("its process died") from None
    finally:
        process.kill()
        process.join()
        inbox.close()
    if isinstance(result, NotRunError):
        raise result
    return result


def _work(outbox: Connection, job: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        with redirect_stdout(sys.stderr):
            outbox.send(job(*arguments))
    except KeyboardInterrupt:
        pass
    except (Exception, SystemExit) as error:
        outbox.send(NotRunError(reason_for(error)))


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def reason_for(error: BaseException) -> str:
    """The first sentence of an error, after a word on its kind."""
    if isinstance(error, NotRunError):
        return str(error)
    text = printable(" ".join(str(error).split()).split(". ")[0].rstrip("."))
    if isinstance(error, TooHardError | MemoryError):
        return f"too large: {text or 'out of memory'}"
    if isinstance(error, SatisfitError):
        return f"refused: {text}"
    return f"failed: {type(error).__name__}: {text}"
