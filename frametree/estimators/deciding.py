"""The methods that turn rules into decisions, and give them a reader's words."""

from collections.abc import Mapping
from typing import Self

from frametree.estimators.fitted import FittedTree
from frametree.reports.rules.policy import Policy
from frametree.reports.rules.view import View
from frametree.targets.summary import Label
from frametree.tree.policy.actions import decided
from frametree.tree.words.rewording import LabelsByColumn, TextByColumn, reworded


class Deciding(FittedTree):
    def with_wording(
        self,
        title: str | None = None,
        names: TextByColumn = None,
        units: TextByColumn = None,
        labels: LabelsByColumn = None,
    ) -> Self:
        """A new estimator whose every report uses these words, and which saves them.

        They are added to any that it has. The SQL and `predict` keep the real names and values.

        Args:
            title: Heads every report.
            names: Display names by column: features, the target, amounts and the exposure.
            units: Units by column. A currency sign goes before a number, and any other after it.
                The exposure's unit follows "per", as in "claims per year".
            labels: By column, display names of its values or of the target's classes.

        >>> worded = tree.with_wording(
        ...     "Consumer loans",
        ...     names={"Records": "Credit record"},
        ...     labels={"Records": {"yes": "marked", "no": "clean"}},
        ... )
        >>> "Credit record is marked" in worded.to_text()
        True
        """
        return self._with_tree(reworded(self._tree(), title, names, units, labels))

    def decide(
        self,
        actions: Mapping[str, float],
        otherwise: str,
        by: str = "rate",
        positive: Label | None = None,
    ) -> Self:
        """A new estimator in which each rule has an action. `predict` is unchanged.

        Args:
            actions: A number for each action, strictest action first.
            otherwise: The action of every other rule.
            by: "rate": a rule gets the first action whose number its rate or mean reaches.
                "share": each action takes whole rules from the highest rate down, and stops
                before the first that would pass its share of the rows.
            positive: The class whose rate counts. Needed with more than two classes; otherwise
                it is true or 1, or else the rarer one.

        >>> decided = tree.decide({"Decline": 0.10, "Refer": 0.15}, "Approve", by="share")
        >>> (decided.predict_frame(loans)["action"] == "Decline").mean() <= 0.10
        True
        """
        return self._with_tree(decided(self._tree(), actions, otherwise, by, positive))

    def policy(self) -> Policy:
        """The actions, or else the predictions, as a short list whose first match decides.

        It gives every possible row the same answer as the tree.

        >>> policy = tree.decide({"Refer": 0.5}, otherwise="Approve").policy()
        >>> policy.to_frame()["conditions"][-1]
        'otherwise'
        """
        return Policy(View(self._tree()))
