"""Drawing related tables, parents first. A large draw is a row of independent blocks, so memory stays flat.

Short tables are drawn once and are common to all blocks. Each block has its own share of the others, and its
own random stream, so the rows do not depend on who draws which block.
"""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property

from satisfit.base.arrays import Ints, Rng
from satisfit.base.errors import SatisfitError
from satisfit.base.seeds import stream
from satisfit.base.text import printable
from satisfit.databases.drawing.completing import Check
from satisfit.databases.drawing.rows import Rows
from satisfit.databases.families.plans import Plan
from satisfit.databases.families.related import Related
from satisfit.databases.layout import Link
from satisfit.plugin.registry import Registry

BLOCK_ROWS = 250_000
_COMMON_ROWS = 5000
"""A table that is no longer would leave each block too few parents to choose among."""
_NOTICED_LOSS = 0.01
"""Of a table's rows, the share that may be discarded without a word."""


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

    def tables(self, number: int) -> list[str]:
        """Those whose rows belong to this block."""
        return [name for name in self.plans if (name in self.common) == (number == 0)]

    def block(self, number: int) -> Related:
        """Block 0 has the common tables, and the others count from 1. Discarded rows are not `chosen`."""
        if not number:
            return self._common_rows
        number -= 1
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
        _settle(tables)
        return data


def _needs(plan: Plan) -> set[str]:
    return {link.parent for link in plan.links} | {total.link.table for total in plan.sums}


def _settle(tables: Sequence[Rows]) -> None:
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


def report_losses(lost: Mapping[str, int], drawn: Mapping[str, int]) -> None:
    for name, count in lost.items():
        words = f"{count:,} rows of table {printable(name)} were discarded: no cells were found that keep"
        if count and not drawn[name]:
            raise SatisfitError(
                f"all {words} its keys, CHECKs and rules. Try a larger --scale, or see: satisfit show"
            )
        if count > max(1, _NOTICED_LOSS * drawn[name]):
            warnings.warn(f"{words} its keys, CHECKs and rules.", stacklevel=2)
