"""Drawing related tables, parents first. A large draw is a row of independent blocks, so memory stays flat.

Short tables are drawn once and are common to all blocks. Each block has its own share of the others, and its
own random stream, so the rows do not depend on who draws which block.
"""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property

import numpy as np

from satisfit.base.arrays import Ints, Rng
from satisfit.base.errors import SatisfitError
from satisfit.base.seeds import stream
from satisfit.base.text import printable
from satisfit.databases.drawing.completing import Check
from satisfit.databases.drawing.rows import Rows
from satisfit.databases.families.plans import Plan
from satisfit.databases.families.related import Related, Total
from satisfit.databases.families.series import Frame
from satisfit.databases.layout import Link
from satisfit.plugin.registry import Registry

BLOCK_ROWS = 250_000
_COMMON_ROWS = 5000
"""A table that is no longer would leave each block too few parents to choose among."""
_NOTICED_LOSS = 0.01
"""Of a table's rows, the share that may be discarded without a word."""


@dataclass(frozen=True)
class Block:
    frames: dict[str, Frame]
    lost: dict[str, int]
    """By table, the rows for which no valid cells were found."""


@dataclass
class Drawing:
    plans: Mapping[str, Plan]
    scale: float
    seed: int
    registry: Registry
    checks: Mapping[str, Sequence[Check]] = field(default_factory=dict)

    @cached_property
    def fixed(self) -> set[str]:
        """The tables whose size does not follow the scale."""
        return {name for name, plan in self.plans.items() if plan.kept or not plan.size}

    @cached_property
    def sizes(self) -> dict[str, int]:
        plans = self.plans.items()
        return {
            name: own.size if name in self.fixed else max(1, round(own.size * self.scale))
            for name, own in plans
        }

    @cached_property
    def common(self) -> set[str]:
        """A common table needs its parents, and the children that it sums, to be common too."""
        if sum(self.sizes.values()) <= BLOCK_ROWS:
            return self.fixed
        common = {name for name, size in self.sizes.items() if size <= _COMMON_ROWS}
        while True:
            closed = common | {name for name in self.plans if self._must_be_whole(name, common)}
            for _ in self.plans:
                closed = self.fixed | {name for name in closed if _needs(self.plans[name]) <= closed}
            if closed <= common:
                return closed
            common = closed

    def _must_be_whole(self, name: str, common: set[str]) -> bool:
        """Whether rows of two blocks could agree in a key."""
        plan = self.plans[name]
        apart = {
            own
            for link in plan.links
            if link.parent not in common or link == plan.owner
            for own in link.columns
        }
        apart |= {*plan.counters, *plan.texts}
        return any(not apart & set(key) for key in plan.uniques)

    @cached_property
    def blocks(self) -> int:
        split = {name: size for name, size in self.sizes.items() if name not in self.common}
        if not split or any(self._must_be_whole(name, self.common) for name in split):
            return 1
        return min(math.ceil(sum(split.values()) / BLOCK_ROWS), *split.values())

    @cached_property
    def _common_rows(self) -> Related:
        sizes = {name: size for name, size in self.sizes.items() if name in self.common}
        return self._draw(sizes, Related(), stream(self.seed, "common"), 0, 1)

    def first(self) -> Block:
        """The common tables that are drawn. Reference tables are the caller's to write."""
        return _block(
            self._common_rows, [name for name, own in self.plans.items() if own.drawn and name in self.common]
        )

    def block(self, number: int) -> Block:
        data, names = self.related(number), [name for name in self.plans if name not in self.common]
        return _block(data, names)

    def related(self, number: int) -> Related:
        """A block with the common tables, and with the rows that were discarded."""
        common, blocks = self._common_rows, self.blocks
        data = Related(*(dict(getattr(common, own.name)) for own in fields(Related)))
        for link, counts in common.counts.items():
            data.counts[link] = self._share(link, counts, number)
        split = {name: size for name, size in self.sizes.items() if name not in self.common}
        sizes = {
            name: size * (number + 1) // blocks - size * number // blocks for name, size in split.items()
        }
        return self._draw(sizes, data, stream(self.seed, "block", str(number)), number, blocks)

    def _share(self, link: Link, counts: Ints, number: int) -> Ints:
        """Of a common parent's children, those in this block. A family is not split."""
        shifts = stream(self.seed, "share", str(link)).permutation(len(counts)) % self.blocks
        if link == self.plans[link.table].owner:
            return counts * (shifts == number)
        return (counts * (number + 1) + shifts) // self.blocks - (counts * number + shifts) // self.blocks

    def _draw(self, sizes: Mapping[str, int], data: Related, rng: Rng, number: int, blocks: int) -> Related:
        tables = []
        for name, size in sizes.items():
            # Each block has its own range of row numbers, with room for larger families than usual.
            room = 2 * self.sizes[name] // blocks + 1000
            rows = Rows(self.plans[name], data, rng, size, number * room, room, self.checks.get(name, ()))
            if rows.plan.drawn:
                rows.draw(self.registry)
                tables.append(rows)
            else:
                rows.keep(self.scale)
        for rows in tables:
            rows.close_cycles()
        settle(tables, data)
        return data


def _needs(plan: Plan) -> set[str]:
    sums = [
        *plan.totals.values(),
        *(own for own in plan.features.values() if isinstance(own, Total) and own.factors),
    ]
    return {link.parent for link in plan.links} | {total.link.table for total in sums}


def settle(tables: Sequence[Rows], data: Related) -> None:
    """Fill in what follows from children, and discard the rows that then break a rule, until none does."""
    before = None
    while before != (left := [int(data.chosen[rows.plan.name].sum()) for rows in tables]):
        before = left
        for rows in reversed(tables):
            rows.add_totals()
        if sum(rows.add_late_copies() for rows in tables):
            for rows in reversed(tables):
                rows.add_totals()
        for rows in tables:
            rows.discard_broken({own.plan.name for own in tables})


def _block(data: Related, names: Sequence[str]) -> Block:
    rows = {name: np.flatnonzero(data.chosen[name]) for name in names}
    frames = {
        name: {own: cells.take(rows[name]) for own, cells in data.frames[name].items()} for name in names
    }
    return Block(frames, {name: data.size(name) - len(rows[name]) for name in names})


def report_losses(lost: Mapping[str, int], drawn: Mapping[str, int]) -> None:
    for name, count in lost.items():
        words = f"{count:,} rows of table {printable(name)} were discarded: no cells were found that keep"
        if count and not drawn[name]:
            raise SatisfitError(
                f"all {words} its keys, CHECKs and rules. Try a larger --scale, or see: satisfit show"
            )
        if count > max(1, _NOTICED_LOSS * drawn[name]):
            warnings.warn(f"{words} its keys, CHECKs and rules.", stacklevel=2)
