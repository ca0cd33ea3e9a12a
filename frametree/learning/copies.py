"""Trying several things on the same nodes at once, each on a copy of its node.

On a small table the calls are the cost, so many copies take hardly longer than one.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np

from frametree.counting.nodes import NodeCounter
from frametree.learning.nodes import CountedNodes, path_of_copy

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Copies(Generic[T]):
    nodes: CountedNodes
    originals: list[int]  # For each copy, the position of its node.
    tried: dict[int, T]  # By the position of each copy.


def side_by_side(
    counter: NodeCounter, counted: CountedNodes, rounds: Sequence[Mapping[int, T]]
) -> Iterator[Copies[T]]:
    """A round has one thing to try on each of some nodes. Rounds share a batch where that pays."""
    size = counter.copies_at_once(counted.nodes.rows)
    for start in range(0, len(rounds), size):
        pairs = [pair for own in rounds[start : start + size] for pair in own.items()]
        if pairs:
            originals = [node for node, _ in pairs]
            tried = dict(enumerate(thing for _, thing in pairs))
            yield Copies(_copied(counted, originals), originals, tried)


def _copied(counted: CountedNodes, originals: list[int]) -> CountedNodes:
    taken = counted.take(np.array(originals))
    pairs = zip(taken.nodes.paths, taken.nodes.depths.tolist(), strict=True)
    paths = [path_of_copy(*pair, number, len(originals)) for number, pair in enumerate(pairs)]
    return replace(taken, nodes=replace(taken.nodes, paths=paths))
