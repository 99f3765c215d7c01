"""Pieces that carry their own column marginals or a Chow-Liu tree."""

import base64
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from satisfit import MISSING, Bools, Floats, Ints, Rng, batches

from .density import Cells, CellSampler, Factors, indices, log, log_sum, peak, pick, proportions, shares
from .design import Design, batches_of
from .grid import Grid
from .variables import Variable, encode

TICKS_PER_NAT = 1024
"""Chances are saved as 16-bit logarithms: within 0.05%, and down to exp(-64)."""
Ticks = NDArray[np.uint16]


def as_ticks(logs: NDArray[Any]) -> Ticks:
    return np.rint(logs * -TICKS_PER_NAT).clip(0, 2**16 - 1).astype(np.uint16)


@dataclass(frozen=True)
class Trees:
    """A `Density` that mixes pieces, in each of which every variable depends on at most one other.

    Piece `k` has mass `masses[k]`, and its variable `v` hangs from `design.candidates[v, slots[k, v]]`.
    `ticks` lists -log Pr[state | parent's state], up to a constant, by piece, variable, parent's state
    and state.
    """

    variables: Sequence[Variable]
    design: Design
    masses: Floats
    slots: Ints
    ticks: Ticks

    @property
    def parameters(self) -> int:
        return int((self._chosen(self.design.parent_sizes) * (self.design.sizes - 1)).sum())

    @cached_property
    def parents(self) -> Ints:
        return self._chosen(self.design.candidates)

    def _chosen(self, by_edge: Ints) -> Ints:
        return by_edge[np.arange(len(self.variables)), self.slots]

    @cached_property
    def _starts(self) -> Ints:
        areas = self._chosen(self.design.areas)
        return np.cumsum(areas).reshape(areas.shape) - areas

    @cached_property
    def _chances(self) -> Floats:
        sizes = np.tile(self.design.sizes, len(self.masses))
        lengths = np.repeat(sizes, self._chosen(self.design.parent_sizes).ravel())
        weights = np.exp(self.ticks / -TICKS_PER_NAT)
        return weights / np.repeat(np.add.reduceat(weights, np.cumsum(lengths) - lengths), lengths)

    @cached_property
    def _tables(self) -> list[tuple[Floats, Bools]]:
        """For each variable: its chances by piece, parent's state and state; and which parents have which."""
        tables, heights = [], self._chosen(self.design.parent_sizes)
        for place, size in enumerate(self.design.sizes.tolist()):
            above = np.arange(heights[:, place].max())
            real = above < heights[:, place, None]
            first = self._starts[:, place, None] + above * real * size
            tables.append((self._chances[first[:, :, None] + np.arange(size)], real))
        return tables

    def log_mass(self, cells: Cells) -> Floats:
        logs = np.empty(len(cells))
        partial = (cells == MISSING).any(axis=1)
        if not partial.all():
            logs[~partial] = self._log_complete(cells[~partial])
        rows = np.flatnonzero(partial)
        for batch in batches(len(rows), len(self.masses) * int(self.design.sizes.sum())):
            logs[rows[batch]] = log_sum(self._beliefs(cells[rows[batch]])[-1], axis=0)
        return logs

    def _log_complete(self, cells: Cells) -> Floats:
        states, logs = encode(self.variables, np.ascontiguousarray(cells.T))
        pieces, width = self.slots.shape
        # Few pieces are quickest to look up one by one; many, or sparse rows, by a sparse product.
        sparse = pieces * width > 16 * np.count_nonzero(states) / len(cells) + width
        score = self._by_product() if sparse else self._by_lookup
        for batch in batches_of(states, 2 * pieces):
            logs[batch] += log_sum(score(states[:, batch]) + np.log(self.masses), axis=1)
        return logs

    def _by_lookup(self, states: Cells) -> Floats:
        logs, scores = np.log(self._chances), np.zeros((len(self.masses), states.shape[1]))
        for place, size in enumerate(self.design.sizes.tolist()):
            entries = states[self.parents[:, place]] * size + states[place]
            scores += logs.take(entries + self._starts[:, place, None])
        return scores.T

    def _by_product(self) -> Callable[[Cells], Floats]:
        design = self.design
        tables = np.zeros((design.areas.sum(), len(self.masses)))
        tables[design.chosen_entries(self.slots)] = np.log(self._chances)
        weights = design.expansion.T @ tables
        return lambda states: design.scores(design.features(states), weights)

    @cached_property
    def _offsets(self) -> Ints:
        """Where each variable's states begin among all states. The root's one state follows them."""
        return np.append(0, np.cumsum(self.design.sizes))

    def _beliefs(self, cells: Cells) -> Floats:
        touched = (cells != MISSING).any(axis=0)
        return self._upwards(lambda own: own.agrees(cells), touched, len(cells))

    def _upwards(self, chances: Callable[[Variable], Floats], touched: Bools, count: int) -> Floats:
        """By state, piece and row: the log probability of the evidence at and below the state's variable.

        `chances` gives it by pattern and row, for the `touched` columns. For the root, the result is each
        piece's joint probability with each row.
        """
        offsets, pieces = self._offsets, np.arange(len(self.masses))
        beliefs = np.zeros((offsets[-1] + 2, len(pieces), count))
        beliefs[offsets[-1]] = np.log(self.masses)[:, None]
        informed = np.array([*(touched[variable.columns].any() for variable in self.variables), True])
        for place, variable in reversed(list(enumerate(self.variables))):
            if not informed[place]:
                continue
            own = beliefs[offsets[place] : offsets[place + 1]]
            own += log(variable.emissions @ chances(variable))[:, None]
            tables, real = self._tables[place]
            top = peak(own)
            message = log(tables @ np.exp(own - top).transpose(1, 0, 2)) + top[:, None]
            parents = self.parents[:, place]
            # What lies past a parent's last state goes to a spare line.
            above = np.where(real, offsets[parents, None] + np.arange(real.shape[1]), -1)
            beliefs[above, pieces[:, None]] += message
            informed[parents] = True
        return beliefs[:-1]

    def _downwards(self, given: Cells, pieces: Ints, beliefs: Floats, cases: Ints, rng: Rng) -> Cells:
        """One draw for each of `cases`. Case `c` is the piece `pieces[c]`, with the `beliefs[:, c]` there.

        `given` has a row for each draw, or one for all.
        """
        count, rows = len(cases), np.arange(len(cases))
        states = np.zeros((len(self.variables) + 1, count), np.int16)
        columns = np.empty((given.shape[1], count), np.int16)
        for place, variable in enumerate(self.variables):
            below = beliefs[self._offsets[place] : self._offsets[place + 1]]
            tables = self._tables[place][0][pieces] * np.exp(below - peak(below)).T[:, None]
            above = states.take((self.parents[pieces, place] * count).take(cases) + rows)
            states[place] = own = pick(
                tables.reshape(-1, variable.size), cases * tables.shape[1] + above, rng
            )
            columns[variable.columns] = variable.draw(own, given, rng).T
        return columns.T

    def sampler(self, given: Cells) -> CellSampler:
        beliefs = self._beliefs(given[None])[:, :, 0]
        chances, pieces = shares(beliefs[-1]), np.arange(len(self.masses))
        return lambda count, rng: self._downwards(
            given[None], pieces, beliefs, rng.choice(pieces, count, p=chances), rng
        )

    def fill(self, cells: Cells, rng: Rng) -> Cells:
        """One draw for each row, given its filled cells. A row that has no mass comes back as it is."""
        filled = cells.copy()
        for batch in batches(len(cells), len(self.masses) * int(self.design.sizes.sum())):
            beliefs = self._beliefs(given := cells[batch])
            rows = np.flatnonzero(np.isfinite(beliefs[-1].max(axis=0)))
            pieces = pick(np.exp(beliefs[-1] - peak(beliefs[-1])).T, rows, rng)
            cases = np.arange(len(rows))
            filled[batch][rows] = self._downwards(given[rows], pieces, beliefs[:, pieces, rows], cases, rng)
        return filled

    def times(self, factors: Factors) -> "Trees":
        width = sum(len(variable.columns) for variable in self.variables)
        touched = np.isin(np.arange(width), list(factors))
        beliefs = self._upwards(lambda own: own.product(factors)[:, None], touched, 1)[:, :, 0]
        entries, pieces = self.design.chosen_entries(self.slots)
        _, variable, _, state = self.design.entries
        below = beliefs[:-1] - np.repeat(
            np.maximum.reduceat(beliefs[:-1], self._offsets[:-1]), self.design.sizes, 0
        )
        logs = self.ticks / -TICKS_PER_NAT + below[(self._offsets[variable] + state)[entries], pieces]
        return replace(
            self,
            variables=[replace(own, weights=own.weights * own.product(factors)) for own in self.variables],
            masses=shares(beliefs[-1]),
            ticks=as_ticks(logs),
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "form": "trees",
            "variables": [variable.to_json() for variable in self.variables],
            "candidates": self.design.candidates.tolist(),
            "masses": self.masses.tolist(),
            "slots": base64.b64encode(self.slots.astype("u1").tobytes()).decode(),
            "ticks": base64.b64encode(self.ticks.astype("<u2").tobytes()).decode(),
        }

    @classmethod
    def from_json(cls, data: dict[str, Any], grid: Grid) -> "Trees":
        variables = [Variable.from_json(entry, grid) for entry in data["variables"]]
        width = len(variables)
        if sorted(column for v in variables for column in v.columns.tolist()) != list(range(len(grid.sizes))):
            raise ValueError("the variables do not hold each column once")
        candidates = indices(data["candidates"], width + 1).reshape(width, -1)
        late = (candidates >= np.arange(width)[:, None]) & (candidates < width)
        if late.any() or not candidates.size or (candidates[:, 0] != width).any():
            raise ValueError("a variable's parents are out of order")
        masses = proportions(data["masses"])
        slots = indices(np.frombuffer(base64.b64decode(data["slots"]), "u1"), candidates.shape[1])
        ticks = np.frombuffer(base64.b64decode(data["ticks"]), "<u2")
        design = Design(np.array([variable.size for variable in variables]), candidates)
        trees = cls(variables, design, masses, slots.reshape(len(masses), width), ticks)
        if len(ticks) != trees._chosen(design.areas).sum():
            raise ValueError("the pieces' tables do not fit their variables")
        return trees
