"""The numbers that decide whether a rule on bits is stated, each with data on either side of it."""

import numpy as np
import pytest

from satisfit import (
    Constraint,
    Lesson,
    Names,
    Oracle,
    Predicate,
    Registry,
    Schema,
    Space,
    Table,
    Toolkit,
    cube,
)
from satisfit.conditions import Truth
from satisfit.engines.parities import exact_parities, noisy_parities
from satisfit.expression import Parity
from satisfit.testing import CheckError, check_proposer
from satisfit_plugins.cnf.formula import CNF
from satisfit_plugins.fourier.learning.juntas import fit_junta
from satisfit_plugins.junta.cells import best_cut
from satisfit_plugins.ltf.band import Band
from satisfit_plugins.ltf.learning.learner import soft_edge

EVEN = Parity((0, 1, 2), 0)


def nearly_even(rows, exceptions):
    bits = Space(10).draw(rows, np.random.default_rng(0))
    bits[:, 2] = bits[:, 0] ^ bits[:, 1] ^ (np.arange(rows) < exceptions)
    return bits


@pytest.mark.parametrize(("evidence", "note"), [(10.0, "[weak: 10]"), (20.0, "[20]")])
def test_a_clause_with_little_evidence_is_called_weak(evidence, note):
    assert note in CNF(2, [(1, 2)], {(1, 2): evidence}).describe(Names.plain(Space(2)))


@pytest.mark.parametrize(("copies", "stated"), [(7, False), (11, True)])
def test_a_parity_needs_more_rows_than_any_data_would_fit(copies, stated):
    rows = np.array([[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]], np.uint8)
    assert bool(exact_parities(rows, copies, np.arange(3))) == stated


@pytest.mark.parametrize(
    ("rows", "exceptions", "stated"), [(1000, 70, True), (1000, 140, False), (27, 1, False), (32, 1, True)]
)
def test_a_parity_with_exceptions_needs_few_of_them_and_enough_other_rows(rows, exceptions, stated):
    found = noisy_parities(
        nearly_even(rows, exceptions), np.arange(10), (), [EVEN], 0, np.random.default_rng(0)
    )
    assert bool(found) == stated


@pytest.mark.parametrize(
    ("counts", "cells", "least"),
    [
        ([100] * 8 + [1] * 140, 4096, 100),
        ([100] * 8 + [1] * 340, 4096, 1),
        ([6000] * 4 + [1000] * 1, 5, 6000),
        ([3000] * 4 + [1000] * 1, 5, 1000),
    ],
    ids=["15% junk", "30% junk", "six times thinner", "three times thinner"],
)
def test_a_table_drops_cells_only_if_they_are_thin_and_hold_few_rows(counts, cells, least):
    assert best_cut(np.array(counts, float), cells)[0] == least


@pytest.mark.parametrize(("at_the_bound", "stated"), [(10, False), (20, True)])
def test_a_second_bound_on_a_sum_needs_rows_that_stand_at_it(at_the_bound, stated):
    rng, space, toolkit = np.random.default_rng(0), Space(12), Toolkit(Registry.installed())
    totals = cube(12).sum(axis=1)
    rows = np.vstack(
        [rng.choice(cube(12)[totals == 5], 300), rng.choice(cube(12)[totals == 4], at_the_bound)]
    )
    oracle = Oracle(rows, np.ones(len(rows)), lambda count: space.draw(count, rng), 0.3)
    parts = {"counter": toolkit.counter, "generator": toolkit.generator}
    lesson = Lesson(space=space, rng=rng, g=Predicate(12), log2_share=0.0, **parts)
    assert any(isinstance(h, Band) for h in soft_edge(oracle, lesson)) == stated


@pytest.mark.parametrize(("rows", "found"), [(46, False), (56, True)])
def test_a_wide_parity_of_labelled_rows_needs_spare_rows(rows, found):
    bits = Space(30).draw(rows, np.random.default_rng(0))
    labels = bits[:, :20].sum(axis=1) % 2 == 0
    assert (fit_junta(bits, labels, 1).support == tuple(range(20))) == found


def test_a_proposer_fails_its_check_if_many_rows_break_an_offer():
    def check(broken):
        rows = nearly_even(100, 0)
        rows[:, 0] = np.arange(100) >= broken
        table = Table.from_bits(Schema.boolean(10, list("abcdefghij")), rows)
        return check_proposer(lambda c: [Constraint(Truth("a"), 5.0)] * ("a" in c.schema.places), [table])

    assert "sound offers" in check(7)
    with pytest.raises(CheckError, match="14% of the rows break"):
        check(14)
