"""Routing in NumPy and the Polars expression are written apart, and must agree."""

import numpy as np
import pytest

from frametree.frames.tables import as_table
from frametree.tree.outputs import all_outputs
from frametree.tree.routing.expressions import output_expression, rule_expression
from frametree.tree.routing.rows import leaf_indices
from tests.random_trees import deep_tree, full_tree, random_rows, random_tree

# The rows spell some categories wrongly on purpose.
pytestmark = pytest.mark.filterwarnings("ignore:Column .* where training had")


def routed(tree, data):
    return [tree.nodes[index].rule for index in leaf_indices(tree, as_table(data))]


@pytest.mark.parametrize("seed", range(36))
def test_random_trees_agree_on_awkward_rows(seed):
    tree, frame = random_tree(seed), random_rows(seed, 400)
    rules = routed(tree, frame)
    assert routed(tree, frame.to_arrow()) == rules
    for output in all_outputs(tree)[:3]:
        found = frame.select(output_expression(rule_expression(tree), output)).to_series()
        assert found.to_list() == [output.by_rule[rule] for rule in rules]


@pytest.mark.parametrize(
    "make", [lambda: deep_tree(150), lambda: full_tree(9)], ids=["deep", "wide"]
)
def test_large_trees_agree_at_every_leaf(make):
    tree, frame = make()
    rules = routed(tree, frame)
    assert set(rules) == set(tree.leaves)
    assert frame.select(rule_expression(tree)).to_series().to_list() == rules


def test_a_long_table_is_routed_as_its_rows_are_alone():
    tree, frame = full_tree(9)
    picks = np.random.default_rng(0).integers(0, frame.height, 310_000)
    assert routed(tree, frame[picks]) == np.array(routed(tree, frame))[picks].tolist()
