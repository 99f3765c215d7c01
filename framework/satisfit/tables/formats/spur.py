"""Moved."""

from satisfit.tables.sources.samplers.spur import fill_free_bits

__all__ = ["fill_free_bits"]
