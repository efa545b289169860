// 500 sheep, and a client that walks through the flock and keeps a copy of what it sees.

using System;
using System.Collections.Generic;
using AoiEngine;

internal static class Program
{
    private const ulong Player = 1000, Dog = 1001;

    private static void Main()
    {
        using (var world = new World())
        {
            for (ulong sheep = 0; sheep < 500; sheep++) world.Insert(new Entity(sheep, 20 * (sheep % 50), 20 * (sheep / 50)));
            world.Insert(new Entity(Player, 0, 90) { View = View.Circle(60, band: 10) });
            world.Insert(new Entity(Dog, 0, 0));

            var client = new Dictionary<ulong, (float X, float Y)>();
            for (int x = 150; x <= 1050; x += 150)
            {
                world.Move(new[] { Player, Dog }, new float[] { x, 90, x - 5, 90 });
                foreach (var it in world.Tick())
                {
                    if (it.Kind == EventKind.Enter) client.Add(it.Target, (it.X, it.Y));
                    else if (it.Kind == EventKind.Leave || it.Kind == EventKind.Gone) client.Remove(it.Target);
                }
                var updates = world.Updates();
                foreach (var due in updates.Observers)
                {
                    foreach (int index in updates.IndicesOf(due))
                    {
                        var it = updates.Changed[index];
                        client[it.Id] = (it.X, it.Y);
                    }
                }
                Console.WriteLine($"At x = {x} the client has {client.Count - 1} of 500 sheep, and the dog at {client[Dog]}.");
            }
        }
    }
}
