"""Tables of trees that were fitted again: on folds, for other settings, or on subsamples."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Final

import numpy as np
import polars as pl

from frametree.frames.columns import Column
from frametree.learning.resampling import Trial
from frametree.reports.diagnostics.profile import SKILL_NOTE
from frametree.reports.formats.display import Report
from frametree.reports.plots.canvas import BLUE, GREY, INK, ORANGE, new_axes
from frametree.tree.model import Tree
from frametree.tree.splits import InSet, IsMissing, Split
from frametree.tree.words.wording import Wording

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_AXIS_LETTERS: Final = 72  # About as many as fit side by side under the plot.
_RECURS: Final = 0.1  # Splits found in a smaller share of the trees are not listed.


def _means(trials: Sequence[Sequence[Trial]], score_name: str) -> dict[str, list[float]]:
    def mean(figure: str) -> list[float]:
        return [float(np.mean([getattr(trial, figure) for trial in own])) for own in trials]

    errors = [np.std([t.skill for t in own], ddof=1) / np.sqrt(len(own)) for own in trials]
    return {
        "rules": mean("rules"),
        "depth": mean("depth"),
        "training_skill": mean("training_skill"),
        "skill": mean("skill"),
        "skill_error": [float(error) for error in errors],
        score_name: mean("score"),
    }


def _simplest_good(frame: pl.DataFrame) -> int:
    """The row with the fewest rules, of those within a standard error of the best skill."""
    skill, error, rules = (frame[name].to_numpy() for name in ("skill", "skill_error", "rules"))
    return int(np.lexsort((-skill, rules, skill < skill.max() - error[skill.argmax()]))[0])


def _notes(folds: int, simplest: str) -> tuple[str, ...]:
    return (
        f"Means over {folds} folds; skill_error is the standard error. {SKILL_NOTE}",
        f"The fewest rules within a standard error of the best skill: {simplest}.",
    )


def _label(value: Any) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Curve(Report):
    """Skill and size for each value of one parameter, from `tree.curve(...)`.

    Attributes:
        values: The values that were tried.
        best: The one with the fewest rules within a standard error of the best skill.
    """

    values: Sequence[Any]
    best: Any

    def plot(self) -> "Figure":
        """Held-out and training skill, and the number of rules, against the parameter."""
        frame = self.frame
        places = np.arange(frame.height)
        skill, error = frame["skill"].to_numpy(), frame["skill_error"].to_numpy()
        axes = new_axes(7.5, 4.2)
        axes.fill_between(places, skill - error, skill + error, color=BLUE, alpha=0.15, lw=0)
        axes.plot(places, skill, "o-", color=BLUE, label="held-out skill")
        axes.plot(
            places, frame["training_skill"].to_numpy(), "--", color=GREY, label="training skill"
        )
        chosen = _label(self.best)
        axes.axvline(
            _simplest_good(frame), color=INK, lw=0.8, ls=":", label=f"simplest good: {chosen}"
        )
        labels = [_label(value) for value in self.values]
        step = -(-len(labels) * (max(map(len, labels)) + 2) // _AXIS_LETTERS)
        axes.set_xticks(places[::step], labels[::step])
        axes.set(xlabel=frame.columns[0], ylabel="skill", title=self.title)
        sizes: Any = axes.twinx()
        sizes.plot(places, frame["rules"].to_numpy(), "s-", color=ORANGE, ms=3, lw=1, label="rules")
        sizes.set(ylabel="rules", ylim=(0, None))
        sizes.spines[:].set_visible(False)
        figure: Any = axes.figure
        figure.legend(loc="outside lower center", ncols=4, frameon=False)
        return figure


def curve(
    parameter: str, values: Sequence[Any], trials: Sequence[Sequence[Trial]], score_name: str
) -> Curve:
    # A count beside a fraction must not be shown as a float, which would make it a fraction too.
    mixed = {int, float} <= {type(value) for value in values if value}
    plain = not mixed and all(isinstance(value, int | float | None) for value in values)
    first = pl.Series(parameter, values if plain else list(map(str, values)), strict=False)
    frame = pl.DataFrame({parameter: first, **_means(trials, score_name)})
    best = values[_simplest_good(frame)]
    notes = _notes(len(trials[0]), f"{parameter}={best!r}")
    return Curve(f"Skill and rules by {parameter}", frame, notes, values=values, best=best)


def comparison(
    methods: Sequence[str], trials: Sequence[Sequence[Trial]], score_name: str
) -> Report:
    frame = pl.DataFrame({"method": methods, **_means(trials, score_name)})
    notes = _notes(len(trials[0]), methods[_simplest_good(frame)])
    return Report("Pruning methods compared", frame, notes)


def stability(trees: Sequence[Tree], fraction: float) -> Report:
    found: dict[str, Counter[str]] = {kind: Counter() for kind in ("first", "column", "split")}
    for tree in trees:
        sides = {
            Wording().side(column, _usual_form(split, column), left=True)
            for _, split in tree.branches()
            if (column := tree.column_named[split.column])
        }
        found["split"].update(sides)
        found["column"].update(column.name for column in tree.used_columns)
        found["first"].update(column.name for column in tree.used_columns[:1])
    sizes = Counter(len(tree.leaves) for tree in trees)
    rows = [("rules", str(size), sizes[size] / len(trees)) for size in sorted(sizes)]
    for kind, counts in found.items():
        ranked = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
        least = max(2, _RECURS * len(trees)) if kind == "split" else 0
        label = "first column" if kind == "first" else kind
        rows += [(label, item, times / len(trees)) for item, times in ranked if times >= least]
    notes = (
        f"share is of {len(trees):,} trees, each fitted on a random {fraction:.0%} of the rows.",
        f"Splits found only once, or in under {_RECURS:.0%} of the trees, are left out.",
    )
    return Report("What recurs", pl.DataFrame(rows, ["kind", "item", "share"], orient="row"), notes)


def _usual_form(split: Split, column: Column) -> Split:
    """A split is the same one whichever side missing values take, and whichever side is listed."""
    if isinstance(split, InSet) and not column.rare_rows:
        sides = split.levels, frozenset(column.levels) - split.levels
        listed = min(sides, key=lambda side: (len(side) or np.inf, sorted(side)))
        split = replace(split, levels=listed)
    return split if isinstance(split, IsMissing) else replace(split, missing_left=False)
