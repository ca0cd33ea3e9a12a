"""Finding, adding and removing the branches that edits are about. No rows are counted here."""

from collections.abc import Collection
from dataclasses import replace

from frametree.errors import ParameterError, listing, suggestion
from frametree.frames.columns import Kind, format_cut, parse_cut
from frametree.learning.pruning.joining import joined, protected_branches, what_would_be_lost
from frametree.tree.model import Node, Stop, Tree
from frametree.tree.overrides import collapsed
from frametree.tree.rules import conditions_of
from frametree.tree.splits import IsMissing, Split, Threshold


def unreachable_rules(tree: Tree) -> set[int]:
    """The rules that no row meets, nor could: they ask a column for what no value can be.

    That does not count against a rule that asks for a missing value in so many words.
    """
    paths = conditions_of(tree)
    asked_missing = tree.descend(
        frozenset[str](),
        lambda names, split, is_left: (
            names | {split.column} if is_left and isinstance(split, IsMissing) else names
        ),
    )
    return {
        rule
        for rule, index in tree.leaves.items()
        for name, condition in paths[index].items()
        if not (tree.nodes[index].summary.rows or condition.accepts_values)
        and not (condition.accepts_missing and name in asked_missing[index])
    }


def merged(tree: Tree, rules: Collection[int]) -> Tree:
    leaves = {tree.leaf_index(rule) for rule in rules} if len(rules) > 1 else set()
    if len(leaves) < 2:
        raise ParameterError("Name two or more rules to merge, as in merge(3, 4).")
    top = max(i for i, _ in tree.branches() if i < min(leaves) and max(leaves) < tree.ends[i])
    if others := sorted(set(tree.rules_below(top)) - set(rules)):
        raise ParameterError(
            f"Rules {listing(sorted(rules))} cannot be one rule without {listing(others)}, which "
            "came from the same split. Merge those too, or give the rules one decision with "
            "set_prediction."
        )
    if top in protected_branches(tree):
        raise ParameterError(
            f"Rules {listing(sorted(rules))} cannot be merged: {what_would_be_lost(tree, [top])}."
        )
    return collapsed(tree, {top: joined(tree, top)})


def threshold_branch(tree: Tree, rule: int, name: str, old: object) -> int:
    """The branch whose threshold on this column is printed in this rule."""
    if name not in tree.column_named:
        raise ParameterError(
            f"The tree has no column {name!r}. {suggestion(name, tree.column_named)}"
        )
    column = tree.column_named[name]
    leaf = tree.leaf_index(rule)
    condition = conditions_of(tree)[leaf].get(column.name)
    printed = {condition.above, condition.up_to} if condition else set()
    found = {
        split.cut: index
        for index, split in tree.branches()
        if index < leaf < tree.ends[index]
        and isinstance(split, Threshold)
        and split.column == column.name
        and split.cut in printed
    }
    if not found or column.kind is Kind.BOOLEAN:
        raise ParameterError(
            f"Rule {rule} has no threshold on {column.name!r}. Add one with split()."
        )
    if old is None and len(found) == 1:
        return next(iter(found.values()))
    if old is None or parse_cut(old, column) not in found:
        cuts = " and ".join(format_cut(cut, column) for cut in sorted(found))
        raise ParameterError(
            f"Rule {rule} tests {column.name!r} at {cuts}. Say which one to move with old=."
        )
    return found[parse_cut(old, column)]


def divided(tree: Tree, index: int, split: Split, new_rule: int) -> Tree:
    """Both new rules inherit the override, the action and the comment."""
    leaf = replace(tree.nodes[index], stop=Stop("edited"))
    grown = Node(leaf.summary, split), leaf, replace(leaf, rule=new_rule)
    return replace(tree, nodes=(*tree.nodes[:index], *grown, *tree.nodes[index + 1 :]))
