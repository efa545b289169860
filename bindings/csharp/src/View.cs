using System;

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
        /// <summary>A ball, for which height counts as distance.</summary>
        Sphere = Native.AOI_SHAPE_SPHERE,
        /// <summary>Any outline, which turns with the observer.</summary>
        Polygon = Native.AOI_SHAPE_POLYGON,
    }

    /// <summary>What an observer sees by place. Angles are in degrees.</summary>
    public readonly struct View : IEquatable<View>
    {
        /// <summary>Its size and its points are left at zero, so that equal views have equal bytes.</summary>
        private readonly AoiView raw;
        private readonly float[] points;

        private View(Shape shape, AoiView sizes, float[] points = null)
        {
            raw = sizes;
            raw.shape = (uint)shape;
            this.points = points;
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

        /// <summary>A ball around the observer.</summary>
        public static View Sphere(float radius, float band = 0) =>
            new View(Shape.Sphere, new AoiView { radius = radius, band = band });

        /// <summary>
        /// An outline with an x and a y for each of 3 to 1,024 corners, from the observer and turned by its facing.
        /// They are copied.
        /// </summary>
        public static View Polygon(ReadOnlySpan<float> xy, float band = 0)
        {
            if (xy.Length % 2 != 0) throw new AoiException(AoiError.Invalid, "`xy` must have an x and a y for each corner");
            return new View(Shape.Polygon, new AoiView { band = band }, xy.ToArray());
        }

        /// <summary>Its outline.</summary>
        public Shape Shape => (Shape)raw.shape;

        /// <summary>A rectangle's width and height. Like each size below, it is zero for any other shape.</summary>
        public (float Width, float Height) Size => (raw.w, raw.h);

        /// <summary>A rectangle's centre, from the observer.</summary>
        public (float X, float Y) Offset => (raw.dx, raw.dy);

        /// <summary>How far a circle, a cone or a sphere reaches.</summary>
        public float Radius => raw.radius;

        /// <summary>A cone's whole opening.</summary>
        public float Angle => raw.angle;

        /// <summary>How far past a cone's side a visible target is kept.</summary>
        public float BandAngle => raw.band_angle;

        /// <summary>How far a view of cells reaches.</summary>
        public float Range => raw.range;

        /// <summary>An x and a y for each corner of a polygon.</summary>
        public ReadOnlySpan<float> Points => points;

        /// <summary>How far outside the shape a visible target is kept.</summary>
        public float Band => raw.band;

        /// <summary>As given to <see cref="WithHeight"/>.</summary>
        public float? Height => Flags.Optional(raw.flags, Native.AOI_VIEW_HAS_HEIGHT, raw.height);

        /// <summary>Whether walls block it.</summary>
        public bool LineOfSight => Flags.Has(raw.flags, Native.AOI_VIEW_LINE_OF_SIGHT);

        /// <summary>As given to <see cref="WithPeek"/>.</summary>
        public float? Peek => Flags.Optional(raw.flags, Native.AOI_VIEW_HAS_PEEK, raw.peek);

        /// <summary>The same view, but only of those within so much of the observer's z; null for any.</summary>
        public View WithHeight(float? height)
        {
            var copy = raw;
            copy.height = height ?? 0;
            return With(copy, Native.AOI_VIEW_HAS_HEIGHT, height.HasValue);
        }

        /// <summary>The same view, blocked by walls or not.</summary>
        public View WithLineOfSight(bool blockedByWalls = true) => With(raw, Native.AOI_VIEW_LINE_OF_SIGHT, blockedByWalls);

        /// <summary>With line of sight, it also sees one whose body, grown by so much, shows past a corner.</summary>
        public View WithPeek(float? peek)
        {
            var copy = raw;
            copy.peek = peek ?? 0;
            return With(copy, Native.AOI_VIEW_HAS_PEEK, peek.HasValue);
        }

        /// <summary>Whether both have the same shape, sizes and points.</summary>
        public unsafe bool Equals(View other)
        {
            AoiView ours = raw, theirs = other.raw;
            return new ReadOnlySpan<byte>(&ours, sizeof(AoiView)).SequenceEqual(new ReadOnlySpan<byte>(&theirs, sizeof(AoiView)))
                && Points.SequenceEqual(other.Points);
        }

        /// <inheritdoc/>
        public override bool Equals(object obj) => obj is View other && Equals(other);

        /// <inheritdoc/>
        public override int GetHashCode() => (raw.shape, raw.w, raw.radius, raw.range, Points.Length).GetHashCode();

        /// <inheritdoc cref="Equals(View)"/>
        public static bool operator ==(View left, View right) => left.Equals(right);

        /// <summary>Whether they differ.</summary>
        public static bool operator !=(View left, View right) => !left.Equals(right);

        /// <summary>Copies a polygon's points to <paramref name="place"/>, and steps past them.</summary>
        internal unsafe AoiView ToNative(ref float* place)
        {
            var copy = ToNative();
            copy.points = place;
            copy.point_count = (UIntPtr)(Points.Length / 2);
            foreach (float value in Points) *place++ = value;
            return copy;
        }

        /// <summary>Without a polygon's points.</summary>
        internal unsafe AoiView ToNative()
        {
            var copy = raw;
            copy.size = (uint)sizeof(AoiView);
            return copy;
        }

        internal static unsafe View FromNative(AoiView raw)
        {
            float[] points = new ReadOnlySpan<float>(raw.points, 2 * (int)raw.point_count).ToArray();
            raw.size = 0;
            raw.points = null;
            raw.point_count = UIntPtr.Zero;
            return new View((Shape)raw.shape, raw, points);
        }

        private View With(AoiView sizes, uint flag, bool isSet)
        {
            sizes.flags = sizes.flags & ~flag | Flags.If(isSet, flag);
            return new View(Shape, sizes, points);
        }
    }
}
