"""The lines worth trying for some segments, and the segments that each would take.

A set of segments is a whole number with one bit for each.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, combinations, islice
from typing import Final

from frametree.tree.policy.axes import Axes, Box

# All the subsets of seven conditions, which is one more than a default tree's depth.
_MOST_SUBSETS: Final = 127
# On public tables, hulls past this many for each segment shortened no policy.
_HULLS_A_SEGMENT: Final = 12


@dataclass(frozen=True, slots=True)
class Segment:
    """A subtree whose rules all have one outcome."""

    box: Box
    outcome: int  # Its place among the outcomes, strictest first.
    rules: tuple[int, ...]
    # The columns that tell it from later segments, if each split's smaller side is listed first.
    turns: frozenset[str]


@dataclass(frozen=True, slots=True)
class Candidate:
    box: Box
    outcome: int
    takes: int  # The segments of its outcome that lie wholly inside it.
    needs: int  # The other segments that it reaches into. Earlier lines must have taken them.


class Segments:
    """Segments that do not overlap, and how any condition lies among them."""

    def __init__(self, segments: Sequence[Segment], axes: Axes) -> None:
        self.listed = segments
        self.axes = axes
        self.everything = (1 << len(segments)) - 1
        self.with_outcome: dict[int, int] = {}
        for place, segment in enumerate(segments):
            earlier = self.with_outcome.get(segment.outcome, 0)
            self.with_outcome[segment.outcome] = earlier | 1 << place
        self._reaches: dict[tuple[str, int], tuple[int, int]] = {}

    def candidate(self, box: Box, outcome: int) -> Candidate:
        touched = self.everything
        takes = self.with_outcome[outcome]
        for name, mask in box.items():
            overlapping, inside = self._reach(name, mask)
            touched &= overlapping
            takes &= inside
        return Candidate(box, outcome, takes, touched & ~takes)

    def candidates(self) -> list[Candidate]:
        """Each group's narrowest box, with every choice of its conditions left out."""
        tried = set()
        shortest: dict[tuple[int, int], Candidate] = {}
        for conditions, outcome in self._boxes():
            if (conditions, outcome) in tried:
                continue
            tried.add((conditions, outcome))
            found = self.candidate(dict(conditions), outcome)
            alike = shortest.setdefault((found.takes, found.needs), found)
            if len(found.box) < len(alike.box):
                shortest[found.takes, found.needs] = found
        return list(shortest.values())

    def _boxes(self) -> Iterator[tuple[tuple[tuple[str, int], ...], int]]:
        for segment in self.listed:
            # With these, the search can always do as well as listing the tree in order.
            turns = [each for each in self._telling(segment.box) if each[0] in segment.turns]
            if turns:
                yield tuple(turns), segment.outcome
        for box, outcome in self._hulls():
            conditions = self._telling(box)
            subsets = (combinations(conditions, size) for size in range(1, len(conditions)))
            for subset in islice(chain.from_iterable(subsets), _MOST_SUBSETS):
                yield subset, outcome
            if conditions:
                yield tuple(conditions), outcome

    def _telling(self, box: Box) -> list[tuple[str, int]]:
        """The conditions that keep some segment out."""
        return [each for each in box.items() if self._reach(*each)[0] != self.everything]

    def _hulls(self) -> list[tuple[Box, int]]:
        """The narrowest boxes around one segment, around two of one outcome, three, and so on."""
        hulls = [(segment.box, segment.outcome) for segment in self.listed]
        seen = set()
        for box, outcome in hulls:
            if len(hulls) >= _HULLS_A_SEGMENT * len(self.listed):
                break
            for segment in self.listed:
                if segment.outcome != outcome:
                    continue
                wider = {
                    name: self.axes[name].hull(mask | segment.box[name])
                    for name, mask in box.items()
                    if name in segment.box
                }
                key = (frozenset(self._telling(wider)), outcome)
                if key not in seen:
                    seen.add(key)
                    hulls.append((wider, outcome))
        return hulls

    def _reach(self, name: str, mask: int) -> tuple[int, int]:
        """The segments that one condition overlaps, and those that lie wholly inside it."""
        if (name, mask) not in self._reaches:
            overlapping = inside = 0
            for place, segment in enumerate(self.listed):
                own = segment.box.get(name, self.axes[name].everything)
                if own & mask:
                    overlapping |= 1 << place
                if own & mask == own:
                    inside |= 1 << place
            self._reaches[name, mask] = overlapping, inside
        return self._reaches[name, mask]
