// What needs no world: the basic rule for one viewport, and reading a diff.

import { wasm } from "./module.js";
import type { Leave, Point, Rect } from "./types.js";
import { number } from "./values.js";

/** The leaves of a world's or a stream's diff, with a flag on those that are `gone`. */
export function leaves<Id>(diff: { leave?: readonly Id[]; gone?: readonly Id[] }): Leave<Id>[] {
  const gone = new Set(diff.gone);
  return (diff.leave ?? []).map((id) => ({ id, gone: gone.has(id) }));
}

/** The straight-line distance. */
export function distance(a: Point, b: Point): number {
  return Math.hypot(b.x - a.x, b.y - a.y);
}

/** A point enters at the viewport's edge, and stays until it is `band` past it. */
export function isVisible(point: Point, { x, y, w, h }: Rect, band: number, wasVisible: boolean): boolean {
  const numbers = Object.entries({ "point.x": point.x, "point.y": point.y, x, y, w, h, band }).map(
    ([name, value]) => number(name, value),
  );
  return wasm().aoi_is_visible(...numbers, wasVisible ? 1 : 0) !== 0;
}

/** What changed in one viewport. */
export interface ViewportDiff<Id> {
  enter: Id[];
  leave: Id[];
  /** The `previous` of the next call. */
  visible: Set<Id>;
}

/** An id that has no position leaves. */
export function diffViewport<Id>(
  previous: Iterable<Id>,
  positions: Iterable<readonly [Id, Point]>,
  viewport: Rect,
  band: number,
): ViewportDiff<Id> {
  const [before, visible] = [new Set(previous), new Set<Id>()];
  for (const [id, point] of positions) {
    if (isVisible(point, viewport, band, before.has(id))) visible.add(id);
  }
  return {
    enter: Array.from(visible).filter((id) => !before.has(id)),
    leave: Array.from(before).filter((id) => !visible.has(id)),
    visible,
  };
}
