"""Real engines give every row the answers that `predict` gives."""

import math
from dataclasses import replace
from decimal import Decimal
from functools import cache

import polars as pl
import pyarrow.parquet as pq
import pytest

from frametree.frames.columns import Column, Kind
from frametree.sql.writing.case import CaseWriter
from frametree.sql.writing.policy import policy_case
from frametree.tree.outputs import predictions
from frametree.tree.policy.lines import policy_lines
from frametree.tree.splits import InSet, IsMissing, Threshold
from tests.engines import on_every_engine, only_on
from tests.random_trees import (
    SAMPLES,
    TARGETS,
    TEXTS,
    deep_tree,
    full_tree,
    random_rows,
    random_tree,
    stump,
    tree_of,
)
from tests.sql.scoring import Model, load, predicted, scored

X = Column("x", Kind.FLOAT)
TEXT = Column("x", Kind.TEXT, categorical=True)


@cache
def awkward_table(engine):
    return load(engine, random_rows(seed=0))


@on_every_engine
@pytest.mark.parametrize("seed", range(len(SAMPLES)))
def test_random_trees(engine, seed):
    table, frame = awkward_table(engine)
    tree = random_tree(seed)
    expected = predicted(tree, frame)
    assert len(set(expected)) > 3
    assert scored(engine, tree, table) == expected
    assert scored(engine, tree, table, flat=True, exact_text=seed % 2 == 0) == expected


@on_every_engine
@pytest.mark.parametrize("seed", range(0, len(SAMPLES), 6))
def test_every_check_passes_on_random_trees(engine, seed):
    # Trino plans each cell of the made-up rows, which is slow.
    model = Model(random_tree(seed, depth=3 if engine.name == "trino" else 6))
    table, frame = awkward_table(engine)
    on_table = model.verify_sql(engine.connection, table)
    assert (on_table.rows, on_table.mismatches) == (frame.height, 0)
    on_probes = model.verify_sql(engine.connection)
    assert on_probes.rows > model.given.nodes[-1].rule
    assert on_probes.mismatches == 0
    assert engine.execute(model.to_check_query(engine.name)) == []


@on_every_engine
def test_a_tree_deeper_than_engines_can_nest(engine):
    # The WebAssembly build of ZetaSQL has a small stack.
    depth = 100 if engine.name == "bigquery" else 1_000
    tree, frame = deep_tree(depth)
    table, frame = load(engine, frame)
    case = Model(tree).to_sql(engine.name, "rule")
    expected = [row[:1] for row in predicted(tree, frame)]
    assert len(set(expected)) == depth + 1
    assert engine.execute(f"SELECT {case} FROM {table} ORDER BY id") == expected


@only_on("sqlite")
@pytest.mark.parametrize(("depth", "cases"), [(12, 2**11), (13, 1)])
def test_sqlite_nests_up_to_its_limit_and_is_flat_beyond(engine, depth, cases):
    tree, frame = full_tree(depth)
    model = Model(tree)
    assert model.to_sql("sqlite").count("CASE") == cases
    result = model.verify_sql(engine.connection, engine.load(frame[::16]), output="rule")
    assert (result.rows, result.mismatches) == (2**depth // 16 + 1, 0)


@only_on("sqlite")
def test_sqlite_has_room_for_the_longest_test_at_the_deepest_nesting(engine):
    tree, _ = full_tree(12)
    zoned = Column("n", Kind.DATETIME, scale=6, zoned=True)
    query = Model(replace(tree, columns=(zoned,))).to_check_query("sqlite", output="rule")
    assert query.count("CASE") > 1
    assert engine.execute(f"{query} LIMIT 0") == []


@on_every_engine
@pytest.mark.parametrize("target", TARGETS, ids=lambda target: str(target.classes))
def test_one_rule_and_each_type_of_label(engine, target):
    tree = tree_of([X], [None], target)
    table, frame = load(engine, pl.DataFrame({"x": [1.0, None]}))
    rows, expected = scored(engine, tree, table), predicted(tree, frame)
    assert rows == expected
    # SQLite, MySQL and MariaDB have no boolean type of their own.
    assert all(
        isinstance(a, int if b is bool(b) else type(b))
        for a, b in zip(rows[0], expected[0], strict=True)
    )
    assert Model(tree).verify_sql(engine.connection).mismatches == 0


@on_every_engine
def test_each_text_matches_only_itself(engine):
    splits = [part for text in TEXTS for part in (InSet("x", frozenset({text}), False), None)]
    tree = tree_of([TEXT], [*splits, None])
    table, frame = load(engine, pl.DataFrame({"x": TEXTS}))
    rows = scored(engine, tree, table)
    assert rows == predicted(tree, frame)
    assert len({row[0] for row in rows}) == len(TEXTS)


@on_every_engine
def test_a_float_tree_runs_on_integer_and_decimal_columns(engine):
    """pandas makes floats of integers that have gaps, and of money."""
    tree = stump(X, Threshold("x", 2.5, True))
    for values in ([2, 3, None], [Decimal("2.50"), Decimal("2.51"), None]):
        table, _ = load(engine, pl.DataFrame({"x": values}))
        assert [row[0] for row in scored(engine, tree, table)] == [1, 2, 1]


def test_an_integer_tree_runs_on_a_float_column(engine):
    tree = stump(Column("x", Kind.INTEGER), Threshold("x", 2, True))
    table, _ = load(engine, pl.DataFrame({"x": [2.0, 2.5, None]}))
    assert [row[0] for row in scored(engine, tree, table)] == [1, 2, 1]


@only_on("duckdb", "clickhouse", "spark")
@pytest.mark.parametrize("values", [[1.0, math.nan, 1.5], [1.0, math.nan, 1.0]])
def test_nan_that_parquet_statistics_leave_out(engine, values, tmp_path):
    frame, path = pl.DataFrame({"x": values}), tmp_path / "x.parquet"
    pq.write_table(frame.to_arrow(), path)
    source = {"duckdb": "'{}'", "clickhouse": "file('{}')", "spark": "parquet.`{}`"}[engine.name]
    splits = [Threshold("x", cut, left) for cut in (0.5, 2.0) for left in (False, True)]
    splits += [IsMissing("x"), InSet("x", frozenset({1.0}), False)]
    for split in splits:
        tree = stump(replace(X, categorical=isinstance(split, InSet)), split)
        for flat in (False, True):
            case = Model(tree).to_sql(engine.name, "rule", flat=flat)
            rows = engine.execute(f"SELECT {case} FROM {source.format(path)}")
            assert rows == [row[:1] for row in predicted(tree, frame)], split


@only_on("postgres")
def test_nan_in_a_numeric_column_is_missing(engine):
    tree = stump(Column("x", Kind.DECIMAL, scale=2), Threshold("x", 250, True))
    engine.execute("CREATE TABLE with_nan (id INT, x NUMERIC(9, 2))")
    engine.execute("INSERT INTO with_nan VALUES (1, 'NaN'), (2, 2.51)")
    assert [row[0] for row in scored(engine, tree, "with_nan")] == [1, 2]
    assert Model(tree).verify_sql(engine.connection, "with_nan").mismatches == 0


@only_on("sqlite")
def test_sqlite_moments_in_every_iso_layout(engine):
    noon = 1_704_110_400 * 10**6
    layouts = {
        False: (
            ["2024-01-01", "2024-01-01 12:00", "2024-01-01T12:00:00", "2024-01-01 12:00:00.000000"],
            ["2024-01-01T12:00:00.000001", "2024-01-01 12:01", "2024-01-02"],
        ),
        True: (
            ["2024-01-01 12:00:00", "2024-01-01T12:00:00Z", "2024-01-01 17:30:00.000+05:30"],
            ["2024-01-01 07:00:00.000001-05:00", "2024-01-01 07:01-05:00", "2024-01-02"],
        ),
    }
    for zoned, (left, right) in layouts.items():
        tree = stump(Column("x", Kind.DATETIME, 6, zoned), Threshold("x", noon, False))
        table, _ = load(engine, pl.DataFrame({"x": left + right}))
        assert [row[0] for row in scored(engine, tree, table)] == [1] * len(left) + [2] * len(right)
        assert Model(tree).verify_sql(engine.connection, table).mismatches == 0


@on_every_engine
def test_mapped_columns_an_alias_and_a_quoted_table(engine):
    model = Model(stump(X, Threshold("x", 1.5, False)))
    engine.load(pl.DataFrame({"Other Name": [1.0], "x": [2.0]}), "my loans")
    names = {"x": "Other Name"}
    assert engine.execute(model.to_select(engine.name, "my loans", columns=names))[0][2] == 1
    case = model.to_sql(engine.name, columns=names, alias="b")
    table = engine.quoted("my loans")
    assert engine.execute(f"SELECT {case} FROM {table} a CROSS JOIN {table} b") == [("left",)]
    assert model.verify_sql(engine.connection, "my loans", columns=names).mismatches == 0


@only_on("duckdb", "sqlite", "postgres", "mysql", "clickhouse")
def test_a_qualified_table(engine):
    schemas = {"postgres": "public", "mysql": "tests", "clickhouse": "default"}
    table = f"{schemas.get(engine.name, 'main')}.{engine.load(pl.DataFrame({'x': [2.0]}))}"
    model = Model(stump(X, Threshold("x", 1.5, False)))
    assert engine.execute(model.to_select(engine.name, table)) == [(2.0, 2, "right", 0.25, 0.75)]
    assert model.verify_sql(engine.connection, table).rows == 1


@on_every_engine
@pytest.mark.parametrize("seed", range(0, len(SAMPLES), 3))
def test_policies_of_random_trees(engine, seed):
    table, frame = awkward_table(engine)
    tree = random_tree(seed, depth=4)
    by_rule = predictions(tree).by_rule
    lines = policy_lines(tree, by_rule, list(dict.fromkeys(by_rule.values())))
    case = policy_case(lines, CaseWriter.of(tree, engine.name))
    rows = engine.execute(f"SELECT {case} FROM {table} ORDER BY id")
    assert rows == [row[1:2] for row in predicted(tree, frame)]
