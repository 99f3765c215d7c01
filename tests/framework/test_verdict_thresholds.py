"""Data on either side of each number that decides a verdict, or which entrant or recoding is chosen."""

from dataclasses import replace

import numpy as np
import pytest

import toys
from satisfit import Column, Constraint, Schema, Table, cube
from satisfit import conditions as c
from satisfit.engines.rejection import with_caveat
from satisfit.judging.divergence import Divergence, from_repeats
from satisfit.judging.quantities import screen
from satisfit.judging.two_sample import Difference, Examination
from satisfit.judging.verdict import Judge, Verdict
from satisfit.learning.auto import too_skewed
from satisfit.learning.contest import Rows
from satisfit.learning.substitutions import choose_recoding
from satisfit.learning.tournament import survivors

CLEAN = Verdict(2000, 2000, [], [], epsilon=0.05, delta=0.05, tested=10_000)


def bits(rows, weights=None):
    table = Table.from_bits(Schema.boolean(rows.shape[1]), rows.astype(np.uint8))
    return table if weights is None else replace(table, weights=np.array(weights, float))


def integers(**columns):
    numbers = np.column_stack(list(columns.values())).astype(float)
    schema = Schema(tuple(Column(name, "integer", ()) for name in columns))
    return Table.of(schema, np.empty((len(numbers), 0), np.int16), numbers)


@pytest.mark.parametrize(
    ("fine", "doubtful"),
    [
        ({"tested": 1700}, {"tested": 1500}),
        ({"rows": 60, "accepted": 60}, {"rows": 35, "accepted": 35}),
        [{"differences": [Difference("x", share, 0.5, True)]} for share in (0.525, 0.535)],
        [{"divergences": [Divergence("x", estimate, 0.1)]} for estimate in (0.2, 0.3)],
    ],
    ids=["all rows", "held-out rows", "a real gap", "a divergence"],
)
def test_what_withholds_consistent(fine, doubtful):
    assert replace(CLEAN, **fine).status == "consistent"
    assert replace(CLEAN, **doubtful).status == "too-few-rows"


@pytest.mark.parametrize(("rows", "powerful"), [(230, False), (256, True)])
def test_rows_that_never_repeat_are_evidence_only_if_they_fill_the_model(rows, powerful):
    logs = np.full(4000, -np.log(256))
    assert from_repeats(bits(cube(8)[:rows]), logs[:rows], logs).has_power(0.5) == powerful


def judged(model, training, test):
    rng = np.random.default_rng(0)
    judge = Judge(model.distribution, bits(rng.integers(2, size=(training, 20))), rng)
    return judge.verdict(bits(rng.integers(2, size=(test, 20))), epsilon=0.05, delta=0.05)


def test_a_dozen_rows_are_examined_and_thirty_held_out_ones_give_an_auc():
    assert not judged(toys.clauses(20), 10, 35).differences
    assert judged(toys.clauses(20), 14, 25).realism is None
    assert judged(toys.clauses(20), 14, 35).realism is not None


@pytest.mark.parametrize(("distinct", "sluggish"), [(0.85, False), (0.7, True)])
def test_a_chain_that_repeats_many_draws_is_not_compared(distinct, sluggish):
    model = toys.clauses(20)
    exact = model.rule.draw_bits
    model.rule.draw_bits = with_caveat(
        lambda count, rng: np.resize(exact(round(distinct * count), rng), (count, 20)), "a chain"
    )
    assert judged(model, 5, 5).sluggish == sluggish


@pytest.mark.parametrize(("ones", "noticed"), [(595, False), (620, True)])
def test_the_screen_needs_more_than_four_standard_errors(ones, noticed):
    rows, draws = (integers(x=np.arange(1000) < count) for count in (ones, 500))
    assert bool(screen(rows, draws)) == noticed


@pytest.mark.parametrize(("chance", "noticed"), [(0.5, False), (0.536, True)])
def test_critics_notice_a_slight_bias_and_not_chance(chance, noticed):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        examination = Examination(toys.clauses(20).distribution, bits(rng.random((900, 20)) < chance), rng)
        assert examination.differences[-1].significant == noticed


@pytest.mark.parametrize(("common", "rare", "skewed"), [(6, 85, False), (10, 75, True)])
def test_rows_are_too_skewed_for_a_rule_if_a_fifth_of_them_are_far_commoner(common, rare, skewed):
    assert too_skewed(bits(cube(7)[: common + rare], [25] * common + [10] * rare), 0.05) == skewed


@pytest.mark.parametrize(("rows", "held_out"), [(25, False), (35, True)])
def test_a_tiny_table_is_all_for_fitting(rows, held_out):
    assert bool(Rows.of(bits(cube(6)[:rows]), np.random.default_rng(0)).verdict) == held_out


@pytest.mark.parametrize(("rows", "alive"), [(48, [0, 1]), (112, [0])])
def test_a_rule_is_too_large_once_four_rows_are_missing_from_its_excess(rows, alive):
    tight, loose = toys.clauses(8, [1, 2, 3, 4]), toys.clauses(8)
    held_out = bits(tight.sample(rows, seed=0))
    assert survivors([tight.distribution, loose.distribution], held_out, np.random.default_rng(0)) == alive


@pytest.mark.parametrize(("longest", "recoded"), [(100_000, True), (200_000, False)])
def test_an_end_is_modelled_as_a_duration_if_that_is_plainly_simpler(longest, recoded):
    rng = np.random.default_rng(0)
    start = rng.integers(100_000, size=4000)
    rows = integers(start=start, end=start + rng.integers(longest, size=4000))
    ordered = Constraint(c.Compare(c.Value("start"), "<=", c.Value("end")))
    assert bool(choose_recoding([ordered], rows).steps) == recoded
