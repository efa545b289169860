import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";

import { chromium } from "playwright-core";

import { startProxy } from "./support.js";

const inSight = (page, name, state = "visible") => page.locator("#near").getByText(name).waitFor({ state });
const hears = (page, words) => page.locator("#chat").getByText(words).waitFor();
const status = (page, words) => page.getByRole("status").getByText(words).waitFor();

async function say(page, words) {
  await page.getByLabel("Say").fill(words);
  await page.keyboard.press("Enter");
  await hears(page, words);
}

async function walk(page, key, until) {
  await page.keyboard.down(key);
  await until();
  await page.keyboard.up(key);
}

/** The game's back end, and a browser. */
async function startVillage(t) {
  const env = { ...process.env, PORT: "0", AOI_DATA_DIR: mkdtempSync(`${tmpdir()}/aoi-`) };
  let game;
  const start = async () => {
    game = spawn(process.execPath, ["example/game/server.js"], { env, stdio: ["ignore", "pipe", "inherit"] });
    const [line] = await once(createInterface(game.stdout), "line");
    env.PORT = new URL(line.match(/http\S+/)[0]).port;
  };
  const stop = () => (game.kill(), once(game, "exit"));
  await start();
  t.after(() => stop().then(() => rmSync(env.AOI_DATA_DIR, { recursive: true })));
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath });
  t.after(() => browser.close());

  const [errors, requests] = [[], []];
  const open = async (name, options = {}, prepare = () => {}) => {
    const page = await browser.newPage({ viewport: { width: 980, height: 600 }, ...options });
    page.setDefaultTimeout(60_000);
    page.on("pageerror", (error) => errors.push(error));
    page.on("request", (request) => requests.push(request.url()));
    const prepared = prepare(page);
    await page.goto(`http://localhost:${env.PORT}/?${new URLSearchParams({ name })}`);
    await Promise.all([prepared, page.getByRole("heading", { name }).waitFor()]);
    return page;
  };
  return { open, errors, requests, restart: () => stop().then(start) };
}

test("in the example game, tabs walk, chat with those near, and see each other come and go", async (t) => {
  const { open, errors, requests } = await startVillage(t);
  const [ash, beech, cherry] = [await open("Ash"), await open("Beech"), await open("<i>Cherry</i>")];
  await Promise.all([inSight(ash, "Beech"), inSight(ash, "<i>Cherry</i>"), inSight(cherry, "Ash")]);
  await say(ash, "hello, <b>all</b>");
  await Promise.all([beech, cherry].map((page) => hears(page, "hello, <b>all</b>")));
  if (process.env.AOI_SCREENSHOT) await beech.screenshot({ path: process.env.AOI_SCREENSHOT });
  // Its own disc is in the middle, and outside its view nothing is drawn between the grid's lines.
  const alpha = (x, y) => document.querySelector("canvas").getContext("2d").getImageData(x, y, 1, 1).data[3];
  assert.equal(await ash.evaluate(`(${alpha})(320, 280)`), 255);
  assert.ok((await ash.evaluate(`(${alpha})(5, 5)`)) < 50);

  await walk(ash, "ArrowRight", () => inSight(beech, "Ash", "detached"));
  await inSight(ash, "Beech", "detached");
  await say(beech, "a secret");
  await walk(ash, "ArrowLeft", () => inSight(beech, "Ash"));
  await say(beech, "welcome back");
  await hears(ash, "welcome back");
  const heard = await ash.locator("#chat li").allTextContents();
  assert.deepEqual(heard, ["Ash: hello, <b>all</b>", "Beech: welcome back"]);

  await cherry.close();
  await inSight(beech, "Cherry", "detached");
  assert.deepEqual([errors, requests.filter((url) => url.includes("wasm"))], [[], []]);
});

test("a player stays the same one through a reload, a silent cut, a hung handshake and a restart", async (t) => {
  const [{ open, errors, restart }, proxy] = [await startVillage(t), await startProxy(t)];
  const [ash, beech] = [await open("Ash", { proxy: { server: proxy.server } }), await open("Beech")];
  const playsOn = async (after) => {
    await status(ash, "Walk with");
    await status(beech, "Walk with");
    await say(ash, after);
    await hears(beech, after);
    assert.deepEqual(await beech.locator("#near li", { hasText: "Ash" }).count(), 1, after);
    await inSight(ash, "Beech");
  };
  await ash.reload();
  await playsOn("reloaded");

  proxy.cut();
  await say(beech, "said meanwhile");
  await setTimeout(3_000);
  proxy.mend();
  await hears(ash, "said meanwhile");
  await playsOn("cut");

  proxy.reset();
  proxy.cut();
  await status(ash, "fallen silent");
  proxy.mend();
  await playsOn("hung");

  await Promise.all([restart(), ...[ash, beech].map((page) => status(page, /Connecting again|Cannot join/))]);
  await playsOn("back");
  assert.deepEqual(errors, []);
});

test("the village's page does what a player expects", async (t) => {
  const { open, errors } = await startVillage(t);
  const failFirst = async (page) => {
    await page.route("**/join", (route) => route.fulfill({ status: 500 }));
    await status(page, "Cannot join yet: the village answered 500");
    await page.unroute("**/join");
  };
  const [ash, beech] = [
    await open("Ash", { viewport: { width: 720, height: 600 } }, failFirst),
    await open("Beech"),
  ];
  const { x, y, width, height } = await ash.locator("canvas").boundingBox();
  assert.ok(x >= 0 && y >= 0 && x + width <= 720 && y + height <= 600 && width > 400);

  await ash.getByLabel("Name").fill("Aspen");
  await ash.keyboard.press("Enter");
  await inSight(beech, "Aspen");
  await ash.reload();
  await ash.getByRole("heading", { name: "Aspen" }).waitFor();

  // The map follows the player, so it would change if the arrow key made the player walk.
  await ash.keyboard.press("Enter");
  await ash.keyboard.type("ac");
  const corner = () =>
    ash.evaluate("document.querySelector('canvas').getContext('2d').getImageData(0, 5, 60, 1).data.join()");
  const before = await corner();
  await ash.keyboard.press("ArrowLeft", { delay: 100 });
  await ash.keyboard.type("b");
  assert.deepEqual([await ash.getByLabel("Say").inputValue(), await corner()], ["abc", before]);

  await say(ash, `${"x".repeat(37)}👨‍👩‍👧👨‍👩‍👧👨‍👩‍👧👨‍👩‍👧`);
  const { shorten } = await import("../example/game/rules.js");
  assert.equal(shorten("x👨‍👩‍👧👨‍👩‍👧👨‍👩‍👧", 3), "x👨‍👩‍👧…");
  if (process.env.AOI_SCREENSHOT) await ash.screenshot({ path: `${process.env.AOI_SCREENSHOT}.narrow.png` });
  assert.deepEqual(errors, []);
});

test("under lag, players fight, keep their bags to themselves, are stopped by walls and go through a door", async (t) => {
  const [{ open, errors }, { server }] = [await startVillage(t), await startProxy(t, 100)];
  const frames = [];
  const listen = (page) =>
    page.on("websocket", (it) => it.on("framereceived", ({ payload }) => frames.push(String(payload))));
  const [ash, beech] = [
    await open("Ash", { proxy: { server } }),
    await open("Beech", { proxy: { server } }, listen),
  ];
  const has = (page, words) => page.getByLabel("Health and bag").getByText(words).waitFor();
  const shoot = (name) =>
    process.env.AOI_SCREENSHOT && ash.screenshot({ path: `${process.env.AOI_SCREENSHOT}.${name}.png` });
  await inSight(ash, "Beech");
  for (const health of [75, 50, 25]) {
    await ash.keyboard.press("Space");
    await has(beech, `Health ${health}`);
    await setTimeout(300);
  }
  await shoot("fight");
  await ash.keyboard.press("Space");
  await Promise.all([
    has(ash, "coins 6"),
    has(beech, "Health 100, coins 0"),
    hears(beech, "Ash knocked you out"),
  ]);
  assert.ok(!frames.join().includes('"coins":6') && frames.join().includes('"coins":0'));

  // The house behind the door stops it, or it would be far out of reach by then.
  await walk(ash, "ArrowUp", () => setTimeout(2_500));
  await ash.keyboard.press("Space");
  await has(ash, "In the cellar. Health 100, coins 6");
  await inSight(beech, "Ash", "detached");
  await shoot("cellar");
  await ash.reload();
  await has(ash, "In the cellar");
  await ash.keyboard.press("Space");
  await has(ash, "In the village");
  await inSight(beech, "Ash");
  assert.deepEqual([errors, frames.filter((it) => it.includes('"error"'))], [[], []]);
});
