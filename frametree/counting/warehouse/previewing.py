"""The first queries of a fit, with made-up figures in place of those that a scan would find."""

import math
from typing import Final

import numpy as np

from frametree.counting.bins import Bins
from frametree.counting.measuring import EVERYTHING
from frametree.counting.paths import SplitPath
from frametree.counting.plan import Plan
from frametree.counting.preview import Preview, most_scans_for_fences
from frametree.counting.surveying import TargetReading
from frametree.counting.warehouse.codes import Coding, value_key
from frametree.counting.warehouse.columns import SqlColumn
from frametree.counting.warehouse.grouping import Key
from frametree.counting.warehouse.quantiles import KnotBins
from frametree.counting.warehouse.relation import Relation
from frametree.counting.warehouse.routing import Router
from frametree.counting.warehouse.survey_queries import Extent, SurveyQueries
from frametree.frames.columns import Kind
from frametree.targets.families import Classes

_MADE_UP_GREATEST: Final = 1_000.0
_MADE_UP_BINS: Final = KnotBins([0.0, _MADE_UP_GREATEST], [1, 11])


def preview(relation: Relation, plan: Plan) -> Preview:
    engine = relation.engine
    survey = SurveyQueries(relation, plan)
    extents = list(survey.extents())
    many_valued = Extent(0, 0.0, _MADE_UP_GREATEST, plan.most_values + 1)
    made_up = dict.fromkeys(survey.surveyed, many_valued)
    queries = {"Each column's extent": extents[0].sql}
    if values := next(survey.values(made_up), None):
        queries["Each column's values or histogram, with made-up extents"] = values.sql
    queries["The counts of one level, with made-up bins and classes"] = _counting_query(survey)

    def scans_for(keys: int) -> int:
        return math.ceil(keys / engine.most_keys)

    columns = len(relation.features)
    # A column may be counted both by value and on a grid. The one more is the target.
    scans = len(extents) + scans_for(2 * columns + 1) + most_scans_for_fences(plan)
    if engine.types_need_a_scan:
        scans += 1
    if relation.roles.groups is not None:
        scans += len(list(survey.groups(made_up))) + scans_for(columns + 1)
    return Preview(scans, scans_for(columns), queries)


def _counting_query(survey: SurveyQueries) -> str:
    relation, plan = survey.relation, survey.plan

    def key(held: SqlColumn) -> Key:
        column = held.column
        if column.name in plan.cuts:
            return Coding.of(held, Bins.of_cuts(column, plan.cuts[column.name])).key
        if survey.is_binned_by_size(held) and column.kind is not Kind.BOOLEAN:
            return _MADE_UP_BINS.key(held)
        return value_key(held, 0)

    family = plan.family
    if labels := relation.roles.labels:
        family = Classes(("a", "b") if labels.column.kind is Kind.TEXT else (0, 1))
    layout = family.sum_layout(weighted=relation.roles.weight() is not None)
    router = Router(relation, TargetReading(layout, weight_unit=1.0), relation.columns)
    keys = [key(held) for held in relation.features.values()][: relation.engine.most_keys]
    return router.grouping(router.routed([SplitPath(EVERYTHING)], np.zeros(1)), keys, 1).query()
