"""Carrying rows and constraints from one set of columns to another: by name, or by position without names."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from satisfit import expression as ex
from satisfit.base.errors import SatisfitError
from satisfit.base.files import StrPath
from satisfit.conditions import Constraint, columns_of, is_check, parse, read_rules, to_text
from satisfit.conditions.wording import name_text
from satisfit.data.schema import Column, Schema
from satisfit.data.table import MISSING, Table
from satisfit.distributions.distribution import FormulaUniform
from satisfit.models.model import Model
from satisfit.plugin.registry import Registry
from satisfit.rules.compound import Predicate


def translator(source: Schema, target: Schema) -> Callable[[Table], Table]:
    """A function that rewrites complete rows under `target`. A value that it lacks makes a faulty row."""
    if source.columns == target.columns:
        return lambda table: table
    if not (source.modelled or target.modelled):
        names = {old.name: new.name for old, new in zip(source.columns, target.columns, strict=False)}
        return lambda table: replace(
            table, schema=target, texts={names[own]: cells for own, cells in table.texts.items()}
        )
    if _same_variables(source, target):
        return _through_bits(source, target)
    partner = dict(zip(target.columns, _partners(source, target), strict=True))
    places = {
        column: place for group in (source.discrete, source.numeric) for place, column in enumerate(group)
    }
    for column, other in partner.items():
        if column.numeric != other.numeric or (column.numeric and column.kind != other.kind):
            raise SatisfitError(
                f"column '{column.name}' is {column.kind} in one source and {other.kind} in the other,"
                " so they cannot be compared. Learn both with --numeric or with --categorical."
            )
    maps = [np.array(_codes_in(partner[column], column), np.int16) for column in target.discrete]

    def translate(table: Table) -> Table:
        codes = table.codes[:, [places[partner[column]] for column in target.discrete]]
        for place, new in enumerate(maps):
            if (new != np.arange(len(new))).any():
                codes[:, place] = new[codes[:, place]]
        numbers = table.numbers[:, [places[partner[column]] for column in target.numeric]]
        faults = np.where((codes == MISSING).any(axis=1), "unseen value", "").astype(object)
        return Table(target, codes, numbers, table.weights, None, faults)

    return translate


def _variables(schema: Schema) -> dict[str, int]:
    return {schema.names.variable(bit): bit for bit in range(schema.space.n)}


def _same_variables(one: Schema, other: Schema) -> bool:
    """Whether they differ as a model and its formula file do: a variable `colour=red` for each value."""
    names = [{column.name for column in schema.columns} for schema in (one, other)]
    only_bits = any(all(column.width for column in schema.columns) for schema in (one, other))
    if names[0] == names[1] or not only_bits or one.numeric or other.numeric or one.space.n != other.space.n:
        return False
    return len(_variables(one)) == one.space.n and _variables(one).keys() == _variables(other).keys()


def _through_bits(source: Schema, target: Schema) -> Callable[[Table], Table]:
    order = list(map(_variables(source).__getitem__, _variables(target)))

    def translate(table: Table) -> Table:
        bits = table.bits()[:, order]
        codes = target.to_codes(bits)
        faulty = (target.to_bits(codes) != bits).any(axis=1)
        codes[faulty] = MISSING
        faults = np.where(faulty, "not one value per column", "").astype(object)
        return Table(target, codes, table.numbers, table.weights, None, faults)

    return translate


def _partners(source: Schema, target: Schema) -> list[Column]:
    """The column of `source` for each column of `target`."""
    if len(source.columns) != len(target.columns):
        raise SatisfitError(
            f"one source has {len(source.columns)} columns and the other {len(target.columns)}."
            " Only sources on the same columns can be compared."
        )
    by_name = {column.name: column for column in source.columns}
    if not (source.named and target.named):
        return list(source.columns)
    for column in target.columns:
        if column.name not in by_name:
            raise SatisfitError(
                f"column '{column.name}' is in only one of the sources. Both need the same columns."
            )
    return [by_name[column.name] for column in target.columns]


def _codes_in(source: Column, target: Column) -> list[int]:
    if source.kind == target.kind == "boolean":
        return [0, 1]
    return [target.levels.index(level) if level in target.levels else MISSING for level in source.levels]


def same_bits(one: Schema, other: Schema) -> bool:
    """Whether each bit of one stands for the bit of the other in the same place."""
    by_position = not (one.named and other.named)
    return one.space.n == other.space.n and (by_position or _variables(one) == _variables(other))


def requirements(
    source: StrPath | Model, schema: Schema, registry: Registry | None = None
) -> list[Constraint]:
    """All that a `.rules` file, a formula or a model states, on the columns of `schema`."""
    if not isinstance(source, Model):
        return read_rules(source, schema, registry)
    own = source.schema
    if isinstance(source.distribution, FormulaUniform) or all(c.kind == "boolean" for c in own.columns):
        bits = requirement(source, schema)
        in_place = isinstance(source.distribution, FormulaUniform) and same_bits(own, schema)
        stated = (source.concept if in_place or own.columns == schema.columns else bits).statements(schema)
        return [Constraint(each.condition) for each in stated]
    if not (own.named and schema.named) and same_bits(own, schema) and not (own.numeric or schema.numeric):
        return requirement(source, schema).statements(schema)
    names = {column.name for column in schema.columns}
    laws = [each.condition for each in source.statements() if each.standing == "law"]
    # A rule is carried over as text, since the parser is what fits it to other types, spellings and units.
    # Like `validate`, it does without keys that the table lacks.
    texts = [to_text(law, own) for law in laws if not is_check(law, own) or names >= set(columns_of(law))]
    place, registry = "the required model's rule", source.registry
    return [Constraint(parse(text, schema, place, open_columns=True, registry=registry)) for text in texts]


def requirement(formula: Model, schema: Schema) -> Predicate:
    """A source's rule as a condition on the bits of `schema`.

    A variable stands for the Boolean column of its name, or for one value if it is named `column=value`.
    """
    own, n = formula.schema, schema.space.n
    if formula.rule.space.weights:
        raise SatisfitError("a required formula cannot have variable weights. Remove them.")
    # A reader takes every variable for 0 or 1, and may have simplified a bound on a number away.
    others = {column.name for column in schema.columns if column.kind != "boolean"}
    for column in own.columns if own.named else ():
        if column.kind == "boolean" and column.name in others:
            raise SatisfitError(
                f"the required formula takes '{column.name}' to be 0 or 1, but that column is not Boolean."
                f" State the rule in a .rules file, on a line such as: {name_text(column.name)} <= 4"
            )
    if same_bits(own, schema):
        return Predicate(n, formula.concept.expression())
    if not own.named:
        raise SatisfitError(
            f"the required formula has {own.space.n} variables and the table {n}, and the formula has no"
            " names to match by. Name the variables as the columns are named."
        )
    meanings: dict[str, ex.Literal | int] = {}
    for column, span in zip(schema.discrete, schema.spans, strict=True):
        for code, level in enumerate(column.levels):
            literal = ex.Literal(span.start, code) if len(span) == 1 else ex.Literal(span.start + code)
            meanings[f"{column.name}={level}"] = literal if span else 1
        if column.kind == "boolean":
            meanings[column.name] = ex.Literal(span.start)

    def meaning(bit: int) -> ex.Literal | int:
        name = own.names.variable(bit)
        if name not in meanings:
            raise SatisfitError(
                f"the required formula uses '{name}', which is neither a Boolean column of the table nor"
                " COLUMN=VALUE for a value that occurs in it. Rename the variable."
            )
        return meanings[name]

    return Predicate(n, ex.substitute(formula.concept.expression(), meaning))
