"""Each threshold of the search for constraints, with a case on either side of it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2_contingency

from satisfit import Constraint, Policy, Schema, Table, read_table
from satisfit.base.greedy import best_first
from satisfit.conditions import AllOf, Determines, holds, parse
from satisfit.engines.clauses.search import gaps as clause_gaps
from satisfit.engines.growing import grow
from satisfit.engines.growing.holdout import constants, evidence_needed
from satisfit.engines.growing.scoring import surprise
from satisfit.learning.constraints import find_constraints, standing
from satisfit.learning.constraints.gaps import constant_flags, gaps
from satisfit.learning.constraints.junk import find_junk
from satisfit.learning.constraints.offers import Offer
from satisfit.learning.constraints.shuffling import Shuffler
from satisfit.learning.constraints.time_order import TimeOrder


def bits(rows):
    return Table.from_bits(Schema.boolean(np.shape(rows)[1]), np.asarray(rows, np.uint8))


def stated(text, table, length=5.0, **fields):
    return Constraint(parse(text, table.schema), length, **fields)


def grown(rows, *offers):
    rng = np.random.default_rng(0)

    def draw(rule, count):
        draws = bits(rng.integers(2, size=(count, rows.schema.space.n)))
        return draws[holds(AllOf(tuple(each.condition for each in rule)), draws)]

    return grow(rows, {"mine": lambda _: offers}, draw, reference="uniform", rng=rng)


@given(st.lists(st.sets(st.integers(0, 11)), max_size=8))
def test_lazy_greedy_choice_is_plain_greedy_choice(sets):
    left, plain = set(range(12)), []
    while sets and (best := max(sets, key=lambda own: len(own & left))) & left:
        plain.append(best)
        left -= best
    left, lazy = set(range(12)), []
    for best in best_first(sets, lambda own: len(own & left)):
        lazy.append(best)
        left.difference_update(best)
    assert lazy == plain


@given(st.integers(0, 40), st.integers(50, 900))
def test_surprise_is_half_the_g_statistic(exceptions, breaks):
    counts = [[exceptions, 1000 - exceptions], [breaks, 1000 - breaks]]
    statistic = chi2_contingency(counts, correction=False, lambda_="log-likelihood").statistic
    assert surprise(exceptions, 1000, breaks, 1000) == pytest.approx(statistic / 2)
    assert surprise(breaks, 1000, exceptions, 1000) == 0


@pytest.mark.parametrize(("length", "kept"), [(9.8, 1), (11.8, 0)])
def test_a_constraint_gains_three_nats_beyond_its_length(length, kept):
    rows = bits(np.ones((20, 1)))  # They gain 20 ln 2, or 13.9.
    assert len(grown(rows, stated("x1", rows, length))) == kept


@pytest.mark.parametrize(("junk", "kept"), [(40, 1), (60, 0)])
def test_one_constraint_on_uniform_rows_may_reject_a_twentieth(junk, kept):
    rows = bits([[1, 1]] * (1000 - junk) + [[0, 0]] * junk)
    assert len(grown(rows, stated("x1 and x2", rows))) == kept


@pytest.mark.parametrize(("seen", "gap"), [(75, True), (125, False)])
def test_a_case_that_occurs_a_fifth_as_often_as_by_chance_is_mere_skew(seen, gap):
    rows, draws = (np.array([[1]] * (1000 - own) + [[0]] * own, np.uint8) for own in (seen, 500))
    assert any(clause_gaps(rows, [(draws, 1)], [0], exception_price=1, width=1, effort=1e3)) == gap


def test_a_tendency_fails_a_twentieth_of_the_rows_at_most():
    assert Policy().is_tendency(45, 1000, 990) and not Policy().is_tendency(55, 1000, 990)


@pytest.mark.parametrize(("rare", "kept"), [(26, True), (14, False)])
def test_a_case_that_chance_gives_under_ten_rows_may_be_merely_unseen(rare, kept):
    place = np.arange(400)
    table = read_table(pd.DataFrame({"a": place < rare, "b": place >= 200, "x": place / 7}))
    found = find_constraints(table, {"mine": lambda _: [stated("a excludes b", table, 0)]}, seed=0)
    assert (not found.offers[0].dropped) == kept


@pytest.mark.parametrize(("late", "outcome"), [(10, "law"), (13, "window")])
def test_a_law_fails_a_thousandth_of_the_unseen_rows_at_most(late, outcome):
    table, place = bits(np.ones((20_000, 2))), np.arange(20_000)
    offer = Offer(stated("x1 requires x2", table), chance=0.5)
    standing.check_on_unseen(offer, place < late, place < 10_000, table, Policy())
    assert offer.constraint.standing == outcome


@pytest.mark.parametrize(("bound", "moved"), [(57, True), (63, False)])
def test_a_bound_that_keeps_four_fifths_of_its_evidence_is_the_same_constraint(bound, moved):
    draws = read_table(pd.DataFrame({"a": np.arange(100) + 0.5, "b": 0.0}))
    offer, fresh = Offer(stated("a + b <= 50", draws)), stated(f"a + b <= {bound}", draws)
    standing.restate(offer, [fresh], draws[:52], draws)
    assert (offer.condition == fresh.condition) == moved
    assert offer.constraint.standing == ("law" if moved else "tendency")


@pytest.mark.parametrize(("keys", "outcome"), [(13, "law"), (8, "tendency")])
def test_a_lookup_gives_up_the_keys_of_a_tenth_of_the_rows_at_most(keys, outcome):
    table = read_table(
        pd.DataFrame({"key": [f"k{at % keys}" for at in range(20 * keys)], "to": "p"}).assign(
            to=["q"] + ["p"] * (20 * keys - 1)
        )
    )
    offer = Offer(Constraint(Determines(("key",), "to", tuple((f"k{at}", "p") for at in range(keys)))))
    standing.restate(offer, [], table, table)
    assert offer.constraint.standing == outcome


def days(count):
    return pd.DataFrame({"day": pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(count) // 10, "D")})


def test_the_last_fifth_stands_for_the_future():
    assert np.flatnonzero(TimeOrder.of(read_table(days(1000))).last()).tolist() == list(range(800, 1000))


@pytest.mark.parametrize(("count", "searched"), [(1500, 1500), (2500, 2000)])
def test_the_last_rows_are_kept_from_the_proposers_from_two_thousand_on(count, searched):
    seen = []
    find_constraints(read_table(days(count)), {"spy": lambda own: seen.append(len(own.table)) or ()}, seed=0)
    assert seen == [searched]


@pytest.mark.parametrize(("count", "found"), [(40, 0), (60, 1)])
def test_a_flag_is_called_constant_from_fifty_rows_on(count, found):
    assert len(constant_flags(bits([[1, 0], [1, 1]] * (count // 2)))) == found


@pytest.mark.parametrize(("count", "found"), [(700, 0), (1400, 1)])
def test_flags_that_one_row_sets_cast_doubt_on_constants_in_a_short_table(count, found):
    assert len(constants(bits(np.eye(count, 3) * [1, 1, 0]))) == found


def needed(breaks, held_out=10_000):
    """Of constraints with evidence 1000, 999..., that so many rows break each."""
    rows = np.ones((held_out, len(breaks)))
    for place, count in enumerate(breaks):
        rows[:count, place] = 0
    table = bits(rows)
    return evidence_needed(
        [stated(f"x{at + 1}", table, evidence=1000 - at) for at in range(len(breaks))], table
    )


def test_a_constraint_that_breaks_is_outweighed_by_ten_that_hold():
    assert needed([1, 0, 0, 0]) == 1500
    assert needed([1, 0, 0, 0, 0]) == 0
    assert needed([0] * 12 + [1, 1]) == 1.5 * 987


def test_faint_constraints_may_reject_three_unseen_rows_in_a_thousand():
    assert needed([0] * 30 + [25]) == 0
    assert needed([0] * 30 + [40]) == 1.5 * 970


@pytest.mark.parametrize(("count", "kept"), [(400, 0), (800, 4)])
def test_faint_constraints_are_kept_if_there_are_150_rows_for_each(count, kept):
    rng = np.random.default_rng(0)
    first = rng.integers(2, size=(count, 4))
    table = bits(np.hstack([first, first]))
    offers = [stated(f"x{at} exactly when x{at + 4}", table) for at in (1, 2, 3, 4)]
    found = gaps([], Shuffler(table, rng), table[:0], {"mine": lambda _: offers}, Policy())
    assert (len(found), sum(not offer.dropped for offer in found)) == (4, kept)


def set_aside(*orders, count=10_000, marked=0):
    """The junk, where each order `a <= b` has a chance, and the rows that miss it with their distances.

    Chance misses by about 50. The first `marked` rows have a label that no other has.
    """
    rng, rows, draws = np.random.default_rng(0), {}, {}
    for at, (_, missing, distance) in enumerate(orders):
        rows[f"a{at}"], rows[f"b{at}"] = rng.random(count).round(3), 1 + rng.random(count).round(3)
        rows[f"a{at}"][missing] = rows[f"b{at}"][missing] + distance
        draws[f"a{at}"], draws[f"b{at}"] = rng.uniform(0, 100, 500).round(3), np.zeros(500)
    table = read_table(pd.DataFrame(rows).assign(kind=np.where(np.arange(count) < marked, "rare", "usual")))
    by_chance = replace(table[np.zeros(500, int)], numbers=np.column_stack(list(draws.values())))
    offers = [Offer(stated(f"a{at} <= b{at}", table), own[0]) for at, own in enumerate(orders)]
    broken = [~holds(offer.condition, table) for offer in offers]
    return int(find_junk(offers, broken, table, by_chance, Policy()).sum())


def far(chance, count, first=0, by=50):
    return chance, np.arange(first, first + count), by + np.arange(count) / 100


@pytest.mark.parametrize(
    ("kept", "junk"),
    [
        pytest.param(far(0.04, 2), far(0.06, 2), id="a stray breaks a strong constraint"),
        pytest.param(far(0.15, 5), far(0.3, 5), id="several strays break a very strong one"),
        pytest.param(far(0.5, 5, by=9), far(0.5, 5, by=17), id="they miss by a quarter of what chance does"),
        pytest.param(far(0.5, 25), far(0.5, 15), id="they are two in a thousand at most"),
        pytest.param(
            (0.5, np.arange(10), [50] * 4 + [*range(60, 66)]),
            (0.5, np.arange(14), [50] * 3 + [*range(60, 71)]),
            id="they do not miss alike",
        ),
    ],
)
def test_rows_are_junk_with_no_other_sign_only_if(kept, junk):
    assert (set_aside(kept), set_aside(junk)) == (0, len(junk[1]))


def test_one_stray_is_borne_from_two_hundred_rows_on():
    assert (set_aside(far(0.5, 1), count=150), set_aside(far(0.5, 1), count=250)) == (0, 1)


def test_exceptions_of_which_four_in_five_share_a_rare_label_are_valid():
    assert (set_aside(far(0.5, 10), marked=9), set_aside(far(0.5, 10), marked=6)) == (0, 10)


def test_rows_that_spare_a_constraint_which_junk_would_surely_break_are_valid():
    twice = far(0.5, 30, by=1), far(0.5, 30, by=1)
    assert (set_aside(*twice, far(0.28, 0)), set_aside(*twice, far(0.14, 0))) == (0, 30)


def test_all_the_junk_is_three_times_what_is_plainly_caught_at_most():
    caught = far(0.9, 20), far(0.9, 20)
    assert (set_aside(*caught, far(0.25, 35, 100)), set_aside(*caught, far(0.25, 50, 100))) == (55, 20)
