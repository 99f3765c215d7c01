"""The hypothesis of Theorem C.3's learner: a decision list of linear thresholds."""

import math
import operator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from satisfit import Bits, Bools, Concept, Fixed, Floats, Names, batches
from satisfit_plugins.ltf.halfspace import Halfspace
from satisfit_plugins.ltf.products import project

Affine = tuple[int, ...]
"""A weight for each bit, and then a constant."""


def affine(rows: Bits, forms: Floats) -> Floats:
    """The value of one affine form on each row, or of several. It is exact for integers below 2**53."""
    return np.asarray(rows.astype(np.float64) @ forms[..., :-1].T + forms[..., -1])


def _restricted(form: Affine, fixed: Fixed) -> Affine:
    constant = form[-1] + sum(form[bit] for bit in fixed if fixed[bit])
    return (*(0 if bit in fixed else weight for bit, weight in enumerate(form[:-1])), constant)


@dataclass(frozen=True)
class Inliers:
    """An ellipsoid: the rows on which the squares of the `axes` add up to at most `reach`."""

    axes: tuple[Affine, ...]
    reach: int

    @cached_property
    def matrix(self) -> Floats:
        return np.array(self.axes, np.float64)

    def __call__(self, rows: Bits) -> Bools:
        inside = np.empty(len(rows), bool)
        for batch in batches(len(rows), len(self.axes), 1 << 17):
            points = affine(rows[batch], self.matrix)
            inside[batch] = np.einsum("ij,ij->i", points, points) <= self.reach
        return inside


@dataclass(frozen=True)
class Decision:
    """It decides the inliers on which `form` is at least `margin` in size, and accepts the positive ones."""

    inliers: Inliers
    form: Affine
    margin: int

    def values(self, rows: Bits) -> Floats:
        return project(rows, np.array(self.form[:-1], np.float64)) + self.form[-1]

    def leaves(self, rows: Bits) -> Bools:
        """The rows that it does not decide."""
        left = np.abs(self.values(rows)) < self.margin
        left[~left] = ~self.inliers(rows[~left])
        return left

    @property
    def halfspace(self) -> Halfspace:
        return Halfspace(self.form[:-1], -self.form[-1])

    def restrict(self, fixed: Fixed) -> "Decision":
        axes = tuple(_restricted(axis, fixed) for axis in self.inliers.axes)
        return Decision(Inliers(axes, self.inliers.reach), _restricted(self.form, fixed), self.margin)


@dataclass(frozen=True)
class DecisionList(Concept):
    """The first decision that applies to a row settles it. The halfspace `otherwise` settles the rest.

    It has no counter or generator, and its ellipsoids are no `Expression`. So g and it are sampled by
    rejection from g and counted by Check, as in the paper.
    """

    kind = "ltf-list"
    decisions: tuple[Decision, ...]
    otherwise: Halfspace

    def __post_init__(self) -> None:
        object.__setattr__(self, "n", self.otherwise.n)
        forms = [form for each in self.decisions for form in (each.form, *each.inliers.axes)]
        if any(len(form) != self.n + 1 or sum(map(abs, form)) >> 53 for form in forms):
            raise ValueError("each form of a decision list has a weight for each bit and a sum below 2^53")

    def __call__(self, rows: Bits) -> Bools:
        accepted, places = np.empty(len(rows), bool), np.arange(len(rows))
        for decision in self.decisions:
            left = decision.leaves(rows)
            accepted[places] = decision.values(rows) >= 0
            rows, places = rows[left], places[left]
        accepted[places] = self.otherwise(rows)
        return accepted

    def restrict(self, fixed: Fixed) -> "DecisionList":
        decisions = tuple(decision.restrict(fixed) for decision in self.decisions)
        return DecisionList(decisions, self.otherwise.restrict(fixed))

    def describe(self, names: Names) -> str:
        count = len(self.decisions) + 1
        return (
            f"a decision list of {count} linear threshold{'s' * (count > 1)}; the model file has the weights"
        )

    def description_length(self) -> float:
        """A bit for each weight of each threshold, which refines the one before.

        The ellipsoids are free: they come from unlabelled draws, and hold nothing of the rows.
        """
        return (len(self.decisions) + 1) * (self.n + 1) * math.log(2)

    def to_json(self) -> dict[str, Any]:
        decisions = [
            {
                "axes": [list(axis) for axis in each.inliers.axes],
                "reach": each.inliers.reach,
                "form": list(each.form),
                "margin": each.margin,
            }
            for each in self.decisions
        ]
        return {"decisions": decisions, "otherwise": self.otherwise.to_json()}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        def whole(numbers: list[int]) -> Affine:
            return tuple(map(operator.index, numbers))

        def decision(each: dict[str, Any]) -> Decision:
            reach, margin = whole([each["reach"], each["margin"]])
            if not each["axes"] or max(abs(reach), abs(margin)) >> 53:
                raise ValueError("a decision has axes, and a reach and a margin below 2^53")
            return Decision(Inliers(tuple(map(whole, each["axes"])), reach), whole(each["form"]), margin)

        return cls(tuple(map(decision, data["decisions"])), Halfspace.from_json(data["otherwise"]))
