// One field of a struct in the module's memory, by its generated layout.

import { memory, type Allocate } from "./module.js";
import { i32, id, number, readId, u32 } from "./values.js";

/** A struct of layouts.ts. */
export interface Layout<Field extends string = string> {
  bytes: number;
  at: Record<Field, number>;
  types: Record<Field, "f32" | "i32" | "u32" | "u64" | "pointer">;
}

export function readField<Field extends string>(
  data: DataView,
  layout: Layout<Field>,
  struct: number,
  name: NoInfer<Field>,
): number {
  const at = struct + layout.at[name];
  switch (layout.types[name]) {
    case "f32":
      return data.getFloat32(at, true);
    case "i32":
      return data.getInt32(at, true);
    case "u64":
      return readId(data, at);
    default:
      return data.getUint32(at, true);
  }
}

/** Throws, naming `label`, if the value does not fit. */
export function writeField<Field extends string>(
  data: DataView,
  layout: Layout<Field>,
  struct: number,
  name: NoInfer<Field>,
  value: unknown,
  label: string = name,
): void {
  const at = struct + layout.at[name];
  switch (layout.types[name]) {
    case "f32":
      return data.setFloat32(at, number(label, value), true);
    case "i32":
      return data.setInt32(at, i32(label, value), true);
    case "u64":
      return data.setBigUint64(at, id(label, value), true);
    default:
      return data.setUint32(at, u32(label, value), true);
  }
}

/** A zeroed struct, with its `size` set. */
export function allocateStruct(allocate: Allocate, layout: Layout<"size">): number {
  const at = allocate(layout.bytes);
  writeField(memory(), layout, at, "size", layout.bytes);
  return at;
}
