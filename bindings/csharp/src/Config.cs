namespace AoiEngine
{
    /// <summary>A world's settings. Zero or null is each one's default, and none needs tuning for speed.</summary>
    public struct Config
    {
        /// <summary>The width of the cells that <see cref="View.Cells"/> and windows are made of.</summary>
        public float CellWidth { get; set; }

        /// <summary>Their height.</summary>
        public float CellHeight { get; set; }

        /// <summary>The most entities that the world takes.</summary>
        public uint MaxEntities { get; set; }

        /// <summary>The most pairs that it remembers for bands and rules.</summary>
        public uint MaxPairs { get; set; }

        /// <summary>The view of entities that name none. It cannot be a polygon.</summary>
        public View? DefaultView { get; set; }
    }
}
