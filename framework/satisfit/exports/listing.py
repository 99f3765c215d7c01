"""A model's constraints for a reader: the laws first, then what merely tends to hold, and ranges last."""

import textwrap
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from satisfit.base.text import printable
from satisfit.conditions import AllOf, Blank, Compare, Constraint, Not, Requires, columns_of
from satisfit.conditions.nodes import conjuncts
from satisfit.conditions.wording import name_text
from satisfit.data.schema import Schema
from satisfit.distributions.constrained import Constrained
from satisfit.distributions.fitted import Fitted
from satisfit.distributions.texts import TextDistribution

_MOST_LAWS = 40
"""The lines that a short listing gives to its first section: a screenful."""
_MOST_OTHERS = 5
"""And to each later one: enough to show what it holds."""
_MOST_NAMES = 8
"""So many columns' names fit on a line."""


@dataclass(frozen=True)
class Section:
    """A `minor` one is folded away unless the whole rule is asked for."""

    title: str
    entries: Sequence[Constraint | str]
    minor: bool = False


def sections(model: Fitted) -> list[Section]:
    """Those that have entries. The first holds the laws, and has no title."""
    found, filled = model.distribution, []
    ranges, rest = (defaultdict[str, list[Constraint]](list) for _ in range(2))  # By standing.
    for each in sorted(_listed(model), key=_rank):
        match each:
            case Constraint(Not(Blank(name)), standing="law"):
                filled.append(name_text(name))
            case _:
                (ranges if _is_range(each, model.schema) else rest)[each.standing].append(each)
    bounds = [each for each in rest["law"] if _is_case_bound(each)]
    bounds = bounds if len(bounds) > _MOST_OTHERS else []
    described = model.schema.modelled or isinstance(found, TextDistribution)
    laws = [
        *(found.describe().splitlines() if described and not isinstance(found, Constrained) else ()),
        *(each for each in rest["law"] if not (bounds and _is_case_bound(each))),
        *[f"never blank: {', '.join(filled)}"] * bool(filled),
    ]
    outline = found.outline().splitlines() if isinstance(found, Constrained) else []
    windows = rest["window"] + ranges["window"]
    every = [
        Section("", laws),
        Section("Limits within a case; a row beyond one is bad", bounds),
        Section("Tendencies; a row that breaks one is unusual, not bad", rest["tendency"]),
        Section("Limits; a row beyond one is bad", ranges["law"], "refinement" not in model.report),
        Section("Usual ranges; a row beyond one is unusual", ranges["tendency"], True),
        Section("True of these rows and of draws, but not asked of later rows", windows, True),
        Section("How rows are drawn", outline, True),
    ]
    return [section for section in every if section.entries]


def listing(model: Fitted, *, whole: bool = True) -> str:
    """Unless `whole`, long sections are cut short and minor ones are folded into a line."""
    blocks, every = [], sections(model)
    for section in every if whole else [section for section in every if not section.minor]:
        lines = [_line(entry, model.schema) for entry in section.entries]
        most = _MOST_OTHERS if section.title else _MOST_LAWS
        if not whole and len(lines) > most + 1:
            lines[most:] = [f"... {len(lines) - most:,} more lines; `satisfit show MODEL` prints all"]
        text = "\n".join(lines)
        blocks.append(f"{section.title}:\n{textwrap.indent(text, '  ')}" if section.title else text)
    if not whole and any(section.minor for section in every):
        blocks.append(_folded(model))
    return "\n\n".join(blocks)


def _line(entry: Constraint | str, schema: Schema) -> str:
    if isinstance(entry, str):
        return entry
    return entry.text(schema) if _is_range(entry, schema) else entry.describe(schema)


def _folded(model: Fitted) -> str:
    names = {columns_of(each.condition)[0] for each in _listed(model) if _is_range(each, model.schema)}
    ordered = [printable(column.name) for column in model.schema.columns if column.name in names]
    which = ", ".join(ordered) if len(ordered) <= _MOST_NAMES else f"{len(ordered):,} columns"
    return f"`satisfit show MODEL` adds {f'the ranges of {which}, and ' * bool(ordered)}how rows are drawn."


def _rank(constraint: Constraint) -> tuple[int, float]:
    """Relations come first, then bounds within a case by their evidence, then rules on one column."""
    if _is_case_bound(constraint):
        return 1, -(constraint.evidence or 0)
    return 2 if len(columns_of(constraint.condition)) == 1 else 0, 0


def _is_case_bound(constraint: Constraint) -> bool:
    """Whether it was learned that a case narrows one column's range. Related columns give dozens of those."""
    test = constraint.condition
    if not (constraint.kind and isinstance(test, Requires) and len(columns_of(test.consequence)) == 1):
        return False
    return all(isinstance(own, Compare) and own.operator[0] in "<>" for own in conjuncts(test.consequence))


def _is_range(constraint: Constraint, schema: Schema) -> bool:
    """Whether it is the sort of bound that every column of numbers or dates has. The user's own are not."""
    names, test = columns_of(constraint.condition), constraint.condition
    if len(names) != 1 or not constraint.kind or not isinstance(test, Compare | AllOf):
        return False
    is_step = isinstance(test, Compare) and test.operator == "=" and constraint.standing != "window"
    return bool(schema.column(names[0]).unit) or not is_step


def _listed(model: Fitted) -> list[Constraint]:
    """Any other distribution describes its own constraints, in its class's words."""
    found = model.distribution
    return [*(found.statements() if isinstance(found, Constrained) else ()), *model.checks]
