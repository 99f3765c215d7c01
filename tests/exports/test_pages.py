"""The HTML pages say what the terminal says, in charts that can be read, and give nobody's details away."""

import re
from html import unescape
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import satisfit
from satisfit import Column, Schema, Table
from satisfit.exports.axes import Scale, label_span
from satisfit.exports.bins import strongest_pairs
from satisfit.exports.summary import leading_facts
from satisfit.models.validation_page import to_page

RNG, N = np.random.default_rng(0), 600
TOWN, HOURS = RNG.integers(0, 24, N), RNG.exponential(5, N).round(1)
ROWS = pd.DataFrame(
    {
        "town": [f"<i>{'abcdefghijklmnopqrstuvwx'[n] * 3}" for n in TOWN],
        "zone": [("north", "south", "east")[n % 3] for n in TOWN],
        "hours": HOURS,
        "fee": (20 * HOURS + RNG.random(N)).round(2),
        "wage": RNG.integers(71_000, 79_000, N),
    }
)


@pytest.fixture(scope="module")
def model():
    return satisfit.learn(satisfit.read_table(ROWS, private=["wage"], public=["town"]), seed=0)


def words(html):
    return unescape(re.sub(r"<[^>]*>", "|", html.partition("</style>")[2]))


def test_the_answers_come_first_and_rules_and_categories_are_whole(model):
    html = model.report(rows=ROWS)
    text = words(html)
    places = [text.index(part) for part in (leading_facts(model)[0][1], "Verdict", "town determines zone")]
    assert places == sorted(places)
    assert all(f'"{town}"' in text and f"|{town}|" in text for town in set(ROWS.town))
    assert "<i>aaa" not in html
    assert "hours >= 0" not in words(re.sub(r"(?s)<details>.*?</details>", "", html))


def test_nothing_of_a_private_column_is_shown(model):
    text = words(model.report(rows=ROWS))
    assert "private: wage" in text
    assert not re.search(r"7\d,?\d{3}\b", text)
    assert "wage" not in [axes.get_title() for axes in model.plot().axes]


def test_the_strongest_pairs_are_the_related_ones():
    table = satisfit.read_table(ROWS, public=["town"])
    found = [{a.name, b.name} for a, b in strongest_pairs(table, table.schema.modelled, 2)]
    assert sorted(found, key=sorted) == [{"hours", "fee"}, {"town", "zone"}]


@settings(deadline=None, derandomize=True, max_examples=150)
@given(
    st.sampled_from(["", "", "day", "month", "second", "clock"]),
    st.floats(0, 4.5),
    st.floats(-1, 9),
    st.sampled_from([1, 6]),
    st.integers(18, 45),
)
def test_ticks_lie_on_the_axis_apart_and_are_not_negative_for_positive_numbers(unit, start, size, skew, room):
    size = min(size, {"day": 4, "month": 3, "clock": 4}.get(unit, 9))
    numbers = (10**start - 1 + np.linspace(0, 1, 200) ** skew * 10**size).round(0 if unit else 2)
    column = Column("x", "integer" if unit else "real", (), decimals=None if unit else 2, unit=unit)
    ticks = Scale.of(column, Table.of(Schema((column,)), np.empty((200, 0)), numbers[:, None]), 30).ticks(
        room
    )
    spans = [label_span(share * room, len(text), room) for share, text in ticks]
    assert all(0 <= share <= 1 and not text.startswith("-") for share, text in ticks)
    assert all(left[1] < right[0] for left, right in pairwise(spans))
    assert ticks


def test_the_gates_page_names_causes_and_rows(model):
    later = ROWS.head(50).copy()
    later.loc[[3, 4], "zone"] = "<script>"
    html = to_page(model.validate(later), "later.csv")
    assert all(part in words(html) for part in ("failed", "2 of 50 rows (4%)", "row 4", "<script>"))
    assert "<script>" not in html
    assert "No bad row among 50" in to_page(model.validate(ROWS.head(50)), "later.csv")
