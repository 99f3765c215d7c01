"""Theorem 1.3 on the paper's parts, told neither s nor the density: reach, and TV against rows."""

from pathlib import Path

import numpy as np
from harness import Case, main, markdown, parser, run_case
from matplotlib.figure import Figure

from satisfit import Sample, Task
from satisfit_plugins.dnf.counting import karp_luby
from satisfit_plugins.dnf.intersections import intersect_rows
from satisfit_plugins.dnf.sampling import karp_luby_generator

PAPER = {"densifier": "term-intersection", "sq_learner": "sparse-disjunction"}
DRAWS = 50_000
CURVE_ROWS = (100, 300, 1000, 3000, 10_000)


def distance(f, g, space, rng):
    """Between uniform distributions on two sets, TV is the larger share of one that is outside the other."""
    return max(1 - b(karp_luby_generator(a, space)(DRAWS, rng)).mean() for a, b in ((f, g), (g, f)))


def without_the_sq_step(run):
    """The least TV of any pool that the densifier yields from the same rows."""
    space, rng = run.target.schema.space, np.random.default_rng(run.seed)
    parts = {"counter": karp_luby, "generator": karp_luby_generator, "epsilon": 0.05 / 6, "delta": 0.05 / 3}
    pools = intersect_rows(Task(sample=Sample.of(run.rows.bits()), space=space, rng=rng, **parts))
    return float(min(distance(run.target.concept, pool.g, space, rng) for pool in pools))


def case(n, terms, width, rows=20_000, parts=PAPER, **more):
    checks = {"TV of the best g": without_the_sq_step} if parts else {}
    name, options = f"{terms} terms of width {width}, n={n}", {"terms": terms, "width": width}
    return Case(name, "dnf", "dnf", n=n, options=options, rows=rows, parts=parts, checks=checks, **more)


CASES = [case(20, 6, 5, tv=0.05), case(40, 10, 8, tv=0.05)]


def plot_curve(options):
    """A line is the median of the seeds, a dot one run."""
    paper, default = (
        [run_case(case(20, 6, 5, rows, parts), options) for rows in CURVE_ROWS] for parts in (PAPER, {})
    )
    curves = {
        "term-intersection alone (g)": [[run.checks["TV of the best g"] for run in runs] for runs in paper],
        "with sparse-disjunction": [[run.result.tv for run in runs] for runs in paper],
        "default parts": [[run.result.tv for run in runs] for runs in default],
    }
    figure, lines = Figure(figsize=(6, 3.6), layout="constrained"), []
    axes = figure.subplots()
    for label, tvs in curves.items():
        (line,) = axes.plot(CURVE_ROWS, np.median(tvs, axis=1), label=label)
        axes.plot(CURVE_ROWS, tvs, ".", color=line.get_color(), alpha=0.6)
        lines.append([label, *(f"{tv:.3f}" for tv in np.median(tvs, axis=1))])
    axes.set(xscale="log", xlabel="rows", ylabel="total variation", ylim=(-0.03, 1))
    axes.set_title("Random DNFs of 6 terms of width 5 on 20 bits, s not given", fontsize=10)
    axes.legend(frameon=False)
    figure.savefig(options.plot, dpi=100)
    print(markdown(["median TV at rows", *(f"{rows:,}" for rows in CURVE_ROWS)], lines))


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--plot", type=Path, metavar="PNG", help="draw TV against rows instead")
    options = arguments.parse_args()
    plot_curve(options) if options.plot else main(CASES, options)
