"""Each proposer finds its kind of constraint from the rows alone, through junk, and invents none."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import satisfit
from benchmarks import puzzles
from satisfit import Column, Constraint, Contrast, Schema, Table
from satisfit.conditions import Determines, Distinct, Listed, Not, columns_of, holds, to_text
from satisfit_plugins.structure import dependencies, differences, nullspace, pairs, quotas, sums

PROPOSERS = (dependencies, differences, pairs, quotas, sums)


def table(codes, levels):
    """Two levels make a Boolean. The columns are c0, c1 and so on."""
    spelt = [tuple(map(str, own)) for own in levels]
    columns = [
        Column(f"c{at}", "boolean" if own == ("0", "1") else "categorical", own)
        for at, own in enumerate(spelt)
    ]
    return Table.of(Schema(tuple(columns)), np.asarray(codes, np.int16))


def offers(module, rows, reference="uniform", **options):
    rng = np.random.default_rng(1)
    if reference == "uniform":
        draws = Table.from_bits(rows.schema, rows.schema.space.draw(8000, rng))
    else:
        draws = Table.of(rows.schema, np.column_stack([rng.choice(cells, 8000) for cells in rows.codes.T]))
    contrast = Contrast(
        rows=rows.distinct(), draws=draws, constraints=(), reference=reference, draw=None, rng=rng, **options
    )
    return [offer.condition for offer in module.propose(contrast) if isinstance(offer, Constraint)]


def sets(conditions):
    return {frozenset(int(name[1:]) for name in columns_of(condition)) for condition in conditions}


def labels(count, stem="v"):
    return [f"{stem}{number}" for number in range(count)]


@pytest.mark.parametrize("junk", [0, 0.01])
def test_the_days_and_the_nurses_of_a_roster_are_found(junk):
    rng = np.random.default_rng(0)
    roster, order = puzzles.nurses(rng), rng.permutation(42)
    rows, grid = table(roster.rows(4000, rng, junk)[:, order], roster.levels), order.argsort().reshape(7, 6)
    days, nurses = offers(sums, rows), offers(quotas, rows)
    assert sets(days) == set(map(frozenset, grid.tolist()))
    assert all(to_text(day).startswith("exactly 3 of") for day in days)
    most = [nurse for nurse in nurses if to_text(nurse).startswith("at most 4 of")]
    assert sets(most) == set(map(frozenset, grid.T.tolist()))


def test_a_lower_bound_on_some_columns_is_found_among_others():
    rng = np.random.default_rng(0)
    codes, chosen = rng.integers(0, 3, (6000, 20)), [1, 4, 5, 9, 12, 13, 17, 19]
    found = offers(quotas, table(codes[(codes[:, chosen] == 2).sum(axis=1) >= 3], [labels(3)] * 20))
    assert f"at least 3 of ({', '.join(f'c{at}=v2' for at in chosen)})" in map(to_text, found)


def test_a_knapsack_with_a_fading_tail_is_no_quota():
    rng = np.random.default_rng(0)
    bits, weights = rng.integers(0, 2, (20_000, 40)), rng.integers(1, 1000, 40)
    assert offers(quotas, table(bits[bits @ weights <= 0.45 * weights.sum()], [[0, 1]] * 40)) == []


@cache
def magic():
    rng = np.random.default_rng(0)
    squares = puzzles.magic_squares(rng, side=4)
    return squares, squares.rows(300, rng, junk=0.01), squares.draw(200, rng)


def test_magic_squares_are_all_different_with_equal_sums():
    squares, seen, fresh = magic()
    rows = table(seen, squares.levels)
    (different,), lines = offers(differences, rows), offers(sums, rows)
    assert different == Distinct(tuple(labels(16, "c")))
    assert [len(columns_of(line)) for line in lines] == [4] * 9
    misses = squares.near_misses(np.repeat(fresh, 5, axis=0), np.random.default_rng(0))
    for trial, valid in ((fresh, True), (misses, False)):
        verdicts = np.all([holds(c, table(trial, squares.levels)) for c in (different, *lines)], axis=0)
        assert (verdicts == valid).all()


def test_two_sums_can_be_equal_to_each_other():
    codes = np.random.default_rng(0).integers(0, 5, (10_000, 6))
    rows = table(
        codes[codes[:, 0] + codes[:, 3] == codes[:, 1] + codes[:, 5] + 1], [[0.5, 1, 1.5, 2, 2.5]] * 6
    )
    assert list(map(to_text, offers(sums, rows))) == ["c0 + c3 = c1 + c5 + 0.5"]


@settings(deadline=None, derandomize=True, max_examples=25)
@given(st.lists(st.integers(2, 6), min_size=1, max_size=5), st.integers(0, 1000))
def test_disjoint_sets_are_recovered_from_any_basis_of_their_span(sizes, seed):
    rng = np.random.default_rng(seed)
    owners = rng.permutation(np.repeat(np.arange(len(sizes) + 1), [*sizes, 3]))
    truth = (owners == np.arange(len(sizes))[:, None]).astype(int)
    found = nullspace.short_basis(rng.normal(size=(len(sizes), len(sizes))) @ truth, rng)
    assert sorted(line.tolist() for line in found) == sorted(truth.tolist())


@pytest.mark.parametrize("seed", range(3))
def test_cliques_cover_just_the_edges_of_a_coloured_graph(seed):
    rng = np.random.default_rng(seed)
    graph = puzzles.colourings(rng, nodes=9, edges=14)
    cliques = offers(differences, table(graph.rows(400, rng), graph.levels))
    everything = np.indices([4] * 9).reshape(9, -1).T
    accepted = np.all([holds(clique, table(everything, graph.levels)) for clique in cliques], axis=0)
    assert (accepted == graph.valid(everything)).all()
    assert len(cliques) < 14


def test_skewed_numbers_differ_only_if_they_come_close():
    rng = np.random.default_rng(0)
    codes = np.minimum(rng.geometric(0.2, (2000, 3)) - 1, 14)
    codes[:, 2] = codes[:, 0] + rng.integers(2, 6, 2000)
    rows = table(codes[codes[:, 0] != codes[:, 1]], [range(20)] * 3)
    assert offers(differences, rows, "independent") == [Distinct(("c0", "c1"))]


@pytest.mark.parametrize("reference", ["uniform", "independent"])
def test_postcodes_are_stated_once_through_junk(reference):
    rng = np.random.default_rng(0)
    post = puzzles.postcodes(rng)
    (found,) = offers(dependencies, table(post.rows(4000, rng, junk=0.01), post.levels), reference)
    assert (found.keys, found.column, len(found.rows)) == (("c0",), "c1", 120)
    trial = post.anything(20_000, rng)
    assert (holds(found, table(trial, post.levels)) == post.valid(trial)).all()


def test_synonyms_chains_blanks_and_double_keys_each_get_one_table():
    rng = np.random.default_rng(0)
    zone, day, holiday = rng.geometric(0.1, 3000) % 30, rng.integers(0, 7, 3000), rng.random(3000) < 0.03
    codes = np.column_stack([zone, zone // 5, zone // 15, 5 - zone // 5, day, holiday, (day < 5) & ~holiday])
    levels = [["", *labels(29)], ["", *labels(5)], labels(2), labels(6), labels(7), [0, 1], [0, 1]]
    found = offers(dependencies, table(codes, levels), "independent")
    keys = {dependency.column: dependency.keys for dependency in found}
    assert len(found) == 4
    assert keys.items() >= {"c1": ("c0",), "c2": ("c1",), "c3": ("c1",)}.items()
    assert {"c4", "c5", "c6"} in [set(columns_of(dependency)) for dependency in found]


def test_a_key_with_two_values_is_left_out_of_a_lookup():
    rng = np.random.default_rng(0)
    key = rng.integers(0, 100, 5000)
    value = np.where((key == 7) & (rng.random(5000) < 0.5), 4, key % 5)
    rows = table(np.column_stack([key, value, rng.integers(0, 9, 5000)]), [labels(100), labels(5), labels(9)])
    (found,) = offers(dependencies, rows, "independent")
    assert {row[0] for row in found.rows} == set(labels(100)) - {"v7"}


@pytest.mark.parametrize("reference", ["uniform", "independent"])
def test_a_list_of_people_is_proposed_only_on_request(reference):
    rng = np.random.default_rng(0)
    people = np.column_stack([np.arange(100), rng.integers(0, [40, 8, 2, 12], (100, 4))])
    rows = table(
        np.repeat(people, 6, axis=0),
        [labels(n, stem) for n, stem in zip((100, 40, 8, 2, 12), "abcde", strict=True)],
    )
    stated = [found for module in PROPOSERS for found in offers(module, rows, reference)]
    assert [found for found in stated if {"c0", "c1"} & set(columns_of(found))] == []
    assert any(isinstance(c, Determines) for c in offers(dependencies, rows, reference, keep_records=True))


@pytest.mark.parametrize(("banned", "form"), [(0.15, Not), (0.7, Listed)])
def test_a_table_of_pairs_is_exact_and_takes_the_shorter_form(banned, form):
    rng = np.random.default_rng(0)
    fits = puzzles.compatibility(rng, banned=banned)
    levels = [*fits.levels, labels(5)]

    def widened(rows):
        return table(np.column_stack([rows, rng.integers(0, 5, len(rows))]), levels)

    (found,) = offers(pairs, widened(fits.rows(10_000, rng, junk=0.01)))
    every = np.indices((20, 20)).reshape(2, -1).T
    assert isinstance(found, form)
    assert (holds(found, widened(every)) == fits.valid(every)).all()


def test_a_lone_row_in_an_empty_corner_of_a_skewed_table_is_a_case():
    counts = np.array([[60, 0, 0], [0, 70, 30], [0, 80, 20], [60, 1, 0]])
    rows = table(
        np.repeat(np.indices((4, 3)).reshape(2, -1).T, counts.ravel(), axis=0), [labels(4), labels(3, "w")]
    )
    assert all(holds(found, rows).all() for found in offers(pairs, rows, "independent"))


@pytest.mark.parametrize("seed", range(5))
def test_independent_or_merely_correlated_columns_give_nothing(seed):
    rng = np.random.default_rng(seed)
    sizes = [2] * 12 + [4] * 6 + [9] * 4 + [60]
    levels = [range(size) for size in sizes]
    count = (200, 1000, 5000)[seed % 3]
    flat = table(rng.integers(0, sizes, (count, len(sizes))), levels)
    scores = rng.normal(size=(count, len(sizes))) + 0.8 * rng.normal(size=(count, 1))
    skewed = table((np.array(sizes) / (1 + np.exp(1 - 1.5 * scores))).astype(int), levels)
    for rows, reference in ((flat, "uniform"), (flat, "independent"), (skewed, "independent")):
        assert [to_text(c) for module in PROPOSERS for c in offers(module, rows, reference)] == []


@pytest.mark.parametrize(
    ("make", "rows", "stated"), [(puzzles.tasks, 4000, 4), (puzzles.all_different, 600, 1)]
)
def test_the_class_joint_learns_the_exact_rule(make, rows, stated):
    rng = np.random.default_rng(0)
    puzzle = make(rng)
    model = satisfit.learn(puzzle.frame(puzzle.rows(rows, rng)), "joint", seed=0)
    trial = puzzle.anything(5000, rng)
    assert (model.predict(puzzle.frame(trial)) == puzzle.valid(trial)).all()
    assert (model.count(), len(model.distribution.statements())) == (puzzle.count, stated)


@pytest.mark.parametrize(
    ("module", "limit"), [(quotas, "_MOST_ADDENDS"), (sums, "_MOST_ADDENDS"), (differences, "_MOST_COLUMNS")]
)
def test_a_search_that_runs_out_of_budget_says_so(module, limit, monkeypatch):
    rows, notes = table(np.random.default_rng(0).integers(0, 3, (300, 6)), [labels(3)] * 6), []
    offers(module, rows, notes=notes)
    assert not notes
    monkeypatch.setattr(module, limit, 4)
    offers(module, rows, notes=notes)
    assert notes


def test_against_a_density_a_quota_on_one_value_is_found_beside_other_columns():
    rng = np.random.default_rng(0)
    codes = rng.integers(0, [4] * 8 + [9, 9], (5000, 10))
    rows = table(codes[(codes[:, :8] == 0).sum(axis=1) <= 2], [labels(4)] * 8 + [labels(9, "w"), range(9)])
    wanted = f"at most 2 of ({', '.join(f'c{at}=v0' for at in range(8))})"
    assert wanted in map(to_text, offers(quotas, rows, "density"))
