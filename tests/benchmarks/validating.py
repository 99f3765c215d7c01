"""`satisfit validate` on a million rows, beside DuckDB reading them and running the SQL export."""

import sys
import tempfile
from pathlib import Path

from harness import markdown, parser, wanted

from satisfit.experiment import measure

ORDERS = Path(__file__).parents[2] / "docs" / "examples" / "orders.csv"
PUBLIC = {"taxis": "tables/taxis.csv", "bike_hour": "tables/bike_hour.csv", "adult": "tables/adult.csv.gz"}
ROWS, REPEATS = 1_000_000, 3

DUCKDB = """
import sys
import duckdb

rows, query = sys.argv[1], open(sys.argv[2]).read().strip().rstrip(";")
duckdb.execute(f"CREATE TABLE data AS FROM '{rows}'")
print(duckdb.execute(f"SELECT count(*) FROM ({query}\\n)").fetchone()[0])
"""


def run(folder, *arguments):
    usage = measure([sys.executable, *map(str, arguments)], folder, timeout=900)
    if usage.status:
        sys.exit(f"{arguments}: {(folder / 'stdout').read_text()[-500:]}{(folder / 'stderr').read_text()}")
    return usage


def compared(source, suffix, folder):
    """The rows are the model's own draws, so that keys are distinct and no row repeats."""
    model, query, rows = folder / "model.json", folder / "rule.sql", folder / f"rows.{suffix}"
    if not model.exists():
        run(folder, "-m", "satisfit", "learn", source, "-o", model, "--seed", 0)
        run(folder, "-m", "satisfit", "export", model, "-o", query)
    if not rows.exists():
        run(folder, "-m", "satisfit", "sample", model, "-n", ROWS, "-o", rows, "--seed", 0)
    commands = [("-m", "satisfit", "validate", model, rows), ("-c", DUCKDB, rows, query)]
    turns = [[run(folder, *command) for command in commands] for _ in range(REPEATS)]
    ours, theirs = (min(runs, key=lambda usage: usage.seconds) for runs in zip(*turns, strict=True))
    figures = [
        f"{one.seconds:.2f} s, {one.cpu_seconds:.2f} CPU s, {one.peak_mb:.0f} MB" for one in (ours, theirs)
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
        for name, source in sources.items():
            for suffix in ("csv", "parquet"):
                if wanted(case := f"{name}.{suffix}", options):
                    (folder := (options.keep or Path(scratch)) / name).mkdir(parents=True, exist_ok=True)
                    lines.append([case, *compared(source, suffix, folder)])
    print(markdown(["Table", "`validate`", "DuckDB", "Ratio of wall times"], lines))
