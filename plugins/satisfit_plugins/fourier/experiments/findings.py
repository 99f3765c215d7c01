"""An experiment's result: measurements beside bounds, as text, JSON or a plot."""

import math
from dataclasses import asdict, dataclass
from os import PathLike
from typing import TYPE_CHECKING, Any

import satisfit
from satisfit_plugins.fourier.uncertainty import Proportion

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Point:
    """A measurement and the bound on it. `interval` is a 95% one, or None if the measurement is exact."""

    x: float
    measured: float
    bound: float
    trivial: float
    """What holds for every function of this size. A bound that is no lower is vacuous."""
    interval: tuple[float, float] | None = None
    series: str = ""

    @classmethod
    def sampled(
        cls, x: float, share: Proportion, bound: float, *, scale: float = 1, series: str = ""
    ) -> "Point":
        """The estimate `scale * share`, which cannot pass `scale`."""
        low, high = share.interval()
        return cls(x, scale * share.value, bound, scale, (scale * low, scale * high), series)

    @property
    def vacuous(self) -> bool:
        return self.bound >= self.trivial

    @property
    def status(self) -> str:
        if self.vacuous:
            return "vacuous"
        return "exceeded" if (self.interval or [self.measured])[0] > self.bound else "holds"


@dataclass(frozen=True)
class Panel:
    """One statement of the lecture. `log` names the axes that are logarithmic."""

    statement: str
    claim: str
    x_label: str
    y_label: str
    points: list[Point]
    log: str = ""

    @property
    def vacuous(self) -> bool:
        return all(point.vacuous for point in self.points)

    def to_json(self) -> dict[str, Any]:
        fields = {key: getattr(self, key) for key in ("statement", "claim", "x_label", "y_label", "vacuous")}
        points = [asdict(p) | {"vacuous": p.vacuous, "status": p.status} for p in self.points]
        return fields | {"points": points}


@dataclass(frozen=True)
class Findings:
    """What an experiment on `subject` found. `seed` is None if nothing was random."""

    subject: str
    panels: list[Panel]
    seed: int | None = None

    def to_json(self) -> dict[str, Any]:
        panels = [panel.to_json() for panel in self.panels]
        return {"subject": self.subject, "seed": self.seed, "panels": panels}

    def summary(self) -> str:
        lines = [self.subject + ("" if self.seed is None else f"; seed {self.seed}")]
        for panel in self.panels:
            table = [["", panel.x_label, panel.y_label, "bound", ""]]
            table += [
                [p.series, f"{p.x:.6g}", _measured(p), f"{p.bound:.4g}", p.status] for p in panel.points
            ]
            lines += ["", f"{panel.statement}: {panel.claim}", satisfit.aligned(table)]
        lines += ["", "A value with a 95% interval is an estimate. A vacuous bound holds for every function."]
        return "\n".join(lines)

    def plot(self, path: str | PathLike[str]) -> None:
        columns = len(self.panels) if len(self.panels) < 4 else math.ceil(len(self.panels) / 2)
        rows = math.ceil(len(self.panels) / columns)
        with satisfit.figure_file(path, (max(7.5, 5.2 * columns), 4.6 * rows)) as figure:
            figure.suptitle(self.subject, wrap=True)
            for place, panel in enumerate(self.panels, 1):
                _draw(figure.add_subplot(rows, columns, place), panel)


def _measured(point: Point) -> str:
    bar = "" if point.interval is None else " [{:.3g}, {:.3g}]".format(*point.interval)
    return f"{point.measured:.4g}{bar}"


def _draw(axes: "Axes", panel: Panel) -> None:
    names = list(dict.fromkeys(point.series for point in panel.points))
    groups = [[point for point in panel.points if point.series == name] for name in names]
    bounds = [tuple((point.x, point.bound) for point in points) for points in groups]
    shared = len(set(bounds)) == 1
    for number, (name, points) in enumerate(zip(names, groups, strict=True)):
        colour = f"C{number}"
        seen = [p for p in points if p.measured > 0 or "y" not in panel.log]
        xs, ys, style = [p.x for p in seen], [p.measured for p in seen], "os^D"[number % 4] + "-"
        axes.plot(xs, ys, style, color=colour, mfc="none", ms=5 + 3 * (number % 2), label=name or "measured")
        if bars := [(p.x, *p.interval) for p in seen if p.interval]:
            axes.vlines(*zip(*bars, strict=True), color=colour)
        if unseen := [(p.x, p.interval[1]) for p in points if p.interval and p not in seen]:
            axes.plot(*zip(*unseen, strict=True), "v", color=colour, mfc="none")
        axes.plot(*zip(*bounds[number], strict=True), "--", color="black" if shared else colour, lw=1)
    if len(panel.points) == 1:
        [only] = panel.points
        axes.set_xticks([only.x])
        for value in (only.measured, only.bound):
            axes.annotate(f"{value:.4g}", (only.x, value), (8, -3), textcoords="offset points")
    axes.plot([], [], "k--", lw=1, label="bound")
    if vacuous := [(p.x, p.bound) for p in panel.points if p.vacuous]:
        axes.plot(*zip(*vacuous, strict=True), "x", color="grey", label="bound is vacuous")
    if "y" in panel.log and any(p.interval and not p.measured for p in panel.points):
        axes.plot([], [], "kv", mfc="none", label="never seen: 95% upper limit")
    note = " (vacuous at this size)" if panel.vacuous else ""
    axes.set_title(f"{panel.statement}{note}\n{panel.claim}", fontsize=9, wrap=True)
    axes.set(xlabel=panel.x_label, ylabel=panel.y_label)
    axes.set(**{f"{axis}scale": "log" for axis in panel.log})
    if "x" not in panel.log and len(panel.points) > 1:
        axes.locator_params("x", integer=True)
    if "y" not in panel.log:
        axes.set_ylim(bottom=0, top=1.08 * axes.get_ylim()[1])
    axes.legend(fontsize=8, frameon=False)
