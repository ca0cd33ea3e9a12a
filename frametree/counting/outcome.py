"""Moved to `frametree.targets.sums`."""

from frametree.targets.sums import ROWS
from frametree.targets.sums import SumLayout as Outcome

__all__ = ["ROWS", "Outcome"]
