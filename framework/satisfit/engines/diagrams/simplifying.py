"""Simplifying clauses before a search, with a SAT solver. A step that is cut short loses only speed."""

import heapq
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

from pysat.solvers import Minisat22

from satisfit.engines.clauses.literals import Clause, assume, clause_of
from satisfit.engines.diagrams.budget import Budget

_CONFLICTS = 2000
"""For one question to the solver."""
_STEPS = 1_500_000
"""For each kind of simplification."""
_GROWTH = 20
"""The clauses that it may cost to be rid of a defined variable."""

Definition = tuple[int, list[Clause]]
"""A variable, and clauses that hold it. It is set exactly where one of them would otherwise be broken."""


@dataclass(frozen=True)
class Simplified:
    """The same solutions: those of `clauses`, with the `forced` literals and each alias's literal."""

    clauses: list[Clause]
    forced: set[int]
    aliases: dict[int, int]
    """For a variable that is gone, the literal that it equals."""


def variables_of(clauses: Iterable[Clause]) -> list[int]:
    return sorted(set(map(abs, set(chain.from_iterable(clauses)))))


def simplify(clauses: Sequence[Clause], budget: Budget) -> Simplified | None:
    """Fix the backbone, merge equal literals and shorten clauses; None if nothing satisfies them.

    Of equal variables the lowest stays. Kconfig's and eCos's translations lose most of their clauses so.
    """
    with Minisat22(bootstrap_with=clauses) as solver:
        if (forced := _backbone(solver, variables_of(clauses), budget)) is None:
            return None
        clauses = assume(clauses, forced)
        same = _equal_literals(solver, variables_of(clauses), budget)
        merged = {frozenset(map(same.get, clause, clause)) for clause in clauses}
        short = _shortened(solver, merged, budget)
    return Simplified(short, forced, {k: each for k, each in same.items() if k > 0})


def _ask(solver: Minisat22, assumed: Sequence[int], budget: Budget) -> bool | None:
    """Whether a solution has these literals; None if that is hard to tell."""
    solver.conf_budget(_CONFLICTS)
    answer: bool | None = solver.solve_limited(assumed)
    budget.spend(20 + len(assumed) // 8)
    return answer


def _backbone(solver: Minisat22, variables: list[int], budget: Budget) -> set[int] | None:
    """Literals that hold in every solution. The solver is steered to refute many candidates at once."""
    forced, stop = set[int](), budget.spent + _STEPS
    if not (answer := _ask(solver, [], budget)):
        return forced if answer is None else None
    candidates = {*variables, *(-k for k in variables)}.intersection(solver.get_model())
    while candidates and budget.spent < stop:
        each = candidates.pop()
        if (answer := _ask(solver, [-each], budget)) is None:
            break
        if answer:
            candidates.intersection_update(solver.get_model())
            solver.set_phases([-other for other in candidates])
            budget.spend(variables[-1] // 4)
        else:
            forced.add(each)
            solver.add_clause([each])
    return forced


def _equal_literals(solver: Minisat22, variables: list[int], budget: Budget) -> dict[int, int]:
    """A literal that follows from `k` by propagation, as its negation does from `-k`, equals `k`."""
    same, stop = dict[int, int](), budget.spent + _STEPS
    present = set(variables)
    for k in variables:
        if k not in same and budget.spent < stop:
            up, down = solver.propagate([k])[1], solver.propagate([-k])[1]
            budget.spend(5 + (len(up) + len(down)) // 4)
            for each in set(up).intersection(-other for other in down):
                if abs(each) > k and abs(each) in present and each not in same:
                    same[each], same[-each] = k, -k
    return same


def _shortened(solver: Minisat22, clauses: Iterable[frozenset[int]], budget: Budget) -> list[Clause]:
    """Drop each literal that propagation shows to be needless, and each clause that holds another."""
    stop = budget.spent + _STEPS

    def minimal(candidates: Iterable[frozenset[int]], shorten: bool) -> list[frozenset[int]]:
        filed, kept = defaultdict[int, list[frozenset[int]]](list), []
        for clause in sorted(candidates, key=len):
            if len(clause) > 2 and budget.spent < stop:
                budget.spend(len(clause) // 2)
                if any(any(map(clause.issuperset, filed[each])) for each in clause):
                    continue
                for each in sorted(clause, key=abs) if shorten else ():
                    if budget.spent < stop and len(clause) > 1:
                        budget.spend(10 + len(clause) // 2)
                        if not solver.propagate([-other for other in clause if other != each])[0]:
                            clause -= {each}
            kept.append(clause)
            filed[min(clause, key=lambda each: len(filed[each]))].append(clause)
        return kept

    proper = (clause for clause in clauses if len(set(map(abs, clause))) == len(clause))
    return sorted(map(clause_of, minimal(set(minimal(proper, True)), False)))


def defined(clauses: Sequence[Clause], shown: int, budget: Budget) -> set[int]:
    """Variables above `shown` on which any two solutions agree if they agree up to `shown` (Padoa's method).

    Counting them along with the shown ones changes no projected count, and frees the order of decisions.
    """
    variables = variables_of(clauses)
    hidden, found, doubts = [k for k in variables if k > shown], set[int](), 0
    if not hidden:
        return found
    shift, stop = variables[-1], budget.spent + _STEPS
    twins = [[k if abs(k) <= shown else k + shift if k > 0 else k - shift for k in c] for c in clauses]
    with Minisat22(bootstrap_with=[*clauses, *twins]) as solver:
        for k in hidden:
            if doubts > 20 or budget.spent > stop:
                break
            answer = _ask(solver, [k, -k - shift], budget)
            if answer is False:
                found.add(k)
                solver.append_formula([[k, -k - shift], [-k, k + shift]])
            else:
                doubts += answer is None
                budget.spend(len(variables) // 8)
    return found


def forget(clauses: Iterable[Clause], hidden: Collection[int], growth: int, budget: Budget) -> list[Clause]:
    """Resolve away each hidden variable that adds at most `growth` clauses (Davis and Putnam).

    The projection on the other variables stays the same.
    """
    return _resolved(clauses, hidden, growth, budget, only_defined=False)[0]


def without_defined(clauses: Sequence[Clause], budget: Budget) -> tuple[list[Clause], list[Definition]]:
    """Clauses on fewer variables, and in order the definitions of those that have gone.

    Each solution of these extends in exactly one way to a solution of the given clauses.
    """
    definitions: list[Definition] = []
    while simple := simplify(clauses, budget):
        before = len(definitions)
        definitions += [(abs(each), [(each,)] if each > 0 else []) for each in sorted(simple.forced)]
        definitions += [(k, [(k, -each)]) for k, each in simple.aliases.items()]
        variables = variables_of(simple.clauses)
        clauses, more = _resolved(simple.clauses, variables, _GROWTH, budget, only_defined=True)
        definitions += more
        if 50 * (len(definitions) - before) <= len(variables):
            return clauses, definitions
    return [()], []


def _defines(clauses: Iterable[frozenset[int]], k: int, budget: Budget) -> bool:
    """Whether its own clauses never leave the variable a choice."""
    with Minisat22(bootstrap_with=[list(clause - {k, -k}) for clause in clauses]) as solver:
        return _ask(solver, [], budget) is False


def _resolved(
    clauses: Iterable[Clause], variables: Collection[int], growth: int, budget: Budget, *, only_defined: bool
) -> tuple[list[Clause], list[Definition]]:
    definitions: list[Definition] = []
    live, holding = set[frozenset[int]](), defaultdict[int, set[frozenset[int]]](set)

    def add(clause: frozenset[int]) -> None:
        live.add(clause)
        for each in clause:
            holding[each].add(clause)

    def cost(k: int) -> int:
        return len(holding[k]) * len(holding[-k]) - len(holding[k]) - len(holding[-k])

    for clause in clauses:
        add(frozenset(clause))
    heap = sorted((cost(k), k) for k in variables)
    while heap:
        known, k = heapq.heappop(heap)
        if known < cost(k):
            heapq.heappush(heap, (cost(k), k))
        elif cost(k) <= 4 * growth + 50:
            old = holding[k] | holding[-k]
            budget.spend(10 * (cost(k) + len(old)))
            pairs = ((one | other) - {k, -k} for one in holding[k] for other in holding[-k])
            new = {clause for clause in pairs if len(set(map(abs, clause))) == len(clause)}
            if len(new) <= len(old) + growth and (not only_defined or _defines(old, k, budget)):
                definitions.append((k, list(map(tuple, holding[k]))))
                live -= old
                for gone in old:
                    for each in gone:
                        holding[each].remove(gone)
                for resolvent in sorted(new, key=len):
                    budget.spend(sum(len(holding[each]) for each in resolvent) // 8)
                    if not any(any(map(resolvent.issuperset, holding[each])) for each in resolvent):
                        add(resolvent)
    return sorted(map(clause_of, live)), definitions
