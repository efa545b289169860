// Entities, views and rules have the field names of the server's JSON, so one object serves both.

import type { EntitySettings, RulesSettings, ViewSettings } from "./settings.js";

/** A position in the plane. */
export interface Point {
  x: number;
  y: number;
}

/** From the corner (x, y). Edges count as inside. */
export interface Rect extends Point {
  w: number;
  h: number;
}

/** The outline of a view. Angles are in degrees. */
export type Shape =
  | { shape: "rect"; w: number; h: number; dx?: number; dy?: number }
  | { shape: "circle"; radius: number }
  | { shape: "cone"; radius: number; angle: number; band_angle?: number }
  | { shape: "cells"; range: number }
  | { shape: "sphere"; radius: number }
  | { shape: "polygon"; points: readonly (readonly [x: number, y: number])[] }
  | { shape: "none" };

/** What an observer sees by place, and the `band` in which it keeps what it sees. */
export type View = Shape & Omit<ViewSettings, "band_angle">;

/** How an observer filters, limits and schedules what it sees. */
export interface Rules extends RulesSettings {
  hide?: number[];
  show?: number[];
  tiers?: { beyond: number; every: number }[];
}

/** Ids and groups are whole numbers from 0 to 2^53 - 1. `null` is a field's default. */
export interface Entity extends Point, EntitySettings {
  id: number;
  /** Left out, it is the world's default view; `null` is none. */
  view?: View | null;
  rules?: Rules | null;
}

/** A world's settings. None needs tuning for speed. */
export interface Config {
  cell?: { w: number; h: number };
  /** It cannot be a polygon. */
  default_view?: View;
  max_entities?: number;
  max_pairs?: number;
}

/** An entity as an observer is told of it. A field that is left out is 0. */
export interface Seen<Id = number> extends Point {
  id: Id;
  tag?: number;
  z?: number;
  facing?: number;
}

/** The same from a `World`, which leaves nothing out. */
export type FullSeen = Required<Seen>;

/**
 * Apply `leave`, then `enter`: a parent enters before its child, and leaves after it. `gone` is the part of
 * `leave` that was removed from the world.
 */
export interface Diff {
  observer: number;
  leave: number[];
  gone: number[];
  enter: FullSeen[];
}

/** One of a diff's leaves. `gone` says that it was removed from the world, rather than lost from sight. */
export interface Leave<Id = number> {
  id: Id;
  gone: boolean;
}

/** Who is due an update of whom. Encode each of `changed` once, and copy it for each index that names it. */
export interface Updates {
  /** Every entity that an update names, once. It may hold some that no observer is due. */
  changed: FullSeen[];
  /** For each observer that is due any, its indices into `changed`. */
  due: Map<number, Uint32Array>;
}

/** The cells between two corner cells, which both belong to it. */
export interface CellWindow {
  min: Point;
  max: Point;
}

/** One answer of `nearest`. */
export interface Neighbour extends FullSeen {
  distance: number;
}

/** An entity gained its first watcher, or lost its last. */
export interface WatchEvent {
  id: number;
  watched: boolean;
}

/** The rule that decided a pair. */
export interface Explanation {
  visible: boolean;
  /** Its name, such as `in_view`, `held_by_band` or `wall`. More may be added. */
  rule: string;
  /** The same as a sentence. */
  reason: string;
  /** What the rule measured, and the most that it allows. */
  measured?: number;
  limit?: number;
  /** The entity through whose eye it was measured, if not the observer. */
  eye?: number;
}

/** What one tick did. */
export interface TickStats {
  tick: number;
  entities: number;
  enters: number;
  leaves: number;
  /** Both are 0 unless pair memory ran out. */
  early_leaves: number;
  deferred_enters: number;
}

/** Square tiles of side `tile`, from the corner (x, y). Outside them all is open. */
export interface Walls {
  /** A character for each tile, from the least y. `@`, `O` and `T` block, and `.` is open. */
  rows: string[];
  tile?: number;
  x?: number;
  y?: number;
}
