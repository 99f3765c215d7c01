"""`satisfit validate` on a million rows, beside DuckDB reading them and running the SQL export."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import markdown, parser, wanted

import satisfit
from satisfit.experiment import measure

ORDERS = Path(__file__).parents[2] / "docs" / "examples" / "orders.csv"
PUBLIC = {"taxis": "tables/taxis.csv", "bike_hour": "tables/bike_hour.csv", "adult": "tables/adult.csv.gz"}
ROWS, REPEATS = 1_000_000, 3

DUCKDB = """
import sys
import duckdb

duckdb.execute(f"CREATE TABLE data AS FROM '{sys.argv[1]}'")
for path in sys.argv[2:]:
    query = open(path).read().strip().rstrip(";")
    print(duckdb.execute(f"SELECT count(*) FROM ({query})").fetchone()[0])
"""


def run(folder, *arguments):
    usage = measure([sys.executable, *map(str, arguments)], folder, timeout=900)
    if usage.status:
        sys.exit(f"{arguments}: {(folder / 'stdout').read_text()[-500:]}{(folder / 'stderr').read_text()}")
    return usage


def write_plain(path):
    """Few columns, and nothing to parse but numbers, so that start-up weighs most and the SQL is short."""
    rng, rows = np.random.default_rng(0), 3000
    count, price, size = (
        rng.integers(1, 9, rows),
        rng.integers(100, 9000, rows) / 100,
        rng.choice(list("SML"), rows),
    )
    columns = {
        "size": size,
        "boxed": (size == "L") | (rng.random(rows) < 0.3),
        "count": count,
        "price": price,
    }
    satisfit.write_columns(columns | {"total": (count * price).round(2)}, path)
    return path


def compared(source, suffix, folder):
    """The rows are the model's own draws, so that keys are distinct and no row repeats."""
    model, query, rows = folder / "model.json", folder / "rule.sql", folder / f"rows.{suffix}"
    if not model.exists():
        run(folder, "-m", "satisfit", "learn", source, "-o", model, "--seed", 0)
        run(folder, "-m", "satisfit", "export", model, "-o", query)
    if not rows.exists():
        run(folder, "-m", "satisfit", "sample", model, "-n", ROWS, "-o", rows, "--seed", 0)
    commands = [
        ("-m", "satisfit", "validate", model, rows),
        ("-c", DUCKDB, rows, query),
        ("-c", DUCKDB, rows),
    ]
    turns = [[run(folder, *command) for command in commands] for _ in range(REPEATS)]
    ours, theirs, reading = (min(runs, key=lambda usage: usage.seconds) for runs in zip(*turns, strict=True))
    figures = [
        f"{one.seconds:.2f} s, {one.cpu_seconds:.2f} CPU s, {one.peak_mb:.0f} MB"
        for one in (ours, theirs, reading)
    ]
    return [*figures, f"{ours.seconds / theirs.seconds:.2f}"]


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--keep", type=Path, help="a folder in which to keep, and reuse, models and rows")
    options, lines = arguments.parse_args(), []
    sources = {"orders": ORDERS} | {
        name: options.data / path for name, path in PUBLIC.items() if options.data
    }
    with tempfile.TemporaryDirectory(prefix="satisfit-") as scratch:
        for name, source in {"plain": write_plain(Path(scratch, "plain.csv")), **sources}.items():
            for suffix in ("csv", "parquet"):
                if wanted(case := f"{name}.{suffix}", options):
                    (folder := (options.keep or Path(scratch)) / name).mkdir(parents=True, exist_ok=True)
                    lines.append([case, *compared(source, suffix, folder)])
    print(
        markdown(["Table", "`validate`", "DuckDB", "DuckDB, reading alone", "Ratio of the first two"], lines)
    )
