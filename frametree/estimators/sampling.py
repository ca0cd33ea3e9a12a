"""`max_samples`: the splits are chosen on a sample, and the rules are counted on all the rows."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Final

import numpy as np

from frametree.counting.measuring import measure_each
from frametree.counting.opening import open_source
from frametree.counting.sampling.drawing import Sample, SampleRequest, counted_strata, draw_sample
from frametree.errors import ColumnError
from frametree.estimators.inputs import Labelled
from frametree.estimators.parameters import settings_of
from frametree.frames.columns import NUMBERS, Kind
from frametree.frames.tables import Table
from frametree.frames.values import describe_cells
from frametree.learning.criteria import node_weights_and_masses
from frametree.learning.editing.recounting import with_figures
from frametree.learning.fitting import Fit, Learner
from frametree.learning.prices import prices_of
from frametree.learning.sampled import BOLDER_MARGINS, SAFE_MARGIN, WholeLimits
from frametree.learning.settings import Settings
from frametree.tree.model import EditKind

_TIGHT: Final = 1.2  # A leaf within this many times its limit may have been shaped by it.


@dataclass(frozen=True)
class SampledRows(Labelled):
    """A sample in memory. If its classes were thinned unevenly, its weights make up for that."""

    whole: Labelled = field(kw_only=True)
    sample: Sample = field(kw_only=True)

    def scaled(self, parameters: Mapping[str, Any], margin: float = SAFE_MARGIN) -> dict[str, Any]:
        """The parameters whose limits, in the sample, mean what these do in the whole table."""
        limits = WholeLimits.of(settings_of(parameters, self.features), self.sample.stratum_rows)
        weights_count_rows = not self.sample.is_even and self.whole.roles.weight is None
        return {**parameters, **limits.for_sample(self.sample.thinning, weights_count_rows, margin)}

    def _candidates(self, safe: Fit, learner: Learner, parameters: Mapping[str, Any]) -> list[Fit]:
        """The safe tree on the sample and, if its leaves press on their limit, the bolder ones."""
        fits = [safe]
        if _has_a_tight_leaf(safe):
            for margin in BOLDER_MARGINS:
                settings = settings_of(self.scaled(parameters, margin), self.features)
                if settings != fits[-1].limits.settings:
                    fits.append(replace(learner, settings=settings).fit())
        return fits

    def best_in_full(self, safe: Fit, learner: Learner, parameters: Mapping[str, Any]) -> Fit:
        """Count each candidate on the whole table, in one scan, and take the one that fits best."""
        fits = self._candidates(safe, learner, parameters)
        settings = settings_of(parameters, self.features)
        target = self.whole.remembered(fits[0].tree.target)
        trees = [replace(fit.tree.numbered(), target=target) for fit in fits]
        measurements = measure_each(self.whole.source, trees, self.whole.roles)
        counted = [
            self._in_full(replace(fit, tree=with_figures(tree, seen)), settings)
            for fit, tree, seen in zip(fits, trees, measurements, strict=True)
        ]

        def impurity(fit: Fit) -> float:
            _, masses = node_weights_and_masses(fit.tree, settings.criterion)
            return float(masses[list(fit.tree.leaves.values())].sum())

        return min(counted, key=impurity)

    def _in_full(self, fit: Fit, settings: Settings) -> Fit:
        """A fit that has the whole table's figures, with that table's prices and limits too."""
        tree = fit.tree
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


def _has_a_tight_leaf(fit: Fit) -> bool:
    leaves = (fit.tree.nodes[index].summary for index in fit.tree.leaves.values())
    return any(
        leaf.rows < _TIGHT * fit.limits.leaf_rows or leaf.weight < _TIGHT * fit.limits.leaf_weight
        for leaf in leaves
    )


def rows_to_split(rows: Labelled, parameters: Mapping[str, Any], by_class: bool) -> Labelled:
    """The rows on which splits are chosen: a sample, if there are more than `max_samples`."""
    size = parameters["max_samples"]
    if size is None:
        return rows
    request = SampleRequest(rows.features, rows.roles, by_class, size, parameters["random_state"])
    sampler = rows.source.sampler(request)
    strata = counted_strata(sampler, request)
    if strata.stored_rows <= size:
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
