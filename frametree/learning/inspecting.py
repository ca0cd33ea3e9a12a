"""The best split of each column in one rule of a fitted tree, or at its root."""

from dataclasses import replace

from frametree.counting.measuring import EVERYTHING, centres_of, leaf_regions
from frametree.counting.source import CountSource
from frametree.errors import ParameterError
from frametree.learning.growing.census import Census
from frametree.learning.growing.greedy import Grower
from frametree.learning.growing.nodes import Choice
from frametree.learning.settings import Settings
from frametree.learning.splitting.search import Search
from frametree.tree.model import Tree


def best_by_column(
    source: CountSource, tree: Tree, settings: Settings, rule: int | None
) -> tuple[list[Choice], float]:
    """From the greatest gain down, with the weight of all the rows, which also set the limits."""
    target = replace(tree.target, weighted=source.survey.outcome.weighted)
    grower = Grower(source, EVERYTHING, target, settings)
    bud, counts = grower.root, grower.root_counts
    if rule is not None:
        tree.leaf_index(rule)
        region = leaf_regions(source, tree)[rule]
        (bud,), counts = Census(source).new_buds([region], centres_of(tree, [rule]))
        if not bud.rows:
            raise ParameterError(f"No row of these meets rule {rule}. Pass the training rows.")
    choices = Search(source, grower.criterion, grower.limits).by_column(bud, counts)
    return sorted(choices, key=lambda choice: -choice.gain), grower.limits.root_weight
