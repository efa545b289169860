import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { test } from "node:test";

/** What the manual's client takes from Cocos Creator and from the game. It is compiled, and not run. */
const COCOS = `
interface Node { parent: Node; active: boolean; setPosition(x: number, y: number): void }
declare const map: Node, prefabs: object[], server: string, me: number;
declare function instantiate(prefab: object): Node;
declare function newTicket(): Promise<string>;
`;

test("the tarball installs in an empty project, where the manual's examples compile and run", (t) => {
  const cwd = mkdtempSync(join(tmpdir(), "aoi-"));
  t.after(() => rmSync(cwd, { recursive: true }));
  const run = (program, ...args) => execFileSync(program, args, { cwd, encoding: "utf8" }).trim();
  // A project may have an older Colyseus, and want only the world or the client.
  mkdirSync(join(cwd, "schema"));
  writeFileSync(join(cwd, "schema/package.json"), '{"name":"@colyseus/schema","version":"3.0.0"}');
  writeFileSync(
    join(cwd, "package.json"),
    '{"type":"module","dependencies":{"@colyseus/schema":"file:schema"}}',
  );
  run("npm", "install", "--offline", "--no-audit", "--no-fund", run("npm", "pack", "--silent", resolve(".")));
  const examples = (path) =>
    [...readFileSync(path, "utf8").matchAll(/```[jt]s\n(.*?)```/gs)].map((match) => match[1]);
  const [world, client] = examples("../../docs/typescript.md");
  const sources = { "readme.ts": examples("README.md")[0], "world.ts": world, "client.ts": client + COCOS };
  sources["player.ts"] = `${examples("../../docs/players.md")[0]}declare const ticket: string;`;
  sources["logic.ts"] = examples("../../docs/game-logic.md")[0];
  for (const [name, text] of Object.entries(sources)) writeFileSync(join(cwd, name), text);
  run(
    resolve("node_modules/.bin/tsc"),
    "--strict",
    "--module",
    "nodenext",
    "--target",
    "es2022",
    ...Object.keys(sources),
  );
  assert.equal(run(process.execPath, "readme.js"), "[ { id: 2, x: 6, y: 8, z: 0, facing: 0, tag: 0 } ]");
  assert.equal(run(process.execPath, "world.js"), "");
});
