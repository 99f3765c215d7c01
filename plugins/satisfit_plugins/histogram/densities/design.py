"""The tables of many trees as one linear model, so that a sparse product scores or counts them all."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from satisfit import Ints, batches

from .density import Cells

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def sparse(layout: Any, shape: tuple[int, int]) -> "csr_array":
    """Drawing from a saved model does not need scipy, so it loads only here."""
    from scipy.sparse import csr_array

    return csr_array(layout, shape=shape)


def summing(groups: Ints, count: int) -> "csr_array":
    """The matrix that adds up the rows of each group."""
    places = np.arange(len(groups))
    return sparse((np.ones(len(groups), np.float32), (groups, places)), (count, len(groups)))


def ragged(lengths: Ints) -> tuple[Ints, Ints]:
    """Lay runs of these lengths end to end: each element's run, and its place within it."""
    run = np.repeat(np.arange(len(lengths)), lengths)
    return run, np.arange(len(run)) - (np.cumsum(lengths) - lengths)[run]


def batches_of(states: Cells, pieces: int) -> list[slice]:
    """Runs of rows whose features and scores are small enough to stay near the cache."""
    width, count = states.shape
    return list(batches(count, 4 * pieces + width // 4 + 8 * int(np.count_nonzero(states)) // count))


@dataclass(frozen=True)
class Design:
    """Variable `v` has `sizes[v]` states, and may hang from any of `candidates[v]`, which come before it.

    The number `len(sizes)` stands for no parent, and is every variable's first candidate. An *edge* is a
    variable with one of its candidates; an *entry* is an edge with a state of each end. A row's *features*
    name only the entries at which neither end is in state 0. They are few, and `expansion` infers the rest.
    """

    sizes: Ints
    candidates: Ints

    @cached_property
    def parent_sizes(self) -> Ints:
        return np.append(self.sizes, 1)[self.candidates]

    @cached_property
    def areas(self) -> Ints:
        """The number of entries of each edge."""
        return self.parent_sizes * self.sizes[:, None]

    @cached_property
    def starts(self) -> Ints:
        """The first entry of each edge."""
        return np.cumsum(self.areas).reshape(self.areas.shape) - self.areas

    @cached_property
    def entries(self) -> tuple[Ints, Ints, Ints, Ints]:
        """For each entry: its edge, its variable, the parent's state and the variable's own."""
        edge, place = ragged(self.areas.ravel())
        variable = edge // self.candidates.shape[1]
        return edge, variable, *np.divmod(place, self.sizes[variable])

    @cached_property
    def expansion(self) -> "csr_array":
        """Turns a row's features into its indicators of all entries, by inclusion-exclusion."""
        edge, variable, above, own = self.entries
        total = len(edge)
        entry, corner = np.arange(total), self.starts.ravel()[edge]
        marginal = np.append(self.starts[:, 0], 0)
        both, one = (above > 0) & (own > 0), (above > 0) != (own > 0)
        alone = np.where(own > 0, marginal[variable] + own, marginal[self.candidates.ravel()[edge]] + above)
        feature = np.select([both, one], [entry, alone], total)
        terms = [
            (entry, feature, 1),
            (corner[one], feature[one], -1),
            (corner[both], feature[both], 1),
            ((corner + own)[both], feature[both], -1),
            ((entry - own)[both], feature[both], -1),
        ]
        signs = np.concatenate([np.full(len(rows), sign, np.float32) for rows, _, sign in terms])
        layout = tuple(np.concatenate([term[side] for term in terms]) for side in (0, 1))
        return sparse((signs, layout), (total, total + 1))

    def chosen_entries(self, slots: Ints) -> tuple[Ints, Ints]:
        """The entries of the edges that `slots` picks for each piece and variable, and the piece of each."""
        variables = np.arange(len(self.sizes))
        table, place = ragged(self.areas[variables, slots].ravel())
        return self.starts[variables, slots].ravel()[table] + place, table // len(variables)

    def features(self, states: Cells) -> "csr_array":
        """A sparse row for each row of `encode`'s states. The last feature, always 1, is left out."""
        width, count = states.shape
        cells = states.T.ravel()
        places = np.flatnonzero(cells > 0)
        variables = places % width
        offsets = self.candidates - np.arange(width - 1)[:, None]
        above = cells.take(offsets.take(variables, axis=0) + places[:, None])
        entries = self.starts.astype(np.int32).take(variables, axis=0) + cells[places, None]
        entries += above * self.sizes.astype(np.int16).take(variables)[:, None]
        above[:, 0] = 1
        named = np.flatnonzero(above > 0)
        ends = np.searchsorted(named, np.searchsorted(places, np.arange(count + 1) * width) * above.shape[1])
        layout = np.ones(len(named), np.float32), entries.take(named), ends.astype(np.int32)
        return sparse(layout, (count, int(self.areas.sum())))

    def scores(self, features: "csr_array", weights: NDArray[Any]) -> NDArray[Any]:
        """The sum of each column of `weights`, which is `expansion.T @ tables`, over each row's entries."""
        scores = features @ weights[:-1]
        scores += weights[-1]
        return scores
