"""The column of periods that `drift` groups by, as the user's own frame library holds it."""

from collections.abc import Hashable, Mapping
from datetime import datetime
from typing import Any, TypeVar
from zoneinfo import ZoneInfo

import polars as pl

from frametree.frames.cells import is_pandas

T = TypeVar("T")


def with_plain_periods(data: Any, by: str) -> Any:
    """pandas' own periods, such as `dates.dt.to_period("M")`, become their text, which sorts."""
    if isinstance(data, tuple) and data:
        return (with_plain_periods(data[0], by), *data[1:])
    if not is_pandas(data) or not str(_dtype(data, by)).startswith("period"):
        return data
    periods = data[by].astype("category").cat.rename_categories(str)
    return data.assign(**{by: periods})


def in_order(by_period: Mapping[Hashable, T], data: Any, by: str) -> dict[Hashable, T]:
    """Sorted, or in the column's declared order, with the rows that have no period last.

    Moments are in the column's own time zone, in which a month starts on its first day.
    """
    dtype = _dtype(data[0] if isinstance(data, tuple) else data, by)
    keys: list[Any] = [key for key in by_period if key is not None]
    is_ordered = isinstance(dtype, pl.Enum) or getattr(dtype, "ordered", False)
    place = {name: at for at, name in enumerate(dtype.categories)} if is_ordered else {}
    keys.sort(key=lambda key: (place.get(key, 0), key))
    if None in by_period:
        keys.append(None)

    zone = getattr(dtype, "tz", None)
    if isinstance(dtype, pl.Datetime) and dtype.time_zone is not None:
        zone = ZoneInfo(dtype.time_zone)
    return {
        key.astimezone(zone) if zone and isinstance(key, datetime) else key: by_period[key]
        for key in keys
    }


def _dtype(data: Any, name: str) -> Any:
    """None where the rows are in no frame, or lack the column."""
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        return data.collect_schema().get(name)
    return data.dtypes.get(name) if is_pandas(data) else None
