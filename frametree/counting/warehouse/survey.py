"""Running the survey's queries, and handing their answers to its policy as facts."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from frametree.counting import role_checks, surveying
from frametree.counting.bins import Bins, as_ticks
from frametree.counting.categories import CategoryFacts
from frametree.counting.design_effects import design_effects
from frametree.counting.plan import Plan
from frametree.counting.role_checks import RoleFacts
from frametree.counting.source import changed_between_scans
from frametree.counting.warehouse.codes import Coding
from frametree.counting.warehouse.columns import SqlColumn
from frametree.counting.warehouse.counted import CountedRows
from frametree.counting.warehouse.grouping import KeyAnswers
from frametree.counting.warehouse.groups import group_moments
from frametree.counting.warehouse.phrases import Scan, select
from frametree.counting.warehouse.quantiles import KnotBins, LogGrid
from frametree.counting.warehouse.relation import Relation
from frametree.counting.warehouse.routing import Router, pulled_in
from frametree.counting.warehouse.survey_queries import Extent, Question, SurveyQueries, ValuesQuery
from frametree.counting.wild_values import Extremes, Fences
from frametree.frames.columns import Kind, Level
from frametree.sql.reading.fetching import as_series


def survey_table(relation: Relation, plan: Plan, scan: Scan) -> CountedRows:
    queries = SurveyQueries(relation, plan)
    facts, extents = _read_extents(queries, scan)
    role_checks.check_rows(facts, plan.roles)  # Before any more is spent on scans.
    answers = _read_values([*queries.values(extents), *queries.groups(extents)], facts, scan)
    if labels := relation.roles.labels:
        classes = _by_value(labels, answers[labels, "values"])
        facts = replace(facts, labels=frozenset(map(relation.roles.as_label, classes)))
    reading = surveying.read_target(facts, _TargetFacts(queries, scan), plan)
    codings = [
        _coding(_ColumnFacts(column, extents[column], answers, facts), queries)
        for column in relation.features.values()
    ]
    survey = surveying.finish_survey([coding.bins for coding in codings], reading)
    tested = surveying.tested_columns(survey, plan)
    router = Router(relation, reading, tested, facts)
    if relation.roles.groups is not None:
        survey = replace(survey, grouping=design_effects(group_moments(router, codings, scan)))
    return CountedRows(survey, router, codings, scan, facts.rows, plan.exact)


def _read_extents(queries: SurveyQueries, scan: Scan) -> tuple[RoleFacts, dict[SqlColumn, Extent]]:
    all_facts = []
    extents: dict[SqlColumn, Extent] = {}
    for query in queries.extents():
        (row,) = scan(query.sql, "survey")
        answer = dict(zip(query.names, row, strict=True))
        all_facts.append(queries.relation.roles.facts(answer))
        extents |= {column: Extent.of(column, answer) for column in query.columns}
    if len({facts.rows for facts in all_facts}) > 1:
        raise changed_between_scans()
    return all_facts[0], extents


def _read_values(
    queries: Iterable[ValuesQuery], facts: RoleFacts, scan: Scan
) -> dict[Question, KeyAnswers]:
    found: dict[Question, KeyAnswers] = {}
    for query in queries:
        whole, *by_key = query.grouping.read(scan(query.sql, "values"))
        if whole.sums.sum() != facts.rows:
            raise changed_between_scans()
        found |= dict(zip(query.questions, by_key, strict=True))
    return found


def _by_value(
    column: SqlColumn, answers: KeyAnswers, figures: np.ndarray | None = None
) -> Counter[Level]:
    """The rows, or else the `figures`, of each value. An engine may spell one value many ways."""
    figures = answers.sums[0] if figures is None else figures
    totals = Counter[Level]()
    for fetched, figure in zip(answers.values.tolist(), figures.tolist(), strict=True):
        if (value := column.read(fetched)) is not None:
            totals[value] += int(figure)
    return totals


@dataclass(frozen=True, eq=False)
class _TargetFacts:
    queries: SurveyQueries
    scan: Scan

    def extremes(self, count: int) -> Extremes:
        answer = self.scan(self.queries.extremes(count), "extreme targets")
        ends, values, frequencies = np.array(answer, float).T
        lowest = Extremes.of(values[ends < 0], frequencies[ends < 0], count).lowest
        highest = Extremes.of(values[ends > 0], frequencies[ends > 0], count).highest
        return Extremes(count, lowest, highest)

    def total_within(self, fences: Fences) -> float:
        relation = self.queries.relation
        roles = relation.roles
        total = f"SUM({roles.counted(pulled_in(roles.rate, fences, roles.dialect))}) AS total"
        ((answer,),) = self.scan(select([total], relation.kept_rows), "extreme targets")
        return float(answer)


@dataclass(frozen=True, eq=False)
class _ColumnFacts:
    column: SqlColumn
    extent: Extent
    answers: dict[Question, KeyAnswers]
    roles: RoleFacts

    def missing_rows(self) -> int:
        return self.extent.missing

    def categories(self) -> CategoryFacts:
        column = self.column
        rows = _by_value(column, self.answers[column, "values"])
        counts = {
            "value": as_series(list(rows), column.column),
            "rows": pl.Series(list(rows.values()), dtype=pl.Int64),
        }
        if answers := self.answers.get((column, "groups")):
            groups = _by_value(column, answers, answers.strata)
            counts["groups"] = pl.Series([groups[value] for value in rows], dtype=pl.Int64)
        return CategoryFacts(pl.DataFrame(counts), column.column.kind is Kind.TEXT)

    def is_all_distinct(self) -> bool:
        return self.extent.distinct == self.roles.kept_rows


def _coding(facts: _ColumnFacts, queries: SurveyQueries) -> Coding:
    held, extent, plan = facts.column, facts.extent, queries.plan
    column = queries.relation.columns[held.column.name]
    if bins := surveying.settled_bins(column, facts, facts.roles, plan):
        return Coding.of(held, bins)
    column = replace(column, missing_rows=extent.missing)
    if answers := facts.answers.get((held, "values")):
        values = sorted(_by_value(held, answers))
        if len(values) <= plan.most_values:
            return Coding.of(held, Bins.of_values(column, as_ticks(values, column)))
    if not (answers := facts.answers.get((held, "buckets"))):
        raise changed_between_scans()
    is_present = ~np.isnan(answers.values)
    knots = KnotBins.fitted(
        LogGrid(extent.least, extent.greatest),
        answers.values[is_present],
        answers.sums[0, is_present],
        plan.ranges(facts.roles.rows),
    )
    return Coding(held, knots.bins(column), knots.key(held))
