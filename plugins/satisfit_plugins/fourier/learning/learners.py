"""The four learners, each from a source to a tested `Predictor`."""

import math
from typing import Any

from numpy.typing import ArrayLike

from satisfit import Rng, SatisfitError, TooHardError, settle, stream
from satisfit_plugins.fourier.functions.function import BooleanFunction
from satisfit_plugins.fourier.functions.labelled import Labelled, draw_labelled, read_labelled
from satisfit_plugins.fourier.functions.sources import Source, as_function, holds_rows
from satisfit_plugins.fourier.learning.juntas import fit_junta
from satisfit_plugins.fourier.learning.low_degree import averages, regress_on_labels
from satisfit_plugins.fourier.learning.predictor import Predictor
from satisfit_plugins.fourier.polynomial import Polynomial
from satisfit_plugins.fourier.spectra.heavy import HeavySearch
from satisfit_plugins.fourier.spectra.queries import MAX_QUERIES, MembershipOracle
from satisfit_plugins.fourier.spectra.scan import USUAL_STEPS, highest_degree, require_fit
from satisfit_plugins.fourier.uncertainty import Proportion, require_between

_DRAWN_ROWS = 50_000
_HELD_OUT_ROWS = 20_000
_FEWEST_ROWS = 10
_DRAWN_CELLS = 10**8


def learn_low_degree(
    source: Source,
    labels: ArrayLike | None = None,
    *,
    degree: int | None = None,
    plain: bool = False,
    rows: int | None = None,
    seed: int | None = None,
    **options: Any,
) -> Predictor:
    """The low-degree algorithm (Corollary 2.4), from labelled rows or from `rows` draws of a function.

    With no `degree`, a tenth of the rows choose one among those that take a few seconds. `plain` runs the
    algorithm as published. `options` are `label` and those of `read_table`, or those of `as_function`.
    """
    seed = settle(seed)
    fit, held_out = _examples(source, labels, rows, degree, stream(seed, "examples"), options)
    n = fit.schema.space.n
    if plain:
        if degree is None:
            raise SatisfitError("--plain keeps every coefficient up to a degree. Give --degree.")
        best = averages(fit.bits, fit.labels, min(degree, n))
    elif degree is not None:
        *_, best = regress_on_labels(fit.bits, fit.labels, min(degree, n))
    else:
        rest, choosing = _split(fit, min(_HELD_OUT_ROWS, math.ceil(len(fit) / 10)))
        fewest, degree = math.inf, highest_degree(len(rest), n, USUAL_STEPS)
        for polynomial in regress_on_labels(rest.bits, rest.labels, degree):
            if (mistakes := int((polynomial(choosing.bits) != choosing.labels).sum())) < fewest:
                best, fewest = polynomial, mistakes
            if not mistakes and (polynomial(rest.bits) == rest.labels).all():
                best = polynomial
                break
    return Predictor.tested(best, held_out, method="low-degree", seed=seed, examples=len(fit))


def learn_junta(
    source: Source,
    labels: ArrayLike | None = None,
    *,
    degree: int | None = None,
    rows: int | None = None,
    seed: int | None = None,
    **options: Any,
) -> Predictor:
    """A junta from labelled rows (section 3). `degree` is the last level searched; the rest is as above."""
    seed = settle(seed)
    fit, held_out = _examples(source, labels, rows, degree, stream(seed, "examples"), options)
    n = fit.schema.space.n
    degree = highest_degree(len(fit), n, 4 * USUAL_STEPS) if degree is None else min(degree, n)
    junta = fit_junta(fit.bits, fit.labels, degree)
    return Predictor.tested(junta, held_out, method="junta", seed=seed, examples=len(fit))


def _examples(
    source: Source,
    labels: ArrayLike | None,
    rows: int | None,
    degree: int | None,
    rng: Rng,
    options: dict[str, Any],
) -> tuple[Labelled, Labelled]:
    """The rows to fit, and those held out."""
    require_between("the degree", degree or 0, 0)
    if labels is None and not holds_rows(source):
        if reading := sorted(options.keys() - {"n", "vectorized"}):
            raise SatisfitError(
                f"--{reading[0]} is for a table of rows, but this is a function. Leave it out."
            )
        function = as_function(source, **options)
        rows = _affordable(_DRAWN_ROWS, function) if rows is None else rows
        require_between("the number of rows", rows, _FEWEST_ROWS)
        require_fit(rows, function.n, degree or 0)
        return draw_labelled(function, rows, rng), _held_out(function, rng)
    if rows is not None:
        raise SatisfitError("--rows draws examples from a function, but this is a table. Leave it out.")
    data = read_labelled(source, labels, **options)
    if not data.schema.columns:
        raise SatisfitError("the table has a label but no other column. Give the inputs too.")
    if len(data) < _FEWEST_ROWS:
        raise SatisfitError(f"there are {len(data)} labelled rows. Give at least {_FEWEST_ROWS}.")
    fit, held_out = _split(data[rng.permutation(len(data))], min(_HELD_OUT_ROWS, len(data) // 5))
    require_fit(len(fit), data.schema.space.n, degree or 0)
    return fit, held_out


def _split(data: Labelled, last: int) -> tuple[Labelled, Labelled]:
    return data[:-last], data[-last:]


def _affordable(rows: int, function: BooleanFunction) -> int:
    return min(rows, _DRAWN_CELLS // max(1, function.n))


def _held_out(function: BooleanFunction, rng: Rng) -> Labelled:
    return draw_labelled(function, _affordable(_HELD_OUT_ROWS, function), rng)


def learn_km(
    source: Source,
    *,
    threshold: float = 0.05,
    search: str = "hashes",
    max_queries: int = MAX_QUERIES,
    seed: int | None = None,
    **options: Any,
) -> Predictor:
    """The sign of the coefficients that one Kushilevitz-Mansour search finds at `threshold`.

    It errs no more often than the weight that it leaves out. `options` are those of `as_function`.
    """
    require_between("the threshold", threshold, 1e-100, 1)
    seed, function = settle(seed), as_function(source, **options)
    rng = stream(seed, "queries")
    oracle = MembershipOracle(function.signs, function.n, max_queries)
    polynomial = Polynomial(function.n, HeavySearch(oracle, rng, search).run(threshold).coefficients)
    facts = {"queries": oracle.queries, "threshold": threshold}
    return Predictor.tested(polynomial, _held_out(function, rng), method="km", seed=seed, **facts)


def learn_mansour(
    source: Source,
    *,
    epsilon: float = 0.01,
    search: str = "hashes",
    max_queries: int = MAX_QUERIES // 5,
    seed: int | None = None,
    **options: Any,
) -> Predictor:
    """Mansour's DNF learner (Corollary 1.5): Kushilevitz-Mansour, at a threshold low enough for `epsilon`.

    The proof's threshold, epsilon / w^O(w log 1/epsilon), is out of reach even at width 2. So this halves the
    threshold until random queries show an error of at most `epsilon`, and needs neither width nor size. If
    `max_queries` runs out first, it returns its best predictor, and the report's `stopped` says why.
    """
    require_between("epsilon", epsilon, 1e-9, 0.5)
    seed, function = settle(seed), as_function(source, **options)
    rng = stream(seed, "queries")
    oracle = MembershipOracle(function.signs, function.n, max_queries)
    checks = math.ceil(100 / epsilon)
    oracle.reserve(checks, checks)
    rows = oracle.space.draw(checks, rng)
    truths, heavy = oracle(rows) > 0, HeavySearch(oracle, rng, search)
    tried: list[tuple[Proportion, float, Polynomial]] = []
    threshold, stopped = 0.25, None
    while not stopped and not (tried and tried[-1][0].interval()[1] <= epsilon):
        try:
            polynomial = Polynomial(function.n, heavy.run(threshold).coefficients)
            tried.append((Proportion.of(polynomial(rows) != truths), threshold, polynomial))
        except TooHardError as error:
            if not tried:
                raise
            stopped = f"before an error of {epsilon:g} was shown: {error}"
        threshold /= 2
    _, threshold, best = min(tried, key=lambda attempt: attempt[0].hits)
    facts = {"queries": oracle.queries, "threshold": threshold, "stopped": stopped}
    return Predictor.tested(best, _held_out(function, rng), method="mansour", seed=seed, **facts)
