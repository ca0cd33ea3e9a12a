"""Engines that Python starts by itself."""

import os
import shutil
import sqlite3
import sys
from contextlib import closing, contextmanager

import polars as pl
import polars.selectors as cs
import pytest

from tests.engines.base import ZONE, Engine, in_microseconds, rows_with_text_moments


class DuckDB(Engine):
    name = "duckdb"

    def start(self):
        return pytest.importorskip("duckdb").connect().execute(f"SET TimeZone = '{ZONE}'")

    def execute(self, sql):
        return self.connection.execute(sql).fetchall()

    def holdable(self, frame):
        if self.execute("FROM duckdb_types() WHERE type_name = 'timestamptz_ns'"):
            return frame
        return in_microseconds(frame, cs.datetime("ns", time_zone="*"))

    def create(self, table, frame):
        self.connection.register("incoming", frame.to_arrow())
        self.execute(f"CREATE OR REPLACE TABLE {table} AS SELECT * FROM incoming")
        self.connection.unregister("incoming")


class SQLite(Engine):
    name = "sqlite"

    def start(self):
        return closing(sqlite3.connect(":memory:", isolation_level=None))

    def holdable(self, frame):
        frame = frame.with_columns(cs.decimal().cast(pl.String).cast(pl.Float64))
        return frame.with_columns(cs.float().cast(pl.Float64).fill_nan(None))

    def create(self, table, frame):
        types = {
            pl.Float64: "REAL",
            pl.Int64: "INTEGER",
            pl.Boolean: "BOOLEAN",
            pl.String: "TEXT",
            pl.Date: "DATE",
            pl.Datetime: "TIMESTAMP",
            "zoned": "TIMESTAMP",
            pl.Time: "TIME",
        }
        self.create_empty(table, frame, types)
        local = cs.datetime(time_zone="*").dt.convert_time_zone(ZONE).dt.to_string("%FT%T%.f%:z")
        self.execute("BEGIN")
        self.connection.executemany(
            f"INSERT INTO {table} VALUES ({', '.join('?' * frame.width)})",
            rows_with_text_moments(frame, local),
        )
        self.execute("COMMIT")


class ClickHouse(Engine):
    name = "clickhouse"
    quote = "`"

    @contextmanager
    def start(self):
        with closing(pytest.importorskip("chdb").connect(":memory:")) as connection:
            connection.query(f"SET session_timezone = '{ZONE}'")
            yield connection

    def quoted(self, name):
        return super().quoted(name.replace("\\", "\\\\"))

    def create(self, table, frame):
        types = {
            pl.Float64: "Float64",
            pl.Float32: "Float32",
            pl.Int64: "Int64",
            pl.Decimal: "Decimal(38, {})",
            pl.Boolean: "Bool",
            pl.String: "String",
            pl.Date: "Date32",
            pl.Datetime: "DateTime64({})",
            "zoned": "DateTime64({})",
            pl.Time: "Time64(9)",
        }
        nullable = {dtype: f"Nullable({name})" for dtype, name in types.items()}
        self.create_empty(table, frame, nullable, "ENGINE = Memory")
        in_utc = frame.with_columns(cs.datetime(time_zone=None).dt.replace_time_zone("UTC"))
        self.execute(
            f"INSERT INTO {table} SELECT * FROM file('{self.as_parquet(in_utc)}') "
            "SETTINGS use_structure_from_insertion_table_in_table_functions = 0"
        )


class Spark(Engine):
    name = "spark"
    quote = "`"

    @contextmanager
    def start(self):
        sql = pytest.importorskip("pyspark.sql", reason="Spark needs pyspark")
        if not shutil.which("java"):
            pytest.skip("Spark needs Java")
        os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
        os.environ["PYSPARK_PYTHON"] = sys.executable  # The executors need frametree too.
        settings = {
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.host": "127.0.0.1",
            "spark.driver.memory": "2g",
            "spark.sql.shuffle.partitions": "1",
            "spark.sql.warehouse.dir": str(self.folder),
            "spark.sql.session.timeZone": ZONE,
            "spark.sql.timeType.enabled": "true",
        }
        with sql.SparkSession.builder.master("local[1]").config(map=settings).getOrCreate() as run:
            run.sparkContext.setLogLevel("OFF")
            yield run

    def execute(self, sql):
        return [tuple(row) for row in self.connection.sql(sql).collect()]

    def holdable(self, frame):
        return in_microseconds(frame)

    def create(self, table, frame):
        columns = [
            (f"CAST(f{at} AS TIME)" if dtype == pl.Time else f"f{at}") + f" AS {self.quoted(name)}"
            for at, (name, dtype) in enumerate(frame.schema.items())
        ]
        signed = frame.cast({cs.unsigned_integer(): pl.Int64})
        self.execute(
            f"CREATE OR REPLACE TEMPORARY VIEW {table} AS "
            f"SELECT {', '.join(columns)} FROM parquet.`{self.as_parquet(signed)}`"
        )
