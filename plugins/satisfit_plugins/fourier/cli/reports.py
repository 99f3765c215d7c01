"""A spectrum as JSON data, and that data as text or a plot."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np

import satisfit
from satisfit_plugins.fourier.characters import Subset
from satisfit_plugins.fourier.functions.function import BooleanFunction
from satisfit_plugins.fourier.polynomial import monomial
from satisfit_plugins.fourier.spectra.exact import ExactSpectrum
from satisfit_plugins.fourier.spectra.heavy import HeavyCoefficients
from satisfit_plugins.fourier.spectra.sampled import SampledSpectrum

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Spectrum = ExactSpectrum | SampledSpectrum

_LINES, _PLOTTED = 12, 15
_NAMED_TICKS = 30
_LABEL_WIDTH = 32


def coefficient_entries(
    coefficients: Mapping[Subset, float], function: BooleanFunction
) -> list[dict[str, Any]]:
    names = function.variables
    return [
        {"set": list(subset), "variables": [names[bit] for bit in subset], "value": value}
        for subset, value in coefficients.items()
    ]


def report(
    spectrum: Spectrum, *, epsilon: float = 0.05, top: int = 10, rho: Sequence[float] = (0.5, 0.9)
) -> dict[str, Any]:
    """What `satisfit fourier spectrum --json` prints. An estimate has an `interval` beside it."""
    function = spectrum.function
    data: dict[str, Any] = {
        "source": function.label,
        "n": function.n,
        "variables": function.variables,
        "exact": spectrum.exact,
        "mean": spectrum.mean,
        "influences": spectrum.influences.tolist(),
        "total_influence": spectrum.total_influence,
        "weight_by_degree": spectrum.weight_by_degree.tolist(),
        "noise_stability": [{"rho": value, "value": spectrum.noise_stability(value)} for value in rho],
        "coefficients": coefficient_entries(spectrum.largest(top), function),
    }
    if isinstance(spectrum, ExactSpectrum):
        concentration = {"epsilon": epsilon, "size": spectrum.concentration(epsilon)}
        return data | {"degree": spectrum.degree, "l1_norm": spectrum.l1_norm, "concentration": concentration}
    for entry in data["noise_stability"]:
        entry["interval"] = spectrum.noise_stability_interval(entry["rho"])
    for entry in data["coefficients"]:
        entry["interval"] = spectrum.coefficient_interval(tuple(entry["set"]))
    sizes = spectrum.concentration_interval(epsilon)
    return data | {
        "degree": None,
        "l1_norm": None,
        "l1_norm_interval": (spectrum.l1_norm_at_least, None),
        "concentration": {"epsilon": epsilon, "size": None, "interval": sizes},
        "mean_interval": spectrum.coefficient_interval(()),
        "influence_intervals": spectrum.influence_intervals,
        "total_influence_interval": spectrum.total_influence_interval,
        "weight_intervals": spectrum.weight_intervals,
        "threshold": spectrum.threshold,
        "samples": spectrum.walks,
        "queries": spectrum.queries,
    }


def _figure(value: float | None, interval: Sequence[float | None] | None = None, form: str = ".4g") -> str:
    if interval is None:
        return f"{value:{form}}"
    low, high = interval
    if value is None:
        return f"at least {low:{form}}" if high is None else f"from {low:{form}} to {high:{form}}"
    return f"about {value:{form}} [{low:{form}}, {high:{form}}]"


def _section(title: str, pairs: list[tuple[str, str]], total: int = 0) -> list[str]:
    lines = [satisfit.aligned([("", *pair) for pair in pairs]) or "  none found"]
    return ["", title, *lines, *([f"  and {total - len(pairs):,} more, none larger"] * (total > len(pairs)))]


def _largest(values: list[float], count: int) -> list[int]:
    """The places of the largest non-zero values, in their own order."""
    ranked = np.argsort(-np.array(values), kind="stable")[:count].tolist()
    return sorted(place for place in ranked if values[place] > 0)


def summary(data: dict[str, Any], function: BooleanFunction) -> str:
    """`report`'s data for a reader."""
    names, concentration = function.schema.names, data["concentration"]
    standing = "exact" if data["exact"] else f"estimates with 95% intervals, from {data['queries']:,} queries"
    facts = [
        (key.replace("_", " ").replace("l1", "L1"), _figure(data[key], data.get(f"{key}_interval")))
        for key in ["mean", "total_influence", "l1_norm", *["degree"] * data["exact"]]
    ]
    facts += [
        (f"noise stability at {entry['rho']:g}", _figure(entry["value"], entry.get("interval")))
        for entry in data["noise_stability"]
    ]
    size = _figure(concentration["size"], concentration.get("interval"), ",")
    facts.append((f"sets for all but {concentration['epsilon']:g} of the weight", size))
    lines = _section(f"{function.label}: {function.n:,} variables, true is +1; {standing}", facts)[1:]
    for title, key, bars, name in (
        ("weight by degree", "weight_by_degree", "weight_intervals", str),
        ("influences", "influences", "influence_intervals", names.bit),
    ):
        pairs = [
            (name(place), _figure(data[key][place], data[bars][place] if bars in data else None))
            for place in _largest(data[key], _LINES)
        ]
        lines += _section(title, pairs, int(np.count_nonzero(data[key])))
    pairs = [
        (monomial(entry["set"], names), _figure(entry["value"], entry.get("interval"), "+.4g"))
        for entry in data["coefficients"]
    ]
    found = "" if data["exact"] else f" found by a search down to {data['threshold']:g}"
    return "\n".join(lines + _section(f"largest coefficients{found}", pairs))


def heavy_summary(found: HeavyCoefficients, function: BooleanFunction) -> str:
    title = (
        f"{function.label}: estimates, all within about {found.margin:.2g}, from {found.queries:,} queries; "
        f"weight left out: about {found.weight_left:.3f}"
    )
    names = function.schema.names
    pairs = [(monomial(subset, names), f"{value:+.4f}") for subset, value in found.coefficients.items()]
    return "\n".join(_section(title, pairs)[1:])


def write_coefficients(spectrum: Spectrum, epsilon: float, path: str | PathLike[str]) -> None:
    """Write the smallest `epsilon`-concentrating set or, from samples, the coefficients that were found."""
    if isinstance(spectrum, SampledSpectrum):
        found = spectrum.largest()
        ends = np.array([spectrum.coefficient_interval(subset) for subset in found]).reshape(-1, 2)
        values: dict[str, Any] = {"estimate": list(found.values()), "low": ends[:, 0], "high": ends[:, 1]}
    else:
        found = spectrum.concentrating_set(epsilon)
        values = {"coefficient": list(found.values())}
    sets = [monomial(subset, spectrum.function.schema.names) for subset in found]
    satisfit.write_columns({"set": sets, "degree": list(map(len, found)), **values}, path)


def plot(spectrum: Spectrum, path: str | PathLike[str]) -> None:
    """Weight by degree, influences, the largest coefficients and noise stability, with any error bars."""
    data = report(spectrum, top=_PLOTTED, rho=np.linspace(0, 1, 41).tolist())
    function, names = spectrum.function, spectrum.function.schema.names
    with satisfit.figure_file(path, (11, 8)) as figure:
        figure.suptitle(f"{function.label} ({'exact' if spectrum.exact else 'estimates with 95% intervals'})")
        weights, influences, largest, stability = figure.subplots(2, 2).ravel()
        shown = int(np.searchsorted(np.cumsum(data["weight_by_degree"]), 0.999)) + 4
        _bars(weights, data["weight_by_degree"][:shown], data.get("weight_intervals", [])[:shown])
        weights.set(title="Weight by degree", xlabel="degree", ylabel="sum of squared coefficients")
        _bars(influences, data["influences"], data.get("influence_intervals", []))
        influences.set(title="Influences", xlabel="column, from 0", ylabel="Pr[a flip changes the value]")
        if function.n <= _NAMED_TICKS:
            _name_bars(influences, map(names.bit, range(function.n)))
            influences.set_xlabel("")
        entries = data["coefficients"]
        _bars(largest, [e["value"] for e in entries], [e["interval"] for e in entries if "interval" in e])
        _name_bars(largest, (monomial(entry["set"], names) for entry in entries))
        none = "" if entries else f": none found down to {data.get('threshold', 0):g}"
        largest.set(title=f"Largest coefficients{none}", ylabel="coefficient")
        curve = data["noise_stability"]
        stability.plot([entry["rho"] for entry in curve], [entry["value"] for entry in curve])
        if not spectrum.exact:
            stability.fill_between(*zip(*[(e["rho"], *e["interval"]) for e in curve], strict=True), alpha=0.3)
        stability.set(title="Noise stability", xlabel="rho", ylabel="E[f(x) f(y)]", ylim=(-0.02, 1.02))


def _bars(axes: "Axes", values: list[float], intervals: list[tuple[float, float]]) -> None:
    if len(values) > 4 * _NAMED_TICKS:
        axes.plot(values, ".", ms=3)
    else:
        axes.bar(range(len(values)), values)
    if intervals:
        lows, highs = zip(*intervals, strict=True)
        axes.vlines(range(len(values)), lows, highs, "black", lw=min(1, 50 / len(values)))
    axes.axhline(0, color="black", lw=0.5)
    axes.locator_params("x", integer=True)


def _name_bars(axes: "Axes", names: Iterable[str]) -> None:
    short = [name if len(name) <= _LABEL_WIDTH else name[: _LABEL_WIDTH - 1] + "…" for name in names]
    axes.set_xticks(range(len(short)), short, rotation=90)
