"""Tables of pandas and Polars, and plain arrays, behind one face. Neither library is imported unless the user has."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import Ids


class Table:
    """Arrays by name."""

    def __init__(self, columns: Mapping[Any, Any]) -> None:
        self.names = [str(name) for name in columns]
        self.columns = [self.as_column(column) for column in columns.values()]
        self.rows = len(self.columns[0]) if self.columns else 0
        for name, column in zip(self.names, self.columns, strict=True):
            if column.shape != (self.rows,):
                raise ValueError(f"the column `{name}` has the shape {column.shape}, and the first {self.rows} rows")

    def as_column(self, column: Any) -> Any:
        return np.ma.asarray(column)

    def array(self, index: int) -> NDArray[Any]:
        """Times with a zone are in UTC."""
        column = self.columns[index]
        if not np.ma.is_masked(column):
            return np.asarray(column)
        return np.asarray(column.filled(np.nan) if column.dtype.kind == "f" else np.where(column.mask, None, column))

    def for_reader(self, index: int) -> NDArray[np.float64] | tuple[list[str], Ids]:
        """Floats, or else the distinct values as texts with an index of one for each row."""
        values = self.array(index)
        if values.dtype.kind == "m":
            values = values / np.timedelta64(1, "s")
        if values.dtype.kind == "f":
            return np.array(values, np.float64)
        if values.dtype.kind in "OSUT":
            codes: dict[Any, int] = {}
            indices = np.fromiter((codes.setdefault(it, len(codes)) for it in map(_text, values.tolist())), np.int64)
            return list(codes), indices
        distinct, indices = np.unique(values, return_inverse=True)
        return ["" if it == "NaT" else it for it in distinct.astype(str).tolist()], indices.astype(np.int64)

    def take(self, index: int, rows: Ids) -> Any:
        return np.asarray(self.columns[index])[rows]

    def as_times(self, index: int, times: NDArray[Any]) -> Any:
        """Gives times the zone of a column."""
        return times

    def build(self, columns: dict[str, Any]) -> Any:
        return columns


def _text(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return "" if value is None or (isinstance(value, float) and np.isnan(value)) else str(value)


class _Pandas(Table):
    def as_column(self, column: Any) -> Any:
        return column

    def array(self, index: int) -> NDArray[Any]:
        column = self.columns[index]
        if column.dtype.kind == "M":
            return np.asarray(column.dt.tz_convert(None) if column.dt.tz else column)
        # Any other value that is missing becomes None, since numpy would make floats of large ids.
        has_gaps = column.hasnans and column.dtype not in (np.float32, np.float64)
        return np.asarray(column.astype(object).where(column.notna(), None) if has_gaps else column)

    def take(self, index: int, rows: Ids) -> Any:
        return self.columns[index].array.take(rows)

    def as_times(self, index: int, times: NDArray[Any]) -> Any:
        zone = self.columns[index].dtype.kind == "M" and self.columns[index].dt.tz
        return sys.modules["pandas"].DatetimeIndex(times, tz="UTC").tz_convert(zone) if zone else times

    def build(self, columns: dict[str, Any]) -> Any:
        return sys.modules["pandas"].DataFrame(columns)


class _Polars(Table):
    def as_column(self, column: Any) -> Any:
        return column

    def array(self, index: int) -> NDArray[Any]:
        column = self.columns[index]
        # numpy would make floats of these, and so round large ids.
        has_gaps = column.dtype.is_integer() and column.has_nulls()
        return np.asarray((column.cast(str) if has_gaps else column).to_numpy())

    def take(self, index: int, rows: Ids) -> Any:
        return self.columns[index].gather(rows)

    def as_times(self, index: int, times: NDArray[Any]) -> Any:
        zone = getattr(self.columns[index].dtype, "time_zone", None)
        series = sys.modules["polars"].Series
        return series(times).dt.replace_time_zone("UTC").dt.convert_time_zone(zone) if zone else times

    def build(self, columns: dict[str, Any]) -> Any:
        return sys.modules["polars"].DataFrame(columns)


def table_of(table: Any) -> Table:
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    if pandas and isinstance(table, pandas.DataFrame):
        # An index that has a name is a column like any other.
        levels = [name for name in table.index.names if name is not None and name not in table.columns]
        return _Pandas(dict((table.reset_index(levels) if levels else table).items()))
    if polars and isinstance(table, polars.DataFrame):
        return _Polars(table.to_dict())
    if isinstance(table, np.ndarray) and table.dtype.names:
        return Table({name: table[name] for name in table.dtype.names})
    if isinstance(table, np.ndarray) and table.ndim == 2 and table.shape[1] == 4:
        return Table(dict(zip(["frame", "id", "x", "y"], table.T, strict=True)))
    if isinstance(table, Mapping):
        return Table(table)
    raise TypeError("`table` must be a pandas or Polars DataFrame, a dict of arrays, or rows of frame, id, x and y")
