"""JSON: an array of records, perhaps under one key of an object, or one record on each line (JSON Lines)."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from satisfit.base.errors import SatisfitError
from satisfit.tables.sheet import Sheet
from satisfit.tables.sources.text import Text
from satisfit.tables.sources.values import from_rows

_START = re.compile(rb'\s*+((//|#|```).*\s*+)*+((\[\s*)?\{\s*"(?:[^"\\]|\\.)*+"\s*:|\[\s*(\[|\]\s*$))')
"""Even under a comment, which is then refused as such."""
_HALF_CHARACTER = re.compile(rb"\\u[dD][89a-fA-F]")


def holds_json(text: Text) -> bool:
    return bool(_START.match(text.data, text.start))


def read_json(text: Text, lone: bool) -> Sheet:
    """A key that a record lacks, or null, is an empty cell. A `lone` object may be a table of one row."""
    lines = text.head()
    single = lone and lines[0][0] == "{" and _is_json(lines[0]) and not _records(json.loads(lines[0]))
    if single or (len(lines) > 1 and _is_json(lines[0])):
        numbers: list[int] = []

        def rows() -> Iterator[Any]:
            for number, line in text.filled_lines():
                numbers.append(number)
                yield _load(text, line, number)

        sheet = replace(from_rows(text.source, rows()), lines=np.array(numbers), unit="line")
    elif (records := _records(_load(text, "".join(text.lines()), text.line))) is not None:
        sheet = from_rows(text.source, records)
    else:
        raise SatisfitError(
            f'{text.source}: this JSON holds no table. Give records, as in [{{"a": 1}}, {{"a": 2}}].'
        )
    if _HALF_CHARACTER.search(text.data):
        for texts in (sheet.names, *(cells.texts for cells in sheet.columns)):
            if re.search("[\ud800-\udfff]", "".join(texts)):
                raise sheet.error("a \\u escape in it is half of a character. Correct it.")
    return sheet


def _is_json(line: str) -> bool:
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return False
    return True


def _load(text: Text, content: str, line: int) -> Any:
    try:
        return json.loads(content)
    except json.JSONDecodeError as error:
        raise text.error(line + error.lineno - 1, f"not valid JSON: {error.msg}. Correct it.") from None
    except (ValueError, RecursionError):
        raise text.error(line, "a value is too long or too deeply nested. Give flat records.") from None


def _records(value: Any) -> list[Any] | None:
    if isinstance(value, list):
        return value
    arrays = [
        item for item in value.values() if isinstance(item, list) and item and isinstance(item[0], dict)
    ]
    return arrays[0] if len(arrays) == 1 else None
