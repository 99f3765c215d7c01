"""From a file, a name or an object in memory to a `BooleanFunction`."""

import re
from collections.abc import Mapping
from os import PathLike, fspath
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

import satisfit
from satisfit import Bools, Concept, SatisfitError, Schema, Space, read_text
from satisfit_plugins.fourier.characters import row_numbers
from satisfit_plugins.fourier.functions.circuit import Circuit
from satisfit_plugins.fourier.functions.families import FAMILIES, family_name, named
from satisfit_plugins.fourier.functions.function import BooleanFunction, as_truths, batched
from satisfit_plugins.fourier.functions.labelled import read_labelled
from satisfit_plugins.fourier.functions.netlist import read_bench
from satisfit_plugins.fourier.uncertainty import require_between

Source: TypeAlias = Any
"""A path, a family's name, a truth table, a callable, a `Circuit`, a `Concept` or a `Model`."""

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".data", ".arff", ".parquet", ".npy", ".gz")
_NOT_DIGITS = bytes(set(range(256)) - set(b"01\n"))


def as_function(source: Source, n: int | None = None, *, vectorized: bool = True) -> BooleanFunction:
    """Open any source of a function.

    A callable needs `n`. It receives an `(m, n)` array of zeros and ones, or one row if not `vectorized`,
    and returns Booleans, 0 and 1, or -1 and +1.
    """
    function = _open(source, n, vectorized)
    if n is not None and n != function.n:
        raise SatisfitError(f"{function.label} has {function.n} variables, but n is {n}. Leave n out.")
    return function


def _open(source: Source, n: int | None, vectorized: bool) -> BooleanFunction:
    if isinstance(source, BooleanFunction):
        return source
    if isinstance(source, str | PathLike):
        return _open_path(fspath(source), n)
    if isinstance(source, Circuit):
        return BooleanFunction.of_circuit(source, "the circuit")
    if isinstance(source, Concept):
        return BooleanFunction.of_concept(source, "the rule")
    if callable(source):
        n = required_size(n)
        call = batched(source, n, vectorized)
        return BooleanFunction.of_callable(
            lambda rows: as_truths(call(rows), "the function's values"), Schema.boolean(n)
        )
    if np.ndim(source) == 1:
        return BooleanFunction.of_table(as_truths(source, "a truth table's values"), "the truth table")
    if isinstance(source, satisfit.Model):
        return _of_model(source, "the model")
    return _of_rows(source, "the table")


def read_formula(path: str, settings: Mapping[str, Any]) -> BooleanFunction:
    """A formula file, read with options of its format, such as `{"pla.output": "f0"}`."""
    if not _is_model(path):
        raise SatisfitError(f"--set gives the options of a formula file, but {path} is none. Leave it out.")
    return _of_model(satisfit.load(path, settings=settings), path)


def _is_model(path: str) -> bool:
    return Path(path).is_file() and Path(path).suffix.lower() not in (*_TABLE_SUFFIXES, ".tt", ".bench")


def required_size(n: int | None) -> int:
    if n is None:
        raise SatisfitError("a callable does not say how many variables it has. Pass n.")
    require_between("n", n, 1)
    return n


def holds_rows(source: Source) -> bool:
    """Whether `source` is a table of labelled rows rather than a function."""
    if isinstance(source, str | PathLike):
        path = fspath(source)
        is_table = path == "-" or Path(path).suffix.lower() in _TABLE_SUFFIXES
        return is_table and not _is_bare_table(path)
    return isinstance(source, satisfit.Table) or np.ndim(source) == 2


def _is_bare_table(path: str) -> bool:
    """Whether the file lists a function's values alone, without the rows that they belong to."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".txt", ".npy") or not Path(path).is_file():
        return suffix == ".tt"
    if suffix == ".npy":
        return _read_array(path).ndim == 1
    lines = [line for line in _value_lines(path) if line.strip()]
    return len(lines) == 1 or all(len(line.strip().lstrip("+-")) == 1 for line in lines)


def _open_path(path: str, n: int | None) -> BooleanFunction:
    if path != "-" and not Path(path).exists():
        if family_name(path):
            return named(path, n)
        raise SatisfitError(
            f"{path}: no such file. Check the path, or name a family, as in majority:15 "
            f"({', '.join(FAMILIES)})."
        )
    if _is_bare_table(path):
        if Path(path).suffix.lower() == ".npy":
            return _of_values(as_truths(np.array(_read_array(path)), f"{path}: its values"), path)
        return _of_values(_read_values(path), path)
    if Path(path).suffix.lower() == ".bench":
        circuit, names = read_bench(path)
        return BooleanFunction.of_circuit(circuit, path, Schema.boolean(circuit.n, names))
    if holds_rows(path):
        return _of_rows(path, path)
    return _of_model(satisfit.load(path), path)


def _value_lines(path: str) -> list[str]:
    return [line.partition("#")[0] for line in read_text(path).split("\n")]


def _read_array(path: str) -> np.ndarray:
    try:
        return np.lib.format.open_memmap(path, "r")
    except (OSError, ValueError) as error:
        raise SatisfitError(
            f"{path}: cannot read it as an array: {error}. Write it with numpy.save."
        ) from None


def _of_values(table: Bools, label: str) -> BooleanFunction:
    try:
        return BooleanFunction.of_table(table, label)
    except SatisfitError as error:
        raise SatisfitError(f"{label}: {error}") from None


def _read_values(path: str) -> Bools:
    """A file of 0 and 1, or -1 and +1. Spaces, commas, semicolons and line ends mean nothing."""
    text = "\n".join(_value_lines(path))
    if bad := re.search(r"[^-+01,;\s]|[-+](?!1)", text):
        line = text.count("\n", 0, bad.start()) + 1
        raise SatisfitError(
            f"{path}, line {line}: {bad[0]!r} is not a value. Write 0 and 1, or -1 and +1, and start a "
            "comment with #."
        )
    if "-" in text and "0" in text:
        raise SatisfitError(f"{path}: it has both 0 and -1. Write false in one way.")
    digits = text.replace("-1", "0").encode().translate(None, _NOT_DIGITS)
    if _lists_inputs(digits.split()):
        raise SatisfitError(
            f"{path}: each line seems to hold a row's inputs and then its value. If so, save it as .csv with "
            "commas between them. If all are values, put them on one line."
        )
    return np.frombuffer(digits.replace(b"\n", b""), np.uint8) == ord("1")


def _lists_inputs(lines: list[bytes]) -> bool:
    """Whether these are the 2^n rows of two or more variables, each with one more digit."""
    n = len(lines).bit_length() - 1
    if n < 2 or any(len(line) != n + 1 for line in lines):
        return False
    return len({line[:n] for line in lines}) == 1 << n


def _of_rows(data: Source, label: str) -> BooleanFunction:
    """A truth table whose last column holds the values. Any others hold the inputs, in any order."""
    rows = read_labelled(data)
    if not rows.schema.columns:
        return _of_values(rows.labels, label)
    _require_cube(rows.schema.space, rows.schema, label)
    n = rows.schema.space.n
    if len(rows.labels) >= 1 << n:
        numbers = row_numbers(rows.bits)
        table = np.zeros(1 << n, bool)
        table[numbers] = rows.labels
        if not np.array_equal(table[numbers], rows.labels):
            raise SatisfitError(
                f"{label}: the last column, {rows.target.name!r}, has both values for one setting of the "
                "others. Put the function's value last, and list each row once."
            )
        if np.bincount(numbers, minlength=len(table)).all():
            return BooleanFunction.of_table(table, label, rows.schema)
    raise SatisfitError(
        f"{label}: it lacks some of the 2^{n} rows, so it is no truth table and cannot be queried. "
        "For labelled rows use `satisfit fourier learn` with --method low-degree or junta."
    )


def _of_model(model: "satisfit.Model", label: str) -> BooleanFunction:
    rule = model.distribution.rule
    if rule is None or model.schema.numeric:
        raise SatisfitError(
            f"{label}: it is a distribution of class '{model.distribution.kind}', not a rule over bits, "
            "so it has no spectrum. Learn a rule with --class."
        )
    _require_cube(rule.space, model.schema, label)
    return BooleanFunction.of_concept(model.concept, label, model.schema)


def _require_cube(space: Space, schema: Schema, label: str) -> None:
    if space.traits:
        bit = space.groups[0].start if space.groups else min(space.weights)
        raise SatisfitError(
            f"{label}: column {schema.names.columns[bit]!r} is {min(space.traits)}, but Fourier analysis is "
            "over the uniform cube. Use columns of two equally weighted values."
        )
