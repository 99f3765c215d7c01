"""Made-up databases with known rules. Run this file to write the manual's shop."""

import csv
import sqlite3
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path

import numpy as np

FIRST = [
    "Ada",
    "Ben",
    "Cora",
    "Dan",
    "Eva",
    "Finn",
    "Gina",
    "Hugo",
    "Iris",
    "Jack",
    "Kate",
    "Liam",
    "Mia",
    "Noah",
]
SYLLABLES = ["ber", "dal", "fen", "gor", "hal", "kin", "lor", "mun", "nor", "ras", "sel", "tor", "vik", "wen"]
GOODS = {
    "Tea": ["Assam", "Sencha", "Oolong", "Rooibos", "Earl Grey", "Jasmine"],
    "Coffee": ["Espresso", "Mocha", "Decaf", "Java", "Kona", "Santos"],
    "Cocoa": ["Dark cocoa", "Milk cocoa", "Cocoa nibs", "Chai cocoa"],
    "Kitchen": ["Teapot", "Grinder", "Mug", "Kettle", "Strainer", "Scales", "Filter", "Tin"],
}

SHOP = """
CREATE TABLE categories (category_id INTEGER PRIMARY KEY, category TEXT NOT NULL UNIQUE);
CREATE TABLE products (
  product_id INTEGER PRIMARY KEY, product TEXT NOT NULL,
  category_id INTEGER NOT NULL REFERENCES categories, price NUMERIC(8, 2) NOT NULL CHECK (price > 0));
CREATE TABLE customers (
  customer_id INTEGER PRIMARY KEY, name VARCHAR(40) NOT NULL, email VARCHAR(60) NOT NULL UNIQUE,
  plan TEXT NOT NULL, joined DATE NOT NULL);
CREATE TABLE orders (
  order_id INTEGER PRIMARY KEY, customer_id INTEGER NOT NULL REFERENCES customers, ordered DATE NOT NULL,
  delivery TEXT NOT NULL, total NUMERIC(10, 2) NOT NULL);
CREATE TABLE order_lines (
  order_id INTEGER NOT NULL REFERENCES orders, line INTEGER NOT NULL,
  product_id INTEGER NOT NULL REFERENCES products, quantity INTEGER NOT NULL CHECK (quantity > 0),
  price NUMERIC(8, 2) NOT NULL, PRIMARY KEY (order_id, line));
"""


def day(number):
    return (date(2023, 1, 1) + timedelta(int(number))).isoformat()


def person(rng, number):
    name = f"{rng.choice(FIRST)} {''.join(rng.choice(SYLLABLES, 3)).title()}"
    return name, f"{name.lower().replace(' ', '.')}{number}@example.com"


def shop(customers=150, seed=0):
    """By table, its rows."""
    rng = np.random.default_rng(seed)
    tables = {"categories": list(enumerate(GOODS, 1))}
    goods = [(name, kind) for kind, names in enumerate(GOODS.values(), 1) for name in names]
    tables["products"] = [
        (number, name, kind, round(int(rng.integers(3, 12 * kind)) - 0.05, 2))
        for number, (name, kind) in enumerate(goods, 1)
    ]
    tables |= {"customers": [], "orders": [], "order_lines": []}
    for customer in range(1, customers + 1):
        joined, trade = int(rng.integers(500)), rng.random() < 0.25
        tables["customers"].append((customer, *person(rng, customer), ["home", "trade"][trade], day(joined)))
        for ordered in np.sort(rng.integers(joined, 730, rng.poisson(6 if trade else 2))):
            order, total = 1001 + len(tables["orders"]), 0
            for line, place in enumerate(
                rng.choice(len(goods), min(8, rng.geometric(0.4)), replace=False), 1
            ):
                product, quantity = tables["products"][place], int(rng.geometric(0.2 if trade else 0.7))
                tables["order_lines"].append((order, line, product[0], quantity, product[3]))
                total += quantity * product[3]
            delivery = str(rng.choice(["post", "courier", "pickup"], p=[0.5, 0.3, 0.2]))
            tables["orders"].append((order, customer, day(ordered), delivery, round(total, 2)))
    return tables


FIRM = """
CREATE TABLE offices (
  office_id INTEGER PRIMARY KEY, rent INTEGER NOT NULL, head_id INTEGER REFERENCES "staff; --"(staff_id));
CREATE TABLE "staff; --" (
  staff_id INTEGER PRIMARY KEY, office_id INTEGER NOT NULL REFERENCES offices(office_id),
  boss_id INTEGER REFERENCES "staff; --"(staff_id), "it's ""odd"" %s" TEXT NOT NULL, photo BLOB,
  low INTEGER NOT NULL, high INTEGER NOT NULL, CHECK ((low + high) % 7 <> 3));
CREATE TABLE badges (
  staff_id INTEGER PRIMARY KEY REFERENCES "staff; --"(staff_id), code VARCHAR(8) NOT NULL UNIQUE);
CREATE TABLE rooms (
  office_id INTEGER NOT NULL REFERENCES offices(office_id), room INTEGER NOT NULL, seats INTEGER NOT NULL,
  PRIMARY KEY (office_id, room));
CREATE TABLE stays (
  stay_id INTEGER PRIMARY KEY, staff_id INTEGER NOT NULL REFERENCES "staff; --"(staff_id),
  office_id INTEGER NOT NULL, room INTEGER NOT NULL, starts DATE NOT NULL, ends DATE NOT NULL,
  FOREIGN KEY (office_id, room) REFERENCES rooms(office_id, room));
CREATE TABLE skills (skill_id INTEGER PRIMARY KEY, skill TEXT NOT NULL, icon BLOB);
CREATE TABLE staff_skills (
  staff_id INTEGER NOT NULL REFERENCES "staff; --"(staff_id),
  skill_id INTEGER NOT NULL REFERENCES skills(skill_id),
  PRIMARY KEY (staff_id, skill_id));
CREATE TABLE notes (
  note_id INTEGER PRIMARY KEY, staff_id INTEGER REFERENCES "staff; --"(staff_id), note TEXT);
CREATE VIEW large_rooms AS SELECT office_id, room FROM rooms WHERE seats > 5;
"""
STAFF, ODD = "staff; --", 'it\'s "odd" %s'
ODD_VALUES = ["'); DROP TABLE offices; --", "=1+1", 'say "hi"', "100%"]


def firm(seed=0):
    """A cycle, a self-reference, nullable and composite keys, a link table, blobs, a view and odd names."""
    rng = np.random.default_rng(seed)
    skills = [(number, name, bytes([number, 0, 255])) for number, name in enumerate(GOODS["Kitchen"], 1)]
    tables = {"offices": [], STAFF: [], "badges": [], "rooms": [], "stays": [], "skills": skills}
    tables |= {"staff_skills": [], "notes": []}
    for office in range(1, 31):
        rooms, first = int(rng.integers(1, 6)), len(tables[STAFF]) + 1
        tables["offices"].append((office, int(rng.integers(1000, 9000)), first if office % 6 else None))
        tables["rooms"] += [(office, room + 1, int(rng.integers(1, 30))) for room in range(rooms)]
        for staff in range(first, first + int(rng.integers(2, 9))):
            low, high = (int(own) for own in rng.integers(0, 500, 2))
            boss = int(rng.integers(1, staff)) if staff > 3 else None
            odd = str(rng.choice(ODD_VALUES))
            tables[STAFF].append((staff, office, boss, odd, b"portrait", low, high + ((low + high) % 7 == 3)))
            tables["badges"].append((staff, f"B-{1000 + 7 * staff}"))
            tables["staff_skills"] += [(staff, int(own) + 1) for own in rng.permutation(8)[: rng.integers(6)]]
            starts = int(rng.integers(300))
            for _ in range(rng.integers(5)):
                ends, room = starts + int(rng.integers(1, 60)), int(rng.integers(rooms)) + 1
                tables["stays"].append(
                    (len(tables["stays"]) + 1, staff, office, room, day(starts), day(ends))
                )
                starts = ends + int(rng.integers(1, 10))
    return tables


BANK = """
CREATE TABLE bills (
  bill_id INTEGER PRIMARY KEY, items INTEGER NOT NULL, postage REAL NOT NULL, due REAL NOT NULL);
CREATE TABLE items (bill_id INTEGER NOT NULL REFERENCES bills, amount REAL NOT NULL);
CREATE TABLE receipts (bill_id INTEGER PRIMARY KEY REFERENCES bills, paid REAL NOT NULL);
CREATE TABLE accounts (account_id INTEGER PRIMARY KEY, rate INTEGER NOT NULL);
CREATE TABLE entries (
  account_id INTEGER NOT NULL REFERENCES accounts, entry INTEGER NOT NULL, booked DATE NOT NULL,
  hours INTEGER NOT NULL, pay INTEGER NOT NULL, balance INTEGER NOT NULL, PRIMARY KEY (account_id, entry));
"""


def bank(seed=0):
    """A count, a sum with a further term, a copy of that, a product with a parent, and a running balance."""
    rng, tables = np.random.default_rng(seed), {"bills": [], "items": [], "receipts": []}
    tables |= {"accounts": [], "entries": []}
    for number in range(1, 151):
        amounts, postage = rng.integers(500, 9000, rng.integers(1, 5)) / 100, rng.integers(100, 900) / 100
        tables["bills"].append((number, len(amounts), postage, due := round(amounts.sum() + postage, 2)))
        tables["items"] += [(number, amount) for amount in amounts]
        tables["receipts"] += [(number, due)] * (number % 4 > 0)
        tables["accounts"].append((number, rate := int(rng.integers(20, 200))))
        balance, start = 0, rng.integers(300)
        for entry, hours in enumerate(rng.integers(1, 90, rng.integers(1, 7)).tolist()):
            balance += hours * rate
            tables["entries"].append(
                (number, entry + 1, day(start + 7 * entry), hours, hours * rate, balance)
            )
    return tables


def to_sqlite(path, definitions, tables):
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(definitions)
        for name, rows in tables.items():
            if rows:
                database.executemany(f'INSERT INTO "{name}" VALUES ({", ".join("?" * len(rows[0]))})', rows)
    return path


def to_folder(folder, definitions, tables):
    """Bare CSV files, which declare nothing."""
    Path(folder).mkdir(exist_ok=True)
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(definitions)
        for name, rows in tables.items():
            header = [column[0] for column in database.execute(f'SELECT * FROM "{name}"').description]
            with open(Path(folder) / f"{name}.csv", "w", newline="") as file:
                csv.writer(file, lineterminator="\n").writerows([header, *rows])
    return folder


if __name__ == "__main__":
    to_folder(Path(__file__).parents[1] / "docs/examples/shop", SHOP, shop())
