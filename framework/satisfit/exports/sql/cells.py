"""How SQL reads a cell, typed or as text. A label becomes its level, and anything else a number or NULL."""

from satisfit.data.schema import Column
from satisfit.exports.cells import Reading, reading_of
from satisfit.exports.sql.calendar import DIGITS, read_date, read_interval
from satisfit.exports.sql.text import FEW_CASES, Steps, cases, listed, literal, looked_up, real

_AROUND = " +-−()\xa0\u202f"


class CellReader:
    """`cell` is the SQL of the cell as it is stored, and `spaces` that of the characters to trim off it."""

    def __init__(self, column: Column, cell: str, spaces: str) -> None:
        self.column, self.cell = column, cell
        self.reading: Reading = reading_of(column)
        self.text = f"TRIM(COALESCE(CAST({cell} AS VARCHAR), ''), {spaces})"
        self.lower = f"LOWER({self.text})"

    def value(self) -> str:
        reading, text = self.reading, self.text
        match reading.kind:
            case "label":
                meant = looked_up(
                    f"RTRIM({self.lower}, '.')", reading.aliases, "NULL" if reading.closed else text
                )
                exact = f"CASE WHEN {text} IN {listed(reading.allowed)} THEN {text} ELSE {meant} END"
                return exact if reading.allowed else meant
            case "flag":
                return cases(self.lower, reading.aliases.items())
            case "date":
                return read_date(self.lower, reading)
        return self._duration() if reading.ticks else self._number()

    def is_blank(self) -> str:
        """Whether a cell that reads as no number is a blank."""
        return f"{self.lower} IN {listed(self.reading.blanks)}"

    def fits(self, value: str, blank: str) -> str:
        """Whether its column can hold the cell, given the SQL for `value` and `is_blank`; or empty if any."""
        reading = self.reading
        if reading.kind == "label" and not reading.closed:
            return f"LOWER({value}) NOT IN {listed(reading.refused)}" if reading.refused else ""
        check = f"{value} = ROUND({value})" if reading.whole else f"{value} IS NOT NULL"
        if reading.closed and (reading.kind != "label" or len(reading.allowed) <= FEW_CASES):
            check = f"{value} IN {listed(reading.allowed)}" if reading.allowed else "1 = 0"
        return f"({check} OR {blank})" if reading.blanks else check

    def _duration(self) -> str:
        """An INTERVAL, a number of seconds, or the whole ticks that pandas' `to_sql` stores."""
        steps, ticks = Steps(_text=self.lower), self.reading.ticks
        steps.let(num=f"CASE WHEN {_is_number('_text')} THEN {real('_text')} END")
        counted = f"LTRIM(_text, '-0123456789') = '' AND _text LIKE '%{'0' * self.reading.tick_zeros}'"
        return (
            f"COALESCE({steps.result(f'CASE WHEN {counted} THEN num / {ticks} ELSE num END')},"
            f" {read_interval(self.lower)})"
        )

    def _number(self) -> str:
        reading, spelling = self.reading, self.column.spelling
        if not spelling:
            # A float's text can lack its last digits, so a cell that needs no trimming is cast as it is.
            steps = Steps(_text=self.lower, _cell=self.cell)
            padded = "LENGTH(_text) < LENGTH(CAST(_cell AS VARCHAR))"
            bare, value = "_text", f"CASE WHEN {padded} THEN {real('_text')} ELSE {real('_cell')} END"
        else:
            steps, bare = Steps(_text=self.lower), "_text"
            signs = {reading.symbol: "", "\xa0": "", "\u202f": "", " ": "", "−": "-", "(": "-", ")": ""}
            for old, new in signs.items():
                bare = f"REPLACE({bare}, {literal(old)}, '{new}')" if old else bare
            steps.let(bare=bare)
            digits = f"REPLACE(bare, {literal(reading.group)}, '')" if reading.group else "bare"
            if reading.group == ".":
                digits = f"CASE WHEN bare LIKE '%,%' OR bare LIKE '%.___' THEN {digits} ELSE bare END"
            digits = f"REPLACE({digits}, ',', '.')" if reading.mark == "," else digits
            steps.let(digits=f"CASE WHEN bare LIKE '%-' THEN '-' ELSE '' END || RTRIM({digits}, '-')")
            bare, value = "digits", real("digits")
        sound = _is_number(bare)
        if symbol := reading.symbol:
            core = f"TRIM(_text, {literal(_AROUND + symbol)})"
            sound += f" AND {core} = REPLACE({core}, {literal(symbol)}, '')"
            sound += f" AND LENGTH(_text) <= LENGTH(REPLACE(_text, {literal(symbol)}, '')) + {len(symbol)}"
        if reading.digits is not None:
            value = f"ROUND({value} * {10**reading.digits}) / {10**reading.digits}"
        return steps.result(f"CASE WHEN {sound} THEN {value} END")


def _is_number(text: str) -> str:
    """A cast of any other text would end the query, or give 0. With a leading zero it is a code."""
    unsigned = f"REPLACE(REPLACE(LTRIM({text}, '+-'), 'e-', 'e'), 'e+', 'e')"
    malformed = ("%.%.%", "%e%e%", "%e%.%", "_-%", "_+%")
    return (
        f"LTRIM({unsigned}, '.e0123456789') = ''"
        f" AND RTRIM(RTRIM({text}, '.'), {DIGITS}) <> RTRIM({text}, '.')"
        f" AND LTRIM({text}, '+-.') NOT LIKE 'e%'"
        f" AND SUBSTR({unsigned}, 1, 2) NOT IN {listed(f'0{digit}' for digit in range(10))}"
    ) + "".join(f" AND {text} NOT LIKE '{shape}'" for shape in malformed)
