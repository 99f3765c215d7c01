"""The solutions that SAT solvers and samplers list: `1 -2 3 0`, `1,-2,3,`, `v` lines, and `1 -2 3 0:4`."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from satisfit.base.arrays import Bits, Ints
from satisfit.base.errors import SatisfitError
from satisfit.base.text import show
from satisfit.tables.limits import check_size
from satisfit.tables.sheet import Sheet, bit_columns
from satisfit.tables.sources.text import HEAD_LINES, Block, Text, joined

_STATUS = re.compile(r"(s +)?(UN)?SAT(ISFIABLE)?|s +[A-Z ]+", re.IGNORECASE)
_REMARK = re.compile(r"c(\s.*)?|#.*|[,;\s]*")
_LITERALS = re.compile(r"(v?) *([-+0-9 ]*)(?::([0-9]{1,15}))?")
_SPACES = str.maketrans(",;\t", "   ")


class Solution(NamedTuple):
    line: int
    literals: str
    copies: int


def holds_solutions(text: Text) -> bool:
    """Whether a solver marked the lines, or most of them list the same variables, each once with a sign.

    Rows of 0 and 1, or of -1 and 1, repeat a "variable", and so are never taken for solutions.
    """
    head = [line for _, line in islice(_lines(text), HEAD_LINES)]
    matches = [_LITERALS.fullmatch(line) for line in head if not _STATUS.fullmatch(line)]
    if head and not matches:
        return head[0].startswith("s ") or head == ["UNSAT"]
    if not matches or not matches[0] or not re.search("[1-9]", matches[0][2]):
        return False
    if len(matches) < len(head) or matches[0][1] or (matches[0][3] and _closed(matches[0][2])):
        return True
    lists = [match[2] for match in matches if match]
    common, times = Counter(frozenset(re.findall("[0-9]+", line)) for line in lists).most_common(1)[0]
    closed, variables = "0" in common, common - {"0"}
    sound = sum(len(line.split()) == len(common) and _closed(line) == closed for line in lists)
    negated = any("-" in line for line in lists)
    if 2 * min(times, sound) <= len(matches) - (negated and len(variables) > 2):
        return False
    if len(variables) == 1:
        return closed and negated and variables == {"1"} and "," not in text.head()[0]
    in_order = variables == {str(at + 1) for at in range(len(variables))}
    return (closed and (negated or (in_order and len(set(lists)) == 1))) or (in_order and negated)


def read_solutions(text: Text) -> Sheet:
    """Variable `i` becomes the column `xi`. Every solution must set the same variables."""
    solutions = _solutions(text)
    first = next(solutions, None)
    if first is None:
        raise SatisfitError(f"{text.source}: it lists no solution. Give at least one.")
    variables = np.unique(np.abs(_literals(text, first)))
    copies: list[int] = []

    def parts() -> Iterator[Block]:
        rest = chain([first], solutions)
        while batch := list(islice(rest, max(1000, 2_000_000 // len(variables)))):
            copies.extend(solution.copies for solution in batch)
            bits = _bits(text, batch, variables, first.line)
            yield bit_columns(bits), np.array([solution.line for solution in batch])

    check_size(text.source, 0, len(variables))
    columns, lines = joined(text.source, parts(), len(variables))
    names = None if variables[-1] == len(variables) else [f"x{variable}" for variable in variables]
    sheet = replace(Sheet.of(text.source, names, columns, lines), weights=np.array(copies, np.float64))
    return sheet.keep(sheet.weights > 0)


def _lines(text: Text) -> Iterator[tuple[int, str]]:
    for number, line in text.filled_lines():
        if not _REMARK.fullmatch(line):
            yield number, line.translate(_SPACES).strip()


def _closed(literals: str) -> bool:
    return literals == "0" or literals.endswith(" 0")


def _solutions(text: Text) -> Iterator[Solution]:
    """`v` lines run on until their 0. Any other line is a whole solution."""
    start, pending = 0, ""
    for number, line in _lines(text):
        if not pending and _STATUS.fullmatch(line):
            continue
        if not (match := _LITERALS.fullmatch(line)):
            raise text.error(
                number, f"{show(line)} is not a solution. Write signed variables, as in 1 -2 3 0."
            )
        wrapped, literals, copies = match.groups()
        start, pending = start if pending else number, f"{pending} {literals}".strip()
        if _closed(pending) or not wrapped:
            if literals := pending[:-1] if _closed(pending) else pending:
                yield Solution(start, literals, int(copies or 1))
            pending = ""
    if pending:
        raise text.error(start, "this solution has no closing 0, so the file is cut short. Remove it.")


def _bits(text: Text, batch: Sequence[Solution], variables: Ints, first: int) -> Bits:
    try:
        literals = np.loadtxt([solution.literals for solution in batch], np.int64, ndmin=2)
        if literals.shape[1] == len(variables) and (np.abs(literals) == variables).all():
            return (literals > 0).view(np.uint8)
    except ValueError:
        pass  # The loop below names the line.
    bits = np.empty((len(batch), len(variables)), np.uint8)
    for row, solution in zip(bits, batch, strict=True):
        listed = _literals(text, solution)
        order = np.argsort(np.abs(listed))
        if not np.array_equal(np.abs(listed)[order], variables):
            odd = np.setxor1d(np.abs(listed), variables)
            cause = (
                f"it and line {first} differ in variable {odd[0]}" if len(odd) else "it repeats a variable"
            )
            raise text.error(
                solution.line, f"{cause}. Every solution must set the same variables, once each."
            )
        row[:] = listed[order] > 0
    return bits


def _literals(text: Text, solution: Solution) -> Ints:
    words = solution.literals.split()
    for word in words:
        if not re.fullmatch(r"[+-]?[1-9][0-9]{0,9}", word):
            raise text.error(solution.line, f"{show(word)} is not a variable. Put one solution on each line.")
    return np.array(list(map(int, words)), np.int64)
