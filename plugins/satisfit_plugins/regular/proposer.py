"""Patterns for a table's keys and codes: loose enough for later values, tight enough for a cut cell.

The class `regular` finds the language of the texts at hand. Next month's keys lie outside that, since numbers
count on and years turn. So a pattern here names no digit, and takes each field's length from the rows only
where they settle it. It is a heuristic.
"""

import re
import string
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from satisfit import Column, Constraint, Contrast, Table, TooHardError
from satisfit.conditions import Matches
from satisfit.conditions.patterns import matches
from satisfit.tables.sheet import MOSTLY
from satisfit.tables.spelling import BLANK_WORDS
from satisfit_plugins.regular.machine import machine_of
from satisfit_plugins.regular.printing import escaped, pattern_of, repetition

_RUNS, _FIELDS = re.compile(r"(?s)[0-9]+|[A-Za-z]+|."), re.compile(r"(?s)[0-9A-Za-z]+|.")
"""Two ways to cut a code into pieces. Where letters and digits mix at random, only the second has a form."""
_SIGNS = str.maketrans(dict.fromkeys(string.digits, "9") | dict.fromkeys(string.ascii_letters, "a"))
_LOOKALIKES = str.maketrans("015OIS", "OIS015")
_LEAST_VALUES = 20
"""Fewer different values do not show which lengths are the rule."""
_MOST_FORMS, _VALUES_PER_FORM = 6, 100
"""Words and sentences come in more forms. Among few values, several forms foretell more."""
_SETTLED = 10
"""A form, a word or a length that so many different values have is no accident, and gives none away."""
_NOVELTY = 0.0005
"""The share of later values that may be expected to have a new form: half of what a pattern may refuse."""
_ROOM = 5_000_000
"""Draws count on from a counter's last value and keep the pattern, so it leaves room for so many."""
_MOST_WORDS, _WORD_SHARE = 4, 0.02
"""Where a field has more words, or a rare one, later values are likely to bring another."""
_SHUFFLED, _SORTED, _CLOCK = 0.5, 0.02, 60
"""The share of its range that a counter uses, if shuffled and if in order. A clock's 60 minutes are none."""


def propose_patterns(contrast: Contrast) -> Iterator[Constraint]:
    """Nothing for prose, for names, or for a private column anything but lengths, alphabets and signs."""
    if contrast.reference != "independent" or contrast.round:
        return
    for column in contrast.schema.columns:
        copies = _values(column, contrast.table)
        spare = contrast.policy.most_exceptions(copies.total())
        if pattern := pattern_for(copies, spare, private=column.private):
            yield Constraint(Matches(column.name, pattern), 5 + len(pattern) / 4)


def _values(column: Column, table: Table) -> Counter[str]:
    """In the order in which they first occur. A closed list of labels needs no pattern."""
    cells = []
    if column.kind == "key" and column.name in table.texts and "float" not in column.dtype.lower():
        cells = table.texts[column.name].tolist()
    elif column.discrete and column.open and not column.values:
        cells = np.array([*column.levels, ""], object)[table.cells(column.name)].tolist()
    return Counter(filter(None, cells))


def pattern_for(copies: Counter[str], spare: float = 0, *, private: bool = False) -> str:
    """The pattern of these values, or nothing. Those of rare forms may break it, in up to `spare` rows.

    Of the patterns for the two ways to cut them, it is the one that refuses fewer codes, and then more slips.
    A word such as `NA` that stands for a blank in several rows is allowed too.
    """
    blanks = sorted(value for value in copies if value.lower() in BLANK_WORDS and copies[value] > 1)
    copies = Counter({value: count for value, count in copies.items() if value not in blanks})
    values = list(copies)
    if len(values) < _LEAST_VALUES or not _are_codes(values[:: len(values) // 1000 + 1]):
        return ""
    found = filter(None, (_pattern(copies, cutter, spare, private) for cutter in (_RUNS, _FIELDS)))
    some = values[:: len(values) // 100 + 1]
    slips = [slip for value in some for slip in _slips(value) if slip != value]
    coded = [value for value in values if not _is_junk([value])]

    def faults(pattern: str) -> tuple[int, int, int]:
        return (~matches(pattern, coded)).sum(), matches(pattern, slips).sum(), len(pattern)

    pattern = min(found, key=faults, default="")
    return pattern and "|".join([pattern, *("".join(map(escaped, word)) for word in blanks)])


def _slips(value: str) -> Iterator[str]:
    """As it would be if cut, turned round or misread."""
    for head, tail in ((value[:at], value[at:]) for at in range(1, min(len(value), 40))):
        yield from (head, tail, tail + head, head + tail.translate(_LOOKALIKES))


def _pattern(copies: Counter[str], cutter: re.Pattern[str], spare: float, private: bool) -> str:
    forms = _forms(list(copies), cutter)
    common = [own for own in forms if len(own) >= _SETTLED]
    rare = forms[len(common) :]
    # By Good and Turing's estimate, as many values again would bring so many new forms.
    lone = sum(len(own) == 1 for own in rare)
    most = min(_MOST_FORMS, 1 + len(copies) // _VALUES_PER_FORM)
    if len(forms) <= most and lone <= _NOVELTY * len(copies) and not any(map(_is_junk, rare)):
        common = forms
    elif not 0 < len(common) <= most or sum(copies[value] for own in rare for value in own) > spare:
        return ""
    patterns = [_Form([*map(cutter.findall, own)], private).pattern() for own in common]
    return _union(patterns) if all(patterns) else ""


def _are_codes(values: Sequence[str]) -> bool:
    """Whether all are so many capitals, or nearly all have a digit and, unlike an address, no word."""
    if all(re.fullmatch("[0-9A-Z_./-]{2,}", value) and len(value) == len(values[0]) for value in values):
        return True
    coded = (
        re.search("[0-9]", value) and not re.search(r"@|[^\W\d][a-z]{2,} | [^\W\d][a-z]{2}", value)
        for value in values
    )
    return sum(map(bool, coded)) >= MOSTLY * len(values)


def _forms(values: Sequence[str], cutter: re.Pattern[str]) -> list[list[str]]:
    """The values, grouped by their signs and by where digits and letters stand. The commonest come first."""
    forms, names = defaultdict(list), dict[str, str]()
    for value in values:
        if (signs := value.translate(_SIGNS)) not in names:
            pieces = cutter.findall(signs)
            names[signs] = "".join(own[0] if cutter is _RUNS else own[0].replace("a", "9") for own in pieces)
        forms[names[signs]].append(value)
    return sorted(forms.values(), key=len, reverse=True)


def _is_junk(values: Sequence[str]) -> bool:
    """What stands in for a code, such as `#REF!` or `n/a`, has no digit."""
    return not any(re.search("[0-9]", value) for value in values)


def _union(patterns: list[str]) -> str:
    """Forms that start or end alike are written with an optional part, where that is all it takes."""
    plain = "|".join(patterns)
    with suppress(TooHardError):
        if patterns[1:] and "|" not in (joined := pattern_of(machine_of(plain))):
            return min(plain, joined, key=len)
    return plain


@dataclass(frozen=True)
class _Form:
    """Values that have the same kinds of piece, in the order in which they first occur."""

    pieces: list[list[str]]
    private: bool

    def pattern(self) -> str:
        """Nothing, if a field holds words that vary."""
        fields = list(map(self._field, zip(*self.pieces, strict=True)))
        return "".join(fields) if all(fields) else ""

    def _field(self, cells: Sequence[str]) -> str:
        seen = set("".join(cells))
        if not seen & {*string.ascii_letters, *string.digits}:
            return escaped(cells[0])
        if seen <= set(string.digits):
            return "[0-9]" + repetition(*self._digits(cells))
        if words := self._words(cells):
            return words[0] if len(words) == 1 else f"({'|'.join(words)})"
        lengths = Counter(map(len, cells))
        least, most = min(lengths), max(lengths)
        if min(lengths[least], lengths[most]) >= _SETTLED and most - least <= 2:
            lead = "" if self.private else _leading_letters(cells)[: least - 1]
            return lead + _alphabet(seen, cells) + repetition(least - len(lead), most - len(lead))
        worded = not seen.isdisjoint(string.ascii_lowercase[6:])  # Up to f, they may be hexadecimal digits.
        return "" if worded else f"{_alphabet(seen, cells)}+"

    def _words(self, cells: Sequence[str]) -> list[str]:
        """The few words of this field, if each is common both early and late, and holds no number."""
        halves = Counter(cells[: len(cells) // 2]), Counter(cells[len(cells) // 2 :])
        words = sorted(set(cells))
        least = max(_SETTLED / 2, _WORD_SHARE * len(cells) / 2)
        if any(word.isdigit() or re.search("[0-9]{2}", word) for word in words[:_MOST_WORDS]):
            return []
        closed = len(words) <= _MOST_WORDS and all(half[word] >= least for half in halves for word in words)
        return words if closed and not self.private else []

    def _digits(self, cells: Sequence[str]) -> tuple[int, int | None]:
        """The fewest and the most digits that later numbers may have."""
        lengths = Counter(map(len, cells))
        least, most = min(lengths), max(lengths)
        padded = any(cell[0] == "0" for cell in cells if len(cell) == least > 1)
        if least < most:
            # Unless zeros pad them, a tenth as many numbers are to be expected with one digit less.
            counter, many = _counts_on(cells), 10 * _SETTLED
            least = least if padded or counter or lengths[least] >= many else 1
            return least, None if counter or lengths[most] < many else most + (not padded)
        if not _counts_on(cells):
            return least, most
        # Alone in its cell, a number must stay shorter than two that were pasted together.
        return least, 2 * most - 1 if len(self.pieces[0]) == 1 and most >= 4 else None


def _leading_letters(cells: Sequence[str]) -> str:
    shared = (low if low == high else "" for low, high in zip(min(cells), max(cells), strict=False))
    return "".join(takewhile(str.isalpha, shared))


def _counts_on(cells: Sequence[str]) -> bool:
    """Whether it is a counter that would gain a digit in ten times the rows, or in millions of draws."""
    width = max(map(len, cells))
    if width > 18:
        return False
    numbers = np.array(list(map(int, dict.fromkeys(cells))))
    low, high = int(numbers.min()), int(numbers.max())
    if len(numbers) < _LEAST_VALUES or high + max(10 * (high - low), _ROOM) < 10**width:
        return False
    if len(numbers) < 0.5 * len(cells) and high >= MOSTLY * 10**width:
        return False  # It has come round again, in a field that is full.
    half = len(numbers) // 2
    rising = float(np.mean(numbers[-half:] > numbers[:half]))
    density = len(numbers) / (high - low + 1)
    in_order = max(rising, 1 - rising) > MOSTLY
    return density > _SORTED if in_order else density > _SHUFFLED and len(numbers) > _CLOCK


def _alphabet(seen: set[str], cells: Sequence[str]) -> str:
    digits = "0-9" * bool(seen & set(string.digits))
    letters = [own for own in (("A", "Z"), ("a", "z")) if any(own[0] <= sign <= own[1] for sign in seen)]
    # By chance, a long run of other letters would have passed F.
    hexadecimal = digits and max(map(str.upper, seen)) <= "F" and sum(map(len, cells)) > 100
    ranges = (f"{low}-{chr(ord(low) + 5) if hexadecimal else high}" for low, high in letters)
    return f"[{digits}{''.join(ranges)}]"
