"""Engines that run as servers, on a unix socket or on loopback only."""

import base64
import json
import os
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import polars as pl
import polars.selectors as cs
import pytest

from tests.engines.base import ZONE, Engine, in_microseconds, rows_with_text_moments, type_name


class Server(Engine):
    def first_connection(self):
        """Raises an error of `self.driver` until the server is ready."""
        return self.connect(autocommit=True)


class Postgres(Server):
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
        return in_microseconds(frame)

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


class MySQL(Server):
    name = "mysql"
    quote = "`"

    @contextmanager
    def start(self):
        self.driver = pytest.importorskip("pymysql", reason="MySQL needs pymysql")
        command = self.initialized_server()
        command += [f"--socket={self.folder}/socket", "--skip-networking", "--skip-log-bin"]
        command += ["--user=root"] if os.geteuid() == 0 else []
        command += ["--innodb-flush-log-at-trx-commit=0"]
        self.url = f"mysql+pymysql://root@/tests?unix_socket={self.folder}/socket"
        self.database = None
        # It has no table of zones, so daylight saving can come only from the system's.
        with _server(command, self, env={**os.environ, "TZ": ZONE}) as connection:
            connection.query("CREATE DATABASE tests")
            connection.query("USE tests")
            self.database = "tests"
            yield connection

    def own_folders(self) -> list[str]:
        # As it starts, a server deletes every temporary table in its tmpdir, even another's.
        return ["--no-defaults", f"--datadir={self.folder}/data", f"--tmpdir={self.folder}"]

    def initialized_server(self) -> list[str]:
        """Make the data folder, and return the start of the command that serves it."""
        # MariaDB's package links the same name to its own server.
        found = (shutil.which("mysqld", path=folder) for folder in os.get_exec_path())
        servers = [path for path in found if path and Path(path).resolve().name != "mariadbd"]
        if not servers:
            pytest.skip("MySQL is not installed: there is no mysqld on PATH")
        command = [servers[0], *self.own_folders()]
        as_root = ["--user=root"] if os.geteuid() == 0 else []
        _run([*command, "--initialize-insecure", "--skip-log-bin", *as_root], self.folder)
        return [*command, "--mysqlx=OFF"]

    def connect(self, **options):
        return self.driver.connect(
            unix_socket=f"{self.folder}/socket", user="root", database=self.database, **options
        )

    def holdable(self, frame):
        finite = pl.when(cs.float().is_finite()).then(cs.float())
        return in_microseconds(frame).with_columns(finite)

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
                rows_with_text_moments(frame, utc),
            )


class MariaDB(MySQL):
    name = "mariadb"

    def initialized_server(self):
        server = shutil.which("mariadbd") or shutil.which("mariadbd", path="/usr/sbin")
        if not server:
            pytest.skip("MariaDB is not installed: there is no mariadbd on PATH")
        (self.folder / "data").mkdir()
        # With no accounts it needs no system tables, and so no set-up.
        settings = ["--skip-grant-tables", "--character-set-server=utf8mb4"]
        return [server, *self.own_folders(), *settings]


class Trino(Server):
    name = "trino"
    rows_per_insert = 50_000

    @contextmanager
    def start(self):
        self.driver = pytest.importorskip("trino.dbapi", reason="Trino needs its client")
        launcher = shutil.which("trino-server")
        if not launcher or not shutil.which("java"):
            pytest.skip("Trino is not installed: it needs trino-server and java on PATH")
        home = Path(launcher).parents[1] / "opt" / "trino-server"  # As conda-forge lays it out.
        self.configure(home)
        # Starting takes half the time without the optimising compiler.
        java = ["java", "-Xmx3G", "-XX:TieredStopAtLevel=1", "-Djdk.attach.allowAttachSelf=true"]
        program = [
            "-Dconfig=config.properties",
            "-cp",
            f"{home}/lib/*",
            "io.trino.server.TrinoServer",
        ]
        with _server([*java, *program], self) as connection:
            yield connection

    def configure(self, home: Path) -> None:
        """One node, with tables in memory."""
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        for folder in ("catalog", "plugin"):
            (self.folder / folder).mkdir()
        (self.folder / "plugin" / "memory").symlink_to(home / "plugin" / "memory")
        (self.folder / "catalog" / "memory.properties").write_text(
            "connector.name=memory\nmemory.max-data-per-node=1GB\n"
        )
        settings = {
            "coordinator": "true",
            "node-scheduler.include-coordinator": "true",
            "node.environment": "tests",
            "node.id": "only",
            "node.bind-ip": "127.0.0.1",
            "node.internal-address": "127.0.0.1",
            "http-server.http.port": self.port,
            "http-server.log.enabled": "false",
            "discovery.uri": f"http://127.0.0.1:{self.port}",
            "catalog.config-dir": "catalog",
            "plugin.dir": "plugin",
            "query.max-length": 100_000_000,  # Rows are loaded as text.
        }
        lines = (f"{key}={value}\n" for key, value in settings.items())
        (self.folder / "config.properties").write_text("".join(lines))

    def connect(self, **options):
        place = {"catalog": "memory", "schema": "default", "timezone": ZONE}
        return self.driver.connect("127.0.0.1", self.port, user="tests", **place, **options)

    def first_connection(self):
        connection = self.connect(max_attempts=1)
        # Writing fails until the node has found itself, and reading for a moment longer.
        for sql in (
            "DROP TABLE IF EXISTS ready",
            "CREATE TABLE ready AS SELECT 1 AS x",
            "SELECT x, count(*) FROM ready GROUP BY x",
        ):
            connection.cursor().execute(sql).fetchall()
        return connection

    def create(self, table, frame):
        types = {
            pl.Float64: "DOUBLE",
            pl.Float32: "REAL",
            pl.Int64: "BIGINT",
            pl.Decimal: "DECIMAL(38, {})",
            pl.Boolean: "BOOLEAN",
            pl.String: "VARCHAR",
            pl.Date: "DATE",
            pl.Datetime: "TIMESTAMP({})",
            "zoned": "TIMESTAMP({}) WITH TIME ZONE",
            pl.Time: "TIME(9)",
        }
        self.create_empty(table, frame, types)
        local = cs.datetime(time_zone="*").dt.convert_time_zone(ZONE).dt.to_string("%F %T%.f %:z")
        numbers = cs.float().cast(pl.String).str.replace("inf", "Infinity")
        texts = frame.with_columns(numbers, (cs.integer() | cs.decimal()).cast(pl.String))
        cells = ", ".join(
            f"CAST(cells[{at}] AS {type_name(dtype, types)})"
            for at, dtype in enumerate(frame.dtypes, start=1)
        )
        for part in texts.iter_slices(self.rows_per_insert):
            rows = base64.b64encode(json.dumps(rows_with_text_moments(part, local)).encode())
            parsed = f"json_parse(from_utf8(from_base64('{rows.decode()}')))"
            self.execute(
                f"INSERT INTO {table} SELECT {cells} "
                f"FROM UNNEST(CAST({parsed} AS ARRAY(ARRAY(VARCHAR)))) AS t (cells)"
            )


def _run(command: list, folder: Path, **options) -> None:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr


@contextmanager
def _server(command: list, engine: Server, **options) -> Iterator:
    """Run a server, and give a connection to it once it answers."""
    log = engine.folder / "log"
    with log.open("w") as file:
        server = subprocess.Popen(command, cwd=engine.folder, stdout=file, stderr=file, **options)
    try:
        for _ in range(1_200):
            assert server.poll() is None, log.read_text()
            try:
                connection = engine.first_connection()
                break
            except engine.driver.Error:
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
