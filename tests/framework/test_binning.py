"""Cutting a numeric column into cells."""

import numpy as np
import pytest

from satisfit import Column
from satisfit.distributions.binning import Frequencies, blank_number


def frequencies(numbers):
    values, rows = np.unique(np.array(numbers, float), return_counts=True)
    return Frequencies(values, rows * 1.0, rows * 1.0)


def edges_of(seen, intervals):
    return seen.edges(seen.atoms(seen.spikes()), intervals, lambda low, high: high).tolist()


@pytest.mark.parametrize(("copies", "held"), [(2, False), (3, True)])
def test_a_value_gets_a_cell_only_if_it_recurs_enough(copies, held):
    seen = frequencies([*range(0, 10**8, 10**6), *[4_321_001] * copies])
    assert ({4_321_001, 4_321_002} <= set(edges_of(seen, 1))) == held


def test_values_that_recur_as_their_neighbours_do_are_no_spikes():
    seen = frequencies([*np.repeat(range(100), 10), *[50] * 30])
    assert seen.values[seen.spikes()].tolist() == [50]


@pytest.mark.parametrize(("gap", "inner"), [(15, []), (30, [11, 40])])
def test_a_wide_gap_is_a_cell(gap, inner):
    assert edges_of(frequencies([*range(11), *range(10 + gap, 101)]), 1) == [0, *inner, 101]


def test_few_rows_get_few_intervals():
    assert len(edges_of(frequencies(range(20)), 100)) - 1 == 6


def test_a_private_column_is_cut_at_round_numbers_between_tens_of_people():
    seen = frequencies(np.arange(100) * 1000 + 20_137)
    edges = seen.private_edges(np.zeros(100, bool), 100)
    assert edges[:-1].tolist() == [*range(15_000, 30_000, 10_000), *range(30_000, 120_000, 10_000), 115_000]
    assert edges[-1] > seen.values[-1] and not (edges % 1000).any()


def test_only_a_number_stands_for_a_blank():
    assert blank_number(Column("x", "real", (), blank="-12.5")) == -12.5
    assert np.isnan([blank_number(Column("x", "real", (), blank=text)) for text in ("", "NA")]).all()
