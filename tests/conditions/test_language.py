import pytest

from satisfit import Column, SatisfitError, Schema, validate
from satisfit.conditions import Constraint, Determines, parse, read_rules, to_text
from satisfit.conditions.parsing import MOST_CHARACTERS

SCHEMA = Schema(
    (
        Column("engine", "categorical", ("postgres", "sqlite", "x-large")),
        Column("backup", "categorical", ("", "postgres", "sqlite")),
        Column("port", "categorical", ("80", "443", "8080")),
        Column("cyl", "categorical", ("", "4", "6")),
        Column("tls", "boolean", ("no", "yes")),
        Column("debug"),
        Column("paid", "categorical", ("", "No", "Yes")),
        *(Column(name, "integer", ()) for name in ("a", "b", "c")),
        Column("unit price", "real", (), decimals=2, blanks=True),
        Column("day", "integer", (), unit="day"),
        Column("pickup", "integer", (), unit="second"),
        Column("id", "key", ()),
    )
)


@pytest.mark.parametrize(
    ("worded", "typed"),
    [
        ("a >= 3", ["a>=3", "a ≥ 3;", "  A >= 3  # why", "a >= 3  [weak: evidence 1,204]", "(a) >= +3"]),
        ("a + b <= 50", ["a+b=<50", "a + b <= 5e1", "a + b <= 50 -- budget"]),
        ("2*a - 0.5*b = c within 0.01", ["2a - b/2 == c WITHIN .01", "2 * a - 0.5 b = c ± 0.01"]),
        ("a * b <= 128", ["a*b<=128"]),
        ("a < b < c", ["a<b and b<c"]),
        ("1 <= a <= 5", ["a between 1 and 5", "a IS BETWEEN 1 AND 5", "a >= 1 && a <= 5"]),
        ("a is a multiple of 250", ["a % 250 == 0", "a mod 250 = 0", "a is divisible by 250"]),
        ("`unit price` is not blank", ["unit_price IS NOT NULL", 'not "unit price" is empty']),
        ("engine=sqlite requires a = 1", ["engine == 'sqlite' => a = 1", "IF engine is SQLite THEN a=1"]),
        ("port = 443 requires tls", ["port=443 implies tls=yes", "port == 443 -> tls = true"]),
        ("tls excludes debug", ["tls requires not debug", "tls -> !debug", "tls => debug is off"]),
        ("tls requires debug", ["not tls or debug", "~tls | debug"]),
        ("tls exactly when a < 16", ["tls iff a<16", "tls <=> a<16", "tls if and only if a < 16"]),
        ('engine!="x-large"', ["engine <> x-large", "engine is not “x-large”"]),
        ("port not in (80, 443)", ["port NOT IN [80, 443]", "port is not one of {80, 443.0,}"]),
        ("cyl is 4", ['cyl = "4"', "cyl in (4)"]),
        ("paid=Yes", ["paid", "paid = true"]),
        ("exactly 1 of (tls, debug, port = 80)", ["Exactly one of (tls, debug, port=80)"]),
        ("at most 1 of (tls, debug)", ["tls + debug <= 1"]),
        ("an odd number of (tls, debug)", ["tls + debug is odd"]),
        ("engine differs from backup", ["engine != backup", "alldifferent(engine, backup)"]),
        ("(engine, port) in ((sqlite, 80), (postgres, 443))", []),
        ("weekday(day) determines tls as ((6, no), (7, yes))", []),
        ("day >= 2024-02-29", ["day >= '2024-02-29'", "day >= 2024-02-29 00:00"]),
        ("pickup < 2024-03-01 00:00:00", ["pickup < 2024-03-01", "pickup < 2024-03-01T01:00+01:00"]),
        ("date(pickup) - day <= 30", []),
        ("id is unique", ["ID IS UNIQUE", "unique(id)", "(id) is unique"]),
        ("(engine, day) is unique", ["(engine, day) are unique", "UNIQUE(engine, day)"]),
        (r'id matches "\d+\\\""', [r"""id MATCHES '\d+\\"'"""]),
        ('id does not match "x.*"', ['not id matches "x.*"']),
        ("(id, a) determines day", []),
        ("id is not blank", ['id != ""']),
        ('id determines day as ((A1, 2024-01-31), (A2, ""))', []),
        ("c = a * lookup(engine, (sqlite, 1.5), (postgres, 2))", []),
        ("a = years(day, pickup) + months(day, pickup)", []),
        ('clock_minutes(a) = minute(pickup, "Asia/Kolkata")', []),
        ("date(pickup) <= day", ["pickup <= day"]),
        ("day(day) != 13", ["DAY(Day) != 13"]),
    ],
)
def test_a_rule_is_read_however_it_is_typed_and_worded_one_way(worded, typed):
    for text in (worded, *typed):
        assert to_text(parse(text, SCHEMA), SCHEMA) == worded, text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("engin = sqlite", "no column 'engin'. Did you mean engine?"),
        ("unit_prise > 0", "Did you mean `unit price`?"),
        ("unit price > 0", "`backticks`"),
        ("engine = oracle", "no value 'oracle'. Its values are postgres, sqlite"),
        ("engine <= 3", "holds labels such as 'postgres', not numbers"),
        ("a = sqlite", "no column 'sqlite'"),
        ("a", "not Boolean"),
        ("a + b", "is not a condition"),
        ("a <=", "ends too soon"),
        ("(a < 3", "never closed"),
        ("a < 1,250", "no separators"),
        ("a / b < 2", "Multiply the other side"),
        ("day > 2020", "Write it as 2024-01-31"),
        ("day > 2023-02-30", "no number or date"),
        ("day > 01/02/2024", "2024-01-31"),
        ("a > 2024-01-01", "column of dates"),
        ("day <= pickup + 1", "date(COLUMN)"),
        ("month(a) = 1", "holds no dates"),
        ("a < b within 2", "after an equality"),
        ("port determines tls as ((80, no), (80, yes))", "second value"),
        ("(engine, port) in ((sqlite))", "2 value(s)"),
        ("__import__('os')", "no function"),
        ("a is positive", "no test of the language. Compare it"),
        ("engine is not duplicated", "x is unique"),
        ("tls requires id is unique", "a line of its own"),
        ("all different (id)", "x is unique"),
        ("id is not unique", "a line of its own"),
        ("id > 3", "holds keys or text"),
        ("id matches [A-Z]+", "pattern in quotes"),
        ('id matches "a)|(b"', "cannot be read"),
        ('id matches "(?=a)a"', "no lookaround"),
        ('id matches "a{,3}"', "Write {0,3}"),
        ('hour(pickup, "Mars/Olympus") < 3', "no time zone"),
        ('day(day, "UTC") < 3', "Remove the zone"),
        ("maybe: tls", "law, window or tendency"),
        ("a < 1e999999999", "no number"),
        ("(" * 5000 + "tls" + ")" * 5000, "nested over"),
        ("not " * 5000 + "tls", "nested over"),
        ("(tls iff " * 22 + "tls" + ")" * 22, "too many"),
        ("a" * (MOST_CHARACTERS + 1), "at most"),
    ],
    ids=lambda text: text[:30],
)
def test_an_error_gives_the_line_the_cause_and_a_fix(text, message, tmp_path):
    path = tmp_path / "own.rules"
    path.write_text(f"# Limits\r\n\r\n{text}\r\n", encoding="utf-8-sig")
    with pytest.raises(SatisfitError) as error:
        read_rules(path, SCHEMA)
    assert message in str(error.value)
    assert "own.rules, line 3: " in str(error.value) or len(text) > MOST_CHARACTERS


def test_a_file_may_speak_of_a_value_that_it_declares_and_the_table_lacks(tmp_path):
    path = tmp_path / "own.rules"
    path.write_text("engine=oracle requires tls\nengine in (sqlite, oracle)\n")
    assert [rule.text() for rule in read_rules(path, SCHEMA)] == path.read_text().splitlines()


def test_a_rule_has_the_standing_that_its_line_gives_it(tmp_path):
    (path := tmp_path / "own.rules").write_text("a < 1\nLaw: a < 2\ntendency : a < 3\nwindow:a < 4\n")
    assert [rule.standing for rule in read_rules(path, SCHEMA)] == ["law", "law", "tendency", "window"]


@pytest.mark.parametrize(
    ("rule", "advice"),
    [
        ("ticket is not duplicated", "x is unique"),
        ("ticket is not lost", "The tests are blank, unique"),
        ("ticket != staet", "the column state is meant"),
        ("state is unique", r"\(state\) is unique"),
    ],
)
def test_a_word_that_may_have_been_misread_as_a_value_is_never_passed_in_silence(rule, advice, tmp_path):
    (path := tmp_path / "own.rules").write_text(rule)
    with pytest.warns(UserWarning, match=f"line 1: .*{advice}"):
        validate(path, [{"ticket": "T1", "state": "unique"}, {"ticket": "T1", "state": "open"}])


def test_numbers_too_long_for_floats_are_told_apart_and_matched_as_written(tmp_path):
    (path := tmp_path / "own.rules").write_text('id is unique\nid > 0\nid matches "[0-9]{19}"')
    (rows := tmp_path / "rows.csv").write_text(
        "id,n\n" + "".join(f"{10**18 + at},1\n" for at in (1, 2, 1, -1))
    )
    assert [(row.line, *row.broken) for row in validate(path, rows).bad] == [
        (4, "id is unique"),
        (5, 'id matches "[0-9]{19}"'),
    ]


def test_a_long_table_is_read_as_its_rows_are_one_by_one():
    rows = [f'("a, \\"{k}", {k / 4 - 9}, 2024-01-{k % 28 + 1:02})' for k in range(70)] + [
        "(in, 7, 2024-02-01)"
    ]
    quick, slow = (parse(f"(id, a, day) in ({gap.join(rows)},)", SCHEMA) for gap in (", ", " ,"))
    assert quick == slow and quick.rows[1] == ('a, "1', "-8.75", "19724")


def test_a_long_table_is_cut_short_for_a_reader_and_control_characters_are_spelt_out():
    table = Determines(("zip",), "city\n", tuple((str(1000 + k), f"\x1b{k}") for k in range(120)))
    assert Constraint(table, evidence=40).describe() == (
        r'zip determines `city\n` as ((1000, "\x1b0"), (1001, "\x1b1"), (1002, "\x1b2"), and 117 more)'
        "  [evidence 40]"
    )
