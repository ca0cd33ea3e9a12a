"""Why leaves were not split, and which splits were on offer."""

from collections.abc import Sequence
from typing import Final

import polars as pl

from frametree.frames.columns import Column
from frametree.learning.splitting.search import SplitCandidate
from frametree.reports.formats.display import Report
from frametree.tree.model import Stop, Tree
from frametree.tree.splits import Split
from frametree.tree.words.wording import Wording

REASONS: Final = {
    "pure": "the target has only one value",
    "no_cut": "no column has values that could divide the rows",
    "max_purity": "one class holds enough of the rows",
    "max_depth": "no more questions are allowed",
    "min_samples_split": "there are too few rows to split",
    "min_samples_leaf": "every split would leave a side too few rows",
    "min_weight_fraction_leaf": "every split would leave a side too little weight",
    "monotonic_cst": "a split would break a monotonic constraint",
    "significance": "the best split could be chance",
    "min_gain": "the best split gains too little within these rows",
    "min_impurity_decrease": "the best split gains too little for the whole table",
    "max_leaf_nodes": "better splits used up the rules allowed",
    "search": "beam search found better use for the rules",
    "validation": "the split did not lower the loss on held-out rows",
    "reduced_error": "the splits below did not lower the loss on held-out rows",
    "ccp_alpha": "the splits below did not pay for their rules",
    "prune": "the tree was pruned to fewer rules",
    "merged": "rules were merged",
    "edited": "a reviewer made this rule",
    "imported": "the rule is a leaf of a scikit-learn tree",
}
_GAIN: Final = "gain is the fall in impurity within the rows split; decrease is gain times share."


def _side(column: Column, split: Split) -> str:
    return Wording().side(column, split, left=True)


def _rejected_words(tree: Tree, stop: Stop) -> str | None:
    if stop.rejected is not None:
        return _side(tree.column_named[stop.rejected.column], stop.rejected)
    return None if stop.withheld_column is None else f"a split on {stop.withheld_column}"


def stop_reasons(tree: Tree) -> Report:
    leaves = [tree.nodes[index] for _, index in sorted(tree.leaves.items())]
    stops = [leaf.stop or Stop("edited") for leaf in leaves]
    splits = [_rejected_words(tree, stop) for stop in stops]
    frame = pl.DataFrame(
        {
            "rule": [leaf.rule for leaf in leaves],
            "rows": [leaf.summary.rows for leaf in leaves],
            "stopped_by": [stop.limit for stop in stops],
            "rejected_split": splits,
            "gain": [stop.gain for stop in stops],
            "p_value": [stop.p_value for stop in stops],
        },
        schema_overrides={"rejected_split": pl.String, "gain": pl.Float64, "p_value": pl.Float64},
    )
    limits = dict.fromkeys(stop.limit for stop in stops)
    notes = [f"{limit}: {REASONS[limit]}." for limit in limits if limit in REASONS]
    if None in splits:
        notes.append("A rule with no split shown was not searched. See candidates(data, rule).")
    return Report("Why each rule was not split", frame, tuple(notes))


def candidates(
    choices: Sequence[SplitCandidate],
    columns: Sequence[Column],
    root_weight: float,
    rule: int | None,
) -> Report:
    named = {column.name: column for column in columns}
    rows = [
        (
            choice.split.column,
            _side(named[choice.split.column], choice.split),
            int(choice.left[0]),
            choice.gain_within,
            choice.gain / root_weight,
            choice.p_value,
            choice.limit,
        )
        for choice in choices
    ]
    schema = {"column": str, "split": str, "rows": int, "gain": float, "decrease": float}
    frame = pl.DataFrame(rows, schema | {"p_value": float, "stopped_by": str}, orient="row")
    notes = [_GAIN, "p_value allows for all the columns, cuts and categories tried."]
    if without := [name for name in named if name not in set(frame["column"])]:
        notes.append(f"No split within the limits on leaves: {', '.join(without)}.")
    where = "at the root" if rule is None else f"in rule {rule}"
    return Report(f"The best split of each column {where}", frame, tuple(notes))
