using System;
using System.Runtime.InteropServices;

namespace AoiEngine
{
    /// <summary>
    /// One map, room or instance. Changes are staged, and <see cref="Tick"/> commits them. A call that throws
    /// an <see cref="AoiException"/> changes nothing. Use a world from one thread at a time, queries included.
    /// </summary>
    public sealed unsafe partial class World : IDisposable
    {
        private readonly WorldHandle handle = Native.aoi_world_new();
        private readonly Entity[] single = new Entity[1];
        private readonly Buffer<AoiEntity> entityBuffer = new Buffer<AoiEntity>();
        private readonly Buffer<AoiView> viewBuffer = new Buffer<AoiView>();
        private readonly Buffer<AoiRules> rulesBuffer = new Buffer<AoiRules>();
        private readonly Buffer<ulong> listBuffer = new Buffer<ulong>();
        private readonly Buffer<float> pointBuffer = new Buffer<float>();

        /// <summary>An empty world with the default settings.</summary>
        public World() { }

        /// <summary>An empty world.</summary>
        public World(Config config) { Configure(config); }

        /// <summary>The world that a snapshot was taken of, here or in another language.</summary>
        public static World Restore(ReadOnlySpan<byte> snapshot)
        {
            var world = new World();
            fixed (byte* bytes = snapshot) world.Check(Native.aoi_restore(world.handle, bytes, (UIntPtr)snapshot.Length));
            return world;
        }

        /// <summary>Gives its memory back now, rather than at garbage collection.</summary>
        public void Dispose() => handle.Dispose();

        /// <summary>Replaces all settings. The size of a cell is fixed while the world holds entities.</summary>
        public void Configure(Config config)
        {
            var view = config.DefaultView.GetValueOrDefault().ToNative();
            var raw = new AoiConfig
            {
                size = (uint)sizeof(AoiConfig),
                cell_w = config.CellWidth,
                cell_h = config.CellHeight,
                max_entities = config.MaxEntities,
                max_pairs = (UIntPtr)config.MaxPairs,
                default_view = config.DefaultView.HasValue ? &view : null,
            };
            Check(Native.aoi_configure(handle, &raw));
        }

        /// <summary>Adds an entity, or replaces all fields of the one with its id.</summary>
        public void Insert(Entity entity)
        {
            single[0] = entity;
            Insert(single);
        }

        /// <summary>Adds or replaces all of them, or none.</summary>
        public void Insert(ReadOnlySpan<Entity> entities)
        {
            int count = entities.Length, listed = 0, coordinates = 0;
            foreach (ref readonly var entity in entities)
            {
                listed = checked(listed + (entity.Rules?.Hide.Count + entity.Rules?.Show.Count ?? 0));
                coordinates = checked(coordinates + entity.View.GetValueOrDefault().Points.Length);
            }

            fixed (AoiEntity* raw = entityBuffer.Reserve(count))
            fixed (AoiView* views = viewBuffer.Reserve(count))
            fixed (AoiRules* rules = rulesBuffer.Reserve(count))
            fixed (ulong* lists = listBuffer.Reserve(listed))
            fixed (float* points = pointBuffer.Reserve(coordinates))
            {
                ulong* nextList = lists;
                float* nextPoint = points;
                for (int index = 0; index < count; index++)
                {
                    var entity = entities[index];
                    raw[index] = entity.ToNative();
                    if (entity.View.HasValue) *(raw[index].view = views + index) = entity.View.Value.ToNative(ref nextPoint);
                    if (entity.Rules != null) *(raw[index].rules = rules + index) = entity.Rules.ToNative(ref nextList);
                }
                Check(Native.aoi_insert(handle, raw, (UIntPtr)count));
            }
        }

        /// <summary>Moves one entity in the plane.</summary>
        public void MoveTo(ulong id, float x, float y)
        {
            float* xy = stackalloc float[] { x, y };
            Check(Native.aoi_move(handle, &id, xy, (UIntPtr)1));
        }

        /// <summary>Moves one entity, in height too.</summary>
        public void MoveTo(ulong id, float x, float y, float z)
        {
            float* xyz = stackalloc float[] { x, y, z };
            Check(Native.aoi_move_3d(handle, &id, xyz, (UIntPtr)1));
        }

        /// <summary>Moves many at once, which is the fast way. There is an x and a y for each id.</summary>
        public void Move(ReadOnlySpan<ulong> ids, ReadOnlySpan<float> xy)
        {
            CheckLength(nameof(xy), xy.Length, 2L * ids.Length);
            fixed (ulong* first = ids)
            fixed (float* values = xy) Check(Native.aoi_move(handle, first, values, (UIntPtr)ids.Length));
        }

        /// <summary>Moves many at once, in height too. There is an x, a y and a z for each id.</summary>
        public void Move3D(ReadOnlySpan<ulong> ids, ReadOnlySpan<float> xyz)
        {
            CheckLength(nameof(xyz), xyz.Length, 3L * ids.Length);
            fixed (ulong* first = ids)
            fixed (float* values = xyz) Check(Native.aoi_move_3d(handle, first, values, (UIntPtr)ids.Length));
        }

        /// <summary>Turns one entity to face so many degrees.</summary>
        public void TurnTo(ulong id, float degrees) => Check(Native.aoi_turn(handle, &id, &degrees, (UIntPtr)1));

        /// <summary>Turns many at once.</summary>
        public void Turn(ReadOnlySpan<ulong> ids, ReadOnlySpan<float> degrees)
        {
            CheckLength(nameof(degrees), degrees.Length, ids.Length);
            fixed (ulong* first = ids)
            fixed (float* values = degrees) Check(Native.aoi_turn(handle, first, values, (UIntPtr)ids.Length));
        }

        /// <summary>Marks an entity as changed, so that its watchers are due an update.</summary>
        public void Touch(ulong id) => Touch(new ReadOnlySpan<ulong>(&id, 1));

        /// <summary>Marks many at once.</summary>
        public void Touch(ReadOnlySpan<ulong> ids)
        {
            fixed (ulong* first = ids) Check(Native.aoi_touch(handle, first, (UIntPtr)ids.Length));
        }

        /// <summary>Removes an entity. Adding its id again makes a new one.</summary>
        public void Remove(ulong id) => Remove(new ReadOnlySpan<ulong>(&id, 1));

        /// <summary>Removes many at once.</summary>
        public void Remove(ReadOnlySpan<ulong> ids)
        {
            fixed (ulong* first = ids) Check(Native.aoi_remove(handle, first, (UIntPtr)ids.Length));
        }

        /// <summary>
        /// Replaces the walls by square tiles of side <paramref name="tile"/>, from the corner (x, y). There is
        /// a byte for each, row by row, and any but 0 is a wall.
        /// </summary>
        public void SetWalls(ReadOnlySpan<byte> tiles, int columns, int rows, float tile = 1, float x = 0, float y = 0)
        {
            if (columns < 0 || rows < 0) throw new AoiException(AoiError.Invalid, "`columns` and `rows` cannot be negative");
            CheckLength(nameof(tiles), tiles.Length, (long)columns * rows);
            fixed (byte* first = tiles) Check(Native.aoi_set_walls(handle, first, (uint)columns, (uint)rows, tile, x, y));
        }

        /// <summary>Closes or opens one tile, as a door does.</summary>
        public void SetWall(int column, int row, bool wall) =>
            Check(Native.aoi_set_wall(handle, (uint)column, (uint)row, wall ? (byte)1 : (byte)0));

        private static void CheckLength(string name, int length, long expected)
        {
            if (length != expected) throw new AoiException(AoiError.Invalid, $"`{name}` must have {expected} items, not {length}");
        }

        private void Check(int status)
        {
            if (status == Native.AOI_OK) return;
            string message = Marshal.PtrToStringUTF8((IntPtr)Native.aoi_error(handle));
            GC.KeepAlive(handle);
            throw new AoiException((AoiError)status, message);
        }
    }
}
