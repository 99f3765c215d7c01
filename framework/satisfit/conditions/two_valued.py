"""From the three truths of a condition to a language with two: bits, Python or a linear program."""

from abc import ABC, abstractmethod
from typing import Generic, TypeVar

from satisfit.conditions import nodes as n

T = TypeVar("T")


class TwoValued(ABC, Generic[T]):
    """Where a condition is true, and where it is false, are translated apart. If undecided it is neither."""

    def __init__(self) -> None:
        self.known: dict[tuple[n.Condition, bool], T] = {}
        """What is translated already. A subclass enters the `shared_parts` first, to keep the work linear."""

    @abstractmethod
    def atom(self, atom: n.Atom, truth: bool) -> T:
        """`where`, for a condition without logic in it."""

    @abstractmethod
    def joined(self, every: bool, parts: list[T]) -> T:
        """What holds where `every` part does, or else where any does."""

    def where(self, condition: n.Condition, truth: bool) -> T:
        """What holds exactly where the condition comes out as `truth`."""
        match condition:
            case _ if self.known and (condition, truth) in self.known:
                return self.known[condition, truth]
            case n.Not(inner):
                return self.where(inner, not truth)
            case n.AllOf(parts) | n.AnyOf(parts):
                every = isinstance(condition, n.AllOf) == truth
                return self.joined(every, [self.where(part, truth) for part in parts])
            case n.Requires(premise, consequence):
                return self.where(n.AnyOf((n.Not(premise), consequence)), truth)
            case n.Iff(left, right):
                ways = ([self.where(left, own), self.where(right, own == truth)] for own in (True, False))
                return self.joined(False, [self.joined(True, way) for way in ways])
        return self.atom(condition, truth)
