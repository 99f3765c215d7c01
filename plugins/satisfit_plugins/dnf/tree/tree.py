"""The decision tree concept. Nothing here recurses, because a tree can be thousands of tests deep."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

import numpy as np

from satisfit import Bits, Bools, Concept, Fixed, Ints, Names, TooHardError
from satisfit.expression import And, Expression, Literal, Or

if TYPE_CHECKING:
    from matplotlib.figure import Figure

INVALID, VALID = -2, -1
"""The two leaves. Any other node is the bit that it tests."""
VERDICTS = {INVALID: "invalid", VALID: "valid"}
COLOURS = {VALID: "#c8e6c9", INVALID: "#eeeeee"}
_MOST_DRAWN = 64

State = TypeVar("State")

_LARGEST_PRODUCT = 20_000
_NAMED_TESTS = 8


def leaf(valid: bool) -> int:
    return VALID if valid else INVALID


def node_cost(n: int) -> float:
    """The nats for one test: its bit, the shape of the tree and the label of one more leaf."""
    return math.log(max(1, n)) + 3 * math.log(2)


@dataclass(frozen=True)
class Tree(Concept):
    """`nodes` lists each test, then its subtree for a clear bit, then that for a set one.

    No path tests a bit twice.
    """

    kind: ClassVar[str] = "tree"

    n: int
    nodes: tuple[int, ...]

    @classmethod
    def unfold(
        cls,
        n: int,
        root: State,
        expand: Callable[[State], int | tuple[int, State, State]],
        limit: float = math.inf,
    ) -> Self:
        """Build from the top. `expand` gives a leaf, or a bit and the states where it is clear and set.

        A test whose two subtrees are equal is left out. Raises `TooHardError` past `limit` leaves.
        """
        nodes: list[int] = []
        waiting, open_tests, leaves = [root], [], 0
        while waiting:
            step = expand(waiting.pop())
            if isinstance(step, tuple):
                bit, clear, set_ = step
                nodes.append(bit)
                open_tests.append([len(nodes)])
                waiting += [set_, clear]
                continue
            nodes.append(step)
            if (leaves := leaves + 1) > limit:
                raise TooHardError(f"as a decision tree, the rule has over {limit:,} leaves")
            while open_tests and len(open_tests[-1]) == 2:
                first, second = open_tests.pop()
                if len(nodes) - second == second - first and nodes[first:second] == nodes[second:]:
                    del nodes[first - 1 : second]
            if open_tests:
                open_tests[-1].append(len(nodes))
        return cls(n, tuple(nodes))

    @property
    def size(self) -> int:
        """The number of leaves, the paper's k."""
        return (len(self.nodes) + 1) // 2

    @cached_property
    def if_set(self) -> list[int]:
        """Where each test leads if its bit is set. If it is clear, the next node follows."""
        targets, waiting = [0] * len(self.nodes), []
        for place, node in enumerate(self.nodes):
            if node >= 0:
                waiting.append(place)
            elif waiting:
                targets[waiting.pop()] = place + 1
        return targets

    def walk(self) -> Iterator[tuple[int, Fixed]]:
        """Each node's place, in order, with the answers that lead there. The walk reuses that mapping."""
        path: dict[int, int] = {}
        for place, node in enumerate(self.nodes):
            yield place, path
            if node >= 0:
                path[node] = 0
                continue
            while path:
                bit, value = path.popitem()
                if not value:
                    path[bit] = 1
                    break

    @cached_property
    def valid_paths(self) -> tuple[dict[int, int], ...]:
        """The path to each valid leaf, as bit -> value. No row satisfies two of them."""
        return tuple(dict(path) for place, path in self.walk() if self.nodes[place] == VALID)

    def __call__(self, rows: Bits) -> Bools:
        return np.array(self.nodes)[self._leaves_of(rows)] == VALID

    def _leaves_of(self, rows: Bits) -> Ints:
        nodes, if_set = np.array(self.nodes), np.array(self.if_set)
        places, moving = np.zeros(len(rows), np.int64), np.arange(len(rows))
        while len(moving := moving[nodes[places[moving]] >= 0]):
            at = places[moving]
            places[moving] = np.where(rows[moving, nodes[at]], if_set[at], at + 1)
        return places

    def _skip(self, place: int, fixed: Fixed) -> int:
        """The first node from `place` onwards that `fixed` does not decide."""
        while (bit := self.nodes[place]) in fixed:
            place = self.if_set[place] if fixed[bit] else place + 1
        return place

    def restrict(self, fixed: Fixed) -> "Tree":
        def expand(place: int) -> int | tuple[int, int, int]:
            place = self._skip(place, fixed)
            node = self.nodes[place]
            return node if node < 0 else (node, place + 1, self.if_set[place])

        return Tree.unfold(self.n, 0, expand)

    def conjoin(self, other: Concept) -> "Tree | None":
        """`other` grafted on each valid leaf, unless that takes tens of thousands of leaves."""
        if not isinstance(other, Tree):
            return None

        def expand(state: tuple[Tree, int, dict[int, int]]) -> int | tuple[int, Any, Any]:
            tree, place, path = state
            if tree is self and self.nodes[place] == VALID:
                tree, place = other, 0
            place = tree._skip(place, path)
            if (node := tree.nodes[place]) < 0:
                return node
            return node, (tree, place + 1, path | {node: 0}), (tree, tree.if_set[place], path | {node: 1})

        try:
            return Tree.unfold(self.n, (self, 0, {}), expand, _LARGEST_PRODUCT)
        except TooHardError:
            return None

    def describe(self, names: Names) -> str:
        if self.size == 1:
            return f"every row is {VERDICTS[self.nodes[0]]}"
        lines = []
        for place, path in self.walk():
            if path:
                *above, (bit, value) = path.items()
                rails = "".join("    " if last else "|   " for _, last in above)
                verdict = f": {VERDICTS[self.nodes[place]]}" if self.nodes[place] < 0 else ""
                lines.append(f"{rails}{'`' if value else '|'}-- {names.literal(bit, value)}{verdict}")
        return "\n".join(lines)

    def explain(self, rows: Bits, names: Names) -> list[str]:
        """Name the answers that lead each row to its leaf; of a long path, the last ones."""
        leaves = self._leaves_of(rows).tolist()
        reasons = dict.fromkeys(leaves, "")
        for place, path in self.walk():
            if place in reasons:
                tests = [names.literal(*answer) for answer in list(path.items())[-_NAMED_TESTS:]]
                earlier = [f"{len(path) - len(tests)} earlier tests"] if len(path) > len(tests) else []
                reasons[place] = f"invalid leaf, reached by {' and '.join(earlier + tests) or 'every row'}"
        return [reasons[place] for place in leaves]

    def description_length(self) -> float:
        return 2 * math.log(2) + (self.size - 1) * node_cost(self.n)

    def expression(self) -> Expression:
        return Or(tuple(And(tuple(map(Literal, path, path.values()))) for path in self.valid_paths))

    def plot(self, figure: "Figure", names: Names) -> bool:
        """Draw the tree from left to right, a leaf to a line, unless it is too large to read."""
        if self.size > _MOST_DRAWN:
            return False
        depths = [len(path) for _, path in self.walk()]
        heights, leaves = [0.0] * len(self.nodes), 0
        axes = figure.add_subplot()
        for place, node in reversed(list(enumerate(self.nodes))):
            if node < 0:
                heights[place], leaves = -leaves, leaves + 1
            else:
                children = {place + 1: "--", self.if_set[place]: "-"}
                heights[place] = sum(heights[child] for child in children) / 2
                for child, line in children.items():
                    across = [depths[place], depths[place], depths[child]]
                    up = [heights[place], heights[child], heights[child]]
                    axes.plot(across, up, line, color="0.4", linewidth=1)
            box = {"boxstyle": "round", "facecolor": COLOURS.get(node, "white"), "edgecolor": "0.4"}
            label = VERDICTS[node] if node < 0 else names.bit(node)
            axes.text(depths[place], heights[place], label, ha="center", va="center", fontsize=8, bbox=box)
        axes.set(xlim=(-0.6, max(depths) + 0.5), ylim=(0.5 - leaves, 0.5), title="solid: yes; dashed: no")
        axes.set_axis_off()
        figure.set_size_inches(max(5, 1.2 * (max(depths) + 1)), max(3, 0.28 * leaves + 0.5))
        return True

    def to_json(self) -> dict[str, Any]:
        """A test is its bit, counting from 0; a leaf is true or false."""
        return {"n": self.n, "nodes": [node if node >= 0 else node == VALID for node in self.nodes]}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        n, nodes = data["n"], data["nodes"]
        if type(n) is not int or n < 0 or not isinstance(nodes, list):
            raise TypeError("a tree needs a number of bits n and a list of nodes")
        if not all(type(node) is bool or (type(node) is int and 0 <= node < n) for node in nodes):
            raise ValueError(f"a tree's nodes must be true, false or a bit below {n}")
        tree = cls(n, tuple(leaf(node) if type(node) is bool else node for node in nodes))
        unfilled = 1 + np.cumsum([1 if node >= 0 else -1 for node in tree.nodes])
        if not nodes or unfilled[-1] or not unfilled[:-1].all():
            raise ValueError("a tree's nodes must give every test exactly two subtrees")
        if any(tree.nodes[place] in path for place, path in tree.walk()):
            raise ValueError("a tree must not test a bit twice on one path")
        return tree
