"""A person's changes to the shape of a tree. Each gives a new tree, counted afresh.

A rule that a change does not divide or join goes on predicting what it did.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace

import numpy as np

from frametree.counting.measuring import measure
from frametree.counting.plan import Plan
from frametree.counting.source import CountSource, Source, with_collations
from frametree.errors import ParameterError, listing, suggestion
from frametree.frames.columns import Column
from frametree.learning.editing.branches import divided, unreachable_rules
from frametree.learning.editing.continuing import (
    ContinuingLearner,
    continued,
    grown_branches,
    pruned_below,
)
from frametree.learning.editing.hand_splits import (
    check_needs_no_order,
    hand_cut,
    hand_split,
    warn_of_slips,
    with_levels,
)
from frametree.learning.editing.recounting import (
    emptied_rules,
    keeping,
    standing_predictions,
    with_figures,
)
from frametree.learning.editing.retyping import (
    in_finer_types,
    in_types,
    is_same_type,
    restated,
    restated_split,
)
from frametree.learning.inspecting import best_by_column, start_of
from frametree.learning.sampled import WholeLimits
from frametree.learning.settings import Settings
from frametree.targets.summary import Summary
from frametree.tree.model import MAX_DEPTH, EditKind, Node, Tree
from frametree.tree.privacy import tested_by_value
from frametree.tree.roles import Roles
from frametree.tree.splits import InSet, IsMissing, Split, Threshold


@dataclass(frozen=True)
class SearchedRows:
    """The rows among which splits are looked for: all of them, or a sample."""

    source: Source
    roles: Roles
    settings: Settings  # With the limits that mean, in these rows, what the user's do in all.
    sample_rows: int | None = None


@dataclass(frozen=True)
class Editor:
    rows: Source
    plan: Plan  # As the tree was fitted, with these rows' names for each role.
    settings: Settings
    rows_to_search: Callable[[Sequence[str]], SearchedRows]  # Given the columns that are needed.

    def summaries(self, tree: Tree) -> dict[int, Summary]:
        return dict(measure(self.rows, tree, self.plan.roles).by_rule)

    def counted(self, tree: Tree) -> Tree:
        return with_figures(tree, measure(self.rows, tree, self.plan.roles))

    def moved(self, tree: Tree, branch: int, to: object) -> Tree:
        node = tree.nodes[branch]
        assert isinstance(node.split, Threshold)
        split = replace(node.split, cut=hand_cut(tree.column_named[node.split.column], to))
        after = self.counted(tree.with_node(branch, replace(node, split=split)))
        if lost := emptied_rules(tree, after) or unreachable_rules(after) - unreachable_rules(tree):
            raise ParameterError(
                f"No row would meet rule {listing(sorted(lost))}. "
                "Move the threshold less far, or merge that rule first."
            )
        predictions = standing_predictions(tree)
        if not tree.target.classes:
            # A class is a decision, and stays. A rule that predicted its rows' mean still does.
            for leaf in (tree.nodes[index] for index in tree.leaves_below(branch)):
                if leaf.kept is None:
                    del predictions[leaf.rule]
        return keeping(after, predictions)

    def split(
        self, tree: Tree, rule: int, name: str, at: object, missing: str | None, new_rule: int
    ) -> Tree:
        index = tree.leaf_index(rule)
        if tree.depths[index] >= MAX_DEPTH:
            raise ParameterError(f"Rule {rule} is {MAX_DEPTH:,} deep, which is the limit.")
        known = self._column(tree, name)
        if (saved := tree.column_named.get(name)) and saved.ordered and not known.ordered:
            check_needs_no_order(known, at)
        if at is None:
            column, split = self._best_split(_with_columns(tree, [known]), rule, known)
        else:
            column, split = hand_split(known, at, missing == "left")
        before = _with_columns(tree, [column])
        if missing is not None and not isinstance(split, IsMissing):
            split = replace(split, missing_left=missing == "left")
        elif at is not None and not isinstance(split, IsMissing):
            split = replace(split, missing_left=self._missing_go_left(before, index, split))
        after = self.counted(divided(before, index, split, new_rule))

        sides = [after.nodes[child] for child in after.children(index)]
        empty = {side.rule for side in sides if not side.summary.rows}
        if empty & unreachable_rules(after):
            raise ParameterError(
                f"All the values that rule {rule} can hold would be on one side. "
                "Choose another at=, or leave it out."
            )
        if rule in empty and isinstance(split, InSet):
            warn_of_slips(known, split.levels)
        predictions = standing_predictions(tree)
        if empty:
            predictions[new_rule] = predictions[rule]
        else:
            del predictions[rule]
        return with_collations(self.rows, keeping(after, predictions))

    def grown(self, tree: Tree, rules: Collection[int], first_new_rule: int) -> Tree:
        for rule in rules:
            tree.leaf_index(rule)
        subtrees, columns, searched = self._subtrees(tree, frozenset(rules))
        tree = _as_surveyed(in_finer_types(tree, columns), columns)
        found = {column.name: column for column in columns}
        subtrees = {rule: restated(own, found, tree.column_named) for rule, own in subtrees.items()}
        after = self.counted(continued(tree, subtrees, first_new_rule))
        if searched.sample_rows is not None:
            overall = after.nodes[0].summary
            limits = WholeLimits.of(self.settings, np.array(overall.class_rows or [overall.rows]))
            note = f"The learner chose its splits on a sample of {searched.sample_rows:,} rows."
            after = pruned_below(tree, after, limits.enforced).with_edit(EditKind.SAMPLE, 0, note)
        predictions = standing_predictions(tree)
        for rule in grown_branches(tree, after):
            del predictions[rule]
        return with_collations(self.rows, keeping(after, predictions))

    def _subtrees(
        self, tree: Tree, rules: frozenset[int]
    ) -> tuple[dict[int, Sequence[Node]], Sequence[Column], SearchedRows]:
        """What the learner grows below the rules, in the types that the rows have."""
        with self._prepared(tree, self.plan.features) as (source, searched):
            surveyed = _surveyed(source)
            if all(is_same_type(tree.column_named[found.name], found) for found in surveyed):
                base = _as_surveyed(tree, surveyed)
                settings = searched.settings
                learner = ContinuingLearner(source, tree.target, settings, base=base, rules=rules)
                return *learner.subtrees(), searched
        # The rows are then read again, with the tree's thresholds in their units.
        return self._subtrees(in_types(tree, surveyed), rules)

    @contextmanager
    def _prepared(
        self, tree: Tree, names: Sequence[str], by_request: bool = False
    ) -> Iterator[tuple[CountSource, SearchedRows]]:
        """Some columns, surveyed. One that is split `by_request` may even be a row number."""
        needed = dict.fromkeys([*names, *(column.name for column in tree.used_columns)])
        searched = self.rows_to_search(list(needed))
        plan = replace(self.plan, features=tuple(names), roles=searched.roles)
        if tree.column_named.keys() >= set(names):
            plan = replace(plan, tree=tree)
        if by_request:
            plan = replace(plan, insisted_on=frozenset(names))
        with closing(searched.source):
            yield searched.source.prepare(plan), searched

    def _column(self, tree: Tree, name: str) -> Column:
        """Any column of the rows. A tree knows the values only of those that it tests."""
        if not isinstance(name, str) or name not in {*tree.column_named, *self.rows.names}:
            raise ParameterError(
                f"There is no column {name!r}. {suggestion(name, self.rows.names)}"
            )
        if name == self.plan.roles.target:
            raise ParameterError(f"{name!r} is the target. Split on another column.")
        known = tree.column_named.get(name)
        if known is not None and name in tested_by_value(tree):
            return known
        with self._prepared(tree, [name], by_request=True) as (source, _):
            (found,) = start_of(source, tree, Settings(self.settings.criterion)).columns([name])
        if known is None:
            return found
        return _with_values(known, found)

    def _best_split(self, tree: Tree, rule: int, column: Column) -> tuple[Column, Split]:
        no_limits = Settings(self.settings.criterion, exact=self.plan.exact)
        with self._prepared(tree, [column.name], by_request=True) as (source, _):
            choices, _ = best_by_column(source, tree, no_limits, rule)
        if not choices:
            raise ParameterError(
                f"Column {column.name!r} has no two values, or none of its cuts=, that could "
                f"divide rule {rule}. Choose another column, or give a threshold with at=."
            )
        found = source.survey.bins[0].column
        return with_levels(column, found.levels), restated_split(choices[0].split, found, column)

    def _missing_go_left(self, tree: Tree, index: int, split: Split) -> bool:
        """They join the side that they resemble. With nothing to go by, they join the larger."""
        last = max(tree.leaves)
        apart = divided(tree, index, IsMissing(split.column), last + 1)
        by_rule = self.summaries(divided(apart, index + 2, split, last + 2))
        missing = by_rule[tree.nodes[index].rule]
        left = by_rule[last + 1]
        right = by_rule[last + 2]
        if not (missing.rows and left.rows and right.rows):
            return left.rows > right.rows
        return _squared_error(left + missing, right) < _squared_error(left, right + missing)


def _squared_error(*sides: Summary) -> float:
    return sum(side.weight * side.variance for side in sides)


def _surveyed(source: CountSource) -> list[Column]:
    return [bins.column for bins in source.survey.bins]


def _as_surveyed(tree: Tree, columns: Sequence[Column]) -> Tree:
    return _with_columns(tree, [_with_values(tree.column_named[c.name], c) for c in columns])


def _with_values(trained: Column, found: Column) -> Column:
    """With the categories, or the few numbers, that these rows show."""
    if not trained.values and is_same_type(trained, found):
        trained = replace(trained, values=found.values)
    if not trained.levels:
        trained = replace(trained, ordered=found.ordered)
    return with_levels(trained, found.levels)


def _with_columns(tree: Tree, columns: Sequence[Column]) -> Tree:
    """Each takes the place of the column of its name, or else comes last."""
    named = tree.column_named | {column.name: column for column in columns}
    return replace(tree, columns=tuple(named.values()))
