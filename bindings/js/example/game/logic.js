// The game's rules. A page only says what its player tries to do, and this decides what comes of it.

import { connect } from "../../dist/logic.js"; // In your own project: "aoi-engine/logic".
import { HEALTH, PLACES, REACH, SIGHT, SPEED, TICK_HZ, TILE } from "./rules.js";

const DAMAGE = 25;
const TICKS_BETWEEN_ACTIONS = TICK_HZ / 4;
/** A player can save up a second's walking, since a network bunches messages up. */
const GRANT = { may: ["move", "emit", "input"], max_speed: (1.2 * SPEED) / TICK_HZ, max_step: SPEED };

const isNear = (a, b) => Math.hypot(a.x - b.x, a.y - b.y) <= REACH;
const verdict = (id, text) => ({ to: [id], data: { verdict: text } });
const addToBag = ({ id, private: bag }, item, count) => ({
  id,
  private_patch: { [item]: bag[item] + count },
});

/** One world, with its logic. */
class Place {
  /** By player, the tick of its last action. */
  #acted = new Map();

  constructor(name, game, server, options) {
    Object.assign(this, { name, game, ...PLACES[name] });
    this.world = connect(`${server}/v1/worlds/${name}`, {
      ...options,
      onInput: (input, tick) => this.#judge(input, tick),
      onDisconnect: (id) => this.#acted.delete(id),
      onMissedInputs: (id) =>
        id && this.world.write({ emit: [verdict(id, "Your last action may have been lost.")] }),
    });
  }

  async build() {
    await this.world.call("PUT", "/walls", { tile: TILE, rows: this.rows });
    const thing = ([name, [x, y]]) => ({ id: name, x, y, tag: 1, data: { name } });
    await this.world.write({ upsert: Object.entries(this.things).map(thing) });
  }

  /** Adds a player, and gives the URL of its socket. */
  async welcome({ id, data, private: bag }, [x, y]) {
    const view = { shape: "circle", radius: SIGHT, band: 15 };
    // Its open socket keeps it here, so it goes ten seconds after its tab does.
    const player = {
      id,
      x,
      y,
      view,
      data: { ...data, place: this.name },
      private: bag,
      ttl_ticks: 10 * TICK_HZ,
    };
    await this.world.write({ upsert: [player] });
    return this.world.joinUrl(id, GRANT);
  }

  /** Any player can send any JSON, as often as the server lets it. */
  async #judge({ from, data }, tick) {
    if (typeof data?.target !== "string" || tick < this.#acted.get(from) + TICKS_BETWEEN_ACTIONS) return;
    this.#acted.set(from, tick);
    const [actor, target] = await Promise.all([from, data.target].map((id) => this.world.entity(id)));
    if (!actor || !target || target.id === from) return;
    if (!isNear(actor, target)) return this.world.write({ emit: [verdict(from, "That is too far away.")] });
    await (target.tag ? this.#use(actor, target) : this.#strike(actor, target));
  }

  #strike(actor, target) {
    const hp = target.data.hp - DAMAGE;
    const hit = { from: target.id, data: { hit: DAMAGE } };
    if (hp > 0) return this.world.write({ update: [{ id: target.id, data_patch: { hp } }], emit: [hit] });
    const [[x, y], loot] = [this.start, target.private.coins];
    return this.world.write({
      update: [
        { ...addToBag(target, "coins", -loot), x, y, data_patch: { hp: HEALTH } },
        addToBag(actor, "coins", loot),
      ],
      emit: [
        verdict(target.id, `${actor.data.name} knocked you out, and took your coins.`),
        verdict(actor.id, `You knocked ${target.data.name} out, and took ${loot} in coins.`),
      ],
    });
  }

  async #use(actor, thing) {
    const outcome = (text, ...update) => this.world.write({ update, emit: [verdict(actor.id, text)] });
    if (thing.id === "Well")
      return outcome("You drink, and are well.", { id: actor.id, data_patch: { hp: HEALTH } });
    if (thing.id === "Orchard") return outcome("You pick an apple.", addToBag(actor, "apples", 1));
    if (thing.id === "Chest") return outcome("You find a coin.", addToBag(actor, "coins", 1));
    if (thing.id !== "Door") return outcome("Nobody is at home.");
    const next = this.game.places.find((place) => place !== this);
    const [x, y] = next.things.Door;
    await this.world.dismiss(actor.id, await next.welcome(actor, [x, y + 0.8 * REACH]));
    await this.world.write({ remove: [actor.id] });
  }
}

export class Game {
  /** `options` are those of `connect`. */
  static async start(server, options) {
    const game = new Game();
    const settings = { ids: "string", tick_hz: TICK_HZ, precision: 1 / 32, solid_walls: true };
    for (const name of Object.keys(PLACES)) {
      const headers = { authorization: `Bearer ${options.token}` };
      const request = { method: "PUT", headers, body: JSON.stringify(settings) };
      const response = await fetch(`${server}/v1/worlds/${name}`, request);
      if (!response.ok) throw new Error(await response.text());
    }
    game.places = Object.keys(PLACES).map((name) => new Place(name, game, server, options));
    await Promise.all(game.places.map((place) => place.build()));
    return game;
  }

  /** Gives the URL of a player's socket, in whichever world it is. */
  async admit(id, name, hue) {
    for (const { world } of this.places) {
      if (!(await world.entity(id))) continue;
      await world.write({ update: [{ id, data_patch: { name } }] });
      return world.joinUrl(id, GRANT);
    }
    const [village] = this.places;
    const spot = village.start.map((at, axis) => at + 25 * Math.cos(hue + (axis * Math.PI) / 2));
    return village.welcome({ id, data: { name, hue, hp: HEALTH }, private: { coins: 3, apples: 0 } }, spot);
  }
}
