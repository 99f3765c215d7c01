"""Asking a validator, and the file that keeps its answers."""

import csv
import io
import os
import queue
import shlex
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from satisfit.base.arrays import Bools, Rng
from satisfit.base.errors import SatisfitError
from satisfit.base.files import StrPath
from satisfit.base.text import printable
from satisfit.data.schema import Column, Schema
from satisfit.data.table import MISSING, Table
from satisfit.tables import python_rows, read_like, to_array, to_frame, with_fresh_keys, write_tables

Validator = str | Sequence[str] | Callable[[Any], object]
_PROTOCOL = "It has to read CSV with a header, and print a line for each row: 1 for valid, 0 for not."


class _UnmatchedError(SatisfitError):
    """The answers so far may not be those of the rows that they were taken for."""


class Answers:
    """The rows that were asked, in order, and which are valid. `path` has them, with one more column."""

    def __init__(self, schema: Schema, path: StrPath | None, rng: Rng) -> None:
        self.path, self.rng = Path(path) if path else None, rng
        self.rows, self.valid = Table.empty(schema), np.zeros(0, bool)
        name = "valid"
        while name in {column.name.lower() for column in schema.columns}:
            name += "_"
        self.column, self._with_column = name, Schema((*schema.columns, Column(name)))
        if self.path and self.path.exists() and self.path.stat().st_size:
            self._add(*self._read(self.path))

    def __len__(self) -> int:
        return len(self.rows)

    def ask(self, validator: Validator, rows: Table, timeout: float) -> None:
        """Each answer is written to the file as it arrives."""
        rows = next(with_fresh_keys([replace(rows, texts={})], self.rng))
        self._keep(rows, _called(validator, rows) if callable(validator) else _run(validator, rows, timeout))

    def leave(self, rows: Table, path: StrPath) -> None:
        """Write questions for a person, with the last column empty."""
        columns = (*rows.schema.columns, Column(self.column, "text", ()))
        rows = next(with_fresh_keys([replace(rows, texts={})], self.rng))
        texts = {**rows.texts, self.column: np.full(len(rows), "", object)}
        write_tables([replace(rows, schema=Schema(columns), texts=texts)], Schema(columns), path)

    def collect(self, path: StrPath) -> None:
        """Keep what has been filled in there."""
        rows, valid = self._read(path)
        new = ~np.isin(rows.keys(), self.rows.keys())
        self._keep(rows[new], (bool(answer) for answer in valid[new]))

    def _add(self, rows: Table, valid: Bools) -> None:
        self.rows, self.valid = Table.concatenate([self.rows, rows]), np.append(self.valid, valid)

    def _read(self, path: StrPath) -> tuple[Table, Bools]:
        table = read_like(path, self._with_column, header=True)
        answers = table.codes[:, -1]
        for row in np.flatnonzero(table.faulty() | ((answers != MISSING) & ~table.complete()))[:1]:
            fault = table.faults[row] if table.faults is not None and table.faults[row] else "a cell is empty"
            raise SatisfitError(f"{table.place(row)}: {fault}. Correct that row, or remove it.")
        rows = replace(table, schema=self.rows.schema, codes=table.codes[:, :-1])
        return rows[answers != MISSING], answers[answers != MISSING] == 1

    def _keep(self, rows: Table, answers: Generator[bool, None, None]) -> None:
        header, *records = csv.reader(io.StringIO(_csv(rows, verbatim=False).decode(), newline=""))
        found = []
        try:
            with closing(answers), open(self.path or os.devnull, "a+b", buffering=0) as file:
                if start := file.seek(0, os.SEEK_END):
                    file.seek(start - 1)
                head = b"\n" * (file.read(1) != b"\n") if start else _line([*header, self.column])
                try:
                    for answer, record in zip(answers, records, strict=True):
                        file.write(head + _line([*record, str(int(answer))]))
                        head = b""
                        found.append(answer)
                except _UnmatchedError:
                    if self.path:
                        file.truncate(start)
                    raise
        except OSError as error:
            if error.filename != str(self.path):
                raise
            raise SatisfitError(
                f"{self.path}: cannot write it: {error.strerror}. Choose another path."
            ) from None
        self._add(rows, np.array(found, bool))


def _line(cells: Sequence[str]) -> bytes:
    csv.writer(line := io.StringIO(), quoting=csv.QUOTE_ALL, lineterminator="\n").writerow(cells)
    return line.getvalue().encode()


def _csv(rows: Table, *, verbatim: bool) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.csv")
        write_tables([rows], replace(rows.schema, header=True), path, verbatim=verbatim)
        return path.read_bytes()


def _called(validator: Callable[[Any], object], rows: Table) -> Generator[bool, None, None]:
    names = [column.name for column in rows.schema.columns]
    own: Any = to_array(rows)
    if rows.schema.frame:
        own = to_frame(rows).to_dict("records")
    elif rows.schema.named:
        own = [dict(zip(names, row, strict=True)) for row in python_rows(rows, True)]
    for row in own:
        if not isinstance(answer := validator(row), int | np.integer | np.bool_) or answer not in (0, 1):
            raise SatisfitError(
                f"the validator returned {answer!r}. It has to return True or False for one row."
            )
        yield bool(answer)


def _start(command: str | Sequence[str], rows: Table) -> subprocess.Popen[bytes]:
    """Windows splits a command line itself, by its own rules for quotes and backslashes."""
    with tempfile.TemporaryFile() as questions:
        questions.write(_csv(rows, verbatim=True))
        questions.seek(0)
        try:
            words = shlex.split(command) if isinstance(command, str) and os.name != "nt" else command
            return subprocess.Popen(words or [""], stdin=questions, stdout=subprocess.PIPE)
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", error)
            raise SatisfitError(
                f"cannot run the validator {command!r}: {cause}."
                " Give a program and its arguments; there is no shell."
            ) from None


def _lines(process: subprocess.Popen[bytes], timeout: float) -> Generator[bytes, None, None]:
    """What it prints, until it ends or `TimeoutError`. If left early, it is killed with its children."""
    lines, deadline = queue.SimpleQueue[bytes](), time.monotonic() + timeout

    def left() -> float:
        return min(max(0, deadline - time.monotonic()), threading.TIMEOUT_MAX)

    def read() -> None:
        assert process.stdout
        with process.stdout as output:
            while line := output.readline(200):
                lines.put(line)
        lines.put(b"")

    threading.Thread(target=read, daemon=True).start()
    try:
        while left() and (line := lines.get(timeout=left())):
            yield line
        process.wait(left())
    except (queue.Empty, subprocess.TimeoutExpired):
        raise TimeoutError from None
    finally:
        if process.poll() is None:
            with suppress(psutil.Error):
                for child in psutil.Process(process.pid).children(recursive=True):
                    with suppress(psutil.Error):
                        child.kill()
            process.kill()
            process.wait()


def _run(command: str | Sequence[str], rows: Table, timeout: float) -> Generator[bool, None, None]:
    """Its exit status does not count if it answers every row, as a checker may exit with 1 for a bad one."""
    process, count, late = _start(command, rows), 0, False
    try:
        with closing(_lines(process, timeout)) as lines:
            for line in filter(None, map(bytes.strip, lines)):
                if line not in (b"0", b"1"):
                    text = printable(line.decode(errors="replace")[:80])
                    raise _UnmatchedError(
                        f"the validator printed '{text}'. {_PROTOCOL} Other text goes to stderr."
                    )
                if (count := count + 1) > len(rows):
                    raise _UnmatchedError(
                        f"the validator gave more answers than the {len(rows)} rows. {_PROTOCOL}"
                    )
                yield line == b"1"
    except TimeoutError:
        late = True
    if count == len(rows):
        return
    progress = f"after {count} of {len(rows)} rows"
    if late:
        cause = f"ran out of its {timeout:g} s {progress}. Raise --timeout, or lower --batch"
    elif process.returncode:
        cause = f"exited with status {process.returncode} {progress}. Fix it, and run again"
    else:
        raise _UnmatchedError(f"the validator ended {progress}. {_PROTOCOL}")
    raise SatisfitError(f"the validator {cause}.")
