"""The methods that show a fitted tree to people."""

from typing import TYPE_CHECKING, Any

from frametree.estimators.fitted import FittedTree
from frametree.reports.plots.bars import plot_importances
from frametree.reports.plots.tree import plot_tree
from frametree.reports.rules.outline import outline, outline_text
from frametree.reports.rules.page import tree_fragment
from frametree.reports.rules.rule_table import RuleTable
from frametree.reports.rules.view import View
from frametree.targets.summary import Label
from frametree.tree.words.rewording import TextByColumn

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Reporting(FittedTree):
    def rules(
        self,
        holdout: Any = None,
        *,
        positive: Label | None = None,
        names: TextByColumn = None,
        units: TextByColumn = None,
    ) -> RuleTable:
        """The rules in plain words with their figures, riskiest first.

        Args:
            holdout: Rows kept out of training, with their target, or an `(X, y)` pair. The table
                then repeats its figures on them, and marks each rule that did not hold.
            positive: The class to rank by and show. By default the one that `decide` used; else
                true or 1; else the rarest.
            names: Display names by column, for this table alone. See `with_wording`.
            units: Units by column, for this table alone.

        >>> rules = tree.rules(names={"Seniority": "Time in job"}, units={"Seniority": "years"})
        >>> len(rules) == tree.get_n_leaves()
        True
        >>> rules.to_excel("rules.xlsx")
        """
        view = View(self._tree(), positive, names, units)
        measured = None if holdout is None else self._measure(holdout, need_target=True)
        return RuleTable(view, measured, self._settings(), self.feature_importances_.tolist())

    def to_text(
        self,
        *,
        max_depth: int | None = None,
        positive: Label | None = None,
        names: TextByColumn = None,
        units: TextByColumn = None,
    ) -> str:
        """The tree as indented text.

        Args:
            max_depth: Show no deeper than this.
            positive: As in `rules`.
            names: As in `rules`.
            units: As in `rules`.

        >>> tree.to_text().splitlines()[0]
        'all rows  [4,454 rows, 28.2% bad]'
        """
        return outline_text(outline(View(self._tree(), positive, names, units), max_depth))

    def plot(
        self,
        *,
        max_depth: int | None = None,
        positive: Label | None = None,
        names: TextByColumn = None,
        units: TextByColumn = None,
    ) -> "Figure":
        """Draw the tree as a matplotlib figure.

        Args:
            max_depth: Draw no deeper than this. Without it, a tree of over 64 rules or 8 levels
                is cut, and the picture says where.
            positive: As in `rules`.
            names: As in `rules`.
            units: As in `rules`.

        >>> tree.plot().savefig("tree.png")
        """
        return plot_tree(View(self._tree(), positive, names, units), max_depth)

    def plot_rates(
        self, holdout: Any = None, *, positive: Label | None = None, names: TextByColumn = None
    ) -> "Figure":
        """Plot each rule's rate or mean with its interval.

        Args:
            holdout: As in `rules`.
            positive: As in `rules`.
            names: As in `rules`.

        >>> tree.plot_rates().savefig("rates.png")
        """
        return self.rules(holdout, positive=positive, names=names).plot()

    def plot_importances(self, *, names: TextByColumn = None) -> "Figure":
        """Plot `feature_importances_` for the columns that the rules test.

        Args:
            names: As in `rules`.

        >>> tree.plot_importances().savefig("importances.png")
        """
        view = View(self._tree(), names=names)
        return plot_importances(view, self.feature_importances_.tolist())

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        if not hasattr(self, "n_features_in_"):
            return super()._repr_mimebundle_(**options)
        return {"text/plain": repr(self), "text/html": tree_fragment(View(self._tree()))}
