"""A direct learner inside constraints: every draw is valid, and scores stay normalised."""

import itertools

import numpy as np
import pandas as pd
import pytest

import satisfit
from satisfit import BLANK, Constraint, EmptySetError, SatisfitError, Table, TooHardError
from satisfit.conditions import parse
from satisfit.distributions.constrained import Constrained
from satisfit.distributions.recoding import Recoding

RULES = """
total = net + tax
start <= end
net is a multiple of 5
tax is blank exactly when kind = gift
"""


def orders(count, seed=0):
    rng = np.random.default_rng(seed)
    kind, net = rng.choice(["sale", "gift", "loan"], count), 5 * rng.geometric(0.1, count)
    tax = np.where(kind == "gift", np.nan, np.round(net * rng.uniform(0, 0.2, count), 2))
    start = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 600, count), "D")
    end = start + pd.to_timedelta(rng.poisson(3, count), "D")
    total = np.round(net + np.nan_to_num(tax), 2)
    return pd.DataFrame({"kind": kind, "net": net, "tax": tax, "total": total, "start": start, "end": end})


def valid(rows):
    adds_up = rows.tax.isna() | np.isclose(rows.total, rows.net + rows.tax)
    return (
        adds_up & (rows.start <= rows.end) & (rows.net % 5 == 0) & (rows.tax.isna() == (rows.kind == "gift"))
    )


@pytest.fixture(scope="module", params=["cascade", "histogram"])
def model(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("orders")
    (folder / "known.rules").write_text(RULES)
    options = {"histogram.effort": 0.2} if request.param == "histogram" else {}
    learned = satisfit.learn(
        orders(1500), request.param, numeric=["net"], require=folder / "known.rules", seed=0, settings=options
    )
    learned.save(folder / "model.json")
    return satisfit.load(folder / "model.json")


def test_every_draw_is_valid_and_has_blanks_at_the_rate_of_the_data(model):
    draws = model.sample(4000, seed=1)
    assert valid(draws).all()
    assert model.predict(draws).all()
    assert draws.tax.isna().mean() == pytest.approx(1 / 3, abs=0.05)
    assert (draws.end - draws.start).dt.days.mean() == pytest.approx(3, abs=0.3)
    assert valid(model.sample(300, seed=1, even=True)).all()


def test_a_wrong_total_is_refused_with_its_reason_and_a_later_date_is_not(model):
    rows = orders(200, seed=1).dropna()
    later = rows.assign(start=rows.start + pd.Timedelta(days=900), end=rows.end + pd.Timedelta(days=900))
    assert model.score(later).accepted.mean() > 0.97
    scores = model.score(rows.assign(total=rows.total + 0.01)).to_frame()
    assert not scores.accepted.any()
    assert scores.reason.str.contains("total").all()
    assert scores.index.equals(rows.index)


@pytest.mark.parametrize(
    ("given", "test"),
    [
        ({"total": 57.5, "kind": "sale"}, "total == 57.5 and kind == 'sale'"),
        ({"end": "2024-06-01"}, "'2024-06-01' <= end <= '2024-06-01'"),
        (["net >= 100", "kind=gift"], "net >= 100 and kind == 'gift'"),
        ("tax is not blank and end > start", "tax == tax and end > start"),
    ],
)
def test_draws_meet_what_is_given(model, given, test):
    draws = model.sample(40, seed=2, given=given)
    assert valid(draws).all()
    assert len(draws.query(test)) == 40


@pytest.mark.parametrize("unknown", [["net"], ["tax"], ["total"], ["start"], ["net", "tax", "end"]])
def test_unknown_cells_are_completed_to_valid_rows(model, unknown):
    rows = orders(40, seed=2).dropna()
    rows = rows[model.predict(rows)]
    table = model.read(rows)
    for name in unknown:
        table.cells(name)[:] = np.nan
    assert np.isfinite(model.score_samples(table)).all()
    filled = model.complete(table, seed=0)
    assert valid(filled).all()
    known = [name for name in rows if name not in unknown]
    assert (filled[known].to_numpy() == rows[known].to_numpy()).all()


def test_an_impossible_value_is_refused(model):
    with pytest.raises(EmptySetError, match="net=-5"):
        model.sample(1, given={"net": -5})
    with pytest.raises(SatisfitError, match="not numeric"):
        model.count("net > 5")


@pytest.mark.parametrize("learner", ["cascade", "histogram"])
def test_scores_sum_to_one_and_partial_rows_to_their_completions(learner, tmp_path):
    rng = np.random.default_rng(0)
    a, b = rng.binomial(8, 0.5, 1500), rng.binomial(6, 0.3, 1500)
    rows = pd.DataFrame(
        {"a": a, "b": np.where(rng.random(1500) < 0.2, np.nan, b / 2), "c": a + b / 2, "big": a > 4}
    )
    (tmp_path / "known.rules").write_text("c = a + b\nbig exactly when a > 4\n")
    model = satisfit.learn(rows, learner, numeric=["a", "b", "c"], require=tmp_path / "known.rules", seed=0)
    grid = np.array(
        list(
            itertools.product(
                [0, 1], range(-2, 12), [BLANK, *np.arange(-10, 50) / 10], np.arange(-20, 160) / 10
            )
        )
    )
    every = Table.of(model.schema, grid[:, :1].astype(np.int16), grid[:, 1:])
    masses = np.exp(model.score_samples(every)) / np.where(grid[:, 2] == BLANK, 10, 100)
    assert masses.sum() == pytest.approx(1, abs=0.02)
    for name, value, cells in (("c", 5.0, 10), ("a", 3, 1), ("b", BLANK, 1), ("big", 1, 1)):
        partial = Table.unknown(model.schema, 1)
        partial.cells(name)[:] = value
        expected = masses[every.cells(name) == value].sum()
        assert np.exp(model.score_samples(partial))[0] / cells == pytest.approx(expected, rel=0.15)


def test_a_column_that_is_zero_or_a_formula_keeps_its_rate():
    rng = np.random.default_rng(0)
    gross = rng.lognormal(7, 0.4, 800).round(2)
    rows = pd.DataFrame({"gross": gross, "pension": (0.05 * gross * (rng.random(800) < 0.6)).round(2)})
    draws = satisfit.learn(rows, "cascade", seed=0).sample(3000, seed=0)
    assert ((draws.pension == 0) | np.isclose(draws.pension, 0.05 * draws.gross, atol=0.006)).all()
    assert (draws.pension > 0).mean() == pytest.approx((rows.pension > 0).mean(), abs=0.03)


def test_invalid_rows_are_refused_beside_numbers():
    rows = orders(400)
    invalid = rows[rows.kind == "loan"].head(30).assign(end=lambda some: some.start + pd.Timedelta(days=25))
    model = satisfit.learn(rows, "cascade", invalid=invalid, seed=0)
    assert not model.predict(invalid).any()
    assert model.predict(rows).mean() > 0.99


def test_a_condition_narrows_an_exact_count_and_its_draws():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"low": rng.integers(1, 7, 3000), "high": rng.integers(1, 7, 3000)}).query(
        "low <= high"
    )
    model = satisfit.learn(rows, "cnf", seed=0)
    count = model.count("high - low >= 3")
    assert (count, count.exact) == (6, True)
    draws = model.sample(6, given=["high - low >= 3"], unique=True, seed=0)
    assert len(draws.drop_duplicates().query("high - low >= 3")) == 6


def test_rows_that_lie_evenly_within_their_orders_come_back_as_that():
    every = pd.DataFrame(itertools.combinations(range(90), 3), columns=list("abc"))
    model = satisfit.learn(every.sample(1500, random_state=0), "histogram", numeric=list("abc"), seed=0)
    assert np.maximum(0, 1 / len(every) - np.exp(model.score_samples(every))).sum() < 0.03


def test_skewed_rows_under_a_budget_give_the_rule_and_valid_draws():
    rng = np.random.default_rng(0)
    costs = rng.integers(1, 10, 14)
    rows = (rng.random((12_000, 14)) < rng.uniform(0.15, 0.8, 14)).astype(int)
    budget = int(np.median(rows @ costs))
    model = satisfit.learn(
        rows[rows @ costs <= budget][:4000], "histogram", seed=0, settings={"histogram.effort": 0.3}
    )
    assert np.mean(model.sample(5000, seed=0) @ costs <= budget) > 0.99
    assert model.predict(rows[rows @ costs <= budget][4000:]).mean() > 0.99
    assert len(model.distribution.statements()) == 1


def test_a_level_that_does_not_exist_is_named_and_each_rule_is_printed_once():
    rng = np.random.default_rng(0)
    sick = rng.random(600) < 0.3
    rows = {"sick": sick, "approved": sick | (rng.random(600) < 0.5), "days": rng.integers(1, 6, 600)}
    model = satisfit.learn(pd.DataFrame(rows | {"pay": rng.normal(50, 9, 600)}), "histogram", seed=0)
    assert model.distribution.describe().count("sick requires approved") == 1
    with pytest.raises(satisfit.SatisfitError, match=r"no value '-5'.+values are '1'"):
        model.sample(1, given="days=-5")


def test_clauses_and_constants_are_found_beside_measurements():
    rng, count = np.random.default_rng(3), 2500
    rows = pd.DataFrame(
        {name: rng.random(count) < chance for name, chance in zip("abcd", (0.4, 0.5, 0.3, 0.7), strict=True)}
    )
    rows = rows.assign(on=True, size=rng.lognormal(2 + rows.d).round(1))[~(rows.a & ~rows.b & rows.c)]
    model = satisfit.learn(rows, "cascade", seed=0)
    assert model.count() == 14
    draws = model.sample(5000, seed=0)
    assert draws.on.all() and not (draws.a & ~draws.b & draws.c).any()


def kept_if_below(limit):
    """Draws of a number from 0 to 1, rejected from `limit` on."""
    even = satisfit.generate("histogram", 1, seed=0, pieces=1).distribution
    below = Constraint(parse(f"x1 < {limit}", even.schema))
    return Constrained(even, Recoding(even.schema, ()), (below,), None)


def test_a_distribution_whose_draws_are_hardly_ever_kept_is_refused():
    assert kept_if_below(0.009).normalised(np.random.default_rng(0), rough=True)
    with pytest.raises(TooHardError, match="hardly any"):
        kept_if_below(0.0045).normalised(np.random.default_rng(0), rough=True)


def test_an_estimated_normaliser_says_how_far_scores_may_be_off():
    held = kept_if_below(0.9).normalised(np.random.default_rng(0), rough=False)
    assert held.normaliser.share == pytest.approx(0.9, rel=0.01)
    assert "scores are estimates: within 1.00%, with 95% confidence" in held.outline()
