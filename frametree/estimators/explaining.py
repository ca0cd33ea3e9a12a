"""The method that says what a fit will cost before it is run."""

from typing import Any, Unpack

from frametree.counting.opening import glance_at, is_in_memory
from frametree.estimators.fitted import FittedTree
from frametree.estimators.inputs import RoleArguments, labelled
from frametree.estimators.parameters import checked, plan_of, settings_of
from frametree.learning.scans import deepest, most_scans
from frametree.reports.diagnostics.explanation import Explanation, explanation


class Explaining(FittedTree):
    def explain(
        self,
        data: Any,
        target: str,
        sample_weight: str | None = None,
        **roles: Unpack[RoleArguments],
    ) -> Explanation:
        """The most scans that `fit` would make of `data`, and its first queries. It makes none.

        Args:
            data: A `LazyFrame`, `SqlTable` or Spark frame. A frame in memory needs no scans.
            target: The name of the target column.
            sample_weight: The name of a column of weights.
            **roles: `features`, `groups`, `frequency`, `exposure` and `amounts`, as in `fit`.

        >>> tree.explain(loans.lazy(), "Status").scans
        14
        """
        parameters = checked(self.get_params(deep=False), self._numeric)
        if is_in_memory(data):
            return explanation({}, 0, {})
        source = glance_at(data)
        rows = labelled(data, target, sample_weight, source, **roles)
        features = rows.features
        plan = plan_of(parameters, features, rows.roles)
        settings, preview = settings_of(parameters, features), source.preview(plan)
        return explanation(most_scans(settings, plan, preview), deepest(settings), preview.queries)
