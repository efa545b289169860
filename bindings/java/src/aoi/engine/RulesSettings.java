// Generated. From the core's settings, by `cargo xtask generate`.

package aoi.engine;

import java.util.Map;

/** The settings of {@link Rules}. Each setter gives a copy. */
public abstract class RulesSettings extends Fields<Rules> {
    RulesSettings(Map<String, String> values) {
        super(values);
    }

    /**
     * Sees only targets whose layers share a bit with these; 1 by default.
     */
    public Rules layers(int value) {
        return with("layers", Integer.toUnsignedString(value));
    }

    /**
     * Sees through these bits of stealth.
     */
    public Rules detects(int value) {
        return with("detects", Integer.toUnsignedString(value));
    }

    /**
     * Sees through any stealth of a target whose centre is within this distance of its own position, plus the band
     * for one that it sees already.
     */
    public Rules detectsWithin(float value) {
        return with("detects_within", number("detects_within", value));
    }

    /** As {@link #detectsWithin(float)}, and {@code null} clears it. */
    public Rules detectsWithin(Float value) {
        return value == null ? with("detects_within", "null") : detectsWithin(value.floatValue());
    }

    /**
     * Also sees through the eyes of its group's members, and of what they own.
     */
    public Rules groupSight(boolean value) {
        return with("group_sight", Boolean.toString(value));
    }

    /**
     * With `false` the entity is only an eye: it lends its view, and sees nothing itself.
     */
    public Rules diffs(boolean value) {
        return with("diffs", Boolean.toString(value));
    }

    /**
     * Keeps a target that is no longer seen by place for up to this many ticks.
     */
    public Rules linger(int value) {
        return with("linger", Integer.toString(value));
    }

    /**
     * Admits a newcomer by place only once it has also been in view at this many ticks in a row before. It has no
     * band until then.
     */
    public Rules dwell(int value) {
        return with("dwell", Integer.toString(value));
    }

    /**
     * Makes it a trigger zone, which reports only what is really in its view. Nothing is always seen, and landmarks,
     * borrowed eyes, `seen_within` and families do not count.
     */
    public Rules sensor(boolean value) {
        return with("sensor", Boolean.toString(value));
    }

    /**
     * Admits only this many newcomers by place in a tick, the best ranked first.
     */
    public Rules maxEnters(int value) {
        return with("max_enters", Integer.toString(value));
    }

    /** As {@link #maxEnters(int)}, and {@code null} clears it. */
    public Rules maxEnters(Integer value) {
        return value == null ? with("max_enters", "null") : maxEnters(value.intValue());
    }

    /**
     * Keeps only this many of those seen by place, the best ranked.
     */
    public Rules maxVisible(int value) {
        return with("max_visible", Integer.toString(value));
    }

    /** As {@link #maxVisible(int)}, and {@code null} clears it. */
    public Rules maxVisible(Integer value) {
        return value == null ? with("max_visible", "null") : maxVisible(value.intValue());
    }

    /**
     * Makes only this many updates due in a tick. The best ranked go first, and none starves.
     */
    public Rules maxUpdates(int value) {
        return with("max_updates", Integer.toString(value));
    }

    /** As {@link #maxUpdates(int)}, and {@code null} clears it. */
    public Rules maxUpdates(Integer value) {
        return value == null ? with("max_updates", "null") : maxUpdates(value.intValue());
    }
}
