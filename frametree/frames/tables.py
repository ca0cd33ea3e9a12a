"""One view of every in-memory table. A column is converted only when it is read."""

import sys
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Final

import numpy as np
import polars as pl
import pyarrow as pa
from scipy.sparse import issparse

from frametree.errors import ColumnError, ColumnTypeError, listing, suggestion
from frametree.frames.columns import Level

Cells = np.ndarray | pl.Series  # Plain numbers stay in NumPy, where they need no copy.
_SHOWN_AS_TEXT: Final = ("string", "interval", "period", "empty")
_WORTH_CODES: Final = 10_000


@dataclass(frozen=True)
class Table:
    names: Sequence[str]
    height: int
    read_at: Callable[[int], Cells]
    named: bool = True  # False when the names are made up, or were not text.
    # Columns that pandas declares categorical, and their order if they have one.
    declared: Callable[[], Mapping[str, tuple[Level, ...] | None]] = field(default=dict)

    @cached_property
    def _positions(self) -> dict[str, int]:
        positions = {name: position for position, name in enumerate(self.names)}
        if len(positions) < len(self.names):
            positions |= {name: -1 for name, times in Counter(self.names).items() if times > 1}
        return positions

    def cells(self, name: str) -> Cells:
        if name not in self._positions:
            raise no_such_column(name, self.names)
        if self._positions[name] < 0:
            raise ColumnError(f"More than one column is named {name!r}. Rename or drop one.")
        return self.read_at(self._positions[name])

    def series(self, name: str) -> pl.Series:
        return pl.Series(name, self.cells(name))

    def renamed(self, names: Sequence[str]) -> "Table":
        return replace(self, names=names)

    def with_column(self, name: str, cells: Cells) -> "Table":
        """A view with one more column."""
        if len(cells) != self.height:
            raise ColumnError(
                f"{name!r} has {len(cells):,} values, but the table has {self.height:,} rows. "
                "Give one value for each row."
            )
        last = len(self.names)
        return replace(
            self,
            names=[*self.names, name],
            read_at=lambda position: cells if position == last else self.read_at(position),
        )

    def filtered(self, keep: np.ndarray) -> "Table":
        """A view of the rows where `keep` is true."""

        def read_at(position: int) -> Cells:
            cells = self.read_at(position)
            return cells.filter(keep) if isinstance(cells, pl.Series) else cells[keep]

        return replace(self, height=int(keep.sum()), read_at=read_at)


def no_such_column(name: str, names: Sequence[str]) -> ColumnError:
    return ColumnError(f"The table has no column {name!r}. {suggestion(name, names)}")


def is_pandas(data: object, type_name: str = "DataFrame") -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, getattr(pandas, type_name))


def as_table(data: Any) -> Table:
    """View a Polars or pandas frame, an Arrow table, or anything NumPy reads as a matrix."""
    if isinstance(data, Table):
        return data
    if isinstance(data, pl.DataFrame):
        return Table(data.columns, data.height, data.to_series)
    if isinstance(data, pa.Table | pa.RecordBatch):
        names = data.column_names
        return Table(names, data.num_rows, lambda at: pl.Series(names[at], data.column(at)))
    if is_pandas(data):
        labels = data.columns.tolist()
        return Table(
            [str(label) for label in labels],
            len(data),
            lambda at: as_cells(data[labels[at]], str(labels[at])),
            named=all(isinstance(label, str) for label in labels),
            declared=lambda: _declared_categories(data),
        )
    if hasattr(data, "columns") and hasattr(data, "__arrow_c_stream__"):
        return as_table(pa.table(data))
    matrix = _as_matrix(data)
    names = [f"x{position}" for position in range(matrix.shape[1])]
    return Table(names, len(matrix), lambda at: as_cells(matrix[:, at], names[at]), named=False)


def _as_matrix(data: Any) -> np.ndarray:
    if issparse(data):
        raise ColumnTypeError("A sparse matrix is not supported. Pass X.toarray(), or a frame.")
    # Read as objects, a list of mixed rows does not turn its numbers into text.
    matrix = np.asarray(data, dtype=object if isinstance(data, list | tuple) else None)
    if matrix.ndim == 0:
        raise ColumnTypeError(
            f"A {type(data).__name__} is not a table. Pass a Polars or pandas frame, an Arrow "
            "table or a NumPy matrix; for a file, pl.read_csv(path) or pl.scan_parquet(path)."
        )
    if matrix.ndim != 2:
        raise ColumnError(
            f"Expected rows and columns, but the shape is {matrix.shape}. Reshape your data: "
            "array.reshape(-1, 1) for one column, or array.reshape(1, -1) for one row."
        )
    return matrix


def as_cells(values: Any, name: str) -> Cells:
    """One column, from a series, array or list of any of the supported libraries."""
    if isinstance(values, pl.Series):
        return values
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return pl.Series(name, values)
    dtype = getattr(values, "dtype", None)
    if isinstance(dtype, np.dtype):
        if dtype.kind == "c":
            raise ColumnError(f"Complex data not supported: make column {name!r} real.")
        if dtype.kind in "biuf" and dtype.isnative:
            return values.to_numpy() if is_pandas(values, "Series") else np.asarray(values)
    if is_pandas(dtype, "CategoricalDtype"):
        codes = pl.Series(getattr(values, "cat", values).codes.astype(np.int32))
        return _categories(values.dtype, name).gather(codes.set(codes < 0, None))
    try:
        return pl.Series(name, pa.array(values, from_pandas=True))
    except (pa.ArrowException, TypeError, OverflowError, pl.exceptions.PolarsError) as error:
        types = sorted({type(value).__name__ for value in values})
        raise ColumnTypeError(
            f"Column {name!r} holds {listing(types)}. Each column of the argument must be of one "
            "plain type, such as all strings or all numbers: convert it with .astype(str) or "
            "pd.to_numeric, or drop it."
        ) from error


def _categories(dtype: Any, name: str) -> pl.Series:
    categories = dtype.categories
    if categories.inferred_type not in _SHOWN_AS_TEXT:
        return pl.Series(name, as_cells(categories.to_series(), name))
    labels = pl.Series(name, pa.array(categories.astype(str), pa.large_string()))
    # Codes are quicker to count than text, unless there are very many to set up.
    return labels.cast(pl.Enum(labels)) if len(labels) <= _WORTH_CODES else labels


def _declared_categories(frame: Any) -> dict[str, tuple[Level, ...] | None]:
    """Categoricals of dates or booleans are left out: they are split by size, like any others."""
    return {
        str(label): tuple(_categories(dtype, str(label)).to_list()) if dtype.ordered else None
        for label, dtype in frame.dtypes.items()
        if is_pandas(dtype, "CategoricalDtype")
        and dtype.categories.inferred_type in (*_SHOWN_AS_TEXT, "integer", "floating", "decimal")
    }
