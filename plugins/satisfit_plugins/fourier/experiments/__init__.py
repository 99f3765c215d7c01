"""The lecture's statements, measured. Each experiment returns `Findings`."""

import math
from collections.abc import Sequence

import numpy as np

from satisfit import Rng, SatisfitError, batches, settle, stream
from satisfit_plugins.fourier.experiments import bounds
from satisfit_plugins.fourier.experiments.findings import Findings, Panel, Point
from satisfit_plugins.fourier.experiments.restrictions import restricted_depths
from satisfit_plugins.fourier.functions import families
from satisfit_plugins.fourier.functions.circuit import Circuit, Gate
from satisfit_plugins.fourier.functions.function import BooleanFunction
from satisfit_plugins.fourier.functions.sources import Source, as_function
from satisfit_plugins.fourier.spectra.exact import ExactSpectrum
from satisfit_plugins.fourier.uncertainty import Proportion, require_between

_EPSILONS = (0.3, 0.1, 0.03, 0.01, 0.003, 0.001)
_SIZES = (17, 65, 257, 1025)
_DEEPEST = 6
_MAX_TRIALS = 10**6
_MAX_DEPTH = 40
_FREE_ON_AVERAGE = 15
_CLAIMS = {
    "Theorem 1.1": "Pr[decision-tree depth > d] <= (5 rho w)^d",
    "Theorem 1.2": "the weight from degree O(w log 1/eps) up is at most eps",
    "Theorem 1.3": "the sum of |coefficient| / (20w)^degree is at most 2",
    "Corollary 1.4": "the L1 norm up to degree k is at most 2 (20w)^k",
    "Corollary 1.5": "w^O(w log 1/eps) sets hold all but eps of the weight",
    "Corollary 1.6": "the same for s terms, with w = log(s/eps)",
    "Corollary 1.6, first step": "terms wider than w decide at most s/2^w of the rows",
    "Theorem 2.2": "the weight from degree (10w)^D = {degree:.6g} up is at most 2s/2^w",
    "Corollary 2.3": "the weight from degree O(log s/eps)^D up is at most eps",
    "Corollary 2.5": "the total influence is at most O(log s)^D",
    "Corollary 2.7, sampled": "n gates of depth {depth} have total influence O(log n)^{depth}",
    "Corollary 2.7, in closed form": "a function that exceeds the bound has no such circuit",
    "Corollary 2.9": "AC0 gets YES at most O(log s)^D / n of the time; a random function, half the time",
    "Lemma 2.11": "the weight from degree {degree}/rho up is at most 2 Pr[depth > {depth}]",
}


def _panel(statement: str, x: str, y: str, points: list[Point], log: str = "", **numbers: float) -> Panel:
    """`x` and `y` label the axes, and `numbers` fill the gaps in the statement's claim."""
    return Panel(statement, _CLAIMS[statement].format(**numbers), x, y, points, log)


def switching(
    source: Source = "dnf:60,terms=8,width=3",
    *,
    rho: Sequence[float] = (),
    trials: int = 10_000,
    seed: int | None = None,
) -> Findings:
    """Theorem 1.1: how often a random restriction of a DNF or CNF needs a deep decision tree.

    `rho` defaults to 1/(20w), 1/(10w) and 1/(4w), the last of which is past the bound's reach.
    """
    require_between("trials", trials, 1, _MAX_TRIALS)
    for chance in rho:
        require_between("rho", chance, 1e-9, 1)
    seed, (circuit, width, subject) = settle(seed), _two_layers(source)
    points = []
    for chance in rho or [1 / (factor * width) for factor in (20, 10, 4)]:
        depths = restricted_depths(circuit, chance, trials, _DEEPEST + 1, stream(seed, f"rho={chance}"))
        for depth in range(_DEEPEST + 1):
            deeper, bound = Proportion.of(depths > depth), bounds.switching(chance, width, depth)
            points.append(Point.sampled(depth, deeper, bound, series=f"rho = {chance:.3g}"))
    return Findings(subject, [_panel("Theorem 1.1", "d", "Pr[depth > d]", points, "y")], seed)


def concentration(source: Source = "dnf:20,terms=12,width=4") -> Findings:
    """Theorems 1.2 and 1.3 and Corollaries 1.4 to 1.6, on the exact spectrum of a DNF or CNF."""
    circuit, width, subject = _two_layers(source)
    spectrum, n = _spectrum(circuit), len(circuit.support)
    terms, rho, degrees = len(circuit.gates[-1].inputs), 1 / (20 * width), range(n + 1)
    norms = spectrum.l1_by_degree[: n + 1]
    damped, plain = np.cumsum(norms * rho ** np.arange(n + 1)).tolist(), np.cumsum(norms).tolist()
    # Cauchy-Schwarz and Parseval give the trivial bounds on both sums.
    roots = np.sqrt(np.cumsum([math.comb(n, k) for k in degrees])).tolist()
    sizes = {epsilon: math.log2(spectrum.concentration(epsilon)) for epsilon in _EPSILONS}
    needed = [Point(e, _degree_needed(spectrum, e), bounds.dnf_degree(width, e), n + 1) for e in _EPSILONS]
    sums = [Point(k, damped[k], 2, (1 + rho**2) ** (n / 2)) for k in sorted({*degrees[:5], n})]
    l1_norms = [Point(k, plain[k], 2 ** bounds.log2_dnf_l1(width, k), roots[k]) for k in degrees[:9]]
    by_width = [Point(e, sizes[e], bounds.log2_dnf_collection(width, e), n) for e in _EPSILONS]
    by_terms = [Point(e, sizes[e], bounds.log2_dnf_collection_by_size(terms, e), n) for e in _EPSILONS]
    changed = _cuts(circuit, max(width, terms.bit_length()) + 2)
    panels = [
        _panel("Theorem 1.2", "eps", "degree needed", needed, "xy"),
        _panel("Theorem 1.3", "degree", "sum up to this degree", sums),
        _panel("Corollary 1.4", "k", "L1 norm up to degree k", l1_norms, "y"),
        _panel("Corollary 1.5", "eps", "log2 of the sets needed", by_width, "xy"),
        _panel("Corollary 1.6", "eps", "log2 of the sets needed", by_terms, "xy"),
        _panel("Corollary 1.6, first step", "w", "share of rows changed", changed),
    ]
    return Findings(subject, panels)


def _cuts(circuit: Circuit, widest: int) -> list[Point]:
    *below, (is_and, terms) = circuit.gates
    table, points = circuit.table(), []
    for width in range(1, widest + 1):
        kept = [wire for wire in terms if not isinstance(wire, int) or len(below[wire].inputs) <= width]
        narrow = Circuit(circuit.n, (*below, Gate(is_and, tuple(kept))))
        cut = narrow.table(circuit.support, np.zeros(circuit.n, np.uint8))
        points.append(Point(width, np.count_nonzero(cut != table) / len(table), len(terms) / 2**width, 1))
    return points


def lmn(source: Source = "circuit:26,gates=10", *, trials: int = 200, seed: int | None = None) -> Findings:
    """Theorem 2.2, Corollaries 2.3 and 2.5 and Lemma 2.11, on the exact spectrum of a layered circuit.

    Lemma 2.11's bound is itself sampled, from `trials` restrictions; it is taken at the top of its interval.
    """
    require_between("trials", trials, 1, _MAX_TRIALS)
    seed, (circuit, subject) = settle(seed), _layers(source)
    spectrum, n = _spectrum(circuit), len(circuit.support)
    size, depth, width, d = circuit.size, max(2, circuit.depth), circuit.bottom_fan_in, bounds.LEAST_DEPTH
    lemma = []
    start = max(2 * d, math.ceil(2 * d * n / _FREE_ON_AVERAGE))
    for degree in range(start, max(start, n) + 1, 2):
        depths = restricted_depths(circuit, 2 * d / degree, trials, d + 1, stream(seed, f"degree={degree}"))
        bound = 2 * Proportion.of(depths > d).interval()[1]
        lemma.append(Point(degree, spectrum.tail(degree), bound, float(degree <= n)))
    tails = [Point(k, spectrum.tail(k), bounds.lmn_tail(size, depth, width, k), 1) for k in range(n + 1)]
    most_needed = {e: float(bounds.ac0_degree(size, depth, e)) for e in _EPSILONS}
    needed = [Point(e, _degree_needed(spectrum, e), most, n + 1) for e, most in most_needed.items()]
    influence = Point(size, spectrum.total_influence, bounds.ac0_influence(size, depth), n)
    first = bounds.lmn_degree(width, depth)
    panels = [
        _panel("Theorem 2.2", "k", "weight from degree k up", tails, "y", degree=first),
        _panel("Corollary 2.3", "eps", "degree needed", needed, "xy"),
        _panel("Corollary 2.5", "s", "total influence", [influence], "y"),
        _panel("Lemma 2.11", f"{2 * d}/rho", "weight from that degree up", lemma, "y", degree=2 * d, depth=d),
    ]
    return Findings(subject, panels, seed)


def parity_majority(*, depth: int = 3, trials: int = 20_000, seed: int | None = None) -> Findings:
    """Corollary 2.7: the total influence of parity and majority outgrows that of any n gates of this depth.

    At sizes that can be sampled the bound is vacuous. The second panel follows the closed forms past it.
    """
    require_between("depth", depth, 2, 6)
    require_between("trials", trials, 1, _MAX_TRIALS)
    seed = settle(seed)
    rng = stream(seed, "flips")
    subjects = {
        "parity": families.parity,
        "majority": families.majority,
        "tribes": families.tribes,
        "random circuit": lambda n: families.circuit(n, max(n, 2**depth), depth, seed),
    }
    most = {n: bounds.ac0_influence(max(n, 2**depth), depth) for n in _SIZES}
    sampled = [
        Point.sampled(n, flip_rate(make(n), trials, rng), most[n], scale=n, series=name)
        for name, make in subjects.items()
        for n in _SIZES
    ]
    closed = [
        Point(float(n), influence(n), bounds.ac0_influence(n, depth), float(n), series=name)
        for name, influence in (("parity", float), ("majority", bounds.majority_influence))
        for n in (10**power + 1 for power in range(depth, 10 * depth + 1, depth))
    ]
    panels = [
        _panel("Corollary 2.7, sampled", "n", "total influence", sampled, "xy", depth=depth),
        _panel("Corollary 2.7, in closed form", "n", "total influence", closed, "xy"),
    ]
    return Findings("parity and majority against AC0", panels, seed)


def distinguisher(source: Source | None = None, *, trials: int = 20_000, seed: int | None = None) -> Findings:
    """Corollary 2.9: flip one random bit of a random row, and say YES if the value changes.

    A random function gets YES half the time, and so does AES. A circuit gets it with probability I(f)/n.
    With no `source`, the circuits are random ones of depth 3 and n gates.
    """
    require_between("trials", trials, 1, _MAX_TRIALS)
    seed = settle(seed)
    rng = stream(seed, "flips")
    functions = [families.circuit(n, n, 3, seed) for n in _SIZES] if source is None else [as_function(source)]
    rates = []
    for function in functions:
        n, (circuit, subject) = function.n, _layers(function)
        bound = bounds.ac0_influence(circuit.size, max(2, circuit.depth)) / max(1, n)
        for name, tested in (("AC0 circuit", function), ("AES", families.prf(n, seed))):
            rates.append(Point.sampled(n, flip_rate(tested, trials, rng), bound, series=name))
        rates.append(Point(n, 0.5, bound, 1, series="random function"))
    subject = "random circuits of depth 3 and n gates" if source is None else subject
    return Findings(f"{subject}, against AES", [_panel("Corollary 2.9", "n", "Pr[YES]", rates, "xy")], seed)


def flip_rate(function: BooleanFunction, trials: int, rng: Rng) -> Proportion:
    """How often one random flip changes the value: the total influence over n."""
    require_between("the number of variables", function.n, 1)
    changes = 0
    for batch in batches(trials, function.n):
        rows = function.schema.space.draw(batch.stop - batch.start, rng)
        before = function(rows)
        rows[np.arange(len(rows)), rng.integers(function.n, size=len(rows))] ^= 1
        changes += int(np.count_nonzero(function(rows) != before))
    return Proportion(changes, trials)


def _degree_needed(spectrum: ExactSpectrum, epsilon: float) -> int:
    return next(degree for degree in range(spectrum.degree + 2) if spectrum.tail(degree) <= epsilon)


def _spectrum(circuit: Circuit) -> ExactSpectrum:
    instead = "Give a smaller circuit, or sample it with `satisfit fourier spectrum`."
    return ExactSpectrum(BooleanFunction.of_circuit(circuit, "the circuit"), instead)


def _layers(source: Source) -> tuple[Circuit, str]:
    function = as_function(source)
    circuit = function.circuit().layered()
    if circuit.depth > _MAX_DEPTH:
        raise SatisfitError(
            f"{function.label} has depth {circuit.depth}. Give a circuit of at most {_MAX_DEPTH} layers."
        )
    return circuit, f"{function.label} ({circuit.describe()})"


def _two_layers(source: Source) -> tuple[Circuit, int, str]:
    """A DNF or CNF with its width. One gate alone is a formula of width 1, of the other kind."""
    circuit, subject = _layers(source)
    if circuit.depth > 2:
        raise SatisfitError(
            f"{subject} is not a DNF or CNF. Give one, such as dnf:20 or a .dnf file, or run `lmn`."
        )
    return circuit, circuit.bottom_fan_in if circuit.depth == 2 else 1, subject
