"""Top-down compilation of clauses to a decision graph whose branches fall into independent components.

The search decides a variable, propagates, splits what is left into components and remembers each, as exact
model counters do. Its trace is a decision-DNNF, so one search both counts and samples. It learns no clauses:
it suits formulas that are large but loosely knit, such as feature models, and not hard puzzles.
"""

from collections import defaultdict
from collections.abc import Generator, Iterator, Mapping, Sequence
from fractions import Fraction
from math import prod
from typing import NamedTuple

import numpy as np

from satisfit.base.arrays import Bits, Ints, Rng
from satisfit.engines.clauses.literals import Clause
from satisfit.engines.diagrams.budget import Budget
from satisfit.engines.diagrams.odds import toss
from satisfit.engines.diagrams.orders import fill_order
from satisfit.engines.diagrams.simplifying import defined, forget, simplify, variables_of

_Part = tuple[int, int]
"""Open variables and open clauses of other than two literals, each as the bits of an integer."""


class _Branch(NamedTuple):
    mass: int
    ones: list[int]
    """The places of the variables that it sets. It clears the others that its children do not hold."""
    children: list[int]


class _TopDown:
    """Variable `order[v]` is at place `v`, and has the codes `2v` when clear and `2v + 1` when set.

    The highest open place is decided first. Of the lowest `hidden`, only whether they have a solution counts.
    """

    def __init__(
        self, clauses: Sequence[Clause], order: list[int], hidden: int, weights: list[int], budget: Budget
    ) -> None:
        self.hidden, self.weights, self.budget = hidden, weights, budget
        budget.spend(len(clauses) * 4, len(order) * (len(order) + 4 * len(clauses)) // 8)
        code = {sign * k: 2 * v + (sign > 0) for v, k in enumerate(order) for sign in (-1, 1)}
        self.implied: list[list[int]] = [[] for _ in weights]
        self.near, self.satisfied = [0] * len(order), [0] * len(weights)
        self.scopes: list[int] = []
        self.signs: list[int] = []
        for codes in sorted(([code[each] for each in clause] for clause in clauses), key=max):
            if len(codes) == 2:
                for one, other in (codes, codes[::-1]):
                    self.implied[one ^ 1].append(other)
                    self.near[one >> 1] |= 1 << (other >> 1)
            else:
                for each in codes:
                    self.satisfied[each] |= 1 << len(self.scopes)
                self.scopes.append(sum(1 << (each >> 1) for each in codes))
                self.signs.append(sum((each & 1) << (each >> 1) for each in codes))
        self.holding = [self.satisfied[2 * v] | self.satisfied[2 * v + 1] for v in range(len(order))]
        self.known: dict[_Part, int] = {}
        self.nodes: list[list[_Branch]] = []
        """Children come before parents. Only branches with solutions are kept."""
        self.masses: list[int] = []
        self.steps = 0

    def _propagate(self, part: _Part, first: int) -> tuple[list[int], _Part, int] | None:
        """The codes that follow, the part that is left, and its variables that lost a neighbour."""
        (free, live), satisfied, scopes = part, self.satisfied, self.scopes
        free, live, codes, true = free ^ (1 << (first >> 1)), live & ~satisfied[first], [first], {first}
        border = touched = 0
        for code in codes:
            border |= self.near[code >> 1]
            touched |= self.holding[code >> 1]
            self.steps += 2 + len(self.implied[code]) // 4
            for each in self.implied[code]:
                if free >> (each >> 1) & 1:
                    free, live = free ^ (1 << (each >> 1)), live & ~satisfied[each]
                    codes.append(each)
                    true.add(each)
                elif each ^ 1 in true:
                    return None
            shortened = live & satisfied[code ^ 1]
            while shortened:
                clause = shortened.bit_length() - 1
                shortened ^= 1 << clause
                left = scopes[clause] & free
                if not left & (left - 1) and live >> clause & 1:
                    if not left:
                        return None
                    each = 2 * left.bit_length() - 2 + bool(self.signs[clause] & left)
                    free, live = free ^ left, live & ~satisfied[each]
                    codes.append(each)
                    true.add(each)
        touched &= part[1]
        self.steps += touched.bit_count()
        while touched:
            clause = touched.bit_length() - 1
            touched ^= 1 << clause
            border |= scopes[clause]
        return codes, (free, live), border & free

    def _components(self, part: _Part, border: int) -> Iterator[_Part]:
        """Each holds some of `border`, so one that reaches all that remains of it is the last."""
        (free, live), near, holding, scopes = part, self.near, self.holding, self.scopes
        while free:
            whole, todo, steps = (free, live), border & -border, 2
            free ^= todo
            while todo and border & free:
                v = todo.bit_length() - 1
                found = near[v]
                if clauses := holding[v] & live:
                    live ^= clauses
                    steps += clauses.bit_count() >> 1
                    while clauses:
                        clause = clauses.bit_length() - 1
                        clauses ^= 1 << clause
                        found |= scopes[clause]
                found &= free
                free ^= found
                todo ^= found | 1 << v
                steps += 1
            self.steps += steps
            if not (border := border & free):
                free = live = 0
            yield whole[0] ^ free, whole[1] ^ live

    def _branch(self, codes: list[int], part: _Part, border: int) -> Generator[_Part, None, _Branch]:
        """Yields each component that has to be compiled before it can go on."""
        mass, children = prod(self.weights[code] for code in codes), []
        for component in self._components(part, border):
            if not mass:
                break
            if component not in self.known:
                yield component
            children.append(self.known[component])
            mass *= self.masses[children[-1]]
        return _Branch(mass, [code >> 1 for code in codes if code & 1], children)

    def _decide(self, part: _Part) -> Iterator[_Part]:
        top, branches = part[0].bit_length() - 1, []
        for code in (2 * top, 2 * top + 1):
            if (after := self._propagate(part, code)) and (branch := (yield from self._branch(*after))).mass:
                branches.append(branch)
                if top < self.hidden:
                    break
        self.known[part] = len(self.nodes)
        self._keep(branches, (top + part[1].bit_length()) // 7)

    def _keep(self, branches: list[_Branch], key_bytes: int) -> None:
        self.nodes.append(branches)
        self.masses.append(sum(branch.mass for branch in branches))
        links = sum(len(branch.ones) + len(branch.children) for branch in branches)
        held = 700 + key_bytes + 16 * links + self.masses[-1].bit_length() // 3
        self.budget.spend((30 + self.steps) * (1000 + key_bytes) // 1000, held)
        self.steps = 0

    def _start(self) -> Iterator[_Part]:
        everything = (1 << len(self.near)) - 1
        root = yield from self._branch([], (everything, (1 << len(self.scopes)) - 1), everything)
        self._keep([root], 0)

    def run(self) -> tuple[list[list[_Branch]], int]:
        """The nodes, and the mass of the root, which is the last."""
        stack = [self._start()]
        while stack:
            if part := next(stack[-1], None):
                self.budget.spend(0)
                stack.append(self._decide(part))
            else:
                stack.pop()
        return self.nodes, self.masses[-1]


class Decisions:
    """Clauses whose variables are independent coins: their exact `chance`, and exact draws given them.

    Variable `k` is set with probability `coins[k - 1]`. Those past the coins are hidden: the clauses hold
    if some values of these satisfy them. Raises `Exhausted` past the budget.
    """

    def __init__(self, clauses: Sequence[Clause], coins: Sequence[Fraction], budget: Budget) -> None:
        self.shown = shown = len(coins)
        self.chance, self.steps = Fraction(0), 0
        if (simple := simplify(clauses, budget)) is None:
            return
        weight = defaultdict[int, int](lambda: 1)
        for k, coin in enumerate(coins, 1):
            weight[k], weight[-k] = coin.numerator, coin.denominator - coin.numerator
        for k, each in simple.aliases.items():
            weight[each] *= weight[k]
            weight[-each] *= weight[-k]
        clauses, hidden = simple.clauses, set[int]()
        if unseen := [k for k in variables_of(clauses) if k > shown]:
            clauses = forget(clauses, unseen, 0, budget)
            hidden = set(unseen) - defined(clauses, shown, budget)
        if () in clauses:
            return
        gone = {*map(abs, simple.forced), *simple.aliases}
        variables = sorted({*range(1, shown + 1), *variables_of(clauses)} - gone)
        order = fill_order(variables, clauses, hidden)
        weights = [weight[sign * k] for k in order for sign in (-1, 1)]
        self.nodes, mass = _TopDown(clauses, order, len(hidden.intersection(order)), weights, budget).run()
        mass *= prod(weight[each] for each in simple.forced)
        self.chance = Fraction(mass, prod(coin.denominator for coin in coins))
        self.steps = budget.spent
        self._locate(order, simple.forced, simple.aliases)

    def _locate(self, order: list[int], forced: set[int], aliases: Mapping[int, int]) -> None:
        """Each shown variable copies or negates a place. The place after the last is always clear."""
        place, self.places = {k: v for v, k in enumerate(order)}, len(order) + 1
        sources = [aliases.get(k, k) for k in range(1, self.shown + 1)]
        self.sources = np.array([place.get(abs(each), len(order)) for each in sources], np.int64)
        self.flips = np.array([each < 0 or each in forced for each in sources], np.uint8)

    def draw(self, count: int, rng: Rng) -> Bits:
        """`count` independent solutions, as one line per coin. All that reach a node leave it together."""
        values = np.zeros((self.places, count), np.uint8)
        waiting = defaultdict[int, list[Ints]](list, {len(self.nodes) - 1: [np.arange(count)]})
        for node in range(len(self.nodes) - 1, -1, -1):
            if node in waiting:
                branches, ways = self.nodes[node], [np.concatenate(waiting.pop(node))]
                if len(branches) == 2:
                    first = toss(branches[0].mass, branches[0].mass + branches[1].mass, len(ways[0]), rng)
                    ways = [ways[0][first], ways[0][~first]]
                for branch, rows in zip(branches, ways, strict=True):
                    if len(rows):
                        for place in branch.ones:
                            values[place][rows] = 1
                        for child in branch.children:
                            waiting[child].append(rows)
        return values[self.sources] ^ self.flips[:, None]
