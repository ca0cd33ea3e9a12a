"""`verify_sql` and the query to paste find SQL that is wrong, and say what they cannot see."""

import re
from dataclasses import replace
from datetime import UTC, date, datetime
from decimal import Decimal

import polars as pl
import pytest

import frametree
from frametree import FrameTreeClassifier, SqlTable
from frametree.errors import (
    ColumnError,
    ColumnTypeError,
    FrameTreeWarning,
    ParameterError,
    SourceError,
)
from frametree.frames.columns import Column, Kind
from frametree.sql.dialects import DIALECTS
from frametree.tree.splits import InSet, Threshold
from tests.engines import on_every_engine, only_on
from tests.random_trees import full_tree, stump, tree_of
from tests.sql.scoring import Model

AMOUNT = Column("amount", Kind.FLOAT)
REGION = Column("region", Kind.TEXT, categorical=True, levels=("north", "south"))
NORTH = InSet("region", frozenset({"north"}), True)
TREE = tree_of(
    [AMOUNT, REGION], [Threshold("amount", 0.35, False), NORTH, None, None, None], seed=1
)
MODEL = Model(TREE)
BREAKS = {
    "< for <=": (" <= ", " < ", {"amount": 0.35}),
    "no NULL test": (r" OR .region. IS NULL", "", {"region": None}),
    "case-blind": (r'([`"]region[`"])', r"lower(\1)", {"region": "NORTH"}),
    "space-blind": (r'([`"]region[`"])', r"rtrim(\1)", {"region": "north "}),
}


@on_every_engine
@pytest.mark.parametrize(("pattern", "replacement", "culprit"), BREAKS.values(), ids=BREAKS)
def test_broken_sql_is_reported(engine, pattern, replacement, culprit):
    broken = re.sub(pattern, replacement, MODEL.to_sql(engine.name, "rule"))
    result = MODEL.verify_sql(engine.connection, sql=broken, output="rule")
    assert not result
    for row in result.differences.to_dicts():
        assert culprit.items() <= row.items()
        assert row["expected_rule"] != row["sql_rule"]
    assert f"{result.mismatches} of {result.rows} rows differ" in str(result)
    pasted = engine.execute(MODEL.to_check_query(engine.name, sql=broken, output="rule"))
    assert len(pasted) == result.mismatches


@only_on("duckdb", "postgres", "spark")
def test_a_dropped_nan_guard_is_reported(engine):
    model = Model(stump(AMOUNT, Threshold("amount", 1.0, True)))
    broken = re.sub(" AND .* THEN", " THEN", model.to_sql(engine.name))
    differences = model.verify_sql(engine.connection, sql=broken).differences
    assert differences.rows() == [(None, "left", "right")]


def test_a_wrong_value_or_none_is_reported(engine):
    model = Model(stump(AMOUNT, Threshold("amount", 1.0, True)))
    options = {"output": "probability", "positive": "left"}
    right = model.to_sql(engine.name, **options)
    for broken in (right.replace("0.75", "0.7"), re.sub("ELSE .*", "", right)):
        assert model.verify_sql(engine.connection, sql=broken, **options).mismatches > 0
        assert engine.execute(model.to_check_query(engine.name, sql=broken, **options))


CASE_BLIND = {
    "duckdb": "CREATE TABLE blind (region TEXT COLLATE NOCASE)",
    "sqlite": "CREATE TABLE blind (region TEXT COLLATE NOCASE)",
    "postgres": "CREATE TABLE blind (region TEXT COLLATE blind)",
    "mysql": "CREATE TABLE blind (region TEXT CHARSET latin1 COLLATE latin1_swedish_ci)",
    "spark": "CREATE TABLE blind (region STRING COLLATE UTF8_LCASE) USING parquet",
}


@only_on("duckdb", "sqlite", "postgres", "spark")
def test_a_case_blind_column_is_reported_and_exact_text_cures_it(engine):
    if engine.name == "postgres":
        engine.execute(
            "CREATE COLLATION blind "
            "(provider = icu, locale = 'und-u-ks-level2', deterministic = false)"
        )
    engine.execute(CASE_BLIND[engine.name])
    model = Model(stump(REGION, NORTH))
    engine.execute("INSERT INTO blind VALUES ('north'), ('south')")
    with pytest.warns(FrameTreeWarning, match="'region' has a collation.*exact_text=True"):
        before = model.verify_sql(engine.connection, "blind")
    assert (before.mismatches, len(before.notes)) == (0, 1)
    engine.execute("INSERT INTO blind VALUES ('North')")
    with pytest.warns(FrameTreeWarning):
        after = model.verify_sql(engine.connection, "blind")
    assert after.differences["region"].to_list() == ["North"]
    cured = model.verify_sql(engine.connection, "blind", exact_text=True)
    assert (cured.rows, cured.mismatches, cured.notes) == (3, 0, ())


@only_on("duckdb", "sqlite")
@pytest.mark.parametrize("max_samples", [None, 300])
def test_a_tree_remembers_that_its_table_ignores_case(engine, max_samples, tmp_path):
    plain = engine.load(pl.DataFrame({"x": ["a", "A", "b"] * 200, "y": [1, 0, 0] * 200}))
    engine.execute("DROP TABLE IF EXISTS nocase")
    engine.execute("CREATE TABLE nocase (x TEXT COLLATE NOCASE, y INTEGER)")
    engine.execute(f"INSERT INTO nocase SELECT * FROM {plain}")
    model = FrameTreeClassifier(max_samples=max_samples)
    model.fit(SqlTable(engine.connection, "nocase"), "y").save(tmp_path / "tree.json")
    tree = frametree.load(tmp_path / "tree.json")
    for case in (tree.to_sql(engine.name), tree.policy().to_sql(engine.name)):
        assert engine.execute(f"SELECT count(*) FROM nocase WHERE y = {case}") == [(600,)]
    assert tree.verify_sql(engine.connection, "nocase").notes == ()
    assert "COLLATE" not in model.fit(SqlTable(engine.connection, plain), "y").to_sql(engine.name)


@only_on("mysql", "mariadb")
def test_mysql_is_exact_in_a_case_blind_latin1_column(engine):
    engine.execute(CASE_BLIND["mysql"])
    engine.execute("INSERT INTO blind VALUES ('é'), ('É'), ('e'), ('é ')")
    model = Model(stump(REGION, InSet("region", frozenset({"é"}), False)))
    rows = engine.execute(f"SELECT {model.to_sql(engine.name, 'rule')} FROM blind")
    assert rows == [(1,), (2,), (2,), (2,)]
    assert model.verify_sql(engine.connection, "blind").notes == ()


@only_on("trino")
def test_trino_padded_text_is_reported_and_exact_text_cures_it(engine):
    engine.execute("CREATE OR REPLACE VIEW padded AS SELECT CAST('north' AS CHAR(7)) AS region")
    model = Model(stump(REGION, NORTH))
    with pytest.warns(FrameTreeWarning, match="trailing spaces"):
        assert model.verify_sql(engine.connection, "padded").mismatches == 1
    cured = model.verify_sql(engine.connection, "padded", exact_text=True)
    assert (cured.rows, cured.mismatches) == (1, 0)


@only_on("postgres")
def test_postgres_enums_and_padded_text(engine):
    engine.execute("CREATE TYPE side AS ENUM ('north', 'south')")
    engine.execute("CREATE TABLE typed (region side, padded CHAR(7))")
    engine.execute("INSERT INTO typed VALUES ('north', 'north'), ('south', 'south')")
    assert Model(stump(REGION, NORTH)).verify_sql(engine.connection, "typed").notes == ()
    padded = Model(stump(REGION, InSet("region", frozenset({"north  "}), False)))
    result = padded.verify_sql(
        engine.connection, "typed", columns={"region": "padded"}, exact_text=True
    )
    assert (result.mismatches, result.notes) == (0, ())


@only_on("duckdb", "postgres", "spark")
@pytest.mark.parametrize("trained", [Column("n", Kind.INTEGER), Column("n", Kind.DECIMAL, 0)])
def test_a_float_column_whose_nan_would_go_astray_is_refused(engine, trained):
    model = Model(stump(trained, Threshold("n", 2, True)))
    table = engine.load(pl.DataFrame({"n": [2.0, 2.5]}))
    if engine.dialect.holds_nan(trained):
        assert model.verify_sql(engine.connection, table).notes == ()
        return
    with pytest.raises(ColumnError, match=f"'n' was {trained.kind} in training and is float here"):
        model.verify_sql(engine.connection, table)


@only_on("clickhouse", "bigquery")
def test_a_float_column_whose_nan_takes_the_right_branch_is_accepted(engine):
    model = Model(stump(Column("n", Kind.INTEGER), Threshold("n", 2, True)))
    table = engine.load(pl.DataFrame({"n": [2.0, 2.5, float("nan")]}))
    result = model.verify_sql(engine.connection, table)
    assert (result.rows, result.mismatches, result.notes) == (3, 0, ())
    with pytest.raises(ColumnError, match="NaN"):
        model.verify_sql(engine.connection, table, flat=True)


@only_on("duckdb", "trino")
def test_a_column_narrowed_since_training_is_reported(engine):
    model = Model(stump(AMOUNT, Threshold("amount", 0.1, False)))
    table = engine.load(pl.DataFrame({"amount": [0.1]}, {"amount": pl.Float32}))
    with pytest.warns(FrameTreeWarning, match="'amount' is float32 here"):
        assert model.verify_sql(engine.connection, table).mismatches == 1


@only_on("clickhouse")
def test_a_float_tree_on_a_clickhouse_decimal_is_warned_of(engine):
    model = Model(stump(AMOUNT, Threshold("amount", 0.1, False)))
    table = engine.load(pl.DataFrame({"amount": [Decimal("0.10")]}))
    with pytest.warns(FrameTreeWarning, match="'amount' was float in training and is decimal"):
        model.verify_sql(engine.connection, table)


# In ClickHouse every datetime has a zone, and so cannot stand for a date.
@only_on("duckdb", "sqlite", "postgres", "mysql", "spark")
def test_dates_and_midnights_stand_for_each_other(engine):
    days = pl.DataFrame({"d": [date(2024, 2, 28), date(2024, 2, 29), date(2024, 3, 1)]})
    for column, cut, frame in (
        (Column("d", Kind.DATE), 19_782, days.cast(pl.Datetime("us"))),
        (Column("d", Kind.DATETIME, 6), 19_782 * 86_400 * 10**6, days),
    ):
        model = Model(stump(column, Threshold("d", cut, False)))
        result = model.verify_sql(engine.connection, engine.load(frame))
        assert (result.rows, result.mismatches, result.notes) == (3, 0, ())


def test_a_missing_column_or_table_or_a_changed_kind_is_an_error(engine):
    table = engine.load(pl.DataFrame({"amount": ["1.5"], "regions": ["north"]}))
    with pytest.raises(ColumnError, match=r"'amount' was float .* and is text here"):
        MODEL.verify_sql(engine.connection, table)
    with pytest.raises(ColumnError, match=r"no column 'region'. Did you mean 'regions'.*columns="):
        Model(stump(REGION, NORTH)).verify_sql(engine.connection, table)
    with pytest.raises(SourceError, match="nowhere"):
        MODEL.verify_sql(engine.connection, "nowhere")


@only_on("duckdb", "postgres", "mysql", "spark")
def test_a_zone_that_was_not_there_in_training_is_an_error(engine):
    model = Model(stump(Column("t", Kind.DATETIME, 6), Threshold("t", 0, False)))
    table = engine.load(pl.DataFrame({"t": [datetime(2024, 1, 1, tzinfo=UTC)]}))
    with pytest.raises(ColumnError, match="is datetime with a time zone here"):
        model.verify_sql(engine.connection, table)


@only_on("sqlite")
def test_sqlite_values_of_the_wrong_type_are_an_error(engine):
    engine.execute("CREATE TABLE messy (amount REAL, day TEXT)")
    engine.execute("INSERT INTO messy VALUES (1.5, '01/02/2024'), ('', NULL)")
    with pytest.raises(ColumnTypeError, match="'amount' has type real mixed with text"):
        MODEL.verify_sql(engine.connection, "messy")
    dates = Model(stump(Column("day", Kind.DATE), Threshold("day", 0, False)))
    with pytest.raises(ColumnError, match="'day' holds '01/02/2024'"):
        dates.verify_sql(engine.connection, "messy")


def test_the_limits_of_a_check_are_stated(engine):
    frame = pl.DataFrame({"amount": [1.0] * 5, "region": "north"})
    table = engine.load(frame)
    some = MODEL.verify_sql(engine.connection, table, max_rows=4)
    assert some.rows == 4
    assert "Only 4 rows were read" in some.notes[0]
    whole = MODEL.verify_sql(engine.connection, table, max_rows=None)
    assert (whole.rows, whole.notes) == (5, ("These rows reach 1 of the 3 rules.",))
    empty = MODEL.verify_sql(engine.connection, engine.load(frame.clear()))
    assert empty.rows == 0
    assert "empty" in empty.notes[0]


@only_on("sqlite")
@pytest.mark.parametrize("options", [{"max_rows": 0}, {"max_rows": 1.5}, {"sql": " "}])
def test_unusable_options(engine, options):
    with pytest.raises(ParameterError, match=next(iter(options))):
        MODEL.verify_sql(engine.connection, "loans", **options)


@only_on("duckdb", "sqlite")
def test_probes_reach_every_rule_however_they_are_batched(engine, monkeypatch):
    model = Model(full_tree(10)[0])
    whole = model.verify_sql(engine.connection, output="rule")
    monkeypatch.setitem(DIALECTS, engine.name, replace(engine.dialect, query_bytes=1))
    monkeypatch.setattr("frametree.sql.verifying.verification._SMALLEST_BATCH", 5_000)
    batched = model.verify_sql(engine.connection, output="rule")
    assert (whole.rows, whole.mismatches, whole.notes) == (1_026, 0, ())
    assert (batched.rows, batched.mismatches, batched.notes) == (1_026, 0, ())


@pytest.mark.parametrize("name", ["probe", "value0", "expected_rule", "sql_rule", "rule", "c1"])
@only_on("duckdb", "clickhouse")
def test_a_column_may_have_a_name_that_the_check_would_use(engine, name):
    model = Model(stump(Column(name, Kind.INTEGER), Threshold(name, 5, False)))
    assert model.verify_sql(engine.connection).notes == ()
    assert model.verify_sql(engine.connection).mismatches == 0
    assert engine.execute(model.to_check_query(engine.name)) == []
    broken = model.to_sql(engine.name).replace("<=", "<")
    assert model.verify_sql(engine.connection, sql=broken).differences[name].to_list() == [5]
