"""What an observer sees by place. A size may be an array, with a value for each entity."""

from collections.abc import Mapping
from typing import Unpack

from numpy.typing import ArrayLike

from ._arrays import array_of
from ._fields import Column, ViewSettings

View = Mapping[str, object]


def circle(radius: float | Column, **settings: Unpack[ViewSettings]) -> View:
    """A circle around the observer."""
    return {"shape": "circle", "radius": radius, **settings}


def sphere(radius: float | Column, **settings: Unpack[ViewSettings]) -> View:
    """A ball around the observer, for which z counts."""
    return {"shape": "sphere", "radius": radius, **settings}


def rect(
    w: float | Column,
    h: float | Column,
    dx: float | Column = 0,
    dy: float | Column = 0,
    **settings: Unpack[ViewSettings],
) -> View:
    """A rectangle whose middle is (dx, dy) from the observer."""
    return {"shape": "rect", "w": w, "h": h, "dx": dx, "dy": dy, **settings}


def cone(radius: float | Column, angle: float | Column, **settings: Unpack[ViewSettings]) -> View:
    """A wedge that points where the observer faces. `angle` is its full opening, in degrees."""
    return {"shape": "cone", "radius": radius, "angle": angle, **settings}


def cells(range: float | Column, **settings: Unpack[ViewSettings]) -> View:
    """The whole cells of the world's grid that lie within `range` of the observer, on each axis."""
    return {"shape": "cells", "range": range, **settings}


def polygon(points: ArrayLike, **settings: Unpack[ViewSettings]) -> View:
    """A polygon that turns with the observer. Each of `points` is an x and a y, from the observer."""
    return {"shape": "polygon", "points": array_of("points", points).tolist(), **settings}
