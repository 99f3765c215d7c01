"""A pattern's automaton matches what RE2 does."""

import itertools

import pytest

from satisfit import TooHardError
from satisfit.conditions.automata import Automaton
from satisfit.conditions.patterns import matches
from satisfit.exports.standalone import matches as run

LETTERS = "aAk\u212a1é]{,} \n\v\0😀"
TEXTS = ["".join(text) for size in range(4) for text in itertools.product(LETTERS, repeat=size)]
PATTERNS = [
    *["", "a|", ".", "(?s).", "[^a]+", r"\w\W?", r"\s*\S", r"\d{2}", "a{2,}", "a{0,1}?k*?", "(a|1){1,2}k"],
    *["(?i)k", "(?i:a)a", "a(?i)a|k", "(?i)a(?-i)a", "(?P<x>a)+", "[]a]", "[^]a]", r"[\]é-ü]", "é😀"],
    *[
        r"\pL\p{Lu}",
        r"\PL",
        "[[:alpha:]1]",
        r"\x61\x{e9}",
        r"\141\0",
        "a{,}",
        "{",
        r"\{1}",
        r"[^\x00-\x{10ffff}]",
    ],
    *["^a$", r"(\Aa|^k)1\z", "(a*)*1"],
]


@pytest.mark.parametrize("pattern", PATTERNS)
def test_an_automaton_accepts_the_texts_that_match(pattern):
    automaton = Automaton.of(pattern)
    assert [run(text, automaton.moves, automaton.accepting) for text in TEXTS] == matches(
        pattern, TEXTS
    ).tolist()


@pytest.mark.parametrize("pattern", [r"a\b", "a^b", "(a$)+", r"\Qa+\E"])
def test_what_no_automaton_here_can_hold_is_refused(pattern):
    with pytest.raises(TooHardError):
        Automaton.of(pattern)


def test_an_automaton_has_at_most_10000_states():
    assert len(Automaton.of("[ab]*a[ab]{12}").moves) == 8192
    with pytest.raises(TooHardError, match="too large"):
        Automaton.of("[ab]*a[ab]{13}")
