"""The survey's one policy. A source gathers facts about its rows; what follows is decided here."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Final, Protocol

from frametree.counting import role_checks
from frametree.counting.bins import Bins
from frametree.counting.categories import CategoryFacts, category_bins
from frametree.counting.plan import Plan
from frametree.counting.role_checks import RoleFacts
from frametree.counting.source import Survey
from frametree.counting.wild_values import Extremes, Fences, fences_for
from frametree.errors import warn
from frametree.frames.columns import Column, Kind
from frametree.targets.sums import SumLayout
from frametree.tree.splits import InSet

# What libraries, exports and people call a row's number, once words are joined by "_".
_ROW_NUMBER_NAME: Final = re.compile(
    r"(.*_)?(id|uid|pk)|id_.*|(.*_)?row_?(names?|id|no|nr|num|number|index)?"
    r"|(.*_)?(user|cust|customer|client|member|account|acct|loan|case|order|policy|record|serial)"
    r"_?(id|no|nr|num|number|key)"
    r"|level_0|index_level_0|unnamed_\d+"
)
_MAYBE_A_MEASURE: Final = ("index", "idx", "obs", "")  # These number rows only as whole numbers.
_FEWEST_NUMBERED_ROWS: Final = 10  # In fewer, any column's values may all differ by chance.


class TargetFacts(Protocol):
    """What is asked about a numeric target only if it may hold wild values."""

    def extremes(self, count: int) -> Extremes: ...

    def total_within(self, fences: Fences) -> float:
        """The total once every value is pulled in to the fences."""


class ColumnFacts(Protocol):
    """Of the kept rows, each counted as often as its frequency says."""

    def missing_rows(self) -> int: ...

    def categories(self) -> CategoryFacts:
        """Asked only of a categorical column."""

    def is_all_distinct(self) -> bool:
        """Whether every stored row has a value of its own. Asked only if `may_number_rows`."""


@dataclass(frozen=True)
class TargetReading:
    """How each row's target and weight are to be read."""

    layout: SumLayout
    weight_unit: float | None  # What the sample weights are divided by. None: they are all alike.
    centre: float = 0.0
    fences: Fences | None = None


def read_target(facts: RoleFacts, more: TargetFacts, plan: Plan) -> TargetReading:
    """Refuse unusable roles, and settle the classes or the centre."""
    roles = plan.roles
    assert roles.target is not None
    family = plan.family if plan.tree is None else plan.tree.target.family
    role_checks.check_rows(facts, roles)
    role_checks.check_target_present(facts, roles.target)
    role_checks.check_target_size(facts, roles.target, family)
    layout = role_checks.sum_layout(facts, roles, family)
    weight_unit = facts.heaviest if facts.has_uneven_weights else None
    if not layout.has_deviations:
        return TargetReading(layout, weight_unit)
    if plan.tames_wild_values and (fences := fences_for(facts, more.extremes)):
        return TargetReading(layout, weight_unit, more.total_within(fences) / facts.rows, fences)
    return TargetReading(layout, weight_unit, facts.mean)


def is_binned_by_size(column: Column, plan: Plan) -> bool:
    """Whether the column's bins depend on how its values are spread."""
    return not column.categorical and column.name not in plan.cuts


def may_number_rows(column: Column, plan: Plan) -> bool:
    """Whether the column is to be left out if its values all differ."""
    is_whole = column.kind in (Kind.INTEGER, Kind.DECIMAL) and not column.scale
    # SAS and SPSS files hold every number as a float.
    if not (is_whole or column.kind is Kind.FLOAT) or column.name in plan.insisted_on:
        return False
    if plan.tree is not None and any(used.name == column.name for used in plan.tree.used_columns):
        return False
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W_]+", column.name)
    name = "_".join(words).lower()
    is_named_so = bool(_ROW_NUMBER_NAME.fullmatch(name)) or (is_whole and name in _MAYBE_A_MEASURE)
    return is_named_so and is_binned_by_size(column, plan)


def settled_bins(column: Column, facts: ColumnFacts, rows: RoleFacts, plan: Plan) -> Bins | None:
    """A column's bins, or None if the source is to share its values out among bins by size."""
    if plan.trained(column.name) and facts.missing_rows() == rows.rows:
        return Bins.uncut(column)
    if column.categorical:
        column = replace(column, missing_rows=facts.missing_rows())
        return category_bins(column, facts.categories(), rows.rows, plan)
    if column.name in plan.cuts:
        column = replace(column, missing_rows=facts.missing_rows())
        return Bins.of_cuts(column, plan.cuts[column.name])
    has_enough_rows = rows.kept_rows >= _FEWEST_NUMBERED_ROWS
    if has_enough_rows and may_number_rows(column, plan) and facts.is_all_distinct():
        warning = (
            f"Column {column.name!r} numbers the rows, so it is left out: a rule on it would say "
            "only how the table was sorted. To learn from it, name it in features=."
        )
        return replace(Bins.uncut(column), warning=warning)
    return None


def finish_survey(bins: Sequence[Bins], target: TargetReading) -> Survey:
    """The warnings wait until now, so that they come in order and from the caller's thread."""
    for own in bins:
        if own.warning:
            warn(own.warning)
    return Survey(tuple(bins), target.layout, target.centre, target.fences)


def tested_columns(survey: Survey, plan: Plan) -> dict[str, Column]:
    """Each column as splits know it, with every category that one might name."""
    columns = {bins.column.name: bins.column for bins in survey.bins}
    if plan.tree is None:
        return columns
    named = {name: set(column.levels) for name, column in columns.items()}
    for _, split in plan.tree.branches():
        if isinstance(split, InSet):
            named.setdefault(split.column, set()).update(split.levels)
    for name in [*columns, *plan.routing_only]:
        if trained := plan.trained(name):
            levels = named.get(name, set()).union(trained.levels)
            columns[name] = replace(trained, levels=tuple(sorted(levels)))
    return columns
