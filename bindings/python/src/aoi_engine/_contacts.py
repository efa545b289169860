"""Who was near whom, and when, in a table of tracks."""

import re
import shlex
from datetime import timedelta
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arrays import plain
from ._tables import table_of
from ._views import View

Span = float | timedelta | np.timedelta64


def contacts(
    table: Any,
    view: View,
    *,
    frame: str | None = None,
    id: str | None = None,
    x: str | None = None,
    y: str | None = None,
    z: str | None = None,
    lon: str | None = None,
    lat: str | None = None,
    facing: str | None = None,
    every: Span | None = None,
    max_gap: Span | None = None,
    keep_gaps: int | None = None,
    repeats: Literal["first", "last"] | None = None,
    angles: Literal["degrees", "radians"] | None = None,
    **options: object,
) -> Any:
    """Gives a row for each stretch of frames in which one entity saw another.

    `table` has a row for each entity and frame. It is a pandas or Polars DataFrame, a dict of arrays, or an array with
    the columns frame, id, x and y. The result is a DataFrame of the same library, or else a dict of arrays. Its columns
    are `observer`, `target`, `start`, `end`, `frames`, `min_distance` and `mutual`. A stretch that is the same both
    ways has one row, in which `mutual` is true.

    Columns with usual names are found by themselves, and the keywords from `frame` to `facing` name others. With `lon`
    and `lat`, the view is in metres. `every` interpolates entities that have their own clocks at common times, across
    gaps of up to `max_gap`. The other keywords are the command line's options for traces. A table that could mean two
    things raises a `ValueError` that names the keyword which settles it.
    """
    source = table_of(table)
    roles = {"frame": frame, "id": id, "x": x, "y": y, "z": z, "lon": lon, "lat": lat, "facing": facing}
    options |= {"every": every, "max_gap": max_gap, "keep_gaps": keep_gaps, "repeats": repeats, "angles": angles}
    options["columns"] = ",".join(f"{role}={name}" for role, name in roles.items() if name is not None) or None
    flags = [_flag(name, value) for name, value in options.items() if value is not None and value is not False]
    try:
        found = _native.contacts(source.names, source.rows, source.for_reader, plain(view), flags)
    except ValueError as error:
        raise ValueError(_in_keywords(str(error))) from None

    observers, targets, first, last = found["stretches"].T
    ids, frames = found["id_column"], found["frame_column"]
    times = _times(found["labels"], np.dtype(int) if frames is None else source.array(frames).dtype)
    return source.build(
        {
            "observer": observers if ids is None else source.take(ids, observers),
            "target": targets if ids is None else source.take(ids, targets),
            "start": times[first] if frames is None else source.as_times(frames, times[first]),
            "end": times[last] if frames is None else source.as_times(frames, times[last]),
            "frames": last - first + 1,
            "min_distance": found["min_distance"],
            "mutual": found["mutual"],
        }
    )


def _flag(name: str, value: object) -> str:
    flag = "--" + name.replace("_", "-")
    if isinstance(value, timedelta | np.timedelta64):
        value = np.timedelta64(value) / np.timedelta64(1, "s")
    return flag if value is True else f"{flag}={'x'.join(map(str, value)) if isinstance(value, tuple) else value}"


def _times(labels: list[str], dtype: np.dtype[Any]) -> NDArray[Any]:
    """The frames in the type of their column, or in a finer one if `every` makes times that it cannot hold."""
    if dtype.kind == "M":
        times = np.array(labels, "M8")
        return np.asarray(times, np.promote_types(times.dtype, dtype))
    if dtype.kind == "m":
        return np.array([round(float(it) * 1e9) for it in labels], "m8[ns]")
    if dtype.kind in "iuf":
        return np.array(labels).astype(float if dtype.kind == "f" or "." in "".join(labels) else dtype)
    return np.array(labels)


def _in_keywords(message: str) -> str:
    """The reader speaks of a file's lines and of the command line's options."""

    def columns(match: re.Match[str]) -> str:
        items = re.split(r",(?=\w+=)", shlex.split(match[1])[0])
        return ", ".join(f"{role}={name!r}" for role, _, name in (item.partition("=") for item in items))

    def option(match: re.Match[str]) -> str:
        name, value = match[1].replace("-", "_"), match[2]
        if value is None:
            return "flat=True" if name == "flat" else name
        return f"{name}={value}" if re.fullmatch(r"[\d.]+", value) else f"{name}={value!r}"

    message = re.sub(r"--columns ((?:'[^']*'|\\')+|[\w=,./-]*\w)", columns, message)
    values = r"\d[\d.:]*\d|\d|first|last|degrees|radians|(?:day|month)-first"
    message = re.sub(rf"--([a-z][a-z-]*)(?:[ =]({values}))?", option, message)
    return re.sub(r"\bline (?=\d)", "row ", message)
