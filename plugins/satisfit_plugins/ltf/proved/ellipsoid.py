"""The paper's densifier (Appendix C.2), on a cutting-plane online learner (Theorem C.4)."""

import math

import numpy as np

from satisfit import Bits, Space, TooHardError, automatic_densifier
from satisfit_plugins.ltf.halfspace import Halfspace

MOST_BITS = 128

_LONGEST = 2.0**50


class Ellipsoid:
    """Predict with the centre of an ellipsoid that holds every weight vector that fits the examples so far.

    This is Maass and Turán's reduction to convex feasibility, solved by the ellipsoid method. In d = n + 1
    dimensions, each mistake takes at least 1 / (8 (d + 1)) nats off the volume. Every halfspace has weights
    of at most d**(d / 2) that keep all rows a unit from its edge (Muroga), so the vectors that fit include a
    ball of radius d**-(d / 2 + 2). Hence O(n**3 log n) mistakes, a factor n more than in Theorem C.4. The
    bound is for exact arithmetic; this runs in double precision.

    As in the paper, the vectors weigh rows of +1 and -1 that end with a constant +1.
    """

    def __init__(self, space: Space) -> None:
        if space.n > MOST_BITS:
            raise TooHardError(
                f"the densifier 'online' takes at most {MOST_BITS} bits, and the table has {space.n:,}. "
                "Use the default densifier."
            )
        d = space.n + 1
        self.mistake_bound = math.ceil(8 * (d + 1) * d * (d / 2 + 2) * math.log(d))
        self._centre, self._axes = np.zeros(d), np.eye(d)

    def hypothesis(self) -> Halfspace:
        """The centre in the smallest integers that keep a mistake's cut close to it."""
        thinnest = max(1e-150, np.linalg.norm(self._axes, -2))
        length = 2 * len(self._centre) ** 1.5 * np.linalg.norm(self._centre) / thinnest
        scale = min(_LONGEST, float(length)) / (np.linalg.norm(self._centre) or 1)
        *weights, constant = np.rint(self._centre * scale).astype(int).tolist()
        return Halfspace(tuple(weights), -((constant - sum(weights)) // 2))

    def update(self, row: Bits, label: bool) -> bool:
        """Replace the ellipsoid by the least one around the part of it that labels `row` rightly."""
        d, normal = len(self._centre), np.append(2.0 * row - 1, 1) * (1 if label else -1)
        along = normal @ self._axes
        reach = float(np.linalg.norm(along))
        depth = -float(normal @ self._centre) / reach if reach > 1e-150 else 1.0
        if not -1 / (3 * d) < depth < 1:
            return False
        along /= reach
        step = self._axes @ along
        self._centre += step * (1 + d * depth) / (d + 1)
        across = d * math.sqrt((1 - depth**2) / (d**2 - 1))
        self._axes = across * self._axes + np.outer(step, along * (d * (1 - depth) / (d + 1) - across))
        return True


online = automatic_densifier(Ellipsoid)
