import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom

import satisfit
import toys
from satisfit import Schema, Space, Table, cube
from satisfit.base.intervals import chernoff, clopper_pearson
from satisfit.data.split import split
from satisfit.engines.rejection import with_caveat
from satisfit.judging.divergence import from_repeats
from satisfit.judging.verdict import Judge
from satisfit.rules.compound import Predicate

CLAUSES = [[1, 2], [-3, 4, 5], [-6, -7], [8, 9, -10]]
RULE = toys.clauses(24, *CLAUSES)


@pytest.mark.parametrize("interval", [clopper_pearson, lambda k, m, delta: chernoff(k / m, m, delta)])
@pytest.mark.parametrize("p", [0.02, 0.5, 0.97])
def test_intervals_cover_the_truth_often_enough(interval, p):
    covered = [k for k in range(61) if interval(k, 60, 0.1)[0] <= p <= interval(k, 60, 0.1)[1]]
    assert binom.pmf(covered, 60, p).sum() >= 0.9


@settings(deadline=None, derandomize=True, max_examples=30)
@given(st.lists(st.sampled_from([0.25, 1, 1.5, 7, 1e10]), min_size=1, max_size=16))
def test_a_split_loses_no_weight(weights):
    rows = Table.from_bits(Schema.boolean(4), cube(4)[: len(weights)])
    table = Table(rows.schema, rows.codes, rows.numbers, np.array(weights, float))
    parts = split(table, [0.2 * table.total, 0.3 * table.total], np.random.default_rng(0))
    assert Table.concatenate(parts).distinct().weights == pytest.approx(table.distinct().weights)


@pytest.mark.parametrize("seed", range(3))
def test_a_source_is_consistent_with_its_own_rows(seed):
    assert RULE.check(RULE.sample(3000, seed=seed), seed=seed).status == "consistent"


def test_a_missing_clause_is_rejected_and_the_bound_is_honest():
    loose = toys.clauses(24, *CLAUSES[1:])
    verdict = loose.check(RULE.sample(3000, seed=0), seed=0)
    assert (verdict.status, verdict.coverage) == ("rejected", 1)
    assert 0.15 < verdict.distance_low <= 0.25
    assert verdict.to_json()["differences"][0] == {
        "subject": "not x1 and not x2",
        "rows": 0,
        "draws": pytest.approx(0.25, abs=0.02),
    }


def test_an_extra_clause_shows_in_coverage():
    verdict = toys.clauses(24, *CLAUSES, [11, 12]).check(RULE.sample(3000, seed=0), seed=0)
    assert verdict.status == "rejected"
    assert verdict.coverage_interval[0] < 0.75 < verdict.coverage_interval[1]


def test_skew_among_valid_rows_is_rejected():
    rows = RULE.sample(3000, seed=0)
    rows[:900] = rows[np.arange(900) % 30]
    assert RULE.check(rows, seed=0).status == "rejected"


def test_skew_that_only_shows_in_repeats_is_not_called_consistent():
    rng, everything = np.random.default_rng(0), toys.clauses(15)
    chance = np.exp(rng.normal(0, 0.7, 2**15))
    verdict = everything.check(cube(15)[rng.choice(2**15, 5000, p=chance / chance.sum())], seed=0)
    assert verdict.status != "consistent"
    assert verdict.repeats.estimate == pytest.approx(2**15 * chance @ chance / chance.sum() ** 2 - 1, abs=0.2)


def test_the_divergence_in_moments_matches_a_planted_one():
    """Each of 30 pairs is correlated by 0.1, which adds 0.01."""
    rng = np.random.default_rng(0)
    rows = Space.cube(60).draw(10_000, rng)
    rows[:, 30:] = np.where(rng.random((10_000, 30)) < 0.1, rows[:, :30], rows[:, 30:])
    assert toys.clauses(60).check(rows, seed=0).divergences[0].estimate == pytest.approx(0.3, abs=0.06)


def test_a_few_rows_are_never_called_consistent():
    assert RULE.check(RULE.sample(40, seed=0), seed=0).status == "too-few-rows"


def test_a_little_junk_is_within_the_accuracy_but_not_a_stricter_one():
    rows = np.vstack([RULE.sample(5800, seed=0), Space.cube(24).draw(200, np.random.default_rng(0))])
    assert RULE.check(rows, seed=0).status == "consistent"
    assert RULE.check(rows, epsilon=0.005, seed=0).status == "rejected"


def test_a_complete_sorted_list_is_an_ordinary_input():
    model = satisfit.learn(cube(9)[:256], seed=0, registry=toys.registry())
    assert (model.count(), model.verdict, model.report["set_aside"]) == (256, "consistent", [])


def drawn(sizes, valid, count, seed=0):
    rows = np.random.default_rng(seed).integers(0, sizes, (40 * count, len(sizes)))
    return rows[valid(rows)][:count]


def against_no_rule(rows):
    """The verdict on the model that allows every row."""
    schema = satisfit.read_table(rows).schema
    return satisfit.Model.from_concept(Predicate(schema.space.n), schema).check(rows, seed=0)


def histogram(rows, **options):
    return satisfit.learn(rows, "histogram", seed=0, settings={"histogram.effort": 0.1}, **options)


BANNED = np.random.default_rng(1).random((20, 20)) < 0.15
HIDDEN = {
    "all different": ([12] * 4, lambda x: (np.diff(np.sort(x), axis=1) > 0).all(axis=1), 600, 3 / 7),
    "banned pairs": ([20, 20], lambda x: ~BANNED[x[:, 0], x[:, 1]], 3000, BANNED.mean()),
    "halves differ": ([2] * 14, lambda x: x[:, :7].sum(axis=1) != x[:, 7:].sum(axis=1), 5000, 0.21),
    "scattered sums": (
        [2] * 30,
        lambda x: x[:, [0, 4, 9, 17]].sum(axis=1) != x[:, [2, 7, 21, 29]].sum(axis=1),
        5000,
        0.274,
    ),
    "a residue": ([8] * 6, lambda x: x.sum(axis=1) % 7 != 3, 1000, 0.143),
    "two columns differ": ([9] * 12, lambda x: x[:, 3] != x[:, 10], 2000, 0.112),
    "a parity of three": ([2] * 10, lambda x: x[:, 1] ^ x[:, 4] ^ x[:, 8] == 0, 2000, 0.5),
}


@pytest.mark.parametrize("name", HIDDEN)
def test_a_hidden_constraint_is_rejected_by_name_and_within_its_distance(name):
    sizes, valid, count, distance = HIDDEN[name]
    verdict = against_no_rule(drawn(sizes, valid, count))
    assert verdict.status == "rejected"
    assert verdict.distance_low <= distance
    assert verdict.findings
    assert all(re.search(r"x\d", found.subject) for found in verdict.findings)


@pytest.mark.parametrize(("name", "count"), [("banned pairs", 1000), ("scattered sums", 2000)])
def test_with_too_few_rows_to_prove_it_a_difference_still_shows(name, count):
    assert against_no_rule(drawn(*HIDDEN[name][:2], count)).suspicious


def test_repeats_show_that_a_density_is_spread_over_too_many_rows():
    one = np.array([7, 3, 0, -5, -4, -10, -9, -10, -7, 7, 3, 9, 0, 2, 10, 5])
    other = np.array([3, 1, 1, 9, -5, 7, 4, -10, -2, 8, 1, -10, 6, 5, 7, -7])
    rows = drawn([2] * 16, lambda x: (x @ one >= 8) & (x @ other >= 16), 1000)
    assert histogram(rows).verdict != "consistent"


def test_repeats_estimate_the_divergence_of_a_skewed_model():
    """A random half of the rows is missing, so the divergence is 1 whatever the skew."""
    rng = np.random.default_rng(0)
    chance = np.exp(rng.normal(0, 0.5, 2**14))
    chance /= chance.sum()
    true = chance * (rng.random(2**14) < 0.5)
    drawn_logs = np.log(rng.choice(chance, 8000, p=chance))
    for source, divergence in ((true / true.sum(), 1), (chance, 0)):
        places, counts = np.unique(rng.choice(2**14, 4000, p=source), return_counts=True)
        rows = replace(Table.from_bits(Schema.boolean(14), cube(14)[places]), weights=counts.astype(float))
        found = from_repeats(rows, np.log(chance[places]), drawn_logs)
        assert found.estimate == pytest.approx(divergence, abs=0.2)
        assert found.exceeds(0.05) == bool(divergence)


@pytest.mark.parametrize(
    ("made", "named"),
    [
        (lambda x: x * [4096, 1, 1], "x1"),
        (lambda x: np.sort(x, axis=1), r"x\d.*x\d"),
        (lambda x: np.column_stack([x[:, :2], x[:, 0] + x[:, 1]]), "x3"),
    ],
    ids=["a step", "an order", "a total"],
)
def test_arithmetic_among_numbers_is_seen(made, named):
    """The model has the right columns, each by itself, or is smooth where they are not."""
    rng = np.random.default_rng(0)
    rows = made(rng.integers(0, 50_000, (1500, 3)))
    blurred = rng.permuted(rows, axis=0) + rng.integers(0, 4096, rows.shape)
    verdict = histogram(blurred).check(rows, seed=0)
    assert verdict.status == "rejected"
    assert re.search(named, verdict.findings[0].subject)


def test_blanks_that_depend_on_another_column_are_seen():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"kind": rng.choice(["a", "b"], 1500), "size": rng.normal(size=1500).round(3)})
    model = histogram(rows.assign(size=rows["size"].where(rng.random(1500) < 0.5)))
    verdict = model.check(rows.assign(size=rows["size"].where(rows.kind == "a")), seed=0)
    assert verdict.status == "rejected"
    assert "kind" in verdict.findings[0].subject
    assert "size" in verdict.findings[0].subject


def test_a_test_without_power_is_no_evidence():
    """Among 2^24 rows, 1,000 show no repeats. Among 16 they do."""
    assert RULE.check(RULE.sample(1000, seed=0), seed=0).status == "too-few-rows"
    small = toys.clauses(4)
    assert small.check(small.sample(1000, seed=0), seed=0).status == "consistent"


def test_a_model_at_the_edge_of_the_accuracy_is_seldom_rejected():
    """It lacks a clause that removes just under 5% of the rows, which the critics find every time."""
    loose, tight = toys.clauses(7), toys.clauses(7, [1, 2, 3, 4, 5], [-1, 2, 3, 4, 6, 7])
    verdicts = [loose.check(tight.sample(1500, seed=seed), seed=seed) for seed in range(12)]
    assert sum(verdict.status == "rejected" for verdict in verdicts) <= 1


def test_a_refit_that_mends_the_model_is_not_rejected():
    rng, loose = np.random.default_rng(0), toys.clauses(24, *CLAUSES[1:])
    training, test = (RULE.read(RULE.sample(2000, seed=seed)) for seed in (1, 2))
    judge = Judge(loose.distribution, training, rng)
    assert judge.verdict(test, epsilon=0.05, delta=0.05).status == "rejected"
    mended = judge.verdict(test, epsilon=0.05, delta=0.05, refitted=RULE.distribution)
    assert mended.status == "too-few-rows"
    assert mended.drift == pytest.approx(0.25, abs=0.02)


def test_tied_scores_raise_no_doubt_about_a_right_model():
    verdicts = []
    for seed in range(6):
        rows = np.random.default_rng(seed).integers(0, [50, 2], (2000, 2))
        verdicts.append(satisfit.learn(rows, "junta", categorical=["x1"], seed=seed).verdict)
    assert verdicts.count("consistent") >= 5


def test_a_right_rule_is_not_rejected_for_the_repeats_of_a_slow_chain():
    model = toys.clauses(24, *CLAUSES)
    rows, exact = model.sample(3000, seed=0), model.rule.draw_bits
    model.rule.draw_bits = with_caveat(lambda count, rng: np.resize(exact(20, rng), (count, 24)), "a chain")
    verdict = model.check(rows, seed=0)
    assert verdict.status == "too-few-rows" and "Markov chain" in verdict.reason


class Replay(satisfit.Distribution):
    """Draws rows from a table, whatever it was fitted to."""

    kind = describe = to_json = from_json = None

    def __init__(self, rows):
        self.schema, self.rows = rows.schema, rows

    def log_prob(self, table):
        return np.zeros(len(table))

    def sampler(self, given=None):
        return lambda count, rng: self.rows[rng.integers(len(self.rows), size=count)]

    def description_length(self):
        return 0.0


def measurements(numbers, **options):
    columns = tuple(satisfit.Column(name, "integer", (), **options) for name in "abcdef"[: numbers.shape[1]])
    return Table.of(Schema(columns), np.empty((len(numbers), 0), np.int16), numbers.round())


def verdict_on(draws, rows):
    judge = Judge(Replay(draws), rows[:2000], np.random.default_rng(0))
    return judge.verdict(rows[2000:3000], epsilon=0.05, delta=0.05)


def test_realism_tells_a_right_model_from_a_blurred_one_and_from_a_copy():
    rng = np.random.default_rng(0)
    numbers = np.cumsum(rng.normal(0, 1000, (60_000, 6)), axis=1)
    rows, blurred = measurements(numbers), measurements(rng.permuted(numbers, axis=0))
    right, wrong, copy = (verdict_on(draws, rows).realism for draws in (rows[3000:], blurred, rows[:2000]))
    assert (right.auc, right.nearer) == pytest.approx((0.5, 0.5), abs=0.05)
    assert right.copied == right.copied_by_real == 0
    assert wrong.auc > 0.9
    assert wrong.nearer < 0.2
    assert copy.copied == 1
    assert copy.nearer > 0.9


@pytest.mark.parametrize(("every", "plain"), [(5, True), (11, False)])
def test_a_plain_difference_is_named_before_a_somewhat_larger_obscure_one(every, plain):
    numbers = np.random.default_rng(0).integers(0, 1000, (60_000, 3)).astype(float)
    rows = numbers[:3000].copy()
    rows[::4, 1] -= (rows[::4, 0] + rows[::4, 1]) % 7
    rows[::every, 2] = 0
    subject = verdict_on(measurements(numbers), measurements(rows)).findings[0].subject
    assert (subject == "c <= 0") == plain


def test_no_finding_names_a_private_value():
    rng = np.random.default_rng(0)
    people = rng.integers(10_001, 60_000, (12, 2)).astype(float)
    rows = measurements(people[rng.integers(12, size=3000)], private=True)
    findings = verdict_on(measurements(rng.uniform(10_000, 90_000, (20_000, 2)), private=True), rows).findings
    named = {float(text) for found in findings for text in re.findall(r"\d+", found.subject)}
    assert named
    assert not named & set(people.ravel())
