from collections import Counter

import numpy as np
import pandas as pd
import pytest

import satisfit
from satisfit.conditions import Matches
from satisfit.conditions.automata import Automaton
from satisfit_plugins.regular.proposer import pattern_for


def drawn(pattern, count=600):
    return Automaton.of(pattern).sample(count, np.random.default_rng(0))


@pytest.mark.parametrize(
    ("values", "pattern"),
    [
        ([f"T-{at}" for at in range(9000, 9600)], "T-[0-9]{4,}"),
        ([f"T-{at:05}" for at in range(600)], "T-[0-9]{5,}"),
        ([f"T-{at:07}" for at in range(600)], "T-[0-9]{7}"),
        ([str(at) for at in range(9000, 9600)], "[0-9]{4,7}"),
        ([str(at) for at in range(1, 600)], "[0-9]+"),
        (drawn("US-2019-[0-9]{6}"), "US-[0-9]{4}-[0-9]{6}"),
        (drawn("(CA|US)[0-9]{5}"), "(CA|US)[0-9]{5}"),
        (drawn("A[0-9]{5}", 300) + drawn("B[0-9]{5}", 300), "[A-Z][0-9]{5}"),
        (drawn("[0-9a-f]{12}"), "[0-9a-f]{12}"),
        (drawn("[0-9]{5}", 500) + drawn("[0-9]{5}-[0-9]{4}", 100), "[0-9]{5}(-[0-9]{4})?"),
        ([*drawn("[A-Z]{2}-[0-9]{7}"), "#REF!"], "[A-Z]{2}-[0-9]{7}"),
        (drawn("N[0-9]{3}[A-Z]{2}") + drawn("N[0-9]{5}") + ["N1A2B3"], "N[0-9A-Z]{5}"),
        ([*drawn("N[0-9A-Z]{5}"), *["NA"] * 50], "N[0-9A-Z]{5}|NA"),
        (drawn("[A-Z][a-z]{2,8}( [a-z]{2,6}){1,4}"), ""),
        (drawn("[0-9]{2} [A-Z][a-z]{5} Street"), ""),
        (drawn("[a-z]{5}[0-9]@example.com"), ""),
        (drawn("T-[0-9]{5}", 19), ""),
        (drawn("[0-9]{5}", 30) + drawn("[0-9]{3}-[0-9]{2}", 30), ""),
    ],
    ids=lambda value: value if isinstance(value, str) else value[0],
)
def test_a_pattern_leaves_room_for_later_values_and_words_get_none(values, pattern):
    assert pattern_for(Counter(values), spare=3) == pattern


def test_a_private_columns_pattern_has_none_of_its_letters():
    assert pattern_for(Counter(drawn("(EMP|CON)-X[0-9A-Z]{5}")), private=True) == "[A-Z]{3}-[0-9A-Z]{6}"


def test_a_learned_pattern_passes_next_years_keys_and_is_kept_by_draws():
    def orders(year, first):
        keys = [f"ORD-{year}-{at}" for at in range(first, first + 300)]
        return pd.DataFrame({"order_id": keys, "kind": ["a", "b", "c"] * 100})

    model = satisfit.learn(orders(2023, 9600), seed=0)
    assert Matches("order_id", "ORD-[0-9]{4}-[0-9]{4,}") in [check.condition for check in model.checks]
    later = orders(2024, 9900)
    later.loc[[3, 5, 8], "order_id"] = ["ORD-2024-99", "#REF!", "ORD-2024-9001ORD-2024-9002"]
    assert [row.line - 1 for row in model.validate(later).bad] == [3, 5, 8]
    assert model.validate(model.sample(1000, seed=0))


def numbered(prefix, count):
    return [f"{prefix}{text}" for text in drawn("[0-9]{8}", count)]


def forms(count, each=100):
    return [value for sign in "-/:_.+="[:count] for value in numbered(f"A{sign}", each)]


def words(letters, each=100):
    return [
        f"{letters[at % len(letters)]}-{text}" for at, text in enumerate(numbered("", each * len(letters)))
    ]


@pytest.mark.parametrize(
    ("within", "beyond"),
    [
        (numbered("A-", 20), numbered("A-", 19)),
        (forms(6), forms(7)),
        (numbered("A-", 2100) + numbered("A/", 1), numbered("A-", 1900) + numbered("A/", 1)),
        (
            numbered("A-", 600) + numbered("A/", 10) + ["A:1"],
            numbered("A-", 600) + numbered("A/", 9) + ["A:1"],
        ),
    ],
    ids=["enough values", "few forms", "a lone form among many values", "a settled form"],
)
def test_values_have_a_pattern_only_if_later_ones_are_unlikely_to_bring_a_new_form(within, beyond):
    spare = within[-1] == "A:1"
    assert pattern_for(Counter(within), spare) and not pattern_for(Counter(beyond), spare)


def test_words_are_named_if_they_are_few_and_common():
    assert pattern_for(Counter(words("ABCD"))).startswith("(A|B|C|D)-")
    assert pattern_for(Counter(words("ABCDE"))).startswith("[A-Z]-")
    assert pattern_for(Counter(words("A" * 39 + "B", 30))).startswith("(A|B)-")
    assert pattern_for(Counter(words("A" * 59 + "B", 30))).startswith("[A-Z]-")


def test_a_counter_has_room_for_five_million_draws():
    assert pattern_for(Counter(f"T-{at}" for at in range(4_000_000, 4_000_100))) == "T-[0-9]{7}"
    assert pattern_for(Counter(f"T-{at}" for at in range(6_000_000, 6_000_100))) == "T-[0-9]{7,}"


@pytest.mark.parametrize(
    ("counter", "other"),
    [
        (
            [1000 + at * 37 % 100 * 19 // 10 for at in range(100)],
            [1000 + at * 37 % 100 * 21 // 10 for at in range(100)],
        ),
        (range(1000, 5500, 45), range(1000, 6500, 55)),
        ([10 + at * 37 % 61 for at in range(61)], [10 + at * 37 % 60 for at in range(60)]),
    ],
    ids=["shuffled", "in order", "more than a clock's"],
)
def test_numbers_may_gain_a_digit_only_if_they_use_enough_of_their_range(counter, other):
    patterns = (pattern_for(Counter(f"T-{number}" for number in own)) for own in (counter, other))
    assert [pattern.endswith(",}") for pattern in patterns] == [True, False]


def test_a_second_form_takes_a_hundred_values():
    assert [bool(pattern_for(Counter(forms(2, each)))) for each in (49, 50)] == [False, True]
