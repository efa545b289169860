// A server's interest step, from the units' positions to each client's enters and leaves, beside what games write today.

using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;
using AoiEngine;

internal sealed class Unit
{
    public float X, Y, StepX, StepY;
}

internal abstract class Engine
{
    public const int Clients = 200, Entities = 10_000;
    public const float Side = 2_800, Radius = 100, Band = 10;

    /// <summary>A sum over all events.</summary>
    public long Digest { get; private set; }

    /// <summary>The first units are the clients' players. Every engine is told which have moved.</summary>
    public abstract void Step(Unit[] units, List<int> moved);

    protected void Event(int client, int unit, bool enters) => Digest += (client + 1L) * unit * unit * (enters ? 1 : 3);
}

internal sealed class Ours : Engine, IDisposable
{
    private readonly World world = new World();
    private readonly ulong[] ids = new ulong[Entities];
    private readonly float[] xy = new float[2 * Entities];

    public Ours()
    {
        for (uint id = 0; id < Entities; id++)
            world.Insert(new Entity(id, 0, 0) { View = id < Clients ? View.Circle(Radius, Band) : (View?)null });
    }

    public override void Step(Unit[] units, List<int> moved)
    {
        int count = 0;
        foreach (int id in moved)
        {
            (ids[count], xy[2 * count], xy[2 * count + 1]) = ((ulong)id, units[id].X, units[id].Y);
            count++;
        }
        world.Move(ids.AsSpan(0, count), xy.AsSpan(0, 2 * count));
        foreach (ref readonly var it in world.Tick()) Event((int)it.Observer, (int)it.Target, it.Kind == EventKind.Enter);
    }

    public void Dispose() => world.Dispose();
}

/// <summary>
/// A hash grid that files again only those that change cell, keeps positions in an array, diffs with stamps, and
/// makes no garbage. With one vast cell it is the loop over clients and entities.
/// </summary>
internal sealed class Peer : Engine
{
    private readonly float cellsPerUnit;
    private readonly Dictionary<int, List<int>> cells = new Dictionary<int, List<int>>();
    private readonly int[] filed = new int[Entities], stamps = new int[Entities];
    private readonly (float X, float Y)[] places = new (float, float)[Entities];
    private readonly List<int>[] sets = Enumerable.Range(0, Clients).Select(_ => new List<int>()).ToArray();
    private List<int> spare = new List<int>();
    private int stamp;

    public Peer(float cell) { cellsPerUnit = 1 / cell; }

    public override void Step(Unit[] units, List<int> moved)
    {
        foreach (int id in moved)
        {
            var (x, y) = places[id] = (units[id].X, units[id].Y);
            int key = Key(CellOf(x), CellOf(y));
            if (key == filed[id]) continue;
            if (cells.TryGetValue(filed[id], out var old)) old.Remove(id);
            if (!cells.TryGetValue(filed[id] = key, out var list)) cells[key] = list = new List<int>();
            list.Add(id);
        }
        for (int client = 0; client < Clients; client++) Look(client);
    }

    private static int Key(int column, int row) => 1 + (row << 15 | column);

    private int CellOf(float at) => (int)((at + Side) * cellsPerUnit);

    private void Look(int client)
    {
        const float reach = Radius + Band;
        var (x, y) = places[client];
        var (before, now) = (sets[client], spare);
        stamp += 2;
        foreach (int id in before) stamps[id] = stamp;
        now.Clear();
        for (int row = CellOf(y - reach), lastRow = CellOf(y + reach); row <= lastRow; row++)
            for (int column = CellOf(x - reach), last = CellOf(x + reach); column <= last; column++)
            {
                if (!cells.TryGetValue(Key(column, row), out var list)) continue;
                foreach (int id in list)
                {
                    float dx = places[id].X - x, dy = places[id].Y - y, distance = dx * dx + dy * dy;
                    if (distance > reach * reach || id == client) continue;
                    if (stamps[id] == stamp) stamps[id]++;
                    else if (distance <= Radius * Radius) Event(client, id, true);
                    else continue;
                    now.Add(id);
                }
            }
        foreach (int id in before) if (stamps[id] == stamp) Event(client, id, false);
        (sets[client], spare) = (now, before);
    }
}

/// <summary>One engine, with its own copy of the seeded units.</summary>
internal sealed class Runner
{
    private readonly Random random = new Random(1);
    private readonly Unit[] units = new Unit[Engine.Entities];
    private readonly List<int> moved = Enumerable.Range(0, Engine.Entities).ToList();
    private readonly double walking;

    public Runner(string name, Engine engine, double walking)
    {
        (Name, Engine, this.walking) = (name, engine, walking);
        for (int id = 0; id < units.Length; id++) Turn(units[id] = new Unit { X = Eighths(Engine.Side), Y = Eighths(Engine.Side) });
        engine.Step(units, moved);
    }

    public string Name { get; }
    public Engine Engine { get; }
    public Stopwatch Clock { get; } = new Stopwatch();

    public void Tick()
    {
        moved.Clear();
        for (int id = 0; id < units.Length; id++)
        {
            var unit = units[id];
            if (random.NextDouble() < 0.02) Turn(unit);
            (unit.X, unit.Y) = (unit.X + unit.StepX, unit.Y + unit.StepY);
            if (unit.StepX != 0 || unit.StepY != 0) moved.Add(id);
        }
        Clock.Start();
        Engine.Step(units, moved);
        Clock.Stop();
    }

    /// <summary>In eighths, so that every engine's distances are exact.</summary>
    private float Eighths(float most) => random.Next((int)(8 * most) + 1) / 8f;

    private void Turn(Unit unit) =>
        (unit.StepX, unit.StepY) = random.NextDouble() < walking ? (Eighths(3) - 1.5f, Eighths(3) - 1.5f) : (0, 0);
}

internal static class Program
{
    private const int WarmTurns = 20, TimedTurns = 30, TicksPerTurn = 10;

    private static void Main()
    {
        foreach (double walking in new[] { 0.3, 1 })
        {
            var runners = new List<Runner> { new Runner("AoiEngine", new Ours(), walking), new Runner("loop", new Peer(1e9f), walking) };
            for (int cell = 55; cell <= 220; cell *= 2) runners.Add(new Runner($"hash grid, cell {cell}", new Peer(cell), walking));
            for (int turn = 0; turn < WarmTurns + TimedTurns; turn++)
                foreach (var runner in runners)
                {
                    if (turn == WarmTurns) runner.Clock.Reset();
                    for (int tick = 0; tick < TicksPerTurn; tick++) runner.Tick();
                    if (runner.Engine.Digest != runners[0].Engine.Digest) throw new InvalidOperationException($"{runner.Name} gave other events");
                }
            Console.WriteLine($"\n{Engine.Clients} clients, {Engine.Entities} entities, {100 * walking}% walking: mean ms, and its ratio");
            foreach (var runner in runners)
            {
                double total = runner.Clock.Elapsed.TotalMilliseconds;
                Console.WriteLine($"  {runner.Name,-22}{total / TimedTurns / TicksPerTurn,8:F3}{total / runners[0].Clock.Elapsed.TotalMilliseconds,8:F2}");
            }
        }
    }
}
