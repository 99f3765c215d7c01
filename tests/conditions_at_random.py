"""Random schemas with awkward names, random conditions on them, and a slow evaluator to judge by."""

import itertools
import operator
import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from zoneinfo import ZoneInfo

import numpy as np

from satisfit import Column, Schema, Table
from satisfit.conditions import cell_text
from satisfit.conditions import nodes as n
from satisfit.data.schema import BLANK

AWKWARD = [
    *["a", "A", "y", "day", "in", "not", "True", "blank", "exactly", "all", "x1", "1", "e1", "sepal.length"],
    *["unit price", "a=b", "it's", 'say "no"', "`", "\\", "\\n", "# c", "-- d", "a\nb", "\x1b[2J", "é", "‮"],
    *["'); DROP TABLE data; --", "{0}'''\"\"\"", "[evidence 3]", "even", "%s", "007", "2024-01-05x", "1,2"],
]
SIGNS = {
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}
NUMBERS = {
    "integer": [-3, 0, 1, 2, 4, 250],
    "real": [-0.3, 0, 0.1, 0.2, 0.3, 1, 2.25],
    "day": [-400, 0, 19722, 19723, 19782],
    "second": [-1, 0, 19723 * 86400, 19782 * 86400 + 45296, 1710053999, 1710054000],
    "clock": [0, 3600, 45296],
    "month": [-1, 0, 648, 659],
}
TEXTS = ["", "a", "A-12", "A-123", "b-7", "é'\"", "a\nb", "12"]
PATTERNS = [r"[A-Z]-\d{2,3}", "(?i)[ab](-[0-9]+)?", ".*", r"[^a]+|a", r"^\w$", "é'\"", r"-?\d(\.\d)?"]
PATTERNS += [r"A-\d{3,}", r"\w-?", r"\d*", "(12)+"]
ZONES = ["", "America/New_York", "Asia/Kolkata"]


def pick(random, items, count):
    return tuple(random.sample(list(items), min(count, len(items))))


def random_schema(random, numeric=True, words=AWKWARD, texts=False):
    shapes = [
        {"levels": random.choice([("0", "1"), ("no", "yes"), ("n", "y"), ("False", "True")])},
        {"levels": ("0", "1")},
        {"kind": "categorical", "levels": pick(random, [*words, ""], random.randint(1, 4))},
        {"kind": "categorical", "levels": ("", *pick(random, words[:4], 2))},
        {
            "kind": "categorical",
            "levels": pick(random, ["-2", "0", "1", "3", "0.1", "2.5"], random.randint(1, 4)),
        },
        {"kind": "categorical", "levels": ("", "1", "2")[: random.randint(2, 3)]},
    ]
    if numeric:
        shapes += [
            {"kind": "integer", "levels": (), "blanks": random.random() < 0.5},
            {"kind": "real", "levels": (), "decimals": 2, "blanks": random.random() < 0.5},
            {"kind": "real", "levels": (), "decimals": 2},
            {"kind": "integer", "levels": (), "unit": random.choice(list(NUMBERS)[2:]), "blanks": True},
        ]
    if texts:
        shapes += [{"kind": "integer", "levels": (), "unit": "second"}, {"kind": "key", "levels": ()}]
    names = pick(random, words, len(shapes))
    return Schema(tuple(Column(name, **shape) for name, shape in zip(names, shapes, strict=True)))


def random_rows(random, schema, count):
    codes = [[random.randrange(len(column.levels)) for column in schema.discrete] for _ in range(count)]
    pools = [NUMBERS[column.unit or column.kind] + [BLANK] * column.blanks for column in schema.numeric]
    numbers = [[random.choice(pool) for pool in pools] for _ in range(count)]
    table = Table.of(schema, np.array(codes, np.int16), np.array(numbers, float).reshape(count, len(pools)))
    texts = {column.name: np.array(random.choices(TEXTS, k=count), object) for column in schema.carried}
    return replace(table, texts=texts)


def every_row(schema):
    codes = itertools.product(*(range(len(column.levels)) for column in schema.discrete))
    return Table.of(schema, np.array(list(codes), np.int16))


def listed_rows(random, columns):
    """Some rows of cells, no two of which differ only in the last."""
    pools = [
        map(cell_text, [*NUMBERS[own.unit or own.kind], BLANK]) if own.numeric else own.levels or TEXTS
        for own in columns
    ]
    rows = pick(random, list(itertools.product(*pools)), random.choice([0, 3, 30]))
    return tuple({row[:-1]: row for row in rows}.values())


def random_function(random, schema):
    """Of a schema with `texts`."""
    stamp, other = schema.columns[-2], schema.columns[-3]
    match random.randrange(4):
        case 0 if other.unit != "clock":
            return n.Elapsed(random.choice(["year", "month"]), *pick(random, [stamp.name, other.name], 2))
        case 1:
            return n.ClockMinutes(schema.numeric[0].name)
        case 2:
            keys = pick(random, schema.columns, random.randint(1, 2))
            return n.Lookup(tuple(own.name for own in keys), listed_rows(random, [*keys, schema.numeric[1]]))
    part = random.choice(["year", "month", "day", "weekday", "hour", "minute"])
    return n.DatePart(part, stamp.name, random.choice(ZONES))


def random_text_test(random, schema):
    key, columns = schema.carried[0].name, pick(random, schema.columns, 2)
    match random.randrange(5):
        case 0:
            return n.Matches(random.choice([key, key, schema.discrete[2].name]), random.choice(PATTERNS))
        case 1:
            return random.choice(
                [n.Among(key, pick(random, TEXTS, 2)), n.Distinct((key, schema.discrete[3].name))]
            )
        case 2:
            return n.Listed(tuple(own.name for own in columns), listed_rows(random, columns))
        case 3:
            return n.Determines((columns[0].name,), columns[1].name, listed_rows(random, columns))
    return n.Compare(
        random_function(random, schema), random.choice(list(SIGNS)), random_term(random, schema, 0)
    )


def random_term(random, schema, depth):
    constant = random.choice([0, 1, 2, -1, 3, Decimal("0.1"), Decimal("0.3"), Decimal("-2.5")])
    kind = random.randrange(8 if depth > 0 else 4)
    dated = [column for column in schema.columns if column.unit]
    if kind == 0:
        return n.Number(constant)
    if kind == 1 and dated:
        parts = ["hour"] if dated[0].unit == "clock" else ["year", "month", "day", "weekday", "hour"]
        return n.DatePart(random.choice(parts), dated[0].name)
    if kind < 4:
        return n.Value(
            random.choice([c.name for c in schema.columns if (c.numeric or c.values) and not c.unit])
        )
    if kind == 4:
        return n.Indicator(random_condition(random, schema, depth - 1))
    if kind == 5:
        return random.choice([n.Product, n.Remainder])(
            *(random_term(random, schema, depth - 1) for _ in "ab")
        )
    weights = random.choices([1, 1, -1, constant], k=random.randint(0, 3))
    return n.Sum(tuple((weight, random_term(random, schema, depth - 1)) for weight in weights))


def random_condition(random, schema, depth=2):
    def several(count):
        return tuple(random_condition(random, schema, depth - 1) for _ in range(count))

    def rows(columns):
        combinations = list(itertools.product(*(column.levels for column in columns)))
        return pick(random, combinations, random.randint(0, 4))

    columns = pick(random, schema.discrete, random.randint(2, 3))
    names, sign = tuple(column.name for column in columns), random.choice(list(SIGNS))
    dated = [column for column in schema.columns if column.unit]
    if schema.carried and random.random() < 0.4:
        return random_text_test(random, schema)
    match random.randrange(18 if depth > 0 else 10):
        case 0:
            return n.Truth(random.choice(schema.columns[:2]).name)
        case 1 | 2:
            return n.Among(names[0], pick(random, columns[0].levels, random.choice([0, 1, 1, 1, 2, 3])))
        case 3:
            return n.Blank(random.choice(schema.columns).name)
        case 4:
            return n.Distinct(tuple(column.name for column in pick(random, schema.discrete[2:], len(names))))
        case 5:
            return n.Listed(names, rows(columns))
        case 6:
            table = {row[:-1]: row for row in rows(columns)}
            if dated and dated[0].unit != "clock" and random.random() < 0.5:
                by_month = tuple((month, random.choice(columns[0].levels)) for month in ("1", "12"))
                return n.Determines((n.DatePart("month", dated[0].name),), names[0], by_month)
            return n.Determines(names[:-1], names[-1], tuple(table.values()))
        case 7 if dated:
            unit = dated[0].unit
            return n.Compare(n.Value(dated[0].name), sign, n.Number(random.choice(NUMBERS[unit]), unit))
        case 7 | 8 | 9:
            within = random.choice([0, 0, Decimal("0.1"), 1]) if sign in ("=", "!=") else 0
            left, right = (random_term(random, schema, depth) for _ in "ab")
            return n.Compare(left, sign, right, within)
        case 10:
            return n.Not(*several(1))
        case 11 | 12:
            return random.choice([n.AllOf, n.AnyOf])(several(random.randint(0, 3)))
        case 13 | 14:
            return random.choice([n.Requires, n.Iff])(*several(2))
        case 15:
            low, middle, high = (random_term(random, schema, 0) for _ in "abc")
            return n.AllOf((n.Compare(middle, sign, low), n.Compare(middle, "<=", high)))
    total = n.Sum(tuple((1, n.Indicator(part)) for part in several(random.randint(1, 4))))
    if random.random() < 0.3:
        return n.Compare(n.Remainder(total, n.Number(2)), "=", n.Number(random.randint(0, 1)))
    return n.Compare(total, sign, n.Number(random.randint(0, 2)))


def slowly(node, schema, row):
    """A term's exact number or a condition's truth in one row, given by name. None is undecided."""

    def of(part):
        return slowly(part, schema, row)

    def cells(keys):
        found = (row[key] if isinstance(key, str) else of(key) for key in keys)
        return tuple(
            own if isinstance(own, str) else cell_text(BLANK if own is None else own) for own in found
        )

    def moment_in(name):
        if (value := of(n.Value(name))) is None:
            return None
        unit = schema.column(name).unit
        if unit == "month":
            return datetime(1970 + int(value) // 12, int(value) % 12 + 1, 1)
        return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(
            **{"days" if unit == "day" else "seconds": int(value)}
        )

    match node:
        case n.Value(name):
            column, cell = schema.column(name), row[name]
            value = cell if column.numeric else column.values[column.levels.index(cell)]
            return None if value == BLANK else Fraction(str(value))
        case n.Number(value):
            return Fraction(value)
        case n.Indicator(inner):
            return int(of(inner) is True)
        case n.DatePart(part, name, zone):
            if (moment := moment_in(name)) is None:
                return None
            moment = moment.astimezone(ZoneInfo(zone)) if zone else moment
            return moment.isoweekday() if part == "weekday" else getattr(moment, part)
        case n.Elapsed(unit, start, end):
            if None in (first := moment_in(start), last := moment_in(end)):
                return None
            if unit == "year":
                return last.year - first.year - ((last.month, last.day) < (first.month, first.day))
            return 12 * (last.year - first.year) + last.month - first.month - (last.day < first.day)
        case n.ClockMinutes(name):
            return None if (value := of(n.Value(name))) is None else 60 * (value // 100) + value % 100
        case n.Lookup(keys, rows):
            return next((Fraction(own[-1]) for own in rows if own[:-1] == cells(keys) and own[-1]), None)
        case n.Matches(name, pattern):
            return bool(re.fullmatch(pattern, row[name], re.ASCII)) if row[name] else None
        case n.Sum(terms):
            parts = [of(term) for _, term in terms]
            return None if None in parts else sum(Fraction(w) * of(term) for w, term in terms)
        case n.Product(left, right) | n.Remainder(left, right) | n.Compare(left, _, right):
            a, b = of(left), of(right)
            if a is None or b is None:
                return None
            if not isinstance(node, n.Compare):
                return a * b if isinstance(node, n.Product) else a % b if b else a
            if node.operator in ("=", "!="):
                return (abs(a - b) <= node.within) == (node.operator == "=")
            return SIGNS[node.operator](a, b)
        case n.Truth(name):
            return row[name] == schema.column(name).levels[1]
        case n.Among(name, levels):
            return row[name] in levels
        case n.Blank(name):
            return row[name] in ("", BLANK)
        case n.Distinct(names):
            return all(row[a] != row[b] or not row[a] for a, b in itertools.combinations(names, 2))
        case n.Listed(names, rows):
            return cells(names) in rows
        case n.Determines(keys, name, rows):
            return next((own[-1:] == cells([name]) for own in rows if own[:-1] == cells(keys)), None)
        case n.Not(inner):
            return None if of(inner) is None else not of(inner)
        case n.AllOf(parts) | n.AnyOf(parts):
            found, decisive = [of(part) for part in parts], isinstance(node, n.AnyOf)
            return decisive if decisive in found else None if None in found else not decisive
        case n.Requires(premise, consequence):
            return of(n.AnyOf((n.Not(premise), consequence)))
        case n.Iff(left, right):
            return None if None in (of(left), of(right)) else of(left) == of(right)


def records(table):
    """Each row by name: a discrete column's level, and a numeric one's number."""
    columns = {
        c.name: table.cells(c.name).tolist()
        if c.numeric
        else [c.levels[code] for code in table.cells(c.name)]
        for c in table.schema.modelled
    } | dict(table.texts)
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
