"""Telling a mistyped label from a new one. A heuristic.

A typo is one keystroke from a known label. But codes such as `BOS` and `BOI`, or `Group 1` and `Group 2`, are
that near by design. So a kind of keystroke counts only where it seldom leads from one known label to another.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from satisfit.tables.spelling import folded

Keystroke = tuple[str, str]
"""The classes of the characters that are taken out and put in: `a` a letter, `9` a digit, `-` any other."""
_FALSE_ALARMS = 0.0002
"""The share of valid rows that one kind of keystroke may fail: a gate has many kinds, and 1% to spend."""
_SHORT_CODE = 4
"""Among codes of so few characters, as of airports and shares, a letter for a letter is soon another code."""
_LONGEST, _SURVEYED = 200, 2000
"""Bounds on work: the longest label that is indexed, and the labels whose neighbours are counted."""


def keystroke(one: str, other: str) -> Keystroke | None:
    """What turns one into the other, if a character is added, left out, replaced or swapped with the next."""
    start = next((at for at, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1]), None)
    start = min(len(one), len(other)) if start is None else start
    for out, put in (1, 1), (1, 0), (0, 1), (2, 2):
        old, new = one[start : start + out], other[start : start + put]
        if old != new and one[start + out :] == other[start + put :] and (out < 2 or old == new[::-1]):
            return _classes(old), _classes(new)
    return None


def _classes(text: str) -> str:
    return "".join("9" if letter.isdigit() else "a" if letter.isalpha() else "-" for letter in text)


def _shortenings(text: str) -> set[str]:
    """Two texts that are one keystroke apart have one of these in common."""
    return {text, *(text[:at] + text[at + 1 :] for at in range(len(text) * (len(text) <= _LONGEST)))}


class Spellings:
    """A column's known labels, indexed so that a search does not grow with their number."""

    def __init__(self, labels: Sequence[str], novelty: float = 0.0) -> None:
        """`novelty` is the share of later rows that are expected to bring a new label."""
        self._novelty = novelty
        self._labels = {folded(label): label for label in labels if label}
        self._cased = len(self._labels) < sum(map(bool, labels))

    @cached_property
    def _index(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for label in self._labels:
            for shorter in _shortenings(label):
                index[shorter].append(label)
        return index

    def _neighbours(self, text: str) -> Iterator[tuple[str, Keystroke]]:
        for label in sorted({label for part in _shortenings(text) for label in self._index.get(part, ())}):
            if stroke := keystroke(label, text):
                yield label, stroke

    @cached_property
    def _usual(self) -> set[Keystroke]:
        some = list(self._labels)[:: len(self._labels) // _SURVEYED + 1]
        found = Counter(kind for label in some for kind in {kind for _, kind in self._neighbours(label)})
        return {kind for kind, labels in found.items() if self._novelty * labels / len(some) > _FALSE_ALARMS}

    def near(self, text: str) -> list[str]:
        """The known labels that are at most one keystroke away, letter case aside."""
        if (same := self._labels.get(folded(text))) is not None:
            return [same]
        return [self._labels[label] for label, _ in self._neighbours(folded(text))]

    def meant(self, text: str) -> list[str]:
        """The known labels that this unknown one is probably a typo of."""
        if (same := self._labels.get(folded(text))) is not None:
            return [] if self._cased else [same]
        return [
            self._labels[label]
            for label, stroke in self._neighbours(folded(text))
            if set("".join(stroke)) != {"9"}  # Numbers count on.
            and not (len(label) <= _SHORT_CODE and stroke == ("a", "a"))
            and stroke not in self._usual
        ]
