"""Time and peak memory of whole commands, at the usual size and at ten times that."""

import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path
from statistics import median

import numpy as np
from harness import markdown, parser, wanted

from satisfit.experiment import measure

GENERATE = "generate cnf --columns 200 -o rows.csv --seed 0 -n "
LEARN = "learn rows.csv -o model.json --seed 0"
ORDERS = [
    "learn orders.csv -o model.json --seed 0",
    "sample model.json -n 100000 -o rows.csv --seed 0",
]
CASES = [
    # name, preparation, command, repeats
    ("`--help`", [], "--help", 9),
    ("`learn`, 100,000 rows by 200 columns", [GENERATE + "100000"], LEARN, 1),
    ("`learn`, 1,000,000 rows by 200 columns", [GENERATE + "1000000"], LEARN, 1),
    (
        "`sample --unique -n 2000`, of 4,096 skewed rows",
        ["learn skewed.csv -o model.json --seed 0"],
        "sample model.json --unique -n 2000 --seed 0",
        5,
    ),
    ("`learn`, 16,000 rows of a column of 1,000 categories", [], "learn categories.csv --seed 0", 1),
    ("`count`, a DNF of one term on 10,000,000 variables", [], "count term.dnf", 1),
    ("`sample`, 100,000 orders", ORDERS[:1], ORDERS[1], 1),
    ("`score`, 100,000 orders", ORDERS, "score model.json rows.csv -o scores.csv", 1),
    ("`cover`, the orders", ORDERS[:1], "cover model.json --seed 0", 1),
    ("`distance`, two models of the orders", ORDERS[:1], "distance model.json model.json --seed 0", 1),
    ("`repair`, 100,000 rows of which 20,000 are bad", [], "repair sums.rules sums.csv -o mended.csv", 1),
]


def write_inputs(folder):
    rng = np.random.default_rng(0)
    skewed = rng.random((20_000, 12)) < np.linspace(0.02, 0.1, 12)
    np.savetxt(folder / "skewed.csv", skewed, fmt="%d", delimiter=",")
    np.savetxt(folder / "categories.csv", rng.integers(1000, size=16_000), "c%d", header="code", comments="")
    (folder / "term.dnf").write_text("p dnf 10000000 1\n1 -2 3 0\n")
    shutil.copy(Path(__file__).parents[2] / "docs" / "examples" / "orders.csv", folder)
    net, tax = rng.integers(1000, 9000, (2, 100_000))
    sums = np.c_[net, tax, np.where(np.arange(100_000) % 5, net + tax, 7)]
    np.savetxt(folder / "sums.csv", sums, "%d", ",", header="net,tax,total", comments="")
    (folder / "sums.rules").write_text("total = net + tax\nnet >= 1000\ntax >= 1000\n")


def run(command, folder):
    with chdir(folder):
        found = measure([sys.executable, "-m", "satisfit", *command.split()], folder, timeout=900)
    if found.status:
        sys.exit(f"{command}: {(folder / 'stderr').read_text()}")
    return found


if __name__ == "__main__":
    options, lines = parser(__doc__).parse_args(), []
    for name, preparation, command, repeats in CASES:
        if wanted(name, options):
            with tempfile.TemporaryDirectory(prefix="satisfit-") as folder:
                write_inputs(Path(folder))
                runs = [run(step, Path(folder)) for step in [*preparation, *[command] * repeats]][-repeats:]
            cpu, peak = (median(getattr(one, key) for one in runs) for key in ("cpu_seconds", "peak_mb"))
            lines.append([name, f"{cpu:.2f}", f"{peak:.0f}"])
    print(markdown(["command", "CPU s", "MB"], lines))
