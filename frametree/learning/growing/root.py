"""The start of every growth: the root's counts, and the prices and limits that follow from them."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from frametree.counting.bins import Binning
from frametree.counting.nodes import NodeCounter
from frametree.counting.source import CountSource
from frametree.counting.subsets import RowSubset
from frametree.errors import ColumnError
from frametree.frames.columns import MOST_VALUES, NUMBERS, Column
from frametree.learning.limits import Limits
from frametree.learning.nodes import ROOT, CountedNodes, count_new
from frametree.learning.prices import prices_of
from frametree.learning.settings import Settings
from frametree.learning.splitting.repeats import Repeats
from frametree.learning.splitting.search import SplitSearch
from frametree.targets.sums import ROWS
from frametree.tree.target import Target


@dataclass(frozen=True, eq=False)
class Start:
    root: CountedNodes
    target: Target  # With its prices.
    search: SplitSearch

    @property
    def class_rows(self) -> np.ndarray:
        return self.root.sums[ROWS, :, 0]

    def columns(self, tested: Collection[str]) -> tuple[Column, ...]:
        """Every column. A `tested` column of few numbers lists them, for the words to name."""
        survey = self.search.counter.survey
        columns = []
        for bins, offset in zip(survey.bins, survey.offsets.tolist(), strict=True):
            column = bins.column
            if column.name in tested and bins.binning is Binning.VALUES and column.kind in NUMBERS:
                rows = self.root.histograms[ROWS, 0, offset : offset + len(bins.highs)]
                values = bins.highs[rows > 0].tolist()
                if len(values) <= MOST_VALUES and all(map(math.isfinite, values)):
                    column = replace(column, values=tuple(value + 0 for value in values))
            columns.append(column)
        return tuple(columns)


def count_root(source: CountSource, subset: RowSubset, target: Target, settings: Settings) -> Start:
    counter = NodeCounter(source)
    centre = source.survey.centre
    root = count_new(counter, [source.root(subset)], np.array([centre]), [ROOT])
    summary = counter.layout.summary(root.sums[..., 0], centre)
    if not summary.rows:
        raise ColumnError(
            "Each class has too few rows to share out: a fold or subsample came out empty. "
            "Bring more rows, or group the classes."
        )
    if not target.prices:
        target = replace(target, prices=prices_of(target, summary, settings))
    family = target.family
    impurity = family.impurity(settings.criterion, counter.layout.weighted)
    limits = Limits.resolve(
        settings, source.survey, family, impurity, summary, class_rows=root.sums[ROWS, :, 0]
    )
    repeats = Repeats.of(root, source.survey, settings.significance is not None)
    return Start(root, target, SplitSearch(counter, family, impurity, limits, repeats))
