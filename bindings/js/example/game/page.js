// One player. In your own project, import from "aoi-engine/client".

import { join, ViewPool } from "/dist/remote.js";

import { colourOf, draw } from "./drawing.js";
import { PLACES, REACH, shorten, SIDE, SPEED, TILE } from "./rules.js";

const $ = (selector) => document.querySelector(selector);
const canvas = $("canvas");

const HELP =
  "Walk with the arrow keys, or click. Space strikes or uses what is nearest. Each tab is a player.";

let goal;
let isConnected = false;
/** By id, the last thing said, and until when it shows. */
const bubbles = new Map();

const pool = new ViewPool({
  make: () => ({ label: document.createElement("li") }),
  activate(sprite, entity) {
    sprite.entity = entity;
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

const addNote = (textContent) => addLine(Object.assign(document.createElement("i"), { textContent }));
const showBubble = (id, text, ms) => bubbles.set(id, { text, until: performance.now() + ms });
const tell = (status) => ($("#status").textContent = status);

const player = join(askToJoin, pool, {
  onTick(_, observer) {
    if (!observer) return;
    const { coins, apples } = observer.private;
    const bag = `In the ${observer.data.place}. Health ${observer.data.hp}, coins ${coins}, apples ${apples}`;
    if ($("#bag").textContent !== bag) $("#bag").textContent = bag;
    if (document.title !== observer.data.name) document.title = $("h1").textContent = observer.data.name;
  },
  onMissed: () => addNote("You may have missed some talk."),
  onEvent({ from, by, data }) {
    // Only the game's logic gives verdicts. A player can send any JSON, so that is checked, and shown only as text.
    if (by !== "player") return data.hit ? showBubble(from, `−${data.hit}`, 700) : addNote(data.verdict);
    if (typeof data?.say !== "string") return;
    const speaker = (player.entities.get(from) ?? player.observer)?.data;
    const name = Object.assign(document.createElement("b"), { textContent: `${speaker?.name}: ` });
    name.style.color = colourOf(speaker);
    addLine(name, shorten(data.say, 200));
    showBubble(from, shorten(data.say, 40), 5000);
  },
  // The client has gone back to where the player really is.
  onRefusal: () => (goal = undefined),
  onRedirect: () => (goal = undefined),
  onConnection(connected) {
    isConnected = connected;
    tell(connected ? HELP : "Connecting again…");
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

/** The nearest that is about within reach. The logic has the last word on that. */
function nearest() {
  const distance = ({ x, y }) => Math.hypot(x - player.position.x, y - player.position.y);
  const near = Array.from(player.entities.values()).filter((it) => distance(it) <= REACH);
  return near.sort((a, b) => distance(a) - distance(b))[0];
}

function act() {
  const target = player.position && nearest();
  if (target) player.input({ target: target.id });
  else addNote("Nothing is within reach.");
}

const keys = new Set();
addEventListener("keydown", (event) => {
  if (event.target instanceof HTMLInputElement) return void (event.key === "Escape" && event.target.blur());
  if (event.key === "Enter") $("#say input").focus();
  else if (event.key === " ") act();
  else if (event.key.startsWith("Arrow")) keys.add(event.key);
  else return;
  event.preventDefault();
});
addEventListener("keyup", (event) => keys.delete(event.key));
onblur = () => keys.clear();
canvas.onpointerdown = ({ offsetX, offsetY }) => {
  const [me, scale] = [player.position, canvas.width / canvas.clientWidth];
  if (me)
    goal = { x: me.x + offsetX * scale - canvas.width / 2, y: me.y + offsetY * scale - canvas.height / 2 };
};

/** The server refuses a move that touches a wall. Keeping the whole body clear of them spares it that. */
function isFree(x, y) {
  const { rows } = PLACES[player.observer.data.place];
  const isOpen = (dx, dy) => rows[Math.floor((y + dy) / TILE)]?.[Math.floor((x + dx) / TILE)] === ".";
  return [-10, 10].every((dx) => isOpen(dx, -10) && isOpen(dx, 10));
}

function walk(seconds) {
  const me = player.position;
  const along = (less, more) => SIDE * (keys.has(more) - keys.has(less));
  if (keys.size) goal = undefined;
  const dx = goal ? goal.x - me.x : along("ArrowLeft", "ArrowRight");
  const dy = goal ? goal.y - me.y : along("ArrowUp", "ArrowDown");
  const share = Math.min(1, (SPEED * seconds) / Math.hypot(dx, dy));
  if (share === 1) goal = undefined;
  if (!dx && !dy) return;
  // Each axis is tried by itself, so that the player slides along a wall.
  const x = isFree(me.x + dx * share, me.y) ? me.x + dx * share : me.x;
  const y = isFree(x, me.y + dy * share) ? me.y + dy * share : me.y;
  if (x !== me.x || y !== me.y) player.move({ x, y });
}

let last = performance.now();
requestAnimationFrame(function frame(now) {
  const seconds = Math.min(0.05, Math.max(0, now - last) / 1000);
  last = now;
  if (player.observer) {
    if (isConnected) walk(seconds);
    draw(canvas, player, bubbles, nearest());
  }
  requestAnimationFrame(frame);
});
