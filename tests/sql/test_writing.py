"""The text of the SQL: how it reads, and that it parses where no engine can be run."""

import itertools
import re
from dataclasses import replace

import pytest
import sqlglot
from sqlglot import exp

from frametree.errors import ColumnError, ParameterError
from frametree.frames.columns import Column, Kind
from frametree.sql.dialects import DIALECTS, dialect_named
from frametree.sql.writing.literals import label_literal, literal, text_literal
from frametree.sql.writing.names import table_name
from frametree.tree.splits import InSet, Threshold
from frametree.tree.target import Target
from tests.random_trees import (
    COLUMNS,
    SAMPLES,
    TEXTS,
    deep_tree,
    full_tree,
    random_tree,
    stump,
    tree_of,
)
from tests.sql.scoring import Model

ONLY_PARSED = ("databricks", "bigquery", "snowflake", "redshift", "sqlserver")
AGE, INCOME = Column("age", Kind.INTEGER), Column("income", Kind.FLOAT)
JOB = Column("job", Kind.TEXT, categorical=True)
LOANS = Model(
    tree_of(
        [AGE, INCOME, JOB],
        [
            Threshold("income", 42000.0, True),
            *(InSet("job", frozenset({"fixed", "O'Neil"}), True), None, None),
            *(Threshold("age", 25, False), None, Threshold("income", 90000.5, True), None, None),
        ],
        Target("status", ("bad", "good")),
    )
)


def parse(sql, dialect):
    return sqlglot.parse_one(sql, read={"sqlserver": "tsql"}.get(dialect, dialect))


def nesting(sql):
    steps = ({"CASE": 1, "END": -1}[word] for word in re.findall(r"\bCASE\b|\bEND\b", sql))
    return max(itertools.accumulate(steps))


def first_test(column, split, dialect):
    return Model(stump(column, split)).to_sql(dialect).split("WHEN ")[1].split(" THEN")[0]


def test_nested_layout():
    assert LOANS.to_sql("sqlite", "rule").splitlines() == [
        "CASE",
        "  WHEN `income` > 42000 THEN",
        "    CASE",
        "      WHEN `age` <= 25 THEN 4",
        "      WHEN `income` <= 90000.5 THEN 3",
        "      ELSE 5",
        "    END",
        "  WHEN `job` IN ('O''Neil', 'fixed') OR `job` IS NULL THEN 1",
        "  ELSE 2",
        "END",
    ]


def test_flat_layout_has_one_when_for_each_rule_in_order():
    sql = LOANS.to_sql("sqlite", flat=True)
    assert re.findall(r"-- rule (\d)", sql) == list("12345")
    assert sql.count("WHEN") == 5
    assert sql.splitlines()[1:4] == [
        "  WHEN (`income` <= 42000 OR `income` IS NULL)",
        "    AND (`job` IN ('O''Neil', 'fixed') OR `job` IS NULL)",
        "    THEN 'bad'  -- rule 1",
    ]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_integers_need_no_guard_or_cast(dialect):
    test = first_test(AGE, Threshold("age", 2**53 + 1, True), dialect)
    assert re.fullmatch(r'[`"\[]age[`"\]] > 9007199254740993', test, re.IGNORECASE)


@pytest.mark.parametrize(
    ("dialect", "expected"),
    [
        ("duckdb", '"income" > 0.35 AND NOT isnan(try("income"))'),
        ("sqlite", "`income` > 0.35"),
        ("mysql", "`income` > 0.35"),
        ("clickhouse", "`income` > 0.35"),
        ("bigquery", "`income` > 0.35"),
        ("sqlserver", "[income] > 0.35"),
        ("databricks", "`income` > 0.35 AND NOT isnan(`income`)"),
        ("snowflake", '"INCOME" > 0.35 AND "INCOME" <> \'NaN\'::FLOAT'),
        ("redshift", '"income" > 0.35 AND "income" <> \'NaN\'::FLOAT8'),
        ("trino", '"income" > 0.35 AND NOT is_nan("income")'),
    ],
)
def test_nan_is_guarded_against_only_where_it_would_pass(dialect, expected):
    assert first_test(INCOME, Threshold("income", 0.35, True), dialect) == expected


@pytest.mark.parametrize(
    ("dialect", "expected"),
    [
        ("duckdb", "\"job\" = 'a'"),
        ("snowflake", "\"JOB\" = 'a'"),
        ("redshift", "\"job\" || '|' = 'a|'"),
        ("sqlserver", "([job] + N'|') COLLATE Latin1_General_100_BIN2 = N'a|'"),
    ],
)
def test_text_is_protected_only_where_the_default_ignores_padding_or_case(dialect, expected):
    assert first_test(JOB, InSet("job", frozenset("a"), False), dialect) == expected


@pytest.mark.parametrize(
    ("value", "column", "dialect", "expected"),
    [
        (42000.0, INCOME, "duckdb", "42000"),
        (0.1 + 0.2, INCOME, "duckdb", "0.30000000000000004e0"),
        (3e-9, INCOME, "duckdb", "3e-09"),
        (2.5, replace(INCOME, float32=True), "duckdb", "2.5"),
        (0.35, replace(INCOME, float32=True), "sqlserver", "0.35e0"),
        (16777219.0, replace(INCOME, float32=True), "trino", "16777219.0e0"),
        (0.35, replace(INCOME, float32=True), "postgres", "0.35"),
        (0.002877, INCOME, "sqlite", "2.8769999999999998e-03"),
        (35, Column("x", Kind.DECIMAL, 2), "bigquery", "NUMERIC '0.35'"),
        (35, Column("x", Kind.DECIMAL, 10), "bigquery", "BIGNUMERIC '0.0000000035'"),
        (0.35, Column("x", Kind.DECIMAL, 2, categorical=True), "duckdb", "0.35"),
        (19_782, Column("x", Kind.DATE), "duckdb", "DATE '2024-02-29'"),
        (999, Column("x", Kind.TIME, 9), "sqlserver", "CAST('00:00:00.0000009' AS TIME)"),
        (-1, Column("x", Kind.DATETIME, 9), "bigquery", "DATETIME '1969-12-31 23:59:59.999999'"),
    ],
)
def test_literals_are_short_where_that_is_exact(value, column, dialect, expected):
    assert literal(value, column, dialect_named(dialect)) == expected


def test_a_value_with_no_literal_is_an_error():
    with pytest.raises(ColumnError, match="inf, for which SQL has no portable literal"):
        label_literal(float("inf"), dialect_named("mysql"))


@pytest.mark.parametrize("dialect", ONLY_PARSED)
@pytest.mark.parametrize("seed", range(0, len(SAMPLES), 4))
def test_other_dialects_parse_and_name_the_right_columns(dialect, seed):
    tree = random_tree(seed)
    model, exact = Model(tree), {column.name: column.name for column in COLUMNS}
    for options in ({}, {"flat": True, "exact_text": True}):
        select = parse(model.to_select(dialect, "risk.loans", columns=exact, **options), dialect)
        # For BigQuery, sqlglot splits a quoted name at its dots.
        named = {".".join(part.name for part in c.parts) for c in select.find_all(exp.Column)}
        alias = "src." if dialect == "bigquery" else ""
        assert named == {alias + c.name for c in tree.used_columns}
        assert len(select.expressions) == 3 + len(tree.target.classes)
    check = parse(model.to_check_query(dialect, output="prediction"), dialect)
    assert isinstance(check, exp.Select)
    assert not list(check.find_all(exp.Table))


@pytest.mark.parametrize("dialect", ONLY_PARSED)
def test_other_dialects_read_back_each_text(dialect):
    def value(node):
        if isinstance(node, exp.Add | exp.DPipe):
            return value(node.left) + value(node.right)
        if isinstance(node, exp.Func):
            return chr(int(node.find(exp.Literal).name))
        return value(node.this) if isinstance(node, exp.Paren) else node.name

    for text in TEXTS:
        assert value(parse(text_literal(text, dialect_named(dialect)), dialect)) == text


@pytest.mark.parametrize("dialect", DIALECTS)
def test_no_tool_finds_anything_to_replace_in_a_value(dialect):
    for text in TEXTS:
        written = text_literal(text, dialect_named(dialect))
        assert all(c.isprintable() or (dialect == "redshift" and c > "\x7f") for c in written)
        assert not re.search(r"\{[{%#]|\$\{|%%|%\(|\\:|\W:\w", written)


def test_sql_server_is_flat_past_ten_levels():
    assert nesting(Model(full_tree(10)[0]).to_sql("sqlserver")) == 10
    flat = Model(full_tree(11)[0]).to_sql("sqlserver")
    assert (nesting(flat), flat.count("WHEN")) == (1, 2**11)


def test_size_grows_in_line_with_the_rules():
    deep = Model(deep_tree(1_000)[0]).to_sql("postgres")
    assert nesting(deep) <= 7
    assert len(deep) < 100 * 1_001
    wide = Model(full_tree(14)[0])
    assert len(wide.to_sql("postgres")) < 200 * 2**14
    assert len(wide.to_sql("postgres", flat=True)) < 100 * 2**14


def test_one_rule_is_not_a_bare_number():
    case = Model(tree_of([AGE], [None])).to_sql("duckdb", "rule")
    assert case == "CASE\n  WHEN 1 = 1 THEN 1\nEND"


def test_snowflake_takes_lower_case_names_as_upper_case_unless_mapped():
    select = parse(LOANS.to_select("snowflake", "risk.loans", columns={"job": "job"}), "snowflake")
    assert {c.name for c in select.find_all(exp.Column)} == {"AGE", "INCOME", "job"}
    assert select.named_selects[1:] == ["RULE", "PREDICTION", "PROBABILITY_BAD", "PROBABILITY_GOOD"]
    assert select.find(exp.Table).sql() == '"RISK"."LOANS"'


@pytest.mark.parametrize(
    ("table", "dialect", "expected"),
    [
        ("risk.My Loans", "postgres", '"risk"."My Loans"'),
        ('risk."a.b ""c"""', "postgres", '"risk"."a.b ""c"""'),
        (("risk", "a.b"), "sqlserver", "[risk].[a.b]"),
        ("[a]]b].c", "sqlserver", "[a]]b].[c]"),
        ("my-project.risk.loans", "bigquery", "`my-project`.`risk`.`loans`"),
        ('risk."loans"', "snowflake", '"RISK"."loans"'),
        ("t; DROP TABLE t", "mysql", "`t; DROP TABLE t`"),
    ],
)
def test_table_names(table, dialect, expected):
    assert table_name(table, dialect_named(dialect)) == expected


@pytest.mark.parametrize("table", ["", "a..b", "a.", '"a', (), None, 3])
def test_what_is_not_a_table_name(table):
    with pytest.raises(ParameterError, match="is not the name of a table"):
        LOANS.to_select("duckdb", table)


@pytest.mark.parametrize(
    ("dialect", "first", "second"),
    [("duckdb", "a", "A"), ("snowflake", "a", "A"), ("postgres", "n" * 63 + "1", "n" * 63 + "2")],
)
def test_columns_that_the_engine_would_confuse(dialect, first, second):
    columns = [Column(first, Kind.INTEGER), Column(second, Kind.INTEGER)]
    model = Model(tree_of(columns, [Threshold(second, 1, False), None, None]))
    with pytest.raises(ColumnError, match="would have the same name"):
        model.to_sql(dialect)
    assert '"other" <= 1' in model.to_sql(dialect, columns={second: "other"})


@pytest.mark.parametrize(("dialect", "name"), [("clickhouse", "rule"), ("duckdb", "Prediction")])
def test_an_output_never_hides_an_input(dialect, name):
    model = Model(stump(Column(name, Kind.INTEGER), Threshold(name, 1, False)))
    with pytest.raises(ColumnError, match="prefix="):
        model.to_select(dialect, "t")
    assert "tree_rule" in model.to_select(dialect, "t", prefix="tree_")


def test_a_name_that_spark_would_rewrite():
    model = Model(stump(Column("${a}", Kind.INTEGER), Threshold("${a}", 1, False)))
    with pytest.raises(ColumnError, match=r"'\$\{a\}' cannot be written in spark"):
        model.to_sql("spark")


def test_unusable_arguments():
    with pytest.raises(ParameterError) as caught:
        LOANS.to_sql("oracle")
    assert all(name in str(caught.value) for name in DIALECTS)
    assert len(DIALECTS) == 13
    with pytest.raises(ParameterError, match="Did you mean 'income'"):
        LOANS.to_sql("duckdb", columns={"incomes": "pay"})
    with pytest.raises(ParameterError, match="not a mapping"):
        LOANS.to_sql("duckdb", columns=["pay"])
    with pytest.raises(ParameterError, match="positive="):
        LOANS.to_sql("duckdb", "probability")


@pytest.mark.parametrize("labels", [(1, 0), (1, 2)])
@pytest.mark.parametrize("flat", [False, True])
def test_a_prediction_equal_to_its_rule_number_still_names_the_rule(labels, flat):
    model = Model(stump(AGE, Threshold("age", 25, False), labels))
    assert re.findall(r"(\d)  -- rule (\d)", model.to_sql("duckdb", flat=flat)) == [
        (str(labels[0]), "1"),
        (str(labels[1]), "2"),
    ]
    assert "--" not in model.to_sql("duckdb", "rule", flat=flat)
