"""Numbers in a column's own layout: `45## #### #### ####` keeps a card's issuer and its spaces."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from satisfit import StandInRequest
from satisfit_plugins.kinds.words import commonest, pick

_PATIENCE = 12
"""Cells that are refused more often than this have filled their templates."""
_SHARED = 5
"""A beginning that so many different cells share is no single one's."""


def templates_of(texts: Sequence[str], least: Callable[[str], int], most: int) -> dict[str, int]:
    """Each text with `#` for a digit and `?` for a letter, but for its beginning.

    That is `least(text)` characters, or up to `most` where many texts share them. Four digits always vary.
    """
    starts = Counter(text[:size] for text in texts for size in range(1, min(most, len(text) - 4) + 1))

    def template(text: str) -> str:
        kept = max([least(text), *(size for size in range(most + 1) if starts[text[:size]] >= _SHARED)])
        return text[:kept] + re.sub(r"\d", "#", re.sub(r"(?![xX])[^\W\d]", "?", text[kept:]))

    return commonest(map(template, texts), 60)


def filled(request: StandInRequest) -> list[str]:
    """The style's templates, by weight, with random digits and capitals."""
    # Full templates give up their fixed digits, from the right.
    templates = Counter[str]()
    for template, weight in request.style["templates"].items():
        for _ in range(request.attempt - _PATIENCE):
            template = re.sub(r"(?<=.)\d(?=\D*$)", "#", template)
        templates[template] += weight
    chosen = pick(templates, request.count, request.rng)
    codes = np.array(chosen, str).view(np.uint32)
    for mark, first, size in (("#", "0", 10), ("?", "A", 26)):
        places = np.flatnonzero(codes == ord(mark))
        codes[places] = ord(first) + request.rng.integers(size, size=len(places))
    return codes.view(f"U{len(codes) // max(1, len(chosen)) or 1}").tolist()
