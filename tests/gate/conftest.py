import numpy as np
import pandas as pd
import pytest

import satisfit

REGIONS = {
    "Aberdeen": "north",
    "Inverness": "north",
    "Brighton": "south",
    "Plymouth": "south",
    "Norwich": "east",
}
SYLLABLES = ["bar", "cor", "del", "fen", "gil", "hol", "jun", "kes", "lor", "mur", "nev", "pim", "rus", "tav"]


def sales(start, days, first, count, seed):
    """Valid rows in time order. New products keep arriving; the ways to ship do not."""
    rng = np.random.default_rng(seed)
    day = pd.Timestamp(start) + pd.to_timedelta(np.sort(rng.integers(0, days, count)), "D")
    depot = rng.choice(list(REGIONS), count)
    net, tax = rng.integers(2000, 9000, count), rng.integers(100, 900, count)
    product = np.minimum(rng.geometric(0.04, count), 190)
    return pd.DataFrame(
        {
            "ticket": [f"T-{number:05}" for number in range(first, first + count)],
            "day": day.strftime("%Y-%m-%d"),
            "month": day.month,
            "shipping": rng.choice(["courier", "parcel", "freight"], count),
            "product": [f"{SYLLABLES[k % 14]}{SYLLABLES[k // 14]} widget" for k in product],
            "depot": depot,
            "region": [REGIONS[name] for name in depot],
            "humidity": rng.normal(0.5, 0.08, count).round(3),
            "net": net / 100,
            "tax": tax / 100,
            "total": (net + tax) / 100,
        }
    )


@pytest.fixture(scope="session")
def shop():
    """A model of January to June."""
    return satisfit.learn(sales("2024-01-01", 182, 1, 1500, 0), seed=0)


@pytest.fixture
def july():
    return sales("2024-07-01", 31, 1501, 300, 1)
