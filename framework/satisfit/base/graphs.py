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
    """The base of a frozen dataclass, declared with `eq=False`, that is hashed and compared node by node."""

    __match_args__: ClassVar[tuple[str, ...]]

    def _fields(self) -> tuple[Any, ...]:
        return tuple([getattr(self, name) for name in self.__match_args__])

    def _unhashed(self) -> "list[Shareable]":
        inner = (own for field in self._fields() for own in (field if _holds_nodes(field) else (field,)))
        return [own for own in inner if isinstance(own, Shareable) and "_hash" not in own.__dict__]

    def __hash__(self) -> int:
        if "_hash" not in self.__dict__:
            fold(
                self,
                Shareable._unhashed,
                lambda own, _: own.__dict__.setdefault("_hash", hash(own._fields())),
            )
        return self.__dict__["_hash"]

    def __eq__(self, other: object) -> bool:
        if type(other) is not type(self) or hash(other) != hash(self):
            return False
        pairs, seen = list[tuple[Any, Any]]([(self, other)]), set[tuple[int, int]]()
        while pairs:
            one, two = pairs.pop()
            if one is two or (id(one), id(two)) in seen:
                continue
            seen.add((id(one), id(two)))
            if isinstance(one, Shareable) and type(two) is type(one):
                pairs += zip(one._fields(), two._fields(), strict=True)
            elif _holds_nodes(one) and _holds_nodes(two) and len(one) == len(two):
                pairs += zip(one, two, strict=True)
            elif one != two:
                return False
        return True

    def __reduce__(self) -> tuple[Any, ...]:
        """Without what it remembers, as a text's hash differs from one process to the next."""
        return type(self), self._fields()


def _holds_nodes(field: Any) -> bool:
    """Whether it is a tuple of parts, and not of names or of a table's rows."""
    return isinstance(field, tuple) and bool(field) and not isinstance(field[0], str | tuple)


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
    remembered = root.__dict__ if isinstance(root, Shareable) else {}
    if "_named" not in remembered:
        remembered["_named"] = _named_parts(root, parts_of, nameable)
    return remembered["_named"]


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
