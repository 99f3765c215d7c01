"""Related tables, with no options: the keys and rules that are found, and how real a drawn database looks.

    python tests/benchmarks/databases.py --data DIR [--only NAME] [--keep DIR]
    python tests/benchmarks/databases.py --growth 0.1 1     # time and memory on TPC-H at these scales

TPC-H needs `tpchgen-cli` on the path. Draws are judged with pandas and plain SQL as well as `validate`.
"""

import argparse
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import ks_2samp
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import GroupKFold, StratifiedKFold, cross_val_score

import satisfit

JUDGED_PARENTS = 400

RULES = {
    "chinook": {
        "Total = sum(": """Invoice i WHERE abs(Total -
            (SELECT total(UnitPrice * Quantity) FROM InvoiceLine WHERE InvoiceId = i.InvoiceId)) > 0.004""",
        "UnitPrice = Track.UnitPrice": """InvoiceLine l JOIN Track t USING (TrackId)
            WHERE l.UnitPrice <> t.UnitPrice""",
        "BillingAddress = Customer.Address": """Invoice JOIN Customer USING (CustomerId)
            WHERE BillingAddress IS NOT Address OR BillingCity IS NOT City""",
        "(InvoiceId, TrackId) is unique": "InvoiceLine GROUP BY InvoiceId, TrackId HAVING count(*) > 1",
    },
    "northwind": {
        "OrderDate <= RequiredDate|OrderDate < RequiredDate": "Orders WHERE RequiredDate < OrderDate",
        "OrderDate <= ShippedDate|OrderDate < ShippedDate": "Orders WHERE ShippedDate < OrderDate",
        "ShipCountry = Customers.Country": """Orders JOIN Customers USING (CustomerID)
            WHERE ShipCountry IS NOT Country""",
        "at least 1 in Order Details": 'Orders WHERE OrderID NOT IN (SELECT OrderID FROM "Order Details")',
    },
    "tpch": {
        "o_totalprice = sum(": """orders JOIN (
            SELECT l_orderkey, sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)) total
            FROM lineitem GROUP BY 1) ON l_orderkey = o_orderkey WHERE abs(o_totalprice - total) > 0.2""",
        "= l_quantity * part.p_retailprice|= part.p_retailprice * l_quantity": """lineitem JOIN part
            ON p_partkey = l_partkey WHERE abs(l_extendedprice - l_quantity * p_retailprice) > 0.006""",
        "o_orderdate < l_shipdate": """lineitem JOIN orders ON o_orderkey = l_orderkey
            WHERE l_shipdate <= o_orderdate""",
        "l_linenumber numbers": "lineitem GROUP BY l_orderkey HAVING max(l_linenumber) <> count(*)",
        "at least 1 in lineitem": "orders WHERE o_orderkey NOT IN (SELECT l_orderkey FROM lineitem)",
        "exactly 4 in partsupp": "partsupp GROUP BY ps_partkey HAVING count(*) <> 4",
    },
}
"""The words of each known rule, and the rows that break it."""
TIMELINES = {
    "chinook": ("Invoice", "InvoiceDate", "InvoiceLine"),
    "northwind": ("Orders", "OrderDate", "Order Details"),
    "tpch": ("orders", "o_orderdate", "lineitem"),
}
"""The table that is cut in time, its date, and its children."""


def command(*arguments):
    """Runs `satisfit`. Returns its wall time, its CPU time and its peak memory in MB."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "satisfit", *map(str, arguments)], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    seconds, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    return f"{seconds:.1f} s, CPU {cpu:.1f} s, {usage.ru_maxrss / 1024:.0f} MB"


def tpch(scale, folder):
    subprocess.run(["tpchgen-cli", "csv", "-s", str(scale), f"--output-dir={folder}"], check=True)
    return folder


def read(source):
    if source.is_dir():
        return {path.stem: pd.read_csv(path) for path in source.glob("*.csv")}
    with closing(sqlite3.connect(f"{source.as_uri()}?mode=ro", uri=True)) as database:
        names = database.execute(
            "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
        )
        return {name: pd.read_sql(f'SELECT * FROM "{name}"', database) for (name,) in names.fetchall()}


def features(rows, keys):
    """Numbers and dates as they are, and short lists of labels as text. Keys and other text are left out."""
    found = {}
    for name, cells in rows.drop(columns=list(keys)).items():
        if pd.api.types.is_numeric_dtype(cells):
            found[name] = cells.astype(float)
        elif "date" in name.lower():
            found[name] = (pd.to_datetime(cells, format="ISO8601") - pd.Timestamp(0)).dt.days
        else:
            found[name] = cells.astype(object)
    return pd.DataFrame(found, index=rows.index)


def with_children(tables, parent, report):
    """The parent's own columns, and for each link its children's count and the means of their numbers."""
    keys = {name: set(own["key"]) for name, own in report["tables"].items()}
    for link in report["links"]:
        keys[link["table"]] |= set(link["columns"])
    joined, counts = features(tables[parent], keys[parent]), {}
    for link in (link for link in report["links"] if link["parent"] == parent and len(tables[link["table"]])):
        children = tables[link["table"]]
        numbers = features(children, keys[link["table"]]).select_dtypes("number")
        groups = numbers.assign(count=0).groupby([children[name] for name in link["columns"]])
        sums = groups.mean().assign(count=groups.size()).add_prefix(f"{link['table']}.")
        sums = tables[parent][link["keys"]].join(sums, on=link["keys"]).drop(columns=link["keys"])
        counts[link["table"]] = sums[f"{link['table']}.count"] = sums[f"{link['table']}.count"].fillna(0)
        joined = joined.join(sums)
    return joined, counts


def accuracies(real, drawn, private):
    """Of boosted trees that tell the two apart, over five folds.

    A drawn value that is a real one, such as a date, has its twin in another fold, which pushes the accuracy
    below a half. For the second figure, rows that agree in the first such column share a fold.
    """
    size = min(len(real), len(drawn), 5000)
    both = pd.concat([own.sample(size, random_state=0) for own in (real, drawn)], ignore_index=True)
    for name in real.select_dtypes(exclude="number"):
        labels = real[name].nunique() <= 50 and name not in private
        both[name] = both[name].astype("category").cat.codes if labels else 0
    both, truth = both.round(6), np.repeat([0, 1], size)
    varied = next(name for name in both if both[name].nunique() >= min(size / 4, both.nunique().max()))
    twins = both[varied].fillna(-1).factorize()[0]
    trees = HistGradientBoostingClassifier(max_iter=60, random_state=0)
    folds = (StratifiedKFold(5, shuffle=True, random_state=0), GroupKFold(5, shuffle=True, random_state=0))
    return [
        cross_val_score(trees, both, truth, cv=list(own.split(both, truth, *more))).mean()
        for own, more in zip(folds, ([], [twins]), strict=True)
    ]


def earlier(name, tables, report, folder):
    """Bare CSV files, without the last third of the orders and their lines."""
    parent, date, child = TIMELINES[name]
    (link,) = [link for link in report["links"] if (link["table"], link["parent"]) == (child, parent)]
    orders = tables[parent].sort_values(date, kind="stable")[: 2 * len(tables[parent]) // 3].sort_index()
    lines = tables[child][tables[child][link["columns"][0]].isin(orders[link["keys"][0]])]
    for place, own in (
        (folder / "earlier", tables | {parent: orders, child: lines}),
        (folder / "whole", tables),
    ):
        place.mkdir()
        for table, rows in own.items():
            rows.drop(columns=["Picture", "Photo"], errors="ignore").convert_dtypes().to_csv(
                place / f"{table}.csv", index=False
            )
    return folder / "earlier", folder / "whole"


def judge(name, source, folder, seed, later):
    model, drawn = folder / "model.json", folder / "drawn.sqlite"
    print(f"{name}\n  learn:  {command('learn', source, '-o', model, '--seed', seed)}")
    print(f"  sample: {command('sample', model, '-o', drawn, '--seed', seed)}")
    report = satisfit.load(model).report
    laws = [rule["rule"] for rule in report["rules"] if rule["standing"] == "law"]
    missed = [
        words for words in RULES[name] if not any(own in law for own in words.split("|") for law in laws)
    ]
    print(f"  links: {len(report['links'])}; known rules missed: {missed or 'none'} of {len(RULES[name])}")
    with closing(sqlite3.connect(drawn)) as database:
        orphans = len(database.execute("PRAGMA foreign_key_check").fetchall())
        broken = sum(len(database.execute(f"SELECT 1 FROM {sql}").fetchall()) for sql in RULES[name].values())
    bad = len(satisfit.validate(model, drawn).bad)
    print(f"  drawn: {orphans} orphans, {broken} rows that break a known rule, {bad} that break a law")
    real, new = read(source), read(drawn)
    for parent in dict.fromkeys(link["parent"] for link in report["links"]):
        if len(real[parent]) >= JUDGED_PARENTS:
            (one, counts), (other, drawn_counts) = (with_children(own, parent, report) for own in (real, new))
            distance = max(ks_2samp(counts[child], drawn_counts[child]).statistic for child in counts)
            trees = "{:.3f}, or {:.3f} with twins together".format(
                *accuracies(one, other, report["tables"][parent]["private"])
            )
            print(f"  {parent} ({len(one):,} rows): children KS {distance:.3f}; boosted trees {trees}")
    if later:
        first, whole = earlier(name, real, report, folder)
        past = satisfit.learn(first, seed=seed)
        links = [
            {
                (own["table"], *own["columns"], own["parent"])
                for own in one["links"]
                if len(real[own["table"]])
            }
            for one in (report, past.report)
        ]
        print(f"  as bare CSV files: links missed or false: {sorted(links[0] ^ links[1]) or 'none'}")
        print(f"  laws that the last third breaks: {dict(past.validate(whole).counts()) or 'none'}")


def growth(scale, folder):
    source, model, drawn = tpch(scale, folder / "tpch"), folder / "model.json", folder / "drawn"
    print(
        f"TPC-H at scale {scale}\n  learn:    {command('learn', source, '-o', model, '--seed', 0)}",
        flush=True,
    )
    print(f"  validate: {command('validate', model, source)}", flush=True)
    shutil.rmtree(source)
    print(f"  sample:   {command('sample', model, '-o', drawn, '--seed', 0)}", flush=True)
    shutil.rmtree(drawn)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, help="the folder of public data, which has databases/")
    parser.add_argument("--only", choices=list(RULES), action="append")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--no-later", action="store_true", help="do not learn the earlier part as well")
    parser.add_argument("--growth", type=float, nargs="+", metavar="SCALE")
    parser.add_argument("--keep", type=Path, help="leave the models and draws in this folder")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.growth or options.only or (RULES if options.data else ["tpch"]):
            shutil.rmtree(folder := (options.keep or Path(scratch)).resolve() / str(name), ignore_errors=True)
            folder.mkdir(parents=True)
            if options.growth:
                growth(name, folder)
                continue
            source = (
                tpch(0.01, folder / "tpch") if name == "tpch" else options.data / f"databases/{name}.sqlite"
            )
            judge(name, source.resolve(), folder, options.seed, not options.no_later)


if __name__ == "__main__":
    main()
