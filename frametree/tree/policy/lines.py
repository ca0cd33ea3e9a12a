"""From a tree to its lines.

A line may leave out whatever earlier lines have settled, and may stand for several rules. It always
takes whole rules, so its rows and rates are the sums of theirs, on any table, with no further scan.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Final

from frametree.targets.summary import Label
from frametree.tree.model import Tree
from frametree.tree.policy.axes import Box, axes_of, intersection
from frametree.tree.policy.candidates import Segment, Segments
from frametree.tree.policy.search import MOST_SEGMENTS, shortest_list
from frametree.tree.rules import Condition
from frametree.tree.splits import Split

# Up to so many segments in the tree: how many are searched together, and the width of the beam.
# The effort falls as the tree grows, so that each row takes about as long as the one before.
_EFFORT: Final = ((32, MOST_SEGMENTS, 60), (128, MOST_SEGMENTS, 12), (1_024, 24, 2))
_LEAST_EFFORT: Final = (4, 1)


@dataclass(frozen=True, slots=True)
class Line:
    conditions: tuple[Condition, ...]  # The last line has none.
    outcome: Label
    rules: tuple[int, ...]  # Those whose rows it decides.


def policy_lines(tree: Tree, by_rule: Mapping[int, Label], order: Sequence[Label]) -> list[Line]:
    """A short first-match list that gives every possible row its rule's outcome.

    Args:
        tree: Its splits are all that is used.
        by_rule: The outcome of each rule.
        order: All the outcomes, strictest first. It decides between equally short lists.
    """
    place_of = {outcome: place for place, outcome in enumerate(order)}
    shape = _Shape(tree, {rule: place_of[outcome] for rule, outcome in by_rule.items()})
    efforts = (effort for most, *effort in _EFFORT if shape.sizes[0] <= most)
    together, width = next(efforts, _LEAST_EFFORT)
    lines = []
    for root, entry in shape.subtrees(0, together):
        segments = Segments(shape.segments(root), shape.axes)
        left = segments.everything
        for found in shortest_list(segments, width, len(entry)):
            taken = [s for at, s in enumerate(segments.listed) if (found.takes & left) >> at & 1]
            left &= ~found.takes
            rules = sorted(rule for segment in taken for rule in segment.rules)
            lines.append(
                Line(
                    shape.conditions(intersection(entry, found.box)),
                    order[found.outcome],
                    tuple(rules),
                )
            )
    return lines


class _Shape:
    """A tree as segments. Rules that no row could meet are left out."""

    def __init__(self, tree: Tree, outcomes: Mapping[int, int]) -> None:
        self.tree = tree
        self.axes = axes_of(tree)
        anything: Box = {}
        self.boxes = tree.descend(anything, self._narrowed)
        # For each node: how many segments it holds, and its outcome if that is one.
        self.sizes = [0] * len(tree.nodes)
        self._outcomes: dict[int, int] = {}
        for index in reversed(range(len(tree.nodes))):
            if tree.nodes[index].split:
                self._join(index)
            elif all(self.boxes[index].values()):
                self.sizes[index] = 1
                self._outcomes[index] = outcomes[tree.nodes[index].rule]

    def _narrowed(self, box: Box, split: Split, left: bool) -> Box:
        return intersection(box, {split.column: self.axes[split.column].side(split, left)})

    def _join(self, index: int) -> None:
        reached = [child for child in self.tree.children(index) if self.sizes[child]]
        outcome, *others = {self._outcomes.get(child) for child in reached} or {None}
        if outcome is None or others:
            self.sizes[index] = sum(self.sizes[child] for child in reached)
        else:
            self.sizes[index] = 1
            self._outcomes[index] = outcome

    def subtrees(self, root: int, most_segments: int) -> Iterator[tuple[int, Box]]:
        """Small enough subtrees, each with the conditions that tell it from those after it.

        The smaller side of a split comes first, as only its lines have to repeat the split.
        """
        waiting: list[tuple[int, Box]] = [(root, {})]
        while waiting:
            index, entry = waiting.pop()
            split = self.tree.nodes[index].split
            if split is None or self.sizes[index] <= most_segments:
                yield index, entry
                continue
            smaller, larger = sorted(self.tree.children(index), key=self.sizes.__getitem__)
            waiting.append((larger, entry))
            if self.sizes[smaller]:
                waiting.append((smaller, self._narrowed(entry, split, smaller == index + 1)))

    def segments(self, root: int) -> list[Segment]:
        found = []
        for index, entry in self.subtrees(root, 1):
            rules = tuple(self.tree.rules_below(index))
            found.append(Segment(self.boxes[index], self._outcomes[index], rules, frozenset(entry)))
        return found

    def conditions(self, box: Box) -> tuple[Condition, ...]:
        return tuple(
            self.axes[name].condition(mask)
            for name, mask in box.items()
            if mask != self.axes[name].everything
        )
