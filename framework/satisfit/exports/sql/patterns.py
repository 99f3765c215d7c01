"""A pattern in SQL. The databases share no regular expressions, so the query runs its automaton."""

from itertools import groupby

from satisfit.conditions.automata import Automaton, Characters, complement, size_of
from satisfit.exports.omissions import NotExpressibleError, automaton_of
from satisfit.exports.sql.text import among, chain, literal

_MOST_CHARACTERS = 1000
"""A set of characters is written out, as comparing them depends on the database's collation."""


def matching(text: str, pattern: str) -> str:
    """Whether the text matches. It is NULL for a blank."""
    automaton = automaton_of(pattern)
    if tests := _by_position(text, automaton):
        return f"CASE WHEN {text} <> '' THEN {chain('AND', tests, '')} END"
    accepting = among("state", sorted(automaton.accepting))
    return (
        f"(WITH RECURSIVE walk(rest, state) AS (SELECT CAST({text} AS TEXT), 0 UNION ALL"
        f"\n      SELECT SUBSTR(rest, 2), {_next_state(automaton)} FROM walk WHERE rest <> '' AND state >= 0)"
        f"\n      SELECT CASE WHEN COUNT(*) > 1"
        f" THEN COUNT(CASE WHEN rest = '' AND {accepting} THEN 1 END) > 0 END FROM walk)"
    )


def _by_position(text: str, automaton: Automaton) -> list[str]:
    """Tests of its stretches, if it is one path with perhaps a loop at the end. Most keys' patterns are."""
    last, path = len(automaton.moves) - 1, [move for own in automaton.moves for move in own]
    straight = all(len(own) == 1 for own in automaton.moves[:-1]) and len(automaton.moves[-1]) <= 1
    if not straight or any(
        to != min(state + 1, last) or size_of(ranges) > _MOST_CHARACTERS
        for state, (ranges, to) in enumerate(path)
    ):
        return []
    length = f"LENGTH({text})"
    longer = f" OR {length} > {last}" * (len(path) > last and last in automaton.accepting)
    tests, start = [f"({among(length, sorted(automaton.accepting))}{longer})"], 1
    for ranges, run in groupby(ranges for ranges, _ in path):
        size = len(list(run))
        stretch = f"{start}" if start + size > len(path) else f"{start}, {size}"
        tests.append(f"LTRIM(SUBSTR({text}, {stretch}), {_spelt(ranges)}) = ''")
        start += size
    return tests


def _next_state(automaton: Automaton) -> str:
    states = []
    for state, moves in enumerate(automaton.moves):
        if whens := "".join(f" WHEN {_starts_with(ranges)} THEN {to}" for ranges, to in moves):
            states.append(f" WHEN {state} THEN CASE{whens} END")
    return f"CASE state{''.join(states)} END" if states else "-1"


def _starts_with(ranges: Characters) -> str:
    fewer = min(ranges, complement(ranges), key=size_of)
    if size_of(fewer) > _MOST_CHARACTERS:
        raise NotExpressibleError("its pattern has too wide a range of characters")
    return f"LTRIM(SUBSTR(rest, 1, 1), {_spelt(fewer)}) {'=' if fewer == ranges else '<>'} ''"


def _spelt(ranges: Characters) -> str:
    return literal("".join(chr(code) for low, high in ranges for code in range(max(low, 1), high + 1)))
