"""The methods that explain a tree, and help to choose its pruning."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Final, Unpack

import numpy as np

from frametree.counting.plan import Plan
from frametree.counting.source import CountSource
from frametree.errors import ParameterError, suggestion
from frametree.estimators.inputs import Labelled, RoleArguments, check_has_columns
from frametree.estimators.parameters import fraction, plan_of, settings_of, whole
from frametree.estimators.training import NO_LIMITS, Training, learner_for, plan_for
from frametree.learning.fitting import FOLDS, Learner
from frametree.learning.inspecting import best_by_column
from frametree.learning.resampling import cross_validate, subsample_trees
from frametree.reports.diagnostics import stops, trials
from frametree.reports.diagnostics.profile import Profile, profile
from frametree.reports.formats.display import Report

_MOST_ALPHAS: Final = 20
_USUAL_VALUES: Final[dict[str, list[Any]]] = {
    "max_depth": [1, 2, 3, 4, 5, 6, 8, 10, 12],
    "min_samples_leaf": [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2],
    "min_samples_split": [0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.4],
    "min_weight_fraction_leaf": [0.0, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2],
    "max_purity": [0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 1.0],
    "max_leaf_nodes": [2, 3, 4, 6, 8, 12, 16, 24, 32, 48],
    "significance": [1e-6, 1e-4, 0.001, 0.01, 0.05, 0.2, 0.5],
}
_UNPRUNED: Final = {
    **NO_LIMITS,
    "min_samples_split": 2,
    "min_weight_fraction_leaf": 0.0,
    "min_gain": 0.0,
    "max_purity": 1.0,
    "max_leaf_nodes": None,
    "pruning": None,
    "ccp_alpha": 0.0,
    "lookahead": False,
}
# Smaller leaves would cost most of the time, and the methods below would prune them anyway.
_LARGE: Final = {**_UNPRUNED, "min_samples_leaf": 0.001}
_METHODS: Final[dict[str, dict[str, Any]]] = {
    "no pruning": _UNPRUNED,
    "max_depth=4": {**_UNPRUNED, "max_depth": 4},
    "min_samples_leaf=0.05": {**_UNPRUNED, "min_samples_leaf": 0.05},
    "significance=0.05": {**_LARGE, "significance": 0.05},
    'pruning="validation"': {**_LARGE, "pruning": "validation"},
    'pruning="reduced_error"': {**_LARGE, "pruning": "reduced_error"},
    'ccp_alpha="cv"': {**_LARGE, "ccp_alpha": "cv"},
    "this estimator": {},
    "this estimator, lookahead=True": {"lookahead": True},
}
_MOST_COLUMNS_TO_LOOK_AHEAD: Final = 100


class Diagnosing(Training):
    def profile(self, holdout: Any = None) -> Profile:
        """Size, use of columns, what each limit came to, and scores with their gap on a holdout.

        Args:
            holdout: Rows kept out of training, with their target, as in `rules`.

        >>> tree.profile().to_frame()["rules"].item() == tree.get_n_leaves()
        True
        """
        held = None if holdout is None else self._measure(holdout, need_target=True).by_rule
        return profile(self._tree(), held, self.feature_importances_.tolist(), self._settings())

    def stop_reasons(self) -> Report:
        """Why each rule was not split, with the best split that was turned down.

        >>> "significance" in tree.stop_reasons().to_frame()["stopped_by"]
        True
        """
        return stops.stop_reasons(self._tree())

    def candidates(self, data: Any, rule: int | None = None) -> Report:
        """The best split of each column, at the root or within one rule.

        Args:
            data: Rows with their target, usually the training table.
            rule: The number of the rule to look within. None: all the rows.

        >>> tree.candidates(loans).to_frame()["column"][0]
        'Records'
        """
        model, rows = self._fitted(), self._later_rows(data, need_target=True)
        features = list(model.tree.column_named)
        check_has_columns(rows, features, "given")
        plan = plan_of(model.parameters, features, rows.roles)
        source = rows.source.prepare(replace(plan, tree=model.tree))
        settings = settings_of(model.parameters, features)
        choices, weight = best_by_column(source, model.tree, settings, rule)
        return stops.candidates(choices, [b.column for b in source.survey.bins], weight, rule)

    def curve(
        self,
        X: Any,
        y: Any,
        parameter: str,
        values: Iterable[Any] | None = None,
        *,
        folds: int = FOLDS,
        sample_weight: Any = None,
        **roles: Unpack[RoleArguments],
    ) -> trials.Curve:
        """Cross-validated skill and rule count for each value of one parameter. It has a `plot()`.

        The other parameters are this estimator's, and it need not be fitted.

        Args:
            X: The training rows, as for `fit`.
            y: The target, as for `fit`.
            parameter: The name of the parameter to vary.
            values: Those to try. None: its usual ones.
            folds: How many parts the rows are cut into, each held out once.
            sample_weight: The weights, as for `fit`.
            roles: `features`, `groups`, `frequency`, `exposure` and `amounts`, as for `fit`.
                A fitted estimator keeps its own columns, weights and roles unless others are given.

        >>> tree.curve(loans, "Status", "max_depth", [1, 4]).best
        4
        """
        if parameter not in self.get_params():
            raise ParameterError(
                f"{parameter!r} is not a parameter. {suggestion(parameter, self.get_params())}"
            )
        rows = self._rows_to_split(X, y, sample_weight, **roles)
        if values is None:
            values = self._usual_values(parameter, rows)
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise ParameterError(f"values={values!r} is not a list. Give the values to try.")
        tried = [self._checked(**{parameter: value})[parameter] for value in values]
        if not tried:
            raise ParameterError(f"values= is empty. Give some values of {parameter} to try.")
        learners = self._learners(rows, [{parameter: value} for value in tried])
        found = cross_validate(learners, whole(2).check("folds", folds))
        return trials.curve(parameter, tried, found, learners[0].target.family.score_name)

    def _usual_values(self, parameter: str, rows: Labelled) -> Sequence[Any]:
        if parameter in _USUAL_VALUES:
            return _USUAL_VALUES[parameter]
        if parameter not in ("ccp_alpha", "min_impurity_decrease", "min_gain"):
            raise ParameterError(f"Pass values= for {parameter}, which has no usual ones.")
        learner = learner_for(self._checked(), rows)
        path = learner.path(learner.before_complexity(learner.everything).tree)
        if parameter != "ccp_alpha":
            shares = (0, 0.0002, 0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05)
            return [float(f"{share * path.costs[-1]:.2g}") for share in shares]
        alphas = path.candidates()
        # Small trees lie at the end of the path, and each of them matters.
        from_end = np.unique(np.geomspace(1, len(alphas), _MOST_ALPHAS).round().astype(int))
        return alphas[-from_end[::-1]].tolist()

    def compare_pruning(
        self,
        X: Any,
        y: Any,
        *,
        folds: int = FOLDS,
        sample_weight: Any = None,
        **roles: Unpack[RoleArguments],
    ) -> Report:
        """Cross-validated skill and rule count of no pruning, each method, and this estimator.

        Args:
            X: The training rows, as for `fit`.
            y: The target, as for `fit`.
            folds: How many parts the rows are cut into, each held out once.
            sample_weight: The weights, as for `fit`.
            roles: `features`, `groups`, `frequency`, `exposure` and `amounts`, as for `fit`.
                A fitted estimator keeps its own columns, weights and roles unless others are given.

        >>> compared = tree.compare_pruning(loans.head(1000), "Status", folds=3).to_frame()
        >>> compared.sort("skill")["method"][0]
        'no pruning'
        """
        rows = self._rows_to_split(X, y, sample_weight, **roles)
        is_wide = len(rows.features) > _MOST_COLUMNS_TO_LOOK_AHEAD
        methods = {
            name: own for name, own in _METHODS.items() if not (is_wide and own.get("lookahead"))
        }
        learners = self._learners(rows, methods.values())
        found = cross_validate(learners, whole(2).check("folds", folds))
        return trials.comparison(list(methods), found, learners[0].target.family.score_name)

    def stability(
        self,
        X: Any,
        y: Any,
        *,
        resamples: int = 20,
        share: float = 0.7,
        sample_weight: Any = None,
        **roles: Unpack[RoleArguments],
    ) -> Report:
        """How often each column, split and tree size recurs, over fits on a `share` of the rows.

        Args:
            X: The training rows, as for `fit`.
            y: The target, as for `fit`.
            resamples: How many trees to fit.
            share: The fraction of the rows that each is fitted on.
            sample_weight: The weights, as for `fit`.
            roles: `features`, `groups`, `frequency`, `exposure` and `amounts`, as for `fit`.
                A fitted estimator keeps its own columns, weights and roles unless others are given.

        >>> found = tree.stability(loans, "Status", resamples=5).to_frame()
        >>> found.filter(kind="column", item="Records")["share"].item()
        1.0
        """
        learner = learner_for(self._checked(), self._rows_to_split(X, y, sample_weight, **roles))
        count, share = whole(2).check("resamples", resamples), fraction().check("share", share)
        return trials.stability(subsample_trees(learner, count, share), share)

    def _learners(self, rows: Labelled, changes: Iterable[Mapping[str, Any]]) -> list[Learner]:
        """A learner for each change of parameters. Those that bin alike share their bins."""
        own = self._checked()
        own_plan = plan_for(own, rows)
        learners = []
        prepared: list[tuple[Plan, CountSource]] = []
        for change in changes:
            parameters = own | {name: value for name, value in change.items() if name in own}
            # Scores can be compared only if they are all of the same target.
            plan = replace(plan_for(parameters, rows), tames_wild_values=own_plan.tames_wild_values)
            source = next((source for other, source in prepared if other == plan), None)
            if source is None:
                source = rows.source.prepare(plan)
                prepared.append((plan, source))
            learners.append(learner_for(parameters, rows, source))
        return learners
