"""What must hold of a tree that came from outside."""

import math

from frametree.frames.columns import Column, Kind
from frametree.targets.summary import Label, Summary
from frametree.tree.model import MAX_DEPTH, EditKind, Node, Tree
from frametree.tree.splits import InSet, Split, Threshold

_LEVEL_TYPES = {Kind.TEXT: str, Kind.INTEGER: int, Kind.FLOAT: float}
_LARGEST_CUT = {Kind.BOOLEAN: 0, Kind.DATE: 2**31, Kind.DATETIME: 2**63, Kind.TIME: 86_400 * 10**9}
_SCALES = {Kind.DECIMAL: range(39), Kind.DATETIME: (3, 6, 9), Kind.TIME: (9,)}
_HIGHEST_RULE = 10**7
_MOST_ROWS = 2**63 - 1
_HUGE = 1e150  # Sums of squares of smaller numbers cannot overflow.
_ROUNDING = 1e-6


def check_tree(tree: Tree) -> None:
    """Raise a ValueError that says what is wrong, if anything is."""
    open_ends = 1
    for node in tree.nodes:
        _require(open_ends > 0, "there are nodes past the last leaf")
        open_ends += 1 if node.split else -1
    _require(open_ends == 0, "a branch lacks a child")
    _require(max(tree.depths) <= MAX_DEPTH, f"it is more than {MAX_DEPTH} deep")
    _require(len(tree.leaves) == len(tree.nodes) // 2 + 1, "two rules have one number")
    _require(all(0 < rule < _HIGHEST_RULE for rule in tree.leaves), "a rule's number is wrong")
    _require(all(0 <= node.rule < _HIGHEST_RULE for node in tree.nodes), "a number is wrong")
    _require(len(tree.column_named) == len(tree.columns), "two columns have one name")
    for column in tree.columns:
        _check_column(column)
    classes = tree.target.classes
    prices = tree.target.prices
    _require(len(set(classes)) == len(classes), "a class is repeated")
    _require(all(map(_fits, classes)), "a class is too large a number")
    _require(len({type(label) for label in classes}) <= 1, "the classes differ in type")
    _require(not prices or {len(prices), *map(len, prices)} == {len(classes)}, "prices are cut")
    _require(all(0 <= price < _HUGE**2 for row in prices for price in row), "a price is wrong")
    for node in tree.nodes:
        _check_node(node, tree)
    _require(tree.nodes[0].summary.rows > 0, "it has no rows")
    for index, _ in tree.branches():
        left, right = (tree.nodes[child].summary for child in tree.children(index))
        _require(_alike(tree.nodes[index].summary, left + right), "the totals do not add up")
    _check_actions(tree)
    _check_edits(tree)
    _check_vocabulary(tree)


def _check_actions(tree: Tree) -> None:
    _require(len(set(tree.actions)) == len(tree.actions), "an action is repeated")
    given = {tree.nodes[index].action for index in tree.leaves.values()}
    _require(given.issubset(tree.actions or [None]), "a rule's action is not listed")
    _require(tree.positive in (None, *tree.target.classes), "the positive class is not a class")


def _check_edits(tree: Tree) -> None:
    """An edit with no note is worded from the rule or the branch that it names."""
    branches = set(tree.rule_of_branch.values())
    named = {
        EditKind.PREDICTION: set(tree.leaves),
        EditKind.SPLIT: branches,
        EditKind.MOVE: branches,
    }
    for edit in tree.edits:
        _require(bool(edit.note) or edit.rule in named.get(edit.kind, ()), "an edit has no subject")


def _check_vocabulary(tree: Tree) -> None:
    described = {words.column for words in tree.vocabulary.columns}
    _require(described <= set(tree.shown_columns), "it words an unlisted column")


def _alike(one: Summary, other: Summary) -> bool:
    """The same, but for rounding."""
    slack = _ROUNDING * math.sqrt(one.variance)
    means = zip(one.means, other.means, strict=True)
    return (
        one.rows == other.rows
        and math.isclose(one.weight, other.weight, rel_tol=_ROUNDING)
        and all(math.isclose(a, b, rel_tol=_ROUNDING, abs_tol=slack) for a, b in means)
    )


def _require(holds: bool, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


def _fits(value: object) -> bool:
    return not isinstance(value, int) or abs(value) < 2**127


def _check_column(column: Column) -> None:
    level_type = _LEVEL_TYPES.get(column.kind)
    number_type = float if column.kind is Kind.FLOAT else int
    _require(
        column.scale in _SCALES.get(column.kind, (0,))
        and (level_type is not None if column.categorical else column.kind is not Kind.TEXT)
        and (column.kind is Kind.DATETIME or not column.zoned)
        and all(type(level) is level_type and _fits(level) for level in column.levels)
        and len(set(column.levels)) == len(column.levels)
        and all(type(value) is number_type and _fits(value) for value in column.values)
        and list(column.values) == sorted(set(column.values))
        and min(column.rare_rows, column.missing_rows) >= 0,
        f"column {column.name!r} contradicts itself",
    )


def _check_node(node: Node, tree: Tree) -> None:
    summary = node.summary
    classes = tree.target.classes
    _require(
        len(summary.means) == max(1, len(classes))
        and 0 <= summary.rows <= _MOST_ROWS
        and 0 <= summary.weight <= _MOST_ROWS
        and (summary.rows > 0) == (summary.weight > 0)
        and all(abs(mean) < _HUGE for mean in summary.means)
        and 0 <= summary.variance < _HUGE,
        "a node's totals are impossible",
    )
    if classes:
        _require(min(summary.means) >= 0 and math.isclose(sum(summary.means), 1), "rates are wrong")
    for prediction in (node.decision, node.kept):
        known = prediction is None or _could_be_predicted(prediction, classes)
        _require(known, f"the prediction {prediction!r} is not a value of the target")
    for split in (node.split, node.stop and node.stop.rejected):
        if split:
            _require(split.column in tree.column_named, f"column {split.column!r} is not listed")
            _require(
                _suits(split, tree.column_named[split.column]),
                f"a split does not suit column {split.column!r}",
            )


def _could_be_predicted(prediction: Label, classes: tuple[Label, ...]) -> bool:
    if classes:
        return type(prediction) is type(classes[0]) and prediction in classes
    return isinstance(prediction, float) and abs(prediction) < _HUGE


def _suits(split: Split, column: Column) -> bool:
    if isinstance(split, InSet):
        level_type = _LEVEL_TYPES.get(column.kind)
        types = {type(level) for level in split.levels}
        return column.categorical and types == {level_type} and split.levels <= set(column.levels)
    if not isinstance(split, Threshold):
        return True
    if column.kind is Kind.FLOAT:
        return not column.categorical and type(split.cut) is float
    largest = _LARGEST_CUT.get(column.kind, 2**127)
    return not column.categorical and type(split.cut) is int and abs(split.cut) <= largest
