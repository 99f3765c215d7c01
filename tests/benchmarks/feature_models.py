"""Every DIMACS file of DIR/feature-models: `count` beside Ganak alone, and 1,000 rows of `sample`.

Times are CPU seconds, of the whole command and of Ganak's process.
Ganak also gives the conditional counts against which the draws' frequencies are tested, for a few variables.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import markdown, parser, wanted
from scipy.stats import binomtest

import satisfit
from satisfit.experiment import measure
from satisfit_plugins.cnf import ganak

DRAWS, MARGINALS, PATIENCE, QUICK = 1000, 3, 600, 1


def command(folder, *words):
    return measure([sys.executable, "-m", "satisfit", *map(str, words)], folder, timeout=PATIENCE)


def children_seconds():
    return os.times().children_user + os.times().children_system


def least_p_value(rule, rows, total):
    varying = np.flatnonzero(rows.min(axis=0) != rows.max(axis=0))
    chances = {
        bit: ganak.count([*rule.clauses, [bit + 1]], rule.n, PATIENCE) / total
        for bit in np.random.default_rng(0).choice(varying, MARGINALS, replace=False).tolist()
    }
    return min(binomtest(int(rows[:, bit].sum()), DRAWS, chance).pvalue for bit, chance in chances.items())


def line(path, folder):
    model = satisfit.load(path)
    rule, start = model.concept, children_seconds()
    theirs = ganak.count(rule.clauses, rule.n, PATIENCE)
    seconds = children_seconds() - start
    usage = command(folder, "count", path, "--json")
    ours = None if usage.status else int(json.loads((folder / "stdout").read_text())["count"])
    assert None in (ours, theirs) or ours == theirs, path
    cells = [path.stem, rule.n, f"{usage.cpu_seconds:.1f}" + " refused" * (ours is None)]
    cells.append(f"{seconds:.1f}" if theirs else "no answer")
    cells.append("yes" if ours is not None and usage.cpu_seconds <= 1.2 * seconds + 1 else "no")
    usage = command(folder, "sample", path, "-n", DRAWS, "--seed", 0, "-o", folder / "rows.npy")
    cells += [f"{usage.cpu_seconds:.1f}" + " refused" * bool(usage.status), f"{usage.peak_mb:.0f}", ""]
    if not usage.status:
        rows = np.load(folder / "rows.npy").astype(np.uint8)
        assert rule(rows).all(), path
        cells[-1] = f"{least_p_value(rule, rows, theirs):.3f}" if theirs and seconds < QUICK else ""
    print(*cells, file=sys.stderr)
    return cells


if __name__ == "__main__":
    options = parser(__doc__).parse_args()
    paths = sorted((options.data / "feature-models").glob("*.dimacs")) if options.data else []
    with tempfile.TemporaryDirectory() as scratch:
        lines = [line(path, Path(scratch)) for path in paths if wanted(path.stem, options)]
    print(
        markdown(
            [
                "model",
                "variables",
                "count s",
                "Ganak s",
                "within 1.2 times and 1 s",
                "sample s",
                "MB",
                "least p-value",
            ],
            lines,
        )
    )
