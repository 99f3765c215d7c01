"""The densifiers. Each g holds the parities found and every cell of the table that some row falls in."""

from collections.abc import Iterator, Sequence

import numpy as np

from satisfit import Bits, Candidate, SatisfitError, Task, TooHardError
from satisfit.engines.correlations import largest_coefficients, level_cost, noise_floor
from satisfit.engines.gf2 import holds
from satisfit.engines.parities import exact_parities, noisy_parities
from satisfit.expression import Parity
from satisfit_plugins.junta.cells import MOST_BITS
from satisfit_plugins.junta.columns import ColumnSearch
from satisfit_plugins.junta.rule import Junta

_SEARCH_CELLS = 20_000_000
_FEWEST_ROWS, _MOST_ROWS = 6_000, 100_000
_LIGHT_EFFORT = 6
_MOST_SETS = 2_000


def _searched_rows(task: Task) -> Bits:
    return task.sample.copies(int(np.clip(_SEARCH_CELLS // task.space.n, _FEWEST_ROWS, _MOST_ROWS)), task.rng)


def _candidate(
    task: Task, bits: Sequence[int], parities: Sequence[Parity], label: str
) -> Iterator[Candidate]:
    if bits or parities:
        cells = task.sample.rows[:, list(bits)][holds(parities, task.sample.rows)]
        yield Candidate(Junta.of(task.space.n, bits, cells, parities), final=not bits, label=label)


def _hull(task: Task) -> tuple[Parity, ...]:
    return exact_parities(task.sample.rows, task.sample.total, np.flatnonzero(task.space.group_of < 0))


def _bits_of(parities: Sequence[Parity]) -> set[int]:
    return {bit for parity in parities for bit in parity.bits}


def affine_hull(task: Task) -> Iterator[Candidate]:
    """Yield every parity that all the rows satisfy, by elimination over GF(2). A junk row can hide one.

    For a system of parities, n + k rows give the exact target except with probability 2**(1 - k).
    """
    yield Candidate(Junta.of(task.space.n, parities=_hull(task)), final=True, label="hull")


def search_junta(task: Task, *, attempts: int = 24, work: float = 2e10) -> Iterator[Candidate]:
    """Find parities, and then a table among the rows that satisfy them. A heuristic.

    A narrow parity with exceptions may be junk or part of a table, so both readings are candidates. A noisy
    parity gets `attempts` tries, and a level of Fourier coefficients `work` multiplications.
    """
    start = task.start if isinstance(task.start, Junta) else Junta.of(task.space.n)
    if task.quick or start.variables:
        attempts, work = -(-attempts // _LIGHT_EFFORT), work / _LIGHT_EFFORT
    rows = _searched_rows(task)
    task.progress("looking for parities")
    exact = _hull(task)
    ungrouped = np.flatnonzero(task.space.group_of < 0)
    noisy = noisy_parities(rows, ungrouped, exact, start.parities, attempts, task.rng)
    readings = {"noisy": noisy} if len(noisy) > len(exact) else {}
    if not readings or len(_bits_of(noisy) - _bits_of(exact)) <= MOST_BITS:
        readings["clean"] = exact
    for label, parities in readings.items():
        task.progress("looking for the relevant columns")
        search = ColumnSearch(rows[holds(parities, rows)], task.space, parities)
        if not search.skewed():
            columns = search.run(start.bits, work, task.quick)
            yield from _candidate(task, search.bits(columns), parities, label)
        elif label == "clean":
            yield from _candidate(task, (), parities, label)


def search_levels(task: Task, *, r: int = 4, work: float = 1e12) -> Iterator[Candidate]:
    """Find the variables of an `r`-junta by estimating its coefficients level by level (Observation 3.4).

    A nonzero coefficient reads only relevant variables (Fact 3.3), and on positive rows it is at least
    2**-r (Observation 3.2). So with 8 * 4**r * ln(2 * r * n**r / delta) rows the variables are exact, except
    with probability `task.delta`. With fewer, the threshold rises to keep irrelevant variables out.

    The search ends once it has `r` variables. A level that needs over `work` multiplications is refused.
    """
    if not 1 <= r <= MOST_BITS:
        raise SatisfitError(f"r is {r}; give the number of relevant columns, from 1 to {MOST_BITS}")
    rows, n = _searched_rows(task), task.space.n
    found = set(task.start.variables if isinstance(task.start, Junta) else ())
    for level in range(1, min(r, n) + 1):
        if len(found) >= r:
            break
        if (cost := level_cost(n, level, len(rows))) > work:
            raise TooHardError(
                f"after level {level - 1} the Fourier search has {len(found)} of r={r} variables, and level "
                f"{level} needs {cost:.1e} multiplications, over the limit of {work:.1e}. Use the default "
                "densifier, 'junta-search', or lower --set densifier.r, or raise --set densifier.work."
            )
        task.progress(f"estimating the coefficients of level {level}")
        floor = max(2.0**-r / 2, noise_floor(n, level, len(rows), task.delta / r))
        weights = np.full(len(rows), 1 / len(rows))
        for bits, _ in largest_coefficients(rows, weights, level, keep=_MOST_SETS, floor=floor):
            if len(found.union(bits)) <= r:
                found.update(bits)
    yield from _candidate(task, sorted(found), (), "levels")
