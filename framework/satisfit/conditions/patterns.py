"""Regular expressions on cells. They are RE2's, which matches in time linear in the text."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from satisfit.base.arrays import Bools
from satisfit.base.errors import SatisfitError
from satisfit.base.text import printable

_OPEN_BELOW = re.compile(r"(?:[^\\\[]|\\.|\[(?:[^\\\]]|\\.)*\])*?\{,([0-9]+)\}")


def matches(pattern: str, texts: Sequence[str | None] | NDArray[np.object_]) -> Bools:
    """Which texts the pattern matches from end to end. None matches nothing."""
    found = np.not_equal(cells := np.asarray(texts, object), None)  # type: ignore[call-overload]
    found[found] = _search(f"^(?:{pattern})$", cells[found].tolist())
    return found


def without(pattern: str, text: str) -> str:
    """The text, less all that the pattern matches in it."""
    import pyarrow.compute as pc

    return pc.replace_substring_regex(_arrow([text]), pattern, "")[0].as_py()


def require_pattern(pattern: str) -> None:
    """Refuse what is no pattern, or would not mean what its writer thinks."""
    _search(pattern, [""])  # Alone too: `a)|(b` is sound only in the brackets that `matches` adds.
    matches(pattern, [""])
    if found := _OPEN_BELOW.match(pattern):
        raise SatisfitError(f"a pattern takes {{,{found[1]}}} for plain text. Write {{0,{found[1]}}}.")


def _search(pattern: str, texts: list[str]) -> Bools:
    import pyarrow as pa
    import pyarrow.compute as pc

    try:
        found = pc.match_substring_regex(_arrow(texts), pattern)
    except (pa.ArrowInvalid, UnicodeError) as error:
        cause = printable(str(error).removeprefix("Invalid regular expression: ")[:100])
        raise SatisfitError(
            f"the pattern cannot be read ({cause}). Use RE2's syntax, which has no lookaround, no"
            ' backreference and no count above 1000, as in "[A-Z]{2}-[0-9]+".'
        ) from None
    return np.unpackbits(np.frombuffer(found.buffers()[1], np.uint8), count=len(texts), bitorder="little") > 0


def _arrow(texts: list[str]) -> Any:
    """pyarrow's own conversions, to and fro, would spend a quarter of a second on importing pandas."""
    import pyarrow as pa

    data = "".join(texts).encode(errors="replace")
    sizes = map(len, texts if data.isascii() else (text.encode(errors="replace") for text in texts))
    offsets = np.append(0, np.fromiter(sizes, np.int64, len(texts)).cumsum())
    return pa.LargeStringArray.from_buffers(len(texts), pa.py_buffer(offsets), pa.py_buffer(data))
