"""The README's example, through a client that was generated from the OpenAPI document."""

import json
import sys

import httpx
from aoi_client import Client
from aoi_client.api.ticks import tick
from aoi_client.api.worlds import put_world
from aoi_client.models import Batch, Entity, Settings, Shape, SnapshotEvent, Tick, View


def main(url: str) -> None:
    client = Client(base_url=url, httpx_args={"trust_env": False})
    assert put_world.sync_detailed("readme", client=client, body=Settings()).status_code == 201
    view = View(shape=Shape.CIRCLE, radius=10, band=2)
    batch = Batch(upsert=[Entity(id=1, x=0, y=0, view=view), Entity(id=2, x=6, y=8)])
    reply = tick.sync("readme", client=client, body=batch)
    assert isinstance(reply, Tick)
    diff = {"observer": 1, "leave": [], "gone": [], "enter": [2]}
    assert reply.to_dict() == {"tick": 1, "diffs": [diff]}
    assert tick.sync_detailed("readme", client=client).status_code == 200

    with httpx.stream("GET", f"{url}/v1/worlds/readme/entities/1/stream", trust_env=False) as events:
        data = next(line for line in events.iter_lines() if line.startswith("data: "))
    snapshot = SnapshotEvent.from_dict(json.loads(data.removeprefix("data: ")))
    assert [(entry.id, entry.x) for entry in snapshot.entities] == [(2, 6)]


if __name__ == "__main__":
    main(sys.argv[1])
