package aoi.engine;

import java.util.OptionalLong;

/**
 * Hears what a tick changed. All changes of parent come first, then all leaves, and then all enters.
 * A parent enters before its child, and leaves after it.
 */
public interface Listener {
    /** The observer now sees the target. */
    void onEnter(long observer, long target);

    /** The observer no longer sees the target. */
    void onLeave(long observer, long target);

    /** The target leaves because it was removed from the world. By default this calls {@link #onLeave}. */
    default void onGone(long observer, long target) {
        onLeave(observer, target);
    }

    /** The observer goes on seeing the target, under another parent or under none. */
    default void onParentChange(long observer, long target, OptionalLong parent) {
    }

    /** An entity that asked for {@link Entity#watchEvents} gained its first watcher, or lost its last. */
    default void onWatched(long id, boolean isWatched) {
    }
}
