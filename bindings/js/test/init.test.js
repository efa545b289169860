import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { test } from "node:test";

import { serve, setGlobals, VIEW } from "./support.js";

const bytes = await readFile("dist/aoi.wasm");

// As on a mini-game platform. The module is loaded once, so the refusals come first.
const { FinalizationRegistry } = globalThis;
delete globalThis.FinalizationRegistry;
const { init, World } = await import("../dist/index.js");
globalThis.FinalizationRegistry = FinalizationRegistry;

test("the module is built with SIMD", () => {
  const [features] = WebAssembly.Module.customSections(new WebAssembly.Module(bytes), "target_features");
  assert.match(new TextDecoder().decode(features), /\+.simd128/s);
});

test("a page in place of the module is refused, with Vite's setting", async (t) => {
  const url = await serve(t, (_, response) => response.end("<!doctype html>"));
  await assert.rejects(init(`${url}/aoi.wasm`), /is not WebAssembly.*optimizeDeps/);
});

test("another module is refused", async () => {
  await assert.rejects(init(bytes.subarray(0, 8)), /not aoi.wasm/);
});

test("the caller may instantiate the module", async (t) => {
  const instantiated = await WebAssembly.instantiate(bytes);
  setGlobals(t, { WebAssembly: undefined, TextDecoder: undefined, URL: undefined });
  await init(Promise.resolve(instantiated));
  const world = new World({ default_view: VIEW });
  world.insert([1, 2].map((id) => ({ id, x: id, y: 0 })));
  assert.equal(world.tick().length, 2);
  assert.throws(() => world.remove(9), /there is no entity 9/);
  world.free();
});
