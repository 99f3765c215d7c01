"""Weighted sums of numbers that stop at a sharp edge.

A soft halfspace is fitted to tell the rows from the draws, from the direction in which most draws lie
beyond the rows. The draws that it cuts off are set aside, and the next is sought. Of each, the shortest
weights are kept that cut nearly as much, if the rows have an edge there.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy.special import expit

from satisfit import Column, Constraint, Floats, subset_length
from satisfit.conditions import Compare, Number, Value
from satisfit_plugins.arithmetic.edges import SHARP, beats_correlation, gain, is_edge, is_filled, upper_bound
from satisfit_plugins.arithmetic.regression import least_squares, residuals
from satisfit_plugins.arithmetic.sample import MANY_ROWS, Sample, budget, proposer
from satisfit_plugins.arithmetic.writing import Exact, digits_length, exact, total

_FEWEST_ROWS = 100
"""With fewer, too few lie along an edge to show that it is sharp."""
_MOST_COLUMNS, _FITS, _PATIENCE, _STARTS = 24, 12, 4, 100
"""Budgets. Each halfspace that is found earns `_PATIENCE` more fits."""
_OUTLYING, _LEAST_CUT = 0.01, 0.025
"""The share of the rows that a soft fit leaves outside, whether or not any is junk; and of the draws."""
_COLLINEAR, _SCALES = 1e-3, (*range(1, 11), 20, 25, 50, 100, 300)
_PARALLEL = math.cos(0.06)
"""Rounding may turn a plane by this angle, which is about the error of a fit."""


@proposer
def propose(sample: Sample) -> Iterator[Constraint]:
    """Halfspaces over the columns that are correlated with others and are no sums of them."""
    names = _columns(sample)
    if len(names) < 2:
        return
    rows, draws = (sample.matrix([Value(name) for name in names], drawn=own) for own in (False, True))
    sums = _sums(names, rows, sample)
    for name, (weights, constant) in sums.items():
        computed, own = draws @ weights + constant, sample.known(Value(name))
        order = np.argsort(computed)
        draws = draws[order[computed[order].searchsorted(own[: len(draws)]).clip(max=len(draws) - 1)]]
    head, alive = rows[np.isfinite(rows.sum(axis=1))][:MANY_ROWS], draws[np.isfinite(draws.sum(axis=1))]
    if min(len(head), len(alive)) < _FEWEST_ROWS:
        return
    low, high = np.quantile(head, [0.02, 0.98], axis=0)
    usual = head[((2 * low - high <= head) & (head <= 2 * high - low)).all(axis=1)]
    if len(usual) < _FEWEST_ROWS:
        return
    centre, spreads = usual.mean(axis=0), np.where(usual.std(axis=0) > 1e-100, usual.std(axis=0), 1.0)
    sizes, axes = np.linalg.eigh(np.cov((usual - centre) / spreads, rowvar=False))
    whitening = axes / np.sqrt(sizes.clip(min=_COLLINEAR)) / spreads[:, None]
    white, drawn, seen = (usual - centre) @ whitening, (alive - centre) @ whitening, set[object]()
    for turn in range(budget(_FITS, sample.contrast)):
        if turn >= _PATIENCE * (1 + len(seen)) or (start := _start(white, drawn)) is None:
            return
        direction = _fitted(white, drawn, start)
        cut = drawn @ direction > np.quantile(white @ direction, 1 - _OUTLYING / 2)
        if cut.mean() <= _LEAST_CUT:
            cut = drawn @ start > np.quantile(white @ start, 1 - _OUTLYING)
        drawn = drawn[~cut]
        found = _shortest(whitening @ direction, spreads, names, rows, draws, sample)
        if found and found not in seen:
            seen.add(found)
            bound = Constraint(_written(*_restated(found[0], found[1], sums, names)), found[2])
            if is_filled(bound, sample) and (sums or beats_correlation(bound, sample)):
                yield bound


def _sums(names: list[str], rows: Floats, sample: Sample) -> dict[str, tuple[Floats, float]]:
    """The amounts that make these up to a whole, as a last share does, with their weights and the whole.

    Independent draws overrun such a whole, which would hide every other edge. So the draws are picked to
    leave as much of it as the rows do.
    """
    found = {}
    for column in sample.amounts:
        known = np.flatnonzero(np.isfinite(rows.sum(axis=1) + sample.values(column)))[:_FEWEST_ROWS]
        if column not in sample.free and len(known) == _FEWEST_ROWS:
            terms, wanted = np.column_stack([rows[known], np.ones(len(known))]), sample.values(column)[known]
            misses = np.abs(residuals(wanted, list(rows[known].T)))
            close = misses <= np.median(misses)
            *weights, constant = least_squares(terms[close], wanted[close])[0]
            if set(whole := np.round(weights, 1)) <= {0, -1} and constant > 0:
                found[column.name] = whole, float(f"{constant:.2g}")
    return found


def _restated(
    short: tuple[float, ...], bound: Exact, sums: dict[str, tuple[Floats, float]], names: list[str]
) -> tuple[list[tuple[Exact, Value]], Exact]:
    """With the last share, if that makes it shorter: `d <= 2*c` for `a + b + 3*c >= 100`."""
    options = [(dict(zip(names, short, strict=True)), bound)]
    for name, (weights, constant) in sums.items():
        for times in {own for own, weight in zip(short, weights, strict=True) if weight}:
            terms = dict(zip(names, short + times * weights, strict=True)) | {name: -times}
            options.append((terms, bound - exact(times) * exact(constant)))
    terms, bound = min(
        options, key=lambda own: sum(math.log(1 + 3 * abs(w)) for w in own[0].values()) + bool(own[1])
    )
    return [(exact(weight), Value(name)) for name, weight in terms.items() if weight], bound


def _columns(sample: Sample) -> list[str]:
    """The free amounts that are most correlated with others, while enough rows have them all."""
    ranked = sample.most_correlated(_MOST_COLUMNS, "weighted sums of {} columns")
    free = [column for column in ranked if column in sample.free]
    chosen, complete = set[Column](), np.ones(len(sample), bool)
    for column in sorted(free, key=lambda column: np.isnan(sample.values(column)).sum()):
        known = complete & np.isfinite(sample.values(column))
        if known.sum() >= max(_FEWEST_ROWS, len(sample) / 5):
            chosen, complete = chosen | {column}, known
    return [column.name for column in free if column in chosen]


def _start(white: Floats, drawn: Floats) -> Floats | None:
    """Of the draws' axes and the directions of the farthest draws, that in which most lie beyond the rows."""
    if len(drawn) < _FEWEST_ROWS:
        return None
    axes = np.linalg.eigh(drawn.T @ drawn)[1].T
    outermost = np.argsort(-np.square(drawn).sum(axis=1))[: len(drawn) // 4]
    far = drawn[outermost[:: max(1, len(outermost) // _STARTS)]]
    directions = np.vstack([axes, -axes, far / (np.linalg.norm(far, axis=1, keepdims=True) + 1e-300)])
    rank = int(1.5 * _OUTLYING * len(white)) + 3
    edges = np.partition(directions @ white.T, -rank, axis=1)[:, -rank]
    shares = (directions @ drawn.T > edges[:, None]).mean(axis=1)
    chance = rank / len(white)
    doubt = math.sqrt(chance / len(white) + chance / len(drawn))
    return directions[shares.argmax()] if shares.max() > chance + max(_LEAST_CUT / 2, 4.5 * doubt) else None


def _fitted(white: Floats, drawn: Floats, start: Floats) -> Floats:
    """The normal of the sigmoid that, times the draws' density and with a little junk, best fits the rows."""
    from scipy.optimize import minimize

    rows, draws = (np.column_stack([-part, np.ones(len(part))]) for part in (white, drawn))

    def loss(plane: Floats) -> tuple[float, Floats]:
        kept, passing = expit(rows @ plane), expit(draws @ plane)
        share = passing.mean() + 1e-12
        density = (1 - _OUTLYING) * kept / share + _OUTLYING
        credit = 1 - _OUTLYING / density
        growth = (passing * (1 - passing)) @ draws / len(draws) / share
        slope = (credit * (1 - kept)) @ rows - credit.sum() * growth
        return -float(np.log(density).mean()), -slope / len(rows)

    plane = 2 * np.append(start, np.quantile(white @ start, 1 - 2 * _OUTLYING))
    for sharpening in (2, 4):
        options = {"maxiter": 40, "ftol": 1e-6}
        plane = minimize(loss, sharpening * plane, jac=True, method="L-BFGS-B", options=options).x
    return plane[:-1] / (np.linalg.norm(plane[:-1]) + 1e-300)


def _shortest(
    weights: Floats, spreads: Floats, names: list[str], rows: Floats, draws: Floats, sample: Sample
) -> tuple[tuple[float, ...], Exact, float] | None:
    """The rounding of these weights that gains most for its length; its bound; and that length."""
    best, most = None, 0.0
    for short in _roundings(weights, spreads):
        places = np.flatnonzero(short)
        numbers, drawn = (np.round(part[:, places] @ short[places], 9) for part in (rows, draws))
        spelling = float(np.log(2 * np.abs(short[places]) + 1).sum())
        bound = upper_bound(numbers, drawn, sample, SHARP + 2 * len(places) + spelling, rounded=False)
        if bound is None:
            continue
        measures = all(sample.schema.column(names[place]).numeric for place in places)
        if not is_edge(float(bound) - numbers, list(rows[:, places].T), sample, 0.35 if measures else 0.75):
            continue
        length = subset_length(len(sample.quantities), len(places)) + digits_length(bound) + spelling + 3
        share = (drawn > float(bound)).sum() / (len(drawn) + 1)
        worth = gain(len(rows), int((numbers > float(bound)).sum()), share, sample.policy) - 2 * length
        if worth > most:
            best, most = (tuple(short.tolist()), bound, length), float(worth)
    return best


def _roundings(weights: Floats, spreads: Floats) -> list[Floats]:
    """Whole weights of up to three digits, with the smallest that matters scaled to 1, 2, 3 and on."""
    shares, found = np.abs(weights * spreads), dict[object, Floats]()
    for least in (0.15, 0.04):
        kept = np.where(shares > least * shares.max(), weights, 0)
        if np.count_nonzero(kept) < 2:
            continue
        scaled = np.outer(np.repeat(_SCALES, 3), kept / np.abs(kept[kept != 0]).min())
        digits = np.tile([[1], [2], [3]], (len(_SCALES), 1))
        steps = 10 ** (np.floor(np.log10(np.abs(scaled).clip(1))) + 1 - digits).clip(0)
        shorts = np.round(scaled / steps) * steps
        shorts /= np.gcd.reduce(shorts.clip(-1e15, 1e15).astype(np.int64), axis=1, keepdims=True)
        cosines = (shorts * spreads) @ (kept * spreads) / np.linalg.norm(shorts * spreads, axis=1)
        found |= {tuple(own): own for own in shorts[cosines > _PARALLEL * np.linalg.norm(kept * spreads)]}
    return list(found.values())


def _written(terms: list[tuple[Exact, Value]], bound: Exact) -> Compare:
    """With no negative weight."""
    plus, minus = ([(sign * w, term) for w, term in terms if w * sign > 0] for sign in (1, -1))
    if not plus:
        return Compare(total(minus), ">=", Number(-bound))
    return Compare(total(plus), "<=", total(minus, bound))
