"""Making one rule of several, so that nothing that a person decided is lost."""

from collections.abc import Iterable
from dataclasses import dataclass

from frametree.errors import listing
from frametree.targets.summary import Label
from frametree.tree.model import Node, Stop, Tree


def joined(tree: Tree, branch: int) -> Node:
    """One leaf for all below a branch that is not among `protected_branches`.

    It has their lowest number, all their comments, and their override and action.
    """
    indices = tree.leaves_below(branch)
    leaves = [tree.nodes[index] for index in indices]
    decision = next((leaf.decision for leaf in leaves if leaf.decision is not None), None)
    kept = None
    if any(leaf.kept is not None for leaf in leaves):
        predictions = {tree.prediction(index) for index in indices}
        kept = predictions.pop() if len(predictions) == 1 else None
    lines = dict.fromkeys(leaf.comment for leaf in leaves if leaf.comment)
    return Node(
        tree.nodes[branch].summary,
        rule=min(leaf.rule for leaf in leaves),
        stop=Stop("merged", tree.nodes[branch].split),
        decision=decision,
        comment="\n".join(lines),
        kept=kept,
        action=leaves[0].action,
    )


@dataclass(frozen=True, slots=True)
class _Below:
    """The different values below a node. Only whether there are several matters, so two do."""

    predictions: frozenset[Label]
    overrides: frozenset[Label]
    actions: frozenset[str | None]

    def __or__(self, other: "_Below") -> "_Below":
        return _Below(
            frozenset([*self.predictions | other.predictions][:2]),
            frozenset([*self.overrides | other.overrides][:2]),
            frozenset([*self.actions | other.actions][:2]),
        )


def protected_branches(tree: Tree) -> set[int]:
    """The branches that cannot become one rule.

    Some of their rows would get another action, or would lose an override, or would be put under
    an override that is against both their old prediction and the figures of the new rule.
    """

    def of_leaf(index: int) -> _Below:
        node = tree.nodes[index]
        overrides = frozenset([] if node.decision is None else [node.decision])
        return _Below(frozenset([tree.prediction(index)]), overrides, frozenset([node.action]))

    def is_protected(branch: int, below: _Below) -> bool:
        if len(below.actions) > 1:
            return True
        if not below.overrides or len(below.predictions) == 1:
            return False
        return below.overrides != {tree.target.decide(tree.nodes[branch].summary)}

    by_node = tree.ascend(of_leaf, lambda _, left, right: left | right)
    return {index for index, _ in tree.branches() if is_protected(index, by_node[index])}


def what_would_be_lost(tree: Tree, branches: Iterable[int]) -> str:
    """In words, for some protected branches."""
    overridden: set[int] = set()
    for branch in branches:
        leaves = [tree.nodes[index] for index in tree.leaves_below(branch)]
        if other := next((leaf for leaf in leaves if leaf.action != leaves[0].action), None):
            return (
                f"rule {leaves[0].rule} has the action {leaves[0].action!r} and rule {other.rule} "
                f"has {other.action!r}, and one would be lost. Give them one action with "
                "set_action, or use decide only afterwards"
            )
        overridden |= {leaf.rule for leaf in leaves if leaf.decision is not None}
    return (
        f"the decision set by hand for rule {listing(sorted(overridden))} would be lost. Give its "
        f"neighbours the same one, or withdraw it with set_prediction({min(overridden)}, None)"
    )
