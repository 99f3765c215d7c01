"""The pieces of the default learner, each against enumeration."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from satisfit import Space
from satisfit.engines.bits import pack_lines
from satisfit_plugins.dnf.formula import random_dnf
from satisfit_plugins.dnf.learning.beam import Beam
from satisfit_plugins.dnf.learning.cubes import Cubes, formula_of, terms_of
from satisfit_plugins.dnf.learning.rowsets import PackedRows
from satisfit_plugins.dnf.learning.union import Union
from satisfit_plugins.dnf.sampling import karp_luby_generator

SPACE = Space(12, (range(1, 5), range(6, 9)))
ROWS = SPACE.enumerate()
CUBES = Cubes(SPACE)
quickly = settings(deadline=None, derandomize=True, max_examples=40)


@st.composite
def some_term(draw):
    row = ROWS[draw(st.integers(0, len(ROWS) - 1))]
    return CUBES.term(2 * bit + int(row[bit]) for bit in draw(st.sets(st.integers(0, 11), min_size=1)))


def holds(*terms):
    return formula_of(SPACE.n, terms)(ROWS)


@quickly
@given(some_term())
def test_a_terms_volume_and_chances_match_enumeration(term):
    assert math.exp(CUBES.log_volume(term)) == pytest.approx(holds(term).mean())
    assert CUBES.chances(term)[1::2] == pytest.approx(ROWS[holds(term)].mean(axis=0))


@quickly
@given(some_term())
def test_an_opening_adds_just_the_part_that_it_names(term):
    for place, other, ratio in zip(*(part.tolist() for part in CUBES.relaxations(term)), strict=True):
        wider, new = CUBES.relaxed(term, place, other)
        assert (holds(wider).astype(int) - holds(term) == holds(new)).all()
        assert holds(new).sum() == pytest.approx(ratio * holds(term).sum())


@quickly
@given(st.lists(some_term(), min_size=2, max_size=8, unique=True))
def test_a_union_in_a_small_space_has_its_exact_volume(terms):
    union = Union(CUBES, np.random.default_rng(0))
    for term in terms:
        union.add(term)
    union.remove(terms[0])
    assert math.exp(union.log_volume) == pytest.approx(holds(*terms[1:]).mean())


def test_a_union_in_a_large_space_is_estimated_closely():
    rng = np.random.default_rng(0)
    g, union = random_dnf(18, rng=rng, terms=30, width=5), Union(Cubes(Space.cube(18)), rng)
    for term in terms_of(g):
        union.add(term)
    assert math.exp(union.log_volume) == pytest.approx(g(Space.cube(18).enumerate()).mean(), rel=0.03)


@pytest.mark.parametrize(("count", "n"), [(1, 1), (70, 65), (2500, 130)])
def test_all_ways_to_count_literals_agree(count, n):
    rng = np.random.default_rng(0)
    rows = (rng.random((count, n)) < rng.random(n) ** 0.2).astype(np.uint8)
    chosen = rng.random((4, count)) < np.array([[0], [0.01], [0.5], [1]])
    table, sets, truth = PackedRows(rows), pack_lines(chosen), chosen.astype(int) @ rows
    assert (table.ones(sets, compiled=True) == truth).all()
    assert (table.ones(sets, compiled=False) == truth).all()
    assert (np.array([table.tally(line)[1::2] for line in sets]) == truth).all()


def test_a_wide_beam_finds_terms_that_a_narrow_one_misses():
    rng, space = np.random.default_rng(0), Space.cube(200)
    target = random_dnf(200, rng=rng, terms=50, width=12)
    beam = Beam(karp_luby_generator(target, space)(1500, rng), Cubes(space), rng)

    def found(width):
        seeds = beam.seeds(width)
        return sum(any(len(set(term) & set(seed)) >= 8 for seed in seeds) for term in terms_of(target))

    assert found(1024) >= max(15, 2 * found(16))
