"""The methods that set a fitted tree against a cut-off, new rows, or another tree."""

from typing import Any

from frametree.counting.measuring import measure_by, measure_pairs
from frametree.counting.opening import open_source
from frametree.counting.source import names_in
from frametree.errors import ParameterError
from frametree.estimators.fitted import FittedTree
from frametree.estimators.inputs import later_rows
from frametree.estimators.periods import in_order, with_plain_periods
from frametree.frames.tables import no_such_column
from frametree.reports.monitoring.common_ground import on_common_ground
from frametree.reports.monitoring.comparison import Comparison, comparison
from frametree.reports.monitoring.drift import Drift, drift
from frametree.reports.rules.gains import Gains, gains
from frametree.reports.rules.view import View
from frametree.targets.summary import Label
from frametree.tree.words.rewording import TextByColumn


class Monitoring(FittedTree):
    def gains(self, holdout: Any = None, *, positive: Label | None = None) -> Gains:
        """What a cut-off below each rule would take and capture: a table and a chart.

        Args:
            holdout: Rows to count on in place of the training rows, as in `rules`. The rules stay
                in the order of their training rates.
            positive: The class to capture. By default true or 1, or else the rarest.

        >>> tree.gains().to_frame().columns[:6]
        ['rule', 'rows', 'share', 'captured', 'rate_above', 'rate_below']
        """
        view = View(self._tree(), positive).ranked()
        if holdout is None:
            return gains(view, None)
        return gains(view, view.measured(self._measure(holdout, need_target=True)))

    def drift(
        self,
        data: Any,
        by: str | None = None,
        *,
        positive: Label | None = None,
        names: TextByColumn = None,
        units: TextByColumn = None,
    ) -> Drift:
        """Whether new rows, and their outcomes, have shifted from those of training.

        Args:
            data: Any table that `fit` takes. It is read once. A row whose target is missing, or a
                table without one, counts towards shares only.
            by: A column of periods, such as months. Each of its values gets a line.
            positive: The class whose rate is watched, as in `rules`.
            names: Display names by column, as in `rules`.
            units: Units by column, as in `rules`.

        >>> report = tree.drift(loans)
        >>> report.ok, report.psi
        (True, 0.0)
        """
        tree = self._tree()
        view = View(tree, positive, names, units)
        if by is not None and not isinstance(by, str):
            raise ParameterError(
                "by= takes the name of one column. Put the periods in the table, and name it."
            )
        plain = data if by is None else with_plain_periods(data, by)
        rows = self._later_rows(plain, need_target=False)
        if by is not None and by not in names_in(rows.source, [by]):
            raise no_such_column(by, rows.source.names)
        measured = measure_by(rows.source, tree, rows.roles, by, allow_unknown=True)
        return drift(view, measured if by is None else in_order(measured, data, by), by)

    def compare(self, new: FittedTree, data: Any, *, positive: Label | None = None) -> Comparison:
        """What changes for some rows if `new` takes this tree's place.

        It compares actions if both trees have them, and otherwise predictions.

        Args:
            new: Any fitted tree for the same target. It may test other columns.
            data: Any table that `fit` takes, with the columns of both trees. It is read once. A
                row whose target is missing, or a table without one, counts towards shares only.
            positive: The class whose rate is shown, as in `rules`.

        >>> small = tree.prune(4)
        >>> changed = small.predict(loans) != tree.predict(loans)
        >>> small.compare(tree, loans).rows_changed == changed.sum().item()
        True
        """
        if not isinstance(new, FittedTree):
            raise ParameterError(
                f"compare takes another fitted tree and then the rows, but got a "
                f"{type(new).__name__} first. Import a scikit-learn tree with from_sklearn."
            )
        own = self._fitted()
        other = new._fitted()
        name = _target_name(own.tree.target.name, other.tree.target.name, data)
        old_tree, new_tree = on_common_ground(own.tree, other.tree, name)
        rows = later_rows(data, old_tree, own.named, type(self).__name__, need_target=False)
        measured = measure_pairs(rows.source, old_tree, new_tree, rows.roles)

        before = View(old_tree, positive)
        if before.classes and before.figure.has_one_scale:
            positive = before.classes[before.risk]  # The rarer class may differ between the trees.
        remarks = []
        if bool(own.tree.actions) != bool(other.tree.actions):
            remarks.append(
                "Only one of the trees has actions, so their predictions are compared. "
                "Call decide on both to compare actions."
            )
        return comparison(before, View(new_tree, positive), measured, remarks)


def _target_name(old: str, new: str, data: Any) -> str:
    """The name under which `data` holds the target. A tree fitted on bare values calls it "y"."""
    if old == new or isinstance(data, tuple):
        return new
    names = names_in(open_source(data), [old, new])
    if old in names and new in names:
        raise ParameterError(
            f"The trees are not for one target: one predicts {old!r} and the other {new!r}. "
            "To judge both by one of these, drop the other from the table."
        )
    return old if old in names else new
