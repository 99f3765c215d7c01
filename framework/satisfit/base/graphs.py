"""Formulas whose parts may be shared, and walks that visit a shared part once.

A formula of 100 distinct nodes can stand for a tree of 2**50, so none may be walked as a tree.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, TypeVar

T = TypeVar("T")
PartsOf = Callable[[Any], Sequence[Any]]
_SHORT = 8
"""A shared part of up to this many nodes is more easily read again than looked up under a name."""
_DEEP = 12
"""Parsers and Python's stack limit nesting, so a deeper part is named even if it is used once."""


class Shareable:
    """The base of a frozen dataclass, declared with `eq=False`, that remembers its hash and its equals."""

    __match_args__: ClassVar[tuple[str, ...]]

    def _fields(self) -> tuple[Any, ...]:
        return tuple([getattr(self, name) for name in self.__match_args__])

    def __hash__(self) -> int:
        if "_hash" not in self.__dict__:
            self.__dict__["_hash"] = hash(self._fields())
        return self.__dict__["_hash"]

    def __eq__(self, other: object) -> bool:
        if type(other) is not type(self) or not isinstance(other, Shareable):
            return False
        # Nodes that were found equal hold the same token, so they are compared only once.
        tokens = [node.__dict__.setdefault("_token", object()) for node in (self, other)]
        if tokens[0] is not tokens[1] and self._fields() != other._fields():
            return False
        self.__dict__["_token"] = other.__dict__["_token"] = min(tokens, key=id)
        return True

    def __reduce__(self) -> tuple[Any, ...]:
        """Without what it remembers, as a text's hash differs from one process to the next."""
        return type(self), self._fields()


def fold(root: Any, parts_of: PartsOf, step: Callable[[Any, list[T]], T]) -> T:
    """`step(node, the results of its parts)` at the root. It runs once a node, without recursion."""
    done: dict[int, T] = {}
    stack = [(root, parts_of(root), False)]
    while stack:
        node, parts, ready = stack.pop()
        if id(node) in done:
            continue
        if ready or not parts:
            done[id(node)] = step(node, [done[id(part)] for part in parts])
        else:
            stack.append((node, parts, True))
            stack += [(part, parts_of(part), False) for part in reversed(parts)]
    return done[id(root)]


def named_parts(root: Any, parts_of: PartsOf, nameable: Callable[[Any], bool] = bool) -> list[Any]:
    """The parts to work out or write down first, each after those in it, so that the rest is a small tree.

    There are none if the formula is no larger or deeper as a tree than a person would write it.
    """
    if not parts_of(root):
        return []
    if isinstance(root, Shareable):
        if "_named" not in root.__dict__:
            root.__dict__["_named"] = _named_parts(root, parts_of, nameable)
        return root.__dict__["_named"]
    return _named_parts(root, parts_of, nameable)


def _named_parts(root: Any, parts_of: PartsOf, nameable: Callable[[Any], bool]) -> list[Any]:
    order: list[Any] = []
    uses = Counter[int]()

    def measure(node: Any, inner: list[tuple[int, int]]) -> tuple[int, int]:
        if not inner:
            return 1, 0
        order.append(node)
        uses.update(map(id, parts_of(node)))
        return 1 + sum(size for size, _ in inner), 1 + max(depth for _, depth in inner)

    size, depth = fold(root, parts_of, measure)
    if size <= _SHORT * (uses.total() + 1) and depth <= 2 * _DEEP:
        return []
    named, left = [], dict[int, tuple[int, int]]()
    for node in order[:-1]:
        inner = [left.get(id(part), (1, 0)) for part in parts_of(node)]
        size, depth = 1 + sum(size for size, _ in inner), 1 + max(depth for _, depth in inner)
        if nameable(node) and (depth >= _DEEP or (size > _SHORT and uses[id(node)] > 1)):
            named.append(node)
        else:
            left[id(node)] = size, depth
    return named
