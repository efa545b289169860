// What the module's calls return, as objects.
// The loops over events and entities read their fields directly, since they run for every pair.

import { readField } from "./fields.js";
import {
  AOI_EVENT,
  AOI_EXPLANATION,
  AoiDue,
  AoiEvent,
  AoiExplanation,
  AoiList,
  AoiSeen,
  AoiTick,
  AoiUpdates,
} from "./layouts.js";
import { memory, readText } from "./module.js";
import type { Diff, Explanation, FullSeen, Neighbour, TickStats, Updates, WatchEvent } from "./types.js";
import { readId } from "./values.js";

export function readSeen(data: DataView, at: number): FullSeen {
  return {
    id: readId(data, at + AoiSeen.at.id),
    x: data.getFloat32(at + AoiSeen.at.x, true),
    y: data.getFloat32(at + AoiSeen.at.y, true),
    z: data.getFloat32(at + AoiSeen.at.z, true),
    facing: data.getFloat32(at + AoiSeen.at.facing, true),
    tag: data.getUint32(at + AoiSeen.at.tag, true),
  };
}

export function readNeighbour(data: DataView, at: number): Neighbour {
  return { ...readSeen(data, at), distance: readField(data, AoiSeen, at, "distance") };
}

export function readList<T>(at: number, read: (data: DataView, at: number) => T): T[] {
  const data = memory();
  const first = readField(data, AoiList, at, "items");
  const length = readField(data, AoiList, at, "count");
  return Array.from({ length }, (_, index) => read(data, first + AoiSeen.bytes * index));
}

export function readStats(at: number): TickStats {
  const data = memory();
  const field = (name: keyof TickStats): number => readField(data, AoiTick, at, name);
  return {
    tick: field("tick"),
    entities: field("entities"),
    enters: field("enters"),
    leaves: field("leaves"),
    early_leaves: field("early_leaves"),
    deferred_enters: field("deferred_enters"),
  };
}

export function readEvents(tick: number): { diffs: Diff[]; watchEvents: WatchEvent[] } {
  const data = memory();
  const first = readField(data, AoiTick, tick, "events");
  const end = first + AoiEvent.bytes * readField(data, AoiTick, tick, "event_count");
  const diffs: Diff[] = [];
  const watchEvents: WatchEvent[] = [];
  let diff: Diff | undefined;
  for (let at = first; at < end; at += AoiEvent.bytes) {
    const observer = readId(data, at + AoiEvent.at.observer);
    const target = readId(data, at + AoiEvent.at.target);
    const kind = data.getUint32(at + AoiEvent.at.kind, true);
    if (kind === AOI_EVENT.watched || kind === AOI_EVENT.unwatched) {
      watchEvents.push({ id: target, watched: kind === AOI_EVENT.watched });
      continue;
    }
    if (diff?.observer !== observer) diffs.push((diff = { observer, leave: [], gone: [], enter: [] }));
    if (kind === AOI_EVENT.enter) {
      // From its target on, an event is laid out as an AoiSeen.
      diff.enter = append(diff.enter, readSeen(data, at + AoiEvent.at.target));
    } else {
      diff.leave = append(diff.leave, target);
      if (kind === AOI_EVENT.gone) diff.gone.push(target);
    }
  }
  return { diffs, watchEvents };
}

/** Most lists hold one item, and the first `push` would make room for seventeen. */
function append<T>(list: T[], item: T): T[] {
  if (list.length === 0) return [item];
  list.push(item);
  return list;
}

export function readUpdates(at: number): Updates {
  const data = memory();
  const field = (name: keyof typeof AoiUpdates.at): number => readField(data, AoiUpdates, at, name);
  const firstChanged = field("changed");
  const changed = Array.from({ length: field("changed_count") }, (_, index) =>
    readSeen(data, firstChanged + AoiSeen.bytes * index),
  );
  // One copy out of the module's memory, of which each observer gets a part.
  const indices = new Uint32Array(data.buffer, field("indices"), field("index_count")).slice();
  const due = new Map<number, Uint32Array>();
  const end = field("observers") + AoiDue.bytes * field("observer_count");
  for (let item = field("observers"); item < end; item += AoiDue.bytes) {
    const first = data.getUint32(item + AoiDue.at.first, true);
    const count = data.getUint32(item + AoiDue.at.count, true);
    due.set(readId(data, item + AoiDue.at.observer), indices.subarray(first, first + count));
  }
  return { changed, due };
}

export function readExplanation(at: number): Explanation {
  const data = memory();
  const field = (name: keyof typeof AoiExplanation.at): number => readField(data, AoiExplanation, at, name);
  const flags = field("flags");
  return {
    visible: (flags & AOI_EXPLANATION.visible) !== 0,
    rule: readText(field("rule")),
    reason: readText(field("reason")),
    ...(flags & AOI_EXPLANATION.has_measured ? { measured: field("measured"), limit: field("limit") } : {}),
    ...(flags & AOI_EXPLANATION.has_eye ? { eye: field("eye") } : {}),
  };
}
