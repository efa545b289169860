package aoi.engine;

import java.util.Map;
import java.util.StringJoiner;

/** What an observer sees by place. It is immutable, so many entities can share one. */
public final class View extends ViewSettings {
    private View(Map<String, String> values) {
        super(values);
    }

    @Override
    View copy(Map<String, String> changed) {
        return new View(changed);
    }

    private static View shape(String name) {
        return new View(Map.of("shape", '"' + name + '"'));
    }

    /** A circle around the observer. */
    public static View circle(float radius) {
        return shape("circle").withNumber("radius", radius);
    }

    /** A ball around the observer, for which z counts. */
    public static View sphere(float radius) {
        return shape("sphere").withNumber("radius", radius);
    }

    /** A rectangle of this width and height, with the observer in its middle. */
    public static View rect(float w, float h) {
        return shape("rect").withNumber("w", w).withNumber("h", h);
    }

    /** A wedge that points where the observer faces. {@code angle} is its full opening, in degrees. */
    public static View cone(float radius, float angle) {
        return shape("cone").withNumber("radius", radius).withNumber("angle", angle);
    }

    /** The whole cells of the world's grid that lie within {@code range} of the observer, on each axis. */
    public static View cells(float range) {
        return shape("cells").withNumber("range", range);
    }

    /** A polygon that turns with the observer. {@code xy} has an x and a y for each corner, from the observer. */
    public static View polygon(float... xy) {
        if (xy.length % 2 != 0) {
            throw new IllegalArgumentException("a polygon needs an x and a y for each corner");
        }
        StringJoiner points = new StringJoiner(",", "[", "]");
        for (int at = 0; at < xy.length; at += 2) {
            points.add("[" + number("points", xy[at]) + "," + number("points", xy[at + 1]) + "]");
        }
        return shape("polygon").with("points", points.toString());
    }

    /** An observer that sees nothing by place, but still sees its group and what it owns or shows. */
    public static View none() {
        return shape("none");
    }

    /** Moves a rectangle's middle away from the observer. */
    public View offset(float dx, float dy) {
        return withNumber("dx", dx).withNumber("dy", dy);
    }
}
