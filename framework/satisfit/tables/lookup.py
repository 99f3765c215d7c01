"""Moved."""

from satisfit.tables.spelling import NameIndex, find_levels

__all__ = ["NameIndex", "find_levels"]
