"""Columns that never hold the same value: the edges of a graph, stated as its maximal cliques."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice

import numpy as np

from satisfit import Bools, Constraint, Contrast, Floats, Ints, Rng, Table, log_choose
from satisfit.conditions import Distinct, Value, holds, values
from satisfit_plugins.structure.rows import sample

_MOST_COLUMNS, _MOST_ROWS, _COMPARISONS = 800, 20_000, 300_000_000
_MOST_CLIQUES, _NEAR_ROWS = 2000, 3000
_LARGE = 5
"""From this size on, a clique vouches for an edge that a few rows break."""
_SHARED = 4
"""An edge may draw on so many times its own evidence, since a clique's edges are judged together."""


@dataclass(frozen=True)
class _Graph:
    rows: Table
    places: Ints
    chance: Floats
    """For two columns, the rows in which they would be equal if they were independent."""
    loose: Bools
    """Few enough rows break the edge for them to be junk."""
    firm: Bools
    """And no more than break the typical edge."""


def propose(contrast: Contrast) -> Iterator[Constraint]:
    """Cliques that cover the edges.

    Other edges can make two columns differ in all but a few rows, which looks like an edge and some junk.
    So an edge that more rows break than is usual waits for a round, to be judged beside the others.
    """
    for graph in contrast.once(_search):
        waiting = graph.loose.copy()
        large = (clique for clique in _cover(graph.loose, graph.loose) if len(clique) >= _LARGE)
        yield from _constraints(large, graph, waiting, contrast)
        yield from _constraints(_cover(graph.firm, graph.firm & waiting), graph, waiting, contrast)
        if contrast.constraints or contrast.reference != "uniform":
            late = chain(np.argwhere(np.triu(waiting)).tolist(), _cover(graph.loose, waiting.copy()))
            yield from _constraints(late, graph, waiting, contrast)


def _search(contrast: Contrast) -> Iterator[_Graph]:
    columns = contrast.schema.discrete
    holders = Counter(level for c in columns if c.kind != "boolean" for level in c.levels if level)
    shared = {level: at for at, level in enumerate(level for level, count in holders.items() if count > 1)}
    sharing = (c.kind != "boolean" and sum(level in shared for level in c.levels) >= 2 for c in columns)
    places = [place for place, own in enumerate(sharing) if own]
    if len(places) > _MOST_COLUMNS:
        contrast.skipped(f"columns that differ: {len(places) - _MOST_COLUMNS:,} of {len(places):,} columns")
    places = places[:_MOST_COLUMNS]
    if len(places) < 2:
        return
    rows = sample(contrast.rows, min(_MOST_ROWS, 2 * _COMPARISONS // len(places) ** 2), contrast.rng)
    labels = np.empty((len(places), len(rows)), np.int32)
    counts = np.empty((len(places), len(shared)))
    for at, place in enumerate(places):
        by_code = np.array([shared.get(level, -1 - at) for level in columns[place].levels])
        labels[at] = by_code[rows.codes[:, place]]
        counts[at] = np.bincount(labels[at][labels[at] >= 0], minlength=len(shared))
    equal = np.zeros((len(places), len(places)))
    for at in range(len(places)):
        equal[at, at:] = equal[at:, at] = np.count_nonzero(labels[at:] == labels[at], axis=1)
    chance = counts @ counts.T / max(1, len(rows))
    loose = (chance > 0) & contrast.policy.nearly_holds(equal, len(rows), _SHARED * chance)
    np.fill_diagonal(loose, False)
    if contrast.reference != "uniform":
        numbers = cache(lambda at: values(Value(columns[places[at]].name), rows[:_NEAR_ROWS]))
        for a, b in np.argwhere(np.triu(loose))[:_MOST_CLIQUES]:
            if columns[places[a]].values and columns[places[b]].values:
                loose[a, b] = loose[b, a] = _come_close(numbers(a), numbers(b), contrast.rng)
    if loose.any():
        usual = np.median(equal[loose] / chance[loose]) * chance
        yield _Graph(rows, np.array(places), chance, loose, loose & (equal <= usual + 3 * np.sqrt(usual)))


def _come_close(first: Floats, second: Floats, rng: Rng) -> bool:
    """Whether each is just above the other about as often as by chance. If not, they merely lie apart."""
    step = np.fmin.reduce(np.diff(np.unique([first, second])), initial=np.inf)
    seen, chance = (
        np.array([np.isclose(first - other, side * step).sum() for side in (1, -1)])
        for other in (second, rng.permutation(second))
    )
    return bool((seen >= 0.4 * chance - np.sqrt(chance)).all())


def _cover(edges: Bools, wanted: Bools) -> Iterator[list[int]]:
    """Maximal cliques of `edges` that cover `wanted`, each grown by the node that covers the most."""
    wanted = wanted.copy()
    for first in range(len(edges)):
        while wanted[first].any():
            clique, common, gains = [first], edges[first].copy(), wanted[first].astype(int)
            while common.any():
                nodes = np.flatnonzero(common)
                links = np.count_nonzero(edges[nodes] & common, axis=1)
                clique.append(node := int(nodes[np.lexsort((-links, -gains[nodes]))[0]]))
                common &= edges[node]
                gains += wanted[node]
            wanted[np.ix_(clique, clique)] = False
            yield sorted(clique)


def _constraints(
    cliques: Iterable[list[int]], graph: _Graph, waiting: Bools, contrast: Contrast
) -> Iterator[Constraint]:
    """Those that the rows bear out. Their edges are struck from `waiting`."""
    for clique in islice(cliques, _MOST_CLIQUES):
        block, total = np.ix_(clique, clique), len(graph.rows)
        length = math.log(len(clique) * (len(clique) - 1)) + log_choose(len(graph.places), len(clique))
        clashes = np.triu(graph.chance[block], 1).sum()
        if clashes <= 1.5 * length + contrast.policy.margin:
            continue
        condition = Distinct(tuple(contrast.schema.discrete[place].name for place in graph.places[clique]))
        broken = (~holds(condition, graph.rows)).sum()
        if contrast.policy.nearly_holds(broken, total, -total * math.expm1(-clashes / total)):
            waiting[block] = False
            yield Constraint(condition, length)
