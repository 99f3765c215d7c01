"""A small multilayer perceptron.

Arrays have a line for each unit and a column for each row of the table. The libraries that train networks
take longer to import than a small table takes to learn, and these few matrix products are all that is needed.
"""

import base64
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from satisfit import Rng

Array = NDArray[Any]
Layers = Sequence[tuple[Array, Array]]
"""Each one's weights and biases."""


@dataclass(frozen=True)
class Network:
    """Layers of these `sizes`, with rectifiers between them. `parameters` holds each layer in turn."""

    sizes: tuple[int, ...]
    parameters: Array

    @classmethod
    def zeros(cls, sizes: Sequence[int]) -> Self:
        return cls(tuple(sizes), np.zeros(_count(sizes), np.float32))

    @classmethod
    def random(cls, sizes: Sequence[int], rng: Rng) -> Self:
        """Its outputs start at 0."""
        network = cls.zeros(sizes)
        for weights, _ in network.layers[:-1]:
            weights[:] = rng.normal(0, max(1, weights.shape[1]) ** -0.5, weights.shape)
        return network

    @classmethod
    def of(cls, layers: Layers) -> Self:
        sizes = (layers[0][0].shape[1], *(len(weights) for weights, _ in layers))
        return cls(
            sizes, np.concatenate([part.ravel() for layer in layers for part in layer], dtype=np.float32)
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the `layers`, which would come back as copies and not as views."""
        return type(self), (self.sizes, self.parameters)

    @cached_property
    def layers(self) -> Layers:
        """Views of the parameters."""
        layers, start = [], 0
        for inputs, outputs in itertools.pairwise(self.sizes):
            middle, end = start + inputs * outputs, start + (inputs + 1) * outputs
            layers.append(
                (self.parameters[start:middle].reshape(outputs, inputs), self.parameters[middle:end, None])
            )
            start = end
        return layers

    def copy(self) -> "Network":
        return Network(self.sizes, self.parameters.copy())

    def with_inputs(self, places: Array) -> "Network":
        (weights, biases), *later = self.layers
        return Network.of([(weights[:, places], biases), *later])

    def rounded(self) -> "Network":
        """As it is saved: in half precision."""
        return Network(self.sizes, self.parameters.clip(-6e4, 6e4).astype(np.float16).astype(np.float32))

    def to_json(self) -> dict[str, Any]:
        halves = self.parameters.astype("<f2").tobytes()
        return {"sizes": list(self.sizes), "parameters": base64.b64encode(halves).decode()}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        sizes = tuple(map(int, data["sizes"]))
        parameters = np.frombuffer(base64.b64decode(data["parameters"]), "<f2").astype(np.float32)
        if (
            len(sizes) < 2
            or min(sizes) < 0
            or len(parameters) != _count(sizes)
            or not np.isfinite(parameters).all()
        ):
            raise ValueError("a column's network is malformed")
        return cls(sizes, parameters)


def activations(layers: Layers, inputs: Array) -> list[Array]:
    """Those of each layer, from the inputs to the outputs."""
    found = [inputs]
    for place, (weights, biases) in enumerate(layers, 1):
        units = weights @ found[-1]
        units += biases
        found.append(units if place == len(layers) else np.maximum(units, 0, out=units))
    return found


def _count(sizes: Sequence[int]) -> int:
    return sum((inputs + 1) * outputs for inputs, outputs in itertools.pairwise(sizes))
