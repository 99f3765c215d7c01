"""The separator of a delimited file, and the titles above its table. Both are judged by the first lines."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice, pairwise

from satisfit.data.schema import Schema
from satisfit.tables.sources.delimited.header import is_quantity, is_typed
from satisfit.tables.sources.delimited.parsers.stdlib import extent, head_records
from satisfit.tables.sources.text import HEAD_LINES, Record, Text

SEPARATORS = "\t;,|"
"""In order of preference: a file of semicolons may also hold a decimal comma in every row."""

PHRASE = 4
"""The most words in a value that is taken for one, although every line has as many."""

_QUOTED = re.compile(rf'(^|[{SEPARATORS}]) *"[^"]*(?:""[^"]*)*"', re.MULTILINE)


def find_separator(text: Text, schema: Schema | None = None) -> tuple[Text, str]:
    """The text below a spreadsheet's `sep=;` line, and the separator that gives the most even rows."""
    if hint := re.fullmatch(r'"?sep=([\t -~])"?[\t;,]*\s*', next(text.lines(), ""), re.IGNORECASE):
        return text.from_line(text.line + 1), hint[1]
    head = _QUOTED.sub(r"\1x", "".join(islice(text.lines(), 2 * HEAD_LINES)))
    lines = [line for line in head.split("\n") if line.strip(SEPARATORS + " \r") and line[:2] != "# "]
    shares = {mark: _evenness([line.count(mark) + 1 for line in lines]) for mark in SEPARATORS}
    if any(shares.values()):
        return text, max(shares, key=shares.__getitem__)
    rows = [row for row in head_records(text, " ") if row[1][0] != "#"]
    values = [cell for _, cells in rows[len(rows) // 2 :] for cell in cells[:20]]
    plain = all(map(is_typed, values))
    if _evenness([len(cells) for _, cells in rows]) < (0.3 if plain else 1):
        return text, ","
    if schema is not None and not plain:
        return text, " " if len(schema.columns) > 1 or schema.columns[0].name in rows[0][1] else ","
    return text, " " if plain or not _are_phrases([line.strip() for line in lines[1:]]) else ","


def _are_phrases(lines: Sequence[str]) -> bool:
    """Whether lines of equally many words are each one value, such as `New York`, `80 kg` or a timestamp."""
    rows = [line.split(" ") for line in lines]
    if len({len(row) for row in rows}) != 1 or "" in rows[0] or len(rows[0]) > PHRASE:
        return False
    if all(map(is_quantity, lines)):
        return True
    columns = [set(column) for column in zip(*rows, strict=True)]
    if any(len(column) > 1 and all(map(is_quantity, column)) for column in columns):
        return min(map(len, columns)) == 1 and len(columns) == 2
    # The values of real columns combine freely. The words of a name do not, or else they have capitals.
    return len(set(lines)) == max(map(len, columns)) < len(lines) or all(map(str.istitle, lines))


def _evenness(rows: Sequence[int]) -> float:
    """The share of these widths that equal the commonest, or 0 if that is one cell."""
    widths = Counter(rows)
    if not widths:
        return 0
    width = max(widths, key=lambda width: (widths[width], width))
    return widths[width] / widths.total() if width > 1 else 0


def count_titles(rows: Sequence[Record], separator: str) -> int:
    """How many of the first rows might be titles, notes or comments."""
    lower = rows[len(rows) // 2 :]
    width = max((extent(cells) for _, cells in lower), default=0)
    widths = {len(cells) for _, cells in lower}
    for titles, ((line, cells), (below, _)) in enumerate(pairwise(rows)):
        filled = [cell for cell in cells if cell.strip()]
        apart = below > line + 1
        if not any(map(str.isalpha, "".join(filled))) and not cells[0].startswith("#"):
            return titles
        if cells[0].startswith("#") and len(cells) not in widths:
            continue
        if width == 1 or separator == " ":
            title = len(cells) not in widths or (apart and is_prose(cells))
        else:
            short = bool(cells[0].strip()) and extent(cells) < width
            title = short and (len(filled) == 1 or apart or is_prose(cells))
        if not title:
            return titles
    return max(0, len(rows) - 1)


def is_prose(cells: Sequence[str]) -> bool:
    """Whether the row starts like a sentence or a comment, and not like a name or a value."""
    return cells[0].startswith("#") or " " in cells[0].strip() or cells[0].rstrip().endswith(":")


def below_prose(text: Text) -> Text:
    """The text below its titles, for the formats that have no header: lines of words in a single cell."""
    for (number, line), (below, _) in islice(pairwise(text.filled_lines()), HEAD_LINES):
        cells = [cell for cell in re.split(f"[{SEPARATORS}]", line) if cell]
        words = len(cells) == 1 and re.search(r"[^\W\d]{2}", line) and (below > number + 1 or is_prose(cells))
        if cells and not words:
            return text.from_line(number)
    return text
