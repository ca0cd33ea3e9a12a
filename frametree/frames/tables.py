"""One view of every in-memory table. A column is converted only when it is read."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from scipy.sparse import issparse

from frametree.errors import ColumnError, ColumnTypeError, suggestion
from frametree.frames.cells import SHOWN_AS_TEXT, Cells, as_cells, categories_of, is_pandas
from frametree.frames.columns import Level


@dataclass(frozen=True)
class Table:
    names: Sequence[str]
    height: int
    read_at: Callable[[int], Cells]
    named: bool = True  # False when the names are made up, or were not text.
    # Columns that pandas declares categorical, and their order if they have one.
    declared: Callable[[], Mapping[str, tuple[Level, ...] | None]] = field(default=dict)
    index: Any = None  # The row labels of a pandas frame.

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

    def check_row_order(self, values: Any, role: str) -> None:
        """Values are paired with rows by position, which pandas users may not expect."""
        if self.index is None or not (is_pandas(values, "Series") or is_pandas(values)):
            return
        labels = values.index
        if len(labels) != self.height or labels.equals(self.index):
            return
        if labels.isin(self.index).all() and self.index.isin(labels).all():
            raise ColumnError(
                f"The table and {role} have the same index labels, in another order. To pair them "
                f"by label, pass {role}.loc[X.index]; by position, pass {role}.to_numpy()."
            )

    def filtered(self, keep: np.ndarray) -> "Table":
        """A view of the rows where `keep` is true."""

        def read_at(position: int) -> Cells:
            cells = self.read_at(position)
            return cells.filter(keep) if isinstance(cells, pl.Series) else cells[keep]

        return replace(self, height=int(keep.sum()), read_at=read_at)


def no_such_column(name: str, names: Sequence[str]) -> ColumnError:
    return ColumnError(f"The table has no column {name!r}. {suggestion(name, names)}")


def as_table(data: Any) -> Table:
    """View a Polars or pandas frame, an Arrow table, or anything NumPy reads as a matrix."""
    if isinstance(data, Table):
        return data
    if isinstance(data, pl.DataFrame):
        columns = data.columns
        return Table(columns, data.height, lambda at: as_cells(data.to_series(at), columns[at]))
    if isinstance(data, pa.Table | pa.RecordBatch):
        names = data.column_names
        return Table(names, data.num_rows, lambda at: as_cells(data.column(at), names[at]))
    if is_pandas(data):
        labels = data.columns.tolist()
        return Table(
            [_column_name(label) for label in labels],
            len(data),
            lambda at: as_cells(data[labels[at]], str(labels[at])),
            named=all(isinstance(label, str) for label in labels),
            declared=lambda: _declared_categories(data),
            index=data.index,
        )
    if hasattr(data, "columns") and hasattr(data, "__arrow_c_stream__"):
        return as_table(pa.table(data))
    matrix = _as_matrix(data)
    names = [f"x{position}" for position in range(matrix.shape[1])]
    return Table(names, len(matrix), lambda at: as_cells(matrix[:, at], names[at]), named=False)


def as_array(values: Any) -> np.ndarray:
    if np.ma.isMaskedArray(values):
        return values
    # Read as objects, a list keeps its None and NaN, and its numbers do not turn into text.
    return np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)


def _column_name(label: object) -> str:
    name = str(label)
    if not name.isascii() and name != name.encode(errors="replace").decode():
        raise ColumnError(f"The name of column {name!r} is not valid Unicode. Rename it.")
    return name


def _as_matrix(data: Any) -> np.ndarray:
    if issparse(data):
        raise ColumnTypeError("A sparse matrix is not supported. Pass X.toarray(), or a frame.")
    matrix = as_array(data)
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


def _declared_categories(frame: Any) -> dict[str, tuple[Level, ...] | None]:
    """Categoricals of dates or booleans are left out: they are split by size, like any others."""
    return {
        str(label): tuple(categories_of(dtype, str(label)).to_list()) if dtype.ordered else None
        for label, dtype in frame.dtypes.items()
        if is_pandas(dtype, "CategoricalDtype")
        and dtype.categories.inferred_type in (*SHOWN_AS_TEXT, "integer", "floating", "decimal")
    }
