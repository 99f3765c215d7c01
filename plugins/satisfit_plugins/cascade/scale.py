"""A numeric column as a row of cells on a lattice of points."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from satisfit import Floats, Ints

_TAILS = 1e-5
"""The mass that is spread over all numbers, so that none scores -inf. It is never drawn."""


@dataclass(frozen=True)
class Scale:
    """Point `k` is the number `(origin + k * step) / 10**decimals`. Cell `i` starts at point `edges[i]`.

    Inside a cell, point `k` weighs `rhythm[k // beat % len(rhythm)]`: hours of the week, or last digits.
    """

    decimals: int
    origin: int
    step: int
    edges: Ints
    beat: int
    rhythm: Floats

    @property
    def size(self) -> int:
        return len(self.edges) - 1

    def _points(self, numbers: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return (np.clip(np.round(numbers * 10.0**self.decimals), -1e150, 1e150) - self.origin) / self.step

    def locate(self, numbers: Floats) -> Ints:
        """Each number's cell, or the nearest."""
        return np.searchsorted(self.edges[1:-1], self._points(numbers), side="right")

    @cached_property
    def _steps(self) -> Floats:
        return np.concatenate([[0], np.cumsum(self.rhythm * self.beat)])

    def _weight_below(self, points: Ints) -> Floats:
        cycles, rest = np.divmod(points, self.beat * len(self.rhythm))
        beats, into = np.divmod(rest, self.beat)
        first = self.edges[0] // (self.beat * len(self.rhythm))
        return (cycles - first) * self._steps[-1] + self._steps[beats] + into * self.rhythm[beats]

    @cached_property
    def _below(self) -> Floats:
        """The weight of all points before each edge."""
        return self._weight_below(self.edges)

    @cached_property
    def room(self) -> Floats:
        """The weight of each cell's points."""
        return np.diff(self._below)

    def nearest(self, numbers: Floats) -> Ints:
        """The point nearest each number."""
        return np.round(self._points(numbers)).clip(self.edges[0], self.edges[-1] - 1).astype(np.int64)

    def within(self, numbers: Floats) -> tuple[Ints, Floats, Floats]:
        """For the point nearest each number: its cell, the share of the cell before it, and its own share."""
        points = self.nearest(numbers)
        cells = np.searchsorted(self.edges[1:-1], points, side="right")
        room = self.room[cells]
        if len(self.rhythm) == 1:
            return cells, (points - self.edges[cells]) / room, 1 / room
        own = self.rhythm[points // self.beat % len(self.rhythm)]
        return cells, (self._weight_below(points) - self._below[cells]) / room, own / room

    def log_density(self, numbers: Floats, chances: Floats) -> Floats:
        """The density of numbers whose nearest points have these chances. For whole numbers it is a mass."""
        points = self._points(numbers)
        on = (points == np.floor(points)) & (points >= self.edges[0]) & (points < self.edges[-1])
        span = float(self.edges[-1] - self.edges[0]) + 1
        tails = _TAILS / (math.pi * span * self.step) / (1 + ((points - self.edges[0]) / span - 0.5) ** 2)
        inside = on * chances * (1 - _TAILS)
        return np.log(np.maximum(inside + tails, 1e-320)) + self.decimals * math.log(10)

    def numbers_at(self, cells: Ints, shares: Floats) -> Floats:
        """The numbers that lie these shares of the way through these cells."""
        if len(self.rhythm) == 1:
            points = self.edges[cells] + np.floor(shares * self.room[cells])
        else:
            ticks = self._below[cells] + shares * self.room[cells]
            cycles = np.floor(ticks / self._steps[-1])
            rest = ticks - cycles * self._steps[-1]
            beats = np.searchsorted(self._steps[1:-1], rest, side="right")
            period = self.beat * len(self.rhythm)
            points = (cycles + self.edges[0] // period) * period + beats * self.beat
            points += np.floor((rest - self._steps[beats]) / self.rhythm[beats])
        return self.number(np.clip(points, self.edges[cells], self.edges[cells + 1] - 1))

    def number(self, points: NDArray[Any]) -> Floats:
        whole = self.origin + self.step * points.astype(float)
        return whole / 10.0**self.decimals if self.decimals >= 0 else whole * 10.0**-self.decimals

    def to_json(self) -> dict[str, Any]:
        return {key: np.asarray(getattr(self, key)).tolist() for key in self.__dataclass_fields__}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        edges, rhythm = np.array(data["edges"], np.int64), np.array(data["rhythm"], float)
        if len(edges) < 2 or min(np.diff(edges).min(), rhythm.min(), data["step"], data["beat"]) <= 0:
            raise ValueError("a column's cells are out of order")
        return cls(int(data["decimals"]), int(data["origin"]), int(data["step"]), edges, data["beat"], rhythm)
