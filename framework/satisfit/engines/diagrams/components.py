"""Cutting a formula into independent parts."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from satisfit import expression as ex
from satisfit.data.space import Space
from satisfit.engines.clauses.literals import Clause, Propagator, assume, clause_of, literal


@dataclass(frozen=True)
class Component:
    """Constraints and groups that share no variable with the rest. A variable is a positive literal."""

    clauses: tuple[Clause, ...]
    groups: tuple[Clause, ...]
    rules: tuple[ex.Expression, ...] = ()
    """The constraints that are not clauses, simplified."""

    @cached_property
    def scopes(self) -> tuple[Clause, ...]:
        """The literals of each clause, group and rule."""
        return (*self.clauses, *self.groups, *map(_scope, self.rules))

    @cached_property
    def variables(self) -> list[int]:
        return sorted({abs(each) for scope in self.scopes for each in scope})

    @cached_property
    def columns(self) -> dict[int, Clause]:
        """For each variable, its group, or itself alone."""
        return {k: (k,) for k in self.variables} | {k: group for group in self.groups for k in group}


def _scope(rule: ex.Expression) -> Clause:
    return tuple(bit + 1 for bit in sorted(ex.support(rule)))


def as_expression(clause: Clause) -> ex.Or:
    return ex.Or(tuple(ex.Literal(abs(each) - 1, int(each > 0)) for each in clause))


def fixed_by(literals: Iterable[int]) -> dict[int, int]:
    """The value that each literal gives its bit."""
    return {abs(each) - 1: int(each > 0) for each in literals}


def renumbered(clauses: Iterable[Clause], variables: Sequence[int]) -> list[Clause]:
    """The clauses with `variables[0]` written as 1, `variables[1]` as 2, and so on."""
    place = {sign * k: sign * at for at, k in enumerate(variables, 1) for sign in (-1, 1)}
    return [tuple(map(place.__getitem__, clause)) for clause in clauses]


def sort_out(expression: ex.Expression) -> tuple[list[Clause], list[ex.Expression]]:
    """Its conjuncts: those that are clauses, and the rest."""
    clauses, rules = [], []
    for part in ex.conjuncts(expression):
        options = part.parts if isinstance(part, ex.Or) else (part,)
        literals = {literal(each.bit, each.value) for each in options if isinstance(each, ex.Literal)}
        if len(literals) < len(options):
            rules.append(part)
        elif not any(-each in literals for each in literals):
            clauses.append(clause_of(literals))
    return clauses, rules


def _assuming(rule: ex.Expression, true: set[int]) -> ex.Expression:
    fixed = fixed_by(true)
    return ex.substitute(rule, lambda bit: fixed.get(bit, ex.Literal(bit)))


def split(
    clauses: Sequence[Clause], space: Space, rules: Sequence[ex.Expression] = ()
) -> tuple[set[int], list[Component]] | None:
    """The literals that unit propagation forces and the components left; None on a contradiction.

    A column that appears in neither is free.
    """
    scopes = [*clauses, *map(_scope, rules)] if space.groups else []
    touched = {int(space.group_of[abs(k) - 1]) for scope in scopes for k in scope}
    groups = [space.groups[number] for number in sorted(touched - {-1})]
    while (forced := Propagator(clauses, groups).implied()) is not None:
        if forced and rules:
            new, rules = sort_out(_assuming(ex.And(tuple(rules)), forced))
            if new:
                clauses = [*clauses, *new]
                continue
        open_groups = assume((tuple(bit + 1 for bit in group) for group in groups), forced)
        return forced, connect(sorted(set(assume(clauses, forced))), open_groups, rules)
    return None


def linked(scopes: Sequence[Sequence[int]]) -> list[list[int]]:
    """The places of the scopes in each connected component, in order. A shared number links two."""
    owners = np.repeat(np.arange(len(scopes)), [len(scope) for scope in scopes] or 0)
    members = len(scopes) + np.abs(np.fromiter(chain.from_iterable(scopes), np.int64))
    # Hooking and pointer jumping: importing scipy's graphs takes longer than counting a small formula.
    roots = np.arange(members.max(initial=len(scopes)) + 1)
    while (apart := roots[owners] != roots[members]).any():
        ends = roots[owners[apart]], roots[members[apart]]
        np.minimum.at(roots, np.maximum(*ends), np.minimum(*ends))
        while (roots != roots[roots]).any():
            roots = roots[roots]
    places = defaultdict(list)
    for place, label in enumerate(roots[: len(scopes)].tolist()):
        places[label].append(place)
    return list(places.values())


def connect(
    clauses: Sequence[Clause], groups: Sequence[Clause], rules: Sequence[ex.Expression] = ()
) -> list[Component]:
    """The connected components of non-empty clauses, groups and rules."""
    first, second = len(clauses), len(clauses) + len(groups)
    return [
        Component(
            tuple(clauses[at] for at in places if at < first),
            tuple(groups[at - first] for at in places if first <= at < second),
            tuple(rules[at - second] for at in places if at >= second),
        )
        for places in linked([*clauses, *groups, *map(_scope, rules)])
    ]
