"""ZetaSQL, which is BigQuery's SQL front end with a reference evaluator, but not BigQuery itself.

It is wrapped as a DB-API connection that describes and delivers values as BigQuery's driver does
(google/cloud/bigquery/dbapi/cursor.py).
"""

import ctypes
import re
from contextlib import nullcontext
from datetime import UTC, date, datetime, time, timedelta
from decimal import Context, Decimal
from importlib import import_module

import polars as pl
import polars.selectors as cs
import pytest

from tests.engines.base import ZONE, Engine, in_microseconds, type_name

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TYPES = {
    pl.Float64: "DOUBLE",
    pl.Int64: "INT64",
    pl.Decimal: "NUMERIC",
    pl.Boolean: "BOOL",
    pl.String: "STRING",
    pl.Date: "DATE",
    pl.Datetime: "DATETIME",
    "zoned": "TIMESTAMP",
    pl.Time: "TIME",
}
_DRIVER_NAMES = {"DOUBLE": "FLOAT", "INT64": "INTEGER", "BOOL": "BOOLEAN"}
_SCALES = {"NUMERIC": 9, "BIGNUMERIC": 38}
_EXACT = Context(prec=100)
# The widths of the fields in a packed datetime (zetasql/public/civil_time.h).
_DATE_BITS = (14, 4, 5)
_CLOCK_BITS = (5, 6, 6)
_NANOSECOND_BITS = 30


def _proto(name: str):
    return import_module(f"zetasql.wasi._pb2.zetasql.{name}_pb2")


class ZetaSQL(Engine):
    name = "bigquery"
    quote = "`"

    def start(self):
        pytest.importorskip("zetasql", reason="The BigQuery dialect needs zetasql")
        return nullcontext(Connection())

    def quoted(self, name):
        return "`" + re.sub(r"[\\`\n]", lambda found: f"\\x{ord(found[0]):02x}", name) + "`"

    def holdable(self, frame):
        return in_microseconds(frame).cast({pl.Float32: pl.Float64})

    def create(self, table, frame):
        kinds = {name: type_name(dtype, _TYPES) for name, dtype in frame.schema.items()}
        for name, dtype in frame.select(cs.decimal()).schema.items():
            if dtype.scale > _SCALES["NUMERIC"]:
                kinds[name] = "BIGNUMERIC"
        self.connection.add_table(table.strip("`"), kinds, frame.iter_rows())


class Connection:
    """Each table is a catalog of its own, since a registered catalog cannot grow."""

    __module__ = "google.cloud.bigquery.dbapi.connection"  # So that its dialect is recognised.

    def __init__(self) -> None:
        service = import_module("zetasql.core.local_service").ZetaSqlLocalService.get_instance()
        self.client = service.wasm_client
        # Its own two copy byte by byte. Its memory is shared, and so never moves.
        start = ctypes.addressof(self.client.memory.data_ptr().contents)
        self.client.write_bytes = lambda at, data: ctypes.memmove(start + at, data, len(data))
        self.client.read_bytes = lambda at, size: ctypes.string_at(start + at, size)
        options = _proto("public.options")
        self.language = service.get_language_options(maximum_features=True).to_proto()
        self.language.product_mode = options.PRODUCT_EXTERNAL
        self.language.enabled_language_features.remove(options.FEATURE_TIMESTAMP_NANOS)
        self.messages = _proto("local_service.local_service")
        self.catalogs: dict[str, int] = {}
        self.empty_catalog = self._register(self.messages.RegisterCatalogRequest())

    def _call(self, method: str, request, response: str):
        name = f"ZetaSqlLocalService_{method}"
        return self.client.call_grpc_func(name, request, getattr(self.messages, response))

    def _register(self, request) -> int:
        request.simple_catalog.builtin_function_options.language_options.CopyFrom(self.language)
        return self._call("RegisterCatalog", request, "RegisterResponse").registered_id

    def add_table(self, name: str, kinds: dict[str, str], rows) -> None:
        request = self.messages.RegisterCatalogRequest()
        table = request.simple_catalog.table.add(name=name)
        for column, kind in kinds.items():
            table.column.add(name=column, type={"type_kind": f"TYPE_{kind}"})
        data = request.table_content[name].table_data
        data.SetInParent()
        for row in rows:
            data.row.add(cell=list(map(_encoded, row, kinds.values())))
        self.catalogs[name] = self._register(request)

    def evaluate(self, sql: str):
        named = (
            number
            for name, number in self.catalogs.items()
            if re.search(rf"FROM `?{re.escape(name)}\b", sql)
        )
        request = self.messages.EvaluateQueryRequest(
            sql=sql,
            registered_catalog_id=next(named, self.empty_catalog),
            options={"language_options": self.language, "default_timezone": ZONE},
        )
        return self._call("EvaluateQuery", request, "EvaluateQueryResponse")

    def cursor(self):
        return Cursor(self)


class Cursor:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection

    def execute(self, sql: str) -> None:
        response = self.connection.evaluate(sql.replace("%%", "%"))
        columns = response.prepared.columns
        kind_name = _proto("public.type").TypeKind.Name
        kinds = [kind_name(column.type.type_kind).removeprefix("TYPE_") for column in columns]
        self.description = [
            (column.name, _DRIVER_NAMES.get(kind, kind), None, None, None, None, True)
            for column, kind in zip(columns, kinds, strict=True)
        ]
        self.rows = [tuple(map(_decoded, row.cell)) for row in response.content.table_data.row]

    def fetchall(self) -> list[tuple]:
        return self.rows

    def close(self) -> None:
        self.rows = []


def _encoded(value, kind: str) -> dict:
    """The fields of a ValueProto (zetasql/public/value.proto)."""
    if value is None:
        return {}
    match kind:
        case "NUMERIC" | "BIGNUMERIC":
            ticks = int(value.scaleb(_SCALES[kind], _EXACT))
            value = ticks.to_bytes(ticks.bit_length() // 8 + 1, "little", signed=True)
        case "DATE":
            value = (value - _EPOCH.date()).days
        case "TIMESTAMP":
            seconds, rest = divmod(value - _EPOCH, timedelta(seconds=1))
            value = {"seconds": seconds, "nanos": rest.microseconds * 1_000}
        case "DATETIME":
            packed = _packed(value.timetuple()[:6], _DATE_BITS + _CLOCK_BITS)
            value = {"bit_field_datetime_seconds": packed, "nanos": value.microsecond * 1_000}
        case "TIME":
            fields = (value.hour, value.minute, value.second, value.microsecond * 1_000)
            value = _packed(fields, (*_CLOCK_BITS, _NANOSECOND_BITS))
    return {f"{kind.lower()}_value": value}


def _decoded(cell):
    field = cell.WhichOneof("value")
    if field is None:
        return None
    value = getattr(cell, field)
    match kind := field.removesuffix("_value").upper():
        case "NUMERIC" | "BIGNUMERIC":
            ticks = int.from_bytes(value, "little", signed=True)
            return Decimal(ticks).scaleb(-_SCALES[kind], _EXACT)
        case "DATE":
            return date(1970, 1, 1) + timedelta(days=value)
        case "TIMESTAMP":
            return value.ToDatetime(UTC)
        case "DATETIME":
            fields = _unpacked(value.bit_field_datetime_seconds, _DATE_BITS + _CLOCK_BITS)
            return datetime(*fields, value.nanos // 1_000)
        case "TIME":
            *clock, nanoseconds = _unpacked(value, (*_CLOCK_BITS, _NANOSECOND_BITS))
            return time(*clock, nanoseconds // 1_000)
    return value


def _packed(fields, widths) -> int:
    packed = 0
    for field, width in zip(fields, widths, strict=True):
        packed = packed << width | field
    return packed


def _unpacked(packed: int, widths) -> list[int]:
    fields = []
    for width in reversed(widths):
        packed, field = divmod(packed, 2**width)
        fields.insert(0, field)
    return fields
