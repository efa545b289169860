using System.Runtime.InteropServices;

namespace AoiEngine
{
    /// <summary>All of one entity's fields. Each but the id and the place may be left as it is.</summary>
    [StructLayout(LayoutKind.Auto)]
    public partial struct Entity
    {
        /// <summary>An entity at (x, y).</summary>
        public Entity(ulong id, float x, float y) : this()
        {
            Id = id;
            X = x;
            Y = y;
        }

        /// <summary>Any number of the caller's choice.</summary>
        public ulong Id { get; set; }

        /// <summary>The first axis of the plane.</summary>
        public float X { get; set; }

        /// <summary>The second axis of the plane. Where y is up, give the z of a position here.</summary>
        public float Y { get; set; }

        /// <summary>Makes it an observer; null for the world's default view, if there is one.</summary>
        public View? View { get; set; }

        /// <summary>With a null <see cref="View"/> it is no observer, even in a world with a default view.</summary>
        public bool NoView { get; set; }

        /// <summary>An observer's other settings; null for the defaults.</summary>
        public Rules Rules { get; set; }

        /// <summary>Without its view and rules, which need places of their own.</summary>
        internal unsafe AoiEntity ToNative()
        {
            var raw = new AoiEntity
            {
                size = (uint)sizeof(AoiEntity),
                flags = Flags.If(NoView, Native.AOI_ENTITY_NO_VIEW),
                id = Id,
                x = X,
                y = Y,
            };
            WriteSettings(ref raw);
            return raw;
        }

        internal static unsafe Entity FromNative(AoiEntity raw)
        {
            var entity = new Entity(raw.id, raw.x, raw.y)
            {
                View = raw.view == null ? (View?)null : AoiEngine.View.FromNative(*raw.view),
                NoView = Flags.Has(raw.flags, Native.AOI_ENTITY_NO_VIEW),
                Rules = Rules.FromNative(raw.rules),
            };
            entity.ReadSettings(raw);
            return entity;
        }
    }
}
