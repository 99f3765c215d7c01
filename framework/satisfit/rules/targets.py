"""Calling a class's `random_target`."""

import inspect
from collections.abc import Callable
from typing import Any

from satisfit.base.arrays import Rng
from satisfit.base.errors import TooHardError
from satisfit.data.space import Space

_VALUES = 3
"""The fewest that make a column categorical."""


def takes_space(random_target: Callable[..., Any]) -> bool:
    return "space" in inspect.signature(random_target).parameters


def call_in(space: Space, random_target: Callable[..., Any], rng: Rng) -> Any:
    """It is given the number of bits, or the `space`, or both, as its parameters ask."""
    if not takes_space(random_target):
        return random_target(space.n, rng=rng)
    sizes = [] if next(iter(inspect.signature(random_target).parameters)) == "space" else [space.n]
    return random_target(*sizes, space=space, rng=rng)


def target_on(columns: int, random_target: Callable[..., Any], rng: Rng) -> tuple[Any, Space | None]:
    """A target on Boolean columns or, if it declines those, on categorical ones, with their space."""
    try:
        return call_in(Space.cube(columns), random_target, rng), None
    except TooHardError:
        if not takes_space(random_target):
            raise
    groups = tuple(range(_VALUES * place, _VALUES * (place + 1)) for place in range(columns))
    space = Space(_VALUES * columns, groups)
    return call_in(space, random_target, rng), space
