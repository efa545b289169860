"""The scenes of tests/digests, whose Rust prints the lines that this must print."""

from itertools import count

import numpy as np

import aoi_engine as aoi

ENTITIES, SIDE, TICKS = 400, 300, 24
IDS = np.arange(ENTITIES)

SHAPES = {
    "rect": aoi.rect(60, 40, dx=5, dy=-2, band=3),
    "circle": aoi.circle(30, band=3),
    "cone": aoi.cone(45, 100, band=3, band_angle=10),
    "cells": aoi.cells(20, band=3),
    "sphere": aoi.sphere(30, band=3),
    "polygon": aoi.polygon([(50, 0), (-30, 40), (-10, 0), (-30, -40)], band=3),
}


def rules_for(view):
    return {
        "plain": {},
        "bodies": {"radius": IDS % 4},
        "height": {"view": {**view, "height": None if view["shape"] == "sphere" else 2}, "z": IDS % 9},
        "walls": {"view": {**view, "line_of_sight": True}},
        "layers": {"layers": 1 << IDS % 2, "rules": aoi.Rules(layers=1 + IDS % 3)},
        "stealth": {"stealth": IDS % 3, "rules": aoi.Rules(detects=IDS % 4)},
        "landmarks": {"seen_from": np.where(IDS % 50 == 0, 80, None), "global_": IDS == 7},
        "pets": {"owner": np.where(IDS % 2 == 1, IDS - 1, None), "rules": aoi.Rules(diffs=IDS % 4 != 1)},
        "parties": {"group": IDS // 3, "rules": aoi.Rules(group_sight=True)},
        "cap": {"priority": IDS % 5 - 2, "rules": aoi.Rules(max_visible=6, max_enters=3, linger=2)},
        "tiers": {"rules": aoi.Rules(tiers=[{"beyond": 15, "every": 3}], max_updates=5)},
        "families": {"parent": np.where(IDS % 3 > 0, IDS - 1, None)},
        "loot": {"seen_within": np.where(IDS % 2 == 0, 12, None)},
        "dwell": {"rules": aoi.Rules(dwell=2)},
        "zones": {"group": IDS // 3, "rules": aoi.Rules(sensor=IDS % 2 == 0)},
        "peek": {"view": {**view, "line_of_sight": True, "peek": 1}, "radius": IDS % 3},
        "detection": {"stealth": IDS % 2, "rules": aoi.Rules(detects_within=9)},
        "periods": {"update_every": 1 + IDS % 4},
    }


def mix(values):
    values = values.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    values = (values ^ values >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    return values ^ values >> np.uint64(31)


def walk():
    """The facings, and the places before each tick. They are the same in every scene."""
    draws, counter = mix(np.arange(40_000)).tolist(), count(1)

    def below(end):
        return draws[next(counter)] % end

    start = np.array([[below(SIDE), below(SIDE), below(360)] for _ in IDS], np.float32)
    frames = [start[:, :2]]
    for tick in range(TICKS):
        xy = frames[-1].copy()
        for place in xy[: 5 if tick % 4 == 3 else ENTITIES]:
            jumps = below(100) == 0
            place[:] = [below(SIDE) if jumps else at + below(4096) / 1024 - 2 for at in place]
        frames.append(xy)
    return start[:, 2], frames


def play(fields, facings, frames):
    keys = {"enters": [], "leaves": [], "updates": [], "answers": []}
    world = aoi.World()
    rows, columns = np.indices((60, 60))
    world.set_walls((columns * 7 + rows * 13) % 17 == 0, tile=5)
    world.insert(IDS, frames[0], facing=facings, **fields)
    for tick, xy in enumerate(frames[:-1]):
        events = world.tick()
        for kind, observers, targets in [
            ("enters", *events.enter.T),
            ("leaves", *events.leave.T),
            ("updates", *world.updates().T),
            ("answers", world.watchers(tick), tick),
            ("answers", 0, world.in_circle(*xy[0], 50)),
            ("answers", world.point_watchers(*xy[1]), 0),
        ]:
            keys[kind].append(tick << 40 | observers << 20 | targets)
        movers = 5 if tick % 4 == 3 else ENTITIES
        world.move(IDS[:movers], frames[tick + 1][:movers])
    return {kind: np.concatenate(parts) for kind, parts in keys.items()}


if __name__ == "__main__":
    facings, frames = walk()
    for shape, view in SHAPES.items():
        for rule, fields in rules_for(view).items():
            for kind, keys in play({"view": view, **fields}, facings, frames).items():
                print(f"{shape} with {rule}: {len(keys)} {kind}, digest {mix(keys).sum():x}")
