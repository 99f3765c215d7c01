import math
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import check_estimator

import satisfit
from satisfit.estimator import RuleDensity

CUBE = satisfit.cube(10)
VALID = CUBE[:, :3].all(axis=1) | ~CUBE[:, [0, 1, 5, 6]].any(axis=1)
ROWS = np.random.default_rng(0).choice(CUBE[VALID], 600)


@pytest.fixture(scope="module")
def fitted():
    return RuleDensity("dnf", random_state=0).fit(ROWS)


def test_it_scores_predicts_and_samples_the_rule(fitted):
    assert np.array_equal(fitted.predict(CUBE), VALID)
    assert np.exp(fitted.score_samples(CUBE)) == pytest.approx(VALID / VALID.sum())
    assert fitted.predict(fitted.sample(50, random_state=np.random.RandomState(0))).all()
    assert fitted.n_features_in_ == 10


def test_score_is_a_normalised_mixture_and_so_finite_outside_the_rule(fitted):
    inside, outside = (fitted.score(CUBE[rows][:1]) for rows in (VALID, ~VALID))
    assert outside == pytest.approx(math.log(0.001 / 1024))
    assert VALID.sum() * math.exp(inside) + (~VALID).sum() * math.exp(outside) == pytest.approx(1)


def test_a_clone_has_the_parameters_and_no_model(fitted):
    twin = clone(fitted)
    assert twin.get_params() == fitted.get_params()
    with pytest.raises(NotFittedError):
        twin.score(ROWS)


def test_a_fitted_estimator_crosses_to_another_process(fitted):
    assert np.array_equal(pickle.loads(pickle.dumps(fitted)).sample(9, 1), fitted.sample(9, 1))


def test_grid_search_finds_the_right_class_although_each_fold_holds_junk():
    rows = np.vstack([CUBE[~VALID][[100]], ROWS, CUBE[~VALID][[500]]])
    search = GridSearchCV(RuleDensity(random_state=0), {"concept_class": ["ltf", "dnf"]}, cv=2).fit(rows)
    assert np.isfinite(search.cv_results_["mean_test_score"]).all()
    assert search.best_params_ == {"concept_class": "dnf"}


def test_a_frame_comes_back_as_a_frame_and_an_unseen_category_scores_low():
    frame = pd.DataFrame({"size": ["s", "m", "l"], "boxed": [False, False, True]})
    estimator = RuleDensity("cnf", random_state=0).fit(frame, sample_weight=[100, 100, 100])
    assert list(estimator.feature_names_in_) == ["size", "boxed"]
    assert set(estimator.sample(50, 0).itertuples(index=False)) == set(frame.itertuples(index=False))
    assert estimator.score(pd.DataFrame({"boxed": [True], "size": ["xl"]})) == pytest.approx(
        math.log(0.001 / 6)
    )


def test_a_number_far_outside_the_histogram_scores_low_but_finite():
    estimator = RuleDensity("histogram", random_state=0).fit(np.random.default_rng(0).random((300, 2)))
    near, far, farther = (estimator.score(np.array([[0.5, value]])) for value in (0.5, 1e3, 1e9))
    assert -math.inf < farther < far < near


@pytest.mark.filterwarnings("ignore")
def test_it_passes_scikit_learns_own_checks(monkeypatch):
    """They fit it a hundred times, so here every table with the same columns gets the same model."""
    models = {}

    def learn_once(table, **options):
        key = (str(table.schema.to_json()), options["seed"])
        return models.get(key) or models.setdefault(key, satisfit.learn(table, **options))

    monkeypatch.setattr("satisfit.estimator.learn", learn_once)
    check_estimator(RuleDensity(random_state=0))
