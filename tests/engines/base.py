"""What the engines share: loading a frame, and running a statement."""

import itertools
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

import polars as pl
import polars.selectors as cs

from frametree.sql.dialects import dialect_named

ZONE = "America/New_York"
_NANOSECONDS = cs.datetime("ns")
_numbers = itertools.count(1)


class Engine:
    """A running engine. `connection` is what a user would pass, and commits each statement."""

    name: str  # Of its dialect.
    quote = '"'

    def __init__(self, stack: ExitStack) -> None:
        self.dialect = dialect_named(self.name)
        # Short, because the path of a unix socket is limited to about 100 bytes.
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ft")))
        self.connection = stack.enter_context(self.start())

    def start(self):
        raise NotImplementedError

    def execute(self, sql: str) -> list[tuple]:
        """Run any statement straight on the driver."""
        with closing(self.connection.cursor()) as cursor:
            cursor.execute(sql)
            return [tuple(row) for row in cursor.fetchall()] if cursor.description else []

    def holdable(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The frame as it will be once loaded, without what this engine cannot store."""
        return frame

    def load(self, frame: pl.DataFrame, name: str | None = None) -> str:
        """Put `holdable(frame)` in a table, replacing any of that name, and return its name."""
        name = name or f"table_{next(_numbers)}"
        self.create(self.quoted(name), self.holdable(frame).cast({cs.categorical(): pl.String}))
        return name

    def create(self, table: str, frame: pl.DataFrame) -> None:
        raise NotImplementedError

    def quoted(self, name: str) -> str:
        return self.quote + name.replace(self.quote, self.quote * 2) + self.quote

    def create_empty(self, table: str, frame: pl.DataFrame, types: dict, tail: str = "") -> None:
        columns = (f"{self.quoted(n)} {type_name(t, types)}" for n, t in frame.schema.items())
        self.execute(f"DROP TABLE IF EXISTS {table}")
        self.execute(f"CREATE TABLE {table} ({', '.join(columns)}) {tail}")

    def as_parquet(self, frame: pl.DataFrame) -> Path:
        """With plain names, and times of day as text."""
        path = self.folder / f"{next(_numbers)}.parquet"
        plain = frame.rename({name: f"f{at}" for at, name in enumerate(frame.columns)})
        plain.with_columns(cs.time().dt.to_string("%T%.f")).write_parquet(path)
        return path


def type_name(dtype: pl.DataType, types: dict) -> str:
    if isinstance(dtype, pl.Decimal):
        return types[pl.Decimal].format(dtype.scale)
    if isinstance(dtype, pl.Datetime):
        scale = {"ms": 3, "us": 6, "ns": 9}[dtype.time_unit]
        return types["zoned" if dtype.time_zone else pl.Datetime].format(scale)
    return types[
        pl.Int64 if dtype.is_integer() else pl.String if dtype == pl.Enum else dtype.base_type()
    ]


def in_microseconds(frame: pl.DataFrame, moments: pl.Expr = _NANOSECONDS) -> pl.DataFrame:
    return frame.with_columns(
        moments.dt.cast_time_unit("us"),
        (cs.time().to_physical() // 1000 * 1000).cast(pl.Time),
    )


def rows_with_text_moments(frame: pl.DataFrame, zoned: pl.Expr) -> list[tuple]:
    frame = frame.with_columns(
        cs.datetime(time_zone=None).dt.to_string("%F %T%.f"),
        cs.time().dt.to_string("%T%.f"),
        cs.date().cast(pl.String),
        zoned,
    )
    return frame.rows()
