"""The user's text in messages and on a terminal, and names as people type them."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import islice

from satisfit.base.errors import SatisfitError


def printable(text: str) -> str:
    """Keep the user's text on one line, with control characters escaped so that no terminal obeys them."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def aligned(lines: Sequence[Sequence[str]]) -> str:
    """Cells in left-aligned columns."""
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def visible(text: str) -> str:
    """The same for texts that look the same: composed accents, and plain spaces for no-break ones."""
    return text if text.isascii() else unicodedata.normalize("NFC", text).replace("\xa0", " ")


def loose(name: str) -> str:
    """A name without the differences of case and spacing that people overlook."""
    return re.sub(r"^# |[\s_]+", "", visible(name)).casefold()


def show(text: str) -> str:
    """The user's text for a message: quoted, on one line and short."""
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


def listing(texts: Sequence[str], most: int = 20) -> str:
    """The choices for a message."""
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(map(show, islice(texts, most))) + rest


def as_argument(name: str) -> str:
    """A name as it is typed after an option."""
    return name if re.fullmatch(r"\w[\w.-]*", name) else repr(name)


class NameIndex:
    """Places by name. Differences of case and spacing are forgiven where only one name fits."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self._exact = {name: place for place, name in enumerate(names)}
        self._loose: dict[str, int | None] = {}
        for place, key in enumerate(map(loose, names)):
            self._loose[key] = None if key in self._loose else place

    def find(self, name: str) -> int | None:
        return self._exact[name] if name in self._exact else self._loose.get(loose(name))

    def require(self, name: object, context: str) -> int:
        place = self.find(str(name))
        if place is None:
            raise SatisfitError(
                f"{context}: no column {show(str(name))}. The columns are {listing(self.names)}."
            )
        return place
