"""Moved."""

from satisfit.tables.columns.numbers import number_texts
from satisfit.tables.output.records import python_rows

__all__ = ["number_texts", "python_rows"]
