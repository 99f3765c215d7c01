"""AND/OR circuits, and their layered form (Fact 2.1)."""

import operator
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from satisfit import Bits, Bools, batches, cube
from satisfit.engines.bits import pack_integers, unpack_integer
from satisfit.expression import And, Expression, Literal, Parity, Threshold, fold, parts_of, to_terms

Wire = Literal | int
"""An input variable or its negation, or the number of an earlier gate."""

_CHUNK_VARIABLES = 18
_EXPANDED_TERMS = 10_000


class Gate(NamedTuple):
    """With no inputs, an AND is true and an OR is false."""

    is_and: bool
    inputs: tuple[Wire, ...]


@dataclass(frozen=True)
class Circuit:
    """Gates of unbounded fan-in over `n` variables, negated at the inputs only. The last is the output."""

    n: int
    gates: tuple[Gate, ...]

    @classmethod
    def of(cls, expression: Expression, n: int) -> "Circuit":
        """The circuit of an expression. A threshold or parity in it is written out as a DNF, if it fits."""
        builder = Builder(n)

        def wire(node: Expression, inputs: list[Wire]) -> Wire:
            if isinstance(node, Threshold | Parity):
                return builder.dnf(to_terms(node, _EXPANDED_TERMS))
            return node if isinstance(node, Literal) else builder.gate(isinstance(node, And), inputs)

        return builder.finish(fold(expression, parts_of, wire))

    @property
    def size(self) -> int:
        return len(self.gates)

    @cached_property
    def heights(self) -> list[int]:
        """For each gate, the most gates on a path from an input up to it."""
        heights: list[int] = []
        for gate in self.gates:
            heights.append(1 + max((heights[w] for w in gate.inputs if isinstance(w, int)), default=0))
        return heights

    @property
    def depth(self) -> int:
        return self.heights[-1]

    @property
    def bottom_fan_in(self) -> int:
        """The largest fan-in among the gates that read inputs only."""
        return max(len(g.inputs) for g, height in zip(self.gates, self.heights, strict=True) if height == 1)

    @cached_property
    def support(self) -> tuple[int, ...]:
        """The variables that it reads."""
        return tuple(sorted({w.bit for gate in self.gates for w in gate.inputs if isinstance(w, Literal)}))

    def describe(self) -> str:
        return f"size {self.size:,}, depth {self.depth:,}, bottom fan-in {self.bottom_fan_in:,}"

    def run(self, ones: Mapping[int, int], zeros: Mapping[int, int], lanes: int) -> list[int]:
        """Each gate's value on `lanes` rows at once, a row to a bit. `ones[i]` marks where x_i is 1."""
        everywhere, literals = (1 << lanes) - 1, (zeros, ones)
        values: list[int] = []
        for is_and, inputs in self.gates:
            read = (values[w] if isinstance(w, int) else literals[w.value][w.bit] for w in inputs)
            join, start = (operator.and_, everywhere) if is_and else (operator.or_, 0)
            values.append(reduce(join, read, start))
        return values

    def _output(self, ones: Mapping[int, int], lanes: int) -> Bools:
        everywhere = (1 << lanes) - 1
        zeros = {bit: word ^ everywhere for bit, word in ones.items()}
        return unpack_integer(self.run(ones, zeros, lanes)[-1], lanes)

    def __call__(self, rows: Bits) -> Bools:
        """One bool per row."""
        held = np.empty(len(rows), bool)
        for batch in batches(len(rows), len(self.support) + self.size // 64, 1 << 20):
            ones = dict(zip(self.support, pack_integers(rows[batch][:, self.support]), strict=True))
            held[batch] = self._output(ones, batch.stop - batch.start)
        return held

    def table(self, free: tuple[int, ...] | None = None, row: Bits | None = None) -> Bools:
        """The truth table over the `free` variables, `support` by default, with the rest as in `row`."""
        free = self.support if free is None else free
        inner, outer = free[:_CHUNK_VARIABLES], free[_CHUNK_VARIABLES:]
        lanes = 1 << len(inner)
        constants = (0, (1 << lanes) - 1)
        ones = {} if row is None else {bit: constants[row[bit]] for bit in self.support}
        ones |= zip(inner, pack_integers(cube(len(inner))), strict=True)
        table = np.empty((1 << len(outer), lanes), bool)
        for number in range(len(table)):
            ones |= {bit: constants[number >> place & 1] for place, bit in enumerate(outer)}
            table[number] = self._output(ones, lanes)
        return table.ravel()

    def layered(self) -> "Circuit":
        """An equal circuit in alternating layers of AND and OR, each reading the one below (Fact 2.1).

        A gate absorbs its inputs of its own kind, and a wire that skips layers gets gates of one input. The
        depth D does not grow. The lecture counts a factor D in size, but the wires that come straight from
        a literal need such gates too: the size is at most D * (size + literals).
        """
        merged = self._merged()
        below_top = [0] * merged.size
        for number in reversed(range(merged.size)):
            for wire in merged.gates[number].inputs:
                if isinstance(wire, int):
                    below_top[wire] = max(below_top[wire], below_top[number] + 1)
        gates: list[Gate] = []
        tops: dict[Wire, list[Wire]] = {}

        def in_layer(wire: Wire, layer: int) -> Wire:
            """`wire` as an output of that layer, counted down from the top."""
            own = merged.depth if isinstance(wire, Literal) else below_top[wire]
            chain = tops.setdefault(wire, [wire])
            while len(chain) <= own - layer:
                gates.append(Gate(merged.gates[-1].is_and == ((own - len(chain)) % 2 == 0), (chain[-1],)))
                chain.append(len(gates) - 1)
            return chain[own - layer]

        for number, (is_and, inputs) in enumerate(merged.gates):
            gates.append(Gate(is_and, tuple(in_layer(wire, below_top[number] + 1) for wire in inputs)))
            tops[number] = [len(gates) - 1]
        return Circuit(self.n, tuple(gates))

    def _merged(self) -> "Circuit":
        builder = Builder(self.n)
        wires: list[Wire] = []
        for is_and, inputs in self.gates:
            read = [wires[wire] if isinstance(wire, int) else wire for wire in inputs]
            parts = (part for wire in read for part in builder.parts(wire, is_and))
            wires.append(builder.gate(is_and, parts))
        return builder.finish(wires[-1])


class Builder:
    """Collects gates. It shares equal ones, folds constants and leaves out gates of one input."""

    def __init__(self, n: int) -> None:
        self._n = n
        self._gates = [Gate(False, ()), Gate(True, ())]
        self._numbers = {gate: number for number, gate in enumerate(self._gates)}

    def gate(self, is_and: bool, inputs: Iterable[Wire]) -> Wire:
        neutral, absorbing = int(is_and), int(not is_and)
        distinct = tuple(dict.fromkeys(wire for wire in inputs if wire != neutral))
        if absorbing in distinct:
            return absorbing
        if len(distinct) == 1:
            return distinct[0]
        gate = Gate(is_and, distinct)
        if gate not in self._numbers:
            self._numbers[gate] = len(self._gates)
            self._gates.append(gate)
        return self._numbers[gate]

    def dnf(self, terms: Iterable[Mapping[int, int]]) -> Wire:
        return self.gate(False, (self.gate(True, map(Literal, term, term.values())) for term in terms))

    def parts(self, wire: Wire, is_and: bool) -> tuple[Wire, ...]:
        """The inputs of `wire` if it is a gate of that kind, else the wire itself."""
        if isinstance(wire, int) and self._gates[wire].is_and == is_and:
            return self._gates[wire].inputs
        return (wire,)

    def finish(self, output: Wire) -> Circuit:
        """The circuit of the gates that `output` depends on."""
        if isinstance(output, Literal):
            return Circuit(self._n, (Gate(True, (output,)),))
        needed = {output}
        for number in range(output, -1, -1):
            if number in needed:
                needed.update(wire for wire in self._gates[number].inputs if isinstance(wire, int))
        places = {number: place for place, number in enumerate(sorted(needed))}
        kept = (self._gates[number] for number in places)
        renumbered = (
            Gate(is_and, tuple(places[wire] if isinstance(wire, int) else wire for wire in inputs))
            for is_and, inputs in kept
        )
        return Circuit(self._n, tuple(renumbered))
