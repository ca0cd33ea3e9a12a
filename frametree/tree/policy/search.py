"""Choosing and ordering lines, by a beam search over the segments that are still to be taken.

Lists are compared at equal numbers of conditions. Of those, only the few with the least left to do
are extended. The first to leave a single outcome, which becomes "otherwise", is the shortest found.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from heapq import nsmallest
from itertools import pairwise
from typing import Final

import numpy as np

from frametree.tree.policy.candidates import Candidate, Segments

MOST_SEGMENTS: Final = 64  # A set of them fits in one machine word.


@dataclass(frozen=True, slots=True)
class _Start:
    """The first lines of a list."""

    lines: tuple[Candidate, ...]
    left: int  # The segments that they have not taken.
    steps_back: int = 0  # How often a stricter line follows a milder one.


def shortest_list(segments: Segments, width: int, overhead: int) -> list[Candidate]:
    """Lines that take every segment. The last has no condition.

    Args:
        segments: At most `MOST_SEGMENTS`.
        width: How many lists of each length are extended.
        overhead: The conditions that will be put in front of each line's own.
    """
    candidates = sorted(segments.candidates(), key=lambda each: len(each.box))
    takes = np.array([each.takes for each in candidates], np.uint64)
    needs = np.array([each.needs for each in candidates], np.uint64)
    groups = np.array(list(segments.with_outcome.values()), np.uint64)
    by_length: defaultdict[int, dict[int, _Start]] = defaultdict(dict)
    by_length[0][segments.everything] = _Start((), segments.everything)
    extended: set[int] = set()
    while True:
        length = min(by_length)
        starts = [each for each in by_length.pop(length).values() if each.left not in extended]
        lines_to_go, segments_to_go = _to_go(starts, groups)
        if finished := [starts[place] for place in np.flatnonzero(lines_to_go == 0)]:
            return min((_tidied(each, segments) for each in finished), key=_awkwardness)
        promise = (lines_to_go + segments_to_go).tolist()
        for place in nsmallest(width, range(len(starts)), key=promise.__getitem__):
            start = starts[place]
            extended.add(start.left)
            for choice in _next_lines(takes, needs, start.left):
                line = candidates[choice]
                rest = start.left & ~line.takes
                rivals = by_length[length + len(line.box) + overhead]
                steps_back = start.steps_back
                if start.lines and line.outcome < start.lines[-1].outcome:
                    steps_back += 1
                rival = rivals.get(rest)
                if not rival or (steps_back, len(start.lines) + 1) < (
                    rival.steps_back,
                    len(rival.lines),
                ):
                    rivals[rest] = _Start((*start.lines, line), rest, steps_back)


def _next_lines(takes: np.ndarray, needs: np.ndarray, left: int) -> list[int]:
    """The candidates that can come next. Of those that would take the same, only the first."""
    taken = takes & np.uint64(left)
    usable = np.flatnonzero((taken != 0) & (needs & np.uint64(left) == 0))
    _, firsts = np.unique(taken[usable], return_index=True)
    return usable[firsts].tolist()


def _to_go(starts: Sequence[_Start], groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How many segments are left outside the commonest outcome, and how many in all."""
    left = np.array([start.left for start in starts], np.uint64)
    by_outcome = np.bitwise_count(left[:, None] & groups).astype(np.intp)
    in_all = by_outcome.sum(axis=1)
    return in_all - by_outcome.max(axis=1), in_all


def _tidied(start: _Start, segments: Segments) -> list[Candidate]:
    """The whole list, with stricter lines as early, and conditions as simple, as they can be."""
    lines: list[Candidate] = []
    for line in start.lines:
        place = len(lines)
        while place and _may_precede(line, lines[place - 1], lines[: place - 1]):
            place -= 1
        lines.insert(place, line)
    tidied = []
    left = segments.everything
    for line in lines:
        if line.takes & left:
            tidied.append(_simplified(line, left, segments))
            left &= ~tidied[-1].takes
    otherwise = next(outcome for outcome, own in segments.with_outcome.items() if own & start.left)
    return [*tidied, segments.candidate({}, otherwise)]


def _may_precede(line: Candidate, before: Candidate, earlier: Sequence[Candidate]) -> bool:
    if line.outcome >= before.outcome:
        return False
    untaken = line.needs
    for each in earlier:
        untaken &= ~each.takes
    return not untaken


def _simplified(line: Candidate, left: int, segments: Segments) -> Candidate:
    """Without the ends of ranges that earlier lines have made needless."""
    for name, mask in line.box.items():
        for more in segments.axes[name].widenings(mask):
            wider = segments.candidate({**line.box, name: line.box[name] | more}, line.outcome)
            if not wider.needs & left and wider.takes & left == line.takes & left:
                line = wider
    return line


def _awkwardness(lines: Sequence[Candidate]) -> tuple[int, int, int]:
    """Of equally short lists, the best runs from strict to mild, and has the fewest lines."""
    steps_back = sum(later.outcome < line.outcome for line, later in pairwise(lines))
    return steps_back, -lines[-1].outcome, len(lines)
