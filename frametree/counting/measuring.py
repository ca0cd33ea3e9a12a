"""What a finished tree's nodes hold in some rows: a holdout, a fold, or next month's table."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import add

import numpy as np

from frametree.counting import role_checks
from frametree.counting.source import CountSource, Region, Source
from frametree.counting.subsets import RowSubset
from frametree.counting.tallies import TALLIED_POWERS, Segment, TallyRequest, check_few_periods
from frametree.errors import ColumnError, listing
from frametree.targets.summary import Summary
from frametree.targets.sums import RowSums, SumLayout
from frametree.tree.measurement import Measurement, PairMeasurement, RuleOfEach
from frametree.tree.model import Tree
from frametree.tree.roles import Roles
from frametree.tree.splits import Split

EVERYTHING = RowSubset(0)


def leaf_regions(
    source: CountSource, tree: Tree, part: RowSubset = EVERYTHING
) -> dict[int, Region]:
    """The region of each rule."""
    leaves = {}
    waiting = [(0, source.root(part))]
    while waiting:
        splits: list[tuple[Region, Split]] = []
        children: list[int] = []
        for index, region in waiting:
            if split := tree.nodes[index].split:
                splits.append((region, split))
                children += tree.children(index)
            else:
                leaves[tree.nodes[index].rule] = region
        sides = [side for pair in source.divide(splits) for side in pair]
        waiting = list(zip(children, sides, strict=True))
    return leaves


def rule_summaries(
    source: CountSource, tree: Tree, part: RowSubset = EVERYTHING
) -> dict[int, Summary]:
    regions = leaf_regions(source, tree, part)
    sums, centres = source.totals(list(regions.values()), centres_of(tree, regions))
    return dict(zip(regions, source.survey.layout.summaries(sums, centres), strict=True))


def centres_of(tree: Tree, rules: Iterable[int]) -> np.ndarray:
    means = [tree.nodes[tree.leaves[rule]].summary.means[0] for rule in rules]
    return np.zeros(len(means)) if tree.target.family.has_classes else np.array(means)


def measure(source: Source, tree: Tree, roles: Roles, *, new_classes: bool = False) -> Measurement:
    """What the rules hold in all the rows, from one scan.

    With `new_classes`, a class that the tree never saw is no error, and follows the others.
    """
    reading = _Reading.of(source, TallyRequest([tree], roles), new_classes=new_classes)
    return reading.measurement(reading.segments)


def measure_by(
    source: Source, tree: Tree, roles: Roles, by: str | None, *, allow_unknown: bool = False
) -> dict[Hashable, Measurement]:
    """A measurement for each value of a column, from one scan.

    The key None takes the rows where that column is missing, or all of them if `by` is None. With
    `allow_unknown`, a missing target is no error.
    """
    reading = _Reading.of(source, TallyRequest([tree], roles, by), allow_unknown=allow_unknown)
    by_period = defaultdict(list)
    for segment in reading.segments:
        by_period[segment.period].append(segment)
    if by is not None:
        check_few_periods(by, len(by_period.keys() - {None}))
    return {period: reading.measurement(segments) for period, segments in by_period.items()}


def measure_each(source: Source, trees: Sequence[Tree], roles: Roles) -> list[Measurement]:
    """Some trees that were grown on the same rows, from one scan."""
    reading = _Reading.of(source, TallyRequest(trees, roles, watches_all=True))
    return [
        reading.measurement([replace(s, rules=(s.rules[at],)) for s in reading.segments], at)
        for at in range(len(trees))
    ]


def measure_pairs(source: Source, first: Tree, second: Tree, roles: Roles) -> PairMeasurement:
    """The rows that each rule of one tree shares with each rule of another, from one scan."""
    reading = _Reading.of(source, TallyRequest([first, second], roles), allow_unknown=True)
    pairs = dict.fromkeys(segment.rules for segment in reading.segments)
    return PairMeasurement(*reading.summaries(reading.segments, pairs))


@dataclass(frozen=True, eq=False)
class _Reading:
    """A tally whose facts have passed the checks, and how its segments become summaries."""

    request: TallyRequest
    segments: Sequence[Segment]
    layout: SumLayout
    heaviest: float

    @classmethod
    def of(
        cls,
        source: Source,
        request: TallyRequest,
        *,
        allow_unknown: bool = False,
        new_classes: bool = False,
    ) -> "_Reading":
        # Groups change no count, so they are not read.
        request = replace(request, roles=replace(request.roles, groups=None))
        tally = source.tally(request)
        facts, roles, family = tally.facts, request.roles, request.family
        role_checks.check_rows(facts, roles)
        if roles.target is not None:
            if not allow_unknown:
                role_checks.check_target_present(facts, roles.target)
            role_checks.check_target_size(facts, roles.target, family)
            if new_classes:
                family = role_checks.with_new_classes(facts, roles.target, family)
        if not all(np.isfinite(segment.totals).all() for segment in tally.segments):
            raise ColumnError(
                f"The amounts {listing(roles.amounts)} hold infinity, which has no total. "
                "Correct those rows, or make them missing."
            )
        layout = role_checks.sum_layout(facts, roles, family)
        return cls(request, tally.segments, layout, facts.heaviest or 1.0)

    def measurement(self, segments: Sequence[Segment], tree: int = 0) -> Measurement:
        """For segments that have only this tree's rule."""
        rules = self.request.trees[tree].leaves
        known, unknown = self.summaries(segments, [(rule,) for rule in rules])
        watched = self.request.watched
        missing = np.sum([segment.missing for segment in segments], axis=0)
        unnamed = np.sum([segment.unnamed for segment in segments], axis=0)
        return Measurement(
            by_rule={rule: known[rule,] for rule in rules},
            missing={column.name: int(missing[at]) for at, column in enumerate(watched)},
            unnamed={c.name: int(unnamed[at]) for at, c in enumerate(watched) if c.has_names},
            unknown={rule: unknown[rule,] for rule in rules},
        )

    def summaries(
        self, segments: Sequence[Segment], keys: Iterable[RuleOfEach]
    ) -> tuple[dict[RuleOfEach, Summary], dict[RuleOfEach, Summary]]:
        """Of the rows whose outcome is known, and of the others."""
        has_target = self.request.roles.target is not None
        known: dict[RuleOfEach, list[Segment]] = {key: [] for key in keys}
        unknown: dict[RuleOfEach, list[Segment]] = {key: [] for key in known}
        for segment in segments:
            into = unknown if has_target and not segment.has_outcome else known
            into[segment.rules].append(segment)
        without_target = RowSums(self.layout.weighted)
        return self._summaries(known, self.layout), self._summaries(unknown, without_target)

    def _summaries(
        self, by_key: Mapping[RuleOfEach, Sequence[Segment]], layout: SumLayout
    ) -> dict[RuleOfEach, Summary]:
        empty = self._summary([], layout)
        return {key: self._summary(own, layout) if own else empty for key, own in by_key.items()}

    def _summary(self, segments: Sequence[Segment], layout: SumLayout) -> Summary:
        shape = len(layout.powers), layout.width
        by_centre = defaultdict[float, np.ndarray](lambda: np.zeros(shape))
        totals = np.zeros((len(self.request.totalled), layout.width))
        for segment in segments:
            place = layout.classes.index(segment.label) if layout.classes else 0
            by_centre[segment.centre][:, place] += self._sums(segment, layout)
            totals[:, place] += segment.totals
        parts = [layout.summary(sums, centre) for centre, sums in by_centre.items()]
        summary = reduce(add, parts) if parts else layout.summary(np.zeros(shape), 0.0)
        roles = self.request.roles
        return replace(
            summary,
            amounts=tuple(map(tuple, totals[: len(roles.amounts)].tolist())),
            exposure=None if roles.exposure is None else float(totals[-1].sum()),
        )

    def _sums(self, segment: Segment, layout: SumLayout) -> list[float]:
        """In the order of the layout, with the heaviest sample weight of all the rows as 1."""
        scale = segment.weight_unit / self.heaviest
        pairs = zip(TALLIED_POWERS, segment.sums.tolist(), strict=True)
        sums = {(a, b): total * scale**a for (a, b), total in pairs}
        # Weights that are all the same are now all 1, and the layout then leaves them out.
        sums |= {(0, 1): sums[1, 1], (0, 2): sums[1, 2]}
        return [sums.get(power, 0.0) for power in layout.powers]
