// A room of 500 sheep, and a client that walks through the flock. It stops by itself.

import { Room, Server } from "@colyseus/core";
import { schema, t } from "@colyseus/schema";
import { Client } from "@colyseus/sdk";
import { WebSocketTransport } from "@colyseus/ws-transport";
import { init } from "aoi-engine";
import { Interest } from "aoi-engine/colyseus";

const Unit = schema({ x: t.float32(), y: t.float32() }, "Unit");
const State = schema({ units: t.map(Unit).view() }, "State");

class Meadow extends Room {
  state = new State();
  interest = new Interest();

  onCreate() {
    for (let n = 0; n < 500; n++) {
      const sheep = new Unit({ x: 20 * (n % 50), y: 20 * Math.floor(n / 50) });
      this.state.units.set(`sheep ${n}`, sheep);
      this.interest.add(sheep);
    }
    this.onMessage("walk", (client) => (this.state.units.get(client.sessionId).x += 150));
  }

  onJoin(client) {
    const player = new Unit({ x: 0, y: 90 });
    this.state.units.set(client.sessionId, player);
    this.interest.add(player, { view: { shape: "circle", radius: 60, band: 10 } });
    this.interest.watch(client, player);
  }

  onLeave(client) {
    this.interest.remove(this.state.units.get(client.sessionId));
    this.state.units.delete(client.sessionId);
  }

  onBeforePatch() {
    this.interest.tick();
  }

  onDispose() {
    this.interest.world.free();
  }
}

await init();
const server = new Server({ transport: new WebSocketTransport(), greet: false });
server.define("meadow", Meadow);
await server.listen(0, "127.0.0.1");

const room = await new Client(`ws://127.0.0.1:${server.transport.server.address().port}`).joinOrCreate(
  "meadow",
);
for (let x = 150; x <= 1200; x += 150) {
  room.send("walk");
  while (room.state.units?.get(room.sessionId)?.x !== x)
    await new Promise((done) => room.onStateChange.once(done));
  console.log(`At x = ${x} the client has ${room.state.units.size - 1} of 500 sheep.`);
}
await room.leave();
await server.gracefullyShutdown();
