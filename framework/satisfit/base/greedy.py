"""Greedy choice that re-evaluates only the front runner (Minoux's accelerated greedy algorithm)."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def best_first(items: Iterable[T], profit: Callable[[T], float]) -> Iterator[T]:
    """Each time, the item of most profit, while that is above 0. Of equals, the earlier comes first.

    The caller takes an item into account before it asks for the next. That may only lower the others' profit.
    """
    heap = sorted((-profit(item), place, item) for place, item in enumerate(items))
    while heap and heap[0][0] < 0:
        _, place, item = heapq.heappop(heap)
        if (now := profit(item)) > 0 and not (heap and (-now, place) > heap[0][:2]):
            yield item
        elif now > 0:
            heapq.heappush(heap, (-now, place, item))
