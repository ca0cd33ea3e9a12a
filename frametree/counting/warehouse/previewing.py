"""The first queries of a fit, with made-up figures in place of those that a scan would find."""

import math

import numpy as np

from frametree.counting.bins import Bins
from frametree.counting.measuring import EVERYTHING
from frametree.counting.paths import Path
from frametree.counting.plan import Plan
from frametree.counting.preview import Preview
from frametree.counting.warehouse.fields import Field
from frametree.counting.warehouse.grouping import Key
from frametree.counting.warehouse.ramps import Ramps
from frametree.counting.warehouse.relation import Relation, Router
from frametree.counting.warehouse.slots import Slotting, value_key
from frametree.counting.warehouse.survey_queries import Extent, SurveyQueries
from frametree.frames.columns import Kind
from frametree.tree.target import Label


def preview(relation: Relation, plan: Plan) -> Preview:
    engine, survey = relation.engine, SurveyQueries(relation, plan)
    extents = [query for _, query in survey.extents()]
    many_valued = Extent(0, 0.0, 1_000.0, plan.most_values + 1)
    *_, values = next(survey.values(dict.fromkeys(relation.fields, many_valued)))
    # A column may be counted both by value and on a grid.
    value_scans = math.ceil((2 * len(relation.features) + 1) / engine.most_keys)
    return Preview(
        engine.types_need_a_scan + len(extents) + value_scans,
        math.ceil(len(relation.features) / engine.most_keys),
        {
            "Each column's extent": extents[0],
            "Each column's values or histogram, with made-up extents": values,
            "The counts of one level, with made-up bins and classes": _tally(survey),
        },
    )


def _tally(survey: SurveyQueries) -> str:
    relation, plan = survey.relation, survey.plan

    def key(field: Field) -> Key:
        if (name := field.column.name) in plan.cuts:
            return Slotting.of(field, Bins.of_cuts(field.column, plan.cuts[name])).key
        if survey.is_ranged(field) and field.column.kind is not Kind.BOOLEAN:
            return Ramps([0.0, 1_000.0], [1, 11]).key(field)
        return value_key(field, 0)

    is_text = relation.target is not None and relation.target.column.kind is Kind.TEXT
    classes: tuple[Label, ...] = () if plan.numeric else ("a", "b") if is_text else (0, 1)
    outcome = plan.layout(classes, plan.weight is not None)
    numbers = {label: at for at, label in enumerate(classes)}
    router = Router(relation, outcome, numbers, 1.0, relation.columns)
    keys = [key(field) for field in relation.features.values()][: relation.engine.most_keys]
    return router.grouping(router.routed([Path(EVERYTHING)], np.zeros(1)), keys, 1).query()
