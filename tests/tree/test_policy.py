"""A policy's lines, held against the tree's own routing and against an exhaustive search."""

import itertools
import random

import numpy as np
import pytest

from frametree.frames.columns import Column, Kind
from frametree.frames.tables import as_table
from frametree.tree.policy.lines import policy_lines
from frametree.tree.routing.rows import leaf_indices
from frametree.tree.routing.sides import Values
from frametree.tree.rules import rules_of
from frametree.tree.splits import InSet, IsMissing, Threshold
from tests.random_trees import deep_tree, full_tree, random_rows, random_tree, tree_of


def random_outcomes(tree, seed, kinds):
    rng = random.Random(seed)
    return {rule: rng.randrange(kinds) for rule in tree.leaves}


def meets(condition, table):
    """Each bound is put to the rows as a split of its own."""
    column, name = condition.column, condition.column.name
    values = Values.read(table.cells(name), column, column.levels)

    def left(split):
        return values.goes_left(split, slice(None))

    fits = np.full(table.height, condition.accepts_values)
    if condition.above is not None:
        fits &= ~left(Threshold(name, condition.above, False))
    if condition.up_to is not None:
        fits &= left(Threshold(name, condition.up_to, False))
    if condition.only is not None:
        fits &= left(InSet(name, condition.only, False))
    if condition.excluded:
        fits &= ~left(InSet(name, condition.excluded, False))
    return np.where(left(IsMissing(name)), condition.accepts_missing, fits)


def assert_lines_take_their_rules(tree, outcomes, rows):
    lines = policy_lines(tree, outcomes, sorted(set(outcomes.values())))
    table = as_table(rows)
    rule_of_row = np.array([node.rule for node in tree.nodes])[leaf_indices(tree, table)]
    waiting = np.ones(table.height, bool)
    for line in lines:
        taken = waiting.copy()
        for condition in line.conditions:
            taken &= meets(condition, table)
        assert (taken == np.isin(rule_of_row, line.rules)).all()
        assert set(map(outcomes.get, set(rule_of_row[taken]))) <= {line.outcome}
        waiting &= ~taken
    assert [bool(line.conditions) for line in lines] == [True] * (len(lines) - 1) + [False]
    return lines


def length(lines):
    return sum(len(line.conditions) for line in lines)


@pytest.mark.parametrize("seed", range(36))
def test_each_line_takes_exactly_its_rules_among_awkward_rows(seed):
    tree = random_tree(seed, depth=3 + seed % 6)
    outcomes = random_outcomes(tree, seed, kinds=(2, 2, 3, 50)[seed % 4])
    lines = assert_lines_take_their_rules(tree, outcomes, random_rows(seed, 2_000))
    assert length(lines) <= length(rules_of(tree))


def grid_tree(seed, rules):
    """A random tree over a small grid, on which every possible row can be tried."""
    rng = random.Random(seed)
    splits = []
    waiting = [(rules, dict.fromkeys("abc", range(4)))]
    while waiting:
        size, spans = waiting.pop()
        open_columns = [name for name, span in spans.items() if len(span) > 1]
        if size == 1 or not open_columns:
            splits.append(None)
            continue
        name = rng.choice(open_columns)
        span, left = spans[name], rng.randrange(1, size)
        cut = rng.choice(span[:-1])
        splits.append(Threshold(name, cut, False))
        waiting.append((size - left, spans | {name: range(cut + 1, span.stop)}))
        waiting.append((left, spans | {name: range(span.start, cut + 1)}))
    return tree_of([Column(name, Kind.INTEGER) for name in "abc"], splits)


def fewest_conditions(tree, outcomes):
    """Of all lists whose lines take whole rules. A missing value goes wherever a 3 does."""
    cells = {}
    for row in itertools.product(range(4), repeat=3):
        index = 0
        while split := tree.nodes[index].split:
            index = tree.children(index)[row["abc".index(split.column)] > split.cut]
        cells.setdefault(tree.nodes[index].rule, set()).add(row)
    spans = [range(low, high + 1) for low in range(4) for high in range(low, 4)]
    boxes = []
    for box in itertools.product(spans, repeat=3):
        inside = set(itertools.product(*box))
        touched = {rule for rule, own in cells.items() if own & inside}
        whole = {rule for rule in touched if cells[rule] <= inside}
        boxes.append((sum(len(span) < 4 for span in box), touched, whole))
    best = {frozenset(cells): 0}
    for size in range(len(cells), 0, -1):
        for left in [state for state in best if len(state) == size]:
            for cost, touched, whole in boxes:
                taken = touched & left
                if taken <= whole and len({outcomes[rule] for rule in taken}) == 1:
                    best[left - taken] = min(best.get(left - taken, 99), best[left] + cost)
    return best[frozenset()]


@pytest.mark.parametrize("seed", range(20))
def test_no_list_of_whole_rules_is_shorter_on_a_small_tree(seed):
    tree = grid_tree(seed, rules=9)
    outcomes = random_outcomes(tree, seed, kinds=2 + seed % 2)
    assert length(policy_lines(tree, outcomes, range(3))) == fewest_conditions(tree, outcomes)


def test_one_line_stands_for_rules_in_different_branches():
    columns = [Column(name, Kind.INTEGER) for name in "ab"]
    low_b = Threshold("b", 0, False)
    tree = tree_of(columns, [Threshold("a", 0, False), low_b, None, None, low_b, None, None])
    outcomes = dict(zip(tree.leaves, ["Flag", "Pass", "Flag", "Pass"], strict=True))
    flag, otherwise = policy_lines(tree, outcomes, ["Flag", "Pass"])
    assert [(each.column.name, each.up_to) for each in flag.conditions] == [("b", 0)]
    assert (flag.outcome, len(flag.rules), otherwise.outcome) == ("Flag", 2, "Pass")


@pytest.mark.parametrize(
    "make", [lambda: deep_tree(300), lambda: full_tree(8), lambda: full_tree(12)]
)
def test_a_large_tree_is_listed_in_parts(make):
    tree, rows = make()
    lines = assert_lines_take_their_rules(tree, random_outcomes(tree, 0, kinds=2), rows)
    assert length(lines) <= len(tree.leaves)
