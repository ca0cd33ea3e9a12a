"""Two signs that rules which look good on the training rows will fail in use."""

from collections.abc import Sequence
from functools import reduce
from operator import add
from typing import Final

from frametree.frames.columns import Column, Kind
from frametree.targets.summary import Summary
from frametree.tree.model import Tree
from frametree.tree.rules import Condition, Rule

# Honest predictors stop short of this: a diamond's weight explains 87% of its price.
_LEAKING_SHARE: Final = 0.95
_FEWEST_ROWS: Final = 20  # Fewer can be parted cleanly by luck.
_TAIL_SHARE: Final = 0.05
_FEWEST_PURE_RULES: Final = 3  # An honest column may well have one at each end.


def leaking_column(tree: Tree) -> Column | None:
    """The column that by itself gives the target, if there is one.

    Such a column wins the first split, and every next one until little is left to explain. So it
    is judged by the groups that the top of the tree makes before any other column is tested.
    """
    root = tree.nodes[0]
    if root.split is None or root.summary.rows < _FEWEST_ROWS:
        return None
    groups = _groups_by_first_column(tree, root.split.column)
    risk = tree.target.risk_index(root.summary)
    groups.sort(key=lambda group: group.means[risk])
    # The least size of a rule keeps even a copy of a skewed number from explaining its tails.
    tail_weight = _TAIL_SHARE * root.summary.weight
    body = [
        group
        for group in groups
        if group.weight > tail_weight or not (group is groups[0] or group is groups[-1])
    ]
    shares = _explained_share(groups), _explained_share(body), _explained_before_a_size_limit(tree)
    if max(shares) < _LEAKING_SHARE:
        return None
    return tree.column_named[root.split.column]


def _explained_before_a_size_limit(tree: Tree) -> float:
    """A copy of many classes gives up one at each split, and the tree may end before they do."""
    leaves = [tree.nodes[index] for index in tree.leaves.values()]
    done = [leaf.summary for leaf in leaves if leaf.stop and leaf.stop.limit == "pure"]
    others = {leaf.stop and leaf.stop.limit for leaf in leaves} - {"pure"}
    is_cut_short = len(tree.used_columns) == 1 and others <= {"max_depth", "max_leaf_nodes"}
    return _explained_share(done) if is_cut_short and len(done) >= _FEWEST_PURE_RULES else 0.0


def _groups_by_first_column(tree: Tree, column: str) -> list[Summary]:
    groups = []
    waiting = [0]
    while waiting:
        index = waiting.pop()
        node = tree.nodes[index]
        if node.split is not None and node.split.column == column:
            waiting += tree.children(index)
        elif node.summary.rows:
            groups.append(node.summary)
    return groups


def _explained_share(groups: Sequence[Summary]) -> float:
    """R²: the share of the target's variance that lies between the groups."""
    if len(groups) < 2:
        return 0.0
    overall = reduce(add, groups)
    within = sum(group.weight * group.variance for group in groups) / overall.weight
    return 1 - within / overall.variance if overall.variance > 0 else 0.0


def passing_dates(rule: Rule) -> list[Condition]:
    """The rule's latest dates: once time has passed one of them, no new row meets the rule."""
    return [
        Condition(condition.column, up_to=condition.up_to, accepts_missing=False)
        for condition in rule.conditions
        if condition.column.kind in (Kind.DATE, Kind.DATETIME)
        and condition.accepts_values
        and condition.up_to is not None
    ]
