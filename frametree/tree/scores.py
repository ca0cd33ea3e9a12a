"""How well a tree does on some rows, given each rule's summary of them."""

from collections.abc import Mapping

from frametree.targets.families import Classes
from frametree.targets.summary import Label, Summary
from frametree.tree.model import Tree

ByRule = Mapping[int, Summary]


def training_summaries(tree: Tree) -> dict[int, Summary]:
    return {rule: tree.nodes[index].summary for rule, index in tree.leaves.items()}


def _weight(by_rule: ByRule) -> float:
    return sum(seen.weight for seen in by_rule.values()) or 1.0


def _predictions(tree: Tree, by_rule: ByRule) -> list[Label]:
    return [tree.prediction(tree.leaves[rule]) for rule in by_rule]


def plain_score(tree: Tree, by_rule: ByRule) -> float:
    """What scikit-learn's `score` gives: accuracy, or R² about these rows' own mean."""
    return tree.target.family.score(_predictions(tree, by_rule), list(by_rule.values()))


def mean_squared_error(tree: Tree, by_rule: ByRule) -> float:
    """Of the predicted numbers. Of the predicted rates, it is the Brier score."""
    total = 0.0
    for rule, seen in by_rule.items():
        leaf = tree.nodes[tree.leaves[rule]]
        total += seen.squared_error(tree.target.family.predicted_means(leaf.summary, leaf.fixed))
    return max(total, 0.0) / _weight(by_rule)


def mean_price(tree: Tree, by_rule: ByRule) -> float:
    """What a classifier's decisions cost for each row, by its class weights and costs."""
    target = tree.target
    family = Classes(target.classes, target.prices)
    total = sum(
        seen.weight * family.expected_price(seen, target.index(called))
        for called, seen in zip(_predictions(tree, by_rule), by_rule.values(), strict=True)
    )
    return total / _weight(by_rule)


def skill(tree: Tree, by_rule: ByRule) -> float:
    """The share of the squared error of the training base rate, or mean, that the rules remove."""
    base = tree.nodes[0].summary.means
    worst = sum(seen.squared_error(base) for seen in by_rule.values()) / _weight(by_rule)
    return 1 - mean_squared_error(tree, by_rule) / worst if worst else 0.0
