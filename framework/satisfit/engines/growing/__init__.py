"""The one loop that decides which proposed constraints a rule states. A heuristic.

`selection` admits, replaces and prunes them by their `scoring` against a null model, which says how often
chance would break one. Its draws may be uniform, from a density, or shuffled rows. `rounds` repeats that with
fresh `drawing` and fresh offers.
"""

from satisfit.engines.growing.rounds import grow

__all__ = ["grow"]
