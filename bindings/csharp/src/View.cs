namespace AoiEngine
{
    /// <summary>The outline of a view.</summary>
    public enum Shape
    {
        /// <summary>Nothing is seen by place.</summary>
        None = Native.AOI_SHAPE_NONE,
        /// <summary>A rectangle along the axes.</summary>
        Rect = Native.AOI_SHAPE_RECT,
        /// <summary>A circle.</summary>
        Circle = Native.AOI_SHAPE_CIRCLE,
        /// <summary>A part of a circle, around the observer's facing.</summary>
        Cone = Native.AOI_SHAPE_CONE,
        /// <summary>Whole cells of the world's grid.</summary>
        Cells = Native.AOI_SHAPE_CELLS,
    }

    /// <summary>What an observer sees by place. Angles are in degrees.</summary>
    public readonly struct View
    {
        internal readonly AoiView Raw;

        internal View(AoiView raw)
        {
            Raw = raw;
            // As in those that a program makes, so that equal views are equal.
            Raw.size = 0;
        }

        private View(Shape shape, AoiView sizes)
        {
            Raw = sizes;
            Raw.shape = (uint)shape;
        }

        /// <summary>An observer that sees only what the other rules give it.</summary>
        public static View None => default(View);

        /// <summary>A rectangle whose centre is (dx, dy) from the observer.</summary>
        public static View Rect(float width, float height, float band = 0, float dx = 0, float dy = 0) =>
            new View(Shape.Rect, new AoiView { w = width, h = height, band = band, dx = dx, dy = dy });

        /// <summary>A circle around the observer. What it sees stays seen for <paramref name="band"/> more.</summary>
        public static View Circle(float radius, float band = 0) =>
            new View(Shape.Circle, new AoiView { radius = radius, band = band });

        /// <summary>A cone whose whole opening is <paramref name="angle"/>.</summary>
        public static View Cone(float radius, float angle, float band = 0, float bandAngle = 0) =>
            new View(Shape.Cone, new AoiView { radius = radius, angle = angle, band = band, band_angle = bandAngle });

        /// <summary>Every cell that comes within <paramref name="range"/> on both axes.</summary>
        public static View Cells(float range, float band = 0) =>
            new View(Shape.Cells, new AoiView { range = range, band = band });

        /// <summary>Its outline.</summary>
        public Shape Shape => (Shape)Raw.shape;

        /// <summary>The same view, but only of those within so much of the observer's z.</summary>
        public View WithHeight(float height)
        {
            var raw = Raw;
            raw.height = height;
            raw.flags |= Native.AOI_VIEW_HAS_HEIGHT;
            return new View(raw);
        }

        /// <summary>The same view, but blocked by walls.</summary>
        public View WithLineOfSight()
        {
            var raw = Raw;
            raw.flags |= Native.AOI_VIEW_LINE_OF_SIGHT;
            return new View(raw);
        }

        internal unsafe AoiView ToNative()
        {
            var raw = Raw;
            raw.size = (uint)sizeof(AoiView);
            return raw;
        }
    }
}
