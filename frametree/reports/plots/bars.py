"""Plots with a bar for each rule, or for each column."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Final

import numpy as np

from frametree.errors import import_extra
from frametree.reports.formats.fields import PERCENT
from frametree.reports.plots.canvas import (
    BLUE,
    FONT_SIZE,
    GREY,
    ORANGE,
    fit_text,
    new_axes,
    show_warnings,
    text_style,
)
from frametree.reports.rules.figures import Figures, pick
from frametree.reports.rules.scorecard import Scorecard
from frametree.reports.rules.view import View

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_RULES: Final = 64
MOST_COLUMNS: Final = 30


def ranked_importances(view: View, importances: Sequence[float]) -> list[tuple[str, float]]:
    """The columns that rules test, most important first."""
    used = {column.name for column in view.tree.used_columns}
    pairs = zip(view.tree.columns, importances, strict=True)
    found = [(view.wording.name(each), float(part)) for each, part in pairs if each.name in used]
    return sorted(found, key=lambda pair: (-pair[1], pair[0]))


def plot_importances(view: View, importances: Sequence[float]) -> "Figure":
    ranked = ranked_importances(view, importances)
    shown = ranked[:MOST_COLUMNS]
    title = "What the rules rely on" if ranked else "No rule tests any column"
    if len(shown) < len(ranked):
        title += f" (first {len(shown)} of {len(ranked):,} columns)"
    axes = _labelled_rows(
        [name for name, _ in shown], _titled(view, title), "Share of all that the rules explain"
    )
    parts = [part for _, part in shown]
    bars = axes.barh(range(len(shown)), parts, height=0.65, color=BLUE)
    axes.bar_label(bars, list(map(PERCENT.show, parts)), padding=3, size=FONT_SIZE, color=GREY)
    axes.set_xlim(0, 1.15 * max(parts, default=0) or 1)
    show_warnings(axes, view.warnings)
    return _finished(axes, percent=True)


def plot_rates(card: Scorecard) -> "Figure":
    view = card.view
    shown = np.sort(np.argsort(-view.training.rows, kind="stable")[:MOST_RULES])
    title = f"{view.measure}, by rule"
    if len(shown) < len(view.rules):
        title += f" (largest {len(shown)} of {len(view.rules):,} rules)"
    labels = [_rule_label(view, row) for row in shown]
    axes = _labelled_rows(labels, _titled(view, title), "Lines are 95% intervals")

    def draw(figures: Figures, shift: float, label: str, colour: str, marker: str) -> None:
        low, high = (pick(end, view.focus)[shown] for end in figures.interval)
        rates = pick(figures.means, view.focus)[shown]
        heights = np.arange(len(shown)) + shift
        reach = [rates - low, high - rates]
        axes.errorbar(rates, heights, xerr=reach, fmt=marker, ms=5, color=colour, label=label)

    draw(view.training, 0.0 if card.holdout is None else -0.16, "Training", BLUE, "o")
    if card.holdout is not None:
        draw(card.holdout, 0.16, "Holdout", ORANGE, "s")
    if view.figure.has_one_scale:
        axes.axvline(view.overall.means[view.risk], color=GREY, ls="--", lw=1, label="All rows")
    axes.figure.legend(loc="outside lower center", ncols=3, frameon=False, fontsize=FONT_SIZE)
    if view.tree.target.weighted:
        axes.set_xlabel(f"{axes.get_xlabel()}; figures use the sample weights")
    show_warnings(axes, view.warnings)
    return _finished(axes, percent=view.figure.is_percent)


def _rule_label(view: View, row: int) -> str:
    rule = view.rules[row]
    outcome = "" if view.is_undecided else f": {view.outcome_text(view.outcomes[row])}"
    share = f"{PERCENT.show(view.training.shares[row])} of {view.tree.share_basis}"
    label = f"Rule {rule.number}{outcome} ({share})"
    return f"{label}\nDate will pass" if view.caution_text(rule) else label


def _titled(view: View, title: str) -> str:
    given = view.tree.vocabulary.title
    return f"{given}\n{title}" if given else title


def _labelled_rows(labels: list[str], title: str, legend: str) -> "Axes":
    fitted = [fit_text(label, 40, 3) for label in labels]
    lines = max((label.count("\n") + 1 for label in fitted), default=1)
    axes = new_axes(8, 1.7 + len(labels) * (0.12 + 0.17 * lines))
    axes.figure.suptitle(fit_text(title, 64, 3), weight="bold", **text_style())
    axes.set_xlabel(legend)
    axes.set_yticks(range(len(labels)), fitted, **text_style())
    axes.set_ylim(max(len(labels), 1) - 0.4, -0.6)
    axes.grid(False, axis="y")
    return axes


def _finished(axes: "Axes", percent: bool) -> "Figure":
    if percent:
        axes.xaxis.set_major_formatter(
            import_extra("matplotlib.ticker", "plot").PercentFormatter(1)
        )
    figure = axes.get_figure(root=True)
    assert figure is not None
    return figure
