"""A reviewer's changes to the shape of a tree. Each gives a new tree, counted afresh."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from frametree.counting.measuring import measure
from frametree.counting.plan import Plan
from frametree.counting.source import Source
from frametree.errors import ParameterError, listing, suggestion
from frametree.frames.columns import Column, Kind, format_cut, parse_cut, restate_cut
from frametree.learning.inspecting import best_by_column
from frametree.learning.pruning.subtrees import joined
from frametree.learning.settings import Settings
from frametree.tree.model import MAX_DEPTH, Node, Stop, Tree
from frametree.tree.rules import conditions_of
from frametree.tree.splits import InSet, Split, Threshold
from frametree.tree.target import Summary


@dataclass(frozen=True)
class Editor:
    rows: Source
    plan: Plan  # As the tree was fitted, with these rows' names for the target and weights.
    criterion: str

    def summaries(self, tree: Tree) -> dict[int, Summary]:
        return dict(measure(self.rows, tree, self.plan.roles).by_rule)

    def recounted(self, tree: Tree, fix: str) -> Tree:
        """Missing and rare values are counted too, as the rules' words and drift rest on them."""
        seen = measure(self.rows, tree, self.plan.roles)
        if empty := sorted(rule for rule, summary in seen.by_rule.items() if not summary.rows):
            raise ParameterError(f"No row would meet rule {listing(empty)}. {fix}")
        columns = tuple(
            replace(
                column,
                missing_rows=seen.missing.get(column.name, column.missing_rows),
                rare_rows=seen.unnamed.get(column.name, column.rare_rows),
            )
            for column in tree.columns
        )
        return replace(tree.with_summaries(tree.summaries(seen.by_rule)), columns=columns)

    def moved(self, tree: Tree, rule: int, name: str, to: object, old: object) -> Tree:
        index = _bound(tree, rule, column_named(tree, name), old)
        node, column = tree.nodes[index], tree.column_named[name]
        assert isinstance(node.split, Threshold)
        split = replace(node.split, cut=parse_cut(to, column))
        tree = tree.with_node(index, replace(node, split=split))
        return self.recounted(tree, "Move the threshold less far, or merge that rule first.")

    def split(self, tree: Tree, rule: int, name: str, at: object, new_rule: int) -> Tree:
        index, column = tree.leaf_index(rule), column_named(tree, name)
        if tree.depths[index] >= MAX_DEPTH:
            raise ParameterError(f"Rule {rule} is {MAX_DEPTH:,} deep, which is the limit.")
        if at is None or column.categorical:
            source = self.rows.prepare(replace(self.plan, features=(name,), tree=tree))
            found = source.survey.bins[0].column
            column = replace(column, levels=_all_levels(column, found.levels))
        if at is None:
            settings = Settings(self.criterion, exact=self.plan.exact)
            choices, _ = best_by_column(source, tree, settings, rule)
            if not choices:
                raise ParameterError(
                    f"Column {name!r} has no two values, or none of its cuts=, that could divide "
                    f"rule {rule}. Choose another column, or give a threshold with at=."
                )
            best = choices[0].split
            if isinstance(best, Threshold):
                best = replace(best, cut=restate_cut(best.cut, found, column))
            splits = [best]
        elif column.categorical:
            splits = [InSet(name, _named_levels(column, at), side) for side in (False, True)]
        else:
            splits = [Threshold(name, _given_cut(column, at), side) for side in (False, True)]
        tree = replace(tree, columns=tuple(column if c.name == name else c for c in tree.columns))
        fix = "All the values would be on one side. Choose another at=, or leave it out."
        trees = [self.recounted(_sprouted(tree, index, split, new_rule), fix) for split in splits]
        return _best_of(trees, index)


def _best_of(trees: Sequence[Tree], index: int) -> Tree:
    """Missing values take the side that they resemble or, if there are none, the larger."""
    sides = [[node.summary for node in tree.nodes[index + 1 : index + 3]] for tree in trees]
    if sides[0][0].rows == sides[-1][0].rows:
        return trees[-1 if sides[0][0].rows > sides[0][1].rows else 0]
    errors = [sum(side.weight * side.variance for side in pair) for pair in sides]
    return trees[errors.index(min(errors))]


def column_named(tree: Tree, name: str) -> Column:
    if name not in tree.column_named:
        raise ParameterError(
            f"The tree was not fitted on a column {name!r}. {suggestion(name, tree.column_named)}"
        )
    return tree.column_named[name]


def merged(tree: Tree, rules: Collection[int]) -> Tree:
    leaves = {tree.leaf_index(rule) for rule in rules} if len(rules) > 1 else set()
    if len(leaves) < 2:
        raise ParameterError("Name two or more rules to merge, as in merge(3, 4).")
    top = max(i for i, _ in tree.branches() if i < min(leaves) and max(leaves) < tree.ends[i])
    below = [index for index in range(top, tree.ends[top]) if not tree.nodes[index].split]
    if others := sorted(tree.nodes[index].rule for index in set(below).difference(leaves)):
        raise ParameterError(
            f"Rules {listing(sorted(rules))} cannot be one rule without {listing(others)}, which "
            "came from the same split. Merge those too, or give the rules one decision with "
            "set_prediction."
        )
    return tree.collapse({top: joined(tree, top)})


def _bound(tree: Tree, rule: int, column: Column, old: object) -> int:
    """The branch whose threshold on this column is printed in this rule."""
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


def _given_cut(column: Column, at: object) -> int | float:
    return 0 if column.kind is Kind.BOOLEAN else parse_cut(at, column)


def _named_levels(column: Column, at: object) -> frozenset:
    """One category or several. In an ordered column, one stands for all up to it."""
    several = isinstance(at, Iterable) and not isinstance(at, str)
    given = list(at) if isinstance(at, Iterable) and several else [at]
    if not given:
        raise ParameterError("at= is empty. Name the categories of one side, or leave it out.")
    for level in given:
        if level not in column.levels:
            raise ParameterError(
                f"{level!r} is not a category of {column.name!r}, or is too rare to name. "
                f"{suggestion(level, column.levels)}"
            )
    places = [column.levels.index(level) for level in given]
    if column.ordered and not several:
        return frozenset(column.levels[: places[0] + 1])
    return frozenset(column.levels[place] for place in places)


def _all_levels(column: Column, more: Iterable) -> tuple:
    return column.levels if column.ordered else tuple(sorted({*column.levels, *more}))


def _sprouted(tree: Tree, index: int, split: Split, new_rule: int) -> Tree:
    """Both new rules inherit the reviewer's decision and comment."""
    leaf = replace(tree.nodes[index], stop=Stop("edited"))
    grown = Node(leaf.summary, split), leaf, replace(leaf, rule=new_rule)
    return replace(tree, nodes=(*tree.nodes[:index], *grown, *tree.nodes[index + 1 :]))
