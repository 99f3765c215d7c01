"""Moved to `spelling`."""

from satisfit.tables.spelling import NameIndex, find_levels, unknown_in

__all__ = ["NameIndex", "find_levels", "unknown_in"]
