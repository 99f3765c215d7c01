"""What critics used to catch in a cascade's draws, and what the draws must not give away."""

import json
import re

import numpy as np
import pytest
from scipy.stats import mannwhitneyu

from satisfit import Column, Schema, Table
from satisfit.base.jobs import limit_jobs
from satisfit_plugins.cascade.learning.learner import fit


def table_of(numbers, labels=(), **options):
    """`numbers` are in cents, and `labels` are codes."""
    labels = dict(labels)
    columns = [
        Column(name, "categorical", tuple(f"v{at}" for at in range(own.max() + 1)))
        for name, own in labels.items()
    ]
    columns += [Column(name, "real", (), decimals=2, **options) for name in numbers]
    cells = np.column_stack(list(numbers.values())).round(2)
    codes = np.array(list(labels.values()), np.int16).reshape(len(labels), len(cells)).T
    return Table.of(Schema(tuple(columns)), codes, cells)


def draws_like(rows, **options):
    rng = np.random.default_rng(1)
    return fit(rows, rng, **options).sampler()(20_000, rng)


def test_a_payment_equals_the_bill_as_often_as_in_the_rows():
    rng = np.random.default_rng(0)
    bill = rng.lognormal(6, 1, 3000)
    rows = table_of({"bill": bill, "paid": np.where(rng.random(3000) < 0.3, bill, rng.lognormal(5, 1, 3000))})
    draws = draws_like(rows)
    assert np.mean(draws.cells("bill") == draws.cells("paid")) == pytest.approx(0.3, abs=0.03)


def test_a_tip_is_a_fifth_of_two_amounts_as_often_as_in_the_rows():
    rng = np.random.default_rng(0)
    fare, extra = rng.integers(5, 80, 3000) / 2, rng.integers(0, 12, 3000) / 2
    tip = np.where(rng.random(3000) < 0.4, (fare + extra) / 5, rng.gamma(2, 2, 3000))
    tip, fare, extra = draws_like(table_of({"tip": tip, "fare": fare, "extra": extra})).numbers.T
    assert np.mean(np.abs(tip - (fare + extra) / 5) < 0.005) == pytest.approx(0.4, abs=0.04)


def district(x, y):
    angle = np.arctan2(y - 50, x - 50) + np.hypot(x - 50, y - 50) / 40
    return (angle % (2 * np.pi) // (np.pi / 4)).astype(int)


def test_points_fall_in_their_districts():
    x, y = np.random.default_rng(0).uniform(0, 100, (2, 6000))
    draws = draws_like(table_of({"x": x, "y": y}, {"district": district(x, y)}))
    assert np.mean(district(*draws.numbers.T) == draws.cells("district")) > 0.975


def test_questions_are_skipped_in_blocks():
    rng = np.random.default_rng(0)
    skipped = rng.random(3000) < 0.3
    answers = {name: np.where(skipped, -1000, rng.normal(50, 9, 3000)) for name in "abcde"}
    blanks = (draws_like(table_of(answers, blank="-1000.0")).numbers == -1000).sum(axis=1)
    assert np.mean((blanks == 0) | (blanks == 5)) > 0.99
    assert np.mean(blanks == 5) == pytest.approx(skipped.mean(), abs=0.02)


def test_rare_labels_keep_what_goes_with_their_family():
    rng = np.random.default_rng(0)
    zone = rng.permutation(np.arange(1500) % 500)
    fare = rng.normal(10 + 3 * (zone % 4), 2)
    whole = table_of({"fare": fare}, {"zone": zone, "borough": zone % 4})
    draws = draws_like(table_of({"fare": fare}, {"zone": zone}), whole=whole)
    means = np.bincount(draws.cells("zone") % 4, draws.cells("fare")) / np.bincount(draws.cells("zone") % 4)
    assert means == pytest.approx([10, 13, 16, 19], abs=0.4)


@pytest.mark.parametrize("seed", [0, 4])
def test_the_private_numbers_of_people_who_recur_are_neither_held_nor_drawn(seed):
    rng = np.random.default_rng(seed)
    people = (
        np.column_stack([rng.integers(100_000, 900_000, 150), rng.integers(3_000_000, 9_000_000, 150)]) / 100
    )
    born, salary = people[np.arange(1800) % 150].T
    model = fit(table_of({"born": born, "salary": salary}, private=True), rng)
    model = fit(table_of({"born": born, "salary": salary}, private=True), rng, start=model.checkpoint)
    held = {float(text) for text in re.findall(r"\d+\.?\d*", json.dumps(model.to_json()))}
    assert not held & {*people.ravel(), *(people.ravel() * 100).round()}

    def near_somebody(rows):
        return (np.abs(rows[:, None] - people) < np.ptp(people, axis=0) / 100).all(axis=2).any(axis=1).mean()

    strangers = rng.uniform(people.min(axis=0), people.max(axis=0), (5000, 2))
    assert near_somebody(model.sampler()(5000, rng).numbers) < 1.4 * near_somebody(strangers)


def test_scores_hardly_tell_its_own_rows_from_new_ones_yet_relations_stay_sharp():
    rng = np.random.default_rng(0)
    chain = np.cumsum(rng.normal(size=(6000, 8)), axis=1)
    chain[:, 7] = np.abs(chain[:, 0]) * 3 + rng.normal(size=6000)
    rows = table_of({f"x{at}": own for at, own in enumerate(chain.T)})
    model = fit(rows[:3000], rng)
    assert mannwhitneyu(model.log_prob(rows[:3000]), model.log_prob(rows[3000:])).statistic / 3000**2 < 0.55
    drawn = model.sampler()(10_000, rng).numbers
    assert np.std(drawn[:, 7] - 3 * np.abs(drawn[:, 0])) < 1.15


def test_a_seed_gives_one_model_and_one_sample_on_any_number_of_cores():
    rows = table_of(
        dict(zip("abcd", np.cumsum(np.random.default_rng(0).normal(size=(4, 600)), axis=0), strict=True))
    )
    found = []
    for jobs in 1, 2:
        with limit_jobs(jobs):
            model = fit(rows, rng := np.random.default_rng(1))
            found.append((model.to_json(), model.sampler()(80_000, rng).numbers.tolist()))
    assert found[0] == found[1]


def test_a_flying_time_follows_its_destination():
    rng = np.random.default_rng(0)
    usual, place = rng.lognormal(5, 0.6, 80), rng.integers(80, size=4000)
    draws = draws_like(table_of({"time": usual[place] * rng.lognormal(0, 0.05, 4000)}, {"place": place}))
    assert np.quantile(np.abs(np.log(draws.cells("time") / usual[draws.cells("place")])), 0.95) < 0.13
