// The room that `cargo xtask bench players` compares the server with. It reads its entities from the file that
// its argument names, and replaces them there with the paths at which the players and the game connect.

import { readFileSync, writeFileSync } from "node:fs";

import { matchMaker, Room, Server } from "@colyseus/core";
import { Encoder, schema, t } from "@colyseus/schema";
import { WebSocketTransport } from "@colyseus/ws-transport";
import { init } from "aoi-engine";
import { Interest } from "aoi-engine/colyseus";

const [, , file] = process.argv;
const { entities, precision, period_ms } = JSON.parse(readFileSync(file, "utf8"));
/** The first bytes of aoi-server's binary moves serve as the types of these messages. */
const [GAME_MOVES, OWN_MOVE] = [1, 8];

// One field for both axes is the least that a schema sends. Each wraps around at 16 bits, which is wider than a view.
const Unit = schema({ place: t.uint32(), name: t.string(), hp: t.uint8() }, "Unit");
const State = schema({ units: t.map(Unit).view() }, "State");
Encoder.BUFFER_SIZE = 1 << 24;

function move(unit, bytes, at) {
  unit.x = bytes.readFloatLE(at);
  unit.y = bytes.readFloatLE(at + 4);
  unit.place = ((Math.round(unit.x / precision) << 16) | (Math.round(unit.y / precision) & 0xffff)) >>> 0;
}

class Walkers extends Room {
  state = new State();
  patchRate = period_ms;
  seatReservationTimeout = 600;
  // Our own adapter is faster than any grid that `cargo xtask bench colyseus` has.
  interest = new Interest();
  units = new Map();

  onCreate() {
    for (const { id, x, y, view, data } of entities) {
      const unit = Object.assign(new Unit({ place: 0, ...data }), { x, y });
      this.units.set(id, unit);
      this.state.units.set(String(id), unit);
      this.interest.add(unit, view ? { view } : {});
    }
    this.onMessageBytes(OWN_MOVE, (client, bytes) => move(client.userData, bytes, 1));
    this.onMessageBytes(GAME_MOVES, (_, bytes) => {
      for (let at = 8; at < bytes.length; at += 16)
        move(this.units.get(bytes.readUInt32LE(at) + 2 ** 32 * bytes.readUInt32LE(at + 4)), bytes, at + 8);
    });
  }

  onJoin(client, { id }) {
    client.userData = this.units.get(id);
    if (client.userData) this.interest.watch(client, client.userData);
  }

  onBeforePatch() {
    this.interest.tick();
  }
}

await init();
const transport = new WebSocketTransport({ pingInterval: 0, maxPayload: 1 << 24 });
const server = new Server({ transport, greet: false });
server.define("walkers", Walkers);
await server.listen(0, "127.0.0.1");

const [room, paths] = [await matchMaker.createRoom("walkers", {}), []];
for (const { id } of [...entities.filter(({ view }) => view), {}]) {
  const { sessionId } = await matchMaker.reserveSeatFor(room, { id });
  paths.push(`/${room.processId}/${room.roomId}?sessionId=${sessionId}`);
}
writeFileSync(file, JSON.stringify(paths));
console.log(`listening on http://127.0.0.1:${transport.server.address().port}`);
