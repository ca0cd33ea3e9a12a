"""Actions that are set by hand before any `decide`.

Each other rule's prediction is still its decision, so its action is the name of that class.
"""

from collections import defaultdict
from dataclasses import replace
from functools import reduce
from operator import add

from frametree.targets.summary import Summary
from frametree.tree.model import Tree
from frametree.tree.overrides import actions_set_by_hand
from frametree.tree.words.phrases import label_text


def rules_without_an_action(tree: Tree) -> set[int]:
    """Those that nobody has given one, though a class may stand in for it."""
    if not tree.classes_as_actions:
        return set() if tree.actions else set(tree.leaves)
    classes = set(map(label_text, tree.target.classes))
    named_so = {rule for rule, index in tree.leaves.items() if tree.nodes[index].action in classes}
    return named_so - actions_set_by_hand(tree).keys()


def with_classes_as_actions(tree: Tree) -> Tree:
    """Each rule that was given no action gets its predicted class, and the actions are ranked."""
    nodes = list(tree.nodes)
    for rule in rules_without_an_action(tree):
        index = tree.leaves[rule]
        nodes[index] = replace(nodes[index], action=label_text(tree.prediction(index)))
    tree = replace(tree, nodes=tuple(nodes), classes_as_actions=True)
    return replace(tree, actions=_strictest_first(tree))


def following_predictions(tree: Tree) -> Tree:
    """After any change that may have altered a prediction."""
    return with_classes_as_actions(tree) if tree.classes_as_actions else tree


def _strictest_first(tree: Tree) -> tuple[str, ...]:
    """By the risk of their rows, with knock-outs that no row meets first.

    The commonest class that is not the one at risk means that nothing is done, and so comes last.
    """
    overall = tree.nodes[0].summary
    target = tree.target
    risk = target.risk_index(overall) if tree.positive is None else target.index(tree.positive)
    others = [at for at in range(len(overall.means)) if at != risk] or [risk]
    usual = label_text(target.classes[max(others, key=overall.means.__getitem__)])
    rows_of: defaultdict[str, list[Summary]] = defaultdict(list)
    for index in tree.leaves.values():
        rows_of[str(tree.nodes[index].action)].append(tree.nodes[index].summary)

    def mildness(action: str) -> tuple[bool, bool, float, str]:
        rows = reduce(add, rows_of[action])
        return action == usual, rows.rows > 0, -rows.means[risk], action

    return tuple(sorted(rows_of, key=mildness))
