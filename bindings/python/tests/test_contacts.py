import itertools
from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

from aoi_engine import circle, cone, contacts

# Walker 1 stands still, and walker 2 is within 5 of it at the third frame and the fourth.
MEETING = {"frame": np.repeat(np.arange(5), 2), "id": [1, 2] * 5, "x": [0, 9, 0, 7, 0, 3, 0, 4, 0, 8], "y": [0] * 10}
COLUMNS = ["observer", "target", "start", "end", "frames", "min_distance", "mutual"]


def rows(result):
    return list(zip(*(list(result[name]) for name in COLUMNS), strict=True))


@pytest.mark.parametrize(
    ("form", "kind"),
    [
        (dict, dict),
        (pd.DataFrame, pd.DataFrame),
        (lambda it: pd.DataFrame(it).convert_dtypes().sample(frac=1, random_state=1), pd.DataFrame),
        (lambda it: pd.DataFrame(it).set_index(["id", "frame"]), pd.DataFrame),
        (lambda it: pd.DataFrame(it).astype({"id": "category", "x": "float32"}), pd.DataFrame),
        (lambda it: pd.DataFrame(it).assign(x=lambda it: it.x + 5_400_000.25), pd.DataFrame),
        (pl.DataFrame, pl.DataFrame),
        (lambda it: np.column_stack(list(it.values())).astype(float), dict),
        (lambda it: pd.DataFrame(it).to_records(index=False), dict),
    ],
)
def test_every_kind_of_table_gives_the_same_contact(form, kind):
    result = contacts(form(MEETING), circle(5))
    assert isinstance(result, kind)
    assert rows(result) == [(1, 2, 2, 3, 2, 3, True)]


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize("zone", [None, "Europe/Oslo"])
@pytest.mark.parametrize(("every", "frames"), [(None, 2), (timedelta(seconds=30), 4)])
def test_ids_and_times_keep_their_types(library, zone, every, frames):
    times = pd.date_range("2026-05-20 10:00", periods=5, freq="min", tz=zone)
    columns = {"when": list(times.repeat(2).to_pydatetime()), "who": ["007", "hare"] * 5}
    table = library.DataFrame({**columns, "x": MEETING["x"], "y": MEETING["y"]})
    result = contacts(table, circle(5), frame="when", id="who", every=every)
    start = times[2] - (every or timedelta())
    assert rows(result) == [("007", "hare", start, times[3], frames, 3, True)]
    assert result["start"].dtype == table["when"].dtype


def test_sight_that_is_one_way_has_its_own_row():
    result = contacts({**MEETING, "heading": [180] * 10}, cone(5, 90))
    assert rows(result) == [(2, 1, 2, 3, 2, 3, False)]


def test_degrees_become_metres_and_a_missing_position_is_an_absence():
    lon = np.ma.array(10 + np.array(MEETING["x"]) / 55_800, mask=np.arange(10) == 7)
    table = {"t": MEETING["frame"] / 4, "id": MEETING["id"], "lon": lon, "lat": np.where(lon.mask, np.nan, 60)}
    assert rows(contacts(table, circle(5))) == [(1, 2, 0.5, 0.5, 1, pytest.approx(3, abs=1e-3), True)]


def test_no_contact_gives_an_empty_table():
    result = contacts(pd.DataFrame(MEETING), circle(1))
    assert (list(result.columns), len(result)) == (COLUMNS, 0)


def test_random_walkers_meet_as_brute_force_says():
    rng = np.random.default_rng(1)
    places = rng.integers(0, 40, (1, 25, 2)) + rng.integers(-2, 3, (60, 25, 2)).cumsum(axis=0)
    expected = []
    for a, b in itertools.combinations(range(25), 2):
        distances, sees = np.hypot(*(places[:, a] - places[:, b]).T), [False]
        for distance in distances:
            sees.append(distance <= (8 if sees[-1] else 6))
        for start, end in np.flatnonzero(np.diff([*sees, False])).reshape(-1, 2):
            expected.append((a, b, start, end - 1, end - start, pytest.approx(distances[start:end].min()), True))
    frames, ids = np.indices(places.shape[:2]).reshape(2, -1)
    table = {"frame": frames, "id": ids, "x": places[..., 0].ravel(), "y": places[..., 1].ravel()}
    assert len(expected) > 50
    assert rows(contacts(table, circle(6, band=2))) == expected


@pytest.mark.parametrize(
    ("change", "words", "cure"),
    [
        (lambda it: it.rename(columns={"frame": "f", "id": "p q"}), "frame='f', id='p q'", {"frame": "f", "id": "p q"}),
        (lambda it: it.assign(frame=it.frame + it.id / 2), "every=0.5 to .* keep_gaps=0", {"every": 0.5}),
        (lambda it: pd.concat([it, it[:1].assign(x=1)]), "row 10: .* repeats='first'", {"repeats": "first"}),
        (lambda it: it.assign(x=10 + it.x / 55_800, y=60), "lon='x', lat='y', .* flat=True", {"lon": "x", "lat": "y"}),
    ],
)
def test_a_doubtful_table_is_refused_with_the_keyword_that_settles_it(change, words, cure):
    table = change(pd.DataFrame(MEETING))
    with pytest.raises(ValueError, match=words):
        contacts(table, circle(5))
    assert len(contacts(table, circle(5), **cure)) == 1


@pytest.mark.parametrize(
    ("kind", "words", "table", "options"),
    [
        (ValueError, "row 0: x is empty", {**MEETING, "x": [np.nan, *MEETING["x"][1:]]}, {}),
        (ValueError, "row 1: id is empty", pl.DataFrame({**MEETING, "id": [1, None] * 5}), {}),
        (ValueError, "`y` has the shape", {**MEETING, "y": [0]}, {}),
        (ValueError, "no column is called `who`", MEETING, {"id": "who"}),
        (ValueError, "evry", MEETING, {"evry": 1}),
        (ValueError, "no row", pd.DataFrame(MEETING)[:0], {}),
        (TypeError, "DataFrame", [1, 2], {}),
    ],
)
def test_a_bad_table_is_refused(kind, words, table, options):
    with pytest.raises(kind, match=words):
        contacts(table, circle(5), **options)
