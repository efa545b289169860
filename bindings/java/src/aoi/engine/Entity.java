package aoi.engine;

import java.util.Map;

/** An entity for {@link World#insert}, or a change to one for {@link World#update}. It is immutable. */
public final class Entity extends EntitySettings {
    private Entity(Map<String, String> values) {
        super(values);
    }

    @Override
    Entity copy(Map<String, String> changed) {
        return new Entity(changed);
    }

    /** An entity at a place. */
    public static Entity at(long id, float x, float y) {
        return of(id).withNumber("x", x).withNumber("y", y);
    }

    /** A change to the entity that has this id. Only the fields that are then set change. */
    public static Entity of(long id) {
        return new Entity(Map.of("id", Long.toUnsignedString(id)));
    }

    /** Makes it an observer, or with {@code null}, no observer. */
    public Entity view(View view) {
        return with("view", String.valueOf(view));
    }

    /** Replaces all its settings as an observer, other than its view. */
    public Entity rules(Rules rules) {
        return with("rules", String.valueOf(rules));
    }

    boolean hasPlace() {
        return get("x") != null;
    }
}
