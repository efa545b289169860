using System;
using System.Runtime.InteropServices;

// Those that come in spans hold just the library's struct, so that a whole array is copied at once.
#pragma warning disable CS0649

namespace AoiEngine
{
    /// <summary>What an event says. Skip any that you do not know, since more may be added.</summary>
    public enum EventKind
    {
        /// <summary>The observer began to see the target.</summary>
        Enter = Native.AOI_EVENT_ENTER,
        /// <summary>It lost sight of it.</summary>
        Leave = Native.AOI_EVENT_LEAVE,
        /// <summary>A leave of a target that was removed from the world.</summary>
        Gone = Native.AOI_EVENT_GONE,
        /// <summary>A target with <see cref="Entity.WatchEvents"/> gained its first watcher. The observer is 0.</summary>
        Watched = Native.AOI_EVENT_WATCHED,
        /// <summary>It lost its last.</summary>
        Unwatched = Native.AOI_EVENT_UNWATCHED,
    }

    /// <summary>One event of a tick. The place, facing and tag are the target's, for an enter.</summary>
    public readonly struct TickEvent
    {
        private readonly AoiEvent raw;

        /// <summary>What happened.</summary>
        public EventKind Kind => (EventKind)raw.kind;
        /// <summary>The one that sees.</summary>
        public ulong Observer => raw.observer;
        /// <summary>The one that is seen.</summary>
        public ulong Target => raw.target;
        /// <inheritdoc cref="Entity.X"/>
        public float X => raw.x;
        /// <inheritdoc cref="Entity.Y"/>
        public float Y => raw.y;
        /// <inheritdoc cref="Entity.Z"/>
        public float Z => raw.z;
        /// <inheritdoc cref="Entity.Facing"/>
        public float Facing => raw.facing;
        /// <inheritdoc cref="Entity.Tag"/>
        public uint Tag => raw.tag;

        /// <summary>The observer, the kind and the target.</summary>
        public override string ToString() => $"{Observer} {Kind} {Target}";
    }

    /// <summary>An entity as of the last tick.</summary>
    public readonly struct Seen
    {
        private readonly AoiSeen raw;

        /// <inheritdoc cref="Entity.Id"/>
        public ulong Id => raw.id;
        /// <inheritdoc cref="Entity.X"/>
        public float X => raw.x;
        /// <inheritdoc cref="Entity.Y"/>
        public float Y => raw.y;
        /// <inheritdoc cref="Entity.Z"/>
        public float Z => raw.z;
        /// <inheritdoc cref="Entity.Facing"/>
        public float Facing => raw.facing;
        /// <inheritdoc cref="Entity.Tag"/>
        public uint Tag => raw.tag;
        /// <summary>For <see cref="World.Nearest"/>; else 0.</summary>
        public float Distance => raw.distance;
    }

    /// <summary>An observer that is due updates.</summary>
    public readonly struct Due
    {
        internal readonly AoiDue Raw;

        /// <summary>Its id.</summary>
        public ulong Observer => Raw.observer;
    }

    /// <summary>Who is due an update of whom. Encode each of the changed once, and copy it for each index.</summary>
    public readonly ref struct Updates
    {
        private readonly ReadOnlySpan<int> indices;

        internal Updates(ReadOnlySpan<Seen> changed, ReadOnlySpan<Due> observers, ReadOnlySpan<int> indices)
        {
            Changed = changed;
            Observers = observers;
            this.indices = indices;
        }

        /// <summary>Every entity that an update names, once. It may hold some that no observer is due.</summary>
        public ReadOnlySpan<Seen> Changed { get; }

        /// <summary>Every observer that is due any, once.</summary>
        public ReadOnlySpan<Due> Observers { get; }

        /// <summary>Where in <see cref="Changed"/> this observer's updates are.</summary>
        public ReadOnlySpan<int> IndicesOf(Due due) => indices.Slice((int)due.Raw.first, (int)due.Raw.count);
    }

    /// <summary>What one tick did.</summary>
    public readonly struct TickStats
    {
        private readonly AoiTick raw;

        internal TickStats(AoiTick raw) { this.raw = raw; }

        /// <summary>Its number; the first is 1.</summary>
        public ulong Tick => raw.tick;
        /// <summary>How many entities the world holds.</summary>
        public uint Entities => raw.entities;
        /// <summary>How many pairs began.</summary>
        public ulong Enters => raw.enters;
        /// <summary>How many ended.</summary>
        public ulong Leaves => raw.leaves;
        /// <summary>0 unless pair memory ran out.</summary>
        public ulong EarlyLeaves => raw.early_leaves;
        /// <summary>0 unless pair memory ran out.</summary>
        public ulong DeferredEnters => raw.deferred_enters;
    }

    /// <summary>The rule that decided a pair.</summary>
    public sealed class Explanation
    {
        internal unsafe Explanation(AoiExplanation raw)
        {
            Visible = Flags.Has(raw.flags, Native.AOI_EXPLANATION_VISIBLE);
            Rule = Marshal.PtrToStringUTF8((IntPtr)raw.rule);
            Reason = Marshal.PtrToStringUTF8((IntPtr)raw.reason);
            Measured = Flags.Optional(raw.flags, Native.AOI_EXPLANATION_HAS_MEASURED, raw.measured);
            Limit = Flags.Optional(raw.flags, Native.AOI_EXPLANATION_HAS_MEASURED, raw.limit);
            Eye = Flags.Optional(raw.flags, Native.AOI_EXPLANATION_HAS_EYE, raw.eye);
        }

        /// <summary>Whether the observer sees the target.</summary>
        public bool Visible { get; }
        /// <summary>The rule's name, such as <c>in_view</c>, <c>held_by_band</c> or <c>wall</c>.</summary>
        public string Rule { get; }
        /// <summary>The same as a sentence.</summary>
        public string Reason { get; }
        /// <summary>What the rule measured.</summary>
        public float? Measured { get; }
        /// <summary>The most that it allows.</summary>
        public float? Limit { get; }
        /// <summary>The entity through whose eye it was measured, if not the observer.</summary>
        public ulong? Eye { get; }

        /// <summary>The reason.</summary>
        public override string ToString() => Reason;
    }

    /// <summary>One cell of the endless grid.</summary>
    public readonly struct Cell
    {
        private readonly AoiCell raw;

        /// <summary>The cell in this column and row.</summary>
        public Cell(int x, int y) { raw = new AoiCell { x = x, y = y }; }

        /// <summary>Its column.</summary>
        public int X => raw.x;
        /// <summary>Its row.</summary>
        public int Y => raw.y;
    }

    /// <summary>The cells between two corner cells, which both belong to it.</summary>
    public readonly struct CellWindow
    {
        internal readonly AoiCellWindow Raw;

        /// <summary>The window with these corners.</summary>
        public CellWindow(Cell min, Cell max) { Raw = new AoiCellWindow { x0 = min.X, y0 = min.Y, x1 = max.X, y1 = max.Y }; }

        /// <summary>The low corner.</summary>
        public Cell Min => new Cell(Raw.x0, Raw.y0);
        /// <summary>The high corner.</summary>
        public Cell Max => new Cell(Raw.x1, Raw.y1);
    }
}
