"""Reading the assignments that a solver, a sampler or a learned model gives."""

import os
import re
from collections.abc import Collection, Iterator
from itertools import filterfalse
from pathlib import Path

import numpy as np

from satisfit import Bits, SatisfitError, Schema, read_like
from satisfit.engines.textfiles import TextFile

_REMARK = re.compile(r"[cos](\s.*)?|[#*].*|(UN)?SAT(ISFIABLE)?|INDET|UNKNOWN", re.IGNORECASE)
_LITERAL = re.compile(r"([-+~]?)x?([0-9]{1,10})", re.IGNORECASE)
_WORD = re.compile(r"[^\s,;\[\]]+")


def read_answers(path: str | os.PathLike[str], sizes: Collection[int]) -> list[Bits]:
    """Every assignment in a file, each of one of these numbers of variables. `-` is stdin.

    A `.csv` file holds rows of 0 and 1, as `satisfit sample` writes them. Any other holds signed variables,
    as SAT solvers (`v 1 -2 0`) and pseudo-Boolean solvers (`v x1 -x2`) print them.
    """
    file = TextFile(path)
    if Path(path).suffix.lower() == ".csv":
        answers = list(_table(file, sizes))
    else:
        answers = [_row(file, line, values, sizes) for line, values in _assignments(file)]
    if not answers:
        raise file.error("it holds no assignment. Check that the solver found and printed one.")
    return answers


def _table(file: TextFile, sizes: Collection[int]) -> Bits:
    width = len(_WORD.findall(file.text.rstrip().rpartition("\n")[2]))
    schema = Schema.boolean(width if width in sizes else min(sizes))
    try:
        table = read_like(file.path, schema, blank_rows=False)
    except SatisfitError:
        if width in sizes:
            raise
        raise file.error(f"its last row has {width:,} values, and {_wanted(sizes)}") from None
    for place in np.flatnonzero(table.faulty() | ~table.complete())[:1]:
        raise file.error("a cell is not 0 or 1. Give whole assignments.", table.line(place))
    return table.bits()


def _assignments(file: TextFile) -> Iterator[tuple[int, dict[int, bool]]]:
    """Each with its first line. One ends at a 0, or where variable 1 comes again."""
    values: dict[int, bool] = {}
    start = 0
    for line in filterfalse(_REMARK.fullmatch, file.lines()):
        for word in _WORD.findall(line.lower().removeprefix("v")):
            if not (match := _LITERAL.fullmatch(word)):
                raise file.error(
                    f"{word[:40]!r} is not a signed variable. "
                    "Give a solver's output, such as 'v 1 -2 3 0', or name a table of 0 and 1 .csv."
                )
            variable = int(match[2])
            if values and (variable == 0 or (variable == 1 and 1 in values)):
                yield start, values
                values = {}
            if variable in values:
                raise file.error(f"variable {variable} is set twice. Remove one.")
            if variable:
                start = start if values else file.line
                values[variable] = match[1] not in ("-", "~")
    if values:
        yield start, values


def _row(file: TextFile, line: int, values: dict[int, bool], sizes: Collection[int]) -> Bits:
    if len(values) not in sizes or max(values) != len(values):
        found = f"this assignment sets {len(values):,} variables up to number {max(values):,}"
        raise file.error(f"{found}, and {_wanted(sizes)}", line)
    return np.array([values[variable] for variable in sorted(values)], np.uint8)


def _wanted(sizes: Collection[int]) -> str:
    wanted = " or ".join(f"1 to {size:,}" for size in sorted(sizes))
    return f"the challenge has variables {wanted}. Check that it is whole, and is for this challenge."
