"""Orders of a component's variables that keep its decision diagram small. All are heuristics."""

import heapq
import math
from collections.abc import Container, Sequence
from functools import lru_cache

import numpy as np

from satisfit.base.arrays import Floats
from satisfit.engines.clauses.literals import Clause
from satisfit.engines.diagrams.components import Component
from satisfit.engines.diagrams.sums import Sum, gather

_ORDERING_STEPS = 300_000
_FILLING_STEPS = 1_500_000
_MOST_FILLED = 40
_MOST_SWEPT = 2000
_COUNTER_DISCOUNT = 0.6
"""Counters of the same bits constrain each other, so far fewer of their combinations occur than could."""


@lru_cache(maxsize=1)
def orders(component: Component) -> list[tuple[list[int], float]]:
    """The orders worth trying, best first, each with a guess at the log of the nodes that its sums need."""
    if not component.rules:
        return [(elimination_order(component.variables, component.scopes), 0.0), (component.variables, 0.0)]
    # A column's bits stay together. A constraint on most columns suits every order alike.
    heads = sorted({column[0] for column in component.columns.values()})
    scopes = {tuple(sorted({component.columns[abs(k)][0] for k in scope})) for scope in component.scopes}
    narrow = sorted(scope for scope in scopes if len(scope) <= max(2, len(heads) // 2))
    plain = [elimination_order(heads, narrow), heads]
    sums, influence = gather(component.rules)[0], dict.fromkeys(component.variables, 0.0)
    for each in sums:
        top = max(map(abs, each.weights))
        for bit, weight in zip(each.bits, each.weights, strict=True):
            influence[bit + 1] += abs(weight) / top
    candidates = [*plain, sorted(influence, key=lambda k: -influence[k]), _closing_order(component)]
    ranked = []
    for columns in dict.fromkeys(tuple(dict.fromkeys(component.columns[k] for k in c)) for c in candidates):
        ranked.append((_forecast(component, sums, columns), [k for column in columns for k in column]))
    return [(order, nodes) for (_, nodes), order in sorted(ranked)[:2]]


def _closing_order(component: Component) -> list[int]:
    """Again and again, finish the constraint that has been started and has the fewest variables left."""
    left = [{abs(k) for k in scope} for scope in component.scopes[-_MOST_SWEPT:]]
    sizes, order = [len(scope) for scope in left], dict[int, None]()
    while places := [at for at, scope in enumerate(left) if scope]:
        best = min(places, key=lambda at: (len(left[at]) == sizes[at], len(left[at])))
        closed = {k for each in left[best] for k in component.columns[each]}
        order |= dict.fromkeys(sorted(closed))
        for at in places:
            left[at] -= closed
    return list(order | dict.fromkeys(component.variables))


def _forecast(component: Component, sums: list[Sum], columns: tuple[Clause, ...]) -> tuple[float, float]:
    """The log of the nodes, were the constraints' states at each cut independent: of all, and of the sums."""
    place = {k: at for at, column in enumerate(columns) for k in column}
    log_sizes = np.log([max(2, len(column)) for column in columns])
    states = np.zeros(len(columns))
    for each in sums:
        states += _log_states(each, columns, place)
    last, opened = np.arange(len(columns)), np.zeros(len(columns) + 1)
    summed = {tuple(bit + 1 for bit in each.bits) for each in sums}
    for scope in component.scopes:
        if scope not in summed:
            places = [place[abs(k)] for k in scope]
            last[places] = np.maximum(last[places], max(places))
            opened[min(places)] += math.log(2)
            opened[max(places)] -= math.log(2)
    waiting = np.cumsum(log_sizes - np.bincount(last, log_sizes, len(columns)))
    logic, above = np.minimum(np.cumsum(opened[:-1]), waiting), np.cumsum(log_sizes)
    whole, alone = (np.logaddexp.reduce(np.minimum(above, logs)) for logs in (states + logic, states))
    return round(float(whole), 6), float(alone)


def _log_states(each: Sum, columns: tuple[Clause, ...], place: dict[int, int]) -> Floats:
    """The log of the partial sums that can still matter after each column."""
    own = sorted({place[bit + 1] for bit in each.bits})
    values = each.values([columns[at] for at in own])
    least, most = sum(map(min, values)), sum(map(max, values))
    room = min(each.high - least, most - each.low)
    spans, choices = np.zeros(len(columns)), np.zeros(len(columns))
    spans[own] = [min(max(options) - min(options), 1 << 200) for options in values]
    choices[own] = np.log([len(set(options)) for options in values])
    before, ways = np.cumsum(spans), np.cumsum(choices)
    width = np.minimum(np.minimum(before, before[-1] - before), float(min(max(room, 0), 1 << 200)))
    logs = np.minimum(np.log1p(np.maximum(width, 0)), np.minimum(ways, ways[-1] - ways))
    return logs * (_COUNTER_DISCOUNT if each.counts else 1.0)


def elimination_order(variables: list[int], scopes: Sequence[Clause]) -> list[int]:
    """Walk a minimum-degree elimination tree from its root, smaller subtrees first.

    Hubs come before the variables that they separate, and each subtree is finished before the next
    begins, so few decided variables still matter at any level. It is a heuristic. On a dense graph it
    stops early, and puts the variables that are left on top.
    """
    place = {variable: number for number, variable in enumerate(variables)}
    near = [1 << number for number in range(len(variables))]
    for clause in scopes:
        members = sum(1 << place[abs(each)] for each in clause)
        for each in clause:
            near[place[abs(each)]] |= members
    heap = [(members.bit_count(), -number) for number, members in enumerate(near)]
    heapq.heapify(heap)
    size: dict[int, int] = {}
    children: dict[int, list[int]] = {}
    waiting: list[list[int]] = [[] for _ in variables]
    adopted: set[int] = set()
    steps = 0
    while heap and steps < _ORDERING_STEPS:
        degree, node = heapq.heappop(heap)
        node = -node
        if node in size or degree != near[node].bit_count():
            continue
        steps += degree
        children[node] = [child for child in waiting[node] if child not in adopted]
        adopted.update(children[node])
        size[node] = 1 + sum(size[child] for child in children[node])
        rest = others = near[node] ^ (1 << node)
        while rest:
            other = rest.bit_length() - 1
            rest ^= 1 << other
            near[other] = (near[other] | others) ^ (1 << node)
            waiting[other].append(node)
            heapq.heappush(heap, (near[other].bit_count(), -other))
    order = [variable for node, variable in enumerate(variables) if node not in size]
    stack = [node for node in size if node not in adopted]
    while stack:
        node = stack.pop()
        order.append(variables[node])
        stack += sorted(children[node], key=lambda child: -size[child])
    return order


def fill_order(variables: list[int], scopes: Sequence[Clause], early: Container[int]) -> list[int]:
    """A minimum-fill elimination order, with the `early` variables first. A search decides the last first.

    A variable with many neighbours is ranked by their number alone, as are all that are left once the
    steps are spent.
    """
    near: dict[int, set[int]] = {k: {k} for k in variables}
    for scope in scopes:
        members = set(map(abs, scope[:_MOST_SWEPT]))
        for k in members:
            near[k] |= members
    steps = 0

    def rank(k: int) -> tuple[bool, int, int, int]:
        nonlocal steps
        own = near[k]
        if len(own) > _MOST_FILLED:
            return k not in early, len(own) ** 2, len(own), k
        steps += len(own)
        return k not in early, sum(len(own - near[other]) for other in own), len(own), k

    ranks = {k: rank(k) for k in variables}
    heap, order = sorted(ranks.values()), []
    while heap and steps < _FILLING_STEPS:
        entry = heapq.heappop(heap)
        if ranks.get(k := entry[-1]) == entry:
            order.append(k)
            del ranks[k]
            others = near.pop(k) - {k}
            steps += len(others) ** 2 // 32
            for other in others:
                near[other] |= others
                near[other].remove(k)
            for other in others:
                ranks[other] = rank(other)
                heapq.heappush(heap, ranks[other])
    return order + sorted(ranks, key=ranks.__getitem__)
