// A whole game's back end. It starts aoi-server, serves the page, and lets players in. Moves and chat go
// straight from each tab to aoi-server, and never come here.

import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { createInterface } from "node:readline";

import { SIDE, SIGHT, SPEED, TICK_HZ } from "./rules.js";

const NAMES = ["Alder", "Birch", "Cedar", "Elm", "Hazel", "Larch", "Maple", "Oak", "Rowan", "Willow"];
const LANDMARKS = ["Well", "Mill", "Forge", "Chapel", "Inn", "Tower", "Bridge", "Orchard"];

const site = createServer().listen(Number(process.env.PORT ?? 8000), "127.0.0.1");
await once(site, "listening");
const { port } = site.address();
const origins = ["localhost", "127.0.0.1"].flatMap((host) => ["--allow-origin", `http://${host}:${port}`]);

const token = randomUUID();
const engine = spawn(process.env.AOI_SERVER_BINARY ?? "aoi-server", origins, {
  env: { ...process.env, AOI_LISTEN: "127.0.0.1:0", AOI_TOKEN: token, AOI_LOG: "warn" },
  stdio: ["ignore", "pipe", "inherit"],
});
engine.on("exit", (code) => process.exit(code ?? 1));
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => engine.kill());
const [line] = await once(createInterface(engine.stdout), "line");
const world = `${line.replace("listening on ", "")}/v1/worlds/village`;

async function call(method, path, body) {
  const headers = { authorization: `Bearer ${token}` };
  const response = await fetch(world + path, { method, headers, body: JSON.stringify(body) });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

await call("PUT", "", { tick_hz: TICK_HZ });
const landmark = (name, index) => {
  const angle = (2 * Math.PI * index) / LANDMARKS.length;
  const [x, y] = [Math.cos(angle), Math.sin(angle)].map((part) => SIDE / 2 + 0.22 * SIDE * part);
  return { id: index, x, y, tag: 1, data: { name } };
};
await call("POST", "/batch", { upsert: LANDMARKS.map(landmark) });

let players = 0;

/** Adds a player, and gives the URL of its socket. */
async function addPlayer(name) {
  const number = players++;
  const id = LANDMARKS.length + number;
  await call("PUT", `/entities/${id}`, {
    x: SIDE / 2 + 60 * Math.cos(2.4 * number),
    y: SIDE / 2 + 60 * Math.sin(2.4 * number),
    view: { shape: "circle", radius: SIGHT, band: 15 },
    data: { name: name?.trim().slice(0, 20) || NAMES[number % NAMES.length], hue: (number * 137) % 360 },
    // Its open socket keeps it here, so it goes five seconds after its tab does.
    ttl_ticks: 5 * TICK_HZ,
  });
  // A step has room for some ticks' walking, since a network bunches messages up.
  const grant = { may: ["move", "emit"], max_step: (5 * SPEED) / TICK_HZ };
  const { ticket } = await call("POST", `/entities/${id}/ticket`, grant);
  return `${world}/entities/${id}/socket?ticket=${ticket}`;
}

async function answer({ method, url }) {
  const { pathname, searchParams } = new URL(url, "http://localhost");
  const file = (path) => readFile(new URL(path, import.meta.url));
  if (method === "POST" && pathname === "/join")
    return ["text/plain", await addPlayer(searchParams.get("name"))];
  if (pathname === "/") return ["text/html", await file("index.html")];
  if (/^\/(page|rules)\.js$/.test(pathname)) return ["text/javascript", await file(`.${pathname}`)];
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
