"""A model holds no list of the user's rows, valid or invalid, unless asked to."""

import json
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import satisfit
from satisfit import BLANK, Distribution, Table
from satisfit.conditions import columns_of, holds
from satisfit.data.schema import Column, Schema
from satisfit.learning.context import Entrant
from satisfit.learning.exclusions import exclusions
from satisfit.learning.records import without_lists

SIZES = {"first": 25, "last": 30, "city": 8, "sex": 2, "diagnosis": 6}
PEOPLE = pd.DataFrame(np.random.default_rng(0).integers(0, [*SIZES.values()], (100, 5)), columns=[*SIZES])
PEOPLE = PEOPLE.map("v{}".format)


def learned(concept_class, **options):
    return satisfit.learn(pd.concat([PEOPLE] * 3), concept_class, categorical=[*SIZES], seed=0, **options)


def copied(model):
    real = set(map(tuple, PEOPLE.to_numpy()))
    return np.mean([tuple(row) in real for row in model.sample(1000, seed=0).to_numpy()])


@pytest.mark.parametrize("concept_class", ["auto", "junta", "tree", "dnf", "histogram"])
def test_no_class_lists_the_people(concept_class):
    model = learned(concept_class)
    assert copied(model) <= 0.05
    assert len(model.describe().splitlines()) < 30
    assert model.verdict == "rejected"
    assert model.report["records_withheld"] == 100
    assert "--keep-records" in model.summary()


def test_the_list_can_be_asked_for():
    model = learned("junta", keep_records=True)
    assert (model.count(), copied(model), model.report["records_withheld"]) == (100, 1, 0)


def test_a_short_list_is_kept():
    rows = pd.concat([PEOPLE[:15]] * 20)
    assert satisfit.learn(rows, "junta", categorical=[*SIZES], seed=0).count() == 15


def test_a_rule_that_compresses_its_rows_is_kept_though_it_accepts_only_those():
    rows = np.hstack([np.eye(6, dtype=int)[np.indices((6, 6, 6)).reshape(3, -1)[k]] for k in range(3)])
    model = satisfit.learn(np.tile(rows, (3, 1)), "cnf", seed=0)
    assert (model.count(), model.report["records_withheld"]) == (216, 0)


@dataclass
class Copier(Distribution):
    """A stranger's density: the rows themselves, and a little of everything."""

    rows: Table

    kind = describe = sampler = to_json = from_json = None

    def log_prob(self, table):
        known = np.isin(table.keys(), self.rows.keys())
        return np.log(0.9 * known / len(self.rows) + 0.1 / self.rows.schema.space.size)

    def description_length(self):
        return len(self.rows)


def test_a_density_that_can_only_copy_is_given_shuffled_columns():
    table = satisfit.read_table(PEOPLE, categorical=[*SIZES])
    (kept,) = without_lists(lambda rows: [Entrant(Copier(rows), "copier", "direct")], table, 0)
    assert np.exp(kept.distribution.log_prob(table)).sum() < 0.05


@dataclass
class Peaked(Copier):
    """It gives its rows this much `mass`, and each other row less than one of those by the factor `fall`."""

    mass: float
    fall: float
    length: float

    def log_prob(self, table):
        return np.log(
            self.mass / len(self.rows) / np.where(np.isin(table.keys(), self.rows.keys()), 1, self.fall)
        )

    def description_length(self):
        return self.length


def survives(table, mass, fall):
    """Whether a long density is kept, where a short one is found in any other rows."""
    long = Entrant(Peaked(table, mass, fall, 5000), "long", "direct")
    short = Entrant(Peaked(table, 0.01, 1, 10), "short", "direct")
    return without_lists(lambda rows: [long if rows is table else short], table, 0)[0] is long


def test_rows_are_records_if_they_stand_out_steeply_among_many_possible_ones():
    people = satisfit.read_table(PEOPLE, categorical=[*SIZES])
    assert survives(people, 0.9, fall=70) and not survives(people, 0.9, fall=140)
    for values, kept in ((10, True), (13, False)):
        rows = pd.DataFrame(np.random.default_rng(0).integers(values, size=(100, 3)), columns=[*"abc"])
        table = satisfit.read_table(rows.drop_duplicates().map("v{}".format), categorical=[*"abc"])
        assert survives(table, 0.9, fall=1000) == kept


@pytest.mark.parametrize(
    ("weights", "mass", "kept"),
    [
        ([3] * 100, 0.05, False),
        ([3] * 100, 0.03, True),
        ([1.3] * 100, 0.05, False),
        ([1.1] * 100, 0.05, True),
        ([1] * 20 + [3] * 80, 0.05, False),
        ([1] * 30 + [3] * 70, 0.05, True),
    ],
    ids=["copies", "hardly copies", "repeats", "hardly any repeats", "few new rows", "new rows still come"],
)
def test_a_density_gives_way_if_repeats_of_a_closed_set_of_rows_paid_for_it(weights, mass, kept):
    table = replace(satisfit.read_table(PEOPLE, categorical=[*SIZES]), weights=np.array(weights, float))
    assert survives(table, mass, fall=1) == kept


@pytest.mark.parametrize("concept_class", ["ltf", "histogram"])
def test_many_invalid_rows_are_refused_but_not_stored(concept_class, tmp_path):
    rows = np.random.default_rng(0).integers(0, 2, (2600, 24))
    wrong = (rows[:, 0] == rows[:, 1]) & (rows[:, 2] != rows[:, 3]) & (rows[:, 4] == rows[:, 5])
    options = {"histogram.effort": 0.1} if concept_class == "histogram" else {}
    model = satisfit.learn(rows[~wrong][:1000], concept_class, invalid=rows[wrong], seed=0, settings=options)
    assert not model.predict(rows[wrong]).any()
    assert model.predict(rows[~wrong][1000:]).mean() > 0.93
    assert (
        max(
            len(columns_of(one.condition)) for one in model.distribution.statements() if one.kind == "invalid"
        )
        <= 16
    )
    model.save(tmp_path / "model.json")
    assert '"except"' not in json.dumps(json.loads((tmp_path / "model.json").read_text()))


@settings(deadline=None, derandomize=True, max_examples=25)
@given(st.integers(0, 2**32 - 1), st.integers(1, 60))
def test_patterns_part_the_invalid_rows_from_the_valid_ones(seed, count):
    rng = np.random.default_rng(seed)
    columns = (Column("a"), Column("b", "categorical", ("", "x", "y")), Column("c", "real", (), blanks=True))
    numbers = rng.choice([BLANK, *np.arange(-20, 20) / 10], (200, 1))
    table = Table.of(Schema(columns), rng.integers(0, [2, 3], (200, 2)).astype(np.int16), numbers).distinct()
    table = table[rng.permutation(len(table))]
    found = exclusions(table[count:], table[:count])
    obeyed = np.all([holds(constraint.condition, table) for constraint in found], axis=0)
    assert obeyed.tolist() == [place >= count for place in range(len(table))]


def test_readings_that_follow_a_time_series_keep_their_relations():
    rng, count = np.random.default_rng(0), 3000
    busy = np.repeat(rng.random(count // 100) < 0.4, 100)
    warmth = 20 + np.cumsum(rng.normal(size=count)) / 50
    rows = pd.DataFrame({"at": pd.date_range("2024-02-01", periods=count, freq="min"), "busy": busy})
    rows = rows.assign(light=400 * busy + rng.gamma(2, 20, count), warmth=warmth)
    rows = rows.assign(
        **{f"ratio{k}": 1e-9 * (np.sin(warmth * k) + rng.normal(size=count) / 99) for k in (1, 2, 3)}
    )
    draws = satisfit.learn(rows, seed=0).sample(2000, seed=0)
    assert draws.light.corr(draws.busy) > 0.95
    assert draws.warmth.corr(draws.ratio1) == pytest.approx(rows.warmth.corr(rows.ratio1), abs=0.1)
