"""`--given`: values for some columns, and conditions that rows must meet."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from satisfit import conditions as c
from satisfit import expression as ex
from satisfit.base.arrays import Rng
from satisfit.base.errors import EmptySetError, SatisfitError, TooHardError
from satisfit.conditions.vocabulary import shown
from satisfit.data.schema import Schema
from satisfit.data.table import Table
from satisfit.distributions.distribution import TableSampler, Uniform
from satisfit.engines.rejection import caveat_of, with_caveat
from satisfit.rules.compound import Conjunction, Predicate

Given = Mapping[str, object] | str | Sequence[str] | None
_BATCH, _PATIENCE = 50_000, 500_000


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
        narrow = rule.using(rule.toolkit)
        narrow.concept = Conjunction.of(met.n, (rule.concept, met))
        vars(narrow).pop("draw_bits", None)
        return narrow

    def meeting(self, table: Table) -> Table:
        return table if self.condition is None else table[c.meets(self.condition, table)]

    def filtered(self, draw: TableSampler) -> TableSampler:
        """Those of the draws that meet the condition. `draw` may return fewer rows than were asked for."""

        def sample(count: int, rng: Rng) -> Table:
            kept: list[Table] = []
            have = tried = 0
            while have < count or not kept:
                if tried > _PATIENCE + 10_000 * have:
                    raise TooHardError(
                        f"{have or 'none'} of {tried:,} draws had {self.text}: the condition is impossible,"
                        " or too rare in this model to draw. Loosen it, or give a value as COL=VALUE."
                    )
                size = min(_BATCH, (count - have) * (tried + 1) // (have + 1) + 16 * bool(tried))
                kept.append(self.meeting(draw(size, rng))[: count - have])
                if not tried and self.condition and _no_level_meets(self.condition, kept[0].schema):
                    raise EmptySetError(f"no valid row has {self.text}.")
                have, tried = have + len(kept[-1]), tried + size
            return Table.concatenate(kept)

        return with_caveat(sample, caveat_of(draw))


def _no_level_meets(condition: c.Condition, schema: Schema) -> bool:
    """Whether a part of it reads one discrete column, and none of that column's values will do."""
    if isinstance(condition, c.AllOf):
        return any(_no_level_meets(part, schema) for part in condition.conditions)
    names = c.columns_of(condition)
    if len(names) != 1 or not (column := schema.column(names[0])).discrete:
        return False
    every = Table.unknown(schema, len(column.levels))
    every.cells(column.name)[:] = range(len(every))
    return not c.meets(condition, every).any()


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
