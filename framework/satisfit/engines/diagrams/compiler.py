"""Bounded compilation of a component to a binary decision diagram, with OxiDD."""

import math
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

import numpy as np
from oxidd.bdd import BDDFunction, BDDManager
from oxidd.util import DDMemoryError

from satisfit import expression as ex
from satisfit.base.arrays import Bools, Ints, cube
from satisfit.base.errors import TooHardError
from satisfit.engines.clauses.literals import Clause
from satisfit.engines.diagrams.components import Component
from satisfit.engines.diagrams.orders import orders
from satisfit.engines.diagrams.products import product
from satisfit.engines.diagrams.sums import Sum, gather

MAX_NODES = 1_000_000
MAX_VARIABLES = 10_000
"""Of one component. OxiDD recurses once per variable, so this keeps it inside the stack."""

SMALL_NODES = 50_000
"""The first bound tried, and all that a learned rule may need."""

_WORK_PER_NODE = 8
_SMALL_VARIABLES = 12
_LARGE_RULE = 1000
"""A rule of more nodes is conjoined last, by `product`."""
_HOPELESS = math.log(30)
"""An order is not tried if the forecast for its sums passes the bound by this many nats."""

# Each manager would otherwise reserve a gigabyte of address space for a worker thread that stays idle.
os.environ.setdefault("OXIDD_STACK_SIZE", str(1 << 24))


@dataclass(frozen=True, eq=False)
class Diagram:
    """Node 0 is false and node 1 is true. Every other node tests `order[levels[node]]`.

    `children[node]` holds the nodes for the values 0 and 1. Children come before parents; the root is last.
    """

    order: list[int]
    levels: Ints
    children: Ints


class _Builder:
    """One attempt under one order. The bounds count nodes, so the outcome never depends on the clock."""

    def __init__(self, component: Component, order: Sequence[int], max_nodes: int) -> None:
        self.component = component
        self.order = list(order)
        self.level = {variable: level for level, variable in enumerate(order)}
        self.max_nodes = max_nodes
        self.work = _WORK_PER_NODE * max_nodes
        # Under parities, very many paths meet in each node. A pair of nodes that the cache has forgotten is
        # then worked out again for every path, so it has to hold them all.
        parities = any(isinstance(rule, ex.Parity) for rule in component.rules)
        cache = 8 * max_nodes if parities and len(order) > _SMALL_VARIABLES else max_nodes // 4
        self.manager = BDDManager(4 * max_nodes + 4 * len(order), max(1024, cache), 1)
        self.manager.add_vars(len(order))
        self.shared: dict[ex.Expression, BDDFunction] = {}

    def _upwards(self, literals: Clause) -> Iterable[BDDFunction]:
        for each in sorted(literals, key=lambda each: -self.level[abs(each)]):
            yield (self.manager.var if each > 0 else self.manager.not_var)(self.level[abs(each)])

    def _clause(self, clause: Clause) -> BDDFunction:
        some = self.manager.false()
        for each in self._upwards(clause):
            some = each | some
        return some

    def _group(self, group: Clause) -> BDDFunction:
        none, one = self.manager.true(), self.manager.false()
        for each in self._upwards(group):
            none, one = ~each & none, each.ite(none, one)
        return one

    def _select(self, column: Clause, children: Sequence[BDDFunction]) -> BDDFunction:
        """The child for the column's value.

        A group's value is read as its first set bit. So its rows that are not one-hot, which are ruled out
        elsewhere, add no nodes.
        """
        if len(column) == 1:
            return self.manager.var(self.level[column[0]]).ite(children[1], children[0])
        node = children[-1]
        for variable, child in zip(column[-2::-1], children[-2::-1], strict=True):
            if child != node:
                node = self.manager.var(self.level[variable]).ite(child, node)
        return node

    def _columns(self, bits: Iterable[int]) -> list[Clause]:
        return sorted({self.component.columns[bit + 1] for bit in bits}, key=lambda c: self.level[c[0]])

    def _sum(self, rule: Sum) -> BDDFunction:
        columns = self._columns(rule.bits)
        if (automaton := rule.automaton(columns, self.max_nodes)) is None:
            raise DDMemoryError
        ends = nodes = [self.manager.false(), self.manager.true()]
        layers, root = automaton
        for column, layer in zip(reversed(columns), layers, strict=True):
            nodes = ends + [self._select(column, [nodes[at] for at in line]) for line in layer.tolist()]
        return nodes[root]

    def _rule(self, rule: ex.Expression | Sum) -> BDDFunction:
        ends = [self.manager.false(), self.manager.true()]
        if isinstance(rule, Sum):
            return self._sum(rule)
        if rule in self.shared:
            return self.shared[rule]
        columns = self._columns(ex.support(rule))
        if len(columns) == 1:
            (column,) = columns
            truths = _truths(rule, column)
            return self._select(column, [ends[truth] for truth in truths.tolist()])
        if isinstance(rule, ex.Parity):
            node, odd = ends[1 - rule.value], {bit + 1 for bit in rule.bits}
            for column in reversed(columns):
                flips = [k in odd for k in column] if len(column) > 1 else [False, True]
                node ^= self._select(column, [ends[flip] for flip in flips])
            return node
        if isinstance(rule, ex.Or):
            node = ends[0]
            for part in rule.parts:
                node = self._bounded(node | self._rule(part))
            return node
        node = ends[1]
        for inner in chain(*gather(rule.parts if isinstance(rule, ex.And) else (rule,))):
            node = self._both(node, self._rule(inner))
        return node

    def _both(self, left: BDDFunction, right: BDDFunction) -> BDDFunction:
        return self._bounded(left & right)

    def _bounded(self, node: BDDFunction) -> BDDFunction:
        if self.manager.num_inner_nodes() > 2 * self.max_nodes:
            self.work -= self.manager.gc()
            if self.work < 0 or self.manager.num_inner_nodes() > self.max_nodes:
                raise DDMemoryError
        return node

    def build(self) -> Diagram:
        """Conjoin from the bottom level up. Raises `DDMemoryError` past the bounds."""
        component, rules = self.component, defaultdict(list)
        for rule in chain(*gather(component.rules)):
            bits = rule.bits if isinstance(rule, Sum) else ex.support(rule)
            rules[min(self.level[bit + 1] for bit in bits)].append(rule)
        buckets: list[list[tuple[Clause, bool]]] = [[] for _ in self.order]
        for is_group, members in ((True, component.groups), (False, component.clauses)):
            for literals in members:
                buckets[min(self.level[abs(each)] for each in literals)].append((literals, is_group))
        whole, large = self.manager.true(), []
        for level, bucket in reversed(list(enumerate(buckets))):
            # Short clauses are cheap to gather; a long one can double what it joins, so it goes in alone.
            gathered = self.manager.true()
            for literals, is_group in sorted(bucket, key=lambda entry: len(entry[0])):
                part = self._group(literals) if is_group else self._clause(literals)
                if len(literals) == 2:
                    gathered = self._both(gathered, part)
                else:
                    whole, gathered = self._both(self._both(whole, gathered), part), self.manager.true()
            whole = self._both(whole, gathered)
            for rule in rules.get(level, ()):
                for inner in () if isinstance(rule, Sum) else ex.shared_parts(rule):
                    self.shared[inner] = self._rule(inner)
                if (part := self._rule(rule)).node_count() > _LARGE_RULE:
                    large.append(self._bounded(part))
                else:
                    whole = self._both(whole, part)
        if whole.node_count() > self.max_nodes:
            raise DDMemoryError
        diagram = self._arrays(whole)
        for own in map(self._arrays, large):
            both = product((diagram.levels, diagram.children), (own.levels, own.children), self.max_nodes)
            if both is None:
                raise DDMemoryError
            diagram = Diagram(self.order, *both)
        return diagram

    def _arrays(self, root: BDDFunction) -> Diagram:
        number = {self.manager.false(): 0, self.manager.true(): 1}
        if root in number:
            size = number[root] + 1
            return Diagram(self.order, np.full(size, len(self.order)), np.zeros((size, 2), np.int64))
        number[root] = 2
        nodes, edges = [root], [0, 0, 1, 1]
        for node in nodes:
            for child in node.cofactors() or ():
                if (place := number.setdefault(child, len(number))) == len(nodes) + 2:
                    nodes.append(child)
                edges.append(place)
        levels = np.array([len(self.order)] * 2 + [node.node_level() for node in nodes])
        upwards = np.argsort(-levels, kind="stable")
        high_low = np.argsort(upwards)[np.reshape(edges, (-1, 2))[upwards]]
        return Diagram(self.order, levels[upwards], np.ascontiguousarray(high_low[:, ::-1]))


def _attempt(component: Component, max_nodes: int) -> Diagram | None:
    tried = orders(component)
    # The forecast ranks the orders of rules, so a runner-up is worth only the small bound.
    for order, forecast in tried[:1] if component.rules and max_nodes > SMALL_NODES else tried:
        if forecast <= math.log(max(1, max_nodes)) + _HOPELESS:
            with suppress(DDMemoryError):
                return _Builder(component, order, max_nodes).build()
    return None


def _truths(rule: ex.Expression, column: Clause) -> Bools:
    """A rule on one column, at each of its values."""
    place = {variable - 1: ex.Literal(at) for at, variable in enumerate(column)}
    values = np.eye(len(column), dtype=np.uint8) if len(column) > 1 else cube(1)
    return ex.evaluate(ex.substitute(rule, place.__getitem__), values)


# Small components recur in restricted formulas; of the others, few are kept because each may be large.
_attempt_small = lru_cache(maxsize=1024)(_attempt)
_attempt_large = lru_cache(maxsize=8)(_attempt)


def compile_component(component: Component, max_nodes: int = MAX_NODES) -> Diagram:
    """The component's diagram, or `TooHardError`.

    Tries two orders under a small bound before the full one, but none that its sums make hopeless.
    """
    variables = component.variables
    if len(variables) <= MAX_VARIABLES:
        attempt = _attempt_small if len(variables) <= _SMALL_VARIABLES else _attempt_large
        for bound in (min(max_nodes, SMALL_NODES), max_nodes):
            if diagram := attempt(component, bound):
                return diagram
        cause = f"need a decision diagram of over {max_nodes:,} nodes"
    else:
        cause = f"are past the limit of {MAX_VARIABLES:,} linked variables"
    size, noun = (
        len(component.clauses) + len(component.rules),
        "constraints" if component.rules else "clauses",
    )
    raise TooHardError(
        f"the formula is too hard to count or sample exactly: {size:,} {noun} that link "
        f"{len(variables):,} variables {cause}. Fix some variables with --given, or remove constraints."
    )
