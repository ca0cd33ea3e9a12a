"""Choosing the best subtrees from among the splits that have been tried, by dynamic programming."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from frametree.learning.growing.dividing import divide
from frametree.learning.growing.greedy import Growth
from frametree.learning.nodes import NodeBatch, children_of
from frametree.learning.splitting.search import SplitCandidate, SplitSearch
from frametree.tree.model import Stop


class Subtree(NamedTuple):
    """A branch has a candidate and two sides. A leaf has its stop."""

    merit: float = 0.0
    splits: int = 0
    candidate: SplitCandidate | None = None
    sides: tuple["Subtree", ...] = ()
    stop: Stop | None = None


# The best subtree of each size below one node, from the leaf up. Without a budget, sizes do not
# matter, and it is the leaf and the best of the rest.
BySize = list[Subtree]


@dataclass(frozen=True)
class Objective:
    """A subtree's merit is its gain, less what chance explains and the price of each split."""

    budget: int | None  # The most splits.
    price: float
    tolerance: float  # Merits that are closer tie, and the subtree that was tried first stays.
    limit: str = "max_leaf_nodes"  # What stops a leaf that had a split, but did not get it.
    # A whole tree pays a `surcharge` for each split that it has beyond the `usual_splits`.
    usual_splits: int = 0
    surcharge: float = 0.0

    @property
    def below(self) -> "Objective":
        """For the two sides of a split, which itself takes one from the budget."""
        return self if self.budget is None else replace(self, budget=self.budget - 1)

    def joined(self, candidate: SplitCandidate, left: BySize, right: BySize) -> list[Subtree]:
        """Every way within the budget to share splits between a candidate's two sides.

        A candidate that the limits turn down may stand only above one that they pass.
        """
        own = candidate.gain - candidate.gain_by_chance - self.price
        fewest = 1 if candidate.limit is None else 2
        most = np.inf if self.budget is None else self.budget
        return [
            Subtree(own + one.merit + other.merit, splits, candidate, (one, other))
            for one in left
            for other in right
            if fewest <= (splits := 1 + one.splits + other.splits) <= most
        ]

    def best_of(self, subtrees: Iterable[Subtree]) -> BySize:
        best: dict[int, Subtree] = {}
        for subtree in subtrees:
            size = min(subtree.splits, 1) if self.budget is None else subtree.splits
            if size not in best or subtree.merit > best[size].merit + self.tolerance:
                best[size] = subtree
        return [best[size] for size in sorted(best)]

    def prunings(
        self, growth: Growth, roots: Sequence[int], extra: Mapping[int, list[Subtree]] | None = None
    ) -> list[BySize]:
        """Below each root, the best ways to prune a growth, whose leaves may have more subtrees."""
        found = {
            path: self.best_of([Subtree(stop=growth.stops[path]), *subtrees])
            for path, subtrees in (extra or {}).items()
        }

        def below(path: int) -> BySize:
            return found.get(path) or [Subtree(stop=growth.stops.get(path, Stop(self.limit)))]

        for path in reversed(growth.splits_below(roots)):
            candidate = growth.splits[path]
            stop = growth.stops.get(path)
            if stop is None or stop.limit == "max_leaf_nodes":
                branches = self.joined(candidate, *map(below, children_of(path)))
                found[path] = self.best_of([Subtree(stop=candidate.as_stop(self.limit)), *branches])
        return [below(root) for root in roots]

    def shared_among(self, roots: Sequence[BySize]) -> list[Subtree]:
        """A subtree for each root, such that together they are the best within the budget."""
        # The roots so far, as the sides of one subtree with no split of its own.
        together = [Subtree()]
        most = np.inf if self.budget is None else self.budget
        for by_size in roots:
            together = self.best_of(
                Subtree(some.merit + own.merit, some.splits + own.splits, None, (*some.sides, own))
                for some in together
                for own in by_size
                if some.splits + own.splits <= most
            )
        to_tie = max(map(self._net_merit, together)) - self.tolerance
        return list(next(each for each in together if self._net_merit(each) >= to_tie).sides)

    def _net_merit(self, whole: Subtree) -> float:
        return whole.merit - self.surcharge * max(whole.splits - self.usual_splits, 0)


def as_growth(search: SplitSearch, level: NodeBatch, subtrees: Sequence[Subtree]) -> Growth:
    """Divide some nodes as their chosen subtrees say."""
    splits: dict[int, SplitCandidate] = {}
    stops: dict[int, Stop] = {}
    ends = []
    while True:
        pairs = list(zip(level.paths, subtrees, strict=True))
        stops |= {path: subtree.stop for path, subtree in pairs if subtree.stop}
        made = {path: subtree.candidate for path, subtree in pairs if subtree.candidate}
        is_branch = np.array([path in made for path in level.paths])
        ends.append(level.take(~is_branch))
        if not made:
            break
        splits |= made
        level = divide(search, level.take(is_branch), list(made.values()))
        subtrees = [side for subtree in subtrees for side in subtree.sides]
    limits = search.limits.once_explained(sum(each.gain for each in splits.values()))
    return Growth(splits, stops, ends, limits)
