"""A scikit-learn density estimator. It needs the extra `sklearn`."""

import math
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np

from satisfit.api import learn, load
from satisfit.base.arrays import Bools, Floats
from satisfit.base.errors import SatisfitError
from satisfit.data.table import MISSING, Table
from satisfit.tables import library_of, read_table

try:
    from sklearn.base import BaseEstimator, DensityMixin
    from sklearn.utils.validation import check_array, check_is_fitted, validate_data
except ModuleNotFoundError as error:
    raise ImportError("satisfit.estimator needs scikit-learn. Install satisfit's extra 'sklearn'.") from error


class RuleDensity(DensityMixin, BaseEstimator):
    """`satisfit.learn` as an estimator. Its parameters are `learn`'s, with `random_state` for the seed.

    `outlier_share` affects `score` alone. After `fit`, `model_` is the `satisfit.Model`.
    """

    def __init__(
        self,
        concept_class: str = "auto",
        *,
        epsilon: float = 0.05,
        delta: float = 0.05,
        densifier: str | None = None,
        generator: str | None = None,
        counter: str | None = None,
        sq_learner: str | None = None,
        settings: Mapping[str, Any] | None = None,
        outlier_share: float = 0.001,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.concept_class = concept_class
        self.epsilon = epsilon
        self.delta = delta
        self.densifier = densifier
        self.generator = generator
        self.counter = counter
        self.sq_learner = sq_learner
        self.settings = settings
        self.outlier_share = outlier_share
        self.random_state = random_state

    def fit(self, X: Any, y: None = None, sample_weight: Any = None) -> Self:
        """Learn from valid rows, an array or a DataFrame. A weight is a number of copies."""
        options = self.get_params()
        if not 0 < options.pop("outlier_share") < 1:
            raise SatisfitError(f"outlier_share is {self.outlier_share}; it must lie between 0 and 1.")
        _require_matrix(X, fewest=2)
        table = read_table(X, weight=sample_weight)
        self.model_ = learn(table, seed=_seed(options.pop("random_state")), **options)
        validate_data(self, X, skip_check_array=True)
        numbers = np.ma.masked_invalid(table.numbers)
        self.centres_, spreads = numbers.mean(axis=0).filled(0), numbers.std(axis=0).filled(0)
        self.scales_ = np.where(spreads > 0, spreads, 1.0)
        return self

    def score_samples(self, X: Any) -> Floats:
        """Each row's log probability in nats: `-inf` where the model has no mass."""
        table = self._read(X)
        return self.model_.score_samples(table)

    def score(self, X: Any, y: None = None, sample_weight: Any = None) -> float:
        """The mean log probability under the model mixed with `outlier_share` of a broad background.

        One held-out row outside a rule would make the plain mean `-inf` for every candidate. Here it costs
        `-log(outlier_share)` nats more than under no rule at all, so a rule that is nearly right still wins.
        """
        table = self._read(X)
        inside = math.log1p(-self.outlier_share) + self.model_.score_samples(table)
        outside = math.log(self.outlier_share) + self._log_background(table)
        return float(np.average(np.logaddexp(inside, outside), weights=sample_weight))

    def predict(self, X: Any) -> Bools:
        """Which rows the rule accepts."""
        table = self._read(X)
        return self.model_.predict(table)

    def sample(self, n_samples: int = 1, random_state: int | np.random.RandomState | None = None) -> Any:
        """Independent draws: a DataFrame if it was fitted to one, else an array."""
        check_is_fitted(self)
        return self.model_.sample(n_samples, seed=_seed(random_state))

    def _read(self, X: Any) -> Table:
        check_is_fitted(self)
        width = _require_matrix(X, fewest=0)
        if width not in (None, self.n_features_in_, len(self.model_.schema.modelled)):
            raise SatisfitError(
                f"X has {width} features, but {type(self).__name__} is expecting {self.n_features_in_} "
                "features as input."
            )
        return self.model_.read(X)

    def _log_background(self, table: Table) -> Floats:
        """Uniform in discrete columns and Cauchy in numeric ones. An unseen value is as any other."""
        filled = (table.codes != MISSING) | table.faulty()[:, None]
        discrete = filled @ np.log([len(column.levels) for column in table.schema.discrete])
        numbers = np.where(np.isfinite(table.numbers), table.numbers, np.nan)
        distances = np.hypot(1, (numbers - self.centres_) / self.scales_)
        return -discrete - np.nansum(np.log(np.pi * self.scales_) + 2 * np.log(distances), axis=1)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.string = True
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """A copy, such as joblib sends between processes, carries the model as its JSON file."""
        state = dict(super().__getstate__())
        if "model_" in state:
            with tempfile.TemporaryDirectory() as folder:
                self.model_.save(path := Path(folder, "model.json"))
                state["model_"] = path.read_bytes()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "model_" in state:
            with tempfile.TemporaryDirectory() as folder:
                (path := Path(folder, "model.json")).write_bytes(state["model_"])
                self.model_ = load(path)


def _require_matrix(X: Any, fewest: int) -> int | None:
    """The width of an array, after scikit-learn's checks in its own words. Named columns match by name."""
    if not hasattr(X, "shape") or library_of(X) or getattr(getattr(X, "dtype", None), "names", None):
        return None
    try:
        checked = check_array(
            X, accept_sparse=True, dtype=None, ensure_all_finite=False, ensure_min_samples=fewest
        )
    except ValueError as error:
        raise SatisfitError(str(error)) from None
    return checked.shape[1]


def _seed(random_state: int | np.random.RandomState | None) -> int | None:
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    return random_state
