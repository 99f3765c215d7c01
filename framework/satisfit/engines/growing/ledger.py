"""What a constraint is worth, in nats, as measured on the rows and on draws from the rest of the rule."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from satisfit.base.arrays import Bools
from satisfit.base.errors import EmptySetError, TooHardError
from satisfit.conditions import Condition, Constraint, holds
from satisfit.data.table import Table
from satisfit.rules.policy import Policy
from satisfit.rules.proposers import Draw

FEWEST_DRAWS = 100
_MOST_LEAK = 0.25
"""A constraint may be broken by this share of the rows that would break it by chance. More is mere skew."""
_FITTED_PRICE, _FITTED_SHARE = 2.0, 0.3
"""What a rejected row costs a fitted constraint, and the share of its length that counts in a revision.

Fitted weights are best cut a little inside the rows, and overfit by far less than it takes to write them.
"""
_MOST_REFUSALS = 3
_REMEMBERED_CELLS = 30_000_000


class Pool:
    """A table, and the sets of its rows that obey constraints, as integers with a bit for each row."""

    def __init__(self, table: Table, rule: Sequence[Constraint] = ()) -> None:
        self.table, self.everything = table, (1 << len(table)) - 1
        self._by_column = replace(
            table, codes=np.asfortranarray(table.codes), numbers=np.asfortranarray(table.numbers)
        )
        self._obeying: dict[Condition, int] = {}
        self.rule = tuple(rule)
        """That from which the rows were drawn."""
        self.depth: float | None = None

    def __len__(self) -> int:
        return len(self.table)

    def obeying(self, constraints: Iterable[Constraint]) -> int:
        rows = self.everything
        for constraint in constraints:
            if (own := self._obeying.get(constraint.condition)) is None:
                own = self.set_of(holds(constraint.condition, self._by_column))
                self._obeying[constraint.condition] = own
            rows &= own
        return rows

    @staticmethod
    def set_of(mask: Bools) -> int:
        return int.from_bytes(np.packbits(mask, bitorder="little").tobytes(), "little")

    def mask(self, rows: int) -> Bools:
        packed = np.frombuffer(rows.to_bytes(len(self) // 8 + 1, "little"), np.uint8)
        return np.unpackbits(packed, count=len(self), bitorder="little").view(bool)

    def weight(self, rows: int) -> float:
        return float(self.table.weights @ self.mask(rows)) if rows else 0.0


class Ledger:
    """The rows, and draws from any rule. `given` holds in every draw."""

    def __init__(
        self,
        rows: Table,
        draw: Draw,
        given: Sequence[Constraint],
        *,
        size: int,
        most_junk: float,
        most_redraws: int,
        keep_undrawable: bool,
    ) -> None:
        self._most_junk, self.most_redraws, self.keep_undrawable = most_junk, most_redraws, keep_undrawable
        self.beyond_draws = False
        """The source of draws refuses the rule as it stands."""
        self.rows, self.total, self.size = Pool(rows), rows.total, size
        self._draw, self._given = draw, tuple(given)
        self._pools: dict[frozenset[Condition], Pool | None] = {}
        self._most_pools = max(2, _REMEMBERED_CELLS // (size * max(1, len(rows.schema.columns))))
        self.undrawable: set[Condition] = set()
        """Constraints that are kept, though too few draws could be found that obey them."""
        self.claims: dict[Condition, float] = {}
        """The evidence that proposers gave, which may rest on less than the reference does."""
        self.fitted: set[str | None] = set()
        """The kinds that have come in a fitted `Revision`."""
        self._refusals = 0

    def refuse(self) -> bool:
        """Note that the source of draws turned a constraint away, and say whether the rule is now `full`."""
        self._refusals += 1
        return self.full

    @property
    def full(self) -> bool:
        return self._refusals >= _MOST_REFUSALS

    def draw(self, rule: Sequence[Constraint], count: int) -> Table:
        return self._draw([*self._given, *(c for c in rule if c.condition not in self.undrawable)], count)

    def pool(self, rule: Sequence[Constraint], count: int | None = None) -> Pool | None:
        """Draws from the rule, or None if it is beyond the source of draws."""
        key, count = frozenset(c.condition for c in rule) - self.undrawable, count or self.size
        found = self._pools.get(key)
        if key not in self._pools or (found is not None and FEWEST_DRAWS <= len(found) < count / 4):
            try:
                found = Pool(self.draw(rule, count), rule)
            except (TooHardError, EmptySetError):
                found = None
        self._pools.pop(key, None)
        self._pools[key] = found
        if len(self._pools) > self._most_pools:
            del self._pools[next(iter(self._pools))]
        return found

    def exceptions(self, broken: float) -> float:
        """Naming the rows that a rule rejects."""
        return Policy().exceptions_length(broken, self.total)

    def rejected(self, rule: Iterable[Constraint]) -> float:
        return self.rows.weight(self.rows.everything ^ self.rows.obeying(rule))

    def _most_rejected(self, fitted: bool) -> float:
        """A fit has a reserve. The bans and quotas that it implies come first, and may use up the rest."""
        return self._most_junk * self.total * (1.5 if fitted else 1)

    def gain(self, new: Sequence[Constraint], pool: Pool, draws: int, rows: int) -> float:
        """The log-likelihood that `new` adds, given the `draws` and the `rows` that the others leave.

        The share of draws that it cuts is taken one standard error low, since it was chosen for being high.
        """
        left = draws.bit_count()
        hits = left - (draws & pool.obeying(new)).bit_count()
        if not hits:
            return 0.0
        rejected = self.rows.weight(self.rows.everything ^ rows)
        broken, inside = self.rows.weight(rows & ~self.rows.obeying(new)), self.total - rejected
        allowed = min(self._most_junk / 2 * len(new), _MOST_LEAK * hits / left) * inside
        fitted = new[0].kind in self.fitted
        if broken > min(allowed, max(0.0, self._most_rejected(fitted) - rejected)):
            return -math.inf
        cut = (hits - math.sqrt(hits * (1 - hits / left))) / (left + 1)
        naming = self.exceptions(rejected + broken) - self.exceptions(rejected)
        straying = broken * self._depth(pool) if broken and not fitted else 0.0
        return -(inside - broken) * math.log1p(-cut) - naming - straying

    def _depth(self, pool: Pool) -> float:
        """The nats, at least, that a row of the pool's rule loses if it is junk, and so from anywhere."""
        if pool.depth is None:
            free = self.pool([])
            pool.depth = math.log((len(free) + 1) / (free.obeying(pool.rule).bit_count() + 1)) if free else 0
        return pool.depth

    def pays(self, constraint: Constraint, pool: Pool, draws: int, rows: int) -> bool:
        """Whether it should stay in the rule, given the `draws` and the `rows` that the others leave."""
        if constraint.kind not in self.fitted:
            return self.gain([constraint], pool, draws, rows) > constraint.length
        cut = (draws & ~pool.obeying([constraint])).bit_count() / (draws.bit_count() + 1)
        broken = self.rows.weight(rows & ~self.rows.obeying([constraint]))
        return -self.total * math.log1p(-cut) - _FITTED_PRICE * broken > constraint.length

    def measured(self, constraint: Constraint, pool: Pool, draws: int) -> Constraint:
        """With its evidence: how many of the rows would break it, if they were like these draws."""
        cut = (draws & ~pool.obeying([constraint])).bit_count() / max(1, draws.bit_count())
        return replace(constraint, evidence=self.total * cut)

    def saving(
        self, before: Sequence[Constraint], after: Sequence[Constraint], *, fitted: bool = False
    ) -> float:
        """The nats by which `after` describes itself and the rows more briefly than `before` does.

        The ratio of their sizes is that of the shares which their intersection has in each.
        """
        shares, (price, charged) = [], (_FITTED_PRICE, _FITTED_SHARE) if fitted else (math.inf, 1.0)
        for own, other in ((before, after), (after, before)):
            pool, known = self.pool(own), {c.condition for c in own}
            if pool is None or len(pool) < FEWEST_DRAWS:
                return -math.inf
            common = pool.obeying(c for c in other if c.condition not in known).bit_count()
            shares.append((common + 1) / (len(pool) + 1))
        rejected = self.rejected(before), self.rejected(after)
        if rejected[1] > max(rejected[0], self._most_rejected(fitted)):
            return -math.inf
        then, now = (min(self.exceptions(rows), price * rows) if rows else 0.0 for rows in rejected)
        smaller = (self.total - max(rejected)) * math.log(shares[1] / shares[0])
        return smaller + then - now + charged * (length(before) - length(after))


def length(constraints: Iterable[Constraint]) -> float:
    return sum(constraint.length for constraint in constraints)
