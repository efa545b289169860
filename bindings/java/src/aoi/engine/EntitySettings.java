// Generated. From the core's settings, by `cargo xtask generate`.

package aoi.engine;

import java.util.Map;

/** The settings of {@link Entity}. Each setter gives a copy. */
public abstract class EntitySettings extends Fields<Entity> {
    EntitySettings(Map<String, String> values) {
        super(values);
    }

    /**
     * Its elevation, which spheres and views with a height compare.
     */
    public Entity z(float value) {
        return with("z", number("z", value));
    }

    /**
     * Where its cone or polygon points, in degrees: 0 is +x and 90 is +y.
     */
    public Entity facing(float value) {
        return with("facing", number("facing", value));
    }

    /**
     * A number that comes back with each enter, so that a client knows what to spawn.
     */
    public Entity tag(int value) {
        return with("tag", Integer.toUnsignedString(value));
    }

    /**
     * The layers it is on, as bits; 1 by default.
     */
    public Entity layers(int value) {
        return with("layers", Integer.toUnsignedString(value));
    }

    /**
     * The bits that an observer must detect, all of them, to see it.
     */
    public Entity stealth(int value) {
        return with("stealth", Integer.toUnsignedString(value));
    }

    /**
     * Whether it is seen from anywhere.
     */
    public Entity global(boolean value) {
        return with("global", Boolean.toString(value));
    }

    /**
     * The entity that always sees it, and sees through its eyes.
     */
    public Entity owner(long value) {
        return with("owner", Long.toUnsignedString(value));
    }

    /** As {@link #owner(long)}, and {@code null} clears it. */
    public Entity owner(Long value) {
        return value == null ? with("owner", "null") : owner(value.longValue());
    }

    /**
     * Its party, whose members always see each other.
     */
    public Entity group(long value) {
        return with("group", Long.toUnsignedString(value));
    }

    /** As {@link #group(long)}, and {@code null} clears it. */
    public Entity group(Long value) {
        return value == null ? with("group", "null") : group(value.longValue());
    }

    /**
     * The radius of its body, which enters a view by its edge.
     */
    public Entity radius(float value) {
        return with("radius", number("radius", value));
    }

    /**
     * Makes it a landmark, seen within this distance whatever a view's size, height or walls.
     */
    public Entity seenFrom(float value) {
        return with("seen_from", number("seen_from", value));
    }

    /** As {@link #seenFrom(float)}, and {@code null} clears it. */
    public Entity seenFrom(Float value) {
        return value == null ? with("seen_from", "null") : seenFrom(value.floatValue());
    }

    /**
     * It is in a view only while its centre is also within this distance of that eye.
     */
    public Entity seenWithin(float value) {
        return with("seen_within", number("seen_within", value));
    }

    /** As {@link #seenWithin(float)}, and {@code null} clears it. */
    public Entity seenWithin(Float value) {
        return value == null ? with("seen_within", "null") : seenWithin(value.floatValue());
    }

    /**
     * Attaches it to whichever entity holds this id. It is then seen with its parent, wherever it is itself: it
     * enters after the parent and leaves before it.
     */
    public Entity parent(long value) {
        return with("parent", Long.toUnsignedString(value));
    }

    /** As {@link #parent(long)}, and {@code null} clears it. */
    public Entity parent(Long value) {
        return value == null ? with("parent", "null") : parent(value.longValue());
    }

    /**
     * Its rank under an observer's limits; the highest goes first.
     */
    public Entity priority(int value) {
        return with("priority", Integer.toString(value));
    }

    /**
     * Whether a tick tells when it gains its first watcher and loses its last.
     */
    public Entity watchEvents(boolean value) {
        return with("watch_events", Boolean.toString(value));
    }

    /**
     * Its changes are due to each watcher at most once in this many ticks; 1 by default. If the watcher has a tier
     * for it too, the longer period holds. The last change always arrives.
     */
    public Entity updateEvery(int value) {
        return with("update_every", Integer.toString(value));
    }
}
