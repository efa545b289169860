namespace AoiEngine
{
    /// <summary>All of one entity's fields. Each but the id and the place may be left as it is.</summary>
    public struct Entity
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

        /// <summary>The height.</summary>
        public float Z { get; set; }

        /// <summary>In degrees, from the x axis toward the y axis.</summary>
        public float Facing { get; set; }

        /// <summary>It comes back with each enter, for example to name a prefab.</summary>
        public uint Tag { get; set; }

        /// <summary>Makes it an observer; null for the world's default view, if there is one.</summary>
        public View? View { get; set; }

        /// <summary>With a null <see cref="View"/> it is no observer, even in a world with a default view.</summary>
        public bool NoView { get; set; }

        /// <summary>An observer's other settings; null for the defaults.</summary>
        public Rules Rules { get; set; }

        /// <summary>The layers that it is on, as bits; null for the first.</summary>
        public uint? Layers { get; set; }

        /// <summary>Bits that an observer must detect, all of them, to see it.</summary>
        public uint Stealth { get; set; }

        /// <summary>It is seen from anywhere.</summary>
        public bool Global { get; set; }

        /// <summary>The observer that always sees it, and borrows its sight.</summary>
        public ulong? Owner { get; set; }

        /// <summary>Members of a group always see each other.</summary>
        public ulong? Group { get; set; }

        /// <summary>It is seen with this entity, wherever it is itself: a sword in a hand, or a rider on a mount.</summary>
        public ulong? Parent { get; set; }

        /// <summary>Its body, so that a large entity enters by its edge.</summary>
        public float Radius { get; set; }

        /// <summary>A landmark is seen from this far, whatever the view.</summary>
        public float? SeenFrom { get; set; }

        /// <summary>A small thing is seen only from this near, however large the view.</summary>
        public float? SeenWithin { get; set; }

        /// <summary>Where an observer has a cap, the highest goes first.</summary>
        public int Priority { get; set; }

        /// <summary>A tick tells when it gains its first watcher, or loses its last.</summary>
        public bool WatchEvents { get; set; }

        /// <summary>Without its view and rules, which need places of their own.</summary>
        internal unsafe AoiEntity ToNative() => new AoiEntity
        {
            size = (uint)sizeof(AoiEntity),
            flags = Flags.If(Layers.HasValue, Native.AOI_ENTITY_HAS_LAYERS)
                | Flags.If(Owner.HasValue, Native.AOI_ENTITY_HAS_OWNER)
                | Flags.If(Group.HasValue, Native.AOI_ENTITY_HAS_GROUP)
                | Flags.If(SeenFrom.HasValue, Native.AOI_ENTITY_HAS_SEEN_FROM)
                | Flags.If(SeenWithin.HasValue, Native.AOI_ENTITY_HAS_SEEN_WITHIN)
                | Flags.If(Parent.HasValue, Native.AOI_ENTITY_HAS_PARENT)
                | Flags.If(Global, Native.AOI_ENTITY_GLOBAL)
                | Flags.If(WatchEvents, Native.AOI_ENTITY_WATCH_EVENTS)
                | Flags.If(NoView, Native.AOI_ENTITY_NO_VIEW),
            id = Id,
            owner = Owner ?? 0,
            group = Group ?? 0,
            parent = Parent ?? 0,
            x = X,
            y = Y,
            z = Z,
            facing = Facing,
            radius = Radius,
            seen_from = SeenFrom ?? 0,
            seen_within = SeenWithin ?? 0,
            tag = Tag,
            layers = Layers ?? 0,
            stealth = Stealth,
            priority = Priority,
        };

        internal static unsafe Entity FromNative(AoiEntity raw) => new Entity(raw.id, raw.x, raw.y)
        {
            Z = raw.z,
            Facing = raw.facing,
            Tag = raw.tag,
            View = raw.view == null ? (View?)null : AoiEngine.View.FromNative(*raw.view),
            NoView = Flags.Has(raw.flags, Native.AOI_ENTITY_NO_VIEW),
            Rules = Rules.FromNative(raw.rules),
            Layers = Flags.Optional(raw.flags, Native.AOI_ENTITY_HAS_LAYERS, raw.layers),
            Stealth = raw.stealth,
            Global = Flags.Has(raw.flags, Native.AOI_ENTITY_GLOBAL),
            Owner = Flags.Optional(raw.flags, Native.AOI_ENTITY_HAS_OWNER, raw.owner),
            Group = Flags.Optional(raw.flags, Native.AOI_ENTITY_HAS_GROUP, raw.group),
            Parent = Flags.Optional(raw.flags, Native.AOI_ENTITY_HAS_PARENT, raw.parent),
            Radius = raw.radius,
            SeenFrom = Flags.Optional(raw.flags, Native.AOI_ENTITY_HAS_SEEN_FROM, raw.seen_from),
            SeenWithin = Flags.Optional(raw.flags, Native.AOI_ENTITY_HAS_SEEN_WITHIN, raw.seen_within),
            Priority = raw.priority,
            WatchEvents = Flags.Has(raw.flags, Native.AOI_ENTITY_WATCH_EVENTS),
        };
    }
}
