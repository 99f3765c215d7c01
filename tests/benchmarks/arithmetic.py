"""What the search for constraints finds in public and made-up tables, and how long it takes.

    python tests/benchmarks/arithmetic.py [--data FOLDER] [--seeds 5] [rules junk chance speed catalogues]

It learns from 70% of a table's rows. A rule is found if 95% of the held-out rows that are spoilt in it are
caught. An extra constraint reads columns that no listed rule reads together; it may still be true.
"""

import argparse
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

from satisfit import Schema, Table, learn, read_table
from satisfit.conditions import Determines, columns_of

sys.path[0] = str(Path(__file__).parents[1])
from arithmetic.ledgers import LEDGERS, accepted, discovered, independent, score, table_of  # noqa: E402

PUBLIC = {
    "titanic": [
        ("pclass", "class"),
        ("survived", "alive"),
        ("embarked", "embark_town"),
        ("who", "adult_male"),
        "alone exactly when sibsp + parch = 0",
        "who=child exactly when age < 16",
    ],
    "taxis": [
        "pickup <= dropoff",
        "total >= fare + tip + tolls",
        "payment=cash requires tip = 0",
        ("pickup_zone", "pickup_borough"),
        ("dropoff_zone", "dropoff_borough"),
    ],
    "bike_hour": [
        "cnt = casual + registered",
        "yr = year(dteday) - 2011",
        "mnth = month(dteday)",
        "weekday = weekday(dteday) % 7",
        "workingday exactly when 1 <= weekday <= 5 and not holiday",
    ],
    "penguins": [],
    "planets": [],
    "tips": [],
}


def dependency(table, key, column):
    pairs = np.unique(np.column_stack([table.cells(key), table.cells(column)]), axis=0)
    keys, levels = (table.schema.column(name).levels for name in (key, column))
    return Determines((key,), column, tuple((keys[one], levels[other]) for one, other in pairs))


def cases(options):
    """Names, each with a function from a seed to a table and its rules."""
    for name, rules in PUBLIC.items() if options.data else ():
        table = read_table(options.data / "tables" / f"{name}.csv")
        known = [rule if isinstance(rule, str) else dependency(table, *rule) for rule in rules]
        yield name, lambda seed, case=(table, known): case
    for name, (make, rules) in LEDGERS.items():
        yield (
            name,
            lambda seed, make=make, rules=rules: (table_of(make(np.random.default_rng(seed), 3000)), rules),
        )


def rules(options, junk=0.0):
    print("| Table | Rules found | Spoilt rows caught | Extra constraints | Held-out rows accepted | CPU s |")
    print("|---|---|---|---|---|---|")
    for name, case in cases(options):
        scores, seconds = [], []
        for seed in range(options.seeds):
            table, known = case(seed)
            start = time.process_time()
            scores.append(score(table, known, seed, junk))
            seconds.append(time.process_time() - start)
        caught = np.array([list(own.caught.values()) for own in scores])
        found = f"{(caught >= 0.95).sum()} of {caught.size} | {caught.mean():.1%}" if caught.size else " | "
        extra, held = np.mean([len(own.extra) for own in scores]), [own.accepted for own in scores]
        passed = f"{min(held):.1%} to {max(held):.1%}"
        print(f"| {name} | {found} | {extra:.1f} | {passed} | {np.median(seconds):.1f} |", flush=True)


def junk(options):
    rules(options, 0.01)


def chance(options):
    """50 independent columns: constraints other than ranges, and the fresh rows that pass."""
    runs, false, passed = 8 * options.seeds, 0, []
    for seed in range(runs):
        table = table_of(independent(np.random.default_rng(seed), 6000))
        found = discovered(table[:1000], seed)
        false += any(c.kind not in ("range", "limit") or len(columns_of(c.condition)) > 1 for c in found)
        passed.append(accepted(found, table[1000:]).mean())
    print(f"50 independent columns, 1,000 rows: a false constraint in {false} of {runs} runs.")
    print(f"Fresh rows that pass: {np.mean(passed):.2%} on average, and {min(passed):.2%} at the least.")


def speed(options):
    rng = np.random.default_rng(0)
    small = pd.DataFrame(LEDGERS["orders"][0](rng, 10**5) | independent(rng, 10**5, 11))
    long = table_of(small)[rng.integers(len(small), size=10**6)]
    tables = {
        "a million rows of 20 columns": long,
        "10,000 rows of 200 numbers": table_of(independent(rng, 10_000, 200)),
        "10,000 rows of 1,000 bits": Table.from_bits(
            Schema.boolean(1000), rng.integers(2, size=(10_000, 1000))
        ),
    }
    for name, table in tables.items():
        start = time.process_time()
        found = discovered(table)
        print(f"{name}: {len(found)} constraints in {time.process_time() - start:.1f} CPU s", flush=True)


def catalogues(options):
    """Products, each with its region and price. The wrong prices are other products'."""
    print(
        "| Rows | Products | Seconds | Draws in the catalogue | Wrong prices caught |\n|---|---|---|---|---|"
    )
    for count, size in ((100_000, 5000), (500_000, 100_000)):
        rng = np.random.default_rng(0)
        catalogue = pd.DataFrame({"product": [f"P{code:06}" for code in range(size)]}).assign(
            region=rng.choice(["north", "south", "east", "west"], size),
            price=rng.lognormal(3, 1, size).round(2),
        )
        rows = catalogue.sample(count, replace=True, random_state=0, ignore_index=True)
        rows["quantity"], start = rng.geometric(0.3, count), time.perf_counter()
        model = learn(rows, seed=0)
        seconds, listed = time.perf_counter() - start, len(model.sample(10_000, seed=0).merge(catalogue))
        wrong = rows[:2000].assign(price=rows.price[2000:4000].to_numpy())
        wrong = wrong[wrong.price != rows.price[:2000]]
        caught = len(model.validate(wrong).bad) / len(wrong)
        print(f"| {count:,} | {size:,} | {seconds:.0f} | {listed / 10_000:.2%} | {caught:.2%} |", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (rules, junk, chance, speed, catalogues)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--data", type=Path, help="the folder of public data")
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    for name in options.parts or parts:
        parts[name](options)
