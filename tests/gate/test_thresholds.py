"""Rows on either side of each number that decides what `validate`, `repair` and `cover` say, or a verdict."""

import numpy as np
import pandas as pd
import pytest

import satisfit
from satisfit.models.checking.shifts import profile_of, shifts
from satisfit.models.checking.typos import Spellings


def shift(past, later):
    """The kind of change that is named in one column of numbers, if any."""
    before = satisfit.read_table(pd.DataFrame({"x": past}), numeric=["x"])
    after = satisfit.read_like(pd.DataFrame({"x": later}), before.schema, partial=False)
    return "".join(one.kind for one in shifts(profile_of(before), after, ()))


def spread(low, high, count):
    return np.linspace(low, high, count).round(3)


def with_blanks(filled, count):
    return [*spread(100, 200, filled), *[np.nan] * (count - filled)]


@pytest.mark.parametrize(
    ("moved", "rows", "kind"),
    [(28, 10_000, ""), (36, 10_000, "shifted"), (42, 100, ""), (50, 100, "shifted")],
)
def test_a_column_shifts_when_a_third_has_moved_and_more_in_a_short_batch(moved, rows, kind):
    assert shift(spread(100, 200, 1000), spread(100 + moved, 200 + moved, rows)) == kind


@pytest.mark.parametrize(("before", "after", "kind"), [(29, 500, ""), (500, 29, ""), (30, 30, "shifted")])
def test_a_shift_takes_thirty_rows_on_each_side(before, after, kind):
    assert shift(spread(100, 200, before), spread(500, 600, after)) == kind


@pytest.mark.parametrize(
    ("filled", "rows", "kind"), [(80, 1000, ""), (150, 1000, "blank"), (200, 61, ""), (200, 62, "blank")]
)
def test_a_sparse_column_has_gone_blank_only_beyond_chance(filled, rows, kind):
    assert shift(with_blanks(filled, 1000), with_blanks(0, rows)) == kind


@pytest.mark.parametrize(("factor", "kind"), [(3.28 * 1.08, "unit"), (3.28 * 1.14, "shifted")])
def test_a_small_factor_is_a_unit_only_if_it_fits_closely(factor, kind):
    wide = np.geomspace(1, 20, 2000).round(3)
    assert shift(wide, (wide * factor).round(3)) == kind


@pytest.mark.parametrize(("known", "new", "typo"), [("EGLL", "EGLC", False), ("Leeds", "Leeda", True)])
def test_another_letter_is_a_typo_only_beyond_four_characters(known, new, typo):
    assert bool(Spellings([known, "Inverness"]).meant(new)) == typo


@pytest.mark.parametrize(("novelty", "typo"), [(0.0003, True), (0.0006, False)])
def test_a_keystroke_that_parts_half_the_labels_counts_only_if_new_ones_are_rare(novelty, typo):
    assert bool(Spellings(["rack-a", "rack-b", "cellar", "attic"], novelty).meant("rack-c")) == typo


def repaired(tmp_path, rules, **cells):
    (tmp_path / "own.rules").write_text(rules)
    done = satisfit.repair(tmp_path / "own.rules", pd.DataFrame([cells]))
    return {change.column: change.new for change in done.changes}


@pytest.mark.parametrize(("terms", "changes"), [(10, {"total": "1110"}), (20, {})])
def test_a_total_is_recomputed_unless_many_terms_could_each_be_wrong(tmp_path, terms, changes):
    cells = {f"x{place}": 111 for place in range(terms)}
    assert repaired(tmp_path, f"total = {' + '.join(cells)}", **cells, total=111 * terms + 778) == changes


@pytest.mark.parametrize(("within", "changes"), [(8, {"total": "333"}), (15, {})])
def test_a_loose_equality_determines_no_cell(tmp_path, within, changes):
    rules = f"total = a + b within {within}\ntotal is not blank"
    assert repaired(tmp_path, rules, a=111, b=222, total="#REF!") == changes


def test_a_blank_is_filled_only_where_one_label_has_99_percent():
    rows = pd.DataFrame({"depot": list("AABB"), "shipping": ["parcel", "freight"] * 2})
    model = satisfit.learn(rows, "histogram", weight=np.array([19_860, 140, 19_700, 300]), seed=0)
    done = model.repair(pd.DataFrame({"depot": ["A", "B"], "shipping": ["", ""]}))
    assert done.rows.shipping.tolist() == ["parcel", ""]


@pytest.mark.parametrize(("levels", "bounded"), [(31, ()), (40, ("day",))])
def test_an_ordered_column_is_covered_whole_up_to_the_days_of_a_month(levels, bounded):
    schema = satisfit.Schema((satisfit.Column("day", "categorical", tuple(map(str, range(levels)))),))
    found = satisfit.Model.from_concept(satisfit.Predicate(levels), schema).cover(seed=0)
    assert (found.bounded, len(found)) == (bounded, 2 if bounded else levels)


@pytest.mark.parametrize(("columns", "ones", "verdict"), [(9, 3, "too-few-rows"), (10, 4, "consistent")])
def test_a_complete_list_is_consistent_once_twenty_held_out_rows_were_foreseen(columns, ones, verdict):
    rows = satisfit.cube(columns)
    model = satisfit.learn(rows[rows.sum(axis=1) == ones], "ltf", seed=0)
    assert model.report["complete_list"] and model.verdict == verdict
