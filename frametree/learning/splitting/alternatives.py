"""A node's next-best splits: those of other columns, and other thresholds of the best columns."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Final

import numpy as np

from frametree.learning.copies import side_by_side
from frametree.learning.nodes import CountedNodes
from frametree.learning.splitting.categories import with_categories_ordered
from frametree.learning.splitting.scoring import BARRED, Scorer, Scores
from frametree.learning.splitting.search import SplitCandidate, SplitSearch, quietly
from frametree.learning.splitting.selecting import Standing, greatest_gains
from frametree.targets.sums import ROWS

# A column's gains count for this much less each time that it is picked. Without it, the thresholds
# of the best column would take every place.
_DISCOUNT: Final = 0.5


@quietly
def runners_up(
    search: SplitSearch, counted: CountedNodes, count: int, spacing: float
) -> list[dict[int, SplitCandidate]]:
    """For each of `count` places after the best, the split of each node that has one.

    Two splits on one column are more than `spacing` of the node's rows apart.
    """
    scorer = Scorer(search.impurity, search.limits, counted)
    cuts = search.cuts_to_try(counted)
    if not len(cuts.segments):
        return []
    effects = search.repeats.design_effects(cuts, counted)
    cuts = with_categories_ordered(cuts, scorer, effects)
    scores = scorer.score(cuts)
    by_chance = search.test(scores, effects, with_p_values=search.is_gated).gains_by_chance
    # Each is tested alone, so it pays in full for the columns that it was picked from.
    search = search.one_of(len(cuts.survey.bins))

    rounds = list(islice(_leading_cuts(scores, by_chance, spacing), 1, count + 1))
    by_node: dict[int, list[SplitCandidate]] = {}
    for copies in side_by_side(search.counter, counted, rounds):
        segments, *window = map(np.array, zip(*copies.tried.values(), strict=True))
        within = Scorer(search.impurity, search.limits, copies.nodes, np.array(window))
        own = search.score(cuts.apart(segments), within, each_column=True)
        verdicts = search.test(own, effects[segments], with_p_values=search.is_gated)
        if (level := search.limits.settings.significance) is not None:
            # It wins only as the best of so many trees, which adds 2 log n to a chi-square. One
            # that could be chance may hide above a real split, so what it adds to the tree must be
            # as much as would pass the test.
            could_be_chance = verdicts.standings <= Standing.COULD_BE_CHANCE
            tries = (count + 1) * np.where(could_be_chance, search.searches / level, 1)
            luck = 2 * np.log(tries) * effects[segments] * own.chi_square_unit
            verdicts = replace(verdicts, gains_by_chance=verdicts.gains_by_chance + luck)
        candidates = search.refine_and_place(own, verdicts, own.cuts.segments, own.has_cut)
        for node, candidate in zip(copies.originals, candidates, strict=True):
            by_node.setdefault(node, []).append(candidate)
    return [
        {node: found[place] for node, found in by_node.items() if place < len(found)}
        for place in range(len(rounds))
    ]


def _leading_cuts(
    scores: Scores, by_chance: np.ndarray, spacing: float
) -> Iterator[dict[int, tuple[int, float, float]]]:
    """From the best down, by node: a segment, and the fewest and most rows before its cut."""
    cuts = scores.cuts
    rows_before = scores.before[ROWS]
    reach = spacing * scores.node_rows
    gains = scores.gains.copy()
    discounts = np.ones(len(cuts.segments))
    while True:
        left_over = replace(scores, gains=gains)
        segments = greatest_gains(left_over, left_over.best_gains * discounts - by_chance)
        if not len(segments):
            return
        middles = rows_before[left_over.best]
        yield {
            cuts.nodes.item(at): (at, middles[at] - reach[at] / 2, middles[at] + reach[at] / 2)
            for at in segments.tolist()
        }

        bins = cuts.bins_of(segments)
        owners = cuts.segments_of(bins)
        gains[bins[np.abs(rows_before[bins] - middles[owners]) <= reach[owners]]] = BARRED
        discounts[segments] *= _DISCOUNT
