using System;
using AoiEngine;

/// <summary>The scenes of tests/digests, whose Rust prints the lines that this must print.</summary>
internal static class Scenes
{
    private const int Entities = 400, Side = 300, Ticks = 24;

    private static readonly (string, View)[] Shapes =
    {
        ("rect", View.Rect(60, 40, band: 3, dx: 5, dy: -2)),
        ("circle", View.Circle(30, band: 3)),
        ("cone", View.Cone(45, 100, band: 3, bandAngle: 10)),
        ("cells", View.Cells(20, band: 3)),
        ("sphere", View.Sphere(30, band: 3)),
        ("polygon", View.Polygon(new float[] { 50, 0, -30, 40, -10, 0, -30, -40 }, band: 3)),
    };

    private delegate void Rule(uint id, ref Entity it);

    private static readonly (string, Rule)[] AllRules =
    {
        ("plain", (uint id, ref Entity it) => { }),
        ("bodies", (uint id, ref Entity it) => it.Radius = id % 4),
        ("height", (uint id, ref Entity it) => (it.View, it.Z) = (it.View.Value.WithHeight(it.View.Value.Shape == Shape.Sphere ? (float?)null : 2), id % 9)),
        ("walls", (uint id, ref Entity it) => it.View = it.View.Value.WithLineOfSight()),
        ("layers", (uint id, ref Entity it) => (it.Layers, it.Rules) = (1 + id % 2, new Rules { Layers = 1 + id % 3 })),
        ("stealth", (uint id, ref Entity it) => (it.Stealth, it.Rules) = (id % 3, new Rules { Detects = id % 4 })),
        ("landmarks", (uint id, ref Entity it) => (it.SeenFrom, it.Global) = (id % 50 == 0 ? 80 : (float?)null, id == 7)),
        ("pets", (uint id, ref Entity it) => (it.Owner, it.Rules) = (id % 2 == 1 ? id - 1 : (ulong?)null, new Rules { Diffs = id % 4 != 1 })),
        ("parties", (uint id, ref Entity it) => (it.Group, it.Rules) = (id / 3, new Rules { GroupSight = true })),
        ("cap", (uint id, ref Entity it) => (it.Priority, it.Rules) = ((int)id % 5 - 2, new Rules { MaxVisible = 6, MaxEnters = 3, Linger = 2 })),
        ("tiers", (uint id, ref Entity it) => it.Rules = new Rules { Tiers = { new Tier(15, 3) }, MaxUpdates = 5 }),
        ("families", (uint id, ref Entity it) => it.Parent = id % 3 > 0 ? id - 1 : (ulong?)null),
        ("loot", (uint id, ref Entity it) => it.SeenWithin = id % 2 == 0 ? 12 : (float?)null),
        ("dwell", (uint id, ref Entity it) => it.Rules = new Rules { Dwell = 2 }),
        ("zones", (uint id, ref Entity it) => (it.Group, it.Rules) = (id / 3, new Rules { Sensor = id % 2 == 0 })),
        ("peek", (uint id, ref Entity it) => (it.View, it.Radius) = (it.View.Value.WithLineOfSight().WithPeek(1), id % 3)),
        ("detection", (uint id, ref Entity it) => (it.Stealth, it.Rules) = (id % 2, new Rules { DetectsWithin = 9 })),
        ("periods", (uint id, ref Entity it) => it.UpdateEvery = (ushort)(1 + id % 4)),
    };

    public static void PlayAll()
    {
        foreach (var (shape, view) in Shapes)
            foreach (var (name, rule) in AllRules)
                foreach (var digest in Play(view, rule))
                    Console.WriteLine($"{shape} with {name}: {digest}");
    }

    private static Digest[] Play(View view, Rule rule)
    {
        Digest enters = new Digest("enters"), leaves = new Digest("leaves"), updates = new Digest("updates"), answers = new Digest("answers");
        ulong draws = 0;
        float Below(uint end) => Mix(++draws) % end;
        using (var world = new World())
        {
            var tiles = new byte[60 * 60];
            for (int at = 0; at < tiles.Length; at++) tiles[at] = (byte)((at % 60 * 7 + at / 60 * 13) % 17 == 0 ? 1 : 0);
            world.SetWalls(tiles, 60, 60, tile: 5);

            var (entities, ids, xy) = (new Entity[Entities], new ulong[Entities], new float[2 * Entities]);
            for (uint id = 0; id < Entities; id++)
            {
                (ids[id], xy[2 * id], xy[2 * id + 1]) = (id, Below(Side), Below(Side));
                entities[id] = new Entity(id, xy[2 * id], xy[2 * id + 1]) { Facing = Below(360), View = view };
                rule(id, ref entities[id]);
            }
            world.Insert(entities);

            for (uint tick = 0; tick < Ticks; tick++)
            {
                foreach (var it in world.Tick()) (it.Kind == EventKind.Enter ? enters : leaves).Add(tick, it.Observer, it.Target);
                var all = world.Updates();
                foreach (var due in all.Observers)
                    foreach (int index in all.IndicesOf(due)) updates.Add(tick, due.Observer, all.Changed[index].Id);
                foreach (var it in world.Watchers(tick)) answers.Add(tick, it.Id, tick);
                foreach (var it in world.InCircle(xy[0], xy[1], 50)) answers.Add(tick, 0, it.Id);
                foreach (var it in world.PointWatchers(xy[2], xy[3])) answers.Add(tick, it.Id, 0);

                int movers = tick % 4 == 3 ? 5 : Entities;
                for (int id = 0; id < movers; id++)
                {
                    bool jumps = Below(100) == 0;
                    for (int at = 2 * id; at < 2 * id + 2; at++) xy[at] = jumps ? Below(Side) : xy[at] + Below(4096) / 1024 - 2;
                }
                world.Move(ids.AsSpan(0, movers), xy.AsSpan(0, 2 * movers));
            }
        }
        return new[] { enters, leaves, updates, answers };
    }

    private static ulong Mix(ulong value)
    {
        value *= 0x9e3779b97f4a7c15;
        value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
        return value ^ value >> 31;
    }

    private sealed class Digest
    {
        private readonly string kind;
        private ulong count, sum;

        public Digest(string kind) { this.kind = kind; }

        public void Add(ulong tick, ulong observer, ulong target)
        {
            count++;
            sum += Mix(tick << 40 | observer << 20 | target);
        }

        public override string ToString() => $"{count} {kind}, digest {sum:x}";
    }
}
