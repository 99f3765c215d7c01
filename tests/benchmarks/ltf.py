"""Halfspaces: the true distance of learned models from their targets, and the speed of `sample`."""

import sys
import tempfile
from functools import lru_cache
from pathlib import Path
from statistics import median

import numpy as np
from harness import Case, main, markdown, parser, wanted

import satisfit
from satisfit.engines.knapsack.counting import exact_count
from satisfit.experiment import measure
from satisfit_plugins.ltf.college import electoral_college
from satisfit_plugins.ltf.halfspace import Halfspace
from satisfit_plugins.ltf.parts import count, dyer_generator
from satisfit_plugins.ltf.proved.ellipsoid import online

BASELINES = ["independent", "Chow-Liu"]
GAMMA = 1 / 64
DRAWS = 100_000


def on_cube(halfspace):
    return satisfit.Formula(halfspace, satisfit.Space.cube(halfspace.n))


def knapsack(name):
    """A file of Pisinger's: n and the capacity, then each item's profit and weight."""

    def target(run):
        n, capacity, *items = map(int, (run.data / "knapsack" / name).read_text().split())
        return on_cube(Halfspace(tuple(-weight for weight in items[1 : 2 * n : 2]), -capacity))

    return target


def is_exact(run):
    """Whether the two rules are the same function. Columns that neither uses are left out."""
    learned, target = run.model.concept, run.target.concept
    if not isinstance(learned, Halfspace):
        return False
    used = np.flatnonzero(np.any([learned.weights, target.weights], axis=0))
    if len(used) > 20:
        return learned.reduced() == target.reduced()
    rows = np.zeros((1 << len(used), target.n), np.uint8)
    rows[:, used] = satisfit.cube(len(used))
    return bool((learned(rows) == target(rows)).all())


@lru_cache(maxsize=1)
def conditions_of_g(run):
    """Definition 3.1's two shares, for the paper's densifier on as many rows as `learn` fits to."""
    target, space, rng = run.target.concept, run.target.schema.space, np.random.default_rng(run.seed)
    rows = run.rows.bits()
    sample = satisfit.Sample.of(rows[: len(rows) * 3 // 4])
    task = satisfit.Task(sample=sample, space=space, counter=count, generator=dyer_generator, rng=rng)
    (candidate,) = online(task, gamma=GAMMA)
    covered = candidate.g(dyer_generator(target, space, epsilon=0)(DRAWS, rng)).mean()
    return covered, target(dyer_generator(candidate.g, space, epsilon=0)(DRAWS, rng)).mean()


def case(name, target, tv, *, rows=10_000, seconds=5, checks=None, **more):
    """Every case also shows how many of the target's own rows were set aside."""
    wrongly = {"good rows set aside": wrongly_set_aside}
    return Case(
        name,
        "ltf",
        target,
        rows=rows,
        tv=tv,
        seconds=seconds,
        baselines=BASELINES,
        checks=wrongly | (checks or {}),
        **more,
    )


def wrongly_set_aside(run):
    rows = run.rows.bits()
    return int((run.target.concept(rows) & ~run.model.concept(rows)).sum())


SPARSE = {"log2_density": -18}
EXACT = {"exact rule": is_exact}
LARGE = {"rows": 50_000, "seconds": 30, "peak_mb": 2000}
CASES = [
    case("knapPI_1_100", knapsack("knapPI_1_100_1000_1"), 0.01),
    case("n=100, density 2^-18", "ltf", 0.01, n=100, options=SPARSE),
    case("Electoral College", lambda run: electoral_college(), 0.01, checks=EXACT),
    case("n=100, density 0.7", "ltf", 0.02, n=100, options={"density": 0.7}),
    case("n=100, density 2^-18, 2% junk", "ltf", 0.02, n=100, options=SPARSE, noise=0.02),
    case("10 relevant of 100", "ltf", 0, n=100, options={"relevant": 10, "max_weight": 19}, checks=EXACT),
    case("at most 20 of 100", lambda run: on_cube(Halfspace((-1,) * 100, -20)), 0, checks=EXACT),
    case("knapPI_1_1000", knapsack("knapPI_1_1000_1000_1"), 0.02, **LARGE),
    case("n=1000, density 2^-151", "ltf", 0.02, n=1000, options={"log2_density": -151}, **LARGE),
    case(
        "the paper's densifier, n=40, density 2^-26",
        "ltf",
        0.02,
        n=40,
        options={"log2_density": -26},
        rows=20_000,
        seconds=120,
        parts={"densifier": "online"},
        checks={
            "g covers 99%": lambda run: conditions_of_g(run)[0] >= 0.99,
            "g is 1/64-dense": lambda run: conditions_of_g(run)[1] >= GAMMA,
            "density in g": lambda run: conditions_of_g(run)[1],
        },
    ),
]


def time_sampling(options):
    """Stream rows of a model that was learned at n=100, whose weights are not small integers."""
    lines = []
    with tempfile.TemporaryDirectory(prefix="satisfit-") as name:
        folder = Path(name)
        target = satisfit.generate("ltf", 100, seed=0, max_weight=10_000)
        satisfit.learn(target.sample(10_000, seed=0), "ltf", seed=0).save(folder / "model.json")
        for rows, limit in ((100_000, ""), (1_000_000, " (≤ 5)")):
            command = [
                sys.executable,
                "-m",
                "satisfit",
                "sample",
                str(folder / "model.json"),
                "-n",
                str(rows),
            ]
            runs = [
                measure([*command, "-o", str(folder / "rows.csv")], folder, timeout=60)
                for _ in range(min(3, options.seeds))
            ]
            assert not any(run.status for run in runs), (folder / "stderr").read_text()
            seconds, cpu, peak = (
                median(getattr(run, key) for run in runs) for key in ("seconds", "cpu_seconds", "peak_mb")
            )
            lines.append([f"{rows:,}", f"{seconds:.1f}{limit}", f"{cpu:.1f}", f"{peak:.0f}"])
    print(markdown(["sample, n=100: rows", "seconds", "CPU s", "MB"], lines))


def check_counts(options):
    """The counts of the public knapsacks, beside those computed independently."""
    known = {
        "f2_l-d_kp_20_878": 1040154,
        "knapPI_1_100_1000_1": 6844986,
        "knapPI_1_1000_1000_1": 950124764344182371351183105009161683866987495499232,
        "kplib_02StronglyCorrelated_n100.kp": 588368037088306917010570371916,
    }
    formulas = {name: knapsack(name)(options) for name in known}
    found = {
        name: exact_count(formula.concept.expression(), formula.space) for name, formula in formulas.items()
    }
    lines = [[name, found[name], "yes" if found[name] == known[name] else "no"] for name in known]
    print(markdown(["knapsack", "feasible packings", "met"], lines))


if __name__ == "__main__":
    options = parser(__doc__).parse_args()
    main(CASES, options)
    if wanted("sample", options):
        print()
        time_sampling(options)
    if wanted("counts", options) and options.data:
        print()
        check_counts(options)
