"""The method that says what a fit will cost before it is run."""

from typing import Any, Final, Unpack

from frametree.counting.opening import glance_at, is_in_memory
from frametree.estimators.fitted import FittedTree
from frametree.estimators.inputs import RoleArguments, labelled
from frametree.estimators.parameters import checked, plan_of, settings_of
from frametree.learning.fitting import most_scans
from frametree.learning.scans import ScanCosts
from frametree.reports.diagnostics.explanation import Explanation, explanation

_SAMPLED_SCANS: Final = {
    "count the classes": 1,
    "fetch the sample": 1,
    "count the finished rules": 1,
}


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
        15
        """
        parameters = checked(self.get_params(deep=False), self._numeric)
        if is_in_memory(data):
            return explanation({}, 0, {})
        source = glance_at(data)
        rows = labelled(data, target, sample_weight, source, **roles)
        plan = plan_of(parameters, rows.features, rows.roles, rows.features_are_chosen)
        settings = settings_of(parameters, plan.features)
        if parameters["max_samples"] is not None:
            return explanation(_SAMPLED_SCANS, None, {})
        preview = source.preview(plan)
        may_be_weighted = plan.roles.weight is not None or plan.roles.exposure is not None
        costs = ScanCosts(
            columns=len(plan.features),
            to_count=preview.scans_for_a_tally,
            exact=plan.exact,
            needs_totals=not plan.family.sum_layout(may_be_weighted).whole_numbers,
        )
        scans = {"survey the columns": preview.survey_scans, **most_scans(settings, costs)}
        if plan.roles.amounts or plan.roles.exposure or plan.tames_wild_values:
            scans["count the finished rules"] = 1
        return explanation(scans, settings.deepest, preview.queries)
