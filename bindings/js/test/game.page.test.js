import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { test } from "node:test";

import { chromium } from "playwright-core";

test("in the example game, tabs walk, chat with those near, and see each other come and go", async (t) => {
  const env = { ...process.env, PORT: "0" };
  const game = spawn(process.execPath, ["example/game/server.js"], {
    env,
    stdio: ["ignore", "pipe", "inherit"],
  });
  t.after(() => game.kill());
  const [line] = await once(createInterface(game.stdout), "line");
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath });
  t.after(() => browser.close());

  const [errors, requests] = [[], []];
  const open = async (name) => {
    const page = await browser.newPage({ viewport: { width: 980, height: 600 } });
    page.setDefaultTimeout(60_000);
    page.on("pageerror", (error) => errors.push(error));
    page.on("request", (request) => requests.push(request.url()));
    await page.goto(`${line.match(/http\S+/)[0]}?${new URLSearchParams({ name })}`);
    await page.getByRole("heading", { name }).waitFor();
    return page;
  };
  const inSight = (page, name, state = "visible") => page.locator("#near").getByText(name).waitFor({ state });
  const hears = (page, words) => page.locator("#chat").getByText(words).waitFor();
  const say = async (page, words) => {
    await page.getByLabel("Say").pressSequentially(words);
    await page.keyboard.press("Enter");
    await hears(page, words);
  };
  const walk = async (page, key, until) => {
    await page.keyboard.down(key);
    await until();
    await page.keyboard.up(key);
  };

  const [ash, beech, cherry] = [await open("Ash"), await open("Beech"), await open("<i>Cherry</i>")];
  await Promise.all([inSight(ash, "Beech"), inSight(ash, "<i>Cherry</i>"), inSight(cherry, "Ash")]);
  await say(ash, "hello, <b>all</b>");
  await Promise.all([beech, cherry].map((page) => hears(page, "hello, <b>all</b>")));
  if (process.env.AOI_SCREENSHOT) await beech.screenshot({ path: process.env.AOI_SCREENSHOT });
  // Its own disc is in the middle, and outside its view nothing is drawn between the grid's lines.
  const alpha = (x, y) => document.querySelector("canvas").getContext("2d").getImageData(x, y, 1, 1).data[3];
  assert.equal(await ash.evaluate(`(${alpha})(320, 280)`), 255);
  assert.ok((await ash.evaluate(`(${alpha})(5, 5)`)) < 50);

  await walk(ash, "ArrowRight", () => Promise.all([inSight(ash, "Well"), inSight(beech, "Ash", "detached")]));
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
