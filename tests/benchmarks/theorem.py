"""Theorem 1.1 on the paper's parts: reach with no density given, TV against rows, and the cost of Check."""

import time
from functools import lru_cache
from pathlib import Path

import numpy as np
from harness import Case, main, markdown, parser, run_case, wanted
from matplotlib.figure import Figure

import satisfit
from satisfit.engines.rejection import check
from satisfit_plugins.ltf.halfspace import Halfspace
from satisfit_plugins.ltf.parts import count, dyer_generator

PAPER = {"densifier": "online", "sq_learner": "sq-halfspace"}
DRAWS = 50_000
CURVE_ROWS = (300, 1000, 3000, 10_000, 30_000, 100_000)


def on_cube(halfspace):
    return satisfit.Formula(halfspace, satisfit.Space.cube(halfspace.n))


def exponential(base, n, log2_density):
    """Weights of size base**i, with random signs and places, cut at about this share."""

    def target(run):
        rng = np.random.default_rng(run.seed)
        weights = rng.permutation([round(base**i) for i in range(n)]) * rng.choice([-1, 1], n)
        totals = Halfspace(tuple(weights), 0).totals(satisfit.Space.cube(n).draw(200_000, rng))
        return on_cube(Halfspace(tuple(weights), int(np.quantile(totals, 1 - 2.0**log2_density))))

    return target


@lru_cache(maxsize=1)
def distance(run):
    """Between uniform distributions on two sets, TV is the larger share of one that is outside the other."""
    target, model, rng = run.target.concept, run.model, np.random.default_rng([run.seed, 1])
    own = dyer_generator(target, run.target.schema.space, epsilon=0)(DRAWS, rng)
    drawn = model.sample(DRAWS, seed=run.seed + 1000).astype(np.uint8)
    return float(max(1 - model.concept(own).mean(), 1 - target(drawn).mean()))


def fill(run):
    """The target's size over that of g."""
    space, rng, learned = run.target.schema.space, np.random.default_rng(0), run.model.concept
    f, g = (
        count(each, space, epsilon=0.01, delta=0.01, rng=rng).share if isinstance(each, Halfspace) else 1
        for each in (run.target.concept, getattr(learned, "g", learned))
    )
    return float(f / g)


def case(name, target, rows, settings=(), **more):
    checks = {"within 0.05": lambda run: distance(run) <= 0.05, "TV by draws": distance, "fill of g": fill}
    return Case(
        name,
        "ltf",
        target,
        rows=rows,
        tv=0.05,
        seconds=180,
        parts=PAPER,
        settings=dict(settings),
        checks=checks,
        **more,
    )


CASES = [
    case("n=20, share 2^-10", "ltf", 20_000, n=20, options={"log2_density": -10}),
    case("n=40, share 2^-26", "ltf", 50_000, n=40, options={"log2_density": -26}),
    case("majority on 51", lambda run: on_cube(Halfspace((1,) * 51, 26)), 20_000),
    case("weights 2^i, n=40, share 2^-10", exponential(2, 40, -10), 20_000),
    case("weights 1.3^i, n=40, share 2^-10", exponential(1.3, 40, -10), 20_000),
    case(
        "told the density, n=20, share 2^-10",
        "ltf",
        20_000,
        {"densifier.gamma": 1 / 64, "pipeline.density": 2**-10},
        n=20,
        options={"log2_density": -10},
    ),
]


def plot_curve(options):
    """Random halfspaces on 30 bits at share 2^-10. A line is the median of the seeds, a dot one run."""
    figure, lines = Figure(figsize=(6, 3.6), layout="constrained"), []
    axes = figure.subplots()
    for label, parts in (("online + sq-halfspace", PAPER), ("default parts", {})):
        shared = {"n": 30, "options": {"log2_density": -10}, "parts": parts}
        cases = (
            Case(label, "ltf", "ltf", rows=rows, checks={"tv": distance}, **shared) for rows in CURVE_ROWS
        )
        tvs = np.array([[run.checks["tv"] for run in run_case(each, options)] for each in cases])
        (line,) = axes.plot(CURVE_ROWS, np.median(tvs, axis=1), label=label)
        axes.plot(CURVE_ROWS, tvs, ".", color=line.get_color(), alpha=0.6)
        lines.append([label, *(f"{tv:.4f}" for tv in np.median(tvs, axis=1))])
    axes.set_xscale("log")
    axes.set_yscale("symlog", linthresh=1e-4, linscale=0.4)
    axes.set(xlabel="rows", ylabel="total variation", ylim=(-2e-5, 1))
    axes.set_title("Random halfspaces on 30 bits, share 2⁻¹⁰, no density given", fontsize=10)
    axes.legend(frameon=False)
    figure.savefig(options.plot, dpi=100)
    print(markdown(["median TV at rows", *(f"{rows:,}" for rows in CURVE_ROWS)], lines))


def cost_of_check(options):
    """Subcubes of 40 bits, whose share is known."""
    space, lines = satisfit.Space.cube(40), []
    for fixed, epsilon in ((6, 0.01), (10, 0.01), (10, 0.05), (14, 0.05), (18, 0.05)):
        sizes, started = [], time.process_time()

        def draw(rows, rng, sizes=sizes):
            sizes.append(rows)
            return space.draw(rows, rng)

        h, rng = (
            Halfspace((1,) * fixed + (0,) * (40 - fixed), fixed),
            np.random.default_rng(options.first_seed),
        )
        found = check(draw, h, 40, epsilon=epsilon, delta=0.05, rng=rng)
        errors = f"{found.epsilon:.3f}", f"{abs(found.share * 2.0**fixed - 1):.3f}"
        lines.append(
            [f"2^-{fixed}", epsilon, *errors, f"{sum(sizes):.1e}", f"{time.process_time() - started:.1f}"]
        )
    print(markdown(["Check: share", "epsilon asked", "stated", "true error", "draws", "CPU s"], lines))


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument(
        "--plot", type=Path, metavar="PNG", help="draw TV against rows, and do nothing else"
    )
    options = arguments.parse_args()
    if options.plot:
        plot_curve(options)
    else:
        main(CASES, options)
        if wanted("Check", options):
            cost_of_check(options)
