"""`validate` and `repair` on later rows: learn from the past, check what followed, with slips and without.

Run `python tests/benchmarks/gate.py --data DIR`. `--peers PYTHON` names a Python with pandera and tdda.
The slips are made from the cells alone, with no knowledge of any model.
"""

import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
from harness import markdown, parser, wanted

import satisfit

EACH, BLANKS = 60, ("", "NA")
MENDABLE = ("total", "lookup", "typo", "swap", "percent", "unit")
PEERS = """
import json, sys, warnings
import pandas as pd, pandera.pandas as pa
from tdda.constraints import discover_df, detect_df
warnings.simplefilter("ignore")
past, *others = (pd.read_csv(path).drop(columns=json.loads(sys.argv[1])) for path in sys.argv[2:])
# tdda cannot take a colon in a name.
names = {f"c{place}x": name for place, name in enumerate(past)}
for rows in past, *others:
    rows.columns = list(names)
schema, found = pa.infer_schema(past), {"pandera": [], "tdda": []}
open(rules := sys.argv[2] + ".tdda", "w").write(discover_df(past).to_json())
for rows in others:
    # A word among numbers would fail its whole column, so it is made a blank.
    for name in past.select_dtypes("number"):
        rows[name] = pd.to_numeric(rows[name], errors="coerce")
    loose = schema.update_columns({name: {"dtype": None, "coerce": False} for name in past})
    try:
        loose.validate(rows, lazy=True)
        found["pandera"].append({})
    except pa.errors.SchemaErrors as errors:
        cases = errors.failure_cases.dropna(subset="index")
        by_row = cases.groupby("index").column
        found["pandera"].append({int(row): [names[name] for name in own] for row, own in by_row})
    rows = rows.astype({name: float for name in past.select_dtypes("number")})
    bad = detect_df(rows, rules, per_constraint=True, output_fields=[], type_checking="sloppy").detected()
    flags = {} if bad is None else {
        flag: names[name] for flag in bad for name in past
        if flag.startswith(name + "_") and flag.endswith("_ok") and "type" not in flag[len(name):]
    }
    own = {int(row): [flags[flag] for flag in flags if cells[flag] is False] for row, cells in
           ([] if bad is None else bad.astype(object).iterrows())}
    found["tdda"].append({row: columns for row, columns in own.items() if columns})
print(json.dumps(found))
"""


@dataclass(frozen=True)
class Known:
    """What a person knows of the table. The peers are spared the columns that `move` with time."""

    move: tuple = ()
    totals: tuple = ()
    looked_up: tuple = ()
    amounts: tuple = ()
    fractions: tuple = ()
    labels: tuple = ()
    unique: tuple = ()
    codes: tuple = ()


TABLES = {
    "bike_hour": Known(
        move=("instant", "dteday"),
        totals=("cnt",),
        looked_up=("mnth", "weekday", "workingday"),
        amounts=("casual", "registered", "cnt"),
        fractions=("temp", "atemp", "hum", "windspeed"),
        unique=("instant",),
    ),
    "flights": Known(
        move=("time_hour",),
        totals=("dep_delay",),
        looked_up=("distance", "hour", "minute"),
        amounts=("air_time", "distance", "dep_delay"),
        labels=("carrier", "origin", "dest"),
        codes=("tailnum",),
    ),
    "permits": Known(
        move=("case:deadline", "case:enddate", "case:enddate_planned", "case:startdate", "time:timestamp"),
        labels=("case:channel", "case:department", "concept:name", "lifecycle:transition", "org:group"),
        unique=("concept:instance",),
        codes=("concept:instance", "case:concept:name"),
    ),
    "superstore": Known(
        move=("Row ID", "Order Date", "Ship Date"),
        looked_up=("Region", "Category"),
        amounts=("Sales", "Quantity"),
        fractions=("Discount",),
        labels=("Ship Mode", "Segment", "State/Province", "Sub-Category", "City"),
        unique=("Row ID",),
        codes=("Order ID", "Product ID", "Customer ID"),
    ),
    "occupancy": Known(move=("date",), amounts=("Temperature", "Humidity", "CO2", "HumidityRatio")),
}


def past_and_later(name, data):
    def read(path):
        return pd.read_csv(data / path, dtype=str, keep_default_na=False)

    if name != "bike_hour":
        return read(f"batches/{name}.past.csv.gz"), read(f"batches/{name}.later.csv.gz")
    rows = read("tables/bike_hour.csv")
    return rows[rows.yr == "0"], rows[rows.yr == "1"].reset_index(drop=True)


def slips_of(known, past, later, rng):
    """By kind, its columns and a function from a row and a column to the wrong cells."""

    def times(factor):
        return lambda row, name: {name: f"{(Decimal(later.at[row, name]) * factor).normalize():f}"}

    def total(row, name):
        return {name: str(int(later.at[row, name]) + rng.choice([-1, 1]) * rng.integers(1, 60))}

    def other(row, name):
        return {name: rng.choice(past[name].unique())}

    def swap(row, name):
        beside = later.columns[later.columns.get_loc(name) + 1]
        return {name: later.at[row, beside], beside: later.at[row, name]}

    def typo(row, name):
        text, letter = later.at[row, name], rng.choice(list("abcdefghijklmnopqrstuvwxyz"))
        at, letter = rng.integers(len(text)), letter.upper() if text.isupper() else letter
        head, tail = text[:at], text[at + 1 :]
        forms = (tail, letter + tail, text[at] * 2 + tail, tail[:1] + text[at] + tail[1:])
        wrong = head + forms[rng.integers(4)]
        return {} if wrong.strip() in set(past[name]) else {name: wrong}

    def malformed(row, name):
        text = later.at[row, name]
        return {name: rng.choice([text[: len(text) // 2], text + text, "#REF!"])}

    return {
        "total": (known.totals, total),
        "swap": (later.columns[:-1], swap),
        "percent": (known.fractions, times(100)),
        "unit": (known.amounts, times(1000)),
        "sign": (known.amounts + known.fractions, times(-1)),
        "typo": (known.labels, typo),
        "lookup": (known.looked_up, other),
        "repeat": (known.unique, lambda row, name: {name: later.at[rng.integers(row), name]} if row else {}),
        "malformed": (known.codes, malformed),
        "blank": ([name for name in past if not past[name].isin(BLANKS).any()], lambda row, name: {name: ""}),
    }


def spoil(known, past, later, rng):
    """A copy in which `EACH` rows have each kind of slip; and by row, the kind and the columns."""
    spoilt, made, rows = later.copy(), {}, iter(rng.permutation(len(later)).tolist())
    for kind, (columns, slip) in slips_of(known, past, later, rng).items():
        wanted_so_far = len(made) + EACH * bool(len(columns))
        while len(made) < wanted_so_far:
            row, name = next(rows), columns[rng.integers(len(columns))]
            cells = slip(row, name) if later.at[row, name] not in BLANKS else {}
            if cells and not _same(cells[name], later.at[row, name]):
                spoilt.loc[row, list(cells)], made[row] = list(cells.values()), (kind, set(cells))
    return spoilt, made


def _same(one, other):
    try:
        return float(one) == float(other)
    except ValueError:
        return one == other


def caught(made, flagged):
    """By kind, the share of the slips whose row is flagged with one of their columns named."""
    kinds = defaultdict(list)
    for row, (kind, columns) in made.items():
        kinds[kind].append(bool(columns & set(flagged.get(row, ()))))
    return {kind: np.mean(hits) for kind, hits in kinds.items()}


def measure(name, options, folder):
    known, (past, later) = TABLES[name], past_and_later(name, options.data)
    spoilt, made = spoil(known, past, later, np.random.default_rng(options.first_seed))
    paths = [folder / f"{name}.{part}.csv" for part in ("past", "later", "spoilt")]
    for rows, path in zip((past, later, spoilt), paths, strict=True):
        rows.to_csv(path, index=False)
    if not (saved := folder / f"{name}.json").exists():
        satisfit.learn(paths[0], seed=options.first_seed).save(saved)
    model = satisfit.load(saved)
    good, bad = (model.validate(path) for path in paths[1:])
    kinds = caught(made, {row.line - 2: row.columns for row in bad.bad})

    model.repair(paths[2], folder / f"{name}.mended.csv").write_changes(folder / f"{name}.changes.csv")
    mended = pd.read_csv(folder / f"{name}.mended.csv", dtype=str, keep_default_na=False)
    restored = {row: all(map(_same, mended.loc[row], later.loc[row])) for row in made}
    harmed = [row for row in made if not restored[row] and any(mended.loc[row] != spoilt.loc[row])]
    mendable = [restored[row] for row, (kind, _) in made.items() if kind in MENDABLE]
    by_kind = {kind: np.mean([restored[row] for row in made if made[row][0] == kind]) for kind in kinds}
    details = ", ".join(f"{kind} {share:.0%} ({by_kind[kind]:.0%})" for kind, share in kinds.items())
    print(f"{name}, caught (and restored): {details}", file=sys.stderr)

    line = [name, f"{len(good.bad) / good.rows:.2%}", f"{len(good.unusual) / good.rows:.0%}"]
    line += [
        f"{np.mean(list(kinds.values())):.0%}",
        f"{np.mean(mendable):.0%}",
        f"{len(harmed) / len(made):.1%}",
    ]
    if not options.peers:
        return [*line, "", ""]
    command = [options.peers, "-c", PEERS, json.dumps(known.move), *paths]
    for failed, flagged in json.loads(subprocess.check_output(command).splitlines()[-1]).values():
        # A column that fails the row without the slip too has caught nothing.
        own = {int(row): set(names) - set(failed.get(row, ())) for row, names in flagged.items()}
        line.append(f"{len(failed) / len(later):.0%}, {np.mean(list(caught(made, own).values())):.0%}")
    return line


def main():
    options = parser(__doc__)
    options.add_argument("--peers", metavar="PYTHON")
    options.add_argument("--keep", type=Path, metavar="DIR", help="keep the files here, and reuse its models")
    options = options.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        lines = [
            measure(name, options, options.keep or Path(scratch)) for name in TABLES if wanted(name, options)
        ]
    header = ["table", "good rows that fail", "unusual", "slips caught", "restored", "mended wrongly"]
    print(markdown([*header, "pandera: fail, caught", "tdda: fail, caught"], lines))


if __name__ == "__main__":
    main()
