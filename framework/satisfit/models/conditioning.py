"""`--given`: values for some columns, and conditions that rows must meet."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from satisfit import conditions as c
from satisfit import expression as ex
from satisfit.base.arrays import Rng
from satisfit.base.errors import EmptySetError, SatisfitError, TooHardError
from satisfit.conditions.lowering import by_level
from satisfit.conditions.nodes import conjuncts
from satisfit.conditions.vocabulary import shown
from satisfit.conditions.wording import reason_text
from satisfit.data.schema import Schema
from satisfit.data.table import MISSING, Table
from satisfit.distributions.distribution import Distribution, TableSampler, Uniform
from satisfit.engines.rejection import caveat_of, with_caveat
from satisfit.rules.compound import Conjunction, Predicate

Given = Mapping[str, object] | str | Sequence[str] | None
_BATCH = 50_000
_PATIENCE, _MOST_PER_ROW = 500_000, 10_000
"""The draws that may fail a condition: some seconds' worth, and so many more for each that meets it."""


@dataclass(frozen=True)
class Conditioning:
    text: str = ""
    cells: Table | None = None
    """One row, whose known cells are the values."""
    condition: c.Condition | None = None

    @classmethod
    def of(cls, given: Given, schema: Schema) -> "Conditioning":
        """A mapping gives values. A text is `COL=VALUE` if it can be read so, and else a condition."""
        if not given:
            return cls()
        from satisfit.tables import read_cells

        if isinstance(given, Mapping):
            return cls(
                ", ".join(f"{name}={value}" for name, value in given.items()), read_cells(given, schema)
            )
        texts = [given] if isinstance(given, str) else list(given)
        values: dict[str, object] = {}
        conditions: list[c.Condition] = []
        for text in texts:
            if not isinstance(read := _read(text, schema), tuple):
                if c.is_check(read, schema):
                    raise SatisfitError(
                        f"--given {shown(text)}: draws cannot be chosen by their keys or text, nor by"
                        " other rows. Give a condition on the other columns."
                    )
                conditions.append(read)
            elif values.setdefault(*read) != read[1]:
                raise SatisfitError(
                    f"--given sets '{read[0]}' to both {values[read[0]]} and {read[1]}. Give one value."
                )
        cells = read_cells(values, schema) if values else None
        return cls(", ".join(texts), cells, c.AllOf(tuple(conditions)) if conditions else None)

    def is_discrete(self, schema: Schema) -> bool:
        return self.condition is None or c.is_discrete(self.condition, schema)

    def narrowed(self, rule: Uniform) -> Uniform:
        """The rule's rows that meet the parts of the condition on discrete columns."""
        parts = self.condition.conditions if isinstance(self.condition, c.AllOf) else ()
        discrete = tuple(part for part in parts if c.is_discrete(part, rule.schema))
        if not discrete:
            return rule
        met = Predicate(rule.space.n, ex.negate(c.lower(c.Not(c.AllOf(discrete)), rule.schema)))
        narrow = Uniform(Conjunction.of(met.n, (rule.concept, met)), rule.schema, rule.toolkit)
        narrow.space = rule.space
        return narrow

    def meeting(self, table: Table) -> Table:
        """Its rows that have the values and meet the condition."""
        if (cells := self.cells) is not None:
            codes = ((cells.codes == MISSING) | (table.codes == cells.codes)).all(axis=1)
            table = table[codes & (np.isnan(cells.numbers) | (table.numbers == cells.numbers)).all(axis=1)]
        return self._meeting_condition(table)

    def _meeting_condition(self, table: Table) -> Table:
        return table if self.condition is None else table[c.meets(self.condition, table)]

    def why_none(self, distribution: Distribution) -> str:
        """Why nothing can be drawn, with the rule that the values break if there is one; and what to do."""
        if not self.text:
            return "the rule accepts no rows: its set is empty, so there is nothing to draw."
        with suppress(TooHardError):  # Its class may be unable to state its rule.
            for stated in distribution.statements():
                if self.cells and not c.holds(stated.condition, self.cells)[0]:
                    rule = reason_text(stated.condition, distribution.schema)
                    return f"no valid row has {self.text}: it breaks {rule}. Give other values."
        return f"no valid row has {self.text}: the condition is impossible. Give fewer values."

    def filtered(self, draw: TableSampler) -> TableSampler:
        """Those of the draws that meet the condition. `draw` may return fewer rows than were asked for."""

        def sample(count: int, rng: Rng) -> Table:
            kept: list[Table] = []
            have = tried = 0
            while have < count or not kept:
                if tried > _PATIENCE + _MOST_PER_ROW * have:
                    raise TooHardError(
                        f"{have or 'none'} of {tried:,} draws had {self.text}: the condition is impossible,"
                        " or too rare in this model to draw. Loosen it, or give a value as COL=VALUE."
                    )
                size = min(_BATCH, (count - have) * (tried + 1) // (have + 1) + 16 * bool(tried))
                kept.append(self._meeting_condition(draw(size, rng))[: count - have])
                if not tried and self.condition and _no_level_meets(self.condition, kept[0].schema):
                    raise EmptySetError(f"no valid row has {self.text}.")
                have, tried = have + len(kept[-1]), tried + size
            return Table.concatenate(kept)

        return with_caveat(sample, caveat_of(draw))


def _no_level_meets(condition: c.Condition, schema: Schema) -> bool:
    """Whether a part of it reads one discrete column, and none of that column's values will do."""
    return any(
        not any(by_level(c.Indicator(part), names[0], schema))
        for part in conjuncts(condition)
        if len(names := c.columns_of(part)) == 1 and schema.column(names[0]).discrete
    )


def _read(text: str, schema: Schema) -> tuple[str, str] | c.Condition:
    """A column's name may itself hold `=`, as an exported category's does, and a value may hold anything."""
    from satisfit.tables import read_cells

    name, equals, value = text.partition("=")
    if (longer := text.rpartition("="))[0] in schema.places:
        name, _, value = longer
    try:
        if equals:
            read_cells({name.strip(): value.strip()}, schema)
            return name.strip(), value.strip()
    except SatisfitError as as_value:
        try:
            condition = c.parse(text, schema, "--given")
        except SatisfitError:
            if name in schema.places or not set(text) & set("<>! "):
                raise as_value from None
            raise
        if isinstance(condition, c.Compare) and c.columns_of(condition) == (name.strip(),):
            raise
        return condition
    return c.parse(text, schema, "--given")
