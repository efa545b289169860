using System;

namespace AoiEngine
{
    public sealed unsafe partial class World
    {
        private readonly Buffer<TickEvent> events = new Buffer<TickEvent>();
        private readonly Buffer<Seen> changed = new Buffer<Seen>();
        private readonly Buffer<Due> observers = new Buffer<Due>();
        private readonly Buffer<int> indices = new Buffer<int>();
        private readonly Buffer<Seen> answers = new Buffer<Seen>();
        private readonly Buffer<ulong> idList = new Buffer<ulong>();
        private readonly Buffer<Cell> cells = new Buffer<Cell>();

        /// <summary>What the last call of <see cref="Tick"/> did.</summary>
        public TickStats Stats { get; private set; }

        /// <summary>
        /// Commits all that is staged. An observer's events are together, its leaves first. A parent enters
        /// before its child, and leaves after it. Watch events come last. They last until the next tick.
        /// </summary>
        public ReadOnlySpan<TickEvent> Tick()
        {
            var raw = new AoiTick { size = (uint)sizeof(AoiTick) };
            Check(Native.aoi_tick(handle, &raw));
            Stats = new TickStats(raw);
            return events.Copy(handle, raw.events, raw.event_count);
        }

        /// <summary>All of the last tick's updates, in no promised order. They last until the next call.</summary>
        public Updates Updates()
        {
            var raw = new AoiUpdates { size = (uint)sizeof(AoiUpdates) };
            Check(Native.aoi_updates(handle, &raw));
            return new Updates(
                changed.Copy(handle, raw.changed, (UIntPtr)raw.changed_count),
                observers.Copy(handle, raw.observers, raw.observer_count),
                indices.Copy(handle, raw.indices, raw.index_count));
        }

        /// <summary>What it saw at the last tick. Like every query's, the answer ascends by id and lasts until the next.</summary>
        public ReadOnlySpan<Seen> Visible(ulong observer)
        {
            AoiList list;
            return Answer(Native.aoi_visible(handle, observer, &list), &list);
        }

        /// <summary>Who saw it at the last tick.</summary>
        public ReadOnlySpan<Seen> Watchers(ulong target)
        {
            AoiList list;
            return Answer(Native.aoi_watchers(handle, target, &list), &list);
        }

        /// <summary>Who had the point in view on any of the layers, and so should be told of an explosion there.</summary>
        public ReadOnlySpan<Seen> PointWatchers(float x, float y, float z = 0, uint layers = 1)
        {
            AoiList list;
            return Answer(Native.aoi_point_watchers(handle, x, y, z, layers, &list), &list);
        }

        /// <summary>One observer's part of <see cref="Updates"/>.</summary>
        public ReadOnlySpan<Seen> Due(ulong observer)
        {
            AoiList list;
            return Answer(Native.aoi_due(handle, observer, &list), &list);
        }

        /// <summary>Those whose centres were in the rectangle from the corner (x, y).</summary>
        public ReadOnlySpan<Seen> InRect(float x, float y, float width, float height)
        {
            AoiList list;
            return Answer(Native.aoi_in_rect(handle, x, y, width, height, &list), &list);
        }

        /// <summary>Those whose centres were within the radius of (x, y).</summary>
        public ReadOnlySpan<Seen> InCircle(float x, float y, float radius)
        {
            AoiList list;
            return Answer(Native.aoi_in_circle(handle, x, y, radius, &list), &list);
        }

        /// <summary>Those that were in these cells.</summary>
        public ReadOnlySpan<Seen> InCells(CellWindow window)
        {
            AoiList list;
            var raw = window.Raw;
            return Answer(Native.aoi_in_cells(handle, raw.x0, raw.y0, raw.x1, raw.y1, &list), &list);
        }

        /// <summary>Up to <paramref name="count"/> entities, the nearest to (x, y) first.</summary>
        public ReadOnlySpan<Seen> Nearest(float x, float y, int count)
        {
            if (count < 0) throw new AoiException(AoiError.Invalid, "`count` cannot be negative");
            AoiList list;
            return Answer(Native.aoi_nearest(handle, x, y, (uint)count, &list), &list);
        }

        /// <summary>Whether the observer saw the target at the last tick; false if either was not there.</summary>
        public bool Sees(ulong observer, ulong target)
        {
            byte visible;
            Check(Native.aoi_sees(handle, observer, target, &visible));
            return visible != 0;
        }

        /// <summary>Why the observer did or did not see the target. This allocates.</summary>
        public Explanation Explain(ulong observer, ulong target)
        {
            var raw = new AoiExplanation { size = (uint)sizeof(AoiExplanation) };
            Check(Native.aoi_explain(handle, observer, target, &raw));
            var explanation = new Explanation(raw);
            GC.KeepAlive(handle);
            return explanation;
        }

        /// <summary>An entity as staged, to change it and insert it again. This allocates.</summary>
        public bool TryGet(ulong id, out Entity entity)
        {
            entity = default(Entity);
            var raw = new AoiEntity { size = (uint)sizeof(AoiEntity) };
            int status = Native.aoi_get(handle, id, &raw);
            if (status == Native.AOI_UNKNOWN_ENTITY) return false;
            Check(status);
            entity = Entity.FromNative(raw);
            GC.KeepAlive(handle);
            return true;
        }

        /// <summary>The ids of all entities as staged, ascending. They last until the next list of ids.</summary>
        public ReadOnlySpan<ulong> Ids()
        {
            ulong* first;
            UIntPtr count;
            Check(Native.aoi_ids(handle, &first, &count));
            return idList.Copy(handle, first, count);
        }

        /// <summary>The same for those that name this one as their parent.</summary>
        public ReadOnlySpan<ulong> Children(ulong parent)
        {
            ulong* first;
            UIntPtr count;
            Check(Native.aoi_children(handle, parent, &first, &count));
            return idList.Copy(handle, first, count);
        }

        /// <summary>The cells that <see cref="View.Cells"/> covers from (x, y), grown by the band.</summary>
        public CellWindow CellWindow(float x, float y, float range, float band = 0)
        {
            AoiCellWindow raw;
            Check(Native.aoi_cell_window(handle, x, y, range, band, &raw));
            return new CellWindow(new Cell(raw.x0, raw.y0), new Cell(raw.x1, raw.y1));
        }

        /// <summary>The cells of one window that another lacks, row by row. They last until the next call.</summary>
        public ReadOnlySpan<Cell> Cells(CellWindow window, CellWindow? without = null)
        {
            AoiCellWindow raw = window.Raw, other = without.GetValueOrDefault().Raw;
            AoiCell* first;
            UIntPtr count;
            Check(Native.aoi_cells(handle, &raw, without.HasValue ? &other : null, &first, &count));
            return cells.Copy(handle, first, count);
        }

        /// <summary>The whole world as bytes, for <see cref="Restore"/>.</summary>
        public byte[] Snapshot()
        {
            byte* first;
            UIntPtr count;
            Check(Native.aoi_snapshot(handle, &first, &count));
            byte[] bytes = new ReadOnlySpan<byte>(first, checked((int)count)).ToArray();
            GC.KeepAlive(handle);
            return bytes;
        }

        private ReadOnlySpan<Seen> Answer(int status, AoiList* list)
        {
            Check(status);
            return answers.Copy(handle, list->items, list->count);
        }
    }
}
