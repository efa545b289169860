"""A world of entities that see each other."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arrays import Ids, array_of, cell_of, fields_of, floats_of, ids_of, places_of, plain
from ._fields import Fields
from ._native import Engine
from ._views import View


class Tick(NamedTuple):
    """What one tick changed. In a family, a parent enters before its child and leaves after it."""

    number: int
    enter: Ids
    """A row for each pair: the observer, and the target that it now sees."""
    leave: Ids
    """A row for each pair: the observer, and the target that it no longer sees."""
    gone: NDArray[np.bool_]
    """For each row of `leave`: whether the target was removed from the world."""
    parents: Ids
    """A row for each target that stays visible under another parent: the observer, the target, and the parent or -1."""
    watched: Ids
    """The entities with `watch_events` that gained their first watcher."""
    unwatched: Ids
    """The entities with `watch_events` that lost their last watcher."""


class Explanation(NamedTuple):
    """Whether an observer saw a target at the last tick, and why."""

    visible: bool
    rule: str
    """The name of the deciding rule, such as `held_by_band`."""
    reason: str
    """The same as a sentence."""
    measured: float | None
    limit: float | None
    eye: int | None
    """The entity through whose eye it was measured, if that is not the observer."""

    def __str__(self) -> str:
        return self.reason


class World:
    """One map or arena. Changes are staged, and `tick` commits them and tells who entered and left whose view.

    Ids are integers from 0 to 2**63 - 1. A call that changes entities takes one id or an array of them. If it raises,
    it has changed nothing. Questions are answered as of the last tick.
    """

    def __init__(
        self,
        default_view: View | None = None,
        *,
        cell: float | tuple[float, float] | None = None,
        max_entities: int | None = None,
        max_pairs: int | None = None,
    ) -> None:
        """`default_view` is for entities that are inserted with none. `cell` sizes `cells` views: 16 by default."""
        settings = {"default_view": default_view, "max_entities": max_entities, "max_pairs": max_pairs}
        self._engine = Engine(plain({**settings, "cell": cell_of(cell)}))

    def insert(self, ids: ArrayLike, positions: ArrayLike, **fields: Unpack[Fields]) -> None:
        """Adds entities, or replaces all their fields. A field that is an array has a value for each entity."""
        ids = ids_of(ids)
        self._engine.stage(ids, places_of(positions, len(ids)), fields_of(fields, len(ids)))

    def update(self, ids: ArrayLike, **fields: Unpack[Fields]) -> None:
        """Changes only the fields that are named. `None` clears one, and `view` and `rules` are replaced whole."""
        ids = ids_of(ids)
        self._engine.stage(ids, None, fields_of(fields, len(ids)))

    def move(self, ids: ArrayLike, positions: ArrayLike) -> None:
        """Moves entities by any distance. `positions` has a row for each, with x, y and perhaps z."""
        ids = ids_of(ids)
        self._engine.move(ids, places_of(positions, len(ids)))

    def turn(self, ids: ArrayLike, degrees: ArrayLike) -> None:
        """Turns entities to face so many degrees: 0 is +x, and 90 is +y."""
        ids, degrees = ids_of(ids), floats_of("degrees", degrees)
        if degrees.shape not in [(1,), ids.shape]:
            raise ValueError(f"`degrees` needs one value, or one for each of {len(ids)} ids, not shape {degrees.shape}")
        self._engine.turn(ids, np.resize(degrees, ids.shape))

    def touch(self, ids: ArrayLike) -> None:
        """Marks entities as changed, so that their watchers are due an update."""
        self._engine.touch(ids_of(ids))

    def remove(self, ids: ArrayLike) -> None:
        """Removes entities. Inserting an id again makes a new entity."""
        self._engine.remove(ids_of(ids))

    def set_walls(self, is_wall: ArrayLike, tile: float = 1, origin: tuple[float, float] = (0, 0)) -> None:
        """Replaces the walls by square tiles, `is_wall[row, column]`, of which the first starts at `origin`."""
        tiles = array_of("is_wall", is_wall)
        if tiles.ndim != 2 or tiles.dtype.kind not in "biu":
            raise ValueError(f"`is_wall` must be rows of booleans, not {tiles.dtype} of shape {tiles.shape}")
        self._engine.set_walls(tiles != 0, tile, *origin)

    def set_wall(self, column: int, row: int, is_wall: bool) -> None:
        """Closes or opens one tile, as a door does."""
        self._engine.set_wall(column, row, is_wall)

    def tick(self) -> Tick:
        """Commits all that is staged. Other Python threads run meanwhile."""
        return Tick(*self._engine.tick())

    def updates(self) -> Ids:
        """A row for each observer and each target whose change it is due word of."""
        return self._engine.updates()

    def pairs(self) -> Ids:
        """A row for each observer and each target that it sees."""
        return self._engine.pairs()

    def sees(self, observer: int, target: int) -> bool:
        return self._engine.sees(observer, target)

    def explain(self, observer: int, target: int) -> Explanation:
        """Whether the observer sees the target, and the rule that decided."""
        return Explanation(*self._engine.explain(observer, target))

    def visible(self, observer: int) -> Ids:
        """The ids that the observer sees, ascending."""
        return self._engine.visible(observer)

    def watchers(self, target: int) -> Ids:
        """The observers that see the target, ascending."""
        return self._engine.watchers(target)

    def point_watchers(self, x: float, y: float, z: float = 0, layers: int = 1) -> Ids:
        """The observers that have a point on these layers in view, ascending."""
        return self._engine.point_watchers(x, y, z, layers)

    def in_circle(self, x: float, y: float, radius: float) -> Ids:
        """The entities in a circle, ascending."""
        return self._engine.in_circle(x, y, radius)

    def in_rect(self, x: float, y: float, w: float, h: float) -> Ids:
        """The entities in a rectangle, which is given by its least corner and its size, ascending."""
        return self._engine.in_rect(x, y, w, h)

    def nearest(self, x: float, y: float, count: int = 1) -> Ids:
        """The entities that are nearest to a point, the nearest first."""
        return self._engine.nearest(x, y, count)

    def ids(self) -> Ids:
        """The ids of all entities, as staged, ascending."""
        return np.sort(self._engine.ids())

    def __getitem__(self, id: int) -> dict[str, Any]:
        """An entity's fields as staged, without those that are at their defaults."""
        fields = self._engine.get(id)
        if fields is None:
            raise KeyError(id)
        return fields

    def __contains__(self, id: int) -> bool:
        return id >= 0 and self._engine.get(id) is not None

    def __iter__(self) -> Iterator[int]:
        return map(int, self.ids())

    def __len__(self) -> int:
        return len(self._engine)

    def snapshot(self) -> bytes:
        """The whole world as bytes, which every later release can `restore`. A pickle holds the same."""
        return self._engine.snapshot()

    @classmethod
    def restore(cls, snapshot: bytes) -> Self:
        """The world that a snapshot was taken of. The same calls then give the same events."""
        world = cls.__new__(cls)
        world._engine = Engine.restore(snapshot)
        return world

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_engine": self.snapshot()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _engine=Engine.restore(state["_engine"]))

    def close(self) -> None:
        """Frees the world's memory now, and not when it is collected."""
        self._engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
