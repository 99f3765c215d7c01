"""A regular language with a chance on each move. Its count is exact, and so are its draws and scores."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from satisfit import Constraint, Floats, Ints, Rng, Schema, Table, Uniform
from satisfit.conditions import Matches
from satisfit.distributions.texts import TextDistribution
from satisfit_plugins.regular.machine import DONE, END, Counts, Machine, ending, sizes


def even_chances(machine: Machine) -> Counts:
    """Those that make all texts equally likely or, if they are endless, all the symbols at a state."""
    onward = sizes(machine) or [1] * (len(machine) + 1)
    totals = [sum(onward[target] for target in moves.values()) for moves in machine]
    pairs = zip(machine, totals, strict=True)
    return [{symbol: onward[target] / total for symbol, target in moves.items()} for moves, total in pairs]


@dataclass(frozen=True)
class Regular(TextDistribution):
    schema: Schema
    pattern: str
    machine: Machine
    chances: Counts
    length: float = 0.0

    @property
    def kind(self) -> str:
        return "regular"

    def size(self) -> int | None:
        counts = sizes(self.machine)
        return counts[0] if counts else None

    @cached_property
    def _symbols(self) -> list[str]:
        return sorted({symbol for moves in self.machine for symbol in moves})

    @cached_property
    def _targets(self) -> Ints:
        """By state and symbol. The last symbol is any other, and `DONE` is a last state without moves."""
        return np.array([[own.get(s, DONE) for s in (*self._symbols, None)] for own in (*self.machine, {})])  # type: ignore[arg-type]

    def _matrix(self, chances: Counts) -> Floats:
        return np.array([[own.get(s, 0.0) for s in (*self._symbols, None)] for own in (*chances, {})])  # type: ignore[arg-type]

    def draw(self, count: int, rng: Rng, *, even: bool = False) -> list[str]:
        chances = self._matrix(even_chances(self.machine) if even else self.chances)[:-1]
        # State s owns the stretch from s to s + 1, so that one search draws for every state at once.
        ends = np.cumsum(chances, axis=1)
        ends = (ends / ends[:, -1:] + np.arange(len(ends))[:, None]).ravel()
        letters = np.array(self._symbols, object)
        texts, live, states = np.full(count, "", object), np.arange(count), np.zeros(count, np.int64)
        while len(live):
            spots = np.minimum(states + rng.random(len(live)), np.nextafter(states + 1, 0))
            symbols = np.searchsorted(ends, spots, side="right") % chances.shape[1]
            texts[live] += letters[symbols]
            states = self._targets[states, symbols]
            live, states = live[states != DONE], states[states != DONE]
        return texts.tolist()

    def log_probs(self, texts: Sequence[str]) -> Floats:
        with np.errstate(divide="ignore"):
            logs = np.log(self._matrix(self.chances))
        known = np.array([ord(symbol) for symbol in self._symbols[1:]] + [2**31])
        points = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), np.uint32)
        places = np.searchsorted(known, points)
        codes = np.append(np.where(known[places] == points, places + 1, len(self._symbols)), 0)
        lengths = np.fromiter(map(len, texts), np.int64, len(texts))
        ends = np.cumsum(lengths)
        scores, live, states, at = np.zeros(len(texts)), np.arange(len(texts)), 0 * ends, ends - lengths
        while len(live):
            symbols = np.where(at < ends[live], codes[at], 0)
            scores[live] += logs[states, symbols]
            states = self._targets[states, symbols]
            live, at, states = (own[states != DONE] for own in (live, at + 1, states))
        return scores

    def statements(self) -> list[Constraint]:
        rule = Constraint(Matches(self.schema.columns[0].name, self.pattern), len(self.pattern))
        return [rule, *super().statements()]

    def describe(self) -> str:
        return self.statements()[0].text(self.schema)

    def explain(self, table: Table) -> list[str]:
        return [f"breaks: {self.describe()}"] * len(table)

    def description_length(self) -> float:
        return self.length

    def to_json(self) -> dict[str, Any]:
        states = [
            [[symbol, target, own[symbol]] for symbol, target in moves.items()]
            for moves, own in zip(self.machine, self.chances, strict=True)
        ]
        return {"pattern": self.pattern, "states": states, "length": self.length}

    @classmethod
    def from_json(cls, data: dict[str, Any], schema: Schema, rule: Uniform | None) -> Self:
        machine = [{str(symbol): int(to) for symbol, to, _ in own} for own in data["states"]]
        chances = [{str(symbol): float(chance) for symbol, _, chance in own} for own in data["states"]]
        moves = [move for own in machine for move in own.items()]
        sound = all(to == DONE if s == END else len(s) == 1 and 0 <= to < len(machine) for s, to in moves)
        summing = all(min(own.values()) > 0 and math.isclose(sum(own.values()), 1) for own in chances)
        if not (sound and summing and machine and len(ending(machine)) == len(machine)):
            raise ValueError("the automaton is malformed")
        return cls(schema, str(data["pattern"]), machine, chances, float(data["length"]))
