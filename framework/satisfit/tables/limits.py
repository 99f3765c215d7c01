"""How large a table may be."""

from satisfit.base.errors import TooHardError

MAX_ROWS = 10_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 400_000_000
"""Rows times columns."""
MAX_WORKBOOK_CELLS = 30_000_000
MAX_LEVELS = 200_000
MAX_FREE_ROWS = 1_000_000
"""The samples, copies included, whose free bits are filled in a SPUR file."""


def check_size(source: str, rows: int, width: int, unit: str = "columns") -> None:
    """Refuse a table that has at least this many rows and columns, if that is too many."""
    if width > MAX_COLUMNS:
        raise TooHardError(
            f"{source}: {width:,} {unit}, and the limit is {MAX_COLUMNS:,}. Use fewer columns."
        )
    most = min(MAX_ROWS, MAX_CELLS // max(1, width))
    if rows > most:
        raise TooHardError(
            f"{source}: too many rows: the limit at {width:,} {unit} is {most:,}. Use a sample of them."
        )
