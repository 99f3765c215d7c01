"""Regular expressions on cells. They are RE2's, which matches in time linear in the text."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from satisfit.base.arrays import Bools
from satisfit.base.errors import SatisfitError
from satisfit.base.text import printable

_OPEN_BELOW = re.compile(r"(?:[^\\\[]|\\.|\[(?:[^\\\]]|\\.)*\])*?\{,([0-9]+)\}")


def matches(pattern: str, texts: Sequence[str | None] | NDArray[np.object_]) -> Bools:
    """Which texts the pattern matches from end to end. None matches nothing."""
    return _search(f"^(?:{pattern})$", texts)


def require_pattern(pattern: str) -> None:
    """Refuse what is no pattern, or would not mean what its writer thinks."""
    _search(pattern, [""])  # Alone too: `a)|(b` is sound only in the brackets that `matches` adds.
    matches(pattern, [""])
    if found := _OPEN_BELOW.match(pattern):
        raise SatisfitError(f"a pattern takes {{,{found[1]}}} for plain text. Write {{0,{found[1]}}}.")


def _search(pattern: str, texts: Sequence[str | None] | NDArray[np.object_]) -> Bools:
    import pyarrow as pa
    import pyarrow.compute as pc

    try:
        cells = pa.array(texts, pa.large_string())
    except UnicodeError:
        cells = pa.array([text and text.encode(errors="replace") for text in texts], pa.large_string())
    try:
        return np.array(pc.match_substring_regex(cells, pattern).fill_null(False), bool)
    except (pa.ArrowInvalid, UnicodeError) as error:
        cause = printable(str(error).removeprefix("Invalid regular expression: ")[:100])
        raise SatisfitError(
            f"the pattern cannot be read ({cause}). Use RE2's syntax, which has no lookaround, no"
            ' backreference and no count above 1000, as in "[A-Z]{2}-[0-9]+".'
        ) from None
