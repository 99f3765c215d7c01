"""Moved."""

from satisfit.tables.reading import read_texts, reader_for

__all__ = ["read_texts", "reader_for"]
