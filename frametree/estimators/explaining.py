"""The method that says what a fit will cost before it is run."""

from typing import Any

from frametree.counting.opening import glance_at, is_in_memory
from frametree.errors import ParameterError
from frametree.estimators.fitted import FittedTree
from frametree.estimators.parameters import checked, plan_of, settings_of
from frametree.frames.tables import no_such_column
from frametree.learning.scans import deepest, most_scans
from frametree.reports.diagnostics.explanation import Explanation, explanation


class Explaining(FittedTree):
    def explain(self, data: Any, target: str, sample_weight: str | None = None) -> Explanation:
        """The most scans that `fit` would make of `data`, and its first queries. It makes none.

        `target` and `sample_weight` are names of columns.

        >>> tree.explain(loans.lazy(), "Status").scans
        14
        """
        parameters = checked(self.get_params(deep=False), self._numeric)
        if is_in_memory(data):
            return explanation({}, 0, {})
        source = glance_at(data)
        roles = [target] if sample_weight is None else [target, sample_weight]
        for name in roles:
            if not isinstance(name, str):
                raise ParameterError("Pass the target and any weights as names of columns.")
            if name not in source.names:
                raise no_such_column(name, source.names)
        features = [name for name in source.names if name not in roles]
        plan = plan_of(parameters, features, target, sample_weight)
        settings, preview = settings_of(parameters, features), source.preview(plan)
        return explanation(most_scans(settings, plan, preview), deepest(settings), preview.queries)
