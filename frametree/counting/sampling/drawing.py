"""How many rows of each class a sample takes, whatever the source.

Every source thins its rows in one way. Rows that are the same in every column that is read form a
set of n rows, and get one draw u, uniform between 0 and 1. At the rate p the sample takes
floor(n * p + u) of them. That is n * p on average, and for a single row it is 1 with chance p.
Where u comes from a hash of the values, the order of the rows cannot change the sample.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Final, Protocol

import numpy as np
import polars as pl

from frametree.counting.role_checks import MAX_CLASSES
from frametree.errors import ColumnError, ParameterError
from frametree.frames.tables import Table, as_table
from frametree.tree.roles import Roles

# Each class is sure of this much of an equal share of the sample, if it has the rows. With two
# classes that is an eighth, so a class that is more common than that is not favoured.
_LEAST_SHARE: Final = 0.25


@dataclass(frozen=True)
class SampleRequest:
    features: Sequence[str]
    roles: Roles
    by_class: bool  # Otherwise the target is a number, and all rows are one stratum.
    size: int
    seed: int

    @property
    def names(self) -> list[str]:
        """The columns that are drawn, in an order that the table's own cannot change."""
        others = [name for name in self.roles.reserved if name != self.roles.frequency]
        return sorted({*self.features, *others})


@dataclass(frozen=True, eq=False)
class Strata:
    """The rows of each class. A missing class counts as one more."""

    rows: np.ndarray  # With each row as many times as its frequency.
    stored_rows: int


@dataclass(frozen=True, eq=False)
class Drawn:
    """Rows in an order of their own, with each one's stratum and how many of it were taken."""

    table: Table
    strata: np.ndarray
    copies: np.ndarray


class Sampler(Protocol):
    """Each call is one scan."""

    def strata(self) -> Strata: ...

    def draw(self, rates: np.ndarray) -> Drawn:
        """At one rate for each stratum."""

    def everything(self) -> Table | None:
        """All the rows and their frequencies, or None if they are best counted where they are."""


@dataclass(frozen=True, eq=False)
class Sample:
    table: Table
    stands_for: np.ndarray  # For each row, how many rows of the whole table.
    stratum_rows: np.ndarray  # In the whole table.

    @property
    def thinning(self) -> float:
        """How many rows one of the most thinly sampled stratum stands for."""
        return float(self.stands_for.max())

    @property
    def is_even(self) -> bool:
        return bool(self.stands_for.min() == self.stands_for.max())


def counted_strata(sampler: Sampler, request: SampleRequest) -> Strata:
    """A source may stop counting once it has seen too many classes."""
    strata = sampler.strata()
    if len(strata.rows) > MAX_CLASSES + 1:
        raise ColumnError(
            f"The target {request.roles.target!r} has more than {MAX_CLASSES:,} classes. "
            "Group them, or use FrameTreeRegressor if it is a number."
        )
    return strata


def draw_sample(sampler: Sampler, strata: Strata, request: SampleRequest) -> Sample:
    """At most `request.size` rows, and close to that many."""
    if not strata.rows.any():
        raise ColumnError(
            f"The frequency {request.roles.frequency!r} is above zero in none of the "
            f"{strata.stored_rows:,} rows. Give the number of rows that each stands for."
        )
    rates = rates_of(strata.rows, request.size)
    drawn = sampler.draw(rates)
    rows = np.repeat(np.arange(drawn.table.height), drawn.copies)
    if len(rows) > request.size:
        # Chance gave a few too many. They come off the strata that were thinned anyway.
        spare = np.flatnonzero(rates[drawn.strata[rows]] < 1)
        excess = min(len(rows) - request.size, len(spare))
        rng = np.random.default_rng(request.seed)
        rows = np.delete(rows, rng.choice(spare, excess, replace=False))
    of_row = drawn.strata[rows]
    taken = np.bincount(of_row, minlength=len(rates))
    if (strata.rows[taken == 0] > 0).any():
        raise ParameterError(
            f"max_samples={request.size:,} is too small: the sample has no row of some value of "
            f"{request.roles.target!r}. Raise it."
        )
    if rates.min() == rates.max():
        stands_for = np.full(len(rows), strata.rows.sum() / len(rows))
    else:
        stands_for = strata.rows[of_row] / taken[of_row]
    return Sample(taken_rows(drawn.table, rows), stands_for, strata.rows)


def rates_of(rows: np.ndarray, size: int) -> np.ndarray:
    """The share of each stratum to take. Those that are not rare all get the same."""
    least = np.minimum(rows, _LEAST_SHARE * size / len(rows))
    is_rare = np.zeros(len(rows), bool)
    while True:
        common_rate = min((size - least[is_rare].sum()) / max(rows[~is_rare].sum(), 1), 1.0)
        newly_rare = ~is_rare & (rows * common_rate < least)
        if not newly_rare.any():
            return np.where(is_rare, least / np.maximum(rows, 1), common_rate)
        is_rare |= newly_rare


def copies_taken(rows: np.ndarray, rates: np.ndarray, draws: np.ndarray) -> np.ndarray:
    return np.floor(rows * rates + draws).astype(np.intp)


def taken_rows(table: Table, rows: np.ndarray) -> Table:
    """A view of some rows, by their positions."""

    def read_at(position: int) -> np.ndarray | pl.Series:
        return table.read_at(position)[rows]

    return replace(table, height=len(rows), read_at=read_at, index=None)


def drawn_from(frame: pl.DataFrame, strata: np.ndarray, copies: np.ndarray) -> Drawn:
    """For rows that came in no particular order."""
    order = frame.hash_rows().arg_sort().to_numpy()
    return Drawn(taken_rows(as_table(frame), order), strata[order], copies[order])
