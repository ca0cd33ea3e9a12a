"""A leaf's path, merged into one condition for each column."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import assert_never

from frametree.frames.columns import Column, Cut, Level
from frametree.targets.summary import Label
from frametree.tree.model import Node, Tree
from frametree.tree.splits import InSet, IsMissing, Split, Threshold


@dataclass(frozen=True, slots=True)
class Condition:
    """The values of one column that a rule accepts."""

    column: Column
    above: Cut | None = None
    up_to: Cut | None = None
    only: frozenset[Level] | None = None  # None: any category that is not excluded.
    excluded: frozenset[Level] = frozenset()
    accepts_values: bool = True
    accepts_missing: bool = True

    def narrowed(self, split: Split, left: bool) -> "Condition":
        """What is still accepted after taking one side of `split`."""
        missing = self.accepts_missing and split.missing_left == left
        above = self.above
        up_to = self.up_to
        only = self.only
        excluded = self.excluded
        values = self.accepts_values
        match split:
            case Threshold(cut=cut) if left:
                up_to = cut if up_to is None else min(cut, up_to)
            case Threshold(cut=cut):
                above = cut if above is None else max(cut, above)
            case InSet(levels=levels) if left:
                only = levels - excluded if only is None else levels & only
            case InSet(levels=levels):
                only = None if only is None else only - levels
                excluded = excluded | levels
            case IsMissing():
                values = values and not left
            case _:
                assert_never(split)
        if only == frozenset() or (above is not None and up_to is not None and above >= up_to):
            values = False
        return replace(
            self,
            above=above,
            up_to=up_to,
            only=only,
            excluded=excluded,
            accepts_values=values,
            accepts_missing=missing,
        )


@dataclass(frozen=True, slots=True)
class Rule:
    number: int
    conditions: tuple[Condition, ...]
    prediction: Label
    leaf: Node


def conditions_of(tree: Tree) -> list[Mapping[str, Condition]]:
    """For each node, the conditions that its rows meet, by column name in order of first use."""

    def step(path: Mapping[str, Condition], split: Split, left: bool) -> Mapping[str, Condition]:
        before = path.get(split.column) or Condition(tree.column_named[split.column])
        return {**path, split.column: before.narrowed(split, left)}

    return tree.descend({}, step)


def rules_of(tree: Tree) -> list[Rule]:
    """The tree's rules, by number."""
    paths = conditions_of(tree)
    return [
        Rule(number, tuple(paths[index].values()), tree.prediction(index), tree.nodes[index])
        for number, index in sorted(tree.leaves.items())
    ]
