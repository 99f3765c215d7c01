"""Weka's ARFF, dense or sparse."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from satisfit.base.text import show
from satisfit.tables.sheet import Cells, Sheet
from satisfit.tables.sources.text import Record, Text, blocks, joined
from satisfit.tables.spelling import spell

_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[{}'"]|%.*|[^\s,{}%'"][^\s,{}%]*""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_TYPES = ("numeric", "integer", "real", "string", "date")


@dataclass(frozen=True)
class Attribute:
    name: str
    kind: str
    levels: tuple[str, ...] = ()


def holds_arff(text: Text) -> bool:
    _, line = next(text.filled_lines("%"), (0, ""))
    return line.lower().split()[:1] == ["@relation"]


def read_arff(text: Text) -> Sheet:
    """`?` is an empty cell."""
    lines = text.filled_lines("%")
    attributes = list(_attributes(text, lines))
    width = len(attributes)
    columns, numbers = joined(text.source, blocks(_rows(text, lines, attributes), width), width)
    nominal = frozenset(attribute.name for attribute in attributes if attribute.levels)
    sheet = Sheet.of(text.source, (own.name for own in attributes), columns, numbers, nominal=nominal)
    return replace(sheet, columns=[_checked(sheet, *pair) for pair in zip(attributes, columns, strict=True)])


def _tokens(line: str) -> list[str]:
    """Commas, tabs and spaces all separate, and `%` starts a comment."""
    tokens = _TOKEN.findall(line)
    return tokens[:-1] if tokens and tokens[-1][0] == "%" else tokens


def _value(token: str) -> str:
    if token[0] not in "'\"":
        return "" if token == "?" else token
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), token[1:-1])


def _attributes(text: Text, lines: Iterator[tuple[int, str]]) -> Iterator[Attribute]:
    number, _ = next(lines)
    for place, (number, line) in enumerate(lines):
        word, name, kind, *rest = [*_tokens(line), "", "", ""]
        rest = list(filter(None, rest))
        if word.lower() == "@data" and place:
            return
        if word.lower() != "@attribute" or not kind:
            cause = "it breaks the layout of @relation, @attribute and @data"
        elif kind == "{" and rest[1:] and rest[-1] == "}":
            yield Attribute(_value(name), "nominal", tuple(map(_value, rest[:-1])))
            continue
        elif kind.lower() in _TYPES:
            yield Attribute(_value(name), kind.lower())
            continue
        else:
            cause = "the type is not nominal, numeric, string or date"
        raise text.error(number, f"cannot read {show(line)} as ARFF: {cause}. Correct the line.")
    raise text.error(number, "the ARFF file ends before its @data line. Add that line and the rows.")


def _rows(text: Text, lines: Iterator[tuple[int, str]], attributes: list[Attribute]) -> Iterator[Record]:
    defaults = [attribute.levels[0] if attribute.levels else "0" for attribute in attributes]
    places = {str(place): place for place in range(len(attributes))}
    for number, line in lines:
        tokens, cells = _tokens(line), []
        sparse = tokens[:1] == ["{"] and tokens[-1] == "}"
        tokens = tokens[1:-1] if sparse else tokens
        sound = {"{", "}", "'", '"'}.isdisjoint(tokens)
        if sound and not sparse:
            cells = list(map(_value, tokens))
        elif sound and len(tokens) % 2 == 0 and places.keys() >= set(tokens[::2]):
            cells = defaults.copy()
            for place, token in zip(tokens[::2], tokens[1::2], strict=True):
                cells[places[place]] = _value(token)
        if len(cells) != len(attributes):
            raise text.error(
                number,
                f"cannot read {show(line)} as ARFF: it needs one value per attribute, and no weight. "
                "Correct the line, and quote any value that holds a space.",
            )
        yield number, cells


def _checked(sheet: Sheet, attribute: Attribute, cells: Cells) -> Cells:
    """A column's cells, which must fit its declaration. Numbers get their shortest spelling."""
    if attribute.kind in ("string", "date"):
        return cells
    if attribute.levels:
        bad, cause = ~np.isin(cells.texts, ["", *attribute.levels]), "among those that it declares"
    else:
        cells = cells.respelt(_number)
        bad, cause = np.isnan(cells.plain_numbers) & ~cells.empty, "a finite number"
    if bad.any():
        row, value = sheet.first(cells, bad)
        raise sheet.error(
            f"{show(value)} in attribute {show(attribute.name)} is not {cause}. Correct the line.", row
        )
    return cells


def _number(text: str) -> str:
    try:
        return str(int(text)) if text.isdigit() else spell(float(text))
    except ValueError:
        return text
