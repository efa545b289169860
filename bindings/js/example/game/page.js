// One player. In your own project, import from "aoi-engine/client".

import { join, ViewPool } from "/dist/remote.js";

import { shorten, SIDE, SIGHT, SPEED } from "./rules.js";

const $ = (selector) => document.querySelector(selector);
const canvas = $("canvas");
const pen = canvas.getContext("2d");
const colourOf = ({ hue } = {}) => (hue === undefined ? "#b9a77c" : `hsl(${hue} 75% 68%)`);

/** Where the player believes itself to be. The server follows, and overrules a step that is too long. */
let me;
let goal;
let isConnected = false;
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
  update(sprite, entity) {
    if (entity.data.name !== sprite.entity.data.name) sprite.label.textContent = entity.data.name;
    sprite.entity = entity;
  },
  park(sprite) {
    sprite.label.remove();
    bubbles.delete(sprite.entity.id);
  },
});

// What a tab keeps in its session outlives a reload, and other tabs do not share it.
sessionStorage.secret ??= crypto.randomUUID();
sessionStorage.name ??= new URLSearchParams(location.search).get("name") ?? "";

/** It is asked before each connection, so a player who has expired meanwhile is added again. */
async function askToJoin() {
  const body = JSON.stringify({ secret: sessionStorage.secret, name: sessionStorage.name });
  const response = await fetch("/join", { method: "POST", body });
  if (!response.ok) throw new Error(`the village answered ${response.status}`);
  return response.text();
}

function addLine(...parts) {
  const line = document.createElement("li");
  line.append(...parts);
  $("#chat").append(line);
  if ($("#chat").children.length > 100) $("#chat").firstChild.remove();
  $("#chat").scrollTop = $("#chat").scrollHeight;
}

const tell = (status) => ($("#status").textContent = status);

const player = join(askToJoin, pool, {
  onTick(_, observer) {
    if (!observer) return;
    // After a break, the server may have the player somewhere else.
    if (!me || Math.hypot(me.x - observer.x, me.y - observer.y) > SPEED)
      me = { x: observer.x, y: observer.y };
    if (document.title !== observer.data.name) document.title = $("h1").textContent = observer.data.name;
  },
  onMissed: () =>
    addLine(Object.assign(document.createElement("i"), { textContent: "You may have missed some talk." })),
  onEvent({ from, data }) {
    // Any player can send any JSON, so it is checked, and shown only as text.
    if (typeof data?.say !== "string") return;
    const speaker = (player.entities.get(from) ?? player.observer)?.data;
    const name = Object.assign(document.createElement("b"), { textContent: `${speaker?.name}: ` });
    name.style.color = colourOf(speaker);
    addLine(name, shorten(data.say, 200));
    bubbles.set(from, { text: shorten(data.say, 40), at: performance.now() });
  },
  onRefusal: () => (me = player.observer && { x: player.observer.x, y: player.observer.y }),
  onConnection(connected) {
    isConnected = connected;
    tell(connected ? "Walk with the arrow keys, or click. Each tab is a player." : "Connecting again…");
  },
  onError: (error) => tell(`Cannot join yet: ${error.message}. Trying again…`),
});
player.done.then(
  () => tell("You have left the village. Reload to come back."),
  (error) => tell(`You cannot play on: ${error.message}.`),
);

/** Has `send` take the form's text, and gives the keys back to the game. */
function onSubmit(form, send) {
  form.onsubmit = (event) => {
    event.preventDefault();
    const [input] = form.elements;
    if (input.value.trim() && !send(input.value.trim())) return;
    input.value = "";
    input.blur();
  };
}
onSubmit($("#say"), (say) => player.emit({ say }));
onSubmit($("#name"), (name) => {
  sessionStorage.name = name;
  return askToJoin().catch((error) => tell(`The name is not changed yet: ${error.message}.`));
});

const keys = new Set();
addEventListener("keydown", (event) => {
  if (event.target instanceof HTMLInputElement) return void (event.key === "Escape" && event.target.blur());
  if (event.key === "Enter") $("#say input").focus();
  else if (event.key.startsWith("Arrow")) keys.add(event.key);
  else return;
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
    if (isConnected) walk(seconds);
    draw(seconds, now);
  }
  requestAnimationFrame(frame);
});
