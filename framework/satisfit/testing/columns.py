"""Kinds of column and functions of the rule language, tried on tables and on their own made-up cells."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import islice

import numpy as np

from satisfit.base.arrays import Rng
from satisfit.data.kinds import ColumnSample, StandInRequest
from satisfit.data.schema import Column
from satisfit.data.table import Table
from satisfit.plugin.announcements import ColumnKind
from satisfit.plugin.registry import Registry
from satisfit.tables import read_table, with_fresh_keys
from satisfit.testing.enumeration import GIVE_A_TABLE, CheckError, UntestedError, require
from satisfit.testing.randomness import require_seeded

_CELLS = 200
_ODD_NUMBERS = ("0", "1.5", "٣٣٣٣٣٣٣", "²²²²²²²", "9" * 5000)
_ODD_TEXTS = ("x", "-", "#REF!", "a b", "é" * 9, "1\n2", "@", "A-1")


def check_column_kind(kind: ColumnKind, registry: Registry, tables: Sequence[Table], seed: int) -> str:
    """Check that ordinary columns are not taken for it, and that its draws are seeded, valid and new."""
    for column in _read(_ordinary(np.random.default_rng(seed)), registry).schema.columns:
        require(not _is_of(kind, column, registry), f"it takes a column of {column.name} for one of its own")
    tables = [*tables, *_made_up(kind, registry, seed)]
    found = [
        (own, column) for own in tables for column in own.schema.columns if _is_of(kind, column, registry)
    ]
    if not found:
        raise UntestedError(f"it recognises no column. {GIVE_A_TABLE} that hold one.")
    for table, column in found:
        real = set(table.texts.get(column.name, ())) - {""}
        saved = json.dumps(column.style, ensure_ascii=False)
        for cell in real if kind.personal else ():
            require(len(cell) < 5 or cell not in saved, f"its style of {column.name!r} holds a real cell")
        if kind.draw and real:
            _check_draws(kind, column, registry, seed)
            drawn = next(with_fresh_keys([table[:_CELLS]], np.random.default_rng(seed), registry=registry))
            copied = real.intersection(drawn.texts[column.name])
            require(not (copied and kind.personal), "a stand-in is a real cell")
    names = ", ".join(dict.fromkeys(repr(column.name) for _, column in found))
    draws = "; its draws are seeded and valid" if kind.draw else ""
    return f"recognises {names}, and no ordinary column{draws}"


def _is_of(kind: ColumnKind, column: Column, registry: Registry) -> bool:
    """A trait leaves no mark on its column, so its own code is asked."""
    if not (kind.trait and kind.recognise and (labels := list(filter(None, column.levels)))):
        return column.content == kind.name
    sample = ColumnSample(column.name, labels, "text", len(labels), _CELLS)
    return bool(registry.resolve(kind.recognise)(sample))


def _check_draws(kind: ColumnKind, column: Column, registry: Registry, seed: int) -> None:
    cells = require_seeded(partial(_draw, kind, registry, column.style), "its draw", "cells", seed)
    require(len(cells) == _CELLS, f"asked for {_CELLS} cells, its draw gives {len(cells)}")
    for cell in cells:
        require(isinstance(cell, str) and cell, f"its draw gives {cell!r}. Give text that is not empty.")
        if kind.check:
            require(registry.function(kind.check)(cell), f"it draws {cell!r}, which fails {kind.check}")
    other = _draw(kind, registry, column.style, np.random.default_rng(seed + 1))
    require(cells != other, "its draw is the same for every seed. Use `request.rng`.")


def _draw(kind: ColumnKind, registry: Registry, style: Mapping[str, object], rng: Rng) -> list[str]:
    return list(registry.resolve(kind.draw or "")(StandInRequest(_CELLS, style, rng)))


def _made_up(kind: ColumnKind, registry: Registry, seed: int) -> list[Table]:
    """A table of its own draws, if it needs no style to make them."""
    if not kind.draw:
        return []
    try:
        cells = _draw(kind, registry, {}, np.random.default_rng(seed + 2))
    except LookupError:
        return []
    _check_draws(kind, Column(kind.name), registry, seed)
    return [_read({kind.name: cells, "flag": [str(place % 2) for place in range(len(cells))]}, registry)]


def _read(columns: dict[str, list[str]], registry: Registry) -> Table:
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return read_table(rows, registry=registry)


def _ordinary(rng: Rng) -> dict[str, list[str]]:
    numbers = rng.integers(0, 10**6, _CELLS).tolist()
    return {
        "colours": [("red", "green", "dark blue")[number % 3] for number in numbers],
        "counts": [str(number % 500) for number in numbers],
        "measurements": [str(number / 100) for number in numbers],
        "days": [f"2024-{number % 12 + 1:02}-{number % 28 + 1:02}" for number in numbers],
    }


def check_function(name: str, registry: Registry, tables: Sequence[Table], seed: int) -> str:
    """Check that it answers any text, the same each time, and that some cell passes and some other fails."""
    test: Callable[[str], object] = registry.function(name)
    kinds = [kind for kind in registry.column_kinds.values() if kind.check == name]
    cells = dict.fromkeys(_ODD_NUMBERS + _ODD_TEXTS)
    for table in (*tables, *(own for kind in kinds for own in _made_up(kind, registry, seed))):
        columns: list[Iterable[str]] = [*table.texts.values(), *(own.levels for own in table.schema.discrete)]
        for texts in columns:
            cells |= dict.fromkeys(filter(None, islice(texts, _CELLS)))

    def passing(_: Rng) -> list[str]:
        passed = []
        for cell in cells:
            try:
                passed += [cell] * bool(test(cell))
            except Exception as error:
                raise CheckError(
                    f"on the cell {cell[:40]!r} it raises {error!r:.200}. Return False."
                ) from None
        return passed

    passed = require_seeded(passing, "it", "answers", seed)
    if not passed:
        raise UntestedError(f"no cell passes it. {GIVE_A_TABLE} with cells that do.")
    require(len(passed) < len(cells), "every cell passes it, even '#REF!'")
    return f"{len(passed):,} of {len(cells):,} cells pass, and no odd text makes it raise"
