"""Real SQL engines for tests, each set to a time zone other than UTC.

Frames are loaded through the drivers' own parameters, Parquet, JSON or protocol buffers, never
through the literals that frametree writes.
"""

import pytest

from tests.engines.base import ZONE, Engine
from tests.engines.embedded import ClickHouse, DuckDB, Spark, SQLite
from tests.engines.servers import MariaDB, MySQL, Postgres, Trino
from tests.engines.zetasql import ZetaSQL

__all__ = ["ALL_ENGINES", "ENGINES", "ZONE", "Engine", "on_every_engine", "only_on"]

# A test that takes `engine` runs on these, unless it names its own.
ENGINES = {engine.name: engine for engine in (DuckDB, SQLite, ClickHouse, Postgres, MySQL, Spark)}
# The others are slow, or much like one of those, and so get chosen tests.
ALL_ENGINES = ENGINES | {engine.name: engine for engine in (MariaDB, Trino, ZetaSQL)}


def only_on(*names: str):
    """Run a test that takes `engine` on these engines alone."""
    return pytest.mark.parametrize("engine", names, indirect=True)


on_every_engine = only_on(*ALL_ENGINES)
