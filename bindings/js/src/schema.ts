// What the Colyseus adapter must know of the inside of @colyseus/schema 5.

import { createRequire } from "node:module";

import * as esm from "@colyseus/schema";
import type { Schema, StateView } from "@colyseus/schema";

type Build = typeof esm;

/** These are the same symbols in every build of the library. */
const CHANGES = Symbol.for("$changes");
const REF_ID = Symbol.for("$refId");

interface Tracked {
  [CHANGES]: { parent?: Tracked; isStreamCollection: boolean };
  [REF_ID]: number;
  /** An array's items as of the last patch, and then those added since. */
  tmpItems?: unknown[];
  deletedIndexes?: boolean[];
}

export function requireVersion(): void {
  if (!("createPool" in esm)) throw new Error("aoi-engine/colyseus needs @colyseus/schema 5 or later");
}

export function isSchema(object: object): object is Schema {
  return CHANGES in object;
}

/** A room that is written in CommonJS has its own copy of the library, with other classes. */
export function buildOf(object: Schema | undefined): Build {
  return !object || object instanceof esm.Schema ? esm : createRequire(import.meta.url)("@colyseus/schema");
}

/** A view does not count a stream's item as its own while the item waits to be sent. */
export function hide(view: StateView, object: Schema): void {
  const isStreamed = (object as unknown as Tracked)[CHANGES].parent?.[CHANGES].isStreamCollection;
  if (isStreamed || view.has(object)) view.remove(object);
}

/**
 * A patch names a deleted item of an array by the item itself, so reusing the item before then loses the
 * deletion. The function that this gives puts a stand-in in its place, and is to be called just before the patch.
 */
export function keepDeletion(object: Schema, views: StateView[]): () => void {
  const { [CHANGES]: tree, [REF_ID]: refId } = object as unknown as Tracked;
  const array = tree.parent;
  const index = array?.tmpItems?.indexOf(object) ?? -1;
  return () => {
    if (!array?.deletedIndexes?.[index] || array.tmpItems?.[index] !== object) return;
    array.tmpItems[index] = Object.assign(new (buildOf(object).Schema)(), { [REF_ID]: refId });
    for (const view of views) {
      const changes = view.changes.get(array[REF_ID]) as Map<unknown, number> | undefined;
      if (changes?.delete(tree)) changes.set(index, esm.OPERATION.DELETE);
    }
  };
}
