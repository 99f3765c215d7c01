"""The practical search for a table's columns. A heuristic.

An irrelevant column is uniform inside every cell of any other columns. So a set of columns grows by the one
that is furthest from that, and each relevant column makes the next easier to see. The sets that it starts
from are those with the largest Fourier coefficients, and parities that hold inside one cell.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from satisfit import Bits, Floats, Ints, Space
from satisfit.engines.correlations import largest_coefficients, level_cost, noise_floor
from satisfit.engines.gf2 import reduced
from satisfit.engines.parities import exact_parities, unsolved
from satisfit.expression import Parity
from satisfit_plugins.junta.cells import MOST_BITS, best_cut

Columns = frozenset[int]

_RISK = 1e-3
_FEWEST_SEEDS, _MOST_SEEDS, _WORK_PER_CELL = 12, 64, 100
"""Budgets: the sets to start from at each level, and what one costs for each cell of the rows."""
_DEEPEST_LEVEL, _MOST_FAILURES = 6, 4
"""Budgets: the widest coefficients, and the climbs in a row that may find nothing better."""
_FEWEST_LEVEL_ROWS = 250
_PATIENCE = 2
"""Columns added on trust. With fewer, juntas on few rows are missed; 4 finds more, but is slower."""
_QUICK_WIDE_CLIMBS = 2
"""A table with more cells than rows is slow to prune, and seldom leads to a junta."""
_ELIMINATED_CELLS = 8
_BYTE = 255


class ColumnSearch:
    """Searches rows that satisfy `parities`. Columns are numbered as in `space.columns`."""

    def __init__(self, rows: Bits, space: Space, parities: Sequence[Parity]) -> None:
        self._rows = np.pad(rows, ((0, 0), (0, -space.n % 8)))
        self._space, self._parities = space, parities
        self._starts = np.array([bits.start for bits in space.columns])
        self._widths = np.array([len(bits) for bits in space.columns])
        self._sizes = np.maximum(2, self._widths)
        self._column_of = np.repeat(np.arange(len(self._starts)), self._widths)
        self._free = unsolved(np.arange(space.n), parities, space.n)
        self._significant = math.log(len(self._starts)) + 1
        self._value_cache: dict[int, Ints] = {}
        self._tied = {int(self._column_of[bit]) for parity in parities for bit in parity.bits}

    def skewed(self) -> bool:
        """Whether more columns are biased than a table can read. Each of them is relevant (Fact 3.3)."""
        surprise = self._surprise(frozenset())[np.unique(self._column_of[self._free])]
        return int(np.count_nonzero(surprise > self._significant - math.log(_RISK))) > MOST_BITS

    def bits(self, columns: Columns) -> list[int]:
        return [bit for column in sorted(columns) for bit in self._space.columns[column]]

    def run(self, hint: Sequence[int], work: float, quick: bool = False) -> Columns:
        """The columns of the best table found. A level of coefficients may take `work` multiplications."""
        best: Columns = frozenset()
        relevant: Columns = frozenset()
        tried = set()
        failures = wide = 0

        def climb(seed: Sequence[int], sure: bool) -> None:
            nonlocal best, relevant, failures, wide
            columns = self._column_of[list(seed)].tolist()
            start = self._joined(best, [*columns, *relevant])
            relevant = self._joined(relevant, columns) if sure else relevant
            spent = failures >= _MOST_FAILURES or (quick and wide >= _QUICK_WIDE_CLIMBS)
            if (sure or not best) and start != best and start not in tried and not spent:
                tried.add(start)
                grown = self._grown(start, _PATIENCE)
                wide += self._cells(grown) > len(self._rows)
                found = self._pruned(self._grown(self._confirmed(grown), 0))
                if self._saving(found) > self._saving(best):
                    best, failures = found, 0
                elif best:
                    failures += 1

        climb(hint, True)
        for seed, sure in self._coefficient_seeds(work):
            climb(seed, sure)
        for parity in self._parities_in_cells(best | relevant):
            climb(parity.bits, True)
        return best

    def _coefficient_seeds(self, work: float) -> Iterator[tuple[Sequence[int], bool]]:
        affordable = int(work / (_WORK_PER_CELL * self._rows.size))
        seeds = max(_FEWEST_SEEDS, min(_MOST_SEEDS, affordable, len(self._starts) // 8))
        surprise = self._surprise(frozenset())
        for column in np.argsort(-surprise, kind="stable")[:seeds].tolist():
            yield [self._starts[column]], surprise[column] > self._significant - math.log(_RISK)
        bits = self._free[self._space.group_of[self._free] < 0]
        for level in range(2, min(_DEEPEST_LEVEL, len(bits)) + 1):
            count = len(self._rows)
            while count >= 2 * _FEWEST_LEVEL_ROWS and level_cost(len(bits), level, count) > work:
                count //= 2
            if level_cost(len(bits), level, count) > work:
                break
            rows, weights = self._rows[:count].take(bits, axis=1), np.full(count, 1 / count)
            floor = noise_floor(len(bits), level, count, _RISK)
            for places, value in largest_coefficients(rows, weights, level, keep=seeds):
                if level == 2 or abs(value) > floor:
                    yield bits[list(places)].tolist(), abs(value) > floor
        # A categorical column has no coefficient, so it is paired with each other column directly.
        grouped = np.flatnonzero(self._widths > 1)
        for column in grouped[:affordable].tolist():
            surprise = self._surprise(frozenset([column]))
            if surprise.max() > 2 * self._significant - math.log(_RISK):
                yield self._starts[[column, int(surprise.argmax())]].tolist(), True

    def _parities_in_cells(self, columns: Columns) -> Iterator[Parity]:
        """What has no weight at low levels is often a parity once the known columns are fixed."""
        if not columns:
            return
        bits = np.setdiff1d(self._free[self._space.group_of[self._free] < 0], self.bits(columns))
        cell_of = self._cell_of(columns)
        cells, counts = np.unique(cell_of, return_counts=True)
        # A cell that a parity halves has fewer rows than the others.
        order = np.argsort(counts, kind="stable")
        for cell in cells[order[counts[order] > len(bits)][:_ELIMINATED_CELLS]]:
            rows = self._rows[cell_of == cell]
            narrow = [each for each in exact_parities(rows, len(rows), bits) if len(each.bits) < MOST_BITS]
            yield from narrow[:_FEWEST_SEEDS]

    def _joined(self, columns: Columns, more: Sequence[int]) -> Columns:
        for column in more:
            if self._fits(columns | {column}):
                columns |= {column}
        return columns

    def _fits(self, columns: Columns) -> bool:
        """Whether the table is small enough, and no parity that is already known lies inside it."""
        if self._cells(columns) > 1 << MOST_BITS:
            return False
        if self._tied.isdisjoint(columns):
            return True
        last = np.isin(np.arange(self._space.n), self.bits(columns))
        return not last[reduced(self._parities, np.argsort(last, kind="stable"))[-1].bits[0]]

    def _grown(self, columns: Columns, patience: int) -> Columns:
        """Add the most surprising column while it is significant, and `patience` times when it is not."""
        while True:
            surprise = self._surprise(columns)
            ranked = np.argsort(-surprise, kind="stable")[: 2 * MOST_BITS].tolist()
            column = next((at for at in ranked if surprise[at] > 0 and self._fits(columns | {at})), None)
            if column is None or (surprise[column] < self._significant and (patience := patience - 1) < 0):
                return columns
            columns |= {column}

    def _confirmed(self, columns: Columns) -> Columns:
        """Drop the columns that look uniform given the others, the least surprising first."""
        while columns:
            least, column = min((self._surprise(columns - {each}, each)[0], each) for each in columns)
            if least >= self._significant:
                break
            columns -= {column}
        return columns

    def _pruned(self, columns: Columns) -> Columns:
        """Drop columns while that shortens the description of the rows."""
        while columns:
            smaller = max((columns - {column} for column in sorted(columns)), key=self._saving)
            if self._saving(smaller) < self._saving(columns):
                break
            columns = smaller
        return columns

    def _saving(self, columns: Columns) -> float:
        counts = np.unique(self._cell_of(columns), return_counts=True)[1].astype(np.float64)
        return best_cut(counts, self._cells(columns))[1] - len(columns) * math.log(len(self._starts))

    def _cells(self, columns: Columns) -> int:
        return math.prod(self._sizes[list(columns)].tolist())

    def _cell_of(self, columns: Columns) -> Ints:
        cell = np.zeros(len(self._rows), np.int64)
        for column in columns:
            cell *= self._sizes[column]
            cell += self._values(column)
        return cell

    def _values(self, column: int) -> Ints:
        if column not in self._value_cache:
            bits = self._rows[:, self._starts[column] :][:, : self._widths[column]]
            values = bits.argmax(axis=1) if bits.shape[1] > 1 else bits[:, 0].astype(np.int64)
            self._value_cache[column] = values
        return self._value_cache[column]

    def _surprise(self, columns: Columns, only: int | None = None) -> Floats:
        """For each column, or for `only`: about -ln p of the test that it is uniform in every cell.

        The evidence is the chi-square over all cells or, for a bit, that of the single most lopsided cell.
        """
        tested = slice(None) if only is None else slice(only, only + 1)
        widths, sizes = self._widths[tested], self._sizes[tested]
        first = self._starts[tested][0]
        words = self._rows.view(np.uint64)[:, first // 8 : -(-(first + widths.sum()) // 8)]
        counts, ones = _sums_by_cell(words, self._cell_of(columns))
        if not len(counts):
            return np.zeros(len(widths))
        expected = counts[:, None] / np.repeat(sizes, widths).astype(np.float32)
        deviations = (ones[:, first % 8 :][:, : widths.sum()] - expected) ** 2 / expected
        offsets = np.cumsum(widths) - widths
        chi_square = np.add.reduceat(deviations.sum(axis=0, dtype=np.float64), offsets) * sizes / widths
        freedom = len(counts) * (sizes - 1)
        ratio = np.maximum(1, chi_square / freedom)
        lopsided = deviations.max(axis=0)[offsets] * (widths == 1) - math.log(len(counts))
        surprise = np.maximum(freedom * (ratio - 1 - np.log(ratio)) / 2, lopsided)
        if only is None:
            surprise[list(columns)] = 0
        return surprise


def _sums_by_cell(words: np.ndarray, cell_of: Ints) -> tuple[np.ndarray, np.ndarray]:
    """The rows, and each bit's ones, in each cell of two rows or more. `words` holds a byte per bit."""
    order = np.argsort(cell_of.astype(np.min_scalar_type(cell_of.max())), kind="stable")
    counts = np.diff(np.flatnonzero(np.diff(cell_of[order], prepend=-1, append=-1)))
    order, counts = order[np.repeat(counts > 1, counts)], counts[counts > 1]
    starts = np.cumsum(counts) - counts
    # Eight bits are added at once, in runs short enough that no byte overflows.
    runs = np.union1d(starts, np.arange(0, len(order), _BYTE))
    partial = np.add.reduceat(words[order], runs).view(np.uint8)
    ones = np.add.reduceat(partial, np.searchsorted(runs, starts), dtype=np.float32)
    return counts.astype(np.float32), ones
