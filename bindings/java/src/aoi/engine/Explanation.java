package aoi.engine;

/**
 * Whether an observer saw a target at the last tick, and why.
 *
 * @param visible whether the target is in the observer's visible set
 * @param rule the name of the deciding rule, such as {@code held_by_band}
 * @param reason the same as a sentence
 * @param measured what the rule measured, such as a distance, or else NaN
 * @param limit the most that the rule allows, or else NaN
 * @param eye the entity through whose eye it was measured, which is mostly the observer
 */
public record Explanation(boolean visible, String rule, String reason, float measured, float limit, long eye) {
    @Override
    public String toString() {
        return reason;
    }
}
