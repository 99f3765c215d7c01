"""A pattern in SQL. The databases share no regular expressions, so a recursive query runs its automaton."""

from satisfit.conditions.automata import Automaton, Characters, complement, size_of
from satisfit.exports.omissions import NotExpressibleError, automaton_of
from satisfit.exports.sql.text import listed, literal

_MOST_CHARACTERS = 1000
"""A set of characters is written out, as comparing them depends on the database's collation."""


def matching(text: str, pattern: str) -> str:
    """Whether the text matches. It is NULL for a blank."""
    automaton = automaton_of(pattern)
    accepting = f"state IN {listed(sorted(automaton.accepting))}" if automaton.accepting else "1 = 0"
    return (
        f"(WITH RECURSIVE walk(rest, state) AS (SELECT CAST({text} AS TEXT), 0 UNION ALL"
        f"\n      SELECT SUBSTR(rest, 2), {_next_state(automaton)} FROM walk WHERE rest <> '' AND state >= 0)"
        f"\n      SELECT CASE WHEN COUNT(*) > 1"
        f" THEN COUNT(CASE WHEN rest = '' AND {accepting} THEN 1 END) > 0 END FROM walk)"
    )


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
    members = "".join(chr(code) for low, high in fewer for code in range(max(low, 1), high + 1))
    return f"LTRIM(SUBSTR(rest, 1, 1), {literal(members)}) {'=' if fewer == ranges else '<>'} ''"
