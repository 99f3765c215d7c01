"""Moved."""

from satisfit.tables.sources.opening import open_sheet

__all__ = ["open_sheet"]
