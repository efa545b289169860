// One player. In your own project, import from "aoi-engine/client".

import { join, ViewPool } from "/dist/remote.js";

import { SIDE, SIGHT, SPEED } from "./rules.js";

const $ = (selector) => document.querySelector(selector);
const canvas = $("canvas");
const pen = canvas.getContext("2d");
const colourOf = ({ hue } = {}) => (hue === undefined ? "#b9a77c" : `hsl(${hue} 75% 68%)`);

/** Where the player believes itself to be. The server follows, and overrules a step that is too long. */
let me;
let goal;
/** By id, the last thing said, and when. */
const bubbles = new Map();

const pool = new ViewPool({
  make: () => ({ label: document.createElement("li") }),
  activate(sprite, entity) {
    Object.assign(sprite, { entity, x: entity.x, y: entity.y });
    sprite.label.textContent = entity.data.name;
    sprite.label.style.color = colourOf(entity.data);
    $("#near").append(sprite.label);
  },
  update: (sprite, entity) => (sprite.entity = entity),
  park(sprite) {
    sprite.label.remove();
    bubbles.delete(sprite.entity.id);
  },
});

const url = await (await fetch(`/join${location.search}`, { method: "POST" })).text();
const player = join(url, pool, {
  onTick(_, observer) {
    if (me || !observer) return;
    me = { x: observer.x, y: observer.y };
    document.title = $("h1").textContent = observer.data.name;
  },
  onEvent({ from, data }) {
    // Any player can send any JSON, so it is checked, and shown only as text.
    if (typeof data?.say !== "string") return;
    const speaker = (player.entities.get(from) ?? player.observer)?.data;
    const name = Object.assign(document.createElement("b"), { textContent: `${speaker?.name}: ` });
    name.style.color = colourOf(speaker);
    const line = document.createElement("li");
    line.append(name, data.say.slice(0, 200));
    $("#chat").append(line);
    if ($("#chat").children.length > 100) $("#chat").firstChild.remove();
    $("#chat").scrollTop = $("#chat").scrollHeight;
    bubbles.set(from, { text: data.say.slice(0, 40), at: performance.now() });
  },
  onRefusal: () => (me = { x: player.observer.x, y: player.observer.y }),
  onConnection: (connected) =>
    ($("#status").textContent = connected
      ? "Walk with the arrow keys, or click. Each tab is a player."
      : "Connecting again…"),
});
player.done
  .catch(() => {})
  .then(() => ($("#status").textContent = "You have left the village. Reload to come back."));

$("form").onsubmit = (event) => {
  event.preventDefault();
  const say = $("input").value.trim();
  if (say && player.emit({ say })) $("input").value = "";
};

const keys = new Set();
addEventListener("keydown", (event) => {
  if (!event.key.startsWith("Arrow")) return;
  keys.add(event.key);
  event.preventDefault();
});
addEventListener("keyup", (event) => keys.delete(event.key));
onblur = () => keys.clear();
canvas.onpointerdown = ({ offsetX, offsetY }) => {
  const scale = canvas.width / canvas.clientWidth;
  if (me)
    goal = { x: me.x + offsetX * scale - canvas.width / 2, y: me.y + offsetY * scale - canvas.height / 2 };
};

function walk(seconds) {
  const along = (less, more) => SIDE * (keys.has(more) - keys.has(less));
  if (keys.size) goal = undefined;
  const dx = goal ? goal.x - me.x : along("ArrowLeft", "ArrowRight");
  const dy = goal ? goal.y - me.y : along("ArrowUp", "ArrowDown");
  const share = Math.min(1, (SPEED * seconds) / Math.hypot(dx, dy));
  if (share === 1) goal = undefined;
  if (!dx && !dy) return;
  const inside = (at) => Math.max(0, Math.min(SIDE, at));
  me = { x: inside(me.x + dx * share), y: inside(me.y + dy * share) };
  player.move(me);
}

function drawEntity({ x, y }, { tag, data }) {
  pen.fillStyle = colourOf(data);
  pen.beginPath();
  if (tag) pen.rect(x - 12, y - 12, 24, 24);
  else pen.arc(x, y, 9, 0, 2 * Math.PI);
  pen.fill();
  pen.fillText(data.name, x, y + 28);
}

function drawBubble({ x, y }, { id }, now) {
  const bubble = bubbles.get(id);
  if (!bubble || now - bubble.at > 5000) return;
  const width = pen.measureText(bubble.text).width + 14;
  pen.fillStyle = "#e4e9e6";
  pen.beginPath();
  pen.roundRect(x - width / 2, y - 40, width, 24, 8);
  pen.fill();
  pen.fillStyle = "#11161a";
  pen.fillText(bubble.text, x, y - 23);
}

function draw(seconds, now) {
  pen.reset();
  pen.translate(canvas.width / 2 - me.x, canvas.height / 2 - me.y);
  pen.fillStyle = "#23362b";
  pen.beginPath();
  pen.arc(me.x, me.y, SIGHT, 0, 2 * Math.PI);
  pen.fill();
  pen.fillStyle = "#ffffff14";
  for (let at = 0; at <= SIDE; at += 50) {
    pen.fillRect(at, 0, 1, SIDE);
    pen.fillRect(0, at, SIDE, 1);
  }
  pen.font = "14px system-ui, sans-serif";
  pen.textAlign = "center";
  for (const [, sprite] of pool.active()) {
    // Ticks come less often than frames, so each sprite glides towards its entity.
    for (const axis of ["x", "y"])
      sprite[axis] += (sprite.entity[axis] - sprite[axis]) * Math.min(1, 15 * seconds);
  }
  const all = [...pool.active().map(([, sprite]) => [sprite, sprite.entity]), [me, player.observer]];
  for (const [at, entity] of all) drawEntity(at, entity);
  for (const [at, entity] of all) drawBubble(at, entity, now);
}

let last = performance.now();
requestAnimationFrame(function frame(now) {
  const seconds = Math.min(0.05, Math.max(0, now - last) / 1000);
  last = now;
  if (me && player.observer) {
    walk(seconds);
    draw(seconds, now);
  }
  requestAnimationFrame(frame);
});
