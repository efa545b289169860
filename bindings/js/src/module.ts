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

const MOVED =
  "If a bundler has moved the package, give `init` the URL of aoi-engine/aoi.wasm; " +
  'under Vite, set `optimizeDeps: { exclude: ["aoi-engine"] }`.';

async function read(url: URL | string): Promise<Uint8Array<ArrayBuffer>> {
  if (String(url).startsWith("file:")) {
    // Through a variable, so that bundlers for browsers leave it alone.
    const name = "node:fs/promises";
    const fs = (await import(
      /* webpackIgnore: true */ /* @vite-ignore */ name
    )) as typeof import("node:fs/promises");
    return new Uint8Array(await fs.readFile(new URL(url)));
  }
  const response = await fetch(url);
  if (!response.ok) throw new Error(`cannot load ${String(url)}: ${response.status}. ${MOVED}`);
  return new Uint8Array(await response.arrayBuffer());
}

/** An instance of `aoi.wasm`, which has no imports, or the result of an `instantiate` that holds one. */
export type WasmInstance = { exports: object } | { instance: { exports: object } };

async function instantiate(source: URL | string | BufferSource): Promise<WasmInstance> {
  if (typeof source !== "string" && "byteLength" in source) return WebAssembly.instantiate(source);
  const bytes = await read(source);
  // A development server answers an unknown path with its page.
  if (String.fromCharCode(...Array.from(bytes.subarray(0, 4))) !== "\0asm")
    throw new Error(`${String(source)} is not WebAssembly. ${MOVED}`);
  return WebAssembly.instantiate(bytes);
}

/**
 * Loads the engine; await it once before making a `World`. If you have moved `aoi.wasm`, give its URL or its
 * bytes. Where the platform has its own way to load it, give the instance.
 */
export async function init(
  wasm?: URL | string | BufferSource | WasmInstance | Promise<WasmInstance>,
): Promise<void> {
  if (loaded) return;
  const source = (await wasm) ?? new URL("./aoi.wasm", import.meta.url);
  const isInstance = typeof source === "object" && ("exports" in source || "instance" in source);
  const result = isInstance ? source : await instantiate(source);
  const { exports } = "instance" in result ? result.instance : result;
  if (!Reflect.has(exports, "aoi_world_new")) throw new Error("that module is not aoi.wasm");
  loaded ??= exports as Exports;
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

/** The module's texts are short and ASCII, and mini-game platforms have no TextDecoder. @internal */
export function readText(at: number): string {
  const bytes = new Uint8Array(wasm().memory.buffer, at >>> 0);
  return String.fromCharCode(...Array.from(bytes.subarray(0, bytes.indexOf(0))));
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
