"""What adds up over groups of rows, as columns for any table: events, exposure and amounts."""

from collections.abc import Callable
from dataclasses import replace
from typing import Final

import numpy as np
import polars as pl

from frametree.reports.formats.fields import COUNT, Field, NumberStyle, amount_style
from frametree.reports.rules.figures import Figures, Indices, known, pick
from frametree.reports.rules.view import View
from frametree.targets.families import Classes, Poisson
from frametree.targets.inference import ratio

NamedFields = dict[str, Field]  # By the name of the field's column in a frame.
Totals = Callable[[View, Figures, Indices], NamedFields]
# Where the training rows add up to this much, a total is read in whole units.
_WHOLE_UNITS: Final = 1_000.0


def total_fields(view: View, figures: Figures, focus: Indices) -> NamedFields:
    """The columns for reading, which speak of one class in each group."""
    return _event_fields(view, figures, focus) | amount_fields(view, figures, focus)


def frame_totals(view: View, figures: Figures, focus: Indices) -> NamedFields:
    """The columns for a frame, which has each amount's total in every class."""
    fields = total_fields(view, figures, focus)
    in_focus = set(map(_in_focus, view.tree.target.amounts))
    kept = {name: field for name, field in fields.items() if name not in in_focus}
    return kept | _class_amount_fields(view, figures)


def _class_amount_fields(view: View, figures: Figures) -> NamedFields:
    """Each amount's total in every class."""
    return {
        f"total_{amount}_{label}": Field("", figures.amounts[:, place, index].tolist(), style)
        for place, (amount, style) in enumerate(amount_styles(view).items())
        for index, label in enumerate(view.classes)
    }


def _event_fields(view: View, figures: Figures, focus: Indices) -> NamedFields:
    """The counts behind each group's rate. A mean has none."""
    match view.tree.target.family:
        case Classes():
            return {"events": Field("Events", pick(figures.class_rows, focus).tolist(), COUNT)}
        case Poisson():
            return _count_fields(view, figures)
        case _:
            return {}


def _count_fields(view: View, figures: Figures) -> NamedFields:
    """The rate is one over the other. With sample weights, the count is the weighted rate's."""
    counts = np.nan_to_num(figures.means[:, 0]) * figures.exposures
    # Rates times exposures are whole counts, but for float noise.
    counts = np.where(np.isclose(counts, counts.round(), 1e-9, 1e-9), counts.round(), counts)
    exposure_style = _total_style(view.training.exposures)
    return {
        "count": Field("Count", counts.tolist(), amount_style(_WHOLE_UNITS)),
        "exposure": Field("Exposure", figures.exposures.tolist(), exposure_style),
    }


def amount_fields(view: View, figures: Figures, focus: Indices) -> NamedFields:
    """Each amount's total and, for classes, the part of it in the focus class."""
    fields = {}
    subject = view.figure.subject
    for place, (amount, style) in enumerate(amount_styles(view).items()):
        name = view.wording.names.get(amount, amount)
        unit = unit_suffix(view, amount)
        totals = figures.amounts[:, place].sum(axis=1)
        fields[f"total_{amount}"] = Field(f"Total {name}{unit}", totals.tolist(), style)
        if view.classes and figures.overall.means:
            own = pick(figures.amounts[:, place], focus)
            rates = known(ratio(own, totals))
            fields[_in_focus(amount)] = Field(
                f"Total {name} of {subject}{unit}", own.tolist(), style
            )
            fields[f"rate_by_{amount}"] = Field(f"Rate by {name}", rates, view.style)
    return fields


def unit_suffix(view: View, amount: str) -> str:
    unit = view.wording.units.get(amount)
    return f" ({unit})" if unit else ""


def _in_focus(amount: str) -> str:
    return f"event_total_{amount}"


def amount_styles(view: View) -> dict[str, NumberStyle]:
    """How each amount's totals are written, in the order of `Summary.amounts`."""
    return {
        amount: _total_style(view.training.amounts[:, place])
        for place, amount in enumerate(view.tree.target.amounts)
    }


def _total_style(training_totals: np.ndarray) -> NumberStyle:
    return amount_style(min(float(abs(training_totals).sum()), _WHOLE_UNITS))


def for_holdout(fields: NamedFields) -> NamedFields:
    return {
        f"holdout_{name}": replace(
            field, heading=f"Holdout {field.heading[0].lower()}{field.heading[1:]}"
        )
        for name, field in fields.items()
    }


def as_series(fields: NamedFields) -> list[pl.Series]:
    """Each keeps its type even if it holds no value."""

    def dtype(style: NumberStyle | None) -> type[pl.DataType]:
        if style is None:
            return pl.String
        return pl.Int64 if style.python.endswith("d") else pl.Float64

    return [pl.Series(name, list(f.values), dtype(f.style)) for name, f in fields.items()]
