"""The most scans that a fit can cost, from its settings alone."""

from frametree.counting.plan import Plan
from frametree.counting.preview import Preview
from frametree.learning.fitting import FOLDS
from frametree.learning.settings import Settings
from frametree.tree.model import MAX_DEPTH


def deepest(settings: Settings) -> int:
    return min(settings.max_depth or MAX_DEPTH, (settings.max_leaf_nodes or MAX_DEPTH + 1) - 1)


def most_scans(settings: Settings, plan: Plan, preview: Preview) -> dict[str, int]:
    """By what they are for."""
    depth, columns, tally = deepest(settings), len(plan.features), preview.scans_for_a_tally
    zoom = columns if plan.exact else 1
    probes = columns * (tally + zoom * plan.exact) + zoom + tally
    tree = {
        "count each level": depth * tally,
        "place each level's thresholds": depth * zoom,
        "look ahead": (depth - 1) * probes * settings.lookahead,
        "total the rules": int(plan.numeric or plan.weight is not None),
        "prune on held-out rows": (tally + 2) * (settings.pruning is not None),
    }
    folds = FOLDS * (sum(tree.values()) + 1) * (settings.ccp_alpha == "cv")
    scans = {"survey the columns": preview.survey_scans, **tree, "cross-validate alpha": folds}
    return {purpose: count for purpose, count in scans.items() if count}
