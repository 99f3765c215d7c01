"""How often details are recognised by content alone, and what reaches the draws.

    python tests/benchmarks/privacy.py [FOLDER]

The first table needs `pip install mimesis`, whose lists of names and places are independent of Faker's, which
satisfit uses. The second needs the folder of public data.
"""

import sqlite3
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

import satisfit

LOCALES = "EN EN_GB DE FR ES IT NL PL PT_BR RU SV TR CS JA ZH KO FI HU EL"
REGISTRY = satisfit.Registry.installed()


def sources(made):
    person, address = made.person, made.address
    return {
        "full name": person.full_name,
        "Last, First": lambda: f"{person.last_name()}, {person.first_name()}",
        "F. Last": lambda: f"{person.first_name()[0]}. {person.last_name()}",
        "first name alone": person.first_name,
        "last name alone": person.last_name,
        "email": person.email,
        "phone": person.phone_number,
        "street": address.address,
        "birth date": lambda: str(person.birthdate(1950, 2003)),
        "thing: city": address.city,
        "thing: country": address.country,
        "thing: dish": made.food.dish,
        "thing: fruit": made.food.fruit,
        "thing: colour": made.text.color,
        "thing: occupation": person.occupation,
        "thing: language": person.language,
    }


def recognition():
    """In how many locales a column called `x` is private, with 6 and with 40 values of 25 rows each."""
    from mimesis import Generic, Locale

    found, rng = defaultdict(lambda: defaultdict(int)), np.random.default_rng(0)
    for locale in LOCALES.split():
        for count in (6, 40):
            for name, source in sources(Generic(Locale[locale], seed=1000 + count)).items():
                cells = rng.choice([source() for _ in range(count)], 25 * count)
                rows = pd.DataFrame({"x": cells, "noise": rng.random(len(cells))})
                found[name][count] += satisfit.read_table(rows, registry=REGISTRY).schema.columns[0].private
    print(f"Private in how many of {len(LOCALES.split())} locales\n{pd.DataFrame(found).T}\n")


def copies(folder):
    """The share of 5,000 draws that hold a real detail, and a real combination of a date and an amount."""
    shop = sqlite3.connect(f"file:{folder / 'databases' / 'chinook.sqlite'}?mode=ro", uri=True)
    tables = {
        name: pd.read_csv(folder / "faults" / f"{name}.csv")
        for name in ("visits", "team", "payroll", "staff")
    }
    tables |= {
        name: pd.read_sql(f"select * from {name}", shop) for name in ("Invoice", "Customer", "Employee")
    }
    pairs = {"payroll": ["dob", "salary"], "staff": ["dob", "salary"], "Employee": ["BirthDate", "HireDate"]}
    for name, rows in tables.items():
        model = satisfit.learn(rows, seed=0)
        drawn = model.sample(5000, seed=0)
        hidden = [column.name for column in model.schema.carried if column.private]
        real = np.any([drawn[own].isin(rows[own].dropna()) for own in hidden], axis=0).mean()
        both = f"{len(drawn.merge(rows[pairs[name]].drop_duplicates())) / 5000:.2%}" if name in pairs else "-"
        print(f"{name:10} real detail {real:.2%}  real combination {both:6}  hidden: {', '.join(hidden)}")


if __name__ == "__main__":
    recognition()
    for argument in sys.argv[1:]:
        copies(Path(argument))
