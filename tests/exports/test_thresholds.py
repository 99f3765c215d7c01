"""The numbers that decide what a user reads or what an export accepts, each from both sides."""

import warnings
from dataclasses import replace

import numpy as np
import pytest

from exports.test_models import REGISTRY, Stating
from satisfit import Column, Constraint, Model, SatisfitError, Schema, Table
from satisfit.conditions import holds, parse, to_text
from satisfit.conditions.parsing import RulesFile
from satisfit.exports.axes import Scale
from satisfit.exports.bins import strongest_pairs
from satisfit.exports.listing import listing
from satisfit.exports.lp import to_lp
from satisfit.exports.sql import NotExpressibleError, to_sql
from satisfit.exports.summary import leading_facts

CENTS, ANY = Column("x", "real", (), decimals=2), Column("x", "real", ())
COUNTS = Schema(tuple(Column(name, "integer", ()) for name in "ab"))


def numbers(column, cells):
    return Table.of(Schema((column,)), np.empty((len(cells), 0)), np.array(cells, float)[:, None])


@pytest.mark.parametrize(("evidence", "weak"), [(4, True), (6, False)])
def test_evidence_of_under_5_rows_is_called_weak(evidence, weak):
    assert ("weak" in Constraint(parse("a < b", COUNTS), evidence=evidence).support()) == weak


def test_arithmetic_on_cents_sees_a_hundredth_of_a_cent_and_no_less():
    rows = numbers(CENTS, [1.0001, 1.00001])
    assert holds(parse("x <= 1", rows.schema), rows).tolist() == [False, True]


@pytest.mark.parametrize(("digits", "equal"), [(12, True), (13, False)])
def test_numbers_of_over_12_digits_are_not_rounded(digits, equal):
    rows = numbers(replace(ANY, decimals=digits), [1e-17])
    assert holds(parse("x = 0", rows.schema), rows)[0] == equal


def test_a_rule_may_nest_50_deep():
    condition = parse("not " * 45 + "a < b", COUNTS)
    assert to_text(condition) and to_sql([Constraint(condition)], COUNTS, "data")
    with pytest.raises(SatisfitError, match="nested over 50"):
        parse("not " * 55 + "a < b", COUNTS)


@pytest.mark.parametrize(("word", "warned"), [("shiped_to", True), ("ship", False)])
def test_a_new_value_that_is_nearly_a_columns_name_gets_a_warning(word, warned, tmp_path):
    schema = Schema(tuple(Column(name, "categorical", ("x", "y")) for name in ("billed", "shipped_to")))
    (tmp_path / "own.rules").write_text(f"billed = {word}")
    with warnings.catch_warnings(record=True, action="always") as caught:
        RulesFile(tmp_path / "own.rules").constraints(schema, open_columns=True)
    assert bool(caught) == warned


@pytest.mark.parametrize(
    ("auc", "words"), [(0.56, "hard to"), (0.58, "fairly"), (0.69, "fairly"), (0.71, "easy to")]
)
def test_the_words_for_how_real_draws_look(auc, words):
    report = {"coverage": None, "realism": {"auc": auc, "copied": 0, "copied_by_real": 0}}
    assert leading_facts(Model(Stating(COUNTS, "a < b"), REGISTRY, report))[1][1].startswith(words)


class Silent(Stating):
    def describe(self):
        return ""


def short_listing(rules):
    checks = [Constraint(parse(rule, COUNTS), evidence=10 + at, kind="own") for at, rule in enumerate(rules)]
    return listing(Model(Silent(COUNTS, ""), REGISTRY, checks=checks), whole=False).splitlines()


@pytest.mark.parametrize(("count", "lines"), [(30, 30), (60, 41)])
def test_a_short_listing_has_40_laws(count, lines):
    assert len(short_listing(f"a <= b + {at}" for at in range(count))) == lines


def test_over_5_limits_within_cases_are_set_apart_with_the_strongest_first():
    bounds = [f"a = {at} requires b <= {at}" for at in range(8)]
    assert [line[:6] for line in short_listing([*bounds[:4], "a != b"])][:2] == ["a != b", "a = 3 "]
    lines = short_listing([*bounds, "a != b"])
    assert [line[:7] for line in lines[:4]] == ["a != b ", "", "Limits ", "  a = 7"]
    assert lines[-1].startswith("  ... 3 more")


@pytest.mark.parametrize(("top", "logarithmic"), [(9, False), (16, True)])
def test_a_scale_is_logarithmic_if_its_top_is_12_times_its_median(top, logarithmic):
    assert Scale.of(CENTS, numbers(CENTS, [1] * 90 + [top] * 10)).logarithmic == logarithmic


@pytest.mark.parametrize(("agreeing", "shown"), [(5320, False), (5450, True)])
def test_a_pair_that_barely_goes_together_gets_no_chart(agreeing, shown):
    bits = np.repeat([[0, 0], [1, 1], [0, 1], [1, 0]], [agreeing] * 2 + [10_000 - agreeing] * 2, axis=0)
    table = Table.from_bits(Schema.boolean(2), bits.astype(np.uint8))
    assert bool(strongest_pairs(table, table.schema.columns, 1)) == shown


def test_a_linear_program_keeps_a_millionth_between_the_sides_of_a_strict_inequality():
    schema = Schema((ANY,))
    assert "x >= 1e-06" in to_lp([Constraint(parse("x > 0", schema))], schema)


def test_sql_writes_out_a_class_of_up_to_1000_characters():
    schema = Schema((Column("id", "key", ()),))
    assert to_sql([Constraint(parse(r'id matches "[\x{100}-\x{400}]"', schema))], schema, "data")
    with pytest.raises(NotExpressibleError, match="too wide"):
        to_sql([Constraint(parse(r'id matches "[\x{100}-\x{700}]"', schema))], schema, "data")
