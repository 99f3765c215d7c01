"""Moved."""

from satisfit.tables.rows.margins import without_margins

__all__ = ["without_margins"]
