// A whole game's back end. It starts aoi-server, serves the page, and lets players in. Moves and chat go
// straight from each tab to aoi-server. Only actions come here, to logic.js.

import { spawn } from "node:child_process";
import { createHash, randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";

import WebSocket from "ws";

import { Game } from "./logic.js";
import { shorten, TICK_HZ } from "./rules.js";

const NAMES = ["Alder", "Birch", "Cedar", "Elm", "Hazel", "Larch", "Maple", "Oak", "Rowan", "Willow"];

const site = createServer().listen(Number(process.env.PORT ?? 8000), "127.0.0.1");
await once(site, "listening");
const { port } = site.address();
const origins = ["localhost", "127.0.0.1"].flatMap((host) => ["--allow-origin", `http://${host}:${port}`]);

const token = randomUUID();
// The world is on disk, so the players are where they were after a restart.
const folder = join(tmpdir(), `aoi-game-${port}`);
// A player who is cut off for up to a minute is given the talk that it missed.
const flags = [...origins, `--history-ticks=${60 * TICK_HZ}`];
const engine = spawn(process.env.AOI_SERVER_BINARY ?? "aoi-server", flags, {
  env: { AOI_DATA_DIR: folder, ...process.env, AOI_LISTEN: "127.0.0.1:0", AOI_TOKEN: token, AOI_LOG: "warn" },
  stdio: ["ignore", "pipe", "inherit"],
});
engine.on("exit", (code) => process.exit(code ?? 1));
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => engine.kill());
const [line] = await once(createInterface(engine.stdout), "line");
const game = await Game.start(line.replace("listening on ", ""), { token, WebSocket });

/**
 * Gives the URL of a player's socket. A tab proves who it is by its secret, so it is the same player after a
 * reload or a break. Others see the id, which must not give the secret away.
 */
function admit({ secret, name }) {
  const digest = createHash("sha256").update(String(secret)).digest();
  const [id, number] = [digest.toString("hex", 0, 12), digest.readUInt16LE(12)];
  return game.admit(id, shorten(String(name ?? "").trim(), 20) || NAMES[number % NAMES.length], number % 360);
}

async function answer(request) {
  const { pathname } = new URL(request.url, "http://localhost");
  const file = (path) => readFile(new URL(path, import.meta.url));
  if (request.method === "POST" && pathname === "/join" && request.headers["content-length"] < 4096)
    return ["text/plain", await admit(await json(request))];
  if (pathname === "/") return ["text/html", await file("index.html")];
  if (/^\/(page|drawing|rules)\.js$/.test(pathname)) return ["text/javascript", await file(`.${pathname}`)];
  if (/^\/dist\/\w+\.js$/.test(pathname)) return ["text/javascript", await file(`../..${pathname}`)];
}

site.on("request", (request, response) =>
  answer(request).then(
    ([type, body] = []) =>
      response.writeHead(type ? 200 : 404, { "content-type": type ?? "text/plain" }).end(body),
    (error) => response.writeHead(500, { "content-type": "text/plain" }).end(error.message),
  ),
);
console.log(`Open http://localhost:${port}/ in a few tabs.`);
