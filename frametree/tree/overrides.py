"""What people set by hand for single rules, and the notes that record it."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from frametree.targets.summary import Label
from frametree.tree.model import EditKind, Node, Tree
from frametree.tree.words.wording import Wording


def with_override(tree: Tree, rule: int, label: Label) -> Tree:
    """It is kept even if it agrees with the data, which a later edit or refit may change."""
    index = tree.leaf_index(rule)
    old = tree.prediction(index)
    tree = tree.with_node(index, replace(tree.nodes[index], decision=label))
    shown = Wording.of(tree).class_label
    if label == old:
        return fixed_at(tree, EditKind.PREDICTION, rule, shown(label))
    note = f"Rule {rule} predicts {shown(label)}, not {shown(old)}."
    return tree.with_edit(EditKind.PREDICTION, rule, note)


def without_override(tree: Tree, rule: int) -> Tree:
    index = tree.leaf_index(rule)
    edits = (edit for edit in tree.edits if (edit.kind, edit.rule) != (EditKind.PREDICTION, rule))
    tree = tree.with_node(index, replace(tree.nodes[index], decision=None))
    return replace(tree, edits=tuple(edits))


def fixed_at(tree: Tree, kind: EditKind, rule: int, outcome: str) -> Tree:
    """With a note that a rule's prediction or action is a person's choice."""
    return tree.with_edit(kind, rule, f"Rule {rule} was fixed at {outcome}.")


def actions_set_by_hand(tree: Tree) -> dict[int, str]:
    """By rule. Only its note tells such an action from one that `decide` gave."""
    noted = {edit.rule for edit in tree.edits if edit.kind is EditKind.ACTION}
    leaves = (tree.nodes[tree.leaves[rule]] for rule in noted & tree.leaves.keys())
    return {leaf.rule: leaf.action for leaf in leaves if leaf.action is not None}


def with_inherited_action(tree: Tree, rule: int, heirs: Iterable[int]) -> Tree:
    """If a rule's action was set by hand, so is that of the rules that were split off it."""
    if action := actions_set_by_hand(tree).get(rule):
        for heir in sorted(set(heirs) - {rule}):
            tree = fixed_at(tree, EditKind.ACTION, heir, action)
    return tree


def collapsed(tree: Tree, leaves: Mapping[int, Node]) -> Tree:
    """`Tree.collapse`, with a fresh note for each new leaf that keeps what a person set.

    The old note may be about a rule that is gone, or name a prediction that no longer applies.
    """
    after = tree.collapse(leaves)
    by_hand = actions_set_by_hand(tree)
    for branch, leaf in leaves.items():
        if leaf.decision is not None:
            shown = Wording.of(tree).class_label(leaf.decision)
            after = fixed_at(after, EditKind.PREDICTION, leaf.rule, shown)
        if leaf.action and by_hand.keys() & tree.rules_below(branch):
            after = fixed_at(after, EditKind.ACTION, leaf.rule, leaf.action)
    return after
