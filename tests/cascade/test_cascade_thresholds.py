"""Data on either side of the numbers that decide what a cascade learns."""

import numpy as np
import pytest

from satisfit import Column, Schema, Table
from satisfit_plugins.cascade.learning.formulas import exact_formulas
from satisfit_plugins.cascade.learning.learner import fit
from satisfit_plugins.cascade.learning.margins import fit_numbers


@pytest.mark.parametrize(("paid_in_full", "found"), [(3, False), (6, True)])
def test_a_formula_has_to_give_several_rows_exactly(paid_in_full, found):
    rng = np.random.default_rng(0)
    bill, paid = rng.uniform(100, 90_000, (2, 500)).round(2)
    paid[:paid_in_full] = bill[:paid_in_full]
    margin = fit_numbers(Column("paid", "real", (), decimals=2), paid, np.ones(500))
    assert bool(exact_formulas(margin, paid, {"bill": bill}, rng)) == found


@pytest.mark.parametrize(("strays", "last"), [(0.01, True), (0.035, False)])
def test_a_label_is_drawn_after_two_numbers_if_they_nearly_fix_it(strays, last):
    rng = np.random.default_rng(0)
    points = rng.uniform(0, 100, (2000, 2)).round(2)
    side = (points.sum(axis=1) > 100) ^ (rng.random(2000) < strays)
    columns = (Column("side"), *(Column(name, "real", (), decimals=2) for name in "xy"))
    model = fit(Table.of(Schema(columns), side[:, None].astype(np.int16), points), rng, quick=True)
    assert (model.stages[-1].column.name == "side") == last
