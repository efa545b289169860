// Generated. From the core's settings, by `cargo xtask generate`.

export interface EntitySettings {
  /** Its elevation, which spheres and views with a height compare. */
  z?: number | null;
  /** Where its cone or polygon points, in degrees: 0 is +x and 90 is +y. */
  facing?: number | null;
  /** A number that comes back with each enter, so that a client knows what to spawn. */
  tag?: number | null;
  /** The layers it is on, as bits; 1 by default. */
  layers?: number | null;
  /** The bits that an observer must detect, all of them, to see it. */
  stealth?: number | null;
  /** Whether it is seen from anywhere. */
  global?: boolean | null;
  /** The entity that always sees it, and sees through its eyes. */
  owner?: number | null;
  /** Its party, whose members always see each other. */
  group?: number | null;
  /** The radius of its body, which enters a view by its edge. */
  radius?: number | null;
  /** Makes it a landmark, seen within this distance whatever a view's size, height or walls. */
  seen_from?: number | null;
  /** It is in a view only while its centre is also within this distance of that eye. */
  seen_within?: number | null;
  /** Attaches it to whichever entity holds this id. It is then seen with its parent, wherever it is itself: it enters after the parent and leaves before it. */
  parent?: number | null;
  /** Its rank under an observer's limits; the highest goes first. */
  priority?: number | null;
  /** Whether a tick tells when it gains its first watcher and loses its last. */
  watch_events?: boolean | null;
  /** Its changes are due to each watcher at most once in this many ticks; 1 by default. If the watcher has a tier for it too, the longer period holds. The last change always arrives. */
  update_every?: number | null;
}

export interface RulesSettings {
  /** Sees only targets whose layers share a bit with these; 1 by default. */
  layers?: number;
  /** Sees through these bits of stealth. */
  detects?: number;
  /** Sees through any stealth of a target whose centre is within this distance of its own position, plus the band for one that it sees already. */
  detects_within?: number;
  /** Also sees through the eyes of its group's members, and of what they own. */
  group_sight?: boolean;
  /** With `false` the entity is only an eye: it lends its view, and sees nothing itself. */
  diffs?: boolean;
  /** Keeps a target that is no longer seen by place for up to this many ticks. */
  linger?: number;
  /** Admits a newcomer by place only once it has also been in view at this many ticks in a row before. It has no band until then. */
  dwell?: number;
  /** Makes it a trigger zone, which reports only what is really in its view. Nothing is always seen, and landmarks, borrowed eyes, `seen_within` and families do not count. */
  sensor?: boolean;
  /** Admits only this many newcomers by place in a tick, the best ranked first. */
  max_enters?: number;
  /** Keeps only this many of those seen by place, the best ranked. */
  max_visible?: number;
  /** Makes only this many updates due in a tick. The best ranked go first, and none starves. */
  max_updates?: number;
}

export interface ViewSettings {
  /** Keeps a visible target until it is `band` outside the shape. */
  band?: number;
  /** Keeps a visible target until it is `degrees` past a side of the cone. Cones only. */
  band_angle?: number;
  /** Whether walls block this view. */
  line_of_sight?: boolean;
  /** Sees only targets within this height above or below, plus the band when staying. Not for spheres. */
  height?: number;
  /** Also sees a target behind a wall if a shoulder of it is clear: a point its body's radius plus this distance to either side. So nothing pops in at a corner. */
  peek?: number;
}
