"""A null model that is known by a function which draws from it, and which may refuse a rule."""

from collections.abc import Sequence

from satisfit.base.errors import EmptySetError, TooHardError
from satisfit.conditions import Condition
from satisfit.data.table import Table
from satisfit.engines.growing.pools import Pool
from satisfit.engines.growing.scoring import Offer, Rule, conditions, joined
from satisfit.rules.proposers import Draw

_FEWEST_DRAWS, _THINNEST = 100, 16
"""Draws serve a longer rule until fewer than 100 obey it, or one in 16. Noise would then pick the order."""
_STRONG, _STRONG_DRAWS = 0.2, 2000
"""So few draws are enough to confirm a constraint that cuts this share of them."""
_REMEMBERED_CELLS = 30_000_000


class DrawnModel:
    """It takes `size` draws at a time. `given` holds in all of them."""

    def __init__(self, rows: Table, draw: Draw, given: Rule, size: int) -> None:
        self._draw, self._given, self._size, self._total = draw, given, size, rows.total
        self._pools: dict[frozenset[Condition], Pool | None] = {}
        self._most_pools = max(2, _REMEMBERED_CELLS // (size * max(1, len(rows.schema.columns))))
        self.current = Pool(rows[:0])
        """The draws that were last prepared."""
        self.undrawable: set[Condition] = set()
        """Constraints that are kept, though too few draws could be found that obey them."""

    def draw(self, rule: Rule, count: int) -> Table:
        return self._draw([*self._given, *(c for c in rule if c.condition not in self.undrawable)], count)

    def pool(self, rule: Rule, count: int | None = None) -> Pool | None:
        """Draws from the rule, or None if the function refuses it."""
        key, count = conditions(rule), count or self._size
        found = self._pools.get(key)
        if key not in self._pools or (found is not None and _FEWEST_DRAWS <= len(found) < count / 4):
            try:
                found = Pool(self.draw(rule, count), rule)
            except (TooHardError, EmptySetError):
                found = None
        self._pools.pop(key, None)
        self._pools[key] = found
        if len(self._pools) > self._most_pools:
            del self._pools[next(iter(self._pools))]
        return found

    @property
    def free(self) -> Pool | None:
        return self.pool([])

    def prepare(self, rule: Rule, block: Rule = ()) -> bool:
        if not self.undrawable.isdisjoint(conditions(block)):
            return False
        strong = len(block) == 1 and (block[0].evidence or 0) > _STRONG * self._total
        pool = self.pool(rule, min(self._size, _STRONG_DRAWS) if strong else None)
        if strong and pool and pool.share(block) > 1 - _STRONG / 2:
            pool = self.pool(rule)
        if not pool:
            return False
        self.current = pool
        return self._are_enough(pool.obeying(block) if len(block) > 1 else pool.everything)

    def _are_enough(self, draws: int) -> bool:
        return draws.bit_count() >= max(_FEWEST_DRAWS, len(self.current) / _THINNEST)

    def breaks(self, new: Rule, rule: Rule) -> tuple[int, float]:
        if not self._are_enough(left := self.current.left_by(rule)):
            return 0, 0
        return (left & self.current.breaking(new)).bit_count(), left.bit_count()

    def bearable(self, rule: Rule, offers: Sequence[Offer]) -> int:
        """How many of the offers can join the rule: all, or the first half, quarter..., or none.

        If draws run short with the first alone, it joins, and is left out of the draws from then on.
        """
        taken = len(offers)
        while (pool := self.pool(joined(rule, *offers[:taken]))) is None or len(pool) < _FEWEST_DRAWS:
            if taken > 1:
                taken //= 2
                continue
            if pool is not None:
                self.undrawable |= conditions(offers[0])
                del self._pools[pool.rule]
            return int(pool is not None)
        return taken
