"""Refusing the rows given as invalid without listing them: each becomes a pattern. A heuristic."""

from dataclasses import replace

import numpy as np

from satisfit import conditions as c
from satisfit.base.seeds import stream
from satisfit.data.table import Table
from satisfit.distributions.distribution import Uniform
from satisfit.learning.context import Context, Entrant
from satisfit.learning.patterns import Patterns
from satisfit.learning.requirements import conjoin, counted
from satisfit.rules.compound import Conjunction, Except, Stated
from satisfit.rules.policy import Policy

_LOSS = 0.01
"""The share of unseen valid rows that all the patterns together should cost."""


def exclusions(valid: Table, invalid: Table, *, keep_records: bool = False) -> list[c.Constraint]:
    """Constraints that every invalid row breaks, and no valid one. A short list is excluded row by row."""
    invalid = invalid.distinct()
    rows = Table.concatenate([invalid, valid])
    left = np.arange(len(rows)) < len(invalid)
    patterns, found = Patterns(rows, ~left, np.random.default_rng(0)), []
    for row in range(len(invalid)):
        if Policy(keep_records=keep_records).may_list(len(invalid)):
            found.append(patterns.forbidding(row, range(len(patterns.tests))))
        elif left[row]:
            found.append(patterns.narrow(row, left, _LOSS / len(invalid)))
            left[: len(invalid)] &= c.holds(found[-1], invalid)
    return [c.Constraint(condition, kind="invalid") for condition in found]


def generalise_invalid(entrant: Entrant, valid: Table, context: Context) -> Entrant:
    """A rule whose exceptions are a long list of invalid rows gets patterns in their place."""
    rule, schema = entrant.distribution, context.schema
    if not isinstance(rule, Uniform) or not isinstance(rule.concept, Except):
        return entrant
    if Policy(keep_records=context.keep_records).may_list(len(rule.concept.rows)):
        return entrant
    context.progress("generalising the invalid rows")
    found = exclusions(valid, Table.from_bits(schema, rule.concept.rows))
    patterns = Conjunction.of(schema.space.n, (Stated.of(constraint, schema) for constraint in found))
    concept = conjoin(rule.concept.g, patterns)
    narrowed = counted(concept, context, stream(context.seed, "exclusions"))
    return replace(entrant, distribution=narrowed or Uniform(concept, schema, context.toolkit))
