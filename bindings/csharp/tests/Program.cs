using System;
using System.Linq;
using AoiEngine;

/// <summary>A plain program, so that it runs alike on .NET and on Mono. A failure throws.</summary>
internal static class Program
{
    private static void Main()
    {
        Action<World>[] tests =
        {
            EventsCarryTheTargetAndSayWhoIsGone,
            BadInputThrowsAndChangesNothing,
            EveryFieldSurvivesReadingAndASnapshot,
            QueriesAnswerAsOfTheLastTick,
            AParentEntersBeforeItsChildAndLeavesAfterIt,
            EachPolygonOfABatchKeepsItsOwnPoints,
            AStepAcrossACellGivesAColumnToLoad,
            ADisposedWorldThrowsAndItsSpansStayReadable,
            AWarmFrameMakesNoGarbage,
        };
        foreach (var test in tests)
            using (var world = new World())
            {
                world.Insert(new[] { new Entity(1, 0, 0) { View = View.Circle(10, band: 2) }, new Entity(2, 6, 8) });
                world.Tick();
                test(world);
            }
        SettingsApply();
        Scenes.PlayAll();
    }

    private static void Equal<T>(T expected, T actual)
    {
        if (!Equals(expected, actual)) throw new InvalidOperationException($"expected {expected}, not {actual}");
    }

    private static TException Throws<TException>(Action call) where TException : Exception
    {
        try { call(); }
        catch (TException exception) { return exception; }
        throw new InvalidOperationException($"expected {typeof(TException)}");
    }

    private static void Refused(AoiError error, string cause, Action call)
    {
        var exception = Throws<AoiException>(call);
        Equal((error, cause), (exception.Error, exception.Message.Contains(cause) ? cause : exception.Message));
    }

    private static string Text<T>(ReadOnlySpan<T> items) => string.Join(", ", items.ToArray());

    private static string Ids(ReadOnlySpan<Seen> items) => string.Join(", ", items.ToArray().Select(it => it.Id));

    private static void EventsCarryTheTargetAndSayWhoIsGone(World world)
    {
        world.Insert(new Entity(ulong.MaxValue, 1, 2) { Z = 3, Facing = 4, Tag = 5, WatchEvents = true });
        world.Remove(2);
        var events = world.Tick();
        Equal($"1 Gone 2, 1 Enter {ulong.MaxValue}, 0 Watched {ulong.MaxValue}", Text(events));
        Equal((1f, 2f, 3f, 4f, 5u), (events[1].X, events[1].Y, events[1].Z, events[1].Facing, events[1].Tag));
        Equal((2ul, 2u, 1ul, 1ul), (world.Stats.Tick, world.Stats.Entities, world.Stats.Enters, world.Stats.Leaves));
        world.MoveTo(ulong.MaxValue, 13, 0);
        Equal($"1 Leave {ulong.MaxValue}, 0 Unwatched {ulong.MaxValue}", Text(world.Tick()));
    }

    private static void BadInputThrowsAndChangesNothing(World world)
    {
        ulong[] both = { 2, 1 };
        Refused(AoiError.Invalid, "item 1: `y`", () => world.Move(both, new[] { 50, 50, 0, float.NaN }));
        Refused(AoiError.Invalid, "`xy` must have 4", () => world.Move(both, new float[3]));
        Refused(AoiError.Invalid, "`xyz` must have 6", () => world.Move3D(both, new float[4]));
        Refused(AoiError.Invalid, "`degrees` must have 2", () => world.Turn(both, default));
        Refused(AoiError.UnknownEntity, "9", () => world.Remove(new ulong[] { 2, 9 }));
        Refused(AoiError.UnknownEntity, "9", () => world.MoveTo(9, 0, 0));
        Refused(AoiError.Invalid, "radius", () => world.Insert(new[] { new Entity(3, 1, 1), new Entity(4, 0, 0) { View = View.Circle(-1) } }));
        Refused(AoiError.Invalid, "loop", () => world.Insert(new[] { new Entity(3, 1, 1) { Parent = 4 }, new Entity(4, 1, 1) { Parent = 3 } }));
        Refused(AoiError.Invalid, "`xy`", () => View.Polygon(new float[7]));
        Refused(AoiError.Invalid, "`view.points", () => world.Insert(new Entity(3, 1, 1) { View = View.Polygon(new float[4]) }));
        Refused(AoiError.Invalid, "`default_view`", () => world.Configure(new Config { DefaultView = View.Polygon(new float[6]) }));
        var rules = new Rules { Tiers = { new Tier(1, 0) } };
        Refused(AoiError.Invalid, "`Every`", () => world.Insert(new Entity(3, 1, 1) { Rules = rules }));
        rules.Tiers.Clear();
        rules.Tiers.AddRange(Enumerable.Range(1, 5).Select(beyond => new Tier(beyond, 2)));
        Refused(AoiError.Invalid, "at most 4", () => world.Insert(new Entity(3, 1, 1) { Rules = rules }));
        Refused(AoiError.Invalid, "`tiles` must have 4294967296", () => world.SetWalls(default, 65536, 65536));
        Refused(AoiError.Invalid, "negative", () => world.SetWalls(new byte[1], -1, -1));
        Refused(AoiError.Invalid, "`count`", () => world.Nearest(0, 0, -1));
        Refused(AoiError.Invalid, "snapshot", () => World.Restore(new byte[40]));
        world.Move(default, default);
        Equal(("", "1, 2", "2"), (Text(world.Tick()), Text(world.Ids()), Ids(world.Visible(1))));
    }

    private static void EveryFieldSurvivesReadingAndASnapshot(World world)
    {
        string Fields(object value) => string.Join(" ", value.GetType().GetProperties().Select(field =>
        {
            object it = field.GetValue(value);
            if (it is System.Collections.IEnumerable list) return string.Join(",", list.Cast<object>().Select(item => item is Tier ? Fields(item) : item));
            return it is Rules ? Fields(it) : it;
        }));
        var given = new Entity(3, 1, 2)
        {
            Z = 3,
            Facing = 4,
            Tag = 5,
            Layers = 6,
            Stealth = 7,
            Global = true,
            Owner = 8,
            Group = 9,
            Radius = 10,
            SeenFrom = 11,
            SeenWithin = 28,
            UpdateEvery = 33,
            Parent = 29,
            Priority = -12,
            WatchEvents = true,
            View = View.Cone(13, 14).WithHeight(31).WithLineOfSight().WithPeek(32),
            Rules = new Rules
            {
                Hide = { 15, 16 },
                Show = { 17 },
                Tiers = { new Tier(18, 19), new Tier(20, 21) },
                Layers = 22,
                Detects = 23,
                DetectsWithin = 34,
                GroupSight = true,
                Diffs = false,
                Sensor = true,
                Dwell = 30,
                Linger = 24,
                MaxEnters = 25,
                MaxVisible = 26,
                MaxUpdates = 27,
            },
        };
        world.Insert(new[] { new Entity(4, 0, 0) { Rules = new Rules { Hide = { 1 }, Show = { 2 } } }, given });
        using (var copy = World.Restore(world.Snapshot()))
        {
            Equal(true, copy.TryGet(3, out var read));
            read.Rules.Hide.Sort();
            Equal((Fields(given), given.View), (Fields(read), read.View));
            View cone = read.View.Value, rect = View.Rect(1, 2, band: 3, dx: 4, dy: 5);
            Equal((13f, 14f, (float?)31, true, (float?)32), (cone.Radius, cone.Angle, cone.Height, cone.LineOfSight, cone.Peek));
            Equal(((1f, 2f), 3f, (4f, 5f), (float?)null, false), (rect.Size, rect.Band, rect.Offset, rect.Height, rect.LineOfSight));
            Equal((6f, 7f), (View.Cells(6).Range, View.Cone(1, 2, bandAngle: 7).BandAngle));
            Equal(false, copy.TryGet(9, out _));
        }
    }

    private static void QueriesAnswerAsOfTheLastTick(World world)
    {
        world.MoveTo(2, 11, 0, 7);
        world.TurnTo(2, 90);
        Equal(("2", ""), (Ids(world.InRect(5, 7, 2, 2)), Ids(world.Due(2))));
        world.Tick();
        var due = world.Due(1)[0];
        Equal((2ul, 11f, 0f, 7f, 90f), (due.Id, due.X, due.Y, due.Z, due.Facing));
        Equal(("2, 1", 1f), (Ids(world.Nearest(12, 0, 5)), world.Nearest(12, 0, 1)[0].Distance));
        Equal((true, false), (world.Sees(1, 2), world.Sees(2, 1)));
        var why = world.Explain(1, 2);
        Equal((true, "held_by_band", (float?)11), (why.Visible, why.Rule, why.Measured));

        world.TryGet(1, out var observer);
        observer.View = observer.View.Value.WithLineOfSight();
        world.Insert(observer);
        world.SetWalls(new byte[1], 1, 1, tile: 2, x: 4, y: -1);
        world.Touch(2);
        Equal(("", "2"), (Text(world.Tick()), Ids(world.Due(1))));
        world.SetWall(0, 0, true);
        Equal("1 Leave 2", Text(world.Tick()));
    }

    private static void AParentEntersBeforeItsChildAndLeavesAfterIt(World world)
    {
        world.Insert(new[] { new Entity(3, 500, 0) { Parent = 9 }, new Entity(9, 5, 0) });
        Equal(("3", "1 Enter 9, 1 Enter 3"), (Text(world.Children(9)), Text(world.Tick())));
        world.MoveTo(9, 50, 0);
        Equal("1 Leave 3, 1 Leave 9", Text(world.Tick()));
    }

    private static void EachPolygonOfABatchKeepsItsOwnPoints(World world)
    {
        View east = View.Polygon(new float[] { 0, -1, 30, 0, 0, 1 }), west = View.Polygon(new float[] { 0, -1, -30, 0, 0, 1 });
        world.Insert(new[] { new Entity(3, 0, 0) { View = east.WithHeight(1) }, new Entity(4, 0, 0) { View = west } });
        world.Tick();
        Equal(("3", "1, 4"), (Ids(world.PointWatchers(20, 0)), Ids(world.PointWatchers(-5, 0))));
        Equal(("", ""), (Ids(world.PointWatchers(20, 0, z: 2)), Ids(world.PointWatchers(20, 0, layers: 2))));
        world.TryGet(3, out var read);
        var view = read.View.Value.WithHeight(null);
        Equal((true, false), (view == east, view == west));
    }

    private static void AStepAcrossACellGivesAColumnToLoad(World world)
    {
        CellWindow before = world.CellWindow(15, 0, 16), after = world.CellWindow(16, 0, 16);
        Equal((9, "1, 2"), (world.Cells(before).Length, Ids(world.InCells(before))));
        Equal("(2, -1) (2, 0) (2, 1)", string.Join(" ", world.Cells(after, before).ToArray().Select(cell => (cell.X, cell.Y))));
    }

    private static void ADisposedWorldThrowsAndItsSpansStayReadable(World world)
    {
        var seen = world.Visible(1);
        world.Dispose();
        Throws<ObjectDisposedException>(() => world.Tick());
        Equal("2", Ids(seen));
    }

    private static void AWarmFrameMakesNoGarbage(World world)
    {
        var spawned = new Entity(3, 1, 1) { View = View.Polygon(new float[] { -5, -5, 5, -5, 0, 5 }), Rules = new Rules { Hide = { 1 }, Tiers = { new Tier(2, 2) } } };
        var (ids, xy) = (new ulong[] { 2 }, new float[2]);
        long before = 0, read = 0;
        for (int frame = 0; frame < 200; frame++)
        {
            if (frame == 100) before = GC.GetAllocatedBytesForCurrentThread();
            if (frame % 2 == 0) world.Insert(spawned); else world.Remove(3);
            xy[0] = frame % 20;
            world.Move(ids, xy);
            world.TurnTo(1, frame);
            read += world.Tick().Length + world.Visible(1).Length;
            var updates = world.Updates();
            foreach (var due in updates.Observers) read += updates.IndicesOf(due).Length;
        }
        long garbage = GC.GetAllocatedBytesForCurrentThread() - before;
        Equal((0L, true), (garbage, read > 400));
    }

    private static void SettingsApply()
    {
        using (var world = new World(new Config { CellWidth = 2, CellHeight = 4, MaxEntities = 2, DefaultView = View.Circle(5) }))
        {
            world.Insert(new[] { new Entity(1, 0, 0), new Entity(2, 1, 1) { NoView = true } });
            Refused(AoiError.Full, "2 entities", () => world.Insert(new Entity(3, 0, 0)));
            var corner = world.CellWindow(0, 0, 8).Max;
            Equal(("1 Enter 2", 4, 2), (Text(world.Tick()), corner.X, corner.Y));
        }
    }
}
