"""How each column was read, in a few lines."""

from collections import defaultdict

from satisfit.data import amounts, dates
from satisfit.data.names import printable
from satisfit.data.schema import Column, Schema

MOST_NAMES = 12
_FIELDS = {"dmy": ", day first", "mdy": ", month first"}


def describe_columns(schema: Schema) -> list[str]:
    """One line for each way of reading, such as `dates, day first: born, joined`. None if all are Boolean."""
    if all(column.kind == "boolean" for column in schema.columns):
        return []
    groups = defaultdict(list)
    for column in schema.columns:
        if column.numeric or not column.private:
            groups[_reading(column)].append(printable(column.name) + _details(column))
    if blanks := [printable(column.name) for column in schema.columns if column.holds_blanks]:
        groups["with blanks"] = blanks
    lines = [
        f"{reading}: {', '.join(names[:MOST_NAMES])}"
        + f" and {len(names) - MOST_NAMES:,} more" * (len(names) > MOST_NAMES)
        for reading, names in groups.items()
    ]
    # These are listed whole, as the user must see what was left out of them.
    for title, unsure in (
        ("private, made up in draws", False),
        ("private to be safe (undo: --public)", True),
    ):
        own = [column for column in schema.columns if column.private and bool(column.doubt) == unsure]
        lines += [f"{title}: {', '.join(map(_why_private, own))}"] * bool(own)
    return lines


def _why_private(column: Column) -> str:
    why = column.doubt or column.content
    return printable(f"{column.name} ({why})" if why and why != column.name.lower() else column.name)


def _reading(column: Column) -> str:
    if column.unit:
        noun = {"clock": "times of day", "second": "timestamps"}.get(column.unit, "dates")
        return noun + _FIELDS.get(dates.order_of(column.spelling), "")
    if column.kind == "categorical":
        return "categories" if column.values is None else "ordered levels"
    if column.kind == "text" and (column.shapes or column.taken):
        return "things, drawn as they are" if column.shapes else "names, made up in draws"
    words = {"boolean": "Booleans", "key": "keys", "text": "free text, not learned"}
    return words.get(column.kind, "numbers")


def _details(column: Column) -> str:
    details = [f"{len(column.levels):,}"] if column.kind == "categorical" else []
    if column.spelling and not column.unit and column.kind not in ("key", "text"):
        prefix, group, mark, _, suffix, *_ = amounts.parts(column.spelling)
        if prefix or group or suffix or mark == ",":
            details.append(f"as {column.spell((1250 if group else 12) + 0.5 * bool(column.precision))}")
    if column.check:
        details.append(column.content)
    if column.open:
        details.append("open")
    if column.caseless:
        details.append("any letter case")
    return f" ({', '.join(details)})" if details else ""
