"""Finding two columns that matter only together, in nodes where no one split passes.

Each column in turn halves the node as a probe, and both halves are searched. If one then has a
split that passes, even after correcting for all the probes, the node itself is split there. Its
children go on to find the probe's column, with a proper threshold.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from frametree.counting.bins import Binning, Bins
from frametree.counting.source import Histograms
from frametree.frames.columns import Kind
from frametree.learning.growing.census import Census
from frametree.learning.growing.nodes import Bud, Choice
from frametree.learning.splitting.search import Search
from frametree.targets.sums import ROWS
from frametree.tree.splits import InSet, IsMissing, Split, Threshold


def look_ahead(search: Search, buds: Sequence[Bud], counts: Histograms) -> dict[Bud, Choice]:
    """The first split of a pair, for each bud that has one."""
    source, census, limits = search.source, Census(search.source), search.limits
    survey, tries = source.survey, 2 * len(source.survey.bins)
    leaders: dict[Bud, tuple[float, Bud, Histograms]] = {}
    for bins, offset in zip(survey.bins, survey.offsets, strict=True):
        rows = counts[ROWS, :, offset : offset + bins.size]
        probes = {b: p for b, own in zip(buds, rows, strict=True) if (p := _probe(bins, own))}
        if not probes:
            continue
        pairs = source.divide([(bud.region, probe) for bud, probe in probes.items()])
        owners = [bud for bud in probes for _ in range(2)]
        centres = np.array([bud.centre for bud in owners])
        halves, own = census.new_buds([side for pair in pairs for side in pair], centres)
        live = [
            at
            for at, half in enumerate(halves)
            if not limits.stop_unsearched(owners[at].depth + 1, half.rows, half.summary)
        ]
        found = search.best([halves[at] for at in live], own[:, live], tries, False) if live else []
        for at, choice in zip(live, found, strict=True):
            to_beat = leaders[owners[at]][0] * (1 + 1e-9) if owners[at] in leaders else 0.0
            if isinstance(choice, Choice) and not choice.limit and choice.gain > to_beat:
                leaders[owners[at]] = choice.gain, halves[at], own[:, at].copy()
    if not leaders:
        return {}
    halves = [half for _, half, _ in leaders.values()]
    found = search.best(halves, np.stack([own for *_, own in leaders.values()], axis=1), tries)
    chosen = {b: c for b, c in zip(leaders, found, strict=True) if isinstance(c, Choice)}
    pairs = source.divide([(bud.region, choice.split) for bud, choice in chosen.items()])
    lefts, _ = census.new_buds([left for left, _ in pairs], np.array([b.centre for b in chosen]))
    return {
        bud: replace(choice, left=left.stats)
        for (bud, choice), left in zip(chosen.items(), lefts, strict=True)
    }


def _probe(bins: Bins, rows: np.ndarray) -> Split | None:
    """A split of one column into sides as equal as its bins allow, or by its commonest category."""
    column, present = bins.column, rows[:-1]
    filled = present.nonzero()[0]
    if len(filled) < 2:
        return IsMissing(column.name) if len(filled) and rows[-1] else None
    if column.categorical and not column.ordered:
        return InSet(column.name, frozenset({column.levels[present[:-1].argmax()]}), False)
    reached = present[filled].cumsum()
    slot = filled[np.abs(2 * reached[:-1] - reached[-1]).argmin()]
    if bins.binning is Binning.LEVELS:
        return InSet(column.name, frozenset(column.levels[: slot + 1]), False)
    cut = bins.highs.item(slot)
    return Threshold(column.name, max(cut, -1e308) if column.kind is Kind.FLOAT else cut, False)
