"""The traps of each cloud warehouse. Where it cannot be run, the test cites the vendor."""

import re
import warnings
from datetime import datetime
from decimal import Decimal
from types import SimpleNamespace

import polars as pl
import pytest

from frametree.errors import ColumnError, FrameTreeWarning, ParameterError, SourceError
from frametree.frames.columns import Column, Kind
from frametree.sql.dialects import dialect_named
from frametree.sql.reading.connections import connect
from frametree.sql.reading.schema import describe
from frametree.sql.writing import literals
from frametree.tree.splits import InSet, IsMissing, Threshold
from tests.engines import on_every_engine, only_on
from tests.random_trees import full_tree, random_tree, stump
from tests.sql.scoring import Model, load, predicted, scored
from tests.sql.test_writing import first_test, parse

INCOME = Column("income", Kind.FLOAT)
JOB = Column("job", Kind.TEXT, categorical=True)


class Recorded:
    """A connection that notes each query, and answers from a script of patterns."""

    def __init__(self, script: dict[str, tuple[list, list]]) -> None:
        self.script = script
        self.queries: list[str] = []

    def cursor(self):
        return self

    def execute(self, sql: str) -> None:
        self.queries.append(sql)
        answers = [answer for pattern, answer in self.script.items() if re.search(pattern, sql)]
        self.description, self.rows = answers[0]

    def fetchall(self):
        return self.rows

    def rollback(self):
        self.queries.append("rollback")

    def close(self):
        pass


def described(name, code, precision=None, scale=None):
    return name, code, None, None, precision, scale, True


@only_on("bigquery")
def test_a_column_named_like_its_table(engine):
    model = Model(stump(Column("income", Kind.TEXT, categorical=True), IsMissing("income")))
    engine.load(pl.DataFrame({"income": [None, "high"]}), "income")
    for select in (
        model.to_select("bigquery", "income"),
        model.to_dbt("bigquery", "income").replace("{{ ref('income') }}", "income"),
    ):
        assert {row[:2] for row in engine.execute(select)} == {(None, 1), ("high", 2)}
    with pytest.warns(FrameTreeWarning, match="'income' has the name of its table.*alias="):
        assert model.verify_sql(engine.connection, "income").mismatches == 0
        bare = model.to_sql("bigquery")
        assert model.verify_sql(engine.connection, "income", sql=bare).mismatches == 1


@only_on("bigquery")
@pytest.mark.parametrize("name", ["probes", "scored", "src", "v", "50%% off"])
def test_a_column_named_like_an_alias_or_an_escape(engine, name):
    tree = stump(Column(name, Kind.INTEGER), Threshold(name, 5, True))
    table, frame = load(engine, pl.DataFrame({name: [None, 5, 6]}))
    assert scored(engine, tree, table) == predicted(tree, frame)
    assert Model(tree).verify_sql(engine.connection).mismatches == 0
    assert engine.execute(Model(tree).to_check_query("bigquery")) == []


def test_no_name_has_percent_signs_that_a_driver_would_halve():
    """clickhouse_connect/dbapi/cursor.py and google/cloud/bigquery/dbapi/cursor.py both do."""
    model = Model(stump(Column("a%%%b", Kind.INTEGER), Threshold("a%%%b", 5, True)))
    assert "`a\\x25\\x25%b`" in model.to_sql("clickhouse")


def test_sqlalchemy_name_for_clickhouse():
    """It is in clickhouse_connect/cc_sqlalchemy/__init__.py."""
    engine = type("Engine", (), {"__module__": "sqlalchemy.engine.base"})()
    engine.dialect = SimpleNamespace(name="clickhousedb")
    assert connect(engine).dialect.name == "clickhouse"


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        ((0.0, 1.0), ["probability_0_0", "probability_1_0"]),
        (("a/b", "a.b"), ["probability_a_b", "probability_a_b_2"]),
        (("é 5%", '(!"$*,;?@[\\]^`{}~)'), ["probability_é 5%", "probability_" + "_" * 18]),
    ],
)
def test_bigquery_output_names_are_legal(labels, names):
    """See "Flexible column names" in cloud.google.com/bigquery/docs/schemas."""
    model = Model(stump(INCOME, Threshold("income", 1.0, True), labels))
    assert parse(model.to_select("bigquery", "t"), "bigquery").named_selects[-2:] == names
    connection = Recorded({"": ([], [])})
    model.verify_sql(connection, dialect="bigquery")
    assert parse(connection.queries[0], "bigquery").named_selects[-2:] == names


@on_every_engine
@pytest.mark.parametrize(
    "labels", [("Yes", "yes"), ("é" * 200 + "a", "é" * 200 + "b")], ids=["case", "length"]
)
def test_classes_whose_names_the_engine_would_confuse(engine, labels):
    tree = stump(INCOME, Threshold("income", 1.0, True), labels)
    table, frame = load(engine, pl.DataFrame({"income": [0.0, 2.0]}))
    assert scored(engine, tree, table) == predicted(tree, frame)
    assert engine.execute(Model(tree).to_check_query(engine.name)) == []


def test_bigquery_is_asked_only_about_the_columns_used():
    """It bills each column named, whatever the LIMIT (its page "Estimate and control costs")."""
    connection = Recorded({"LIMIT 0": ([described("income", "FLOAT")], []), "": ([], [])})
    Model(stump(INCOME, Threshold("income", 1.0, True))).verify_sql(
        connection, "t", dialect="bigquery"
    )
    assert connection.queries[0] == "SELECT src.`income` FROM `t` AS src LIMIT 0"
    assert not any("*" in query for query in connection.queries)


@only_on("bigquery")
def test_a_missing_bigquery_column_is_named(engine):
    table = engine.load(pl.DataFrame({"incomes": [1.0]}))
    with pytest.raises(ColumnError, match="Did you mean 'incomes'"):
        Model(stump(INCOME, Threshold("income", 1.0, True))).verify_sql(engine.connection, table)


def test_bigquery_rows_are_one_array():
    assert "UNION" not in Model(random_tree(0, depth=6)).to_check_query("bigquery")


@pytest.mark.parametrize(("dialect", "most"), [("athena", 262_144), ("bigquery", 1_024_000)])
def test_the_check_query_stays_within_the_limit(dialect, most):
    """The limits are in Athena's "Service Quotas" and BigQuery's "Quotas and limits"."""

    def listing_jobs(count):
        return Model(stump(JOB, InSet("job", frozenset(f"{n:0500}" for n in range(count)), True)))

    with pytest.warns(FrameTreeWarning, match=r"holds only [\d,]+ of [\d,]+ made-up rows"):
        query = listing_jobs(most // 1_000).to_check_query(dialect, output="rule")
    assert 0.99 * most < len(query.encode()) <= most
    assert re.match(r"-- Scores [\d,]+ of [\d,]+ made-up rows", query)
    with pytest.raises(ParameterError, match=r"no room.*verify_sql"):
        listing_jobs(most // 1_000).to_check_query(dialect)
    with warnings.catch_warnings(action="error"):
        listing_jobs(most // 1_000).to_check_query("duckdb")


def test_redshift_chr_is_used_only_for_ascii():
    """It gives NULL for anything else (r_CHR in its developer guide)."""
    test = first_test(JOB, InSet("job", frozenset({"a\xa0b\n"}), False), "redshift")
    assert test == "\"job\" || '|' = ('a\xa0b' || chr(10) || '|')"


@only_on("duckdb", "sqlite", "postgres", "clickhouse")
@pytest.mark.parametrize(
    ("column", "split", "writer", "fault"),
    [
        (
            JOB,
            InSet("job", frozenset({"a\xa0b"}), False),
            "_inside_quotes",
            lambda text, _: text.upper(),
        ),
        (INCOME, Threshold("income", 0.25, False), "_float_digits", lambda *_: "0.26"),
        (Column("d", Kind.DATE), Threshold("d", 9, False), "format_cut", lambda *_: "1970-01-20"),
    ],
    ids=["text", "float", "date"],
)
def test_a_fault_in_the_literals_is_not_shared_by_the_probes(
    engine, monkeypatch, column, split, writer, fault
):
    monkeypatch.setattr(literals, writer, fault)
    model = Model(stump(column, split))
    assert model.verify_sql(engine.connection, output="rule").mismatches > 0
    assert engine.execute(model.to_check_query(engine.name, output="rule"))


@pytest.mark.parametrize(
    ("microseconds", "operand"),
    [(3_000, "CAST(CONVERT(VARCHAR(40), [t], 121) AS DATETIME2)"), (10_000, "[t]"), (0, "[t]")],
)
def test_sql_server_datetime_is_compared_as_it_is_shown(microseconds, operand):
    """As DATETIME2, its .003 is .0033333 ("datetime (Transact-SQL)" in Microsoft's sql-docs)."""
    test = first_test(
        Column("t", Kind.DATETIME, 6), Threshold("t", microseconds, False), "sqlserver"
    )
    assert test.startswith(f"{operand} <= CAST('1970-01-01 00:00:00")


@only_on("trino")
@pytest.mark.parametrize(("depth", "flat"), [(9, True), (10, False)])
def test_a_tree_too_large_for_trino_to_compile_in_one_piece(engine, depth, flat):
    tree, frame = full_tree(depth)
    table, frame = load(engine, frame)
    case = Model(tree).to_sql("trino", "rule", flat=flat)
    rows = engine.execute(f"SELECT {case} FROM {table} ORDER BY id")
    assert rows == [row[:1] for row in predicted(tree, frame)]


@only_on("trino")
def test_trino_mixed_zones_beside_a_column_that_its_client_cannot_read(engine):
    moments = ("05:30:00.000000001 UTC", "11:00:00 +05:30", "01:30:00 America/New_York")
    rows = ", ".join(f"(TIMESTAMP '2024-11-03 {moment}', DATE '-0001-01-01')" for moment in moments)
    engine.execute(f"CREATE OR REPLACE VIEW zones AS SELECT * FROM (VALUES {rows}) AS v (t, old)")
    with pytest.raises(SourceError):
        connect(engine.connection).fetch("SELECT old FROM zones")
    cut = 1_730_611_800 * 10**9
    model = Model(stump(Column("t", Kind.DATETIME, 9, zoned=True), Threshold("t", cut, False)))
    result = model.verify_sql(engine.connection, "zones")
    assert (result.rows, result.mismatches, result.notes) == (3, 0, ())


EXPECTED = [
    Column("a", Kind.INTEGER),
    Column("b", Kind.DECIMAL, 2),
    Column("c", Kind.FLOAT, float32=True),
    Column("d", Kind.DATETIME, 6),
]


@pytest.mark.parametrize(
    ("dialect", "types"),
    [
        # pyathena/result_set.py
        ("athena", [("bigint", 19, 0), ("decimal", 9, 2), ("float", 17, 0), ("timestamp", 3, 0)]),
        # pyodbc's Cursor.description
        ("redshift", [(int, 19, 0), (Decimal, 9, 2), (float, 24, 0), (datetime, 26, 6)]),
        # psycopg2's, with the numbers in pg_type
        ("redshift", [(20,), (1700, 9, 2), (700,), (1114,)]),
    ],
)
def test_types_come_from_the_cursor_and_no_row_is_read(dialect, types):
    description = [described(name, *entry) for name, entry in zip("abcd", types, strict=True)]
    connection = Recorded({"LIMIT 0$": (description, [])})
    assert list(describe(connect(connection, dialect), '"t"').columns.values()) == EXPECTED


def test_snowflake_types_and_upper_case_names():
    """The codes are those of snowflake/connector/constants.py."""
    description = [described("A", 0, 38, 0), described("B", 0, 9, 2), described("d", 7, 0, 9)]
    schema = describe(connect(Recorded({"LIMIT 0$": (description, [])}), "snowflake"), '"T"')
    assert [schema.column(name) for name in "abd"] == [
        Column("A", Kind.INTEGER),
        Column("B", Kind.DECIMAL, 2),
        Column("d", Kind.DATETIME, 9, zoned=True),
    ]


def test_sql_server_types_come_from_its_catalog():
    """The layout is that of sp_describe_first_result_set in Microsoft's sql-docs."""
    types = ["bigint", "numeric(9,2)", "real", "datetime2(6)", "geography"]
    rows = [
        (False, 1, name, True, 0, type_name) for name, type_name in zip("abcde", types, strict=True)
    ]
    connection = Recorded({r"N'SELECT \* FROM \[it''s\]'": ([described("x", 1)] * 6, rows)})
    schema = describe(connect(connection, "sqlserver"), "[it's]")
    assert list(schema.columns.values()) == EXPECTED
    assert schema.unsupported == {"e": "geography"}


@pytest.mark.parametrize(
    ("dialect", "answer", "is_ours"),
    [
        ("sqlserver", 0, True),
        ("sqlserver", 1, False),
        ("snowflake", None, True),
        ("snowflake", "17", False),
    ],
)
def test_only_a_transaction_of_our_own_is_rolled_back(dialect, answer, is_ours):
    """@@TRANCOUNT is 0, and CURRENT_TRANSACTION() is NULL, outside one."""
    connection = Recorded({"TRAN": ([described("n", 1)], [(answer,)]), "": ([], [])})
    connect(connection, dialect).fetch("SELECT 1")
    assert connection.queries[0] == dialect_named(dialect).transaction_test
    assert connection.queries[1:] == ["SELECT 1", *["rollback"] * is_ours]
