"""A rule on bits in a SAT solver, which says fast whether some values can go together."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from pysat.solvers import Minisat22

from satisfit import expression as ex
from satisfit.base.arrays import Bits
from satisfit.data.space import Space

_MOST_NODES = 30_000


class Clauses:
    """Variable `bit + 1` is a bit. A very large inequality is left out, and then `exact` is false."""

    def __init__(self, rule: ex.Expression, space: Space, most_nodes: int = _MOST_NODES) -> None:
        self.n, self.exact, self.solver, self._most_nodes = space.n, True, Minisat22(), most_nodes
        self.top = self.true = space.n + 1
        self.solver.add_clause([self.true])
        self._ladders = [(group, self._exactly_one(group)) for group in space.groups]
        self._gates: dict[ex.Expression, int] = {}
        for part in ex.shared_parts(rule):
            self.gate(part)
        self._imply(self.true, rule)

    def solve(self, literals: Sequence[int]) -> bool:
        return bool(self.solver.solve(literals))

    def prefer(self, bits: Bits) -> None:
        """Solutions near this row come first. A group's helper variables have to lean the same way."""
        literals = (np.arange(1, self.n + 1) * (2 * bits.astype(int) - 1)).tolist()
        for group, first in self._ladders:
            chosen = int(bits[group.start : group.stop].argmax())
            literals += [(first + at) * (1 if at >= chosen else -1) for at in range(len(group))]
        self.solver.set_phases(literals)

    def bits(self) -> Bits:
        """The last solution."""
        return (np.array(self.solver.get_model()[: self.n]) > 0).astype(np.uint8)

    def _exactly_one(self, group: range) -> int:
        """The first of some variables, each of which says that a bit up to its own is set."""
        earlier = -self.true
        for bit in group:
            new = self._new()
            self.solver.append_formula(
                [[-earlier, new], [-bit - 1, new], [-earlier, -bit - 1], [-new, earlier, bit + 1]]
            )
            earlier = new
        self.solver.add_clause([earlier])
        return earlier - len(group) + 1

    def _new(self) -> int:
        self.top += 1
        return self.top

    def gate(self, rule: ex.Expression) -> int:
        """A literal that implies the rule."""
        if isinstance(rule, ex.Literal):
            return rule.bit + 1 if rule.value else -rule.bit - 1
        if rule not in self._gates:
            self._imply(gate := self._new(), rule)
            self._gates[rule] = gate
        return self._gates[rule]

    def _imply(self, gate: int, rule: ex.Expression) -> None:
        match rule:
            case _ if rule in self._gates:
                self.solver.add_clause([-gate, self._gates[rule]])
            case ex.And(parts):
                for part in parts:
                    self._imply(gate, part)
            case ex.Or(parts):
                self.solver.add_clause([-gate, *map(self.gate, parts)])
            case ex.Literal():
                self.solver.add_clause([-gate, self.gate(rule)])
            case ex.Parity(bits, value):
                odd = -self.true
                for bit in bits:
                    new = self._new()
                    for a, b in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
                        self.solver.add_clause([a * odd, b * (bit + 1), -a * b * new])
                    odd = new
                self.solver.add_clause([-gate, odd if value else -odd])
            case ex.Threshold():
                self._threshold(gate, rule)

    def _threshold(self, gate: int, rule: ex.Threshold) -> None:
        """One variable for each amount that the later bits may still have to reach."""
        items = sorted(
            ((abs(w), bit + 1 if w > 0 else -bit - 1) for bit, w in zip(rule.bits, rule.weights, strict=True))
        )
        totals = [0, *accumulate(weight for weight, _ in items)]
        needs, clauses, start = {rule.bound - sum(min(0, w) for w in rule.weights): gate}, [], self.top
        for left in range(len(items), -1, -1):
            later: dict[int, int] = {}
            for need, node in needs.items():
                if need > totals[left]:
                    clauses.append([-node])
                elif need > 0:
                    weight, literal = items[left - 1]
                    for rest, unless in ((need, [literal]), (max(0, need - weight), [])):
                        later[rest] = later.get(rest) or self._new()
                        clauses.append([-node, *unless, later[rest]])
            needs = later
            if self.top - start > self._most_nodes:
                self.exact, self.top = False, start
                return
        self.solver.append_formula(clauses)
