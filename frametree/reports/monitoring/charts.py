"""The charts of a drift report."""

import math
from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Final

import numpy as np

from frametree.reports.monitoring.drift_tables import period_text
from frametree.reports.monitoring.period import LARGE_PSI, MODERATE_PSI, Period
from frametree.reports.plots.bars import MOST_RULES
from frametree.reports.plots.canvas import (
    BLUE,
    FONT_SIZE,
    GREY,
    ORANGE,
    as_percent,
    figure_of,
    fit_text,
    new_panels,
    show_legend,
    show_warnings,
    text_style,
)
from frametree.reports.rules.figures import Figures, pick
from frametree.reports.rules.flagging import share_of_action
from frametree.reports.rules.scorer import Scorer
from frametree.reports.rules.scores import outcome_scorers

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_TICKS: Final = 18
_LEVEL_LETTERS: Final = 60  # With more along the axis, the periods' names are slanted.
_MOST_ACTIONS: Final = 6


def plot_periods(periods: Mapping[Hashable, Period], by: str, title: str) -> "Figure":
    """One panel above another: the outcome, the actions, and the stability index."""
    listed = list(periods.values())
    view = listed[0].view
    drawings = [_draw_outcomes] if any(period.outcomes for period in listed) else []
    if len(view.tree.actions) > 1:
        drawings.append(_draw_actions)
    drawings.append(_draw_psi)

    panels = new_panels(8, 1.2 + 1.9 * len(drawings), rows=len(drawings))
    for draw, axes in zip(drawings, panels, strict=True):
        draw(axes, listed)
        show_legend(axes, loc="center left", bbox_to_anchor=(1, 0.5))

    step = math.ceil(len(listed) / _MOST_TICKS)
    labels = [fit_text(period_text(key), 20, 1) for key in list(periods)[::step]]
    look = text_style()
    if len("  ".join(labels)) > _LEVEL_LETTERS:
        look |= {"rotation": 40, "ha": "right"}
    panels[-1].set_xticks(range(0, len(listed), step), labels, **look)
    panels[-1].set_xlabel(fit_text(view.wording.names.get(by, by), 60, 1))
    panels[0].figure.suptitle(fit_text(title, 64, 2), weight="bold", **text_style())
    show_warnings(panels[0], view.warnings)
    return figure_of(panels[0])


def _series(scorer: Scorer, tables: Sequence[Figures | None]) -> np.ndarray:
    return np.array(scorer.on(tables).values, dtype=np.float64)


def _draw_outcomes(axes: "Axes", periods: Sequence[Period]) -> None:
    """The rate or mean or, among many classes, the first score."""
    view = periods[0].view
    places = np.arange(len(periods))
    scorer = next(outcome_scorers(view))
    observed = _series(scorer, [period.outcomes for period in periods])
    axes.plot(places, observed, "o-", ms=4, color=BLUE, label="Observed")
    if view.figure.has_one_scale:
        expected = [np.nan if p.expected is None else p.expected.means[view.risk] for p in periods]
        axes.plot(places, expected, ".--", color=GREY, label="Expected")
    axes.axhline(_series(scorer, [view.training])[0], color=GREY, ls=":", lw=1, label="Training")
    shifted = np.array([bool(period.outcome_shifts) for period in periods])
    if shifted.any():
        axes.plot(places[shifted], observed[shifted], "o", ms=6, color=ORANGE, label="Shifted")
    axes.set_ylabel(fit_text(scorer.name, 20, 3))
    is_percent = scorer.style.python.endswith("%")
    # From zero, so that chance in a rate does not fill the panel.
    if is_percent or view.tree.target.poisson:
        axes.set_ylim(0, 1.05 * axes.get_ylim()[1])
    if is_percent:
        as_percent(axes.yaxis)


def _draw_actions(axes: "Axes", periods: Sequence[Period]) -> None:
    """The action for all the rest is left out, as it would flatten the others."""
    view = periods[0].view
    for place, action in enumerate(view.tree.actions[:-1][:_MOST_ACTIONS]):
        scorer = share_of_action(view, action)
        shares = _series(scorer, [period.all_rows for period in periods])
        colour = f"C{place}"
        axes.plot(shares, "o-", ms=4, color=colour, label=fit_text(scorer.name, 16, 2))
        axes.axhline(_series(scorer, [view.training])[0], color=colour, ls=":", lw=1)
    axes.set_ylabel(f"Share of {view.tree.share_basis}")
    axes.set_ylim(bottom=0)
    as_percent(axes.yaxis)


def _draw_psi(axes: "Axes", periods: Sequence[Period]) -> None:
    colours = [ORANGE if period.row_shifts else BLUE for period in periods]
    axes.bar(range(len(periods)), [period.psi for period in periods], width=0.6, color=colours)
    axes.axhline(LARGE_PSI, color=GREY, ls="-", lw=1, label="Large shift")
    axes.axhline(MODERATE_PSI, color=GREY, ls="--", lw=1, label="Moderate shift")
    axes.set_ylabel("Population\nstability index")


def plot_then_and_now(period: Period, title: str) -> "Figure":
    """Each rule's share and, beside it, its rate or mean."""
    view = period.view
    then = view.training
    shown = np.sort(np.argsort(-then.rows, kind="stable")[:MOST_RULES])
    if len(shown) < len(view.rules):
        title += f" (largest {len(shown)} of {len(view.rules):,} rules)"
    columns = 1 if period.outcomes is None else 2
    panels = new_panels(8, 1.7 + 0.3 * len(shown), columns=columns)
    sides = (
        ("Then", BLUE, -0.17, then, then),
        ("Now", ORANGE, 0.17, period.all_rows, period.outcomes),
    )
    for label, colour, shift, all_rows, outcomes in sides:
        heights = np.arange(len(shown)) + shift
        panels[0].barh(heights, all_rows.shares[shown], height=0.34, color=colour, label=label)
        if period.outcomes is not None and outcomes is not None:
            low, high = (pick(end, view.focus)[shown] for end in outcomes.interval)
            rates = pick(outcomes.means, view.focus)[shown]
            reach = [rates - low, high - rates]
            panels[1].errorbar(rates, heights, xerr=reach, fmt="o", ms=4, color=colour)

    panels[0].set_yticks(range(len(shown)), [f"Rule {view.rules[row].number}" for row in shown])
    panels[0].set_ylim(len(shown) - 0.4, -0.6)
    panels[0].set_xlabel(f"Share of {view.tree.share_basis}")
    as_percent(panels[0].xaxis)
    for axes in panels[1:]:
        axes.set_xlabel(fit_text(f"{view.measure}, with 95% intervals", 40, 3))
        if view.figure.is_percent:
            as_percent(axes.xaxis)
    for axes in panels:
        axes.locator_params(axis="x", nbins=5)
        axes.grid(False, axis="y")
    figure = figure_of(panels[0])
    figure.legend(loc="outside lower center", ncols=2, frameon=False, fontsize=FONT_SIZE)
    figure.suptitle(fit_text(title, 64, 2), weight="bold", **text_style())
    show_warnings(panels[-1], view.warnings)
    return figure
