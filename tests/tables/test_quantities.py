"""Amounts, dates and blanks are numbers, and are written back as typed."""

from datetime import UTC, date, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from satisfit import BLANK, Column, SatisfitError, Schema
from satisfit.base.arrays import distinct
from satisfit.data import amounts
from satisfit.tables import describe_columns, read_cells, read_like, read_table, to_array
from satisfit.tables.output.conversion import to_arrow

RNG = np.random.default_rng(0)
CENTS = (RNG.integers(-50_000, 900_000, 60) / 100).tolist()
MOMENTS = [datetime(2021, 1, 1) + timedelta(seconds=int(s)) for s in RNG.integers(0, 9e7, 60)]


def german(text):
    return text.translate(str.maketrans(".,", ",."))


AMOUNTS = {
    "plain": "{:.2f}".format,
    "dollars": lambda v: f"{'-' * (v < 0)}${abs(v):,.2f}",
    "sign after the currency": "${:.2f}".format,
    "accounts": lambda v: f"(£{-v:,.2f})" if v < 0 else f"£{v:,.2f}",
    "percent": "{:.2f}%".format,
    "german": lambda v: german(f"{v:,.2f} €"),
    "french": lambda v: f"{v:,.2f}".replace(",", "\u202f").replace(".", ","),
    "swiss": lambda v: f"CHF {v:,.2f}".replace(",", "'"),
    "unit": "{:g} kg".format,
    "trailing minus": lambda v: f"{abs(v):.2f}{'-' * (v < 0)}",
}


@pytest.mark.parametrize("way", AMOUNTS)
def test_amounts_are_numbers_and_come_back_as_typed(column, cells, way):
    texts = list(map(AMOUNTS[way], CENTS))
    table = column(texts)
    assert (table.numbers[:, 0].tolist(), table.schema.columns[0].decimals) == (CENTS, 2)
    assert cells(table) == texts
    assert read_like([[value, 0] for value in CENTS], table.schema).numbers[:, 0].tolist() == CENTS


def test_addresses_and_versions_are_no_amounts(column):
    assert column([f"192.168.100.{n}" for n in range(60, 250)]).schema.carried
    assert column([*(f"3.{n}" for n in range(15)), "3.9.1"] * 20).schema.columns[0].values is None
    table = column(["3.9", "3.10", "3.11"])
    assert (table.schema.columns[0].values, to_array(table)[1, 0]) == (None, "3.10")


def test_a_few_amounts_are_levels_with_values(column):
    found = column(["$5", "$1,250", "$5.00", "$20", ""] * 3).schema.columns[0]
    assert (found.levels, found.values) == (("", "$5", "$20", "$1,250"), (BLANK, 5, 20, 1250))
    assert read_cells({"c": 1250}, Schema((found,))).codes.tolist() == [[3]]


@pytest.mark.parametrize(
    ("text", "options", "value"),
    [
        ("a;b\n5.058;1,5\n", {}, 5058),
        ("a;b\n5.058;1.5\n", {}, 5.058),
        ("a;b\n5.058;x\n", {}, 5.058),
        ("a;b\n5.058;x\n", {"decimal": ","}, 5058),
        ("a;b\n1,250;1,5\n", {}, 1.25),
        ("a;b\n1,250;1.5\n", {}, 1250),
        ('a,b\n"1,250",x\n', {}, 1250),
        ("a;b\n1,250;x\n", {"decimal": "."}, 1250),
        ("a;b\n1,250;x\n", {"decimal": ","}, 1.25),
    ],
)
def test_the_other_columns_or_an_option_settle_a_mark(saved, text, options, value):
    assert read_table(saved(text), **options).schema.columns[0].values == (value,)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["1,250", "2,500"], "line 2: .*'1,250' could have a decimal mark.*--decimal"),
        ([*(f"${v:.2f}" for v in CENTS), "€5"], r"line 62: .*amounts in \$, but '€5'"),
        ([*(f"{v:.2f}%" for v in CENTS), "0.5"], "line 62: .*amounts in %, but '0.5'"),
        (["01/02/2024", "03/04/2024"], "line 2: .*day and month cannot be told apart.*--dates day-first"),
        ([*(m.date() for m in MOMENTS), "2023-02-30"], "line 62: .*holds dates, but '2023-02-30'"),
    ],
)
def test_a_real_doubt_is_named(column, values, message):
    with pytest.raises(SatisfitError, match=message):
        column(values)


@pytest.mark.parametrize(
    ("pattern", "unit"),
    [
        *((pattern, "day") for pattern in ("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y")),
        *((pattern, "day") for pattern in ("%Y%m%d", "%d%m%Y", "%y-%m-%d")),
        *((pattern, "day") for pattern in ("%d %B %Y", "%b %d, %Y", "%a, %d-%b-%y", "%Y-%m-%d 00:00:00")),
        ("%Y-%m", "month"),
        ("%b %Y", "month"),
        ("%Y-%m-%dT%H:%M:%SZ", "second"),
        ("%Y-%m-%d %H:%M:%S.250+05:30", "second"),
        ("%m/%d/%Y %I:%M %p", "second"),
        ("%Y%m%d%H%M%S", "second"),
        ("%H:%M", "clock"),
        ("%I:%M:%S %p", "clock"),
    ],
)
def test_dates_are_ordered_numbers_and_come_back_as_typed(column, cells, pattern, unit):
    texts = [moment.strftime(pattern) for moment in MOMENTS]
    table = column(texts)
    read = [datetime.strptime(text, pattern) for text in texts]
    expected = {
        "day": [(at.date() - date(1970, 1, 1)).days for at in read],
        "month": [12 * (at.year - 1970) + at.month - 1 for at in read],
        "second": [at.replace(tzinfo=UTC).timestamp() + ("+" in pattern) * (0.25 - 19800) for at in read],
        "clock": [3600 * at.hour + 60 * at.minute + at.second for at in read],
    }
    assert (table.schema.columns[0].unit, table.numbers[:, 0].tolist()) == (unit, expected[unit])
    assert cells(table) == texts
    assert read_like([[text, 0] for text in texts], table.schema).numbers[:, 0].tolist() == expected[unit]


@pytest.mark.parametrize("texts", ["1/13/2024|12/5/2024", "3rd MAR 2024|22nd SEP 2024", "9:05am|11:30pm"])
def test_dates_without_padding_are_never_categories(column, cells, texts):
    table = column(texts.split("|") * 9)
    assert table.schema.columns[0].numeric
    assert cells(table) == texts.split("|") * 9


@settings(deadline=None, derandomize=True, max_examples=100)
@given(
    st.integers(-(10**10), 10**11),
    st.sampled_from(["", "%-m/%-d/%Y %-I:%M:%S%P", "%A %d %^B %Y %H:%M:%S-0800"]),
)
def test_any_moment_is_read_as_it_is_written(seconds, spelling):
    column = Column("at", "integer", (), unit="second", spelling=spelling)
    assert column.number(column.spell(seconds)) == seconds


def test_zones_order_the_moments(column):
    numbers = column(["2024-03-31T03:00:00+02:00", "2024-03-31T01:59:00+01:00"]).numbers[:, 0]
    assert numbers[0] - numbers[1] == 60


def test_another_column_or_an_option_or_the_model_settles_day_and_month(saved):
    february = (date(2024, 2, 1) - date(1970, 1, 1)).days
    table = read_table(saved("a,b\n01/02/2024,13/02/2024\n"))
    assert table.numbers[0, 0] == february
    assert read_table(saved("a,b\n01/02/2024,x\n"), dates="month-first").numbers[0, 0] == february - 30
    later = read_like(saved("a,b\n01/02/2024,2024-02-01\n02/13/2024,02/13/2024\n"), table.schema)
    assert later.numbers[0].tolist() == [february, february]
    assert later.faults[1] == "value '02/13/2024' in column 'a' is not a date such as 31/01/2024"


@pytest.mark.parametrize(
    "texts", ["1.2.3 1.10.12", "2011-12 2012-13", "16:9 4:3", "20240199 20240101", "May June"]
)
def test_what_only_looks_like_a_date_is_none(column, texts):
    assert column(texts.split() * 5).schema.columns[0].kind == "categorical"


@pytest.mark.parametrize("word", ["", "NA", "n/a", "NaN", "null", "?", "-"])
@pytest.mark.parametrize(
    "values", [[f"{v:.2f}" for v in CENTS], [str(m) for m in MOMENTS]], ids=["numbers", "dates"]
)
def test_a_blank_among_numbers_is_a_value(column, cells, values, word):
    table = column([word, *values, word])
    assert table.schema.columns[0].blanks
    assert np.flatnonzero(table.numbers[:, 0] == BLANK).tolist() == [0, 61]
    assert cells(table) == [word, *values, word]
    assert len(column([word, *values, word], missing="drop")) == 60


def test_blanks_among_levels(column, cells):
    table = column(["1", "NA", "2", "NA", ""])
    assert (table.schema.columns[0].values, cells(table)) == ((BLANK, 1, 2), ["1", "NA", "2", "NA", "NA"])
    assert column(["1", "none", "2", ""]).schema.columns[0].levels == ("1", "2", "", "none")
    assert column(["", ""]).schema.columns[0].levels == ("",)
    schema = column(["Yes", "", "no", "yes", "yes"]).schema
    assert read_like([["TRUE", 0], ["No", 0], [None, 0]], schema).codes[:, 0].tolist() == [2, 1, 0]


GAPPY = Schema(
    (
        Column("a", "categorical", ("", "x")),
        Column("b", "categorical", ("?", "x")),
        Column("c", "real", (), blanks=True),
        Column("d", "real", ()),
    )
)


def test_an_unknown_cell_has_a_spelling_of_its_own(saved, as_text):
    table = read_like(saved("a,b,c,d\n,,,\n?,?,?,?\n??,??,NA,??\n"), GAPPY)
    assert table.codes.tolist() == [[0, -1], [-1, 0], [-1, -1]]
    np.testing.assert_array_equal(table.numbers, [[BLANK, np.nan], [np.nan, np.nan], [BLANK, np.nan]])
    assert not table.faulty().any()
    assert as_text(table) == "a,b,c,d\n,,,\n?,?,?,\n?,,,\n"


def test_whole_rows_have_no_unknown_cells(saved):
    table = read_like(saved("a,b,c,d\n?,,1,\n"), GAPPY, partial=False)
    assert table.faults.tolist() == ["unseen value '?' in column 'a'\ncolumn 'b' is blank"]
    assert table.numbers.tolist() == [[1, BLANK]]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (RNG.integers(1, 41, 3000), range(1, 41)),
        (RNG.integers(1, 26, 400), range(1, 26)),
        ([*[0, 250, 500, 750] * 50, 1250], range(0, 1251, 250)),
        ([1, 2, 3, 5, 6] * 100, [1, 2, 3, 5, 6]),
        ([80, 443, 8080] * 2, [80, 443, 8080]),
        ([1, 2, 4, 8, 16] * 2, [1, 2, 4, 8, 16]),
        (RNG.integers(1, 41, 60), None),
        (RNG.integers(1, 100, 3000), None),
    ],
)
def test_small_integers_are_ordered_levels(column, values, expected):
    assert column(values).schema.columns[0].values == (expected and tuple(expected))


def test_fresh_rows_have_known_levels():
    misses = []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        values = rng.normal(100, rng.uniform(3, 10), 6000).round().astype(int)
        found = read_table(values[: rng.integers(100, 2000), None]).schema.columns[0].values
        misses += [1 - np.isin(values[2000:], found).mean()] if found else []
    assert len(misses) > 20
    assert np.mean(np.array(misses) > 0.01) < 0.1


def test_each_column_is_accounted_for(saved):
    rows = "".join(f'{n},{n + 12}/01/2024,"${n * 1001:,}.50",{"ab"[n % 2]},,{n % 3}\n' for n in range(1, 15))
    assert describe_columns(read_table(saved("id,day,price,kind,note,n\n" + rows)).schema) == [
        "keys: id",
        "dates, day first: day",
        "numbers: price (as $1,250.50)",
        "categories: kind (2), note (1)",
        "ordered levels: n (3)",
        "with blanks: note",
    ]


BODY = "".join(f"{'ab'[row % 2]},{value:.2f},{row % 7}\n" for row, value in enumerate(CENTS))


@pytest.mark.parametrize(
    ("above", "below", "note"),
    [
        (",kg,pieces\n", "", "line 2: left out, since it holds units, such as 'kg'"),
        (",-,-\n", "", "line 2: left out, since it holds units, such as '-'"),
        ("", f"Total,{sum(CENTS):.2f},174\n", "line 62: left out, since it holds totals"),
        ("", f"Summe,{sum(CENTS):.2f},\n", "line 62: left out, since it holds totals"),
        ("", f"\n,{sum(CENTS):.2f},\n", "line 63: left out, since it holds totals"),
    ],
)
def test_units_and_totals_are_left_out_with_a_note(saved, as_text, above, below, note):
    table = read_table(saved(f"kind,mass,n\n{above}{BODY}{below}"))
    assert as_text(table) == f"kind,mass,n\n{BODY}"
    assert note in table.notes[0]


@pytest.mark.parametrize("last", ["c,5.00,1", "a,,", "mean,5.00,1", f"a,{sum(CENTS):.2f},"])
def test_an_odd_last_row_is_still_a_row(saved, last):
    assert len(read_table(saved(f"kind,mass,n\n{BODY}{last}\n"))) == 61


@pytest.mark.parametrize(
    ("pattern", "far"),
    [
        ("%Y%m%d", "18990315"),
        ("%Y%m%d", "99991231"),
        ("%Y%m%d", "00010101"),
        ("%d%m%Y", "31129999"),
        ("%Y-%m", "9999-12"),
    ],
)
def test_a_far_date_is_a_date(column, cells, pattern, far):
    texts = [*(moment.strftime(pattern) for moment in MOMENTS), far]
    table = column(texts)
    assert (table.schema.columns[0].unit, cells(table)) == ("day" if "d" in pattern else "month", texts)


def test_an_impossible_date_among_digits_is_named(column):
    with pytest.raises(SatisfitError, match=r"line 62: .*holds dates, but '20230231'"):
        column([*(moment.strftime("%Y%m%d") for moment in MOMENTS), "20230231"])
    assert not column([f"{n}-0{n % 9 + 1}" for n in range(4000, 4009)] * 9).schema.columns[0].unit


@pytest.mark.parametrize("copies", [1, 20])
@pytest.mark.parametrize("fraction", [".999999", ".999", ".997"])
def test_the_last_moment_of_the_calendar_stays_in_it(column, cells, fraction, copies):
    texts = [f"{m + timedelta(days=n)}{fraction}" for m in MOMENTS for n in range(copies)]
    table = column(texts := [*texts, f"9999-12-31 23:59:59{fraction}"])
    assert table.numbers.max() < datetime(9999, 12, 31, tzinfo=UTC).timestamp() + 86_400
    assert cells(table) == texts
    assert to_arrow(table)["c"][-1].as_py() == datetime.fromisoformat(texts[-1])


@pytest.mark.parametrize(
    ("text", "same"),
    [
        ("2024-01-05 07:00:00 EST", "2024-01-05T12:00:00Z"),
        ("2024-07-05 8:00 AM EDT", "2024-07-05T12:00:00Z"),
        ("Fri, 05 Jan 2024 04:00:00 PST", "2024-01-05T12:00:00Z"),
        ("2024-07-05 14:00:00 CEST", "2024-07-05T12:00:00Z"),
        ("2024-01-05t12:00:00z", "2024-01-05T12:00:00Z"),
        ("2016-12-31T23:59:60Z", "2016-12-31T23:59:59Z"),
    ],
)
def test_every_spelling_of_a_moment_is_that_moment(column, cells, text, same):
    table = column([text, text])
    assert table.numbers[0, 0] == datetime.fromisoformat(same).timestamp()
    assert cells(table)[0] == text.replace(":60", ":59")
    assert read_like([[text, 0]], column([same, same]).schema).numbers[0, 0] == table.numbers[0, 0]


def test_a_zone_that_could_be_several_is_never_taken_for_another(column, cells):
    texts = [f"{moment} IST" for moment in MOMENTS]
    assert cells(column(texts)) == texts
    with pytest.raises(SatisfitError, match=r"line 62: .*how far the zone of .*UTC' is from IST"):
        column([*texts, f"{MOMENTS[0]} UTC"])
    assert read_like([[texts[0], 0]], column([f"{m}Z" for m in MOMENTS]).schema).faulty().all()


def test_times_of_day_keep_their_offsets(saved, as_text):
    table = read_table(saved("a,b\n09:00+02:00,08:00Z\n10:00+02:00,12:00+02:00\n"))
    assert (table.numbers / 3600).tolist() == [[9, 10], [10, 12]]
    assert as_text(table) == "a,b\n09:00+02:00,10:00+02:00\n10:00+02:00,12:00+02:00\n"
    assert read_like([["07:00Z", "10:00"]], table.schema).numbers.tolist() == table.numbers[:1].tolist()


@pytest.mark.parametrize("words", [["about 4"], ["4 pcs"], ["two", "3-4", "many", "x", "5?", "few"]])
def test_a_stray_word_among_a_few_numbers_is_named(column, words):
    values = [*[1, 2, 3, 4, 5] * 60, *words]
    with pytest.raises(SatisfitError, match=f"line 302: .*holds numbers, but '{words[0]}'.*--categorical c"):
        column(values)
    assert set(words) < set(column(values, categorical=["c"]).schema.columns[0].levels)


@pytest.mark.parametrize("words", [["5+"] * 3, list("abcdefg")])
def test_words_that_recur_or_abound_among_numbers_are_labels(column, words):
    assert words[0] in column([*[1, 2, 3, 4, 5] * 60, *words]).schema.columns[0].levels


@pytest.mark.parametrize("scale", [1, 0.01, 0.001, 1e9])
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int64])
def test_counting_finds_the_same_values_as_sorting(scale, dtype):
    values = (np.random.default_rng(0).integers(-500, 9000, 40_000) * scale).round(3).astype(dtype)
    found, index = distinct(values)
    assert (found.dtype, found.tolist()) == (dtype, np.unique(values).tolist())
    assert np.array_equal(found[index], values)


@settings(deadline=None, derandomize=True, max_examples=100)
@given(
    st.lists(st.floats(-1e18, 1e18) | st.integers(0, 10**9).map(lambda cents: cents / 100), max_size=5),
    st.sampled_from(["", "0.0", "$#,##0.00;($#)", "#.##0,000 €", "# ##0, kg"]),
)
def test_amounts_are_spelt_together_as_they_are_alone(values, spelling):
    column = Column("x", "real", (), spelling=spelling)
    assert amounts.spelt(np.array(values), spelling, column.spell) == list(map(column.spell, values))


@pytest.mark.parametrize(
    "pattern",
    ["%m/%Y", "%m-%Y", "%Y/%m", "%b %Y", "%d %b %y", "%B %d, %Y", "%Y%m%d", "%d%m%Y", "%d.%m.%y %H:%M"],
)
def test_dates_are_read_back_in_the_spelling_that_they_came_in(column, saved, pattern):
    texts = [date(2001 + at, 1 + at % 12, 1 + at).strftime(pattern) for at in range(20)]
    table = column(texts)
    assert table.schema.columns[0].unit
    for count in (1, 20):
        later = read_like(saved("c;flag\n" + "".join(f"{text};0\n" for text in texts[:count])), table.schema)
        assert later.numbers.tolist() == table.numbers[:count].tolist()
