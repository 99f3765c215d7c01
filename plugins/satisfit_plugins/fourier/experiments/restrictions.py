"""Random restrictions, and the true decision-tree depth of what they leave."""

from functools import lru_cache

import numpy as np

from satisfit import Bits, Bools, Ints, Rng, Space, TooHardError, batches
from satisfit.engines.bits import pack_integers, unpack_integer
from satisfit_plugins.fourier.functions.circuit import Circuit
from satisfit_plugins.fourier.transform import coefficients_of, variables_of
from satisfit_plugins.fourier.uncertainty import amount

_SUBCUBE_LIMIT = 12
_MAX_FREE = 22
_MAX_ENTRIES = 1 << 31


def decision_tree_depth(table: Bools, cap: int | None = None) -> int:
    """The least depth of any decision tree for a truth table, or `cap` if that is smaller.

    The degree is a lower bound and the number of relevant variables an upper one. Where they differ, dynamic
    programming over all 3^n subcubes decides; past 12 variables, each is first tried as the root.
    """
    if table.all() or not table.any():
        return 0
    sets = np.flatnonzero(coefficients_of(table))
    degree, relevant = int(np.bitwise_count(sets).max()), int(np.bitwise_or.reduce(sets))
    best = relevant.bit_count() if cap is None else min(cap, relevant.bit_count())
    if degree >= best:
        return best
    n = variables_of(len(table))
    grid = table.reshape((2,) * n)[tuple(slice(None) if relevant >> bit & 1 else 0 for bit in range(n)[::-1])]
    if grid.ndim <= _SUBCUBE_LIMIT:
        return min(best, _depth_over_subcubes(grid.tobytes()))
    for root in range(grid.ndim):
        deeper = 0
        for value in (0, 1):
            if deeper < best - 1:
                deeper = max(deeper, decision_tree_depth(grid.take(value, root).ravel(), best - 1))
        if (best := deeper + 1) == degree:
            break
    return best


@lru_cache(maxsize=4096)
def _depth_over_subcubes(table: bytes) -> int:
    """Along each axis, 0 and 1 fix a variable and 2 leaves it free."""
    n = variables_of(len(table))
    seen = np.frombuffer(table, np.uint8) + np.uint8(1)
    for axis in range(n):
        halves = seen.reshape(3**axis, 2, -1)
        seen = np.concatenate([halves, halves[:, :1] | halves[:, 1:]], axis=1)
    solved, depth = seen.ravel() != 3, 0
    while not solved[-1]:
        before, solved, depth = solved, solved.copy(), depth + 1
        for axis in range(n):
            thirds = before.reshape(3**axis, 3, -1)
            solved.reshape(thirds.shape)[:, 2] |= thirds[:, 0] & thirds[:, 1]
    return depth


def restricted_depths(circuit: Circuit, rho: float, trials: int, cap: int, rng: Rng) -> Ints:
    """`decision_tree_depth` under `trials` restrictions, each leaving a variable free with chance `rho`."""
    depths = np.zeros(trials, np.int64)
    support = np.array(circuit.support, np.intp)
    for batch in batches(trials, circuit.n + circuit.size // 8):
        rows = Space.cube(circuit.n).draw(batch.stop - batch.start, rng)
        live = _live_variables(circuit, rows[:, support], rng.random((len(rows), len(support))) < rho)
        counts = live.sum(axis=1)
        entries = sum(1 << count for count in counts.tolist()) * trials // len(rows)
        if counts.max() > _MAX_FREE or entries > _MAX_ENTRIES:
            raise TooHardError(
                f"at rho={rho:.3g} a restriction leaves up to {counts.max()} live variables, and the "
                f"tables have {amount(entries)} entries; the limits are {_MAX_FREE} and "
                f"{amount(_MAX_ENTRIES)}. Lower --rho or --trials."
            )
        for trial in np.flatnonzero(counts):
            table = circuit.table(tuple(support[live[trial]].tolist()), rows[trial])
            depths[batch.start + trial] = decision_tree_depth(table, cap)
    return depths


def _live_variables(circuit: Circuit, values: Bits, free: Bools) -> Bools:
    """For each restriction, the free variables that reach the output through gates that are still open."""
    lanes, everywhere = len(values), (1 << len(values)) - 1
    ones, stars = (dict(zip(circuit.support, pack_integers(part), strict=True)) for part in (values, free))
    zeros = {bit: word ^ everywhere for bit, word in ones.items()}
    # Gates are monotone in the literals, so the two extremes bound every way to fill in the free ones.
    cleared = [{bit: word & ~stars[bit] for bit, word in side.items()} for side in (ones, zeros)]
    raised = [{bit: word | stars[bit] for bit, word in side.items()} for side in (ones, zeros)]
    least, most = (circuit.run(high, low, lanes) for high, low in (cleared, raised))
    feeds_output, reached = [0] * (circuit.size - 1) + [everywhere], dict.fromkeys(circuit.support, 0)
    for number in reversed(range(circuit.size)):
        still_open = feeds_output[number] & (least[number] ^ most[number])
        for wire in circuit.gates[number].inputs:
            if isinstance(wire, int):
                feeds_output[wire] |= still_open
            else:
                reached[wire.bit] |= still_open
    columns = np.array([unpack_integer(word, lanes) for word in reached.values()], bool)
    return free & columns.reshape(-1, lanes).T
