package aoi.engine;

import java.util.Map;

/** A world's settings. The defaults suit most worlds, and none needs tuning for speed. It is immutable. */
public final class Config extends Fields<Config> {
    /** The defaults. */
    public Config() {
        this(Map.of());
    }

    private Config(Map<String, String> values) {
        super(values);
    }

    @Override
    Config copy(Map<String, String> changed) {
        return new Config(changed);
    }

    /** The size of the cells of {@link View#cells}; 16 by 16 by default. */
    public Config cell(float w, float h) {
        return with("cell", "{\"w\":" + number("cell", w) + ",\"h\":" + number("cell", h) + "}");
    }

    /** The view of entities that are inserted without naming one. */
    public Config defaultView(View view) {
        return with("default_view", String.valueOf(view));
    }

    /** The most entities that the world holds; 2^24 by default. */
    public Config maxEntities(int limit) {
        return with("max_entities", Integer.toString(limit));
    }

    /** The most pairs that the world remembers; 2^26 by default. Past it, pairs in the band leave early. */
    public Config maxPairs(int limit) {
        return with("max_pairs", Integer.toString(limit));
    }
}
