// The project's configuration of nginx, between the real client and a real server.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";

import WebSocket from "ws";

import { follow, join, ViewPool } from "../dist/remote.js";
import { freePort, startServer, until, VIEW } from "./support.js";

test("sockets, streams, large batches and the live view pass through deploy/nginx.conf", async (t) => {
  const [folder, port] = [mkdtempSync(`${tmpdir()}/aoi-`), await freePort()];
  const server = await startServer(t, "--token=secret", "--allow-host=game.example");
  const key =
    "req -x509 -newkey rsa:2048 -nodes -subj /CN=game.example -keyout privkey.pem -out fullchain.pem";
  const names = ["subjectAltName=IP:127.0.0.1", "basicConstraints=CA:FALSE"].flatMap((it) => ["-addext", it]);
  execFileSync("openssl", [...key.split(" "), ...names], { cwd: folder, stdio: "ignore" });
  const site = readFileSync("../../deploy/nginx.conf", "utf8")
    .replace("443", `127.0.0.1:${port}`)
    .replaceAll("/etc/ssl/game.example", folder)
    .replace("http://127.0.0.1:7070", server.url);
  const places = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((it) => `${it}_temp_path ${it};`);
  const main = `daemon off; pid pid; events {} http { access_log off; ${places.join(" ")}\n${site} }`;
  writeFileSync(`${folder}/nginx.conf`, main);
  const nginx = spawn("nginx", ["-p", folder, "-c", "nginx.conf", "-e", "stderr"], { stdio: "inherit" });
  t.after(() => (nginx.kill(), once(nginx, "exit").then(() => rmSync(folder, { recursive: true }))));

  // The certificate is the test's own, and each test file has a process to itself.
  process.env.NODE_TLS_REJECT_UNAUTHORIZED = "0";
  const world = `https://127.0.0.1:${port}/v1/worlds/w`;
  const headers = { authorization: "Bearer secret" };
  const send = (method, path, body) => fetch(world + path, { method, headers, body: JSON.stringify(body) });
  for (let tries = 0; tries < 200 && !(await send("PUT", "", { tick_hz: 50 }).catch(() => {})); tries++)
    await setTimeout(50);
  const crowd = Array.from({ length: 200 }, (_, id) => ({
    id: id + 2,
    x: 1,
    y: 0,
    data: "x".repeat(15_000),
  }));
  assert.ok((await send("POST", "/batch", { upsert: [{ id: 1, x: 0, y: 0, view: VIEW }, ...crowd] })).ok);

  const { ticket } = await (await send("POST", "/entities/1/ticket", { may: ["move"], max_step: 2 })).json();
  const pool = () => new ViewPool({ make: () => ({}), activate() {}, park() {} });
  class Named extends WebSocket {
    constructor(url) {
      super(url, { headers: { host: "game.example" } });
    }
  }
  const player = join(`${world}/entities/1/socket?ticket=${ticket}`, pool(), { WebSocket: Named });
  const listener = follow(`${world}/entities/1/stream?ticket=${ticket}`, pool());
  t.after(() => (player.stop(), listener.stop()));
  player.move({ x: 1, y: 1 });
  await until(() => [player, listener].every((it) => it.observer?.y === 1 && it.entities.size === 200));

  const tui = process.env.AOI_SERVER_BINARY.replace(/aoi-server$/, "aoi-tui");
  const ask = (env) =>
    execFileSync(tui, [world, "--why", "1", "2"], { env, stdio: "pipe", encoding: "utf8" });
  assert.match(ask({ AOI_TOKEN: "secret", SSL_CERT_FILE: `${folder}/fullchain.pem` }), /,enter,/);
  assert.throws(() => ask({ AOI_TOKEN: "secret" }), /certificate/);
});
