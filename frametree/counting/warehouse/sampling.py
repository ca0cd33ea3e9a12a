"""Sampling a table in any dialect. These are the only queries of a fit that fetch rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Final

import numpy as np
import polars as pl

from frametree.counting.progress import Progress
from frametree.counting.role_checks import MAX_CLASSES
from frametree.counting.sampling.drawing import Drawn, SampleRequest, Strata, drawn_from
from frametree.counting.warehouse.columns import SqlColumn
from frametree.counting.warehouse.engines import fence_for
from frametree.counting.warehouse.phrases import HUGE, double, first_of, nested, select
from frametree.counting.warehouse.table import SqlTable
from frametree.frames.tables import Table, as_table
from frametree.sql.dialects import Dialect
from frametree.sql.dialects.standard import HASH_RANGE
from frametree.sql.reading.schema import Schema
from frametree.sql.reading.series import decoded_series
from frametree.sql.writing.conditions import as_double

_MOST_HASHED: Final = 100  # Columns. Some engines take no more than 254 arguments.
# Equal rows share a draw, so unless they are grouped they come all together or not at all. They
# also share a bucket of hashes, and so multiply the variance of the buckets' sizes just as they
# would the sample's. With no equal rows that factor is 1, give or take sqrt(2 / buckets).
_BUCKETS: Final = 1_024
_HARMLESS_DISPERSION: Final = 1.15
# Without a hash, sorted rows step round the circle by the golden ratio, which spreads them evenly.
_GOLDEN_STEP: Final = 2_654_435_761
_CIRCLE: Final = 2**32


@dataclass(frozen=True, eq=False)
class SqlSampler:
    table: SqlTable
    schema: Schema
    request: SampleRequest

    def strata(self) -> Strata:
        rows = np.array([float(stratum["counted_rows"]) for stratum in self._strata])
        return Strata(rows, sum(int(stratum["stored_rows"]) for stratum in self._strata))

    def draw(self, rates: np.ndarray) -> Drawn:
        labels = [self._label.read(s["label"]) if self._label else None for s in self._strata]
        stratum = self._by_label(labels, [str(at) for at in range(len(labels))])
        rate = self._by_label(labels, [double(rate, self._dialect) for rate in rates])
        query = self.sample_query(stratum, rate, grouped=self._has_repeats(rates))
        *values, strata, copies = self._fetch_columns(query, len(self._columns) + 2)
        frame = self._decoded(values, self._columns)
        return drawn_from(frame, _whole_numbers(strata), _whole_numbers(copies))

    def everything(self) -> Table:
        columns = [*self._columns, *filter(None, [self._frequency])]
        items = [f"{c.fetchable(c.in_table.value)} AS {c.alias}" for c in columns]
        values = self._fetch_columns(select(items, self.table.as_sql("src")), len(columns))
        return as_table(self._decoded(values, columns))

    def strata_query(self) -> str:
        """Each class's rows, and the squared sizes of its buckets."""
        dialect = self._dialect
        items = [f"{self._stands_for} AS n"]
        keys = []
        if self._label:
            items.append(f"{self._label.fetchable(self._label.in_table.value)} AS class_label")
            keys.append("class_label")
        by_class = list(keys)
        if dialect.row_hash:
            draw = self._draw([column.in_table.value for column in self._columns])
            items.append(f"FLOOR({draw} * {_BUCKETS}) AS hash_bucket")
            keys.append("hash_bucket")
        rows = nested(select(items, self.table.as_sql("src")), "labelled")
        sizes = ["SUM(n) AS counted", f"{as_double('COUNT(*)', dialect)} AS held"]
        buckets = nested(select([*by_class, *sizes], rows, _group_by(keys)), "buckets")
        totals = ["SUM(counted) AS counted_rows", "SUM(held) AS stored_rows"]
        totals.append("SUM(held * held) AS squares")
        body = f"{', '.join([*by_class, *totals])} FROM {buckets}{_group_by(by_class)}"
        return dialect.first_rows.format(body=body, count=MAX_CLASSES + 2)

    def sample_query(self, stratum: str, rate: str, grouped: bool) -> str:
        """The rows that are taken, as `drawing.py` describes."""
        fence = fence_for(self._dialect)
        names = [column.alias for column in self._columns]
        items = [f"{column.in_table.value} AS {column.alias}" for column in self._columns]
        items += [f"{stratum} AS stratum", f"{rate} AS rate", f"{self._stands_for} AS n"]
        rows = nested(select(items, self.table.as_sql("src"), fence), "renamed")
        if grouped:
            keys = [*names, "stratum", "rate"]
            rows = nested(select([*keys, "SUM(n) AS in_set"], rows, _group_by(keys)), "grouped")
        copies = f"FLOOR({'in_set' if grouped else 'n'} * rate + {self._draw(names)}) AS copies"
        rows = nested(select([*names, "stratum", copies], rows, fence), "drawn")
        fetched = [f"{c.fetchable(c.alias)} AS f{at}" for at, c in enumerate(self._columns)]
        return select([*fetched, "stratum", "copies"], rows, "\nWHERE copies > 0")

    @property
    def _dialect(self) -> Dialect:
        return self.schema.dialect

    def _column(self, alias: str, name: str, as_classes: bool = False) -> SqlColumn:
        found = self.schema.column(name)
        wanted = replace(found, name=name, categorical=found.categorical or as_classes)
        return SqlColumn.of(alias, found, wanted, self._dialect)

    @cached_property
    def _columns(self) -> list[SqlColumn]:
        return [self._column(f"c{at}", name) for at, name in enumerate(self.request.names)]

    @cached_property
    def _label(self) -> SqlColumn | None:
        target = self.request.roles.target
        return (
            self._column("y", target, as_classes=True) if target and self.request.by_class else None
        )

    @cached_property
    def _frequency(self) -> SqlColumn | None:
        name = self.request.roles.frequency
        return None if name is None else self._column("f", name)

    @property
    def _stands_for(self) -> str:
        """A frequency that is not usable counts as 0, and is refused when all rows are measured."""
        if self._frequency is None:
            return double(1, self._dialect)
        frequency = self._frequency.in_table
        n = frequency.if_present(frequency.number)
        return first_of([(f"{n} > 0 AND {n} <= {double(HUGE, self._dialect)}", n)], "0")

    @cached_property
    def _strata(self) -> list[dict[str, Any]]:
        with Progress().scan("counting the classes"):
            rows = self.table.connection.fetch(self.strata_query())
        names = ["label"] if self._label else []
        names += ["counted_rows", "stored_rows", "squares"]
        found = [dict(zip(names, row, strict=True)) for row in rows]
        return [stratum for stratum in found if stratum["stored_rows"]]

    def _has_repeats(self, rates: np.ndarray) -> bool:
        """Grouping by every column is the slowest step, and most tables can do without it."""
        if self._dialect.row_hash is None or self._frequency is not None:
            return True
        for stratum, rate in zip(self._strata, rates, strict=True):
            rows = float(stratum["stored_rows"])
            # Pearson's chi-square for buckets of equal size, over its degrees of freedom.
            dispersion = (_BUCKETS * float(stratum["squares"]) / rows - rows) / (_BUCKETS - 1)
            if rate < 1 and dispersion > _HARMLESS_DISPERSION:
                return True
        return False

    def _by_label(self, labels: Sequence[Any], results: Sequence[str]) -> str:
        """The result for each row's class. A CASE even for one, as a bare number is a position."""
        if self._label is None:
            return first_of([("1 = 1", results[0])])
        target = self._label.in_table
        tests = [
            target.is_missing if label is None else f"{target.value} = {target.literal(label)}"
            for label in labels
        ]
        return first_of(list(zip(tests, results, strict=True)))

    def _hash(self, values: Sequence[str]) -> str:
        dialect = self._dialect
        assert dialect.row_hash is not None
        items = [str(self.request.seed % 2**31), *values[:_MOST_HASHED]]
        hashed = dialect.between_hashed.join(dialect.hashed_value.format(x=x) for x in items)
        return dialect.row_hash.format(x=hashed)

    def _draw(self, names: Sequence[str]) -> str:
        """A double from 0 up to 1."""
        if self._dialect.row_hash:
            return f"{as_double(self._hash(names), self._dialect)} / {HASH_RANGE}"
        start = np.random.default_rng(self.request.seed).integers(_CIRCLE)
        place = f"ROW_NUMBER() OVER (ORDER BY stratum, {', '.join(names)})"
        turned = f"({place} * {_GOLDEN_STEP} + {start}) % {_CIRCLE}"
        return f"{as_double(turned, self._dialect)} / {_CIRCLE}"

    def _fetch_columns(self, query: str, width: int) -> list[pl.Series | Sequence[Any]]:
        with Progress().scan("sampling"):
            return self.table.connection.fetch_columns(query) or [()] * width

    def _decoded(self, values: Sequence[Any], columns: Sequence[SqlColumn]) -> pl.DataFrame:
        pairs = zip(values, columns, strict=True)
        return pl.DataFrame([decoded_series(own, c.column, self._dialect) for own, c in pairs])


def _group_by(keys: Sequence[str]) -> str:
    return f"\nGROUP BY {', '.join(keys)}" if keys else ""


def _whole_numbers(values: pl.Series | Sequence[Any]) -> np.ndarray:
    return np.asarray(values, float).astype(np.intp)
