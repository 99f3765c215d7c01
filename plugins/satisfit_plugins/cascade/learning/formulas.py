"""Formulas that come near a column, or often give it exactly. A network would find them slowly, or never."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from satisfit import Bools, Floats, Rng
from satisfit.distributions.binning import LEAST_RECURRENCE
from satisfit_plugins.cascade.forecast import Forecast, Shown
from satisfit_plugins.cascade.margin import Margin, Numbers

ROWS_PER_TERM = 10
_MOST_NEAR, _MOST_COPIES = 2, 3
_LEAST_EXPLAINED = 0.15
"""The share of the variance that earns a discrete column a place in a forecast. Networks find the less."""
_LEAST_ERROR = 0.003
"""In normal scores. A bell narrows further by itself."""
_CANDIDATES = (8, 6, 5)
"""The columns that are tried in exact formulas of one, two and three terms."""
_LEAST_HITS = 4
"""The rows, beyond chance and a formula's own fitting, that it has to give exactly."""


def forecasts(
    margin: Margin,
    own: Shown,
    shown: Mapping[str, Shown],
    amounts: Sequence[str],
    discrete: Mapping[str, Shown],
) -> tuple[Forecast, ...]:
    """The best regression on all that is `shown`; then those of the `amounts` that it often lies near.

    The regression may have an effect for each level of the `discrete` columns.
    """
    rows = len(own.scores)

    def misses(forecast: Forecast) -> Floats:
        return np.abs(own.scores - forecast.scores(margin, {**shown, **discrete}, rows))

    # Ranks, numbers and logarithms: a trend, a sum and a product.
    regressions = [_regression(own, None, shown, dict.fromkeys(shown))]
    if shown:
        scales = {name: _least_size(each) for name, each in shown.items()}
        regressions += [
            _regression(own, 0.0, shown, dict.fromkeys(shown, 0.0)),
            _regression(own, _least_size(own), shown, scales),
        ]
    if additive := _with_effects(own, shown, discrete):
        regressions.append(additive)
    best = min(regressions, key=lambda each: np.median(misses(each)) * (0.95 if each.scale is None else 1))
    errors = misses(best)
    usual = 0.7 * float(np.quantile(errors, 0.6) + 0.3 * errors.mean()) + _LEAST_ERROR
    near = [Forecast(((name, 0.0, 1.0),)) for name in amounts]
    near = [replace(each, error=2.5 * float(np.quantile(misses(each), 0.2)) + _LEAST_ERROR) for each in near]
    near = sorted((each for each in near if each.error < min(0.25, 2 * usual)), key=lambda each: each.error)
    return replace(best, error=usual), *near[:_MOST_NEAR]


def _with_effects(own: Shown, shown: Mapping[str, Shown], discrete: Mapping[str, Shown]) -> Forecast | None:
    """Normal scores, with a shrunk mean for each level of the columns that explain much (backfitting)."""
    scales, effects = dict.fromkeys(shown), dict[str, Floats]()
    added = np.zeros(len(own.scores))
    for _ in range(3):
        line = _regression(replace(own, scores=own.scores - added), None, shown, scales)
        rest = own.scores - line.total(shown, len(added))
        for name, column in discrete.items():
            codes, size = column.entries, column.levels
            added -= effects.pop(name)[codes] if name in effects else 0
            left, rows = rest - added, np.bincount(codes, minlength=size)
            sums = np.bincount(codes, left - left.mean(), size)
            within = np.sum((left - left.mean() - (sums / rows.clip(1))[codes]) ** 2) / max(
                1, len(left) - np.count_nonzero(rows)
            )
            if (between := left.var() - within) > _LEAST_EXPLAINED * left.var() > 0:
                effects[name] = (sums / (rows + within / between + 1e-9) * (rows >= LEAST_RECURRENCE)).round(
                    3
                )
                added += effects[name][codes]
        if not effects:
            return None
    line = _regression(replace(own, scores=own.scores - added), None, shown, scales)
    return replace(line, effects=tuple((name, tuple(each.tolist())) for name, each in effects.items()))


def _least_size(column: Shown) -> float:
    sizes = np.abs(column.numbers[column.numbers != 0])
    return (
        float(np.partition(sizes, len(sizes) // 100)[len(sizes) // 100]) / 10 + 1e-100 if len(sizes) else 0.0
    )


def _regression(
    own: Shown, scale: float | None, shown: Mapping[str, Shown], scales: Mapping[str, float | None]
) -> Forecast:
    """Least squares; on numbers, reweighted as for Cauchy's errors, so that a few rows cannot sway it."""
    points = np.array([own.measured(scale), *(shown[name].measured(each) for name, each in scales.items())])
    centre, spreads = points.mean(axis=1), points.std(axis=1) + 1e-100
    points = (points - centre[:, None]) / spreads[:, None]
    wanted, terms = points[0], np.vstack([points[1:], np.ones(points.shape[1])])
    trust, ridge = np.ones(len(wanted)), np.eye(len(terms)) * (3 if scale is None else 1e-6)
    for _ in range(1 if scale is None else 6):
        weighted = terms * trust
        weights = np.linalg.solve(weighted @ terms.T + ridge, weighted @ wanted)
        misses = np.abs(wanted - weights @ terms)
        trust = 1 / (1 + (misses / (2 * np.median(misses) + 1e-9)) ** 2)
    slopes = np.where(
        spreads[1:] > 1e-9 * np.abs(centre[1:]) + 1e-99, weights[:-1] / spreads[1:] * spreads[0], 0
    )
    constant = float(centre[0] + weights[-1] * spreads[0] - slopes @ centre[1:])
    return Forecast(tuple(zip(scales, scales.values(), slopes.tolist(), strict=True)), scale, constant)


def exact_formulas(
    margin: Numbers, numbers: Floats, amounts: Mapping[str, Floats], rng: Rng
) -> list[tuple[Forecast, float]]:
    """Weighted sums that give many of the numbers exactly, each with its evidence, the best first.

    A payment equals last month's bill, or a tip a fifth of the fare. The likeliest `amounts` come first.
    """
    if not len(numbers):
        return []
    unit = max(margin.scale.step * 10.0**-margin.scale.decimals, 1e-12 * float(np.abs(numbers).max()))
    _, place, repeats = np.unique(numbers, return_inverse=True, return_counts=True)
    # To give a value that many rows have is less of a feat.
    worth, shifted = 1 / np.sqrt(repeats[place]), np.roll(numbers, 1)
    trials: list[tuple[Forecast, Bools, float]] = []
    for names, weights in _weighted_sums(numbers, amounts, rng):
        total = weights @ np.array([amounts[name] for name in names])
        price = 2 * (np.abs(total - shifted) < unit / 2) @ worth + 3 * np.count_nonzero(weights != 1)
        formula = Forecast(
            tuple((name, 0.0, weight) for name, weight in zip(names, weights.tolist(), strict=True))
        )
        trials.append((formula, np.abs(total - numbers) < unit / 2, price + len(names) - 1))
    found: list[tuple[Forecast, float]] = []
    while trials and len(found) < _MOST_COPIES:
        evidence = [hits @ worth - price for _, hits, price in trials]
        if max(evidence) < _LEAST_HITS:
            break
        formula, hits, _ = trials[int(np.argmax(evidence))]
        worth = worth * ~hits
        found.append((formula, float(max(evidence))))
    return found


def _weighted_sums(
    numbers: Floats, amounts: Mapping[str, Floats], rng: Rng
) -> Iterator[tuple[tuple[str, ...], Floats]]:
    """Each column itself; then weights that several random sets of rows agree on, as in RANSAC."""
    yield from (((name,), np.ones(1)) for name in amounts)
    for size, most in enumerate(_CANDIDATES, 1):
        rows = rng.integers(len(numbers), size=(50 * size, size))
        sets = np.sort(rows, axis=1)
        rows = rows[np.unique(sets @ len(numbers) ** np.arange(size), return_index=True)[1]]
        for names in itertools.combinations(list(amounts)[:most], size):
            systems = np.stack([amounts[name][rows] for name in names], axis=2)
            solvable = np.abs(np.linalg.det(systems / (np.abs(systems).max() + 1e-300))) > 1e-14
            weights = np.linalg.solve(systems[solvable], numbers[rows[solvable], None])[..., 0]
            weights = weights[((np.abs(weights) > 1e-4) & (np.abs(weights) < 1e9)).all(axis=1)].round(6)
            _, first, votes = np.unique(
                weights @ np.pi ** np.arange(size), return_index=True, return_counts=True
            )
            for place in np.argsort(-votes, kind="stable")[: min(3, np.count_nonzero(votes > 1))]:
                yield names, weights[first[place]]
