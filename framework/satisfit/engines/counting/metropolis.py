"""The Metropolis chain on `Gates`, compiled. Its law is the space's, times `exp(-beta * energy)`.

A move gives one column another value, or two columns of one constraint each other's values, or any values.
Swaps keep all-different and equal sums intact, where every single change breaks them.
"""

import numpy as np

from satisfit.base.arrays import Floats, Ints
from satisfit.engines.compiling import compiled
from satisfit.engines.counting.gates import NONE, Gates

_SINGLES, _SWAPS = 0.3, 0.6
_GOLDEN, _MIX_1, _MIX_2 = map(np.uint64, (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB))


def _uniform(counter: np.uint64) -> float:
    """SplitMix64."""
    mixed = (counter ^ (counter >> np.uint64(30))) * _MIX_1
    mixed = (mixed ^ (mixed >> np.uint64(27))) * _MIX_2
    return np.int64((mixed ^ (mixed >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


def walk(
    gates: Gates, states: Ints, beta: float, moves: int, visits: int, counter: np.uint64, energies: Floats
) -> int:
    """Move each state in place, write its energy, and return the moves made.

    With `visits`, a valid state goes on until it has been valid that many times more, and stays as it was if
    that takes over `moves`. The valid states that a chain visits are uniform in the limit, whatever `beta`.
    """
    parents, depths = gates.parents, np.ones(len(gates.parents), np.int64)
    for child in np.flatnonzero(parents != NONE).tolist():
        depths[child] += depths[parents[child]]
    log = np.zeros((4 * depths.max() * np.diff(gates.entry_starts).max(), 3), np.int64)
    room = np.zeros_like(depths), np.zeros_like(depths), np.zeros(states.shape[1], states.dtype), log
    return int(_compiled_walk(gates, states, beta, moves, visits, counter, energies, room))


def _walk(
    gates: Gates,
    states: Ints,
    beta: float,
    moves: int,
    visits: int,
    counter: np.uint64,
    energies: Floats,
    room: tuple[Ints, Ints, Ints, Ints],
) -> int:
    """Plain loops only: numba takes seconds to compile a slice's assignment or an array's method."""
    starts, _, log_chances, labels, twins, entry_starts, entry_gates, entry_weights = gates[:8]
    lows, highs, masks, parents, prices, scope_starts, scope_columns = gates[8:]
    # The log has what a move has overwritten, in case it is refused: gate, total and gap.
    totals, gaps, state, log = room
    width, made = states.shape[1], 0

    def gap(gate: int, total: int) -> int:
        kept = total & masks[gate]
        return max(0, max(lows[gate] - kept, kept - highs[gate]))

    for walker in range(len(states)):
        broken, seen = 0, 0
        for column in range(width):
            state[column] = states[walker, column]
        for gate in range(len(lows)):
            totals[gate] = 0
        for option in state:
            for entry in range(entry_starts[option], entry_starts[option + 1]):
                totals[entry_gates[entry]] += entry_weights[entry]
        for gate in range(len(lows) - 1, -1, -1):
            gaps[gate] = gap(gate, totals[gate])
            if parents[gate] == NONE:
                broken += gaps[gate] > 0
            else:
                totals[parents[gate]] += gaps[gate] == 0
        for _ in range(moves):
            made += 1
            kind, first = uniform(counter), uniform(counter + _GOLDEN)
            second = uniform(counter + _GOLDEN + _GOLDEN)
            counter += np.uint64(3) * _GOLDEN
            if kind < _SINGLES:
                a = b = int(first * width)
                new_a = starts[a] + int(second * (starts[a + 1] - starts[a] - 1))
                new_a = new_b = new_a + (new_a >= state[a])
            else:
                place = first * (len(scope_starts) - 1)
                begin = scope_starts[int(place)]
                size = scope_starts[int(place) + 1] - begin
                a, b = scope_columns[begin + int(place % 1 * size)], scope_columns[begin + int(second * size)]
                if kind < _SINGLES + _SWAPS:
                    new_a, new_b = twins[a, labels[state[b]]], twins[b, labels[state[a]]]
                else:
                    place = second * size % 1 * (starts[a + 1] - starts[a])
                    new_a = starts[a] + int(place)
                    new_b = starts[b] + int(place % 1 * (starts[b + 1] - starts[b]))
            old_a, old_b = state[a], state[b]
            if min(new_a, new_b) != NONE and new_a != old_a:
                changes, logged, rise, more, odds = (old_a, new_a, old_b, new_b), 0, 0.0, 0, 0.0
                for at in range(2 if a == b else 4):
                    option, sign = changes[at], 2 * (at & 1) - 1
                    odds += sign * log_chances[option]
                    for entry in range(entry_starts[option], entry_starts[option + 1]):
                        gate, step = entry_gates[entry], sign * entry_weights[entry]
                        while True:
                            log[logged, 0], log[logged, 1], log[logged, 2] = gate, totals[gate], gaps[gate]
                            logged += 1
                            totals[gate] += step
                            before, after = gaps[gate], gap(gate, totals[gate])
                            gaps[gate], step = after, int(after == 0) - int(before == 0)
                            if parents[gate] == NONE:
                                rise, more = rise + prices[gate] * (after - before), more - step
                                break
                            if step == 0:
                                break
                            gate = parents[gate]
                odds = odds - beta * rise if broken or more else odds
                counter += _GOLDEN
                if odds >= 0 or (odds > -37 and uniform(counter - _GOLDEN) < np.exp(odds)):
                    state[b], broken = new_b, broken + more
                    state[a] = new_a
                else:
                    for at in range(logged - 1, -1, -1):
                        totals[log[at, 0]], gaps[log[at, 0]] = log[at, 1], log[at, 2]
            seen += broken == 0
            if seen == visits > 0:
                break
        if seen >= visits:
            energies[walker] = 0.0
            for column in range(width):
                states[walker, column] = state[column]
            for gate in range(len(lows)):
                energies[walker] += prices[gate] * gaps[gate]
    return made


uniform = compiled(_uniform, inline="always")
_compiled_walk = compiled(_walk, error_model="numpy")
