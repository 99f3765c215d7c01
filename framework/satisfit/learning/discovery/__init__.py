"""The former names of `satisfit.learning.constraints`."""

from typing import Any

from satisfit.learning.constraints import find_constraints


def discover(table: Any, context: Any, rng: Any) -> list[Any]:
    found = find_constraints(table, context.proposers, seed=rng.integers(2**32), required=context.required)
    return list(found.binding)
