# Generated. From the core's settings, by `cargo xtask generate`.
# ruff: noqa: E501

from collections.abc import Mapping, Sequence
from typing import Any, Protocol, TypedDict


class Column(Protocol):
    """An array, or a column of a table, with a value for each entity."""

    def __array__(self) -> Any: ...


class Tier(TypedDict):
    """Changes of targets that are farther than `beyond` are due once in `every` ticks."""

    beyond: float
    every: int


class ViewSettings(TypedDict, total=False):
    """What any shape of view may have."""

    band: float | Column | None
    """Keeps a visible target until it is `band` outside the shape."""
    band_angle: float | Column | None
    """Keeps a visible target until it is `degrees` past a side of the cone. Cones only."""
    line_of_sight: bool | Column | None
    """Whether walls block this view."""
    height: float | Column | None
    """Sees only targets within this height above or below, plus the band when staying. Not for spheres."""
    peek: float | Column | None
    """Also sees a target behind a wall if a shoulder of it is clear: a point its body's radius plus this distance to either side. So nothing pops in at a corner."""


class Rules(TypedDict, total=False):
    """An observer's settings other than its view."""

    hide: Sequence[int]
    """The ids that it never sees."""
    show: Sequence[int]
    """The ids that it always sees, unless it hides them."""
    tiers: Sequence[Tier]
    """Up to four, the nearest first."""

    layers: int | Column | None
    """Sees only targets whose layers share a bit with these; 1 by default."""
    detects: int | Column | None
    """Sees through these bits of stealth."""
    detects_within: float | Column | None
    """Sees through any stealth of a target whose centre is within this distance of its own position, plus the band for one that it sees already."""
    group_sight: bool | Column | None
    """Also sees through the eyes of its group's members, and of what they own."""
    diffs: bool | Column | None
    """With `false` the entity is only an eye: it lends its view, and sees nothing itself."""
    linger: int | Column | None
    """Keeps a target that is no longer seen by place for up to this many ticks."""
    dwell: int | Column | None
    """Admits a newcomer by place only once it has also been in view at this many ticks in a row before. It has no band until then."""
    sensor: bool | Column | None
    """Makes it a trigger zone, which reports only what is really in its view. Nothing is always seen, and landmarks, borrowed eyes, `seen_within` and families do not count."""
    max_enters: int | Column | None
    """Admits only this many newcomers by place in a tick, the best ranked first."""
    max_visible: int | Column | None
    """Keeps only this many of those seen by place, the best ranked."""
    max_updates: int | Column | None
    """Makes only this many updates due in a tick. The best ranked go first, and none starves."""


class Fields(TypedDict, total=False):
    """An entity's fields."""

    view: Mapping[str, object] | None
    """Makes it an observer."""
    rules: Rules | None

    z: float | Column | None
    """Its elevation, which spheres and views with a height compare."""
    facing: float | Column | None
    """Where its cone or polygon points, in degrees: 0 is +x and 90 is +y."""
    tag: int | Column | None
    """A number that comes back with each enter, so that a client knows what to spawn."""
    layers: int | Column | None
    """The layers it is on, as bits; 1 by default."""
    stealth: int | Column | None
    """The bits that an observer must detect, all of them, to see it."""
    global_: bool | Column | None
    """Whether it is seen from anywhere."""
    owner: int | Column | None
    """The entity that always sees it, and sees through its eyes."""
    group: int | Column | None
    """Its party, whose members always see each other."""
    radius: float | Column | None
    """The radius of its body, which enters a view by its edge."""
    seen_from: float | Column | None
    """Makes it a landmark, seen within this distance whatever a view's size, height or walls."""
    seen_within: float | Column | None
    """It is in a view only while its centre is also within this distance of that eye."""
    parent: int | Column | None
    """Attaches it to whichever entity holds this id. It is then seen with its parent, wherever it is itself: it enters after the parent and leaves before it."""
    priority: int | Column | None
    """Its rank under an observer's limits; the highest goes first."""
    watch_events: bool | Column | None
    """Whether a tick tells when it gains its first watcher and loses its last."""
    update_every: int | Column | None
    """Its changes are due to each watcher at most once in this many ticks; 1 by default. If the watcher has a tier for it too, the longer period holds. The last change always arrives."""
