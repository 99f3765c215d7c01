"""The rule that explains the answers so far, and the next questions. All of it follows from the answers."""

import math
from dataclasses import replace

import numpy as np

from satisfit.base.arrays import Bools
from satisfit.base.seeds import stream
from satisfit.conditions import Compare, Constraint, Number, Value, columns_of
from satisfit.data.split import thinned
from satisfit.data.table import Table
from satisfit.learning.contest import Rows
from satisfit.learning.context import Context
from satisfit.learning.patterns import BOUND_NATS, all_of
from satisfit.learning.refining.answers import Answers
from satisfit.learning.refining.explaining import Explainer, broken, first_copies, rejected
from satisfit.learning.refining.questions import Questions
from satisfit.models.model import Model

_DOUBT = 0.1
"""A new rule is expected to be wrong about this share of its own rows, until they have been asked about."""
_CLOSING = 0.07
"""The part of the budget that is kept for checking the final rule."""
_MOST_TRUSTED = 3000
"""Of the user's rows. More would slow each batch down, and the answers correct what they would have."""
_FRESH_FITS = 3
"""On resuming, as each search for an explanation builds on the last."""
_TO_TIDY, _TO_SETTLE, _TO_SETTLE_EACH = 200, 600, 15
"""The answers in a row that a rule must foresee before it is shortened, and before it may have settled: in
all, and for each constraint. Then it is wrong about under 1 in 200 such questions (the rule of three)."""


class Loop:
    """The rows that `first`, which `learn` made, accepts are trusted. Its other rows are asked about."""

    def __init__(self, first: Model, parts: Rows, known: Answers, context: Context) -> None:
        self.parts, self.known, self.rng = parts, known, stream(context.seed, "refine", str(len(known)))
        self.required, accepted = context.required, first.predict(parts.training)
        given = {each.condition for each in self.required}
        learned = [each for each in first.distribution.statements() if each.condition not in given]
        self.trusted = thinned(parts.training[accepted], _MOST_TRUSTED)
        self.suspects = parts.training[~accepted]
        self.explainer = Explainer(learned, parts.training, context, self.rng)
        self.foreseen, self.missed, self.settled = 0, 0.0, False
        """The answers in a row that were foreseen; the held-out rows that were asked about."""
        self._batch: dict[str, Table] = {}
        self._surprises = {"draws": _DOUBT}
        """For each source of questions, the share of its recent answers that were not foreseen."""
        self.rule = self.explainer.rule
        recent = min(len(known) // 2, 2 * _TO_SETTLE)
        for _ in range(_FRESH_FITS if known else 1):
            self.rule = self.explainer.explain(*self.labelled(len(known) - recent), thorough=True)
        self.update(recent)

    def labelled(self, count: int) -> tuple[Table, Bools]:
        """The trusted rows and the first `count` answers. The last word on a row stands."""
        rows = Table.concatenate([self.trusted, self.known.rows[:count]])
        valid = np.append(np.ones(len(self.trusted), bool), self.known.valid[:count])
        last = len(rows) - 1 - first_copies(rows[::-1])[::-1]
        last = last[~rejected(self.required, rows[last])]
        return Table.of(rows.schema, rows.codes[last], rows.numbers[last]), valid[last]

    def questions(self, batch: int, left: int) -> Table:
        """The user's rows that the rule rejects come first; those that were held out, only at the end.

        The rule has settled once it has foreseen many answers in a row, and no test of it is owed.
        """
        rows, valid = self.labelled(len(self.known))
        questions = Questions(self.rule, self.required, self.trusted, rows, valid, self.rng)
        count, last = min(batch, left), left <= batch
        self._batch = questions.choose(count, self._surprises, closing=left <= len(self.known) * _CLOSING)
        others = Table.concatenate(list(self._batch.values()))
        steady = self.foreseen >= max(_TO_SETTLE, _TO_SETTLE_EACH * len(self.rule))
        self.settled = steady and not questions.owed
        own = self.suspects
        if last or self.settled:
            own = self.parts.every[rejected(self.rule, self.parts.every)]
        own = own[~np.isin(own.keys(), self.known.rows.keys()) & ~rejected(self.required, own)]
        own = own[: math.ceil(count / 2)]
        self.missed += self.parts.verdict[np.isin(self.parts.verdict.keys(), own.keys())].total
        others = others[self.rng.permutation(np.flatnonzero(~np.isin(others.keys(), own.keys())))]
        return own if self.settled else Table.concatenate([own, others])[:count]

    def update(self, count: int) -> None:
        """Take in the last `count` answers."""
        start, tidy = len(self.known) - count, self.foreseen >= _TO_TIDY
        rows = self.known.rows[start:]
        surprising = rows.keys()[rejected(self.rule, rows) == self.known.valid[start:]]
        for source, own in self._batch.items():
            share = np.isin(own.keys(), surprising).sum() / max(len(own), 1)
            self._surprises[source] = (self._surprises.get(source, share) + share) / 2
        if news := len(surprising) > 0:
            self._surprises["draws"] = max(self._surprises["draws"], _DOUBT)
        self.foreseen = 0 if news else self.foreseen + count
        if news or tidy != (self.foreseen >= _TO_TIDY):
            self.rule = self.explainer.explain(*self.labelled(len(self.known)), thorough=tidy or not news)

    def final(self) -> list[Constraint]:
        """In the columns' order. A constraint's evidence is the refused rows that break it and no other."""
        rows, valid = self.labelled(len(self.known))
        tidy = self.foreseen >= _TO_TIDY
        rule = _with_ranges(self.rule if tidy else self.explainer.explain(rows, valid, thorough=True))
        lines, places = broken(rule, rows), {column.name: at for at, column in enumerate(rows.schema.columns)}
        alone = lines[:, lines.sum(axis=0) == 1].sum(axis=1).tolist()
        rule = [replace(own, evidence=alone[at], standing="law", exceptions=0) for at, own in enumerate(rule)]
        rule.sort(key=lambda each: sorted(map(places.__getitem__, columns_of(each.condition))))
        return [*self.required, *rule]


def _with_ranges(rule: list[Constraint]) -> list[Constraint]:
    """Each column's bounds as one constraint, of the tightest on each side."""
    ends: dict[Value, list[tuple[bool, str, Number]]] = {}
    others = []
    for each in rule:
        match each.condition:
            case Compare(Value() as term, "<" | "<=" | ">" | ">=" as sign, Number() as end):
                ends.setdefault(term, []).append((sign[0] == "<", sign[1:], end))
            case Compare(Number() as end, "<" | "<=" | ">" | ">=" as sign, Value() as term):
                ends.setdefault(term, []).append((sign[0] == ">", sign[1:], end))
            case _:
                others.append(each)
    for term, own in ends.items():
        lows = sorted((-end.value, equal, end.unit) for upper, equal, end in own if not upper)[:1]
        highs = sorted((end.value, equal, end.unit) for upper, equal, end in own if upper)[:1]
        sides = [Compare(Number(-value, unit), "<=" if equal else "<", term) for value, equal, unit in lows]
        sides += [Compare(term, "<=" if equal else "<", Number(value, unit)) for value, equal, unit in highs]
        others.append(Constraint(all_of(sides), BOUND_NATS * len(sides), kind="answers"))
    return others
