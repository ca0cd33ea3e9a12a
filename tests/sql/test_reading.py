"""A table's column types and values come back from an engine as they went in."""

from collections import Counter

import polars as pl
import pytest

from frametree.errors import ColumnTypeError
from frametree.frames.columns import Column, Kind, describe_dtype
from frametree.sql.reading.connections import connect
from frametree.sql.reading.fetching import as_series, decode, decode_all, fetch_expression
from frametree.sql.reading.schema import describe
from frametree.sql.writing.conditions import at_most, exact_text, is_missing
from frametree.sql.writing.names import identifier
from tests.engines import on_every_engine, only_on
from tests.random_trees import TEXTS, random_rows
from tests.sql.scoring import load


@on_every_engine
def test_kinds_and_values_of_every_column(engine):
    table, frame = load(engine, random_rows(seed=1, rows=300))
    connection = connect(engine.connection)
    schema = describe(connection, identifier(table, engine.dialect))
    # Trino keeps every name in lower case.
    assert schema.names == tuple(map(str.lower if engine.name == "trino" else str, frame.columns))
    columns = []
    for name, dtype in frame.schema.items():
        given, found = describe_dtype(name, dtype), schema.column(name)
        if engine.name == "bigquery" and given.kind is Kind.DECIMAL and given.scale > 9:
            # No frame can hold the 38 places of a BIGNUMERIC.
            given = describe_dtype(name, pl.Float64())
            frame = frame.with_columns(pl.col(name).cast(pl.String).cast(pl.Float64))
        assert (found.kind, found.float32) == (given.kind, given.float32), name
        columns.append(schema.read_as(name, given))
        assert columns[-1].zoned == given.zoned, name
    items = [
        f"{fetch_expression(identifier(c.name, engine.dialect), c, engine.dialect)} AS f{at}"
        for at, c in enumerate(columns)
    ]
    rows = connection.fetch(f"SELECT {', '.join(items)} FROM {table} ORDER BY id")
    for values, column, given in zip(zip(*rows, strict=True), columns, frame, strict=True):
        found = as_series(decode_all(values, column), column)
        expected = given.fill_nan(None) if given.dtype.is_float() else given
        assert found.to_physical().equals(expected.cast(found.dtype).to_physical()), column.name


@on_every_engine
def test_a_subquery_is_described(engine):
    table = engine.load(pl.DataFrame({"a": [1], "b": ["x"]}))
    schema = describe(connect(engine.connection), f"(SELECT b, a + 1 AS c FROM {table}) AS t")
    assert {name: c.kind for name, c in schema.columns.items()} == {"b": "text", "c": "integer"}


@pytest.mark.parametrize(
    ("engine", "value", "type_name"),
    [
        ("duckdb", "[1]", r"INTEGER\[\]"),
        ("sqlite", "x'00'", "blob"),
        ("postgres", "INTERVAL '1 day'", "interval"),
        ("mysql", "JSON_ARRAY(1)", "JSON"),
        ("clickhouse", "[1]", "Array"),
        ("spark", "array(1)", "array"),
        ("trino", "ARRAY[1]", "array"),
        ("bigquery", "b'a'", "BYTES"),
    ],
    indirect=["engine"],
)
def test_an_unsupported_type_is_an_error_only_when_used(engine, value, type_name):
    schema = describe(connect(engine.connection), f"(SELECT 1 AS a, {value} AS b) AS t")
    assert schema.column("a").kind is Kind.INTEGER
    with pytest.raises(ColumnTypeError, match=f"'b' has type {type_name}"):
        schema.column("b")


@only_on("duckdb", "postgres")
def test_infinite_dates_lie_beyond_all_others(engine):
    column = Column("d", Kind.DATE)
    texts = ("-infinity", "0001-01-01", "9999-12-31", "infinity")
    items = [fetch_expression(f"DATE '{text}'", column, engine.dialect) for text in texts]
    (row,) = connect(engine.connection).fetch(f"SELECT {', '.join(items)}")
    assert [decode(value, column) for value in row] == [1 - 2**31, -719_162, 2_932_896, 2**31 - 1]


@on_every_engine
def test_groups_of_exact_text(engine):
    table = engine.load(pl.DataFrame({"x": [*TEXTS, *TEXTS[:5], None]}))
    groups = f"(SELECT {exact_text('x', engine.dialect)} AS g FROM {table}) AS t"
    rows = connect(engine.connection).fetch(f"SELECT g, count(*) AS n FROM {groups} GROUP BY g")
    assert dict(rows) == Counter([*TEXTS, *TEXTS[:5], None])


def test_counting_with_the_single_tests(engine):
    table = engine.load(pl.DataFrame({"x": [0.3, 0.1 + 0.2, float("nan"), None]}))
    column = Column("x", Kind.FLOAT)
    tests = (is_missing("x", column, engine.dialect), at_most("x", 0.3, column, engine.dialect))
    # Not in WHERE, which Spark 4.1 answers from Parquet statistics that a NaN has spoilt.
    counts = ", ".join(f"count(CASE WHEN {test} THEN 1 END)" for test in tests)
    assert engine.execute(f"SELECT {counts} FROM {table}") == [(2, 1)]
