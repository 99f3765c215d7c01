"""Moved to `cell_rule`."""

from .cell_rule import CellRule as Fence

__all__ = ["Fence"]
