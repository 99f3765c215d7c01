"""A component as gates on running totals, so that a Markov chain pays only for what a move touches."""

from collections import defaultdict
from itertools import chain
from typing import NamedTuple

import numpy as np

from satisfit import expression as ex
from satisfit.base.arrays import Bits, Floats, Ints
from satisfit.base.errors import TooHardError
from satisfit.data.space import Space
from satisfit.engines.diagrams.components import Component, as_expression, linked
from satisfit.engines.diagrams.sums import Sum, gather
from satisfit.engines.knapsack.choices import Choices

NONE = -1
_LARGEST_TOTAL = 1 << 60


class Gates(NamedTuple):
    """A state picks one *option* of each column. A gate holds while its total lies between its bounds.

    A gate's total is the sum of the weights of the options picked, plus the number of its child gates that
    hold. Children come after their parents. Each `*_starts` array cuts the next arrays into runs.
    """

    option_starts: Ints
    bits: Ints
    """The bit that each option sets, or `NONE`."""
    log_chances: Floats
    labels: Ints
    """Options of different columns that stand for the same value have the same label."""
    twins: Ints
    """For each column and label, the option or `NONE`."""
    entry_starts: Ints
    entry_gates: Ints
    entry_weights: Ints
    lows: Ints
    highs: Ints
    masks: Ints
    """What is kept of each total: 1 for a parity, else all of it."""
    parents: Ints
    prices: Floats
    """For a gate with no parent, the energy of each unit by which its total is out of bounds."""
    scope_starts: Ints
    scope_columns: Ints
    """The columns under each gate that has no parent."""

    def rows(self, states: Ints, n: int) -> Bits:
        rows = np.zeros((len(states), n + 1), np.uint8)
        np.put_along_axis(rows, self.bits[states], 1, axis=1)
        return rows[:, :n]

    def states(self, rows: Bits) -> Ints:
        """The inverse of `rows`."""
        places = np.where(np.pad(rows, ((0, 0), (0, 1)))[:, self.bits], np.arange(len(self.bits)), 0)
        firsts = self.option_starts[:-1]
        return np.maximum(np.maximum.reduceat(places, firsts, axis=1), firsts)


class _Wiring:
    def __init__(self) -> None:
        self.gates: list[tuple[int, int, int, int]] = []
        self.entries: dict[int, list[tuple[int, int]]] = defaultdict(list)

    def add(self, rule: Sum | ex.Expression, parent: int = NONE) -> None:
        children: list[Sum | ex.Expression] = []
        match rule:
            case Sum(bits, weights, low, high):
                if sum(map(abs, weights)) > _LARGEST_TOTAL:
                    raise TooHardError("these constraints have weights too large to count. Round them.")
            case ex.Parity(bits, value):
                weights, low, high = (1,) * len(bits), value, value
            case ex.And(parts) | ex.Or(parts):
                literals = [part for part in parts if isinstance(part, ex.Literal)]
                inner = [part for part in parts if not isinstance(part, ex.Literal)]
                children = list(chain(*gather(inner))) if isinstance(rule, ex.And) else list(inner)
                bits, weights = tuple(k.bit for k in literals), tuple(2 * k.value - 1 for k in literals)
                high = weights.count(1) + len(children)
                low = high if isinstance(rule, ex.And) else 1 - weights.count(-1)
            case ex.Threshold():
                return self.add(gather([rule])[0][0], parent)
        number = len(self.gates)
        self.gates.append((low, high, 1 if isinstance(rule, ex.Parity) else -1, parent))
        for bit, weight in zip(bits, weights, strict=True):
            self.entries[bit].append((number, weight))
        for child in children:
            self.add(child, number)
        return None


def wire(component: Component, space: Space) -> Gates:
    """The gates of a component that is all of `space`."""
    if any(map(ex.shared_parts, component.rules)):
        raise TooHardError("this formula shares too many parts for a Markov chain. Fix some with --given.")
    rules = [*map(as_expression, component.clauses), *chain(*gather(component.rules))]
    wiring, tops = _Wiring(), []
    for rule in rules:
        tops.append(len(wiring.gates))
        wiring.add(rule)
    options = Choices.of(space)
    bits = options.bits
    column_of = np.repeat(np.arange(len(space.columns)), [len(column) for column in space.columns])
    chances = np.where(bits == NONE, 1 - space.probabilities[np.roll(bits, -1)], space.probabilities[bits])
    entries = [wiring.entries.get(bit, []) for bit in bits.tolist()]
    prices = np.zeros(len(wiring.gates))
    prices[tops] = [1 / _stride(rule, component) if isinstance(rule, Sum) else 1.0 for rule in rules]
    supports = [rule.bits if isinstance(rule, Sum) else ex.support(rule) for rule in rules]
    scopes = [np.unique(column_of[list(support)]).tolist() for support in supports]
    labels = np.unique(_labels(rules, space, options), return_inverse=True)[1]
    twins = np.full((len(space.columns), labels.max() + 1), NONE)
    twins[options.columns, labels] = np.arange(len(bits))
    entry_gates, entry_weights = np.array([*chain.from_iterable(entries)], np.int64).T.copy()
    lows, highs, masks, parents = np.array(wiring.gates, np.int64).T.copy()
    return Gates(
        np.append(options.starts, len(bits)),
        bits,
        np.log(chances),
        labels,
        twins,
        _starts(entries),
        entry_gates,
        entry_weights,
        lows,
        highs,
        masks,
        parents,
        prices,
        _starts(scopes),
        np.concatenate(scopes),
    )


def _starts(runs: list) -> Ints:
    return np.cumsum([0, *map(len, runs)])


def _stride(rule: Sum, component: Component) -> float:
    """By about how much a move changes the sum."""
    columns = list({component.columns[bit + 1] for bit in rule.bits})
    return max(1.0, 2 * float(np.mean([np.std(np.array(values, float)) for values in rule.values(columns)])))


def _labels(rules: list[Sum | ex.Expression], space: Space, options: Choices) -> Ints:
    """Values that counts tie together, as all-different does, are the same. Else, equal places are."""
    bits = options.bits
    ties: list[tuple[int, ...]] = [(bit,) for group in space.groups for bit in group]
    for rule in rules:
        if isinstance(rule, Sum) and set(rule.weights) == {1}:
            tied = rule.bits
        elif isinstance(rule, ex.Or) and all(isinstance(k, ex.Literal) and not k.value for k in rule.parts):
            tied = tuple(ex.support(rule))
        else:
            continue
        if NONE not in (groups := set(space.group_of[list(tied)].tolist())) and len(groups) == len(tied):
            ties.append(tied)
    labels = np.arange(len(bits)) - options.starts[options.columns]
    option = {bit: at for at, bit in enumerate(bits.tolist())}
    for label, members in enumerate(linked(ties), len(bits)):
        tied = tuple({bit for at in members for bit in ties[at]})
        if 1 < len(tied) == len(set(space.group_of[list(tied)].tolist())):
            labels[[option[bit] for bit in tied]] = label
    return labels
