import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { test } from "node:test";

test("the tarball installs in an empty project, where the README's example compiles and runs", (t) => {
  const cwd = mkdtempSync(join(tmpdir(), "aoi-"));
  t.after(() => rmSync(cwd, { recursive: true }));
  const run = (program, ...args) => execFileSync(program, args, { cwd, encoding: "utf8" }).trim();
  writeFileSync(join(cwd, "package.json"), '{"type":"module"}');
  run("npm", "install", "--offline", "--no-audit", "--no-fund", run("npm", "pack", "--silent", resolve(".")));
  writeFileSync(join(cwd, "main.ts"), readFileSync("README.md", "utf8").split(/```(?:js)?/)[1]);
  run(resolve("node_modules/.bin/tsc"), "--strict", "--module", "nodenext", "--target", "es2022", "main.ts");
  assert.equal(run(process.execPath, "main.js"), "[ { id: 2, x: 6, y: 8, tag: 0 } ]");
});
