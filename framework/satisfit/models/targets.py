"""Random targets, for trying a learner where the truth is known."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from satisfit.base.errors import SatisfitError
from satisfit.base.seeds import stream
from satisfit.data.space import Space
from satisfit.data.table import Table
from satisfit.models.model import Model
from satisfit.models.texts import model_type
from satisfit.plugin.registry import Registry
from satisfit.plugin.settings import Settings
from satisfit.rules.concept import Concept, Formula
from satisfit.rules.targets import target_on


def generate(
    concept_class: str, n: int, *, seed: int | None = None, registry: Registry | None = None, **options: Any
) -> Model:
    """A random member of a class, on `n` columns. `options` are those of the class's `random_target`."""
    registry = registry or Registry.installed()
    owner = registry.concept_class(concept_class)
    if owner.random_target is None:
        able = ", ".join(name for name, other in registry.classes.items() if other.random_target)
        raise SatisfitError(f"the class '{concept_class}' has no random targets. These have: {able}.")
    if n < 1:
        raise SatisfitError(f"a target needs at least one column, not {n}.")
    settings = Settings({f"target.{key}": value for key, value in options.items()})
    make = settings.bind(registry.resolve(owner.random_target), ("target",))
    settings.refuse_unused()
    target, space = target_on(n, make, stream(seed, "target"))
    if isinstance(target, Concept):
        return Model.from_formula(Formula(target, space or Space.cube(target.n)), registry)
    return model_type(target)(target, registry)


def with_junk(tables: Iterable[Table], rate: float, seed: int | None) -> Iterator[Table]:
    """Replace each row, with probability `rate`, by a uniform one. Numbers stay within the batch's range."""
    rng = stream(seed, "junk")
    for table in tables:
        junk, schema = rng.random(len(table)) < rate, table.schema
        table.codes[junk] = schema.to_codes(schema.space.draw(int(junk.sum()), rng))
        for place, column in enumerate(schema.numeric):
            values, whole = table.numbers[:, place], column.kind == "integer"
            drawn = rng.uniform(values.min(), values.max() + whole, int(junk.sum()))
            values[junk] = np.floor(drawn) if whole else drawn
        yield table
