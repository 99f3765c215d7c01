"""How real a model's draws look, and whether they copy its rows. Measurements, which prove nothing."""

from dataclasses import dataclass

import numpy as np

from satisfit.base.arrays import Bits, Floats
from satisfit.data.table import Table
from satisfit.judging.critics import View

LEAST_HELD_OUT = 30
"""On fewer rows, the standard error of an AUC is over 0.05."""
_PROBES, _WORK = 600, 1_500_000_000
"""The draws whose nearest row is sought, and the multiplications that this may take."""


@dataclass(frozen=True)
class Realism:
    auc: float
    """The chance that the critics' vote ranks a held-out row above a draw. A better classifier gets more."""
    copied: float
    """The share of draws that equal a row which the model was fitted to."""
    copied_by_real: float
    """The same share of held-out rows."""
    nearer: float
    """The chance that a draw is nearer to the fitted rows than a held-out row is. Copying raises it."""

    @classmethod
    def measure(
        cls, real: Floats, drawn: Floats, training: Table, seen: View, test: View, draws: View
    ) -> "Realism":
        """`real` and `drawn` are the critics' votes on `test` and `draws`. `seen` is of `training`."""
        auc = _above(real, test.table.weights, drawn)
        known = training.keys()
        copied = [
            float(np.average(np.isin(view.table.keys(), known), weights=view.table.weights))
            for view in (draws, test)
        ]
        rows = seen.bits[: _WORK // (2 * _PROBES * seen.bits.shape[1])]
        far, near = (_distances(view.bits[:_PROBES], rows) for view in (test, draws))
        nearer = _above(far, test.table.weights[:_PROBES], near)
        return cls(auc, copied[0], copied[1], nearer)


def _above(values: Floats, weights: Floats, others: Floats) -> float:
    """The chance that one of the values exceeds one of the others. A tie counts half."""
    others = np.sort(others)
    places = np.searchsorted(others, values, "left") + np.searchsorted(others, values, "right")
    return float(np.average(places, weights=weights)) / (2 * len(others))


def _distances(probes: Bits, rows: Bits) -> Floats:
    """The features in which each probe differs from the nearest of the rows."""
    signs = rows.astype(np.float32) * 2 - 1
    return np.asarray(rows.shape[1] - ((probes.astype(np.float32) * 2 - 1) @ signs.T).max(axis=1), float) / 2
