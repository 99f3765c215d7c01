"""Made-up tables that show what the built-in proposers and kinds of column are for."""

import numpy as np
import pandas as pd
from faker import Faker
from stdnum import luhn


def people(rows=80):
    fake = Faker("en_US")
    fake.seed_instance(0)
    makers = {
        "full name": fake.name,
        "email": fake.email,
        "phone": fake.basic_phone_number,
        "address": fake.street_address,
        "ip": fake.ipv4,
        "remark": lambda: f"please write to {fake.email()} about it",
        "ssn": fake.ssn,
        "date of birth": lambda: fake.date(end_datetime=pd.Timestamp("2000-01-01")),
        "sex": lambda: fake.random_element("FM"),
        "card": lambda: fake.credit_card_number("visa16"),
        "iban": fake.iban,
        "barcode": lambda: fake.ean13(prefixes=("40",)),
        "isbn": fake.isbn13,
        "imei": lambda: (stem := fake.numerify("86############")) + luhn.calc_check_digit(stem),
        "country": lambda: fake.random_element(["France", "Peru", "Japan", "Kenya"]),
        "product": lambda: fake.random_element(["desk", "lamp", "chair", "shelf"]),
    }
    return pd.DataFrame({name: [make() for _ in range(rows)] for name, make in makers.items()})


def trips(rows=600):
    rng = np.random.default_rng(0)
    minute, day = rng.integers(300, 1400, rows), pd.to_datetime(rng.integers(19_000, 19_700, rows), unit="D")
    fare, seats = rng.integers(0, 12, rows), rng.integers(1, 9, rows)
    load = rng.uniform(0, 10, (8 * rows, 2)).round(2)
    load = load[load @ [3, 5] <= 30][:rows]
    return pd.DataFrame(
        {
            "day": day,
            "month": day.month,
            "departure": minute // 60 * 100 + minute % 60,
            "fare": [f"class {'abcdefghijkl'[each]}" for each in fare],
            "seats": seats,
            "amount": (seats * rng.uniform(5, 90, 12).round(2)[fare]).round(2),
            "bags": load[:, 0],
            "crates": load[:, 1],
        }
    )


SHOWCASES = {"kinds": people, "keys": people, "arithmetic": trips}
