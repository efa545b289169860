"""Users' arrays and keywords, in the forms that the native module takes."""

from collections.abc import Iterable, Mapping
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Ids = NDArray[np.int64]
Floats = NDArray[np.float32]


def array_of(name: str, value: ArrayLike) -> NDArray[Any]:
    # numpy would hand over whatever lies under a mask.
    if isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value):
        raise ValueError(f"`{name}` has masked values")
    return np.asarray(value)


def _packed(array: NDArray[Any], dtype: type[np.generic]) -> NDArray[Any]:
    array = np.ascontiguousarray(array, dtype)
    return array if array.flags.aligned else array.copy()


def ids_of(ids: ArrayLike) -> Ids:
    array = array_of("ids", ids)
    if array.dtype.kind not in "iu" and array.size:
        raise TypeError(f"`ids` must be integers, not {array.dtype}")
    if array.ndim > 1:
        raise ValueError(f"`ids` must be one id or a list of them, not of shape {array.shape}")
    return _packed(array, np.int64)


def floats_of(name: str, values: ArrayLike) -> Floats:
    array = array_of(name, values)
    # A table with columns of several types gives objects.
    if array.dtype.kind not in "fiuO":
        raise TypeError(f"`{name}` must be real numbers, not {array.dtype}")
    return _packed(array, np.float32)


def places_of(positions: ArrayLike, count: int) -> Floats:
    array = floats_of("positions", positions)
    rows = (
        array.reshape(count, array.size if count else 2) if array.ndim == 1 and count == min(array.size, 1) else array
    )
    if rows.shape != (count, 2) and rows.shape != (count, 3):
        raise ValueError(f"{count} id(s) need positions of shape ({count}, 2) or ({count}, 3), not {array.shape}")
    return rows


def _is_column(value: object) -> bool:
    return hasattr(value, "__array__") and len(getattr(value, "shape", ())) > 0


def _varies(value: object) -> bool:
    return any(map(_varies, value.values())) if isinstance(value, Mapping) else _is_column(value)


def plain(value: Any) -> Any:
    """The same value in Python's own types. A keyword such as `global_` loses its underscore."""
    if isinstance(value, Mapping):
        return {key.rstrip("_"): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | range):
        return [plain(item) for item in value]
    return np.asarray(value).tolist() if hasattr(value, "__array__") else value


def _each(name: str, value: Any, count: int) -> Iterable[Any]:
    if not _varies(value):
        return repeat(plain(value), count)
    if isinstance(value, Mapping):
        keys = [key.rstrip("_") for key in value]
        columns = [_each(key, item, count) for key, item in value.items()]
        return (dict(zip(keys, row, strict=True)) for row in zip(*columns, strict=True))
    column = array_of(name, value)
    if column.shape != (count,):
        raise ValueError(f"an array as `{name}` needs a value for each of the {count} id(s), not shape {column.shape}")
    return list(column.tolist())


def fields_of(fields: Mapping[str, object], count: int) -> list[object]:
    """One set of fields for all entities or, if an array is among them, a set for each."""
    return list(_each("fields", fields, count if _varies(fields) else 1))


def cell_of(size: float | tuple[float, float] | None) -> dict[str, float] | None:
    return None if size is None else dict(zip("wh", np.broadcast_to(size, 2).tolist(), strict=True))
