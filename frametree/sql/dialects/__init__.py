"""How engines differ, as data. The writers never ask for an engine's name."""

from typing import Final

from frametree.errors import ParameterError, listing
from frametree.sql.dialects.databases import (
    CLICKHOUSE,
    DUCKDB,
    MARIADB,
    MYSQL,
    POSTGRES,
    SPARK,
    SQLITE,
    TRINO,
)
from frametree.sql.dialects.services import BIGQUERY, DATABRICKS, REDSHIFT, SNOWFLAKE, SQLSERVER
from frametree.sql.dialects.standard import Dialect, Escapes, NaN

__all__ = ["CHOICES", "DIALECTS", "OTHER_NAMES", "Dialect", "Escapes", "NaN", "dialect_named"]

DIALECTS: Final = {
    dialect.name: dialect
    for dialect in (
        *(DUCKDB, SQLITE, POSTGRES, MYSQL, MARIADB, CLICKHOUSE, SPARK, TRINO),
        *(DATABRICKS, BIGQUERY, SNOWFLAKE, REDSHIFT, SQLSERVER),
    )
}
CHOICES: Final = listing(DIALECTS, most=len(DIALECTS))
# What SQLAlchemy and people also call them.
OTHER_NAMES: Final = {
    "postgresql": POSTGRES,
    "clickhousedb": CLICKHOUSE,
    "mssql": SQLSERVER,
    "tsql": SQLSERVER,
    "athena": TRINO,
    "awsathena": TRINO,
}


def dialect_named(name: str) -> Dialect:
    known = DIALECTS | OTHER_NAMES
    if not isinstance(name, str) or name.lower() not in known:
        raise ParameterError(f"{name!r} is not a known dialect. Choose from {CHOICES}.")
    return known[name.lower()]
