import math
from decimal import Decimal
from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chisquare

import satisfit
from satisfit import EmptySetError, Space, TooHardError, limit_jobs, row_keys
from satisfit_plugins.dnf import trials
from satisfit_plugins.dnf.counting import count_exactly, karp_luby
from satisfit_plugins.dnf.formula import DNF, random_dnf
from satisfit_plugins.dnf.measure import possible_terms
from satisfit_plugins.dnf.sampling import karp_luby_generator
from satisfit_plugins.dnf.search import Splitter
from satisfit_plugins.dnf.stopping import estimate_rate

SPACES = {
    "cube": Space(10),
    "categorical": Space(10, (range(1, 4), range(4, 8))),
    "weighted": Space(10, weights={0: Fraction(1, 5), 3: Fraction(7, 8), 4: Fraction(1), 5: Fraction(0)}),
    "both": Space(10, (range(1, 4),), {0: Fraction(1, 3), 9: Fraction(3, 4)}),
}
every_space = pytest.mark.parametrize("space", SPACES.values(), ids=SPACES)
shapes = pytest.mark.parametrize(("terms", "width"), [(4, 3), (90, "7..9"), (40, 4)])


def enumerated(g, space):
    rows = space.enumerate()
    return sum((space.share(dict(enumerate(row))) for row in rows[g(rows)].tolist()), Fraction(0))


def count(g, space=None, epsilon=0.05, delta=0.05, seed=0, **options):
    rng = np.random.default_rng(seed)
    return karp_luby(g, space or Space(g.n), epsilon=epsilon, delta=delta, rng=rng, **options)


@every_space
@given(st.lists(st.dictionaries(st.integers(0, 9), st.integers(0, 1), min_size=1), max_size=9))
@settings(deadline=None, derandomize=True, max_examples=30)
def test_the_counter_and_the_search_agree_with_enumeration(space, terms):
    g = DNF.from_terms(10, terms)
    estimate, search = count(g, space), Splitter(space, 10**6)
    assert estimate.exact
    assert estimate.share == 1 - search.miss(search.masks(possible_terms(g, space))) == enumerated(g, space)


@every_space
@shapes
def test_estimates_are_within_their_promised_factor(space, terms, width):
    g = random_dnf(10, rng=np.random.default_rng(1), terms=terms, width=width)
    estimate = count(g, space, epsilon=0.01, delta=1e-6, exact=False)
    assert (estimate.epsilon, estimate.delta) == (0.01, 1e-6)
    assert 1 / 1.01 <= estimate.share / enumerated(g, space) <= 1.01


@pytest.mark.parametrize("rate", [1, 0.99, 0.9, 0.5, 0.01, 1e-4])
@pytest.mark.parametrize(("epsilon", "delta"), [(0.8, 0.36), (0.1, 0.05), (0.01, 0.2)])
def test_the_stopping_rule_fails_less_often_than_delta(rate, epsilon, delta):
    rng = np.random.default_rng(0)
    runs = [estimate_rate(lambda count: int(rng.binomial(count, rate)), epsilon, delta) for _ in range(400)]
    assert np.mean(np.abs(np.log(np.array(runs) / rate)) > math.log1p(epsilon)) < delta


def test_heavily_overlapping_terms_are_estimated_with_tables_cut_into_pieces(monkeypatch):
    monkeypatch.setattr(trials, "_TABLE_WORDS", 1 << 12)
    stem = dict.fromkeys(range(100, 130), 1)
    g = DNF.from_terms(130, [stem | dict.fromkeys(bits, 1) for bits in combinations(range(14), 4)])
    truth = Fraction(sum(math.comb(14, ones) for ones in range(4, 15)), 2**44)
    assert count(g).share == truth
    assert 1 / 1.03 <= count(g, epsilon=0.03, delta=1e-4, exact=False).share / truth <= 1.03


def test_an_estimate_does_not_depend_on_the_number_of_cores():
    g = random_dnf(100, rng=np.random.default_rng(0), terms=44, width=6)
    with limit_jobs(2):
        shared = count(g, epsilon=0.002, exact=False)
    with limit_jobs(1):
        assert count(g, epsilon=0.002, exact=False) == shared


@pytest.mark.parametrize(
    ("terms", "share"),
    [
        ([], 0),
        ([[]], 1),
        ([[1, -1]], 0),
        ([[1, 2]] * 5, Fraction(1, 4)),
        ([[1], list(range(1, 1201))], Fraction(1, 2)),
        ([list(range(1, 1201)), list(range(2, 1202))], Fraction(3, 2**1201)),
        ([[bit, bit + 650] for bit in range(1, 651)], 1 - Fraction(3, 4) ** 650),
    ],
    ids=["none", "empty", "contradictory", "duplicates", "mixed", "wide", "read-once"],
)
def test_edge_cases_are_counted_exactly_and_estimated_and_sampled(terms, share):
    g = DNF.from_json({"n": 1300, "terms": terms})
    assert count(g).exact
    assert count(g).share == share
    assert share * Fraction(9, 10) <= count(g, delta=1e-4, exact=False).share <= share * Fraction(11, 10)
    if share:
        assert g(karp_luby_generator(g, Space(g.n))(70, np.random.default_rng(0))).sum() == 70
    else:
        with pytest.raises(EmptySetError):
            karp_luby_generator(g, Space(g.n))


def test_a_chain_is_counted_exactly():
    without_neighbours = [1, 2]
    for _ in range(79):
        without_neighbours.append(sum(without_neighbours[-2:]))
    estimate = count(DNF.from_terms(80, [{bit: 1, bit + 1: 1} for bit in range(79)]))
    assert estimate.exact
    assert estimate.share == 1 - Fraction(without_neighbours[80], 2**80)


def test_a_small_learned_rule_is_counted_exactly():
    g = random_dnf(100, rng=np.random.default_rng(0), terms=20, width=10)
    assert count(g).exact
    assert count(g, epsilon=0.001, delta=1e-6, exact=False).share / count(g).share == pytest.approx(1, 0.001)


def test_a_tangled_formula_is_labelled_an_estimate_or_refused():
    rng = np.random.default_rng(0)
    g = random_dnf(200, rng=rng, terms=400, width=10)
    assert not count(g).exact
    with pytest.raises(TooHardError, match="karp-luby"):
        count_exactly(g, Space(200), epsilon=0, delta=0, rng=rng, steps=10_000)
    with pytest.raises(TooHardError, match="Raise --epsilon"):
        count(g, epsilon=1e-9, exact=False)


@every_space
@shapes
def test_the_generator_is_uniform_even_in_the_first_rows_of_a_draw(space, terms, width):
    rng = np.random.default_rng(2)
    g, rows = random_dnf(10, rng=rng, terms=terms, width=width), space.enumerate()
    mass = np.exp(space.log_measure(rows)) * g(rows)
    draws = karp_luby_generator(g, space)(120_000, rng)[:60_000]
    keys, counts = np.unique(row_keys(np.concatenate([rows[mass > 0], draws])), return_counts=True)
    assert len(keys) == np.count_nonzero(mass)
    expected = mass[mass > 0][np.argsort(row_keys(rows[mass > 0]))]
    assert chisquare(counts - 1, expected / expected.sum() * len(draws)).pvalue > 1e-4


@pytest.mark.parametrize("n", [3000, 40_000])
def test_a_few_very_wide_terms_are_counted_exactly(n):
    rng = np.random.default_rng(0)
    terms = [dict.fromkeys(rng.choice(n - 1, n // 3, replace=False).tolist(), 1) for _ in range(6)]
    terms[0][n - 1], terms[1][n - 1] = 0, 1
    truth = sum(
        -Fraction((-1) ** size, 2 ** len(set().union(*(terms[at] for at in chosen))))
        for size in range(1, 7)
        for chosen in combinations(range(6), size)
        if chosen[:2] != (0, 1)
    )
    estimate = count(DNF.from_terms(n, terms))
    assert estimate.exact
    assert estimate.share == truth


def test_a_huge_count_is_printed_in_full_without_naming_its_variables(tmp_path):
    (tmp_path / "term.dnf").write_text("p dnf 50000 2\n1 -2 0\n3 0\n")
    model = satisfit.load(tmp_path / "term.dnf")
    assert str(model.count()) == str(Decimal(5 << 49_997))
    assert "schema" not in vars(model.distribution)
