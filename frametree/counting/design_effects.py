"""How much less rows say when they come in groups, such as the months of one customer.

With groups of size m and an intraclass correlation rho, a mean varies 1 + (m - 1) * rho times as
much as that of independent rows (Kish, Survey Sampling, 1965). The target's difference between the
two sides of a split varies 1 + (m - 1) * rho_target * rho_column times as much (Moulton, Journal of
Econometrics 32, 1986). For groups of unequal size, m is the size of the average row's group.

A row's *score* is its bin code for a column, and its class number or value for the target.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Final

import numpy as np

_ROUNDING: Final = 1e-12  # A spread this far below the squares that it came from is only rounding.


@dataclass(frozen=True, eq=False)
class GroupMoments:
    """Sums over groups, where a group has n rows and its scores add up to S.

    Each array has an entry for each column, and then one for the target.
    """

    groups: int
    rows: float  # Of n.
    squared_sizes: float  # Of n**2.
    totals: np.ndarray  # Of S.
    squared_totals: np.ndarray  # Of S**2.
    sized_totals: np.ndarray  # Of n * S.
    squares: np.ndarray  # Of each row's score, squared.

    @classmethod
    def of(cls, sizes: np.ndarray, scores: Iterable[tuple[np.ndarray, float]]) -> "GroupMoments":
        """From each group's rows and, for each score, each group's total and the rows' squares."""
        moments = [
            (own.sum(), _dot(own, own), _dot(own, sizes), squares) for own, squares in scores
        ]
        return cls(len(sizes), float(sizes.sum()), _dot(sizes, sizes), *np.array(moments).T)


def _dot(first: np.ndarray, second: np.ndarray) -> float:
    """Without BLAS, whose threads go on spinning while the fit needs the cores."""
    return float(np.einsum("i,i", first, second))


@dataclass(frozen=True, eq=False)
class DesignEffects:
    groups: int  # How many there are. Of very many in a stream, it is only those in a sample.
    by_column: np.ndarray
    of_target: float


def design_effects(moments: GroupMoments) -> DesignEffects:
    size = moments.squared_sizes / moments.rows
    correlations = _intraclass_correlations(moments, size)
    of_target = correlations[-1]
    by_column = 1 + (size - 1) * of_target * correlations[:-1]
    return DesignEffects(moments.groups, by_column, float(1 + (size - 1) * of_target))


def _intraclass_correlations(moments: GroupMoments, size: float) -> np.ndarray:
    """Kish's formula solved for rho, with the mean's variance taken from the groups' totals."""
    if size <= 1 or moments.groups < 2:
        return np.zeros(len(moments.totals))
    means = moments.totals / moments.rows
    among_rows = moments.squares - means * moments.totals
    # The sum of (S - n * mean)**2. One degree of freedom went on the mean.
    among_groups = (
        moments.squared_totals - 2 * means * moments.sized_totals + means**2 * moments.squared_sizes
    )
    among_groups *= moments.groups / (moments.groups - 1)
    varies = among_rows > _ROUNDING * moments.squares
    effects = np.divide(among_groups, among_rows, out=np.ones(len(means)), where=varies)
    return np.clip((effects - 1) / (size - 1), 0, 1)
