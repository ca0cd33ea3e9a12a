"""Two trees that were fitted apart, restated so that one count of some rows serves both."""

from collections.abc import Sequence
from dataclasses import replace

from frametree.errors import ParameterError, listing
from frametree.frames.columns import Column
from frametree.targets.families import Prices
from frametree.targets.summary import Label, Summary
from frametree.tree.model import Tree
from frametree.tree.rules import Condition
from frametree.tree.splits import InSet, Threshold
from frametree.tree.target import Target
from frametree.tree.words.vocabulary import Vocabulary


def on_common_ground(old: Tree, new: Tree, name: str) -> tuple[Tree, Tree]:
    """Both trees with one target, called `name`. Each predicts and ranks as it did.

    They keep their actions only if both have some.
    """
    target = _common_target(old.target, new.target, name)
    words = {each.column: each for tree in (old, new) for each in tree.vocabulary.columns}
    vocabulary = Vocabulary(new.vocabulary.title or old.vocabulary.title, tuple(words.values()))
    with_actions = bool(old.actions and new.actions)
    positive = new.positive if old.positive is None else old.positive

    def strictest_first(tree: Tree) -> tuple[str, ...]:
        """Actions that were given by the other class's rate run the other way."""
        is_reversed = len(target.classes) == 2 and tree.positive not in (None, positive)
        return tree.actions[::-1] if is_reversed else tree.actions

    def restated(tree: Tree) -> Tree:
        nodes = tuple(
            replace(
                node,
                summary=_restated_summary(node.summary, tree.target, target),
                kept=None if node.split else tree.prediction(index),
                action=node.action if with_actions else None,
            )
            for index, node in enumerate(tree.nodes)
        )
        return replace(
            tree,
            nodes=nodes,
            actions=strictest_first(tree) if with_actions else (),
            target=target,
            vocabulary=vocabulary,
            positive=positive,
        )

    return restated(old), restated(new)


def _common_target(old: Target, new: Target, name: str) -> Target:
    """It has every class and role of either. Where they disagree, the new tree's stands."""
    if bool(old.classes) != bool(new.classes):
        raise ParameterError(
            "One tree predicts classes and the other a number, so they cannot be compared. "
            "Fit both with FrameTreeClassifier, or both with FrameTreeRegressor."
        )
    if (old.exposure_column is None) != (new.exposure_column is None):
        raise ParameterError(
            "One tree predicts a rate for a unit of exposure and the other does not, so they "
            "cannot be compared. Fit both with exposure=, or neither."
        )
    if old.classes and set(old.classes).isdisjoint(new.classes):
        raise ParameterError(
            f"The trees are not for one target: one predicts {listing(old.classes)} and the other "
            f"{listing(new.classes)}. Fit both on the same classes."
        )
    classes = tuple(dict.fromkeys([*new.classes, *old.classes]))
    return replace(
        new,
        name=name,
        classes=classes,
        prices=_prices_of(new if new.prices else old, classes),
        weighted=old.weighted or new.weighted,
        weight_column=new.weight_column or old.weight_column,
        frequency_column=new.frequency_column or old.frequency_column,
        amounts=tuple(dict.fromkeys([*old.amounts, *new.amounts])),
    )


def _prices_of(target: Target, classes: Sequence[Label]) -> Prices:
    """A mistake that has no price of its own costs 1, as in a fit."""

    def price(actual: Label, called: Label) -> float:
        if actual in target.classes and called in target.classes:
            return target.prices[target.index(actual)][target.index(called)]
        return 0.0 if actual == called else 1.0

    if not target.prices:
        return ()
    return tuple(tuple(price(actual, called) for called in classes) for actual in classes)


def _restated_summary(summary: Summary, own: Target, common: Target) -> Summary:
    """Only its means are read, to rank the rules, so its totals are left at nothing."""
    rates = dict(zip(own.classes, summary.means, strict=False))
    means = tuple(rates.get(label, 0.0) for label in common.classes) or summary.means
    amounts = ((0.0,) * len(means),) * len(common.amounts)
    return replace(summary, means=means, amounts=amounts, class_rows=())


def intersection(first: Condition, second: Condition) -> Condition | None:
    """What two trees' conditions on one column both accept. None if they read it differently."""
    column = _common_column(first.column, second.column)
    if column is None:
        return None
    both = replace(
        first,
        column=column,
        accepts_values=first.accepts_values and second.accepts_values,
        accepts_missing=first.accepts_missing and second.accepts_missing,
    )
    # Each bound is taken as a split that sends a missing value the same way, and so keeps it.
    if second.up_to is not None:
        both = both.narrowed(Threshold(column.name, second.up_to, True), left=True)
    if second.above is not None:
        both = both.narrowed(Threshold(column.name, second.above, False), left=False)
    if second.only is not None:
        both = both.narrowed(InSet(column.name, second.only, True), left=True)
    if second.excluded:
        both = both.narrowed(InSet(column.name, second.excluded, False), left=False)
    return both


def _common_column(first: Column, second: Column) -> Column | None:
    readings = [(c.kind, c.scale, c.zoned, c.categorical) for c in (first, second)]
    if readings[0] != readings[1]:
        return None
    same_levels = first.levels == second.levels
    return replace(
        second,
        ordered=second.ordered and same_levels,
        levels=second.levels if same_levels else tuple(sorted({*first.levels, *second.levels})),
        values=second.values if first.values == second.values else (),
        rare_rows=max(first.rare_rows, second.rare_rows),
        missing_rows=max(first.missing_rows, second.missing_rows),
    )
