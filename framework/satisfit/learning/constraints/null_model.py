"""How often chance would break a constraint, where chance is the table's own columns shuffled apart."""

from collections.abc import Sequence
from functools import cached_property

from satisfit.conditions import Condition, Determines, Iff, Requires, holds, meets
from satisfit.engines.growing.pools import Pool
from satisfit.engines.growing.scoring import Rule, conditions
from satisfit.learning.constraints.shuffling import Shuffler, equality_of

_DRAWS, _TRIALS, _CASE_TRIALS = 10_000, 2500, 500
"""Independent draws; rows in which one column is moved; and those for a rare case."""
_KEPT_POOLS, _THINNEST = 12, 3
"""A column's last few pools of trials serve a longer rule too, while one trial in three obeys that."""
_FEW_BREAKS, _RARE_CASE = 40, 0.1
"""With fewer breaks than this, a constraint on so rare a case is tried again on that case's rows alone."""


class ShuffledModel:
    """A `NullModel`. Beside a rule, it moves one column of real rows at a time, as far as that allows."""

    def __init__(self, shuffler: Shuffler) -> None:
        self.shuffler, self._columns = shuffler, shuffler.columns_of
        self._pools: dict[str, list[Pool]] = {}

    @cached_property
    def free(self) -> Pool:
        return Pool(self.shuffler.draw((), _DRAWS))

    def prepare(self, rule: Rule, block: Rule = ()) -> bool:
        return len(block) < 2

    def breaks(self, new: Rule, rule: Rule) -> tuple[int, float]:
        rule = [other for other in rule if not any(self._hides(other.condition, c.condition) for c in new)]
        names = list(dict.fromkeys(name for each in new for name in self._columns(each.condition)))
        if self._ties(rule, names):
            broken, tried = self.breaks_on_moving(names, new, rule)
            few = 0 < broken < _FEW_BREAKS
        else:
            broken, tried, rule = self.free.breaking(new).bit_count(), len(self.free), ()
            few = broken < _FEW_BREAKS
        return (few and len(new) == 1 and self._breaks_in_case(new[0].condition, rule)) or (broken, tried)

    def breaks_on_moving(self, names: Sequence[str], new: Rule, rule: Rule) -> tuple[int, int]:
        """Among rows that obey the rule, and in which one of these columns was moved."""
        broken = tried = 0
        for name in names:
            pool = self._moved(name, rule)
            broken += (pool.left_by(rule) & pool.breaking(new)).bit_count()
            tried += pool.left_by(rule).bit_count()
        return broken, tried

    def _moved(self, name: str, rule: Rule) -> Pool:
        stated, earlier = conditions(rule), self._pools.setdefault(name, [])
        for pool in reversed(earlier):
            if not pool.rule <= stated:
                continue
            # A new equality would leave only the trials that changed nothing.
            pinned = any(name in self._columns(each) and equality_of(each) for each in stated - pool.rule)
            if not pinned and pool.left_by(rule).bit_count() * _THINNEST >= _TRIALS:
                return pool
        trials = self.shuffler.moved(name, self.shuffler.pick(rule, _TRIALS), rule)
        earlier[:] = [*earlier[-_KEPT_POOLS:], Pool(trials, rule)]
        return earlier[-1]

    def _breaks_in_case(self, condition: Condition, rule: Rule) -> tuple[int, float] | None:
        """From the rows that meet a rare premise. The trials stand for many more of all rows."""
        if not isinstance(condition, Requires):
            return None
        shuffler = self.shuffler
        case = shuffler.obeying(rule) & meets(condition.premise, shuffler.rows)
        names = [name for name in self._columns(condition) if name not in self._columns(condition.premise)]
        share = float(shuffler.rows.weights @ case) / shuffler.rows.total
        if not names or not 0 < share < _RARE_CASE:
            return None
        trials = (shuffler.moved(name, shuffler.pick(rule, _CASE_TRIALS, case), rule) for name in names)
        return sum(int((~holds(condition, rows)).sum()) for rows in trials), _CASE_TRIALS * len(names) / share

    def _ties(self, rule: Rule, names: Sequence[str]) -> bool:
        """Whether a chain of constraints leads from one of these columns to another."""
        groups = [self._columns(constraint.condition) for constraint in rule]
        for start in names[:-1]:
            reached = {start}
            while more := {n for group in groups if reached.intersection(group) for n in group} - reached:
                reached |= more
            if len(reached.intersection(names)) > 1:
                return True
        return False

    def _hides(self, condition: Condition, other: Condition) -> bool:
        """Whether it may leave the other, an equality, so little room that no shuffle breaks that."""
        equality = equality_of(other)
        if equality is None or equality_of(condition) or isinstance(condition, Determines | Iff):
            return False
        return len(set(self._columns(condition)).intersection(self._columns(equality))) > 1
