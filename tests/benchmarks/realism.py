"""Whether draws can be told from real rows, and whether they copy them, beside CART.

Run `python tests/benchmarks/realism.py --data DIR [TABLE.csv ...]`. Each table is learned with no options
from a random half of its rows, and as many draws are judged against the other half.
"""

import gzip
import itertools
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from everyday import DATES, KEYS, as_numbers, cart
from harness import markdown, parser, wanted
from scipy.stats import ks_2samp
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import pairwise_distances_argmin_min, roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_score

import satisfit

TABLES = ["adult.csv.gz", "credit_default.csv.gz", "taxis.csv", "bike_hour.csv"]
PROBES = 2000
HEADER = [
    "table",
    "draws",
    "seconds",
    "AUC",
    "Shape",
    "Trend",
    "nearer",
    "member: distance",
    "score",
    "lost AUC",
]


def trees():
    return HistGradientBoostingClassifier(max_iter=60, random_state=0)


def telling(held_out, draws):
    """The AUC of boosted trees that tell the two apart, over four folds."""
    points, labels = np.vstack([held_out, draws]), np.arange(len(held_out) + len(draws)) < len(held_out)
    folds = StratifiedKFold(4, shuffle=True, random_state=0)
    return cross_val_score(trees(), points, labels, cv=folds, scoring="roc_auc").mean()


def variation(one, other):
    """The total variation between two samples of labels."""
    codes = np.unique(np.concatenate([one, other]), return_inverse=True)[1]
    counts = [np.bincount(part, minlength=codes.max() + 1) for part in np.split(codes, [len(one)])]
    return np.abs(counts[0] / len(one) - counts[1] / len(other)).sum() / 2


def shape_error(train, rows, labelled):
    """One less SDMetrics' column shapes: total variation for labels, and Kolmogorov-Smirnov for numbers."""
    return np.mean(
        [
            variation(a, b) if label else ks_2samp(a[~np.isnan(a)], b[~np.isnan(b)], method="asymp").statistic
            for a, b, label in zip(train.T, rows.T, labelled, strict=True)
        ]
    )


def trend_error(train, rows, labelled):
    """One less SDMetrics' pair trends: Pearson's correlation for two numbers, else the table of counts."""

    def classes(points):
        edges = [np.histogram_bin_edges(own[~np.isnan(own)], 10) for own in train.T]
        return [
            own if label else np.digitize(own, cuts[1:-1])
            for own, cuts, label in zip(points.T, edges, labelled, strict=True)
        ]

    (a, b), errors = map(classes, (train, rows)), []
    change = np.nan_to_num(np.abs(pd.DataFrame(train).corr() - pd.DataFrame(rows).corr()).to_numpy()) / 2
    for i, j in itertools.combinations(range(len(labelled)), 2):
        counted = labelled[i] or labelled[j]
        errors.append(variation(a[i] * 1e6 + a[j], b[i] * 1e6 + b[j]) if counted else change[i, j])
    return np.mean(errors)


def distances(probes, rows, train, labelled):
    """To the nearest row: numbers are scaled by their range, and another label counts 1."""

    def placed(points):
        parts = [
            (own[:, None] == np.unique(known)) / 2
            if label
            else np.nan_to_num(own / (np.ptp(known[~np.isnan(known)]) or 1))
            for own, known, label in zip(points.T, train.T, labelled, strict=True)
        ]
        return np.column_stack(parts).astype(np.float32)

    return pairwise_distances_argmin_min(placed(probes[:PROBES]), placed(rows), metric="manhattan")[1]


def separation(members, others):
    return roc_auc_score(
        np.arange(len(members) + len(others)) < len(members), np.concatenate([members, others])
    )


def prediction(rows, held_out):
    """The AUC on real rows of trees that learn the last column from these."""
    return roc_auc_score(
        held_out[:, -1], trees().fit(rows[:, :-1], rows[:, -1]).predict_proba(held_out[:, :-1])[:, 1]
    )


def figures(train, held_out, draws, labelled):
    own, other = (distances(draws, rows, train, labelled) for rows in (train, held_out))
    two_valued = len(np.unique(train[:, -1])) == 2
    return {
        "AUC": telling(held_out, draws),
        "Shape": shape_error(train, draws, labelled) / shape_error(train, held_out, labelled),
        "Trend": trend_error(train, draws, labelled) / trend_error(train, held_out, labelled),
        "nearer": np.mean(own < other) + np.mean(own == other) / 2,
        "member: distance": separation(
            *(-distances(rows, draws, train, labelled) for rows in (train, held_out))
        ),
        "lost AUC": prediction(train, held_out) - prediction(draws, held_out) if two_valued else np.nan,
    }


def one_run(path, seed, options, folder):
    text = (gzip.decompress if path.suffix == ".gz" else bytes)(path.read_bytes()).decode()
    (header, *lines), rng = text.splitlines(), np.random.default_rng(seed)
    for part, rows in zip(
        ("train", "held"), rng.permutation(len(lines))[: len(lines) // 2 * 2].reshape(2, -1), strict=True
    ):
        (folder / f"{part}.csv").write_text("\n".join([header, *(lines[row] for row in np.sort(rows))]))
    start = time.perf_counter()
    model = satisfit.learn(folder / "train.csv", options.learn or "auto", seed=seed)
    own = {"seconds": time.perf_counter() - start}
    own["score"] = separation(
        *(model.score_samples(folder / f"{part}.csv").clip(-1e9) for part in ("train", "held"))
    )
    model.save(folder / "model.json")
    command = [
        "sample",
        folder / "model.json",
        "-n",
        len(lines) // 2,
        "--seed",
        seed,
        "-o",
        folder / "draws.csv",
    ]
    subprocess.run([sys.executable, "-m", "satisfit", *map(str, command)], check=True, capture_output=True)

    train, held_out, draws = (
        pd.read_csv(folder / f"{part}.csv", skipinitialspace=True) for part in ("train", "held", "draws")
    )
    real = pd.concat([train, held_out])
    names = [name for name in real if name not in KEYS]
    labelled = [name not in DATES and not pd.api.types.is_numeric_dtype(real[name]) for name in names]
    samples = {"satisfit": draws} | (
        {"CART": cart(train, real, len(train), rng)} if options.baselines else {}
    )
    halves = [as_numbers(rows.iloc[rng.permutation(len(rows))], real) for rows in (train, held_out)]
    found = {name: figures(*halves, as_numbers(rows, real), labelled) for name, rows in samples.items()}
    return found | {"satisfit": found["satisfit"] | own}


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("tables", nargs="*", type=Path, help="further CSV files, each with a header")
    options, lines = arguments.parse_args(), []
    public = [options.data / "tables" / name for name in TABLES] if options.data else []
    with tempfile.TemporaryDirectory(prefix="satisfit-") as place:
        for path in (path for path in public + options.tables if wanted(path.name.split(".")[0], options)):
            seeds = range(options.first_seed, options.first_seed + options.seeds)
            runs = [one_run(path, seed, options, Path(place)) for seed in seeds]
            for name in runs[0]:
                means = [np.mean([run[name].get(key, np.nan) for run in runs]) for key in HEADER[2:]]
                lines.append(
                    [
                        path.name.split(".")[0],
                        name,
                        *("" if np.isnan(mean) else f"{mean:.3f}" for mean in means),
                    ]
                )
                print(*lines[-1], file=sys.stderr)
    print(markdown(HEADER, lines))
