"""The gains chart: what is captured against the share of rows taken, riskiest rule first."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Final

import numpy as np

from frametree.reports.plots.canvas import (
    BLUE,
    FONT_SIZE,
    GREY,
    INK,
    ORANGE,
    as_percent,
    figure_of,
    fit_text,
    new_axes,
    show_legend,
    show_warnings,
    text_style,
)
from frametree.reports.rules.figures import Figures
from frametree.reports.rules.view import View
from frametree.targets.inference import Floats, ratio

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_LEAST_GAP: Final = 0.035  # Between two rule numbers, as a share of the chart's side.
_MOST_AMOUNTS: Final = 2
_AMOUNT_LINES: Final = ("--", "-.")


def plot_gains(curves: Mapping[str, tuple[View, Figures]]) -> "Figure":
    """A curve for each table, by its label. The first is the one whose rules are numbered."""
    view, figures = next(iter(curves.values()))
    subject = view.figure.subject
    axes = new_axes(7, 5.6)
    # Where a mean is negative there is no share of a total, so the mean so far is drawn instead.
    captures = all(each.training.has_ratios for each, _ in curves.values())
    points = _captured if captures else _mean_so_far

    colours = (ORANGE, BLUE)[-len(curves) :]  # As in other plots, what came later is orange.
    for (label, curve), colour in zip(curves.items(), colours, strict=True):
        axes.plot(*points(*curve), "o-", ms=4, color=colour, label=label, clip_on=False)
    if captures:
        _draw_amounts(axes, view, figures, colours[0])
        axes.plot([0, 1], [0, 1], ":", color=GREY, lw=1, label="No rules")
        axes.set_ylim(0, 1.02)
        as_percent(axes.yaxis)
    axes.set_xlim(0, 1)
    as_percent(axes.xaxis)
    _number_rules(axes, view, *points(view, figures))
    _mark_actions(axes, view, figures)

    taken = view.tree.share_basis
    axes.set_xlabel(f"Share of {taken} taken, highest rule first. Numbers are rules.")
    height = f"Share of all {subject} captured" if captures else f"{view.measure} of those taken"
    axes.set_ylabel(fit_text(height, 50, 2))
    axes.figure.suptitle("What each cut-off captures", weight="bold", **text_style())
    show_legend(axes, loc="lower right" if captures else "upper right")
    show_warnings(axes, view.warnings)
    return figure_of(axes)


def _running_share(values: Floats) -> Floats:
    """From 0, before the first rule, to 1."""
    return np.append(0, ratio(np.cumsum(values), values.sum()))


def _captured(view: View, figures: Figures) -> tuple[Floats, Floats]:
    return _running_share(figures.weights), _running_share(figures.totals[:, view.risk])


def _mean_so_far(view: View, figures: Figures) -> tuple[Floats, Floats]:
    means = ratio(np.cumsum(figures.totals[:, view.risk]), np.cumsum(figures.weights))
    return _running_share(figures.weights), np.append(np.nan, means)


def _draw_amounts(axes: "Axes", view: View, figures: Figures, colour: str) -> None:
    amounts = view.tree.target.amounts[:_MOST_AMOUNTS]
    for place, amount in enumerate(amounts):
        name = view.wording.names.get(amount, amount)
        label = f"{name} of {view.class_name(view.risk)}" if view.classes else name
        captured = _running_share(figures.amounts[:, place, view.risk])
        style: dict[str, Any] = {"ls": _AMOUNT_LINES[place], "lw": 1, "color": colour}
        axes.plot(_running_share(figures.weights), captured, label=fit_text(label, 24, 2), **style)


def _number_rules(axes: "Axes", view: View, shares: Floats, heights: Floats) -> None:
    low, high = axes.get_ylim()
    last = None
    for rule, share, height in zip(view.rules, shares[1:], heights[1:], strict=True):
        place = np.array([share, (height - low) / (high - low)])
        if np.isfinite(place).all() and (last is None or np.hypot(*(place - last)) > _LEAST_GAP):
            beside: dict[str, Any] = {
                "xytext": (-3, 4),
                "textcoords": "offset points",
                "ha": "right",
            }
            axes.annotate(str(rule.number), (share, height), size=FONT_SIZE - 1, **beside)
            last = place


def _mark_actions(axes: "Axes", view: View, figures: Figures) -> None:
    """A line where each action ends, if the actions follow the order of the rules."""
    order = [view.tree.actions.index(rule.leaf.action) for rule in view.rules if rule.leaf.action]
    if order != sorted(order):
        return
    ends = dict(zip(order, np.cumsum(figures.shares), strict=False))
    for action, share in list(ends.items())[:-1]:
        axes.axvline(share, color=INK, lw=0.8)
        name = fit_text(view.action_texts[action], 24, 1)
        look = {"rotation": 90, "ha": "right", "va": "top", "size": FONT_SIZE, **text_style()}
        axes.text(share - 0.004, 0.98, name, transform=axes.get_xaxis_transform(), **look)
