"""A whole step, from an array of positions to arrays of enters and leaves, beside scipy's cKDTree with numpy."""

import time

import numpy as np
from scipy.spatial import cKDTree

from aoi_engine import World, circle

RADIUS, BAND = 10, 1
# An agent sees about this many others.
NEIGHBOURS = 20


class Ours:
    def __init__(self, xy):
        self.ids = np.arange(len(xy))
        self.world = World(circle(RADIUS, band=BAND))
        self.world.insert(self.ids, xy)

    def step(self, xy):
        self.world.move(self.ids, xy)
        tick = self.world.tick()
        return tick.enter, tick.leave


class Tree:
    """Sight is mutual, so it handles and reports each pair only once. Pairs are sorted integers, and never objects."""

    def __init__(self, leafsize):
        self.leafsize, self.seen = leafsize, np.empty(0, np.int64)

    def step(self, xy):
        tree = cKDTree(xy, self.leafsize, balanced_tree=False, compact_nodes=False)
        pairs = tree.query_pairs(RADIUS + BAND, output_type="ndarray")
        # The lowest bit tells this step's pairs from the last's, so that one sort puts each pair's two side by side.
        keys = np.concatenate([self.seen, pairs[:, 0] << 32 | pairs[:, 1] << 1 | 1])
        keys.sort()
        twins = keys[1:] - keys[:-1] == 1
        twins &= (keys[1:] & 1).astype(bool)
        is_single = np.ones(len(keys), bool)
        is_single[1:] = ~twins
        is_single[:-1] &= ~twins
        singles = keys[is_single]
        is_new = (singles & 1).astype(bool)
        new = singles[is_new]
        # Only those that were not seen before need their distance measured.
        apart = xy.take(new >> 32, axis=0) - xy.take((new & 0xFFFFFFFF) >> 1, axis=0)
        enter = new[np.einsum("ij,ij->i", apart, apart) <= RADIUS**2] - 1
        leave = singles[~is_new]
        self.seen = np.concatenate([keys[:-1][twins], enter])
        return [np.column_stack([it >> 32, (it & 0xFFFFFFFF) >> 1]) for it in (enter, leave)]


def digest(pairs):
    return int(((pairs[:, 0] + 1) * (pairs[:, 1] + 1) % 1009).sum())


def run(agents, steps):
    rng, side = np.random.default_rng(agents), (agents * np.pi * RADIUS**2 / NEIGHBOURS) ** 0.5
    # All are sixteenths, so that both sides measure distances exactly.
    xy, velocity = rng.integers(16 * side, size=(agents, 2)) / 16, rng.integers(-8, 9, size=(agents, 2)) / 16
    engines = [Ours(xy), Tree(8), Tree(16), Tree(32)]
    seconds = np.zeros(len(engines))
    for step in range(-steps // 4, steps):
        velocity[(xy + velocity < 0) | (xy + velocity >= side)] *= -1
        xy += velocity
        digests = []
        for index, engine in enumerate(engines):
            start = time.perf_counter()
            events = engine.step(xy)
            seconds[index] += (time.perf_counter() - start) * (step >= 0)
            digests.append([digest(pairs) * (2 if index else 1) for pairs in events])
        assert all(it == digests[0] for it in digests), "the events differ"
    ours, tree = seconds[0] * 1e3 / steps, seconds[1:].min() * 1e3 / steps
    print(f"{agents:7,} agents: {ours:8.3f} ms a step, cKDTree {tree:8.3f} ms: {tree / ours:.1f}x")


if __name__ == "__main__":
    run(200, 4000)
    run(10_000, 200)
    run(200_000, 20)
