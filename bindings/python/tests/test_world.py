import copy
import pickle
import threading

import numpy as np
import pandas as pd
import polars as pl
import pytest

from aoi_engine import Rules, World, circle


@pytest.fixture
def world():
    world = World()
    world.insert(1, (0, 0), view=circle(10, band=2))
    world.insert(2, (6, 8))
    return world


def unaligned(array):
    result = np.zeros(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    result[...] = array
    return result


@pytest.mark.parametrize(
    "form",
    [
        *(lambda it, dtype=dtype: it.astype(dtype) for dtype in ["f2", "f4", "f8", ">f8", "i2", "u1", "i8", object]),
        np.asfortranarray,
        np.ndarray.tolist,
        np.ma.array,
        lambda it: np.repeat(it, 2, axis=1)[:, ::2],
        lambda it: it[::-1].astype("f4")[::-1],
        lambda it: unaligned(it.astype("f4")),
        pd.DataFrame,
        lambda it: pd.DataFrame(it).convert_dtypes(),
        lambda it: pl.DataFrame(it, orient="row"),
    ],
)
@pytest.mark.parametrize("ids", [[1, 2], np.array([1, 2], ">u2"), np.arange(3, dtype="u8")[1:], pd.Series([1, 2])])
def test_arrays_of_any_usual_type_and_layout_give_the_same_moves(world, form, ids):
    world.move(ids, form(np.array([[3, 4], [5, 20]])))
    assert [(world[id]["x"], world[id]["y"]) for id in world] == [(3, 4), (5, 20)]


def test_events_come_as_arrays(world):
    world.insert(3, (99, 0), parent=np.int32(2), watch_events=True)
    tick = world.tick()
    assert (tick.number, tick.enter.tolist(), tick.watched.tolist()) == (1, [[1, 2], [1, 3]], [3])
    assert (tick.enter.dtype, tick.leave.shape) == (np.int64, (0, 2))
    world.update(3, parent=None)
    world.move(3, (1, 0))
    world.remove(2)
    tick = world.tick()
    assert (tick.leave.tolist(), tick.gone.tolist(), tick.parents.tolist()) == ([[1, 2]], [True], [[1, 3, -1]])
    assert world.updates().tolist() == world.pairs().tolist() == [[1, 3]]
    world.update(1, rules=Rules(hide=[np.int64(3)]))
    tick = world.tick()
    assert (tick.gone.tolist(), tick.unwatched.tolist()) == ([False], [3])


def test_an_array_gives_each_entity_its_own_value(world):
    world.insert([3, 4], [(0, 1, 7), (0, 2, 8)], view=circle(np.array([5, 6]), band=1), tag=pl.Series([8, 9]))
    world.turn([3, 4], 90)
    view = {"shape": "circle", "radius": 6, "band": 1}
    assert world[4] == {"id": 4, "x": 0, "y": 2, "z": 8, "facing": 90, "tag": 9, "view": view}


def test_no_entities_are_no_error(world):
    world.insert([], [], tag=np.array([]))
    world.move([], np.empty((0, 2)))
    world.turn([], [])
    assert len(world) == 2


def test_questions_are_answered_for_the_last_tick(world):
    world.tick()
    world.move(2, (50, 0))
    assert world.sees(1, 2)
    assert (2 in world, 9 in world, -1 in world) == (True, False, False)
    answers = [world.visible(1), world.in_rect(5, 5, 5, 5), world.nearest(6, 6, 2**40)]
    assert [it.tolist() for it in answers] == [[2], [2], [2, 1]]


@pytest.mark.parametrize("clone", [lambda it: pickle.loads(pickle.dumps(it)), copy.copy, copy.deepcopy])
def test_a_pickle_keeps_the_bands(world, clone):
    world.tick()
    world.move(2, (11, 0))
    other = clone(world)
    world.close()
    assert len(other.tick().leave) == 0
    assert other.explain(1, 2) == (
        True,
        "held_by_band",
        "it is held by the band (11 against a limit of 12)",
        11,
        12,
        None,
    )


@pytest.mark.parametrize(
    ("kind", "words", "call"),
    [
        (ValueError, "item 1: `y`", lambda it: it.move([1, 2], [(5, 5), (0, np.nan)])),
        (ValueError, "entity 6: `x`", lambda it: it.insert([5, 6], [(5, 5), (np.inf, 0)])),
        (ValueError, "masked", lambda it: it.move(1, np.ma.array([5, 5], mask=[0, 1]))),
        (ValueError, r"shape \(2, 2\) or \(2, 3\), not \(4,\)", lambda it: it.move([1, 2], [1, 2, 3, 4])),
        (ValueError, r"not \(1, 2\)", lambda it: it.move([1, 2], [(1, 2)])),
        (ValueError, "`degrees`", lambda it: it.turn([1, 2], [1, 2, 3])),
        (ValueError, "from 0 to", lambda it: it.insert(-1, (0, 0))),
        (ValueError, "`tag` needs a value for each", lambda it: it.update([1, 2], tag=np.arange(3))),
        (ValueError, "entity 2: `view.radius`", lambda it: it.update([1, 2], view=circle(np.array([1, -1])))),
        (ValueError, "loop", lambda it: it.update([1, 2], x=7, y=7, parent=np.array([2, 1]))),
        (ValueError, "for the server", lambda it: it.update(1, ttl_ticks=5)),
        (ValueError, "`is_wall`", lambda it: it.set_walls(["..@"])),
        (ValueError, "snapshot", lambda it: World.restore(b"abc")),
        (TypeError, "integers", lambda it: it.remove([1.5])),
        (TypeError, "real numbers", lambda it: it.move(1, ["1", "2"])),
        (TypeError, "unknown field `radios`", lambda it: it.update(1, radios=1)),
        (TypeError, "rules.linger", lambda it: it.update(1, rules={"linger": 0.5})),
        (KeyError, "item 1: there is no entity 9", lambda it: it.move([1, 9], [(5, 5), (0, 0)])),
        (KeyError, "no entity 9", lambda it: it.update([1, 9], tag=1)),
        (KeyError, "no entity 9", lambda it: it.remove([1, 9])),
        (KeyError, "no entity 9", lambda it: it.explain(1, 9)),
        (RuntimeError, "full", lambda it: World(max_entities=1).insert([1, 2], np.zeros((2, 2)))),
    ],
)
def test_bad_input_is_refused_whole_with_the_usual_exception(world, kind, words, call):
    before = world.snapshot()
    with pytest.raises(kind, match=words):
        call(world)
    assert world.snapshot() == before


def test_a_closed_world_refuses_calls(world):
    with world:
        world.tick()
    world.close()
    with pytest.raises(ValueError, match="closed"):
        world.tick()


def test_a_tick_releases_the_gil_and_a_second_thread_is_refused_meanwhile():
    world, refusals = World(circle(10)), []
    ids, rng = np.arange(20_000), np.random.default_rng(1)
    world.insert(ids, rng.uniform(0, 500, (len(ids), 2)))
    done = threading.Event()

    def ask():
        while not done.is_set():
            try:
                len(world)
            except RuntimeError as error:
                refusals.append(str(error))
                return

    other = threading.Thread(target=ask)
    other.start()
    for _ in range(500):
        if not refusals:
            world.move(ids, rng.uniform(0, 500, (len(ids), 2)))
            world.tick()
    done.set()
    other.join()
    assert refusals == ["another thread is using this world"]
