"""Finishing drawn rows: new keys, stand-ins for people, and the rules that no distribution states."""

import math
import string
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import count, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from satisfit import conditions as c
from satisfit.base.arrays import Bools, Rng
from satisfit.base.errors import SatisfitError
from satisfit.base.text import show
from satisfit.conditions.automata import Automaton
from satisfit.conditions.functions import bound
from satisfit.data.kinds import StandInRequest
from satisfit.data.schema import Column, Schema
from satisfit.data.table import Table
from satisfit.plugin.registry import Registry, cause_of
from satisfit.tables.made_up.bloom_filter import may_be_real
from satisfit.tables.made_up.shapes import ALPHABETS, PLACE, drawn_in_shape
from satisfit.tables.made_up.uniqueness import Claims, Redraw, Unrepeated, combinations, first_of_each

_CROWDED = 3_000
"""After so many refusals in a row a shape has run out of room, even under a check of two digits."""
_HOPELESS, _MOST_ATTEMPTS = 50_000, 16
"""The refusals that end the search. A kind gets some attempts too, in which to widen its choice."""
_MOST_TRIES = 100_000
"""In one round, unless more cells than that are wanted."""


def with_fresh_keys(
    tables: Iterable[Table],
    rng: Rng,
    *,
    keep: bool = False,
    checks: Sequence[c.Constraint] = (),
    registry: Registry | None = None,
    redraw: Redraw | None = None,
    start: int = 0,
) -> Iterator[Table]:
    """These tables with their keys and text made up, blank at the data's rate, and never a real row's.

    Keys differ across all the tables, and the laws and windows among `checks` hold. With `keep`, a table's
    own cells stay, and only the unknown ones are filled in.

    A row that repeats what must be unique is replaced by `redraw(places)`, which returns other draws for
    these places of the latest table. Without it such rows stay. `start` counts the rows that other calls
    finish before these: serial numbers and keys with a number in them differ from theirs.
    """
    plugins = cache(lambda: registry or Registry.installed())
    rules = [check.condition for check in checks if check.standing != "tendency"]
    makers: list[_Maker] | None = None
    for table in tables:
        if makers is None:
            schema = table.schema
            makers = [
                _Maker(own, rules, plugins, rng, start) for own in sorted(schema.carried, key=_drawing_order)
            ]
            across = [rule for rule in rules if isinstance(rule, c.Unique | c.Fixes)]
            unrepeated = Unrepeated([rule for rule in across if _are_modelled(c.columns_of(rule), schema)])
        table = replace(table, texts=dict(table.texts) if keep else {})
        table = unrepeated(table, redraw) if redraw else table
        for maker in makers:
            table = replace(table, texts={**table.texts, maker.column.name: maker.filled(table)})
        yield table


def _are_modelled(names: Iterable[str], schema: Schema) -> bool:
    return all(name in schema.places for name in names)


def _unknown(cells: NDArray[np.object_]) -> Bools:
    return np.fromiter((cell is None for cell in cells.tolist()), bool, len(cells))


def _drawing_order(column: Column) -> tuple[int, bool]:
    """A city comes after its state, and an email after the name that it is made from."""
    choices = [part.get("choices", ()) for shape in column.shapes for part in shape["parts"]]
    return len({choice[-2] for own in choices for choice in own}), column.kind == "key"


class _Maker:
    """Makes up one column's cells. Each is tried until it is new and breaks no rule."""

    def __init__(
        self, column: Column, rules: list[c.Condition], plugins: Callable[[], Registry], rng: Rng, start: int
    ) -> None:
        self.column, self.plugins, self.rng, self.made = column, plugins, rng, 0
        own = [rule for rule in rules if column.name in c.columns_of(rule)]
        self.rules: list[c.Condition] = [rule for rule in own if not isinstance(rule, c.Unique | c.Fixes)]
        fixes = (rule for rule in own if isinstance(rule, c.Fixes))
        self.fixed_by = [rule.keys for rule in fixes if rule.column == column.name]
        if column.check and (check := c.Call(column.check, (column.name,))) not in self.rules:
            self.rules.append(check)
        self.distinct = column.kind == "key" or any(isinstance(rule, c.Unique | c.Fixes) for rule in own)
        self.blank_share = 0 if c.Not(c.Blank(column.name)) in own else column.blank_share
        self.used: dict[Any, Any] = {}
        self.given: dict[bytes, str] = {}
        self.serials, self.pattern = count(start), ""
        self.counting = start > 0 and any("from" in part for own in column.shapes for part in own["parts"])
        self.supply = None if column.shapes or column.taken else _in_sequence(column, rng, start)

    def filled(self, table: Table) -> NDArray[np.object_]:
        """Its column. A key that is made up differs in every row, so only modelled keys can fix a cell."""
        cells = self._made_up(table)
        for keys in [keys for keys in self.fixed_by if _are_modelled(keys, table.schema)][:1]:
            pairs = zip(combinations(keys, table).tolist(), cells.tolist(), strict=True)
            cells[:] = [self.given.setdefault(key, cell) if key else cell for key, cell in pairs]
        return cells

    def _made_up(self, table: Table) -> NDArray[np.object_]:
        own = table.texts.get(self.column.name)
        cells = np.full(len(table), None, object) if own is None else np.array(own, object)
        wanted = np.flatnonzero(_unknown(cells))
        if not len(wanted):
            return cells
        # Names may repeat, so that memory stays flat, but a few tries keep them apart within one table.
        self.used = self.used if self.distinct else {}
        self.used.update(dict.fromkeys(cells))
        self.rules = [
            bound(rule, self.plugins()) if isinstance(rule, c.Call) else rule for rule in self.rules
        ]
        blank, refused = self.rng.random(len(table)) < self.blank_share, 0
        for attempt in count():
            places = np.repeat(wanted, max(1, min(2 ** min(attempt // 3, 20), _MOST_TRIES // len(wanted))))
            tried = self._tried(table[places], blank[places], attempt)
            fit = self._fit(table[places], tried)
            blank[places[~fit]] = False  # A rule has refused the blank.
            apart = self.distinct or (attempt < 4 and bool(self.column.taken))
            listed = bool(self.pattern) or not self.supply
            chosen = first_of_each(places, fit, [Claims(self.used, tried)] if apart and listed else [])
            cells[places[chosen]] = tried[chosen]
            wanted = np.setdiff1d(wanted, places[chosen], assume_unique=True)
            self.made, refused = self.made + len(chosen), 0 if len(chosen) else refused + len(places)
            if not len(wanted):
                return cells
            self.counting = self.counting != (refused > _CROWDED) and bool(self.column.shapes)
            # What the user requires may have another shape than the rows had.
            if refused > 3 * _CROWDED and (self.column.taken or self.column.kind == "text"):
                self.pattern = next((rule.pattern for rule in self.rules if isinstance(rule, c.Matches)), "")
            if refused > _HOPELESS and (attempt > _MOST_ATTEMPTS or self.column.shapes or self.supply):
                break
        shown = (rule for rule in self.rules if not isinstance(rule, c.Not))
        rules = " and ".join(c.to_text(rule, table.schema, brief=True) for rule in shown)
        raise SatisfitError(
            f"only {self.made:,} new values of column {show(self.column.name)} could be made up"
            f"{f' that keep {rules}' * bool(rules)}. Ask for at most {self.made:,} rows, or give its cells."
        )

    def _tried(self, rows: Table, blank: Bools, attempt: int) -> NDArray[np.object_]:
        tried, rows = np.full(len(rows), "", object), rows[~blank]
        if self.pattern:
            tried[~blank] = Automaton.of(self.pattern).sample(len(rows), self.rng)
        elif self.supply:
            tried[~blank] = list(islice((text for text in self.supply if text not in self.used), len(rows)))
        elif self.column.shapes:
            serials = self.serials if self.counting else None
            tried[~blank] = drawn_in_shape(self.column.shapes, rows, self.rng, serials)
        elif len(rows):
            tried[~blank] = self._stand_ins(rows, attempt)
        return tried

    def _stand_ins(self, rows: Table, attempt: int) -> list[str]:
        kind = self.plugins().column_kinds.get(self.column.content)
        if kind is None or kind.draw is None:
            raise SatisfitError(
                f"column {show(self.column.name)} is of the kind '{self.column.content}', which no installed"
                " plugin draws. Install its plugin."
            )
        # A first name and a last name are both of the kind `name`, and are joined.
        beside: dict[str, Any] = {}
        for other in rows.schema.carried:
            if other.content and other.name in rows.texts and other != self.column:
                texts = np.where(_unknown(rows.texts[other.name]), "", rows.texts[other.name])
                first = beside.get(other.content)
                beside[other.content] = texts if first is None else first + " " + texts
        request = StandInRequest(len(rows), self.column.style, self.rng, beside, attempt)
        try:
            drawn = list(islice(self.plugins().resolve(kind.draw)(request), len(rows)))
            if len(drawn) < len(rows) or not all(isinstance(text, str) for text in drawn):
                raise TypeError(f"it must return {len(rows)} strings")
        except Exception as error:
            raise SatisfitError(
                f"the kind of column '{kind.name}' failed to draw: {cause_of(error)}"
            ) from error
        return drawn

    def _fit(self, rows: Table, tried: NDArray[np.object_]) -> Bools:
        counted = self.counting and not self.pattern
        beyond = counted and any("from" in part for part in self.column.shapes[0]["parts"])
        fit = (tried == "") | ~may_be_real(tried.tolist(), "" if beyond else self.column.taken)
        rows = replace(rows, texts={**rows.texts, self.column.name: tried})
        for rule in self.rules:
            fit[fit] = c.holds(rule, rows[fit])
        return fit


def _in_sequence(column: Column, rng: Rng, skipped: int) -> Iterator[str]:
    """Endless distinct cells. A progression of some length is visited in a random order first."""
    if column.kind == "text":
        return (f"{column.name} {number}" for number in count(skipped + 1))
    start, step, length = column.fresh
    stride, shift = (int.from_bytes(rng.bytes(length.bit_length() // 8 + 8)) for _ in range(2))
    while length and math.gcd(stride, length) != 1:
        stride += 1
    places = ((stride * at + shift) % length if at < length else at for at in count(skipped))
    return map(_speller(column.spelling), (start + step * place for place in places))


def _speller(shape: str) -> Callable[[int], str]:
    """`ORD-[0-9][0-9][A-Z]` numbers its keys as digits do. Too large a number widens the first place."""
    places = PLACE.findall(shape)
    template = "".join("%s" if place in ALPHABETS else place[-1].replace("%", "%%") for place in places)
    first, *rest = [ALPHABETS[place] for place in places if place in ALPHABETS] or [string.digits]

    def spell(number: int) -> str:
        letters = []
        for alphabet in reversed(rest):
            number, digit = divmod(number, len(alphabet))
            letters.append(alphabet[digit])
        lead = str(number) if first == string.digits else ""
        while first != string.digits and (number or not lead):
            number, digit = divmod(number, len(first))
            lead = first[digit] + lead
        return template % (lead, *reversed(letters)) if "%s" in template else shape + lead

    return spell
