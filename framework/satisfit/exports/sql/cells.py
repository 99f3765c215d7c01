"""How SQL reads a cell, typed or as text. A label becomes its level, and anything else a number or NULL."""

import re

from satisfit.data import amounts
from satisfit.data.schema import Column
from satisfit.exports.cells import reading_of
from satisfit.exports.sql.calendar import read_date, read_interval
from satisfit.exports.sql.text import (
    DIGITS,
    FEW_CASES,
    Steps,
    among,
    cases,
    literal,
    looked_up,
    real,
    rounded,
)

_AROUND = " +-−()\xa0\u202f"
_TICK_PLACES = {"ms": 3, "us": 6, "ns": 9}


class CellReader:
    """`cell` is the SQL of the cell as it is stored, and `spaces` that of the characters to trim off it."""

    def __init__(self, column: Column, cell: str, spaces: str) -> None:
        self.column, self.cell, self.reading = column, cell, reading_of(column)
        self.text = f"TRIM(COALESCE(CAST({cell} AS VARCHAR), ''), {spaces})"
        self.lower = f"LOWER({self.text})"

    def value(self) -> str:
        match self.reading.kind:
            case "label":
                return self._label()
            case "flag":
                return cases(self.lower, self.reading.aliases.items())
            case "date":
                return read_date(self.lower, self.column.spelling, self.column.unit)
        tick = re.search(r"(?:timedelta64|duration)\[(\w+)\]", self.column.dtype)
        return self._duration(_TICK_PLACES.get(tick[1], 0)) if tick else self._number()

    def is_blank(self) -> str:
        """Whether a cell that reads as no number is a blank."""
        return among(self.lower, self.reading.blanks)

    def fits(self, value: str, blank: str) -> str:
        """Whether its column can hold the cell, given the SQL for `value` and `is_blank`; or empty if any."""
        reading = self.reading
        if reading.kind == "label" and not reading.closed:
            return f"NOT {among(f'LOWER({value})', reading.refused)}" if reading.refused else ""
        check = f"{value} = ROUND({value})" if reading.whole else f"{value} IS NOT NULL"
        if reading.closed and (reading.kind != "label" or len(reading.allowed) <= FEW_CASES):
            check = among(value, reading.allowed)
        return f"({check} OR {blank})" if reading.blanks else check

    def _label(self) -> str:
        """In a subquery, which DuckDB runs once for each distinct cell. Keys are all distinct."""
        reading = self.reading
        text = "_text" if reading.allowed else self.text
        meant = looked_up(f"RTRIM(LOWER({text}), '.')", reading.aliases, "NULL" if reading.closed else text)
        exact = f"CASE WHEN {among(text, reading.allowed)} THEN {text} ELSE {meant} END"
        return Steps(_text=self.text).result(exact) if reading.allowed else meant

    def _duration(self, places: int) -> str:
        """An INTERVAL, a number of seconds, or the ticks that pandas' `to_sql` stores, which end in zeros."""
        zeros = "0" * (places - (6 if self.column.precision is None else self.column.precision))
        ticks = (
            f"CASE WHEN LTRIM(_text, '-{DIGITS}') = '' AND _text LIKE '%{zeros}' THEN 1e{places} ELSE 1 END"
        )
        number = f"CASE WHEN {_is_number('_text')} THEN {real('_text')} / {ticks} END"
        return f"COALESCE({Steps(_text=self.lower).result(number)}, {read_interval(self.lower)})"

    def _number(self) -> str:
        steps, symbol = Steps(_text=self.lower, _cell=self.cell), amounts.symbol(self.column.spelling).lower()
        digits = self._digits(steps, symbol) if self.column.spelling else "_text"
        sound, value = _is_number(digits), real(digits)
        if symbol:  # It comes once, and at an end.
            core = f"TRIM(_text, {literal(_AROUND + symbol)})"
            sound += f" AND {core} = REPLACE({core}, {literal(symbol)}, '')"
            sound += f" AND LENGTH(_text) <= LENGTH(REPLACE(_text, {literal(symbol)}, '')) + {len(symbol)}"
        else:  # A float's text can lack its last digits, so a plain number is cast as it is stored.
            value = f"CASE WHEN {digits} = CAST(_cell AS VARCHAR) THEN {real('_cell')} ELSE {value} END"
        value = value if self.reading.digits is None else rounded(value, self.reading.digits)
        return steps.result(f"CASE WHEN {sound} THEN {value} END")

    def _digits(self, steps: Steps, symbol: str) -> str:
        """Name the amount without its symbol and its groups, with a decimal point and a leading minus."""
        (_, group, mark, *_), bare = amounts.parts(self.column.spelling), "_text"
        signs = {symbol: "", "\xa0": "", "\u202f": "", " ": "", "−": "-", "(": "-", ")": ""}
        for old, new in signs.items():
            bare = f"REPLACE({bare}, {literal(old)}, '{new}')" if old else bare
        steps.let(bare=bare)
        digits = f"REPLACE(bare, {literal(group)}, '')" if group.strip() else "bare"
        if group == ".":
            digits = f"CASE WHEN bare LIKE '%,%' OR bare LIKE '%.___' THEN {digits} ELSE bare END"
        digits = f"REPLACE({digits}, ',', '.')" if mark == "," else digits
        steps.let(digits=f"CASE WHEN bare LIKE '%-' THEN '-' ELSE '' END || RTRIM({digits}, '-')")
        return "digits"


def _is_number(text: str) -> str:
    """A cast of any other text would end the query, or give 0. With a leading zero it is a code."""
    unsigned = f"LTRIM({text}, '+-')"
    marks = f"LTRIM(RTRIM({unsigned}, '{DIGITS}'), '.{DIGITS}')"
    tests = [
        f"{marks} IN ('', 'e', 'e-', 'e+')",
        f"LTRIM({text}, '+-.') || 'e' NOT LIKE 'e%'",
        f"NOT {among(f'SUBSTR({unsigned}, 1, 2)', [f'0{digit}' for digit in DIGITS])}",
        *(f"{text} NOT LIKE '{shape}'" for shape in ("%.%.%", "%e", "%-", "%+", "_-%", "_+%")),
    ]
    return " AND ".join(tests)
