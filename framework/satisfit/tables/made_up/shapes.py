"""The shapes of keys, and drawing in them. `US-2019-103800` is a choice, the year of a date and a number.

`Column.shapes` lists `{"weight": rows, "parts": [...]}`. A part is one of:

- `{"by": columns, "choices": [[*their cells, text, weight], ...]}`: texts that many keys share;
- `{"date": column, "format": "%Y"}`;
- `{"from": low, "to": high, "width": digits, "beyond": a number past all real ones}`;
- `{"letters": {"[A-Z][0-9a-f]": weight}}`.
"""

import re
import string
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from satisfit.base.arrays import Floats, Rng
from satisfit.data import dates
from satisfit.data.schema import Column
from satisfit.data.table import Table
from satisfit.tables.sheet import MOSTLY, NEARLY_ALL

Part = dict[str, Any]

DIGIT = "[0-9]"
ALPHABETS = {
    f"[{ranges}]": "".join(filter(re.compile(f"[{ranges}]").match, sorted(string.printable)))
    for ranges in "0-9 89ab 89AB A-Z a-z 0-9a-f 0-9A-F 0-9A-Z 0-9a-z A-Za-z 0-9A-Za-z".split()  # noqa: SIM905
}
PLACE = re.compile(r"\[[^]]+\]|\\?.", re.DOTALL)

_SHARED = 5
"""A piece that so many different keys share gives none of them away."""
_MOST_SHAPES, _MOST_CHOICES = 12, 200
"""They keep a model small. Keys with more are drawn by their letters, or as text."""
KEYS_EACH = 3
"""The keys for each shape, or for each label that a piece follows. With fewer, any keys would seem to fit."""
_DATE_FORMATS = ("%Y%m%d", "%y%m%d", "%Y%m", "%y%m", "%Y", "%m%d", "%y", "%m", "%d")
_RUNS, _FIELDS = re.compile(r"[0-9]+|[^\W0-9_]+|.", re.DOTALL), re.compile(r"[^\W_]+|.", re.DOTALL)


@dataclass(frozen=True)
class Beside:
    """What stood beside each key: by column, its label, and its date as a number."""

    labels: Mapping[str, NDArray[np.object_]]
    days: Mapping[Column, Floats]

    def __getitem__(self, rows: list[int]) -> "Beside":
        labels = {name: own[rows] for name, own in self.labels.items()}
        return Beside(labels, {column: own[rows] for column, own in self.days.items()})


def shapes_of(keys: Sequence[str], beside: Beside) -> list[Part]:
    """The commonest shapes of these different keys, or none if they share none."""
    for tokens in (_RUNS, _FIELDS):
        split = list(map(tokens.findall, keys))
        groups = defaultdict(list)
        for row, pieces in enumerate(split):
            groups[tuple(_sign(piece, tokens) for piece in pieces)].append(row)
        common = sorted(groups.values(), key=len, reverse=True)[:_MOST_SHAPES]
        # Letters and digits at random, as in a hash, give nearly every key runs of its own.
        alike = tokens is _FIELDS or len(common) - 1 < len(keys) / KEYS_EACH
        if alike and sum(map(len, common)) >= MOSTLY * len(keys):
            shared = [rows for rows in common if len(rows) >= _SHARED] or common
            return [
                {"weight": len(rows), "parts": _parts([split[row] for row in rows], beside[rows])}
                for rows in (shared if sum(map(len, shared)) >= MOSTLY * len(keys) else common)
            ]
    return []


def _sign(piece: str, tokens: re.Pattern[str]) -> str:
    return piece if not piece[0].isalnum() else "9" if tokens is _RUNS and piece[0] in string.digits else "A"


def _parts(keys: list[list[str]], beside: Beside) -> list[Part]:
    runs = [list(run) for run in zip(*keys, strict=True)]
    # One run must be free, or only real keys could be drawn.
    worded = [at for at, run in enumerate(runs) if run[0].isalnum()]
    free = max(
        worded, key=lambda at: (len(set(runs[at])), runs[at][0].isdigit(), len(runs[at][0])), default=-1
    )
    parts = []
    for at, run in enumerate(runs):
        if date := _date_part(run, beside):
            parts.append(date)
            run = [text[len(_dated(np.zeros(1), "day", "", date["format"])[0]) :] for text in run]
        if any(run):
            parts.append((at != free and _choice(run, beside)) or _number(run) or _letters(run))
    return parts


def _dated(numbers: Floats, unit: str, spelling: str, form: str) -> list[str]:
    """Each date in that format. A blank counts as the first day of 1970."""
    numbers = np.where(np.isfinite(numbers), numbers, 0)
    if unit == "second":
        numbers, unit = (numbers + dates.offset_of(spelling)) // dates.DAY, "day"
    days, places = np.unique(numbers, return_inverse=True)
    texts = [moment.strftime(form) for moment in dates.moments(days, unit).tolist()]
    return np.array(texts, object)[places].tolist()


def _date_part(run: list[str], beside: Beside) -> Part | None:
    """The date that a run of digits is, or starts with."""
    if len(run) < _SHARED or not all(map(str.isdigit, run)):
        return None
    for form in _DATE_FORMATS:
        for column, numbers in beside.days.items():
            few = _dated(numbers[:10], column.unit, column.spelling, form)
            if sum(map(str.startswith, run, few)) < len(few) - 2:
                continue
            whole = _dated(numbers, column.unit, column.spelling, form)
            # Two digits that never change may be the year by chance.
            telling = len(whole[0]) > 2 or len(set(whole)) > 1
            if telling and sum(map(str.startswith, run, whole)) >= NEARLY_ALL * len(run):
                return {"date": column.name, "format": form}
    return None


def _choice(run: list[str], beside: Beside) -> Part | None:
    counts = Counter(run)
    shared = {text for text, rows in counts.items() if rows >= _SHARED or not text[:1].isalnum()}
    if len(counts) == 1 and len(run) > 2:
        shared = set(counts)
    if len(shared) > _MOST_CHOICES or sum(counts[text] for text in shared) < NEARLY_ALL * len(run):
        return None
    for name, labels in sorted(beside.labels.items(), key=lambda item: len(set(item[1]))):
        pairs = Counter(pair for pair in zip(labels, run, strict=True) if pair[1] in shared)
        usual = {label: rows for (label, _), rows in reversed(pairs.most_common())}
        astray, by_chance = pairs.total() - sum(usual.values()), pairs.total() - max(counts.values())
        if KEYS_EACH * len(usual) <= len(run) and astray < (1 - NEARLY_ALL) * by_chance:
            return {"by": [name], "choices": [[*pair, rows] for pair, rows in sorted(pairs.items())]}
    return {"by": [], "choices": [[text, counts[text]] for text in sorted(shared)]}


def _number(run: list[str]) -> Part | None:
    """Its ends are rounded inwards, so that they give no key away and stay within an integer type."""
    if not all(text.isascii() and text.isdigit() and len(text) < 19 for text in run):
        return None
    numbers, shortest = list(map(int, run)), min(map(len, run))
    width = shortest if any(text[0] == "0" for text in run) else 1
    low, high = min(numbers), max(numbers)
    if len(set(run)) < _SHARED:
        low, high = 10 ** (shortest - 1) * (width == 1), 10 ** max(map(len, run)) - 1
    grain = 10 ** max(0, len(str(high - low)) - 2)
    beyond = ((high + (high - low) // 20) // grain + 1) * grain
    return {"from": -(-low // grain) * grain, "to": high // grain * grain, "width": width, "beyond": beyond}


def _letters(run: list[str]) -> Part:
    alike, worded = defaultdict(list), all(map(str.isalpha, run))
    for text in filter(None, run):
        alike[tuple(map(str.isupper, text)) if worded and len(text) < 6 else len(text)].append(text)

    def alphabet(letters: Sequence[str]) -> str:
        seen = {own if own.isascii() else "Q" if own.isupper() else "q" for own in letters}
        if len(seen) == 1 and len(letters) >= _SHARED:
            return seen.pop()
        return next(name for name, own in ALPHABETS.items() if seen <= set(own))

    forms = {"".join(map(alphabet, zip(*texts, strict=True))): len(texts) for texts in alike.values()}
    return {"letters": forms}


def drawn_in_shape(shapes: Sequence[Part], rows: Table, rng: Rng, serials: "count[int] | None") -> list[str]:
    """One key for each row. With `serials`, its widest number counts on from beyond the real ones."""
    drawn = np.full(len(rows), "", object)
    chosen = _weighted([shape["weight"] for shape in shapes], len(rows), rng)
    for at, shape in enumerate(shapes):
        places = np.flatnonzero(chosen == at)
        own, numbers = rows[places], [part for part in shape["parts"] if "from" in part]
        counter = max(numbers, key=lambda part: part["to"] - part["from"], default=None)
        for part in shape["parts"]:
            texts = _drawn_part(part, own, rng, serials if part is counter else None)
            drawn[places] += np.array(texts, object)
        if serials and not counter:
            drawn[places] += np.array([str(next(serials)) for _ in places], object)
    return drawn.tolist()


def _weighted(weights: Sequence[float], size: int, rng: Rng) -> NDArray[np.int64]:
    return rng.choice(len(weights), size, p=np.divide(weights, sum(weights)))


def _drawn_part(part: Part, rows: Table, rng: Rng, serials: "count[int] | None") -> Sequence[str]:
    if "date" in part and part["date"] not in rows.schema.places:
        # A family's id is made up before its rows are, so it has no date to follow.
        return _dated(np.zeros(len(rows)), "day", "", part["format"])
    if "date" in part:
        column = rows.schema.column(part["date"])
        return _dated(rows.cells(column.name), column.unit, column.spelling, part["format"])
    if "choices" in part:
        return _drawn_choices(part, rows, rng)
    if "letters" in part:
        forms, drawn = list(part["letters"]), np.empty(len(rows), object)
        chosen = _weighted(list(part["letters"].values()), len(rows), rng)
        for at, form in enumerate(forms):
            places = [list(ALPHABETS.get(place, place)) for place in PLACE.findall(form)]
            letters = np.column_stack([rng.choice(own, (chosen == at).sum()) for own in places])
            drawn[chosen == at] = np.ascontiguousarray(letters).view(f"U{len(places)}")[:, 0]
        return drawn.tolist()
    numbers = rng.integers(part["from"], part["to"] + 1, len(rows)).tolist()
    numbers = [part["beyond"] + next(serials) for _ in numbers] if serials else numbers
    return [str(number).zfill(part["width"]) for number in numbers]


def _drawn_choices(part: Part, rows: Table, rng: Rng) -> list[str]:
    """Among the texts that were seen beside the row's cells, or beside as many of the first as possible."""
    options = defaultdict(list)
    for *cells, text, weight in part["choices"]:
        for size in range(len(cells) + 1):
            options[tuple(cells[:size])].append((text, weight))
    groups: dict[tuple[str, ...], Any] = defaultdict(list)
    for row, own in enumerate(zip(*(_labels(rows, name) for name in part["by"]), strict=True)):
        groups[own].append(row)
    drawn = np.empty(len(rows), object)
    for own, places in (groups or {(): np.arange(len(rows))}).items():
        known = next(own[:size] for size in range(len(own), -1, -1) if own[:size] in options)
        texts, weights = zip(*options[known], strict=True)
        drawn[places] = np.array(texts, object)[_weighted(weights, len(places), rng)]
    return drawn.tolist()


def _labels(rows: Table, name: str) -> NDArray[np.object_]:
    if name not in rows.schema.places:
        return rows.texts.get(name, np.full(len(rows), None))
    return np.array([*rows.schema.column(name).levels, None], object)[rows.cells(name)]
