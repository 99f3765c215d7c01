"""A column is open if new labels kept appearing."""

import numpy as np
import pandas as pd
import pytest

RNG = np.random.default_rng(0)
MODES = ["road", "rail", "air", "sea"]


def is_open(read, values, name="x", **others):
    return read({name: values, **others}).schema.column(name).open


def test_a_long_tail_is_open_and_a_few_common_labels_are_closed(read):
    assert is_open(read, [f"town {rank}" for rank in RNG.zipf(1.7, 3000)], "city")
    assert not is_open(read, RNG.choice(MODES, 3000))
    assert not is_open(read, np.sort(RNG.choice(MODES, 3000)))
    assert not is_open(read, RNG.choice(MODES, 40))


@pytest.mark.parametrize(("rows", "expected"), [(1500, True), (3000, False)])
def test_one_lone_label_opens_only_a_short_table(read, rows, expected):
    assert is_open(read, [*np.tile(MODES, rows // 4), "drone"]) == expected


def test_labels_that_keep_arriving_are_open_however_common(read):
    days = pd.date_range("2024-01-01", periods=1200)
    releases = np.repeat(MODES, 300)
    assert is_open(read, releases, day=days)
    assert not is_open(read, RNG.permutation(releases), day=days)


@pytest.mark.parametrize(
    ("name", "levels", "expected"),
    [
        ("x", [2021, 2022], True),
        ("x", ["2024-Q1", "2024-Q2"], True),
        ("month", range(1, 7), True),
        ("month", ["Jan", "Feb", "Mar"], True),
        ("month", range(1, 13), False),
        ("day", ["Mon", "Tue", "Wed", "Thu", "Fri"], False),
        ("stars", range(1, 6), False),
    ],
)
def test_the_calendar_is_open_until_it_has_gone_round(read, name, levels, expected):
    assert is_open(read, RNG.choice(list(levels), 600), name) == expected


def test_levels_that_only_rise_are_open(read):
    assert is_open(read, np.repeat(np.arange(2, 8), 100))


def test_declared_categories_are_closed(read):
    assert not is_open(read, pd.Categorical([*MODES * 10, "drone"]))
