"""Asking the plugins' kinds of column what a column holds."""

import json
import re
import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from satisfit.base.errors import SatisfitError
from satisfit.base.text import show
from satisfit.data import dates
from satisfit.data.kinds import ColumnSample, ReadsAs, Recognition
from satisfit.data.schema import Column
from satisfit.plugin.announcements import ColumnKind
from satisfit.plugin.registry import Registry, cause_of
from satisfit.tables.columns.quantities import NUMBER_WAYS, read_as
from satisfit.tables.sheet import MOSTLY, SAMPLE, Cells, Sheet
from satisfit.tables.spelling import BLANK_WORDS

_MOST_TEXTS = 1_000
"""As `ColumnSample.values` promises."""
_LETTERS = re.compile(r"[^\W\d]{4}|^[^\W\d]|\d-\d")
_SURE = 0.5
"""A recognition with less confidence is a guess."""
_ENOUGH_TO_CHECK = 5
"""So many different cells pass a check of one digit by chance once in 100,000 columns."""


@dataclass(frozen=True)
class Finding:
    """The kind that a column was recognised as."""

    kind: ColumnKind
    recognition: Recognition

    def mark(self, column: Column) -> Column:
        """The column with the kind's name, check and style."""
        kind, style = self.kind, json.loads(json.dumps(dict(self.recognition.style)))
        doubt = f"looks like: {kind.name}" if kind.personal and self.recognition.confidence < _SURE else ""
        return replace(
            column, content=kind.name, check=kind.check or "", style=style, private=kind.personal, doubt=doubt
        )


class Recogniser:
    """`settled` are the columns of which the user has said whether they are private."""

    def __init__(self, registry: Registry | None, settled: Collection[str]) -> None:
        self._registry, self._settled = registry, settled

    def __call__(
        self, sheet: Sheet, name: str, cells: Cells, way: str | None, beside: Sequence[Column] = ()
    ) -> Finding | None:
        """The surest kind. A tie goes to a personal one, and then by the alphabet."""
        texts, reads_as = _sampled(cells, way)
        if not texts:
            return None
        distinct, rows = int((~cells.empty).sum()), float(sheet.weights[~cells.rows(cells.empty)].sum())
        styles = {own.content: own.style for own in beside}
        sample = ColumnSample(name, texts, reads_as, distinct, rows, styles)
        registry = self._registry = self._registry or Registry.installed()
        found = []
        for kind in registry.column_kinds.values():
            try:
                found += [Finding(kind, own)] if (own := _recognition(kind, sample, registry)) else []
            except Exception as error:
                message = f"the kind of column '{kind.name}' failed on column {show(name)}: {cause_of(error)}"
                if kind.personal and name not in self._settled:  # To go on might store somebody's details.
                    raise SatisfitError(f"{message}. Name the column in --private or --public.") from error
                warnings.warn(message, stacklevel=2)
        return max(found, key=lambda own: (own.recognition.confidence, own.kind.personal), default=None)


def _recognition(kind: ColumnKind, sample: ColumnSample, registry: Registry) -> Recognition | None:
    if kind.recognise:
        found = registry.resolve(kind.recognise)(sample)
        if not isinstance(found, Recognition | None):
            raise TypeError(f"it returned {type(found).__name__}, not a Recognition or None")
        return found
    if not kind.check or sample.distinct < _ENOUGH_TO_CHECK or sample.reads_as in ("date", "number"):
        return None
    return Recognition() if sample.mostly(registry.function(kind.check)) else None


def _sampled(cells: Cells, way: str | None) -> tuple[list[str], ReadsAs]:
    filled = np.flatnonzero(~cells.empty)
    places = filled[:: len(filled) // (_MOST_TEXTS if way is None else SAMPLE) + 1]
    if way in dates.ORDERS:
        seconds = read_as(cells, way)[places]
        moments = np.datetime_as_string(seconds[np.isfinite(seconds)].astype("M8[s]")).tolist()
        return [text.removesuffix("T00:00:00") for text in moments], "date"
    texts = [text for text in map(cells.text, places) if text.lower() not in BLANK_WORDS]
    # What could be read as amounts may be text: `12 Rue Blanche`, or postcodes of many countries.
    plain = (not _LETTERS.search(text) for text in texts)
    if way is None or (way in NUMBER_WAYS and sum(plain) < min(len(texts) - 1, MOSTLY * len(texts))):
        return texts, "text"
    digits = [text.removesuffix(".0") for text in texts]
    # A stray word does not hide a column of cards, and `+4915...` is a phone before it is a number.
    whole = sum(text.removeprefix("+").isdigit() for text in digits) >= MOSTLY * len(digits)
    return (digits, "whole number") if whole and way != "clock" else (texts, "number")
