"""What people set by hand for single rules, and the notes that record it."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from frametree.targets.summary import Label
from frametree.tree.model import EditKind, Node, Tree


def with_override(tree: Tree, rule: int, label: Label) -> Tree:
    """It is kept even if it agrees with the data, which a later edit or refit may change."""
    index = tree.leaf_index(rule)
    tree = tree.with_node(index, replace(tree.nodes[index], decision=label))
    return tree.with_edit(EditKind.PREDICTION, rule)


def without_override(tree: Tree, rule: int) -> Tree:
    index = tree.leaf_index(rule)
    edits = (edit for edit in tree.edits if (edit.kind, edit.rule) != (EditKind.PREDICTION, rule))
    tree = tree.with_node(index, replace(tree.nodes[index], decision=None))
    return replace(tree, edits=tuple(edits))


def with_action_fixed(tree: Tree, rule: int, action: str) -> Tree:
    """With a note that the action which a rule has is a person's choice."""
    return tree.with_edit(EditKind.ACTION, rule, f"Rule {rule} was fixed at {action}.")


def actions_set_by_hand(tree: Tree) -> dict[int, str]:
    """By rule. Only its note tells such an action from one that `decide` gave."""
    noted = {edit.rule for edit in tree.edits if edit.kind is EditKind.ACTION}
    leaves = (tree.nodes[tree.leaves[rule]] for rule in noted & tree.leaves.keys())
    return {leaf.rule: leaf.action for leaf in leaves if leaf.action is not None}


def with_inherited_action(tree: Tree, rule: int, heirs: Iterable[int]) -> Tree:
    """If a rule's action was set by hand, so is that of the rules that were split off it."""
    if action := actions_set_by_hand(tree).get(rule):
        for heir in sorted(set(heirs) - {rule}):
            tree = with_action_fixed(tree, heir, action)
    return tree


def collapsed(tree: Tree, leaves: Mapping[int, Node]) -> Tree:
    """`Tree.collapse`, with a note for each new leaf that keeps what a person set."""
    after = tree.collapse(leaves)
    by_hand = actions_set_by_hand(tree)
    for branch, leaf in leaves.items():
        if leaf.decision is not None:
            after = after.with_edit(EditKind.PREDICTION, leaf.rule)
        if leaf.action and by_hand.keys() & tree.rules_below(branch):
            after = with_action_fixed(after, leaf.rule, leaf.action)
    return after
