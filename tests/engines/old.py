"""Six real SQL engines for tests, each set to a time zone other than UTC.

Frames are loaded through the drivers' own parameters or through Parquet, never through the
literals that frametree writes. Servers listen on a unix socket or on loopback only.
"""

import itertools
import os
import shutil
import sqlite3
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import polars as pl
import polars.selectors as cs
import pytest

from frametree.sql.dialects import dialect_named

ZONE = "America/New_York"
_NANOSECONDS = cs.datetime("ns")
_numbers = itertools.count(1)


class Engine:
    """A running engine. `connection` is what a user would pass, and commits each statement."""

    name: str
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
        columns = (f"{self.quoted(n)} {_type_name(t, types)}" for n, t in frame.schema.items())
        self.execute(f"DROP TABLE IF EXISTS {table}")
        self.execute(f"CREATE TABLE {table} ({', '.join(columns)}) {tail}")

    def as_parquet(self, frame: pl.DataFrame) -> Path:
        """With plain names, and times of day as text."""
        path = self.folder / f"{next(_numbers)}.parquet"
        plain = frame.rename({name: f"f{at}" for at, name in enumerate(frame.columns)})
        plain.with_columns(cs.time().dt.to_string("%T%.f")).write_parquet(path)
        return path


def _type_name(dtype: pl.DataType, types: dict) -> str:
    if isinstance(dtype, pl.Decimal):
        return types[pl.Decimal].format(dtype.scale)
    if isinstance(dtype, pl.Datetime):
        scale = {"ms": 3, "us": 6, "ns": 9}[dtype.time_unit]
        return types["zoned" if dtype.time_zone else pl.Datetime].format(scale)
    return types[
        pl.Int64 if dtype.is_integer() else pl.String if dtype == pl.Enum else dtype.base_type()
    ]


def _in_microseconds(frame: pl.DataFrame, moments: pl.Expr = _NANOSECONDS) -> pl.DataFrame:
    return frame.with_columns(
        moments.dt.cast_time_unit("us"),
        (cs.time().to_physical() // 1000 * 1000).cast(pl.Time),
    )


def _rows_with_text_moments(frame: pl.DataFrame, zoned: pl.Expr) -> list[tuple]:
    frame = frame.with_columns(
        cs.datetime(time_zone=None).dt.to_string("%F %T%.f"),
        cs.time().dt.to_string("%T%.f"),
        cs.date().cast(pl.String),
        zoned,
    )
    return frame.rows()


class DuckDB(Engine):
    name = "duckdb"

    def start(self):
        return pytest.importorskip("duckdb").connect().execute(f"SET TimeZone = '{ZONE}'")

    def execute(self, sql):
        return self.connection.execute(sql).fetchall()

    def holdable(self, frame):
        if self.execute("FROM duckdb_types() WHERE type_name = 'timestamptz_ns'"):
            return frame
        return _in_microseconds(frame, cs.datetime("ns", time_zone="*"))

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
            _rows_with_text_moments(frame, local),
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


class Postgres(Engine):
    name = "postgres"

    @contextmanager
    def start(self):
        self.driver = pytest.importorskip("psycopg", reason="PostgreSQL needs psycopg")
        servers = sorted(Path("/usr/lib/postgresql").glob("*/bin/postgres"))
        if not servers:
            pytest.skip("PostgreSQL is not installed in /usr/lib/postgresql")
        # It refuses to run as root.
        user = "nobody" if os.geteuid() == 0 else None
        if user:
            shutil.chown(self.folder, user)
        data = self.folder / "data"
        setup = [servers[-1].with_name("initdb"), "-D", data, "-U", "postgres", "-A", "trust"]
        _run([*setup, "-E", "UTF8", "--locale=C.UTF-8", "--no-sync"], self.folder, user=user)
        settings = ["listen_addresses=", f"timezone={ZONE}", "fsync=off"]
        command = [servers[-1], "-D", data, "-k", self.folder, *(f"--{s}" for s in settings)]
        self.url = f"postgresql+psycopg://postgres@/postgres?host={self.folder}"
        with _server(command, self, user=user) as connection:
            yield connection

    def connect(self, **options):
        return self.driver.connect(host=str(self.folder), user="postgres", **options)

    def holdable(self, frame):
        return _in_microseconds(frame)

    def create(self, table, frame):
        types = {
            pl.Float64: "DOUBLE PRECISION",
            pl.Float32: "REAL",
            pl.Int64: "BIGINT",
            pl.Decimal: "NUMERIC(38, {})",
            pl.Boolean: "BOOLEAN",
            pl.String: "TEXT",
            pl.Date: "DATE",
            pl.Datetime: "TIMESTAMP",
            "zoned": "TIMESTAMPTZ",
            pl.Time: "TIME",
        }
        self.create_empty(table, frame, types)
        with self.connection.cursor().copy(f"COPY {table} FROM STDIN (FORMAT csv)") as copy:
            copy.write(frame.write_csv(include_header=False))


class MySQL(Engine):
    name = "mysql"
    quote = "`"

    @contextmanager
    def start(self):
        self.driver = pytest.importorskip("pymysql", reason="MySQL needs pymysql")
        if not shutil.which("mysqld"):
            pytest.skip("MySQL is not installed: there is no mysqld on PATH")
        command = ["mysqld", "--no-defaults", f"--datadir={self.folder}/data", "--skip-log-bin"]
        command += ["--user=root"] if os.geteuid() == 0 else []
        _run([*command, "--initialize-insecure"], self.folder)
        command += [f"--socket={self.folder}/socket", "--skip-networking", "--mysqlx=OFF"]
        command += ["--innodb-flush-log-at-trx-commit=0"]
        self.url = f"mysql+pymysql://root@/tests?unix_socket={self.folder}/socket"
        self.database = None
        # It has no table of zones, so daylight saving can come only from the system's.
        with _server(command, self, env={**os.environ, "TZ": ZONE}) as connection:
            connection.query("CREATE DATABASE tests")
            connection.query("USE tests")
            self.database = "tests"
            yield connection

    def connect(self, **options):
        socket = f"{self.folder}/socket"
        return self.driver.connect(
            unix_socket=socket, user="root", database=self.database, **options
        )

    def holdable(self, frame):
        finite = pl.when(cs.float().is_finite()).then(cs.float())
        return _in_microseconds(frame).with_columns(finite)

    def create(self, table, frame):
        types = {
            pl.Float64: "DOUBLE",
            pl.Float32: "FLOAT",
            pl.Int64: "BIGINT",
            pl.Decimal: "DECIMAL(38, {})",
            pl.Boolean: "BOOLEAN",
            pl.String: "TEXT",
            pl.Date: "DATE",
            pl.Datetime: "DATETIME(6)",
            "zoned": "TIMESTAMP(6) NULL",
            pl.Time: "TIME(6)",
        }
        self.create_empty(table, frame, types)
        utc = cs.datetime(time_zone="*").dt.convert_time_zone("UTC").dt.to_string("%F %T%.f")
        marks = ", ".join(["%s"] * frame.width)
        with self.connect(autocommit=True, init_command="SET time_zone = '+00:00'") as loader:
            loader.cursor().executemany(
                f"INSERT INTO {table.replace('%', '%%')} VALUES ({marks})",
                _rows_with_text_moments(frame, utc),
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
        return _in_microseconds(frame)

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


def _run(command: list, folder: Path, **options) -> None:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr


@contextmanager
def _server(command: list, engine: Postgres | MySQL, **options) -> Iterator:
    """Run a server, and give a connection to it once it answers."""
    log = engine.folder / "log"
    with log.open("w") as file:
        server = subprocess.Popen(command, cwd=engine.folder, stdout=file, stderr=file, **options)
    try:
        for _ in range(1_200):
            assert server.poll() is None, log.read_text()
            try:
                connection = engine.connect(autocommit=True)
                break
            except engine.driver.OperationalError:
                time.sleep(0.1)
        else:
            pytest.fail(f"{engine.name} did not start: {log.read_text()}")
        with closing(connection):
            yield connection
    finally:
        server.terminate()
        try:
            server.wait(20)
        except subprocess.TimeoutExpired:  # It is waiting for a connection that a test left open.
            server.kill()
            server.wait()


ENGINES = {engine.name: engine for engine in (DuckDB, SQLite, ClickHouse, Postgres, MySQL, Spark)}


def only_on(*names: str):
    """Run a test that takes `engine` on these engines alone."""
    return pytest.mark.parametrize("engine", names, indirect=True)
