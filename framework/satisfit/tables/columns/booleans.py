"""Columns of true and false, in any spelling."""

from satisfit.data.schema import Column
from satisfit.tables.sheet import Cells, Sheet
from satisfit.tables.spelling import boolean_pair, boolean_word, truth

Pair = tuple[str, str]


def boolean_columns(sheet: Sheet) -> dict[str, Column]:
    """By name. A constant `f`, `t`, `n` or `y` is a label, unless another column has both of its pair."""
    pairs = [
        (name, cells, pair)
        for name, cells in zip(sheet.names, sheet.columns, strict=True)
        if isinstance(cells.values, list) and (pair := boolean_pair(cells.values))
    ]
    in_use = {
        pair
        for _, cells, pair in pairs
        if pair[0] in map(boolean_word, cells.texts) and (_varies(cells) or pair[0] in ("0", "-1"))
    }
    return {
        name: Column(name, "boolean", _spellings(sheet, cells, pair, in_use), cells.dtype)
        for name, cells, pair in pairs
        if pair[0] not in ("f", "n") or pair in in_use
    }


def _varies(cells: Cells) -> bool:
    return len(set(map(truth, cells.texts))) == 2


def _spellings(sheet: Sheet, cells: Cells, pair: Pair, in_use: set[Pair]) -> Pair:
    """The commonest spelling of false and of true. One that never occurs is modelled on the other."""
    texts = cells.texts
    if len(texts) > len(set(map(truth, texts))):
        texts = [text for _, text in sorted(zip(cells.counts(sheet.weights), texts, strict=True))]
    found = {truth(text): text for text in texts}
    if len(found) == 2:
        return found[0], found[1]
    ((value, text),) = found.items()
    if pair[1] == "1":
        signed = text[0] == "+" or (("-1", "1") in in_use and ("0", "1") not in in_use)
        other = ("-1" if signed else "0") if value else "1"
        other += text.lstrip("+-")[1:]
    else:
        other = pair[0] if value else pair[1]
        other = other.upper() if text.isupper() else other.title() if text.istitle() else other
    return (other, text) if value else (text, other)
