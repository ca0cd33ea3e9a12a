"""One column of any supported library, as a NumPy array or a Polars series."""

import sys
from typing import Any, Final

import numpy as np
import polars as pl
import pyarrow as pa

from frametree.errors import ColumnError, ColumnTypeError, listing

Cells = np.ndarray | pl.Series  # Plain numbers stay in NumPy, where they need no copy.
SHOWN_AS_TEXT: Final = ("string", "interval", "period", "empty")  # Types of pandas categories.
_WORTH_CODES: Final = 10_000
# Polars reads a name such as "^total$" as a pattern, even in a method of a series.
_PLAIN_NAME: Final = "value"
# What to do about values that no rule can test, in each library's own terms.
_FIXES: Final = {
    "bytes": {
        "pandas": "Decode it with .str.decode('utf-8'), or pass encoding= to read_sas",
        "Arrow": "Cast it to pa.string()",
        "NumPy": "Decode it with .astype(str)",
    },
    "periods": {"pandas": "Convert it with .dt.to_timestamp() or .astype(str)"},
    "intervals": {"pandas": "Convert it with .astype('category') or .astype(str)"},
    "wide decimals (decimal256)": {
        "pandas": "Convert it with .astype(float)",
        "Arrow": "Cast it to pa.decimal128(38, scale) or pa.float64()",
        "NumPy": "Convert it with .astype(float)",
    },
    "text that is not valid Unicode": {
        "pandas": "Read its file again with the right encoding=, or mend it with "
        ".str.encode('utf-8', 'replace').str.decode('utf-8')",
        "NumPy": "Read its file again with the right encoding",
    },
}


def is_pandas(data: object, type_name: str = "DataFrame") -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, getattr(pandas, type_name))


def as_cells(values: Any, name: str) -> Cells:
    """One column, from a series, array or list. `name` is only for messages."""
    if isinstance(values, pl.Series):
        return values.alias(_PLAIN_NAME)
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return _from_arrow(values, name, "Arrow")
    dtype = getattr(values, "dtype", None)
    if is_pandas(dtype, "SparseDtype"):
        return as_cells(np.asarray(values), name)
    if is_pandas(dtype, "CategoricalDtype"):
        codes = pl.Series(getattr(values, "cat", values).codes.astype(np.int32))
        return categories_of(values.dtype, name).gather(codes.set(codes < 0, None))
    if isinstance(dtype, np.dtype):
        if dtype.kind == "c":
            raise ColumnError(f"Complex data not supported: make column {name!r} real.")
        if dtype.kind in "biuf" and dtype.isnative and not np.ma.isMaskedArray(values):
            return values.to_numpy() if is_pandas(values, "Series") else np.asarray(values)
    library = "pandas" if hasattr(values, "isna") else "NumPy"
    return _from_arrow(_to_arrow(values, name, library), name, library)


def categories_of(dtype: Any, name: str) -> pl.Series:
    """The categories of a pandas categorical."""
    categories = dtype.categories
    if categories.inferred_type not in SHOWN_AS_TEXT:
        return pl.Series(_PLAIN_NAME, as_cells(categories.to_series(), name))
    if categories.inferred_type != "string":
        categories = categories.astype(str)
    labels = pl.Series(_PLAIN_NAME, _to_arrow(categories, name, "pandas"), pl.String)
    # Codes are quicker to count than text, unless there are very many to set up.
    return labels.cast(pl.Enum(labels)) if len(labels) <= _WORTH_CODES else labels


def _to_arrow(values: Any, name: str, library: str) -> Any:
    try:
        return pa.array(values, from_pandas=True)  # Masked values become null.
    except UnicodeError as error:
        raise _untestable(name, "text that is not valid Unicode", library) from error
    except (pa.ArrowException, TypeError, OverflowError) as error:
        types = sorted({type(value).__name__ for value in values})
        raise ColumnTypeError(
            f"Column {name!r} holds {listing(types)}. Each column of the argument must be of one "
            "plain type, such as all strings or all numbers: convert it with .astype(str) or "
            "pd.to_numeric, or drop it."
        ) from error


def _from_arrow(array: Any, name: str, library: str) -> pl.Series:
    kind = array.type.value_type if pa.types.is_dictionary(array.type) else array.type
    if untestable := _untestable_content(kind):
        raise _untestable(name, untestable, library)
    if pa.types.is_timestamp(kind) and kind.tz is not None:
        # Polars knows no offset such as +05:30. The moments are the same in any zone.
        array = array.cast(pa.timestamp(kind.unit, "UTC"))
    try:
        return pl.Series(_PLAIN_NAME, array)
    except pl.exceptions.PolarsError as error:
        raise _untestable(name, f"values of type {kind}", library) from error


def _untestable_content(kind: Any) -> str | None:
    if "binary" in str(kind).partition("<")[0]:
        return "bytes"
    if pa.types.is_decimal256(kind):
        return "wide decimals (decimal256)"
    if pa.types.is_nested(kind):
        return f"values of type {kind}"
    extension = getattr(kind, "extension_name", "")
    return {"pandas.period": "periods", "pandas.interval": "intervals"}.get(extension)


def _untestable(name: str, content: str, library: str) -> ColumnTypeError:
    general = "Derive a number, text, boolean, date or time from it"
    fix = _FIXES.get(content, {}).get(library, general)
    return ColumnTypeError(
        f"Column {name!r} holds {content}, which a rule cannot test. {fix}, or drop it."
    )
