"""Each number that decides how a column is read, with a table on either side of it."""

import json
from itertools import product

import pytest

from satisfit import Registry, SatisfitError
from satisfit.tables import read_table
from satisfit_plugins.kinds.templates import templates_of

REGISTRY = Registry.installed()
WORDS = ["".join(letters) for letters in product("bcdfghjklm", "qxz", "qxzwv", "k")]
SQUARES = [number**2 for number in range(2, 20)]
NAMES = ["Anna Novak", "Peter Weber", "Maria Lopez", "David Cohen", "Laura Rossi", "Sarah Kim", "Omar Hassan"]
CARDS = ["4111111111111111", "4012888888881881", "5555555555554444", "5105105105105100", "6011111111111117"]


def first(values, name="c", **others):
    """The first column of a table that also has a flag."""
    columns = {name: values, **others, "flag": [row % 2 for row in range(len(values))]}
    rows = [dict(zip(columns, map(str, row), strict=True)) for row in zip(*columns.values(), strict=True)]
    return read_table(rows, registry=REGISTRY).schema.columns[0]


def kind(values, name="c"):
    try:
        column = first(values, name)
    except SatisfitError:
        return "refused"
    return "levels" if column.values else column.kind


def sentences(words):
    return [" ".join([word] * words) for word in WORDS[:30]]


def codes(count):
    return [f"B{number}" for number in range(count)]


def days(count):
    return [f"2024-01-{day + 1:02}" for day in range(count)]


def spread(span):
    """100 different numbers, out of order."""
    return [*range(0, 198, 2), span][::-1]


SIDES = {
    "few whole numbers": (SQUARES[:10], "levels", SQUARES[:11], "integer"),
    "few fractions": ([0.5, 1.25, 2.75], "levels", [0.5, 1.25, 2.75, 4.5], "real"),
    "whole numbers that recur": ([*range(64)] * 3, "levels", [*range(65)] * 3, "integer"),
    "fractions that recur": (
        [number + 0.5 for number in range(32)] * 3,
        "levels",
        [number + 0.5 for number in range(33)] * 3,
        "real",
    ),
    "a number seen once": (SQUARES[:12] * 25 + [999], "levels", SQUARES[:12] * 24 + [999], "integer"),
    "stray words": (
        [2, 3, 4, 5] * 25 + ["many"] * 2,
        "refused",
        [2, 3, 4, 5] * 24 + ["many"] * 2,
        "categorical",
    ),
    "mostly dates": ((days(14) + WORDS[:6]) * 2, "refused", (days(13) + WORDS[:7]) * 2, "categorical"),
    "words that all differ": (WORDS[:11], "categorical", WORDS[:12], "text"),
    "few words that recur": (WORDS[:20] * 2, "categorical", WORDS[:21] * 2, "text"),
    "rows for each word": (WORDS[:30] * 11, "categorical", WORDS[:30] * 10, "text"),
    "length of a sentence": (sentences(5) * 20, "categorical", sentences(6) * 20, "text"),
    "stock sentences": (sentences(6) * 50, "categorical", sentences(6) * 49, "text"),
    "serial numbers with blanks": ([*range(1, 97), *[""] * 4], "key", [*range(1, 91), *[""] * 10], "integer"),
    "mostly codes": (codes(27) + WORDS[:3], "key", codes(26) + WORDS[:4], "text"),
    "few words, most of them once": (WORDS[:15] + WORDS[:5], "text", WORDS[:15] + WORDS[:6], "categorical"),
    "a few phrases": (sentences(4)[:5], "text", sentences(3)[:5], "categorical"),
    "rising numbers": ([*range(0, 200, 10)], "key", [*range(0, 220, 11)], "integer"),
    "numbers that chance would repeat": (spread(400), "key", spread(450), "integer"),
    "and of which two do": ([*spread(240), 0, 2], "key", [*spread(280), 0, 2], "integer"),
    "rows for each number": (SQUARES[:12] * 3, "levels", SQUARES[:12] * 2, "integer"),
    "numbers seen once": (
        SQUARES[:12] * 99 + SQUARES[12:16],
        "levels",
        SQUARES[:12] * 99 + SQUARES[12:17],
        "integer",
    ),
}


@pytest.mark.parametrize("case", SIDES)
def test_the_type_of_a_column(case):
    one, expected, other, otherwise = SIDES[case]
    assert (kind(one), kind(other)) == (expected, otherwise)


def test_a_column_named_as_an_id_is_one_if_its_codes_are_many_and_each_has_few_rows():
    assert [kind(codes(count) * 15, "box_id") for count in (64, 65)] == ["categorical", "key"]
    assert [kind(codes(100) * rows, "box_id") for rows in (20, 19)] == ["categorical", "key"]


def test_labels_identify_if_they_are_many_for_the_rows():
    def beside_rows(labels):
        return first(labels, size=[row / 7 for row in range(len(labels))]).kind

    assert [beside_rows((WORDS[:30] * 4)[:rows]) for rows in (100, 101)] == ["text", "categorical"]
    long = (codes(1000) * 2 + codes(1000 + lone)[1000:] for lone in (700, 600))
    assert list(map(beside_rows, long)) == ["key", "categorical"]


def test_codes_are_the_ids_of_orders_if_their_rows_lie_together():
    def orders(apart):
        return [f"B{row // (4 * apart) * apart + row % apart}" for row in range(1200)]

    assert [first(orders(apart), size=range(1200)).kind for apart in (15, 25)] == ["key", "categorical"]


def test_numbers_are_a_catalogue_if_they_are_sparse_and_fix_a_label():
    def postcodes(step):
        numbers = [10_000 + int(step * at) for at in range(1100)] * 2
        return first(numbers, band=["pq"[number > 11_000] for number in numbers]).kind

    assert (postcodes(3.1), postcodes(2.9)) == ("categorical", "integer")


def test_a_label_in_one_run_of_rows_is_seen_once_unless_the_table_is_sorted():
    assert [first((["p"] * 9 + ["q"] * 9) * runs + ["r"] * 9).open for runs in (6, 7)] == [False, True]


def test_a_person_keeps_to_three_values():
    emails = [f"{word}@example.com" for word in WORDS[:10]] * 60
    assert [first(WORDS[: 10 * each] * (60 // each), email=emails).private for each in (3, 4)] == [
        True,
        False,
    ]


def test_a_city_is_drawn_beside_the_country_that_it_mostly_fixes():
    def follows(namesakes):
        cities, countries = WORDS[:100] + WORDS[:namesakes], ["p", "q"] * 50 + ["r"] * namesakes
        return first(cities, "city", country=countries).shapes[0]["parts"][0]["by"]

    assert (follows(15), follows(20)) == (["country"], [])


def test_a_piece_of_a_key_follows_a_label_if_each_label_has_three_keys():
    def follows(labels):
        keys = [f"{'QX' if at % labels < 5 else 'ZZ'}-{at * 7919 + 1}" for at in range(30)]
        return first(keys, kind=[WORDS[at % labels] for at in range(30)]).shapes[0]["parts"][0]["by"]

    assert (follows(10), follows(12)) == (["kind"], [])


def test_a_gap_between_rare_numbers_is_a_level():
    assert ["5" in first([2, 3, 4, 6, 7, 8] * rows).levels for rows in (10, 11)] == [True, False]


def test_a_label_seen_once_opens_a_column_unless_the_table_is_long():
    assert [first(["p", "q"] * pairs + ["r"]).open for pairs in (950, 1050)] == [True, False]


def test_over_a_thousand_labels_get_no_bits():
    assert [first(codes(count) * 11).width for count in (1000, 1001)] == [1000, 0]


def test_a_total_is_left_out_below_four_rows(saved):
    tables = (read_table(saved("what,n\n" + "a,2\n" * rows + f"Total,{2 * rows}\n")) for rows in (3, 4))
    assert [len(table.notes) for table in tables] == [0, 1]


def test_a_name_of_up_to_four_words_is_one_cell(saved):
    def width(words):
        lines = [" ".join(word.title() for word in WORDS[at : at + words]) for at in (0, 10, 20, 10, 20)]
        return len(read_table(saved("\n".join(lines)), header=False).schema.columns)

    assert (width(4), width(5)) == (1, 5)


def test_few_ways_to_fill_free_bits_are_all_listed(saved):
    tables = (read_table(saved(f"#START_SAMPLES\n1,1{'*' * free}\n#END_SAMPLES\n")) for free in (6, 7))
    assert [len(table) for table in tables] == [64, 1]


def test_keys_count_up_if_they_use_enough_of_their_range():
    columns = (first([f"K{1000 + step * at}" for at in range(100)]) for step in (19, 22))
    assert [bool(column.fresh) for column in columns] == [True, False]


def test_eight_labels_that_each_have_one_age_are_people():
    ages = [31, 58, 24, 47, 66, 39, 52, 28]
    assert [first(WORDS[:count] * 6, age=ages[:count] * 6).private for count in (7, 8)] == [False, True]


def test_a_few_slips_do_not_hide_that_labels_determine_a_trait():
    def private(slips):
        return first(WORDS[:100] * 12, sex=["male"] * 2 * slips + ["male", "female"] * (600 - slips)).private

    assert (private(4), private(6)) == (True, False)


def test_a_column_is_private_if_it_singles_out_a_third_of_the_people():
    emails = [f"{word}@example.com" for word in WORDS[:30]]
    columns = (first((WORDS[:own] + ["same"] * (30 - own)) * 10, email=emails * 10) for own in (9, 11))
    assert [column.private for column in columns] == [False, True]


def test_a_piece_of_a_key_is_stored_only_if_five_keys_share_it():
    columns = (
        first([f"{'QX' if at < rows else 'ZZ'}-{at * 7919}" for at in range(1, 200)]) for rows in (5, 6)
    )
    assert ["QX" in json.dumps(column.shapes) for column in columns] == [False, True]


def test_the_start_of_a_number_is_stored_only_if_five_share_it():
    found = (templates_of([f"42{at}0000" for at in range(count)], lambda _: 1, 3) for count in (4, 5))
    assert [list(templates) for templates in found] == [["4######"], ["42#####"]]


def test_five_numbers_that_pass_the_check_are_cards():
    assert [first(CARDS[:count]).content == "card" for count in (4, 5)] == [False, True]


def test_a_few_names_are_a_guess():
    assert [first(names * 3).doubt for names in (NAMES, [*NAMES, "Julia Meyer"])] == ["looks like: name", ""]


def test_regions_with_few_rows_are_drawn_with_their_cities():
    def region(rows):
        states = [WORDS[at // rows] for at in range(120)]
        return first(states, "state", city=WORDS[:120], country=["p"] * 60 + ["q"] * 60).kind

    assert (region(4), region(5)) == ("text", "categorical")
