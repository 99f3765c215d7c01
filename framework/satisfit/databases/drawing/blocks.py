"""Drawing related tables, parents first. A large draw is a row of independent blocks, so memory stays flat.

Short tables are drawn once and are common to all blocks. Each block has its own share of the others, and its
own random stream, so the rows do not depend on who draws which block.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property

from satisfit.base.arrays import Ints, Rng
from satisfit.base.seeds import stream
from satisfit.databases.drawing.completing import Check
from satisfit.databases.drawing.rows import DrawnTable
from satisfit.databases.families.plans import Plan
from satisfit.databases.families.related import Related
from satisfit.databases.layout import Link
from satisfit.plugin.registry import Registry

BLOCK_ROWS = 250_000
_COMMON_ROWS = 5000
"""A table that is no longer would leave each block too few parents to choose among."""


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
        scaled = {name: max(1, round(plan.size * self.scale)) for name, plan in self.plans.items()}
        return scaled | {name: self.plans[name].size for name in self.fixed}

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
        links = [link for link in plan.links if link.parent not in common or link == plan.owner]
        apart = {*plan.counters, *plan.texts, *(own for link in links for own in link.columns)}
        return any(not apart & set(key) for key in plan.uniques)

    @cached_property
    def blocks(self) -> int:
        sizes = [self.sizes[name] for name in self.tables(1)]
        if not sizes or any(self._must_be_whole(name, self.common) for name in self.tables(1)):
            return 1
        return min(math.ceil(sum(sizes) / BLOCK_ROWS), *sizes)

    @cached_property
    def _common_rows(self) -> Related:
        return self._draw(self.tables(0), Related(), stream(self.seed, "common"), 0, 1)

    def tables(self, number: int) -> list[str]:
        """Those whose rows belong to this block."""
        return [name for name in self.plans if (name in self.common) == (number == 0)]

    def block(self, number: int) -> Related:
        """Block 0 has the common tables, and the others count from 1. Discarded rows are not `chosen`."""
        if not number:
            return self._common_rows
        data = Related(*(dict(getattr(self._common_rows, own.name)) for own in fields(Related)))
        data.counts = {link: self._share(link, counts, number - 1) for link, counts in data.counts.items()}
        rng = stream(self.seed, "block", str(number - 1))
        return self._draw(self.tables(number), data, rng, number - 1, self.blocks)

    def _share(self, link: Link, counts: Ints, number: int) -> Ints:
        """Of a common parent's children, those in this block. A family is not split."""
        shifts = stream(self.seed, "share", str(link)).permutation(len(counts)) % self.blocks
        if link == self.plans[link.table].owner:
            return counts * (shifts == number)
        return (counts * (number + 1) + shifts) // self.blocks - (counts * number + shifts) // self.blocks

    def _draw(self, names: Sequence[str], data: Related, rng: Rng, number: int, blocks: int) -> Related:
        tables = []
        for name in names:
            size = self.sizes[name] * (number + 1) // blocks - self.sizes[name] * number // blocks
            # Each block has its own range of row numbers, with room for larger families than usual.
            room = 2 * self.sizes[name] // blocks + 1000
            checks = self.checks.get(name, ())
            rows = DrawnTable(self.plans[name], data, rng, size, number * room, room, checks)
            if rows.plan.drawn:
                rows.draw(self.registry)
                tables.append(rows)
            else:
                rows.keep(self.scale)
        for rows in tables:
            rows.close_cycles()
        _settle(tables)
        return data


def _needs(plan: Plan) -> set[str]:
    return {link.parent for link in plan.links} | {total.link.table for total in plan.sums}


def _settle(tables: Sequence[DrawnTable]) -> None:
    """Fill in what follows from children, and discard the rows that then break a rule, until none does."""
    present, left = {rows.plan.name for rows in tables}, None
    while left != (left := sum(rows.alive.sum() for rows in tables)):
        # A total may read a copy of another total.
        for _ in tables:
            changed = [rows.add_totals() for rows in reversed(tables)]
            for rows in tables:
                rows.add_late_copies()
            if not any(changed):
                break
        for rows in tables:
            rows.discard_broken(present)
