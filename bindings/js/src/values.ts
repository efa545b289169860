// Numbers on their way into the module. JavaScript would wrap or coerce a bad one in silence.

import { AoiError, memory, wasm, type Allocate } from "./module.js";

export function invalid(message: string): never {
  throw new AoiError("invalid", message);
}

export function number(name: string, value: unknown): number {
  return typeof value === "number" ? value : invalid(`\`${name}\` must be a number, not ${String(value)}`);
}

export function whole(name: string, value: unknown, least: number, most: number): number {
  const fits = typeof value === "number" && Number.isInteger(value) && value >= least && value <= most;
  return fits
    ? value
    : invalid(`\`${name}\` must be a whole number from ${least} to ${most}, not ${String(value)}`);
}

export function u32(name: string, value: unknown): number {
  return whole(name, value, 0, 2 ** 32 - 1);
}

export function i32(name: string, value: unknown): number {
  return whole(name, value, -(2 ** 31), 2 ** 31 - 1);
}

export function id(name: string, value: unknown): bigint {
  return BigInt(whole(name, value, 0, Number.MAX_SAFE_INTEGER));
}

export function readId(data: DataView, at: number): number {
  return data.getUint32(at, true) + data.getUint32(at + 4, true) * 2 ** 32;
}

export function readIds(first: number, length: number): number[] {
  const data = memory();
  return Array.from({ length }, (_, index) => readId(data, first + 8 * index));
}

export function writeIds(allocate: Allocate, name: string, ids: ArrayLike<number>): number {
  const at = allocate(8 * u32(`${name}.length`, ids.length));
  const halves = new Uint32Array(wasm().memory.buffer, at, 2 * ids.length);
  for (let index = 0; index < ids.length; index++) {
    const id = ids[index];
    // Most ids fit in the lower half, which is quick to tell.
    const isSmall = typeof id === "number" && id >>> 0 === id;
    halves[2 * index + 1] = isSmall ? 0 : whole(name, id, 0, Number.MAX_SAFE_INTEGER) / 2 ** 32;
    halves[2 * index] = id;
  }
  return at;
}

export function writeFloats(
  allocate: Allocate,
  name: string,
  values: ArrayLike<number>,
  count: number,
): number {
  if (values.length !== count) invalid(`\`${name}\` must have ${count} numbers, not ${values.length}`);
  const checked = ArrayBuffer.isView(values) ? values : Array.from(values, (value) => number(name, value));
  const at = allocate(4 * count);
  new Float32Array(wasm().memory.buffer, at, count).set(checked);
  return at;
}

export function writeBytes(allocate: Allocate, bytes: Uint8Array): number {
  const at = allocate(bytes.length);
  new Uint8Array(wasm().memory.buffer).set(bytes, at);
  return at;
}
