"""A Boolean function that can be queried, whatever it came from."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from satisfit import Bits, Bools, Concept, Floats, SatisfitError, Schema, TooHardError, batches, cube
from satisfit import expression as ex
from satisfit_plugins.fourier.characters import row_numbers
from satisfit_plugins.fourier.functions.circuit import Circuit
from satisfit_plugins.fourier.polynomial import Polynomial
from satisfit_plugins.fourier.transform import EXACT_LIMIT, signs, variables_of
from satisfit_plugins.fourier.uncertainty import amount

_CHUNK_VARIABLES = 15


@dataclass(frozen=True)
class BooleanFunction:
    """A function on the uniform cube. Call it on an `(m, n)` array of bits for one bool per row."""

    label: str
    schema: Schema
    evaluate: Callable[[Bits], Bools]
    support: tuple[int, ...]
    """The variables that it may depend on, in increasing order."""
    tabulate: Callable[[], Bools]
    make_circuit: Callable[[], Circuit] | None = None

    @classmethod
    def of_callable(
        cls, evaluate: Callable[[Bits], Bools], schema: Schema, label: str = "the function"
    ) -> "BooleanFunction":
        n = schema.space.n
        return cls(label, schema, evaluate, tuple(range(n)), lambda: tabulate(evaluate, n))

    @classmethod
    def of_table(cls, table: Bools, label: str, schema: Schema | None = None) -> "BooleanFunction":
        n = variables_of(len(table))
        schema = schema or Schema.boolean(n)
        return cls(label, schema, lambda rows: table[row_numbers(rows)], tuple(range(n)), lambda: table)

    @classmethod
    def of_circuit(cls, circuit: Circuit, label: str, schema: Schema | None = None) -> "BooleanFunction":
        schema = schema or Schema.boolean(circuit.n)
        return cls(label, schema, circuit, circuit.support, circuit.table, lambda: circuit)

    @classmethod
    def of_concept(cls, concept: Concept, label: str, schema: Schema | None = None) -> "BooleanFunction":
        """A rule's expression, where it has one, tells which variables matter and gives its circuit."""
        schema = schema or Schema.boolean(concept.n)

        def make_circuit() -> Circuit:
            return Circuit.of(concept.expression(), concept.n)

        if isinstance(concept, Polynomial):
            return cls(label, schema, concept, concept.support, lambda: concept.table, make_circuit)
        try:
            expression = concept.expression()
        except SatisfitError:
            return cls.of_callable(concept, schema, label)
        if ex.fold(expression, ex.parts_of, _only_gates):
            return cls.of_circuit(Circuit.of(expression, concept.n), label, schema)
        support = tuple(sorted(ex.support(expression)))

        def tabulate_support() -> Bools:
            narrow = ex.substitute(expression, lambda bit: ex.Literal(support.index(bit)))
            return tabulate(lambda rows: ex.evaluate(narrow, rows), len(support))

        return cls(label, schema, concept, support, tabulate_support, make_circuit)

    @property
    def n(self) -> int:
        return self.schema.space.n

    @property
    def variables(self) -> list[str]:
        """The names of the bits, in column order."""
        names = self.schema.names
        pairs = zip(names.columns, names.values, strict=True)
        return [column if value is None else f"{column}={value}" for column, value in pairs]

    def __call__(self, rows: Bits) -> Bools:
        held = np.empty(len(rows), bool)
        for batch in batches(len(rows), self.n):
            held[batch] = self.evaluate(rows[batch])
        return held

    def signs(self, rows: Bits) -> Floats:
        """Its values as +1 and -1."""
        return signs(self(rows))

    def table(self, instead: str = "Use a function of fewer variables.") -> Bools:
        """The truth table over `support`. If that cannot fit, the refusal ends with `instead`."""
        size = len(self.support)
        if size > EXACT_LIMIT:
            raise TooHardError(
                f"{self.label} reads {size:,} variables, so its exact spectrum takes 2^{size} evaluations "
                f"and {amount(8 << size >> 30)} GiB; the limit is {EXACT_LIMIT} variables. {instead}"
            )
        return self.tabulate()

    def circuit(self) -> Circuit:
        if self.make_circuit is None:
            raise SatisfitError(
                f"{self.label} has values but no gates. Give a .bench circuit, a formula or model file, or "
                "one of the families tribes, dnf and circuit."
            )
        return self.make_circuit()


def tabulate(evaluate: Callable[[Bits], Bools], n: int) -> Bools:
    """The truth table, from one chunk of rows at a time."""
    inner = min(n, _CHUNK_VARIABLES)
    table = np.empty((1 << n - inner, 1 << inner), bool)
    rows = np.zeros((1 << inner, n), np.uint8)
    rows[:, :inner] = cube(inner)
    for number, outer in enumerate(cube(n - inner)):
        rows[:, inner:] = outer
        table[number] = evaluate(rows)
    return table.ravel()


def as_truths(values: ArrayLike, what: str) -> Bools:
    """Booleans, 0 and 1, or -1 and +1, as Booleans."""
    array = np.asarray(values)
    if array.dtype == bool:
        return array
    if array.dtype.kind in "iuf":
        truths = array == 1
        if (truths | (array == 0)).all() or (truths | (array == -1)).all():
            return truths
    found = ", ".join(sorted(set(map(repr, array.ravel()[:10_000].tolist())))[:4])
    raise SatisfitError(f"{what} must be Booleans, 0 and 1, or -1 and +1, but they include {found}.")


def batched(function: Callable[[Any], Any], n: int, vectorized: bool) -> Callable[[Bits], Floats]:
    """A user's callable as a function of many rows, which it cannot alter."""

    def call(rows: Bits) -> Floats:
        # Signed, so that the usual `2 * x - 1` gives -1 and not 255; a copy, so that it can be changed.
        rows_copy = rows.astype(np.int64 if not vectorized else np.int16)
        values = np.asarray(function(rows_copy) if vectorized else [function(row) for row in rows_copy])
        if values.shape != (len(rows),):
            raise SatisfitError(
                f"the function gave values of shape {values.shape} for {len(rows)} rows. It must take an "
                "(m, n) array and return m values; if it takes one row, pass vectorized=False."
            )
        return values

    try:
        call(np.zeros((n + 1 if n < 64 else 2, n), np.uint8))
    except (IndexError, TypeError, ValueError) as error:
        if isinstance(error, SatisfitError) or not vectorized:
            raise
        raise SatisfitError(
            f"the function failed on an (m, {n}) array of bits: {error}. "
            "Check n; if it takes one row, pass vectorized=False."
        ) from error
    return call


def _only_gates(node: ex.Expression, inner: list[bool]) -> bool:
    """Whether it holds nothing but ANDs, ORs and literals, given that answer for each of its parts."""
    return all(inner) and not isinstance(node, ex.Threshold | ex.Parity)
