"""`max_samples`: the splits are chosen on a sample, and the rules are counted on all the rows."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from frametree.counting.measuring import measure
from frametree.counting.opening import open_source
from frametree.counting.sampling.drawing import Sample, SampleRequest, draw_sample
from frametree.errors import ColumnError
from frametree.estimators.inputs import Labelled
from frametree.estimators.parameters import settings_of
from frametree.frames.columns import NUMBERS, Kind
from frametree.frames.tables import Table
from frametree.frames.values import describe_cells
from frametree.learning.editing.recounting import with_figures
from frametree.learning.fitting import Fit
from frametree.learning.prices import prices_of
from frametree.learning.sampled import WholeLimits
from frametree.tree.model import EditKind


@dataclass(frozen=True)
class SampledRows(Labelled):
    """A sample in memory. If its classes were thinned unevenly, its weights make up for that."""

    whole: Labelled = field(kw_only=True)
    sample: Sample = field(kw_only=True)

    def scaled(self, parameters: Mapping[str, Any]) -> dict[str, Any]:
        """The parameters whose limits, in the sample, mean what these do in the whole table."""
        limits = WholeLimits.of(settings_of(parameters, self.features), self.sample.stratum_rows)
        weights_count_rows = not self.sample.is_even and self.whole.roles.weight is None
        return {**parameters, **limits.for_sample(self.sample.thinning, weights_count_rows)}

    def counted_in_full(self, fit: Fit, parameters: Mapping[str, Any]) -> Fit:
        """A fit on the sample, with the figures and the limits of the whole table."""
        settings = settings_of(parameters, self.features)
        tree = replace(fit.tree.numbered(), target=self.whole.remembered(fit.tree.target))
        tree = with_figures(tree, measure(self.whole.source, tree, self.whole.roles))
        overall = tree.nodes[0].summary
        target = replace(
            tree.target,
            prices=prices_of(tree.target, overall, settings),
            weighted=self.whole.roles.weight is not None and overall.squared_weights is not None,
            # Groups are as many times larger in the whole table, and the effect is 1 + (size - 1)
            # times the correlation within them (Kish, 1965).
            design_effect=1 + (tree.target.design_effect - 1) * self.sample.thinning,
        )
        class_rows = np.array([overall.rows])
        if target.classes:
            class_rows = np.array(
                overall.class_rows or np.rint(np.array(overall.means) * overall.rows)
            )
        limits = WholeLimits.of(settings, class_rows)
        note = (
            f"The splits were chosen on a sample of {self.sample.table.height:,} rows. "
            f"Every figure was counted on all {overall.rows:,} rows."
        )
        tree = limits.enforced(replace(tree, target=target)).with_edit(EditKind.SAMPLE, 0, note)
        in_rows = replace(fit.limits, leaf_rows=limits.leaf_rows, split_rows=limits.split_rows)
        return replace(fit, tree=tree, limits=in_rows, class_rows=class_rows)


def rows_to_split(rows: Labelled, parameters: Mapping[str, Any], by_class: bool) -> Labelled:
    """The rows on which splits are chosen: a sample, if there are more than `max_samples`."""
    size = parameters["max_samples"]
    if size is None:
        return rows
    request = SampleRequest(rows.features, rows.roles, by_class, size, parameters["random_state"])
    sampler = rows.source.sampler(request)
    strata = sampler.strata()
    if strata.stored_rows <= size or strata.rows.sum() <= size:
        fetched = sampler.everything()
        return rows if fetched is None else replace(rows, source=open_source(fetched))
    sample = draw_sample(sampler, strata, request)
    table = sample.table
    roles = replace(rows.roles, frequency=None, amounts=())
    if not sample.is_even:
        table, weight = _reweighted(table, roles.weight, sample.stands_for)
        roles = replace(roles, weight=weight)
    own = {**vars(rows), "source": open_source(table), "roles": roles}
    return SampledRows(**own, whole=rows, sample=sample)


def _reweighted(table: Table, weight: str | None, factors: np.ndarray) -> tuple[Table, str]:
    """The table with its weights multiplied, and the name of their column."""
    if weight is None:
        name = "weight"
        while name in table.names:
            name += "_"
        return table.with_column(name, factors), name
    if describe_cells(weight, table.cells(weight)).kind not in {*NUMBERS, Kind.BOOLEAN}:
        return table, weight  # The fit refuses these, and says why.
    product = table.series(weight).cast(float).to_numpy() * factors
    position = list(table.names).index(weight)
    return replace(
        table, read_at=lambda at: product if at == position else table.read_at(at)
    ), weight


@contextmanager
def naming_the_sample(rows: Labelled) -> Iterator[None]:
    """An error may count rows, which are then not those that the user gave."""
    try:
        yield
    except ColumnError as error:
        if not isinstance(rows, SampledRows):
            raise
        raise type(error)(f"{error} (This is in the sample that max_samples drew.)") from None
