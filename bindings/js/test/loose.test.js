// Cocos Creator 3.8 compiles a game and its packages with Babel's loose mode, which takes every spread for an array.

import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { test } from "node:test";

import { transformFileSync } from "@babel/core";

test("the package passes its tests once Babel has compiled it loosely", (t) => {
  const cwd = mkdtempSync(join(tmpdir(), "aoi-"));
  t.after(() => rmSync(cwd, { recursive: true }));
  for (const name of ["dist", "test", "package.json"]) cpSync(name, join(cwd, name), { recursive: true });
  symlinkSync(resolve("node_modules"), join(cwd, "node_modules"));
  const presets = [["@babel/preset-env", { loose: true, modules: false }]];
  for (const file of readdirSync("dist").filter((name) => name.endsWith(".js")))
    writeFileSync(join(cwd, "dist", file), transformFileSync(join("dist", file), { presets }).code);
  // Without this variable it runs as a suite of its own, and so fails if any of its tests does.
  const env = { ...process.env, NODE_TEST_CONTEXT: undefined };
  const tests = ["client", "logic", "motion", "player", "world"].map((name) => `test/${name}.test.js`);
  try {
    execFileSync(process.execPath, ["--test", ...tests], { cwd, env, encoding: "utf8" });
  } catch (error) {
    throw new Error(error.stdout, { cause: error });
  }
});
