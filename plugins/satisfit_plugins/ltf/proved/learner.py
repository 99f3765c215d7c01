"""Theorem C.3: halfspaces from statistical queries, under any distribution and with no margin.

The plan is that of Blum, Frieze, Kannan and Vempala, *A polynomial-time algorithm for learning noisy linear
threshold functions* (1996): remove outliers, let a modified perceptron find a weak hypothesis on the rest,
and combine such hypotheses. The details and constants are this module's, and so is the argument below. It is
for exact arithmetic, with a ridge of d**-O(d). The code runs in double precision.

Let d = n + 1, and let the rows that are still undecided have mass q, which is over epsilon / 3.

1. *Outliers.* Whiten unlabelled draws, drop those whose squared length is over beta, and repeat. Dropping a
   share p takes at least beta * p off the logarithm of the determinant, which the ridge holds within a range
   of O(d**2 log d). So some beta of that order keeps half of them. The points u = z / sqrt(beta) of these
   inliers lie in the unit ball, and have a mean square of about 1 / beta along every direction.
2. *A start.* The target's unit normal t has t . c = E|t . u| >= 1 / 2 beta with c = E[y u]. Start at w = c.
3. *The perceptron.* Call an inlier sure if |w . u| is at least half of its root mean square. Then at least
   1 / 2 beta of them are sure. While over epsilon / 2 of the sure ones are mistakes, the mean mistake m has
   -w . m >= sigma |w| with sigma = epsilon / 8 beta**1.5, and t . m >= 0. Take from w its part along m. That
   shortens w by a factor sqrt(1 - a**2) with a >= sigma, and does not lower t . w. An error in m of at most
   sigma / 8 beta undoes at most half of the gain in the cosine, so O(log(beta) / sigma**2) steps are enough.
4. *The list.* Decide the sure inliers, and go on with the rest. There are O(beta log(1 / epsilon)) rounds.

Queries confirm each decision's mass and error, so the result is right whatever the unlabelled draws were.
A round that is not confirmed is repeated with twice the draws and twice the steps.
"""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from satisfit import Bits, Floats, Lesson, Oracle, TooHardError, batches
from satisfit_plugins.ltf.halfspace import Halfspace
from satisfit_plugins.ltf.proved.decisions import Decision, DecisionList, Inliers, affine

MOST_BITS = 128
MOST_CELLS = 3 * 10**10
"""Unlabelled draws times bits, were the list to go on until epsilon of D is left."""

_DRAWS_PER_WEIGHT = 30
_STEPS = 12
_RIDGE = 1e-8
_UNIT = 1 << 12
"""The integer that stands for 1 in an ellipsoid's axes."""
_LONGEST_FORM = 2.0**40


def sq_halfspace(oracle: Oracle, lesson: Lesson) -> Iterator[DecisionList]:
    """Yield a decision list that errs on at most `lesson.epsilon` of D (Definition A.3), for any D.

    Its queries lie in [-1, 1]. Their number, their tolerance and the time are polynomial in n and 1/epsilon.
    If the oracle falls short of a tolerance, nothing can be confirmed and nothing is proved: each round then
    takes the best of its first few steps.
    """
    n, epsilon = lesson.space.n, lesson.epsilon
    if n > MOST_BITS:
        raise TooHardError(
            f"'sq-halfspace' takes at most {MOST_BITS} bits, and the table has {n:,}. "
            "Use the default SQ learner."
        )
    decisions: list[Decision] = []
    last, effort, left, draws = Halfspace((0,) * n, 1), 1, 1.0, np.empty((0, n), np.uint8)
    while left > 7 / 16 * epsilon:
        lesson.progress(f"threshold {len(decisions) + 1}, with {left:.2%} of g undecided")
        draws = _topped_up(draws, oracle, _draws_wanted(effort, oracle, lesson), left)
        if not len(draws):
            effort *= 2
            continue
        decision, confirmed = _weak_hypothesis(oracle, draws, epsilon, left, effort * _STEPS)
        last = decision.halfspace
        *errors, undecided = oracle.query(partial(_as_last, decision), epsilon / 16)
        if sum(max(0.0, error) for error in errors) <= 3 / 8 * epsilon:
            break
        if confirmed or oracle.shortfall:
            decisions.append(decision)
            oracle, draws = oracle.within(decision.leaves), draws[decision.leaves(draws)]
            left = float(undecided)
        else:
            effort *= 2
    yield DecisionList(tuple(decisions), last)


def _draws_wanted(effort: int, oracle: Oracle, lesson: Lesson) -> int:
    count = effort * _DRAWS_PER_WEIGHT * (lesson.space.n + 1)
    if count * lesson.space.n > MOST_CELLS * lesson.epsilon:
        raise TooHardError(
            f"the target fills about {oracle.bias:.1e} of g, and 'sq-halfspace' would need too many draws "
            f"to err on only {lesson.epsilon:.1e} of g. Use a denser g (with a told density, "
            "--set densifier.gamma=1/64), a larger --epsilon, or the default SQ learner."
        )
    return count


def _as_last(decision: Decision, rows: Bits, label: int) -> Floats:
    """Whether its threshold rejects a valid row, or accepts an invalid one; whether it abstains."""
    wrong = (decision.values(rows) >= 0) != (label > 0)
    return np.stack([wrong & (label > 0), wrong & (label < 0), decision.leaves(rows)], axis=1).astype(float)


def _topped_up(draws: Bits, oracle: Oracle, count: int, mass: float) -> Bits:
    """About `count` draws from the undecided rows, which have about this mass."""
    tries = math.ceil(max(0, count - len(draws)) / mass)
    parts = batches(tries, draws.shape[1], 1 << 23)
    return np.concatenate([draws, *(oracle.draw(part.stop - part.start) for part in parts)])


def remove_outliers(draws: Bits) -> Inliers:
    """An ellipsoid that holds half of the draws or more, and whose axes whiten those."""
    points = np.hstack([draws, np.ones((len(draws), 1))])
    d = points.shape[1]
    beta = 2 * d
    while True:
        kept = points
        while 2 * len(kept) >= len(points):
            variances, directions = np.linalg.eigh(kept.T @ kept / len(kept))
            axes = np.rint(_UNIT * (directions / np.sqrt(np.maximum(variances, 0) + _RIDGE)).T)
            inside = ((kept @ axes.T) ** 2).sum(axis=1) <= beta * _UNIT**2
            if inside.all():
                return Inliers(tuple(map(tuple, axes.astype(int).tolist())), beta * _UNIT**2)
            kept = kept[inside]
        beta *= 2


def _weak_hypothesis(
    oracle: Oracle, draws: Bits, epsilon: float, left: float, steps: int
) -> tuple[Decision, bool]:
    """The modified perceptron's decision, and whether queries confirm its mass and its error."""
    inliers = remove_outliers(draws)
    draws = draws[inliers(draws)]
    d, beta = len(inliers.axes), inliers.reach / _UNIT**2
    to_ball = inliers.matrix / math.sqrt(inliers.reach)
    sigma = epsilon / (8 * beta**1.5)
    tolerance = left / 4 * sigma / (8 * beta * math.sqrt(d))

    direction = oracle.query(partial(_signed_points, inliers, to_ball), tolerance)
    oracle = oracle.within(inliers)
    tried = []
    for _ in range(steps):
        if not direction.any():
            direction = -to_ball[:, -1]
        direction = direction / np.linalg.norm(direction)
        decision = _decision(inliers, direction, draws)
        answer = oracle.query(partial(_mistakes, decision, to_ball), tolerance)
        mistake, (missed, extra, sure) = answer[:d], answer[d:]
        loss = -float(direction @ mistake)
        error = max(0.0, missed) + max(0.0, extra)
        if error + 2 * tolerance <= epsilon / 2 * (sure - tolerance):
            return decision, sure >= left / (16 * beta)
        tried.append((loss, decision))
        if loss <= 0:
            break
        direction = direction + loss * mistake / (mistake @ mistake)
    return min(tried, key=lambda trial: trial[0])[1], False


def _decision(inliers: Inliers, direction: Floats, draws: Bits) -> Decision:
    """It is sure of no more than the outer half of the draws."""
    form = direction @ inliers.matrix
    form = np.rint(form * (_LONGEST_FORM / np.abs(form).sum()))
    sizes = np.abs(affine(draws, form))
    margin = max(np.median(sizes), math.sqrt(np.mean(sizes**2)) / 2)
    return Decision(inliers, tuple(form.astype(int).tolist()), int(margin))


def _signed_points(inliers: Inliers, to_ball: Floats, rows: Bits, label: int) -> Floats:
    return np.asarray(affine(rows, label * to_ball) * inliers(rows)[:, None])


def _mistakes(decision: Decision, to_ball: Floats, rows: Bits, label: int) -> Floats:
    """A mistake's point times its label; whether it is a sure mistake, for each label; whether it is sure."""
    values = decision.values(rows)
    wrong, sure = (values >= 0) != (label > 0), np.abs(values) >= decision.margin
    answer = np.zeros((len(rows), len(to_ball) + 3))
    answer[wrong, :-3] = label * affine(rows[wrong], to_ball)
    answer[:, -3 if label > 0 else -2], answer[:, -1] = wrong & sure, sure
    return answer
