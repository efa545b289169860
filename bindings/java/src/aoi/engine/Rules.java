package aoi.engine;

import java.util.Arrays;
import java.util.Map;
import java.util.stream.Collectors;

/** An observer's settings other than its view. It is immutable. */
public final class Rules extends RulesSettings {
    /** The defaults. */
    public Rules() {
        this(Map.of());
    }

    private Rules(Map<String, String> values) {
        super(values);
    }

    @Override
    Rules copy(Map<String, String> changed) {
        return new Rules(changed);
    }

    /** The ids that it never sees. */
    public Rules hide(long... ids) {
        return with("hide", list(ids));
    }

    /** The ids that it always sees, unless it hides them. */
    public Rules show(long... ids) {
        return with("show", list(ids));
    }

    /** Adds a tier: changes of targets farther than {@code beyond} are due once in {@code every} ticks. */
    public Rules tier(float beyond, int every) {
        String tier = "{\"beyond\":" + number("beyond", beyond) + ",\"every\":" + every + "}]";
        String earlier = get("tiers");
        return with("tiers", earlier == null ? "[" + tier : earlier.replace("]", "," + tier));
    }

    private static String list(long[] ids) {
        return Arrays.stream(ids).mapToObj(Long::toUnsignedString).collect(Collectors.joining(",", "[", "]"));
    }
}
