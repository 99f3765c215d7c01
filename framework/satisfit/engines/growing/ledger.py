"""Moved."""

from satisfit.engines.growing.pools import Pool
from satisfit.engines.growing.scoring import length

__all__ = ["Pool", "length"]
