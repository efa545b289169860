package aoi.engine;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.StringJoiner;

/**
 * Named values, which go to the native library as the server's JSON. They are immutable: each setter gives a copy.
 *
 * @param <T> the class that extends this one
 */
public abstract class Fields<T> {
    /** Each value is JSON. */
    private final Map<String, String> values;

    Fields(Map<String, String> values) {
        this.values = values;
    }

    abstract T copy(Map<String, String> changed);

    final String get(String name) {
        return values.get(name);
    }

    final T with(String name, String json) {
        Map<String, String> changed = new LinkedHashMap<>(values);
        changed.put(name, json);
        return copy(changed);
    }

    /** JSON has no way to write a NaN, so it is refused here. */
    static String number(String name, float value) {
        if (!Float.isFinite(value)) {
            throw new IllegalArgumentException("`" + name + "` must be a finite number, not " + value);
        }
        return Float.toString(value);
    }

    final T withNumber(String name, float value) {
        return with(name, number(name, value));
    }

    /** The fields that are set, as JSON. */
    @Override
    public final String toString() {
        StringJoiner json = new StringJoiner(",", "{", "}");
        values.forEach((name, value) -> json.add('"' + name + "\":" + value));
        return json.toString();
    }
}
