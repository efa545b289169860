// Draws what one observer of an aoi-server sees. Options: ?server=, ?world=, ?id=, ?ticket=, ?scale=.
// After `cargo xtask js`, run these, and open http://localhost:8000/example/
//   cargo run --release -p aoi-server -- crowd --allow-origin http://localhost:8000
//   python3 -m http.server --bind 127.0.0.1 --directory bindings/js

import { follow, ViewPool } from "../dist/index.js";

const defaults = { server: "http://localhost:7070", world: "crowd", id: "5001", scale: "10" };
const { server, world, id, ticket, scale } = {
  ...defaults,
  ...Object.fromEntries(new URLSearchParams(location.search)),
};
const [status, canvas] = [document.querySelector("#status"), document.querySelector("canvas")];
const context = canvas.getContext("2d");

const shown = new Set();
const place = (sprite, { x, y }) => Object.assign(sprite, { x, y });
const pool = new ViewPool({
  make: (tag) => ({ colour: `hsl(${130 + 47 * tag} 60% 58%)` }),
  activate: (sprite, entity) => shown.add(place(sprite, entity)),
  update: place,
  park: (sprite) => shown.delete(sprite),
});

function draw(tick, observer = { x: 0, y: 0 }) {
  status.textContent = `Tick ${tick}: ${id} sees ${shown.size}`;
  context.clearRect(0, 0, canvas.width, canvas.height);
  for (const { x, y, colour, size = 4 } of [...shown, { ...observer, colour: "#fff", size: 7 }]) {
    context.fillStyle = colour;
    context.beginPath();
    context.arc(
      canvas.width / 2 + (x - observer.x) * scale,
      canvas.height / 2 + (y - observer.y) * scale,
      size,
      0,
      2 * Math.PI,
    );
    context.fill();
  }
}

const path = ["v1", "worlds", world, "entities", id, "stream"].map(encodeURIComponent).join("/");
const onConnection = (connected) => (status.textContent = connected ? "Connected" : "Reconnecting…");
follow(`${server}/${path}${ticket ? `?ticket=${encodeURIComponent(ticket)}` : ""}`, pool, {
  onTick: draw,
  onConnection,
}).done.then(
  () => (status.textContent = `${id} no longer exists`),
  (error) => (status.textContent = error.message),
);
