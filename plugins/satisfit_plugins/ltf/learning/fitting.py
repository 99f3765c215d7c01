"""What the default densifier and SQ learner share."""

from dataclasses import dataclass

from satisfit import Bools, Oracle, Space, TooHardError
from satisfit_plugins.ltf.learning.cut import Cut, fine_cut
from satisfit_plugins.ltf.learning.edge import Edge
from satisfit_plugins.ltf.learning.newton import (
    DENSE_JUNK,
    NO_JUNK,
    SOME_JUNK,
    WIDEST,
    Penalty,
    anneal,
    fine_width,
)

MOST_BITS = 4096
MANY_BITS = 300
"""Past this, a fit takes seconds, and those that are unlikely to help are left out."""


@dataclass(frozen=True)
class Hint:
    """What the densifier tells the SQ learner: where its fit stopped."""

    edge: Edge
    width: float


def check_width(space: Space) -> None:
    if space.n > MOST_BITS:
        raise TooHardError(
            f"the table has {space.n:,} bits, and halfspaces are learned on at most {MOST_BITS:,}. "
            "Leave columns out with --drop."
        )


def sharp_fit(edge: Edge, oracle: Oracle, space: Space, start: float, free: Bools) -> Cut:
    """The likeliest of three fits: to all the rows, with a little junk, and with so much that it shows."""
    stop = min(start, fine_width(oracle, free))

    def fit(edge: Edge, penalty: Penalty, start: float, stop: float) -> Cut:
        return fine_cut(anneal(edge, oracle, penalty, start=start, stop=stop, free=free), oracle, space)

    best = fit(edge, NO_JUNK, max(stop, start / 2), stop)
    if free.sum() > MANY_BITS and best.is_clean(oracle.rows, stop):
        return best
    best = min(best, fit(edge, SOME_JUNK, start, stop / 2), key=lambda cut: cut.loss)
    if best.rejected > stop or not best.is_clean(oracle.rows, stop):
        best = min(best, fit(best.edge, DENSE_JUNK, max(start, WIDEST / 3), stop), key=lambda cut: cut.loss)
    return best
