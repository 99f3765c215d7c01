"""Moved."""

from satisfit.tables.sources.values import numbered

__all__ = ["numbered"]
