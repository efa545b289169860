// What the page draws.

import { HEALTH, PLACES, SIDE, SIGHT, TILE } from "./rules.js";

export const colourOf = ({ hue } = {}) => (hue === undefined ? "#b9a77c" : `hsl(${hue} 75% 68%)`);

function drawGround(pen, me, { rows, ground }) {
  pen.fillStyle = ground;
  pen.beginPath();
  pen.arc(me.x, me.y, SIGHT, 0, 2 * Math.PI);
  pen.fill();
  pen.fillStyle = "#ffffff14";
  for (let at = 0; at <= SIDE; at += TILE) {
    pen.fillRect(at, 0, 1, SIDE);
    pen.fillRect(0, at, SIDE, 1);
  }
  pen.fillStyle = "#4d5560";
  rows.forEach((tiles, row) => {
    for (const { index } of tiles.matchAll("@")) pen.fillRect(index * TILE, row * TILE, TILE, TILE);
  });
}

function drawEntity(pen, { x, y }, { tag, data }, isTarget) {
  pen.fillStyle = colourOf(data);
  pen.beginPath();
  if (tag) pen.rect(x - 12, y - 12, 24, 24);
  else pen.arc(x, y, 9, 0, 2 * Math.PI);
  pen.fill();
  pen.fillText(data.name, x, y + 28);
  pen.strokeStyle = "#e4e9e6";
  if (isTarget) pen.strokeRect(x - 15, y - 15, 30, 30);
  if (data.hp < HEALTH) {
    pen.fillStyle = "#5b2020";
    pen.fillRect(x - 15, y - 21, 30, 4);
    pen.fillStyle = "#ff6b5e";
    pen.fillRect(x - 15, y - 21, (30 * data.hp) / HEALTH, 4);
  }
}

function drawBubble(pen, { x, y }, bubble) {
  if (!bubble || performance.now() > bubble.until) return;
  const width = pen.measureText(bubble.text).width + 14;
  pen.fillStyle = "#e4e9e6";
  pen.beginPath();
  pen.roundRect(x - width / 2, y - 48, width, 24, 8);
  pen.fill();
  pen.fillStyle = "#11161a";
  pen.fillText(bubble.text, x, y - 31);
}

/** The player is drawn where it predicts itself to be, and the others between their last two places. */
export function draw(canvas, player, bubbles, target) {
  const [pen, me] = [canvas.getContext("2d"), player.position];
  pen.reset();
  pen.translate(canvas.width / 2 - me.x, canvas.height / 2 - me.y);
  drawGround(pen, me, PLACES[player.observer.data.place]);
  pen.font = "14px system-ui, sans-serif";
  pen.textAlign = "center";
  const all = Array.from(player.entities.values(), (entity) => [player.smooth(entity.id), entity]);
  all.push([me, player.observer]);
  for (const [at, entity] of all) drawEntity(pen, at, entity, entity === target);
  for (const [at, { id }] of all) drawBubble(pen, at, bubbles.get(id));
}
