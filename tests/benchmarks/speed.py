"""Wall time of whole commands, beside another installation's in the same run.

Each side first learns a small table, so that its compiled code is cached. The `cold` cases then give it an
empty cache. A run that passes `--timeout` is shown as `>`, and so is its ratio.
"""

import sqlite3
import sys
import tempfile
from contextlib import chdir, closing
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np
import pandas as pd
from harness import markdown, parser, wanted

from satisfit.experiment import measure

ORDERS = Path(__file__).parents[2] / "docs" / "examples" / "orders.csv"
TABLES = {
    "taxis": "tables/taxis.csv",
    "bike_hour": "tables/bike_hour.csv",
    "superstore": "batches/superstore.past.csv.gz",
    "flights": "batches/flights.past.csv.gz",
    "adult": "tables/adult.csv.gz",
    "credit_default": "tables/credit_default.csv.gz",
}


def mixed(width, count=20_000):
    """Orders with four rules, and then labels, amounts, flags, dates and counts in turn."""
    rng = np.random.default_rng(0)
    ordered = np.datetime64("2023-01-01") + rng.integers(600, size=count)
    way = rng.choice(["courier", "post", "pickup"], count)
    shipped = ordered + rng.integers(0, np.where(way == "courier", 3, 8))
    quantity, price = rng.geometric(0.3, count), rng.lognormal(3, 0.7, count).round(2)
    columns = {"ordered": ordered, "way": way, "shipped": pd.Series(shipped).where(way != "pickup")}
    columns |= {"quantity": quantity, "price": price, "total": (quantity * price).round(2)}
    kinds = [
        lambda: rng.choice(["red", "green", "blue", "black", "white", "amber"], count),
        lambda: (rng.lognormal(3, 0.8, count) + price).round(2),
        lambda: rng.choice(["yes", "no"], count),
        lambda: ordered + rng.integers(120, size=count),
        lambda: rng.integers(500, size=count),
    ]
    return pd.DataFrame(columns | {f"c{place}": kinds[place % 5]() for place in range(width - len(columns))})


def categories(number, count=20_000):
    """A third of the categories forbid a flag, beside two free flags."""
    rng = np.random.default_rng(0)
    code, flags = rng.integers(number, size=2 * count), rng.integers(2, size=(3, 2 * count))
    rows = pd.DataFrame({"kind": [f"k{own}" for own in code], "a": flags[0], "b": flags[1], "c": flags[2]})
    return rows[(code % 3 > 0) | (flags[0] == 0)][:count]


def knapsack(count=4000):
    """Bits under a budget and a few conflicts, so that every class's compiled code is called for."""
    rng = np.random.default_rng(0)
    rows, costs = rng.integers(2, size=(20 * count, 24)), rng.integers(1, 30, 24)
    valid = (rows @ costs <= 0.45 * costs.sum()) & ~(rows[:, :3] & rows[:, 3:6]).any(axis=1)
    return pd.DataFrame(rows[valid][:count]).add_prefix("item")


def invoices(data):
    with closing(sqlite3.connect(f"file:{data / 'databases/chinook.sqlite'}?mode=ro", uri=True)) as database:
        return pd.read_sql("select * from Invoice", database)


def cases(data):
    """By name: a function that gives the rows, the commands of which the last is timed, and if it is cold."""
    learn = "learn ROWS -o model.json --seed 0"
    found = {"orders": (lambda: ORDERS, [learn], False)}
    if data:
        found["invoices"] = (lambda: invoices(data), [learn], False)
        found |= {f"public {name}": (lambda at=at: data / at, [learn], False) for name, at in TABLES.items()}
    found |= {f"columns {n:03}": (lambda n=n: mixed(n), [learn], False) for n in (25, 50, 100)}
    found |= {f"categories {n:04}": (lambda n=n: categories(n), [learn], False) for n in (100, 1000)}
    found |= {"cold orders": (lambda: ORDERS, [learn], True)}
    found |= {"warm bits": (knapsack, [learn], False), "cold bits": (knapsack, [learn], True)}
    for command in (
        "show model.json",
        "count model.json",
        "sample model.json -n 100000 -o draws.csv --seed 0",
        "score model.json ROWS -o scores.csv",
        "export model.json -o rule.sql",
    ):
        found[f"command {command.split()[0]}"] = (lambda: mixed(16), [learn, command], False)
    return found


def timed(python, rows, commands, cold, folder, options):
    """The median run of the last command. A model that an earlier case learned serves again."""
    folder.mkdir(exist_ok=True)
    runs = []
    for command in commands[:-1] * (not (folder / "model.json").exists()) + commands[-1:] * options.seeds:
        words = [str(rows) if word == "ROWS" else word for word in command.split()]
        with chdir(folder), tempfile.TemporaryDirectory() as cache:
            environment = {"NUMBA_CACHE_DIR": cache} if cold else {}
            run = measure(
                [python, "-m", "satisfit", *words], folder, timeout=options.timeout, environment=environment
            )
        if run.status and not run.timed_out:
            sys.exit(f"{python} {command}: {(folder / 'stderr').read_text()}")
        runs.append(run)
    runs = runs[-options.seeds :]
    return next(run for run in runs if run.seconds >= median(each.seconds for each in runs))


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--other", metavar="PYTHON", help="the interpreter of the installation to compare")
    arguments.add_argument("--list", action="store_true", help="print the cases' names")
    arguments.set_defaults(seeds=1, timeout=200)
    options = arguments.parse_args()
    chosen = {name: case for name, case in cases(options.data).items() if wanted(name, options)}
    if options.list:
        print("\n".join(chosen))
        return
    sides, lines, ratios = [sys.executable, *filter(None, [options.other])], [], []
    with tempfile.TemporaryDirectory(prefix="satisfit-") as place:
        root = Path(place)
        for python in sides:
            timed(python, ORDERS, ["learn ROWS --seed 0"], False, root, options)
        for name, (make, commands, cold) in chosen.items():
            if not isinstance(rows := make(), Path):
                rows.to_csv(root / "rows.csv", index=False)
                rows = root / "rows.csv"
            own, *others = (
                timed(python, rows.resolve(), commands, cold, root / f"{name.split()[0]} {side}", options)
                for side, python in enumerate(sides)
            )
            line = [
                name,
                f"{'>' * own.timed_out}{own.seconds:.1f}",
                f"{own.cpu_seconds:.1f}",
                f"{own.peak_mb:.0f}",
            ]
            for other in others:
                ratio, over = other.seconds / own.seconds, ">" * other.timed_out
                line += [f"{over}{other.seconds:.1f}", f"{other.peak_mb:.0f}", f"{over}{ratio:.1f}"]
                ratios += [ratio] * name.startswith("public")
            print(*line, sep="\t", file=sys.stderr, flush=True)
            lines.append(line + [""] * (7 - len(line)))
    print(
        markdown(["case", "seconds", "CPU s", "MB", "other's seconds", "other's MB", "times as fast"], lines)
    )
    if ratios:
        print(f"\nPublic tables: {geometric_mean(ratios):.1f} times as fast in the geometric mean")


if __name__ == "__main__":
    main()
