"""A model's constraints for a reader: the laws first, then what merely tends to hold, and ranges last."""

import textwrap
from dataclasses import dataclass

from satisfit.base.text import printable
from satisfit.conditions import AllOf, Blank, Compare, Constraint, Not, columns_of
from satisfit.conditions.wording import name_text
from satisfit.data.schema import Schema
from satisfit.distributions.constrained import Constrained
from satisfit.distributions.fitted import Fitted
from satisfit.distributions.texts import TextDistribution

_MOST_LINES, _MOST_TENDENCIES, _MOST_NAMES = 40, 5, 8


@dataclass(frozen=True)
class Section:
    """A `minor` one is folded away unless the whole rule is asked for."""

    title: str
    lines: list[str]
    minor: bool = False


def sections(model: Fitted) -> list[Section]:
    """Those that have lines. The first holds the laws, and has no title."""
    found, schema = model.distribution, model.schema
    own = _listed(model)
    ranges = [each for each in own if _is_range(each, model.schema)]
    filled = [each for each in own if _is_never_blank(each)]
    rest = [each for each in own if not _is_range(each, schema) and not _is_never_blank(each)]
    never_blank = ", ".join(name_text(columns_of(each.condition)[0]) for each in filled)

    def lines(constraints: list[Constraint], standing: str) -> list[str]:
        chosen = [each for each in constraints if each.standing == standing]
        chosen.sort(key=lambda each: len(columns_of(each.condition)) == 1)
        return [each.text(schema) if constraints is ranges else each.describe(schema) for each in chosen]

    described = schema.modelled or isinstance(found, TextDistribution)
    laws = [] if isinstance(found, Constrained) or not described else found.describe().splitlines()
    every = [
        Section("", laws + lines(rest, "law") + [f"never blank: {never_blank}"] * bool(filled)),
        Section("Tendencies; a row that breaks one is unusual, not bad", lines(rest, "tendency")),
        Section("Limits; a row beyond one is bad", lines(ranges, "law"), "refinement" not in model.report),
        Section("Usual ranges; a row beyond one is unusual", lines(ranges, "tendency"), True),
        Section(
            "True of these rows and of draws, but not asked of later rows",
            lines(rest, "window") + lines(ranges, "window"),
            True,
        ),
        Section(
            "How rows are drawn", found.outline().splitlines() if isinstance(found, Constrained) else [], True
        ),
    ]
    return [section for section in every if section.lines]


def listing(model: Fitted, *, whole: bool = True) -> str:
    """Unless `whole`, long sections are cut short and minor ones are folded into a line."""
    blocks, every = [], sections(model)
    for section in every if whole else [section for section in every if not section.minor]:
        lines, most = section.lines, _MOST_TENDENCIES if section.title else _MOST_LINES
        if not whole and len(lines) > 1.2 * most:
            lines = [*lines[:most], f"... {len(lines) - most:,} more lines; `satisfit show MODEL` prints all"]
        text = "\n".join(lines)
        blocks.append(f"{section.title}:\n{textwrap.indent(text, '  ')}" if section.title else text)
    if not whole and any(section.minor for section in every):
        blocks.append(_folded(model))
    return "\n\n".join(blocks)


def _folded(model: Fitted) -> str:
    names = {
        name
        for each in _listed(model)
        if _is_range(each, model.schema)
        for name in columns_of(each.condition)
    }
    ordered = [printable(column.name) for column in model.schema.columns if column.name in names]
    which = ", ".join(ordered) if len(ordered) <= _MOST_NAMES else f"{len(ordered):,} columns"
    return (
        f"`satisfit show MODEL` adds {f'the ranges of {which}, and ' if ordered else ''}how rows are drawn."
    )


def _is_range(constraint: Constraint, schema: Schema) -> bool:
    """Whether it is the sort of bound that every column of numbers or dates has. The user's own are not."""
    (name, *others), test = columns_of(constraint.condition) or ("", ""), constraint.condition
    if others or not constraint.kind or not isinstance(test, Compare | AllOf):
        return False
    is_step = isinstance(test, Compare) and test.operator == "=" and constraint.standing != "window"
    return bool(schema.column(name).unit) or not is_step


def _is_never_blank(constraint: Constraint) -> bool:
    test = constraint.condition
    return constraint.standing == "law" and isinstance(test, Not) and isinstance(test.condition, Blank)


def _listed(model: Fitted) -> list[Constraint]:
    """Any other distribution describes its own constraints, in its class's words."""
    found = model.distribution
    return [*(found.statements() if isinstance(found, Constrained) else ()), *model.checks]
