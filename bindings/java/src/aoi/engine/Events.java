package aoi.engine;

import java.nio.ByteBuffer;
import java.util.OptionalLong;

/**
 * Reads the lists of words that {@code native/calls.rs} hands over, and calls a listener with each event. Events come
 * only once, so one on which the listener throws must not cost it the rest.
 */
final class Events {
    private static final int WORD = Long.BYTES;
    private static final int MAX_WORDS = (1 << 28) - 1;
    private static final int MAX_SUPPRESSED = 8;

    private ByteBuffer buffer = Native.buffer(1 << 10);
    private RuntimeException failure;

    void tick(long world, Listener listener) {
        if (grows(Native.tick(world, buffer, false))) {
            Native.tick(world, buffer, true);
        }
        failure = null;
        int gone = tellParents(listener);
        int enters = tellLeaves(gone, listener);
        tellWatched(tellEnters(enters, listener), listener);
        finish();
    }

    void updates(long world, UpdateListener listener) {
        if (grows(Native.updates(world, buffer))) {
            Native.updates(world, buffer);
        }
        failure = null;
        ByteBuffer words = buffer;
        for (int at = WORD, end = endOf(0); at < end; at += 2 * WORD) {
            try {
                listener.onUpdate(words.getLong(at), words.getLong(at + WORD));
            } catch (RuntimeException e) {
                keep(e);
            }
        }
        finish();
    }

    /** Gives whether the buffer was too short for so many words. */
    private boolean grows(int words) {
        boolean isShort = words > buffer.capacity() / WORD;
        if (isShort) {
            buffer = Native.buffer(Math.min(words + words / 4, MAX_WORDS));
        }
        return isShort;
    }

    /** A list starts with its length. Each of the methods that tell of one gives its end. */
    private int endOf(int list) {
        return list + WORD + WORD * (int) buffer.getLong(list);
    }

    private int tellParents(Listener listener) {
        int end = endOf(0);
        for (int at = WORD; at < end; at += 4 * WORD) {
            boolean hasParent = buffer.getLong(at + 2 * WORD) != 0;
            OptionalLong parent = hasParent ? OptionalLong.of(buffer.getLong(at + 3 * WORD)) : OptionalLong.empty();
            try {
                listener.onParentChange(buffer.getLong(at), buffer.getLong(at + WORD), parent);
            } catch (RuntimeException e) {
                keep(e);
            }
        }
        return end;
    }

    /** The places of those that are gone come first, and then the leaves. */
    private int tellLeaves(int gone, Listener listener) {
        ByteBuffer words = buffer;
        int list = endOf(gone);
        int end = endOf(list);
        int nextGone = gone + WORD;
        for (int at = list + WORD, place = 0; at < end; at += 2 * WORD, place++) {
            try {
                if (nextGone < list && words.getLong(nextGone) == place) {
                    nextGone += WORD;
                    listener.onGone(words.getLong(at), words.getLong(at + WORD));
                } else {
                    listener.onLeave(words.getLong(at), words.getLong(at + WORD));
                }
            } catch (RuntimeException e) {
                keep(e);
            }
        }
        return end;
    }

    private int tellEnters(int list, Listener listener) {
        ByteBuffer words = buffer;
        int end = endOf(list);
        for (int at = list + WORD; at < end; at += 2 * WORD) {
            try {
                listener.onEnter(words.getLong(at), words.getLong(at + WORD));
            } catch (RuntimeException e) {
                keep(e);
            }
        }
        return end;
    }

    private void tellWatched(int list, Listener listener) {
        for (int at = list + WORD, end = endOf(list); at < end; at += 2 * WORD) {
            try {
                listener.onWatched(buffer.getLong(at), buffer.getLong(at + WORD) != 0);
            } catch (RuntimeException e) {
                keep(e);
            }
        }
    }

    private void keep(RuntimeException thrown) {
        if (failure == null) {
            failure = thrown;
        } else if (failure != thrown && failure.getSuppressed().length < MAX_SUPPRESSED) {
            failure.addSuppressed(thrown);
        }
    }

    private void finish() {
        if (failure != null) {
            throw failure;
        }
    }
}
