// Generated. From the core's settings, by `cargo xtask generate`.

package aoi.engine;

import java.util.Map;

/** The settings of {@link View}. Each setter gives a copy. */
public abstract class ViewSettings extends Fields<View> {
    ViewSettings(Map<String, String> values) {
        super(values);
    }

    /**
     * Keeps a visible target until it is `band` outside the shape.
     */
    public View band(float value) {
        return with("band", number("band", value));
    }

    /**
     * Keeps a visible target until it is `degrees` past a side of the cone. Cones only.
     */
    public View bandAngle(float value) {
        return with("band_angle", number("band_angle", value));
    }

    /**
     * Whether walls block this view.
     */
    public View lineOfSight(boolean value) {
        return with("line_of_sight", Boolean.toString(value));
    }

    /**
     * Sees only targets within this height above or below, plus the band when staying. Not for spheres.
     */
    public View height(float value) {
        return with("height", number("height", value));
    }

    /** As {@link #height(float)}, and {@code null} clears it. */
    public View height(Float value) {
        return value == null ? with("height", "null") : height(value.floatValue());
    }

    /**
     * Also sees a target behind a wall if a shoulder of it is clear: a point its body's radius plus this distance to
     * either side. So nothing pops in at a corner.
     */
    public View peek(float value) {
        return with("peek", number("peek", value));
    }

    /** As {@link #peek(float)}, and {@code null} clears it. */
    public View peek(Float value) {
        return value == null ? with("peek", "null") : peek(value.floatValue());
    }
}
