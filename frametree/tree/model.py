"""The frozen tree. Nodes lie flat, so that no depth can overflow a stack."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import Final, TypeVar

from frametree.errors import ParameterError, listing
from frametree.frames.columns import Column
from frametree.targets.summary import Label, Summary
from frametree.tree.splits import Split
from frametree.tree.target import Target
from frametree.tree.words.vocabulary import Vocabulary

MAX_DEPTH: Final = 1_000
T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Stop:
    """Why a leaf was not split: the limit's name, and the best split that it turned down."""

    limit: str
    rejected: Split | None = None
    gain: float | None = None
    p_value: float | None = None
    # In a saved tree, the column of a rejected split whose values no rule needs.
    withheld_column: str | None = None


@dataclass(frozen=True, slots=True)
class Node:
    """A branch has a split. A leaf has the other fields."""

    summary: Summary
    split: Split | None = None
    rule: int = 0
    stop: Stop | None = None
    decision: Label | None = None  # A reviewer's override of the prediction.
    comment: str = ""
    kept: Label | None = None  # A prediction that stands, though `summary` is now of other rows.
    action: str | None = None  # What is to be done with the rule's rows.

    @property
    def fixed(self) -> Label | None:
        """The prediction, if it does not follow from the figures."""
        return self.kept if self.decision is None else self.decision


class EditKind(StrEnum):
    PREDICTION = "prediction"
    ACTION = "action"
    SPLIT = "split"
    MOVE = "move"
    MERGE = "merge"
    # These are about the whole tree.
    ORIGIN = "origin"
    SAMPLE = "sample"
    RECOUNT = "recount"


@dataclass(frozen=True, slots=True)
class Edit:
    """Something that a person did to a tree."""

    kind: EditKind
    rule: int  # The edit is gone once this rule is. 0 stands for the whole tree.
    note: str  # Empty for an override, a split or a move that reports word from the tree itself.


@dataclass(frozen=True)
class Tree:
    """Nodes in pre-order: a branch is followed by all of its left side, then all of its right."""

    columns: tuple[Column, ...]  # Every column offered in training, used or not.
    target: Target
    nodes: tuple[Node, ...]
    edits: tuple[Edit, ...] = ()  # Oldest first.
    actions: tuple[str, ...] = ()  # Strictest first. If there are any, every rule has one.
    positive: Label | None = None  # The class by whose rate the actions were given.
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    # Before any `decide`, a rule that was given no action has its predicted class as one.
    classes_as_actions: bool = False

    @cached_property
    def ends(self) -> tuple[int, ...]:
        """For each node, the index just past its subtree."""
        ends = [0] * len(self.nodes)
        for index in reversed(range(len(ends))):
            ends[index] = ends[ends[index + 1]] if self.nodes[index].split else index + 1
        return tuple(ends)

    def children(self, index: int) -> tuple[int, int]:
        return index + 1, self.ends[index + 1]

    @cached_property
    def parents(self) -> dict[int, int]:
        return {child: index for index, _ in self.branches() for child in self.children(index)}

    def branches(self) -> Iterator[tuple[int, Split]]:
        """Each branch and its split, parents first."""
        return ((index, node.split) for index, node in enumerate(self.nodes) if node.split)

    def descend(self, start: T, step: Callable[[T, Split, bool], T]) -> list[T]:
        """A value for each node, made from its parent's value, split, and whether it is left."""
        values = [start] * len(self.nodes)
        for index, split in self.branches():
            left, right = self.children(index)
            values[left] = step(values[index], split, True)
            values[right] = step(values[index], split, False)
        return values

    def ascend(self, of_leaf: Callable[[int], T], join: Callable[[int, T, T], T]) -> list[T]:
        """A value for each node, made from its index and its children's values."""
        values: dict[int, T] = {}
        for index in reversed(range(len(self.nodes))):
            if self.nodes[index].split:
                left, right = self.children(index)
                values[index] = join(index, values[left], values[right])
            else:
                values[index] = of_leaf(index)
        return list(reversed(values.values()))

    @cached_property
    def depths(self) -> tuple[int, ...]:
        return tuple(self.descend(0, lambda depth, *_: depth + 1))

    @cached_property
    def leaves(self) -> dict[int, int]:
        """The node index of each rule number, from left to right."""
        return {node.rule: index for index, node in enumerate(self.nodes) if not node.split}

    def leaves_below(self, index: int) -> list[int]:
        """The node index of each leaf in a subtree, from left to right."""
        return [below for below in range(index, self.ends[index]) if not self.nodes[below].split]

    def rules_below(self, index: int) -> list[int]:
        return [self.nodes[leaf].rule for leaf in self.leaves_below(index)]

    @cached_property
    def rule_of_branch(self) -> dict[int, int]:
        """For each branch, a rule of its own that lasts exactly as long as it does.

        That is the higher of its sides' lowest numbers, since joined rules keep their lowest.
        """
        lowest = self.ascend(lambda index: self.nodes[index].rule, lambda _, a, b: min(a, b))
        return {
            index: max(lowest[side] for side in self.children(index))
            for index, _ in self.branches()
        }

    def leaf_index(self, rule: int) -> int:
        if not isinstance(rule, Hashable) or rule not in self.leaves:
            raise ParameterError(
                f"There is no rule {rule!r}. Choose from {listing(sorted(self.leaves))}."
            )
        return self.leaves[rule]

    @cached_property
    def column_named(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @property
    def shown_columns(self) -> list[str]:
        """Those that a report may name: the features, the target, the amounts and the exposure."""
        target = self.target
        exposure = [] if target.exposure_column is None else [target.exposure_column]
        return [*self.column_named, target.name, *target.amounts, *exposure]

    @cached_property
    def used_columns(self) -> tuple[Column, ...]:
        """The columns that some split tests, in order of first use."""
        names = dict.fromkeys(split.column for _, split in self.branches())
        return tuple(self.column_named[name] for name in names)

    @property
    def share_basis(self) -> str:
        """What a rule's share is a share of, in a word."""
        return "rows" if self.nodes[0].summary.exposure is None else "exposure"

    def prediction(self, index: int) -> Label:
        """A reviewer's decision, or else the kept prediction, or else what the figures suggest."""
        node = self.nodes[index]
        return self.target.decide(node.summary) if node.fixed is None else node.fixed

    def prediction_without_override(self, index: int) -> Label:
        node = self.nodes[index]
        return self.target.decide(node.summary) if node.kept is None else node.kept

    def summaries(self, by_rule: Mapping[int, Summary]) -> list[Summary]:
        """Every node's summary, given those of the rules."""
        return self.ascend(lambda i: by_rule[self.nodes[i].rule], lambda _, a, b: a + b)

    def with_summaries(self, summaries: Sequence[Summary]) -> "Tree":
        pairs = zip(self.nodes, summaries, strict=True)
        return replace(self, nodes=tuple(replace(node, summary=new) for node, new in pairs))

    def with_node(self, index: int, node: Node) -> "Tree":
        return replace(self, nodes=(*self.nodes[:index], node, *self.nodes[index + 1 :]))

    def with_edit(self, kind: EditKind, rule: int, note: str = "") -> "Tree":
        """With a note of an edit, in place of any earlier one of that kind on that rule."""
        others = (edit for edit in self.edits if (edit.kind, edit.rule) != (kind, rule))
        return replace(self, edits=(*others, Edit(kind, int(rule), note)))

    def without_stale_edits(self) -> "Tree":
        """Without the notes about rules that are gone."""
        standing = (edit for edit in self.edits if edit.rule == 0 or edit.rule in self.leaves)
        return replace(self, edits=tuple(standing))

    def collapse(self, leaves: Mapping[int, Node]) -> "Tree":
        """Put a leaf in place of each given subtree. Of nested subtrees the outer one wins."""
        nodes = []
        index = 0
        while index < len(self.nodes):
            nodes.append(leaves.get(index, self.nodes[index]))
            index = self.ends[index] if index in leaves else index + 1
        return replace(self, nodes=tuple(nodes)).without_stale_edits()

    def by_risk(self, leaves: Iterable[int], risk: int) -> list[int]:
        """Some leaves, from the highest `means[risk]` down, and last those with no rows.

        Leaves that tie stay in the order given.
        """

        def rank(index: int) -> tuple[bool, float]:
            summary = self.nodes[index].summary
            # Fourteen digits, so that the order in which floats were added cannot break a tie.
            return not summary.rows, -float(f"{summary.means[risk]:.13e}")

        return sorted(leaves, key=rank)

    def by_class(self, leaves: Iterable[int]) -> list[int]:
        """Some leaves, grouped by the class that they predict: the rarest first, and the surest."""
        groups: dict[int, list[int]] = {}
        for index in leaves:
            groups.setdefault(self.target.index(self.prediction(index)), []).append(index)
        rates = self.nodes[0].summary.means
        rarest_first = sorted(groups, key=lambda called: (round(rates[called], 12), called))
        return [index for called in rarest_first for index in self.by_risk(groups[called], called)]

    def numbered(self) -> "Tree":
        """Number the rules from 1, riskiest first. With many classes, they go class by class."""
        risk = self.target.risk_index(self.nodes[0].summary)
        nodes = list(self.nodes)
        leaves = [index for index, node in enumerate(nodes) if not node.split]
        many_classes = len(self.target.classes) > 2
        ordered = self.by_class(leaves) if many_classes else self.by_risk(leaves, risk)
        for rule, index in enumerate(ordered, start=1):
            nodes[index] = replace(nodes[index], rule=rule)
        return replace(self, nodes=tuple(nodes))
