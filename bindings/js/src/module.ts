// The wasm module, and memory in it for one call's arguments. Its exports are those of aoi.h.

type Exports = Record<`aoi_${string}`, (...args: (number | bigint)[]) => number> & {
  memory: WebAssembly.Memory;
};

/** A refused call. It changed nothing. */
export class AoiError extends Error {
  override name = "AoiError";

  constructor(
    /** `invalid`, `unknown_entity`, `full` or `broken`. More may be added. */
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

let loaded: Exports | undefined;

async function read(url: URL | string): Promise<BufferSource> {
  if (String(url).startsWith("file:")) {
    // Through a variable, so that bundlers for browsers leave it alone.
    const name = "node:fs/promises";
    const fs = (await import(
      /* webpackIgnore: true */ /* @vite-ignore */ name
    )) as typeof import("node:fs/promises");
    return new Uint8Array(await fs.readFile(new URL(url)));
  }
  const response = await fetch(url);
  if (!response.ok) throw new Error(`cannot load ${String(url)}: ${response.status}`);
  return response.arrayBuffer();
}

/** Loads the engine; await it once before making a `World`. Give `aoi.wasm` if you have moved it. */
export async function init(wasm?: URL | string | BufferSource): Promise<void> {
  if (loaded) return;
  const source = wasm ?? new URL("./aoi.wasm", import.meta.url);
  const bytes = typeof source === "string" || source instanceof URL ? await read(source) : source;
  const { instance } = await WebAssembly.instantiate(bytes);
  loaded ??= instance.exports as Exports;
}

/** @internal */
export function wasm(): Exports {
  if (!loaded) throw new Error("await init() first");
  return loaded;
}

/** Any call may grow the memory, which voids older views of it. @internal */
export function memory(): DataView {
  return new DataView(wasm().memory.buffer);
}

/** @internal */
export function readText(at: number): string {
  const bytes = new Uint8Array(wasm().memory.buffer, at >>> 0);
  return new TextDecoder().decode(bytes.subarray(0, bytes.indexOf(0)));
}

/** Gives zeroed memory that lasts until the call ends. */
export type Allocate = (bytes: number) => number;

/** @internal */
export function withMemory<T>(call: (allocate: Allocate) => T): T {
  const blocks: [number, number][] = [];
  try {
    return call((bytes) => {
      const at = bytes < 2 ** 31 ? wasm().aoi_allocate(bytes) >>> 0 : 0;
      if (at === 0) throw new AoiError("full", "the module is out of memory");
      blocks.push([at, bytes]);
      new Uint8Array(wasm().memory.buffer, at, bytes).fill(0);
      return at;
    });
  } finally {
    for (const [at, bytes] of blocks) wasm().aoi_release(at, bytes);
  }
}
