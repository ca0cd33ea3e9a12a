"""Putting a workbook's review into a tree that may already hold other people's."""

from collections.abc import Mapping
from dataclasses import replace

from frametree.errors import ReviewError
from frametree.reports.workbook.review import Review
from frametree.tree.model import Tree
from frametree.tree.overrides import actions_set_by_hand, with_override
from frametree.tree.policy.actions import with_action


def with_reviews(tree: Tree, reviews: Mapping[int, Review]) -> Tree:
    """`reviews` is by rule number."""
    by_hand = actions_set_by_hand(tree)
    for rule, review in reviews.items():
        index = tree.leaves[rule]
        node = tree.nodes[index]
        if (comment := review.comment_after(node.comment)) != node.comment:
            tree = tree.with_node(index, replace(node, comment=comment))
        decision = review.decision
        if decision is not None and _is_new(
            rule, decision, review.exported_decision, node.decision
        ):
            tree = with_override(tree, rule, decision)
        action = review.action
        if action is not None and _is_new(rule, action, review.exported_action, by_hand.get(rule)):
            tree = with_action(tree, rule, action)
    return tree


def _is_new(rule: int, typed: object, exported: object, standing: object) -> bool:
    """Whether a Decision cell changes what is set by hand.

    Args:
        rule: For the error.
        typed: What the cell holds.
        exported: What it held when the workbook was written, or None.
        standing: What the tree now has set by hand, or None.
    """
    if typed == standing:
        return False
    if standing is None and typed == exported:
        raise ReviewError(
            f"The workbook was written when rule {rule} had the decision {typed!r}, which this "
            "tree no longer has. To leave it withdrawn, empty that Decision cell. To bring it "
            "back, set it in the draft before you read the review."
        )
    if standing is None or standing == exported:
        return True
    if typed == exported:  # This reviewer left it alone, and someone else has changed it.
        return False
    raise ReviewError(
        f"The workbook decides {typed!r} for rule {rule}, but another review or edit has since "
        f"decided {standing!r}. Agree on one, and correct or empty the other's Decision cell."
    )
