"""How well a tree does on some rows, given each rule's summary of them."""

from collections.abc import Mapping

from frametree.tree.model import Tree
from frametree.tree.target import Summary

ByRule = Mapping[int, Summary]


def training_summaries(tree: Tree) -> dict[int, Summary]:
    return {rule: tree.nodes[index].summary for rule, index in tree.leaves.items()}


def _weight(by_rule: ByRule) -> float:
    return sum(seen.weight for seen in by_rule.values()) or 1.0


def accuracy(tree: Tree, by_rule: ByRule) -> float:
    called = {rule: tree.target.index(tree.prediction(at)) for rule, at in tree.leaves.items()}
    right = sum(seen.weight * seen.means[called[rule]] for rule, seen in by_rule.items())
    return right / _weight(by_rule)


def mean_squared_error(tree: Tree, by_rule: ByRule) -> float:
    """Of the predicted numbers. Of the predicted rates, it is the Brier score."""

    def predicted(index: int) -> tuple[float, ...]:
        if tree.target.classes:
            return tree.nodes[index].summary.means
        return (float(tree.prediction(index)),)

    total = sum(seen.squared_error(predicted(tree.leaves[rule])) for rule, seen in by_rule.items())
    return max(total, 0.0) / _weight(by_rule)


def mean_price(tree: Tree, by_rule: ByRule) -> float:
    """What the decisions cost for each row, by the tree's class weights and costs."""
    target = tree.target
    total = sum(
        seen.weight * target.expected_price(seen, target.index(tree.prediction(tree.leaves[rule])))
        for rule, seen in by_rule.items()
    )
    return total / _weight(by_rule)


def skill(tree: Tree, by_rule: ByRule) -> float:
    """The share of the squared error of the training base rate, or mean, that the rules remove."""
    base = tree.nodes[0].summary.means
    worst = sum(seen.squared_error(base) for seen in by_rule.values()) / _weight(by_rule)
    return 1 - mean_squared_error(tree, by_rule) / worst if worst else 0.0


def plain_score(tree: Tree, by_rule: ByRule) -> float:
    """What scikit-learn's `score` gives: accuracy, or R² about these rows' own mean."""
    if tree.target.classes:
        return accuracy(tree, by_rule)
    error, variance = mean_squared_error(tree, by_rule), tree.summaries(by_rule)[0].variance
    return 1 - error / variance if variance else float(not error)


def plain_score_name(numeric: bool) -> str:
    return "r2" if numeric else "accuracy"
