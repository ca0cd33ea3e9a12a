"""What adds up over groups of rows, as columns for any table: events, exposure and amounts."""

from dataclasses import replace

import numpy as np

from frametree.reports.formats.fields import COUNT, Field
from frametree.reports.rules.figures import Figures, Indices, pick
from frametree.reports.rules.view import View

# Each field is keyed by its column's name in a frame.
NamedFields = dict[str, Field]


def total_fields(view: View, figures: Figures, focus: Indices) -> NamedFields:
    """The count behind each group's rate. A mean has none."""
    if not view.classes:
        return {}
    counts = np.round(np.nan_to_num(figures.means) * figures.rows[:, None]).astype(np.int64)
    return {"events": Field("Events", pick(counts, focus).tolist(), COUNT)}


def for_holdout(fields: NamedFields) -> NamedFields:
    return {
        f"holdout_{name}": replace(
            field, heading=f"Holdout {field.heading[0].lower()}{field.heading[1:]}"
        )
        for name, field in fields.items()
    }
