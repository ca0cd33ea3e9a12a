"""False alarms and power of a default fit, side by side, on tables like those of a business.

Each table has five float columns, a flag and a column of categories. A false alarm is any split of
a table whose target is noise. For power, the rate (or mean) on one side of a cut in the first
column is half as high again as on the other. The cut is placed so that this is six standard errors,
or more if 2% of the rows already show that. A cell that cannot reach six has no figure.
"""

import argparse
import warnings
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from tabulate import tabulate

from frametree import FrameTreeClassifier, FrameTreeRegressor, FrameTreeWarning

STANDARD_ERRORS = 6
RATIO = 1.5
SHARES = np.linspace(0.02, 0.5, 97)


@dataclass(frozen=True)
class Cell:
    rows: int = 10_000
    rate: float | None = 0.1  # None: a number whose mean is 1.
    repeats: int = 1
    repeating_columns: int = 5
    groups: bool = False
    weight_spread: float = 0.0  # The weights are lognormal.
    noise_slope: float = 0.0  # A number's noise is multiplied by exp(slope * x).
    categories: int = 10

    @property
    def units(self):
        return self.rows // self.repeats

    @property
    def deviation(self):
        """Of a number's noise: as much as lets a fifth of the rows show six standard errors."""
        return (RATIO - 1) * np.sqrt(self.effective_rows * 0.16) / STANDARD_ERRORS

    @property
    def effective_rows(self):
        return self.units / np.exp(self.weight_spread**2)

    def share(self):
        """Of the rows on the higher side, or None if no share reaches six standard errors."""
        if self.rate is None:
            return 0.2
        rates = self.rate * (1 + (RATIO - 1) * SHARES)
        errors = np.sqrt(rates * (1 - rates) / (self.effective_rows * SHARES * (1 - SHARES)))
        enough = self.rate * (RATIO - 1) / errors >= STANDARD_ERRORS
        return SHARES[enough.argmax()] if enough.any() else None

    def name(self):
        changed = {k: v for k, v in vars(self).items() if v != getattr(Cell, k) and k != "rows"}
        changed.pop("rate", None)
        return ", ".join(f"{name}={value}" for name, value in changed.items())


def grid():
    for rate in (0.001, 0.01, 0.1, 0.5):
        for rows in (1_000, 10_000, 100_000, 1_000_000):
            yield Cell(rows, rate)
    for base in (Cell(1_200, 0.5), Cell(30_000, 0.1), Cell(240_000, 0.05), Cell(6_000, None)):
        for repeats in (2, 3, 12):
            yield replace(base, repeats=repeats)
        yield replace(base, repeats=12, repeating_columns=2)
        yield replace(base, repeats=3, repeating_columns=2)
        yield replace(base, repeats=12, groups=True)
        yield replace(base, repeats=3, repeating_columns=2, groups=True)
        for spread in (1.0, 1.5):
            yield replace(base, weight_spread=spread)
        for categories in (100, 1_000):
            yield replace(base, categories=categories)
    for rows in (1_000, 10_000, 100_000):
        for slope in (0.0, 0.5, 1.0):
            yield Cell(rows, None, noise_slope=slope)


def table(cell, share, rng):
    x = rng.standard_normal((5, cell.units))
    factor = np.where(x[0] > np.quantile(x[0], 1 - share), RATIO, 1) if share else 1
    if cell.rate is None:
        spread = np.exp(cell.noise_slope * x[1] - cell.noise_slope**2)
        y = factor + cell.deviation * spread * rng.standard_normal(cell.units)
    else:
        y = rng.random(cell.units) < cell.rate * factor
    frame = pl.DataFrame(
        {
            **{f"x{at}": own for at, own in enumerate(x)},
            "flag": rng.random(cell.units) < 0.3,
            "code": rng.integers(0, cell.categories, cell.units),
            "y": y,
            "weight": rng.lognormal(0, cell.weight_spread, cell.units),
            "group": np.arange(cell.units),
        }
    ).with_columns(code=pl.format("c{}", "code"))
    frame = pl.concat([frame] * cell.repeats, rechunk=True)
    fresh = range(cell.repeating_columns, 5)
    return frame.with_columns(**{f"x{at}": rng.standard_normal(len(frame)) for at in fresh})


def fitted(cell, share, rng):
    frame = table(cell, share, rng)
    kind = FrameTreeRegressor if cell.rate is None else FrameTreeClassifier
    # Only the first split matters to either figure.
    if cell.groups:
        return kind(max_depth=1).fit(frame, "y", "weight", groups="group")
    return kind(max_depth=1).fit(frame.drop("group"), "y", "weight")


def figures(cell, fits, rng):
    alarms = np.mean([fitted(cell, 0, rng).get_n_leaves() > 1 for _ in range(fits)])
    power = None
    if share := cell.share():
        power = np.mean([fitted(cell, share, rng).feature_importances_[0] for _ in range(fits)])
    target = "a number" if cell.rate is None else f"{cell.rate:.1%}"
    return [f"{cell.rows:,}", target, cell.name(), alarms, power]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fits", type=int, default=200, help="for each figure")
    fits = parser.parse_args().fits
    warnings.simplefilter("ignore", FrameTreeWarning)
    rows = [figures(cell, fits, np.random.default_rng(at)) for at, cell in enumerate(grid())]
    headings = ["rows", "rate", "other", "false alarms", "power"]
    print(tabulate(rows, headings, "github", floatfmt=".1%"))


if __name__ == "__main__":
    main()
