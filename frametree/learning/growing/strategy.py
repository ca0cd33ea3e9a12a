"""Growing by whichever search the settings ask for. Each starts from greedy growth."""

from dataclasses import replace
from typing import Final

from frametree.learning.growing import beam, greedy, lookahead
from frametree.learning.growing.choosing import Objective
from frametree.learning.growing.greedy import Growth
from frametree.learning.nodes import CountedNodes
from frametree.learning.scans import ScanCosts
from frametree.learning.settings import Settings
from frametree.learning.splitting.scoring import Scorer
from frametree.learning.splitting.search import SplitSearch

# Looking ahead takes a count for each column. Beam search does it unasked only for so many.
_MOST_COLUMNS_TO_PROBE: Final = 100
_MOST_SPLITS_TO_SHARE: Final = 255  # Sharing out a budget takes time with its square.
_SPLITS_OF_A_PAIR: Final = 3
_SURCHARGE: Final = 0.25  # For each split beyond greedy growth's, as a share of all that it gained.


def grow(
    search: SplitSearch, start: CountedNodes, budget: int | None = None, explained: float = 0.0
) -> Growth:
    """The arguments are those of `greedy.grow`."""
    settings = search.limits.settings
    growth = greedy.grow(search, start, budget, explained)
    if not settings.looks_ahead or (budget is not None and budget < 2):
        return growth

    # Every alternative is held to the floor on gain that the greedy tree came to.
    search = replace(search, limits=growth.limits)
    tolerance = float(Scorer(search.impurity, search.limits, start).tolerances.sum())
    objective = Objective(budget, price=0.0, tolerance=tolerance)
    may_probe = len(search.counter.survey.bins) <= _MOST_COLUMNS_TO_PROBE
    has_room = budget is None or len(growth.branches) + 2 <= budget
    is_worth_probing = not growth.splits or (has_room and beam.is_small(search, start))
    if settings.lookahead or (may_probe and is_worth_probing):
        growth = lookahead.look_ahead(search, objective, start.nodes, growth)
    # Where neither found anything, a wider search could only find the luckiest noise.
    if settings.search == "greedy" or (search.is_gated and not growth.splits):
        return growth

    search = replace(search, limits=growth.limits)
    if budget is None:
        objective = _seldom_larger_than(growth, objective)
    if objective.budget is not None and objective.budget < 2:
        return growth
    return beam.widen(search, objective, start, growth, beam.widths_for(search, start))


def _seldom_larger_than(growth: Growth, objective: Objective) -> Objective:
    """With no size asked for, each rule must pay for itself, and the tree seldom gets larger.

    On weak signals a free hand only found more rules, which did no better on held-out rows. But
    there is room for two columns that matter only together, if they explain far more.
    """
    floor = growth.limits.impurity_decrease * growth.limits.root_weight
    objective = replace(objective, price=floor, limit="search")
    gains = [growth.splits[path].gain for path in growth.branches]
    if not 0 < len(gains) <= _MOST_SPLITS_TO_SHARE:
        return objective
    return replace(
        objective,
        budget=len(gains) + _SPLITS_OF_A_PAIR,
        usual_splits=len(gains),
        surcharge=_SURCHARGE * sum(gains),
    )


def most_scans(settings: Settings, costs: ScanCosts) -> dict[str, int]:
    """What `grow` can cost, by purpose."""
    scans = greedy.most_scans(settings, costs)
    is_beam = settings.search == "beam"
    if settings.lookahead or (is_beam and costs.columns <= _MOST_COLUMNS_TO_PROBE):
        scans["look ahead"] = lookahead.most_scans(settings, costs)
    if is_beam:
        scans["try other splits"] = beam.most_scans(settings, costs)
    return scans
