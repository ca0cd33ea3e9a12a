"""How engines differ in counting. In a template, `{x}` is an expression."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Final

from frametree.errors import SourceError, listing
from frametree.frames.columns import Column, Kind
from frametree.sql import dialects
from frametree.sql.dialects import Dialect


class Spread(Enum):
    """How one scan serves a group-by for each column."""

    GROUPING_SETS = auto()
    UNNEST = auto()  # Each row becomes one row for each column.
    EXPLODE = auto()  # Likewise, and only then are most keys worked out.
    UNION = auto()  # The keys are worked out once, and each column is grouped in turn.
    CROSS_JOIN = auto()  # Each row is paired with the number of each column.


@dataclass(frozen=True, slots=True)
class Engine:
    dialect: Dialect
    spread: Spread
    # A moment as a double that counts seconds. It may be rough, but must keep their order.
    date: str
    datetime: str
    zoned: str
    time: str
    as_text: str = "CAST({x} AS TEXT)"
    whole: str = "CAST(FLOOR({x}) AS INTEGER)"  # Of a small double that is not negative.
    search: str | None = None  # How many of the sorted doubles `{edges}` are at most `{x}`.
    array: str = "ARRAY[{x}]"
    distinct: str = "COUNT(DISTINCT {x})"
    # Ends a subquery whose expressions would otherwise be copied to each place that uses them.
    fence: str = ""
    kept: str = ""  # Makes a WITH clause run once.
    zoned_as_seconds: bool = False  # A subquery would pass it through local time, which repeats.
    types_need_a_scan: bool = False
    most_keys: int = 100  # In one query.

    def seconds(self, moment: Column) -> str:
        """The template that makes a double of a date, datetime or time."""
        if moment.zoned:
            return self.zoned
        return {Kind.DATE: self.date, Kind.DATETIME: self.datetime, Kind.TIME: self.time}[
            moment.kind
        ]

    @property
    def longest_part(self) -> int:
        """Bytes. A query has three parts that may be long: its keys, its regions and the rest."""
        return self.dialect.query_bytes // 3

    @property
    def most_extents(self) -> int:
        """Columns in one query. An extent is shorter than a key, and needs no group-by."""
        return 2 * self.most_keys


_DUCKDB_EPOCH: Final = (  # Its infinite moments have no epoch.
    "COALESCE(epoch({x}), CASE WHEN {x} > 'epoch' THEN 1e308 WHEN {x} < 'epoch' THEN -1e308 END)"
)
_POSTGRES_EPOCH: Final = "date_part('epoch', {x})"
_SQLITE_EPOCH: Final = "(julianday({x}) - 2440587.5) * 86400"
_MYSQL_EPOCH: Final = "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', {x}) / 1e6"
_MYSQL: Final = Engine(
    dialects.MYSQL,
    Spread.UNION,
    date=_MYSQL_EPOCH,
    datetime=_MYSQL_EPOCH,
    zoned="UNIX_TIMESTAMP({x}) * 1e0",
    time="TIME_TO_SEC({x}) * 1e0",
    as_text=dialects.MYSQL.exact_text,
    whole="CAST(FLOOR({x}) AS SIGNED)",
    fence=" LIMIT 18446744073709551615",
    zoned_as_seconds=True,
)
_ENGINES: Final = (
    Engine(
        dialects.DUCKDB,
        Spread.GROUPING_SETS,
        date=_DUCKDB_EPOCH,
        datetime=_DUCKDB_EPOCH,
        zoned=_DUCKDB_EPOCH,
        time="epoch({x})",
    ),
    Engine(
        dialects.POSTGRES,
        Spread.UNNEST,  # Its grouping sets sort the table for each column, in one process.
        date=_POSTGRES_EPOCH,
        datetime=_POSTGRES_EPOCH,
        zoned=_POSTGRES_EPOCH,
        time=_POSTGRES_EPOCH,
        search="width_bucket({x}, '{{{edges}}}'::FLOAT8[])",
        fence=" OFFSET 0",
    ),
    Engine(
        dialects.SQLITE,
        Spread.UNION,
        date=_SQLITE_EPOCH.format(x="date({x})"),
        datetime=_SQLITE_EPOCH,
        zoned=_SQLITE_EPOCH,
        time="(julianday({x}) - 2451544.5) * 86400",
        whole="CAST({x} AS INTEGER)",
        fence=" LIMIT -1 OFFSET 0",
        kept="MATERIALIZED ",
        types_need_a_scan=True,
    ),
    _MYSQL,
    replace(
        _MYSQL,
        dialect=dialects.MARIADB,
        spread=Spread.CROSS_JOIN,  # It runs a WITH clause again wherever it is named.
        as_text=dialects.MARIADB.exact_text,
    ),
    Engine(
        dialects.TRINO,
        Spread.GROUPING_SETS,
        date="date_diff('day', DATE '1970-01-01', {x}) * 86400e0",
        datetime="to_unixtime(with_timezone({x}, 'UTC'))",
        zoned="to_unixtime({x})",
        time="(hour({x}) * 3600 + minute({x}) * 60 + second({x})) + millisecond({x}) / 1e3",
        as_text="CAST({x} AS VARCHAR)",
        most_keys=50,
    ),
    Engine(
        dialects.CLICKHOUSE,
        Spread.GROUPING_SETS,
        date="toFloat64(toInt32({x})) * 86400",
        datetime="toFloat64({x})",
        zoned="toFloat64({x})",
        time="toFloat64({x})",
        as_text="toString({x})",
        whole="toInt32({x})",
        most_keys=50,
    ),
    Engine(
        dialects.SPARK,
        Spread.EXPLODE,
        date="unix_date({x}) * 86400e0",
        datetime="timestampdiff(MICROSECOND, TIMESTAMP_NTZ '1970-01-01 00:00:00', {x}) / 1e6",
        zoned="unix_micros({x}) / 1e6",
        time="time_diff('MICROSECOND', TIME '00:00:00', {x}) / 1e6",
        as_text="CAST({x} AS STRING)",
        whole="CAST({x} AS INT)",
        array="array({x})",
        distinct="size(collect_set({x}))",
    ),
)


def fence_for(dialect: Dialect) -> str:
    """The engine's fence, which a dialect that cannot count in place does without."""
    return next((engine.fence for engine in _ENGINES if engine.dialect == dialect), "")


def types_need_a_scan(dialect: Dialect) -> bool:
    return any(engine.types_need_a_scan for engine in _ENGINES if engine.dialect == dialect)


def engine_for(dialect: Dialect) -> Engine:
    for engine in _ENGINES:
        if engine.dialect == dialect:
            return engine
    raise SourceError(
        f"Rows cannot be counted inside {dialect.name}, only inside "
        f"{listing(engine.dialect.name for engine in _ENGINES)}. Set max_samples= to choose the "
        "splits on a sample that is fetched from it. Or fetch a GROUP BY of the columns and the "
        "target as a frame, and pass its count as frequency=."
    )
