"""A thief sneaks past two guards, over the HTTP API and with only the standard library.

It shows walls, cones, ticks that are safe to retry, the reason for a sighting, one guard's event
stream, and a refused request. Start `cargo run --release -p aoi-server`, and then run:

    python3 aoi-server/examples/patrol.py [URL]

URL is http://127.0.0.1:7070 by default. If the server has a token, put it in AOI_TOKEN.
"""

import json
import os
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPResponse
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

Json = dict[str, Any]

SERVER = sys.argv[1].rstrip("/") if len(sys.argv) > 1 else "http://127.0.0.1:7070"
TOKEN = os.environ.get("AOI_TOKEN")
# A PUT keeps a world that exists, so a name of our own leaves other people's worlds alone.
WORLD = f"{SERVER}/v1/worlds/patrol-{uuid.uuid4()}"

# Tiles have side 1, and the first row has the least y.
WALLS = [
    "....................",  # The guards stand here, and face the corridor.
    "....................",
    "....................",
    ".....@..............",  # A pillar, in front of Ada.
    "....................",
    "....................",  # The corridor.
]
CONE = {"shape": "cone", "radius": 8, "angle": 80, "band_angle": 5, "line_of_sight": True}
GUARDS = [
    {"id": "Ada", "x": 5.5, "y": 0.5, "facing": 90, "view": CONE},
    {"id": "Bram", "x": 13.5, "y": 0.5, "facing": 90, "view": CONE},
]


def send(method: str, path: str, body: Json | None = None) -> HTTPResponse:
    headers = {"Content-Type": "application/json"}
    if TOKEN:
        headers["Authorization"] = f"Bearer {TOKEN}"
    data = None if body is None else json.dumps(body).encode()
    return urlopen(Request(WORLD + path, data, headers, method=method), timeout=10)


def call(method: str, path: str, body: Json | None = None) -> Json:
    with send(method, path, body) as response:
        return json.loads(response.read() or "{}")


def tick(number: int, upsert: list[Json]) -> Json:
    """Runs a tick. It names its number, so sending it again cannot run it twice."""
    body = {"tick": number, "upsert": upsert}
    try:
        return call("POST", "/tick", body)
    except OSError as error:
        if isinstance(error, HTTPError) and error.code != 503:
            raise  # A refusal would only come again.
        time.sleep(1)  # The request or its reply was lost, or a cluster needs a moment.
        return call("POST", "/tick", body)


def follow(stream: HTTPResponse) -> list[int]:
    """Reads a guard's events to their end, and gives the ticks of its enters and leaves."""
    ticks, event = [], ""
    with stream:
        for line in stream:
            field, _, value = line.decode().rstrip().partition(": ")
            if field == "event":
                event = value
            elif field == "data" and event == "diff":
                diff = json.loads(value)
                if diff["enter"] or diff["leave"]:  # The others only say where the thief moved.
                    ticks.append(diff["tick"])
    assert event == "closed", "deleting a world closes its streams"
    return ticks


def sneak() -> list[tuple[int, str, str]]:
    """Walks the thief down the corridor, and gives the tick, guard and rule of each change."""
    sightings = []
    for x in range(21):
        number, step = x + 2, [{"id": "thief", "x": x + 0.5, "y": 5.5}]
        reply = tick(number, step)
        assert tick(number, step) == reply, "a repeated tick gets the same reply"
        for diff in reply["diffs"]:
            # This answers as of the last tick, so ask before running the next.
            guard = diff["observer"]
            why = call("GET", f"/entities/{guard}/sees/thief")
            verb = "spots" if "thief" in diff["enter"] else "loses"
            print(f"tick {number:2}: {guard} {verb} the thief: {why['reason']}")
            sightings.append((number, guard, why["rule"]))
    return sightings


def show_refusal() -> None:
    """A batch with one bad item is refused whole, and the error names the item."""
    blind = {"id": "Cleo", "x": 0, "y": 0, "view": {**CONE, "radius": -1}}
    try:
        call("POST", "/batch", {"remove": ["Ada"], "upsert": [blind]})
    except HTTPError as error:
        print(f"refused with {error.code}: {json.load(error)['detail']}")
        assert error.code == 422
    else:
        raise AssertionError("a negative radius was accepted")
    assert call("GET", "/entities/Ada")["id"] == "Ada", "the removal was refused too"


def main() -> None:
    call("PUT", "", {"ids": "string"})
    with ThreadPoolExecutor() as background:
        try:
            call("PUT", "/walls", {"rows": WALLS})
            tick(1, GUARDS)
            # Open the stream before the thief sets out, so that it misses nothing.
            streamed = background.submit(follow, send("GET", "/entities/Ada/stream"))
            sightings = sneak()
            show_refusal()
        finally:
            call("DELETE", "")

    print(f"Ada's stream told of the thief coming or going at ticks {streamed.result()}")
    assert streamed.result() == [number for number, guard, _ in sightings if guard == "Ada"]
    ada, bram = ([rule for _, guard, rule in sightings if guard == it["id"]] for it in GUARDS)
    assert ada == ["in_view", "wall", "in_view", "out_of_angle"]
    assert bram == ["in_view", "out_of_angle"]


if __name__ == "__main__":
    main()
