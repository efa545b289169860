"""Tells each observer in a simulation what entered and left its view. Start at `World` or `contacts`."""

from ._contacts import contacts
from ._fields import Fields, Rules
from ._views import View, cells, circle, cone, polygon, rect, sphere
from ._world import Explanation, Tick, World

__all__ = [
    "Explanation",
    "Fields",
    "Rules",
    "Tick",
    "View",
    "World",
    "cells",
    "circle",
    "cone",
    "contacts",
    "polygon",
    "rect",
    "sphere",
]
