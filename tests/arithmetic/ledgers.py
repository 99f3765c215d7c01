"""Made-up tables with known rules, and the means to judge what is discovered in them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from satisfit import Registry, read_table
from satisfit.conditions import columns_of, holds, parse
from satisfit.learning.constraints import find_constraints

LEDGERS = {}
"""By name: a function of a generator and a number of rows, and the rules that its rows obey."""


def ledger(*rules):
    def register(make):
        LEDGERS[make.__name__] = (make, rules)
        return make

    return register


def days(numbers):
    return pd.Timestamp("2021-01-01") + pd.to_timedelta(numbers, "D")


@ledger(
    "subtotal = quantity * unit",
    "tax = 0.2*subtotal within 0.0051",
    "total = subtotal + tax + shipping",
    "shipping = 0 exactly when subtotal >= 100",
    "shipped is blank exactly when status in (open, cancelled)",
    "ordered <= shipped",
)
def orders(rng, n):
    quantity, unit = rng.geometric(0.3, n), rng.lognormal(3, 0.8, n).round(2)
    subtotal = (quantity * unit).round(2)
    tax, shipping = (0.2 * subtotal).round(2), np.where(subtotal >= 100, 0, rng.uniform(2, 12, n).round(2))
    status, start = (
        rng.choice(["open", "shipped", "cancelled"], n, p=[0.2, 0.7, 0.1]),
        rng.integers(0, 900, n),
    )
    return {
        "ordered": days(start),
        "shipped": days(np.where(status == "shipped", start + rng.poisson(3, n), np.nan)),
        "status": status,
        "quantity": quantity,
        "unit": unit,
        "subtotal": subtotal,
        "tax": tax,
        "shipping": shipping,
        "total": (subtotal + tax + shipping).round(2),
    }


@ledger(
    "due = issued + 30",
    "country=DE requires vat = 0.19*net within 0.0051",
    "country=UK requires vat = 0.2*net within 0.0051",
    "country=US requires vat = 0",
    "gross = net + vat",
    "paid <= gross",
    "weekday(issued) <= 5",
)
def invoices(rng, n):
    start = 3 + 7 * rng.integers(0, 100, n) + rng.integers(0, 5, n)
    country, net = rng.choice(3, n, p=[0.5, 0.3, 0.2]), rng.lognormal(6, 1, n).round(2)
    vat = (net * np.array([0.19, 0.2, 0])[country]).round(2)
    gross = (net + vat).round(2)
    return {
        "issued": days(start),
        "due": days(start + 30),
        "country": np.array(["DE", "UK", "US"])[country],
        "net": net,
        "vat": vat,
        "gross": gross,
        "paid": (gross * rng.uniform(-0.3, 2, n).clip(0, 1)).round(2),
    }


@ledger(
    "amount % 500 = 0",
    "amount <= 4*income",
    "interest = 0.01*amount*rate within 0.0051",
    "grade=A exactly when score >= 740",
    "grade=C exactly when score < 620",
    "last_missed is blank exactly when missed = 0",
)
def loans(rng, n):
    income, amount = rng.lognormal(10.8, 0.5, 3 * n).round(), 500 * rng.lognormal(5.8, 0.6, 3 * n).round()
    income, amount = (own[amount <= 4 * income][:n] for own in (income, amount))
    score, missed = rng.normal(680, 70, n).round().clip(300, 850), rng.poisson(0.6, n)
    rate = (14 - score / 80 + rng.gamma(4, 0.3, n)).round(2)
    return {
        "income": income,
        "amount": amount,
        "score": score,
        "grade": np.array(["C", "B", "A"])[np.digitize(score, [620, 740])],
        "rate": rate,
        "interest": (amount * rate / 100).round(2),
        "missed": missed,
        "last_missed": days(np.where(missed, rng.integers(0, 700, n), np.nan)),
    }


@ledger(
    "nights = depart - arrive",
    "booked <= arrive",
    "price = nights * rate",
    "guests <= 3*rooms",
    "month = month(arrive)",
    "weekend exactly when weekday(arrive) >= 6",
    "room=single requires rate <= 120",
)
def bookings(rng, n):
    start, nights, rooms = rng.integers(200, 1200, n), rng.geometric(0.3, n), rng.integers(1, 6, n)
    room = rng.choice(["single", "double", "suite"], n)
    rate = rng.uniform(50, np.where(room == "single", 120, 300)).round()
    return {
        "booked": days(start - rng.exponential(30, n).round()),
        "arrive": days(start),
        "depart": days(start + nights),
        "nights": nights,
        "month": days(start).month,
        "weekend": days(start).day_of_week >= 5,
        "rooms": rooms,
        "guests": rng.integers(1, 3 * rooms + 1),
        "room": room,
        "rate": rate,
        "price": nights * rate,
    }


@ledger(
    "low <= mean",
    "mean <= high",
    "fahrenheit = 1.8*mean + 32 within 0.15",
    "watts = volts * amps within 0.06",
    "latitude is blank exactly when longitude is blank",
    "alarm exactly when high > 30",
)
def sensors(rng, n):
    mean, volts, amps = rng.normal(18, 8, n), rng.normal(230, 5, n).round(1), rng.gamma(3, 1, n).round(2)
    high, fix = (mean + rng.gamma(3, 1.5, n)).round(1), np.where(rng.random(n) < 0.85, 1, np.nan)
    return {
        "low": (mean - rng.gamma(3, 1.5, n)).round(1),
        "mean": mean.round(1),
        "high": high,
        "fahrenheit": (1.8 * mean + 32).round(1),
        "humidity": (60 - mean + rng.normal(0, 6, n)).round(),
        "volts": volts,
        "amps": amps,
        "watts": (volts * amps).round(1),
        "latitude": (rng.normal(50, 2, n) * fix).round(4),
        "longitude": (rng.normal(8, 3, n) * fix).round(4),
        "alarm": high > 30,
    }


@ledger(
    "rent + food + travel + savings = 1 within 0.02",
    "total = jan + feb + mar + apr + may + jun",
    "average - 0.5*jan - 0.5*jun = 0 within 0.005",
)
def budgets(rng, n):
    shares = dict(
        zip(["rent", "food", "travel", "savings"], rng.dirichlet([4, 3, 1, 2], n).round(2).T, strict=True)
    )
    size = rng.lognormal(7, 0.5, n)
    months = {
        m: (size * rng.lognormal(0, 0.3, n)).round(2) for m in ["jan", "feb", "mar", "apr", "may", "jun"]
    }
    average = ((months["jan"] + months["jun"]) / 2).round(2)
    return shares | months | {"total": sum(months.values()).round(2), "average": average}


@ledger("2*chairs + 5*tables + 3*shelves <= 400", "boxes % pack = 0", "hours + overtime <= 60")
def workshop(rng, n):
    made = rng.integers(0, [150, 60, 100], (4 * n, 3))
    time = rng.uniform([20, 0], [55, 25], (4 * n, 2)).round(1)
    made, time = made[made @ [2, 5, 3] <= 400][:n], time[time.sum(axis=1) <= 60][:n]
    pack = rng.choice([4, 6, 10, 25], n)
    columns = zip(["chairs", "tables", "shelves", "hours", "overtime"], [*made.T, *time.T], strict=True)
    return dict(columns) | {"pack": pack, "boxes": pack * rng.integers(1, 40, n)}


@ledger(
    "least <= most",
    "cpu * most <= 128",
    "engine=sqlite requires most = 1",
    "tier=prod requires least >= 3",
    "memory % 256 = 0",
)
def services(rng, n):
    size = 8 * n
    engine = rng.choice(["postgres", "mysql", "sqlite"], size, p=[0.6, 0.3, 0.1])
    rows = pd.DataFrame(
        {
            "engine": engine,
            "tier": rng.choice(["dev", "prod"], size),
            "cpu": rng.choice([1, 2, 4, 8, 16], size),
            "least": np.where(engine == "sqlite", 1, rng.geometric(0.2, size)),
            "most": np.where(engine == "sqlite", 1, rng.integers(1, 41, size)),
            "memory": 256 * rng.integers(1, 200, size),
        }
    )
    return rows.query("least <= most and cpu * most <= 128 and (tier == 'dev' or least >= 3)")[:n]


@ledger("battery_kwh is blank exactly when engine=petrol", "engine=electric exactly when litres = 0")
def cars(rng, n):
    engine, mass = rng.choice(["petrol", "hybrid", "electric"], n), rng.normal(1500, 250, n)
    return {
        "engine": engine,
        "mass": mass.round(),
        "price": (np.exp(mass / 700) * rng.lognormal(8, 0.2, n)).round(),
        "litres": np.where(engine == "electric", 0, mass / 800 + rng.normal(0, 0.2, n)).round(2),
        "battery_kwh": np.where(engine == "petrol", np.nan, mass / 25 * rng.lognormal(0, 0.2, n)).round(1),
    }


@ledger(
    "1.7*protein + 0.45*fat + 3.1*salt <= 60",
    "end - start <= 14",
    "start < end",
    "first < second",
    "second < third",
)
def kitchen(rng, n):
    made = rng.gamma([6, 4, 3], [3, 8, 1.2], (4 * n, 3)).round(2)
    made, start = made[made @ [1.7, 0.45, 3.1] <= 60][:n], rng.integers(0, 500, n)
    places = np.sort(rng.random((n, 200)).argsort(axis=1)[:, :3])
    columns = zip(["protein", "fat", "salt", "first", "second", "third"], [*made.T, *places.T], strict=True)
    return dict(columns) | {"start": days(start), "end": days(start + rng.integers(1, 15, n))}


@ledger(
    "quantity >= 50 requires lead_time >= 7",
    "discount <= 0.3*price",
    "bmi * height * height = 10000*weight within 2000",
)
def shop(rng, n):
    quantity, price = rng.integers(1, 120, n), rng.lognormal(4, 0.6, n).round(2)
    height, bmi = rng.normal(172, 9, n).round(), rng.lognormal(3.2, 0.15, n)
    weight = (bmi * height**2 / 10**4).round(1)
    return {
        "quantity": quantity,
        "lead_time": rng.uniform(np.where(quantity >= 50, 7, 0), 20).round(1),
        "price": price,
        "discount": np.floor(price * rng.uniform(0, 30, n)) / 100,
        "height": height,
        "weight": weight,
        "bmi": (10**4 * weight / height**2).round(1),
    }


@ledger(
    "kind=book requires due = lent + 21",
    "kind != book requires due = lent + 7",
    "lent <= returned",
    "returned > due requires fine = 0.25*returned - 0.25*due",
    "returned <= due requires fine = 0",
)
def library(rng, n):
    lent, kind = rng.integers(0, 700, n), rng.choice(["book", "film", "journal"], n, p=[0.7, 0.25, 0.05])
    due, returned = lent + np.where(kind == "book", 21, 7), lent + rng.gamma(2, 12, n).round()
    dates = {"lent": days(lent), "due": days(due), "returned": days(returned)}
    return {"kind": kind, **dates, "fine": 0.25 * np.maximum(0, returned - due)}


@ledger()
def clouds(rng, n):
    """Correlated and skewed, with no rule."""
    normal = rng.normal(size=(n, 3)) @ rng.normal(size=(3, 10)) / 2 + rng.normal(size=(n, 10)) / 2
    kind = np.array(["a", "b", "c"])[np.digitize(normal[:, 9], [-0.5, 0.5])]
    cells = [
        *normal[:, :3].T.round(3),
        *np.exp(normal[:, 3:6]).T.round(2),
        *rng.poisson(np.exp(1 + normal[:, 6:9] / 2)).T,
    ]
    return {f"x{place}": own for place, own in enumerate(cells)} | {"kind": kind}


def independent(rng, n, width=50):
    """Columns of many shapes."""
    shapes = [
        lambda: rng.normal(rng.uniform(-50, 200), rng.uniform(1, 20), n).round(2),
        lambda: rng.lognormal(rng.uniform(0, 6), rng.uniform(0.2, 1.5), n).round(2),
        lambda: rng.uniform(rng.uniform(-90, 90), rng.uniform(100, 900), n),
        lambda: rng.integers(rng.integers(0, 900), rng.integers(1000, 5000), n),
        lambda: rng.poisson(rng.uniform(20, 90), n),
        lambda: (rng.exponential(30, n) * (rng.random(n) < 0.5)).round(1),
        lambda: rng.standard_t(4, n),
    ]
    return {f"x{place}": shapes[place % len(shapes)]() for place in range(width)}


def table_of(columns):
    return read_table(pd.DataFrame(columns).reset_index(drop=True))


def discovered(table, seed=0, required=(), only=None):
    """What the search makes of it with the installed proposers, or `only` those."""
    registry = Registry.installed()
    parts = registry.parts("proposer").items()
    proposers = {name: registry.resolve(part.target) for name, part in parts if not only or name in only}
    found = find_constraints(table, proposers, seed=seed, required=tuple(required))
    return [*found.binding, *found.checks]


def accepted(constraints, table, strict=False):
    """By the laws, and if `strict` by the tendencies too."""
    laws = [c.condition for c in constraints if c.standing == "law" or (strict and c.standing == "tendency")]
    return np.all([np.ones(len(table), bool), *(holds(law, table) for law in laws)], axis=0)


def spoilt(table, rule, rng):
    """Rows that break the rule by one cell, which is another row's, or else a few units off."""
    for shift in (0, 1):
        rows, names = table[rng.integers(len(table), size=4000)], columns_of(rule)
        turn = rng.integers(len(names), size=len(rows))
        for place, name in enumerate(names):
            cells = table.cells(name)[rng.integers(len(table), size=len(rows))]
            rows.cells(name)[turn == place] = (cells + shift * rng.integers(1, 7, len(rows)))[turn == place]
        if (broken := ~holds(rule, rows)).any():
            return rows[broken]
    raise AssertionError("nothing breaks the rule")


def with_junk(table, share, rng):
    """In that share of the rows, half the cells are other rows', and some are ten times too large."""
    table, junk = table[np.arange(len(table))], rng.random(len(table)) < share
    for column in table.schema.modelled:
        cells, rows = table.cells(column.name), np.flatnonzero(junk & (rng.random(len(table)) < 0.5))
        cells[rows] = cells[rng.integers(len(table), size=len(rows))]
        if column.numeric and not column.unit:
            cells[rows[::4]] = np.round(10 * cells[rows[::4]] + rng.integers(9, size=len(rows[::4])), 9)
    return table


@dataclass
class Score:
    constraints: list
    accepted: float
    """The share of the held-out rows."""
    caught: dict
    """For each true rule, the share of the rows spoilt in it."""
    extra: list
    """The constraints between columns that no true rule reads together."""


def score(table, rules, seed, junk=0.0):
    """Discover in 70% of the rows, and judge by the rest."""
    rng = np.random.default_rng(seed)
    seen, held = (table[rows] for rows in np.split(rng.permutation(len(table)), [int(0.7 * len(table))]))
    found = discovered(with_junk(seen, junk, rng), seed)
    truths = {text: parse(text, table.schema) if isinstance(text, str) else text for text in rules}
    passed = {text: accepted(found, spoilt(held, rule, rng)) for text, rule in truths.items()}
    caught = {text: 1 - rows.mean() for text, rows in passed.items()}
    groups = [set(columns_of(rule)) for rule in truths.values()]
    read = [(c, set(columns_of(c.condition))) for c in found]
    extra = [c for c, names in read if len(names) > 1 and not any(names <= group for group in groups)]
    return Score(found, accepted(found, held).mean(), caught, extra)
