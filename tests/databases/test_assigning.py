import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from satisfit.databases.drawing import assigning
from satisfit.databases.families.related import Degrees, Siblings

counts = st.lists(st.integers(0, 5), min_size=1, max_size=30).map(np.array)
quick = settings(max_examples=40, deadline=None, derandomize=True)


@quick
@given(counts)
def test_each_parent_gets_its_children_from_its_own_group(counts):
    rng = np.random.default_rng(0)
    offered = rng.integers(3, size=len(counts))
    wanted = rng.permutation(np.repeat(offered, counts))
    parents = assigning.assign(wanted, offered, counts, rng)
    assert (offered[parents] == wanted).all()
    assert (np.bincount(parents, minlength=len(counts)) == counts).all()


@quick
@given(counts)
def test_a_forest_has_no_cycle(counts):
    parents = assigning.forest(counts, 1, np.random.default_rng(0))
    assert len(parents) == len(counts) and (parents < np.arange(len(counts))).all()


@quick
@given(counts)
def test_ranked_numbers_of_children_are_the_real_ones(counts):
    assert (Degrees.of(counts, counts[:0]).ranked(counts, np.random.default_rng(0)) == counts).all()


def test_a_dense_link_table_repeats_no_pair_and_loses_no_row():
    rng = np.random.default_rng(0)
    families, parents = np.nonzero(rng.random((400, 6)) < [0.95, 0.9, 0.4, 0.1, 0.1, 0.02])
    dealt = assigning.without_clashes(rng.permutation(parents), np.zeros(len(parents), int), [families], rng)
    assert sorted(dealt) == sorted(parents) and len(set(zip(families, dealt, strict=True))) == len(dealt)


def test_siblings_are_linked_in_their_order():
    siblings = Siblings.of(np.array([1, 0, 1, -1, 1, -1]), np.array([5.0, 0, 3, 0, 4, 0]))
    assert siblings.previous.tolist() == [4, -1, -1, -1, 2, -1]
    assert siblings.first.tolist() == [2, -1, -1, -1, 2, -1]
