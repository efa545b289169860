package aoi.engine;

import java.nio.ByteBuffer;
import java.nio.FloatBuffer;
import java.nio.LongBuffer;

/**
 * A list of moves in direct memory, for {@link World#move}. Keep one and clear it for each frame, and it makes
 * no garbage. It is for one thread at a time.
 */
public final class Moves {
    private ByteBuffer ids;
    private ByteBuffer xy;
    private LongBuffer idWords;
    private FloatBuffer coordinates;
    private int size;

    /** An empty list. */
    public Moves() {
        grow(64);
    }

    /** Adds one move. */
    public Moves add(long id, float x, float y) {
        if (size == idWords.capacity()) {
            grow(2 * size);
        }
        idWords.put(size, id);
        coordinates.put(2 * size, x).put(2 * size + 1, y);
        size++;
        return this;
    }

    /** Adds a move for each id. {@code places} has an x and a y for each. */
    public Moves addAll(long[] entities, float[] places) {
        if (places.length != 2L * entities.length) {
            throw new IllegalArgumentException(
                entities.length + " ids need " + 2L * entities.length + " coordinates, not " + places.length);
        }
        if (entities.length > idWords.capacity() - size) {
            grow(Math.max(2 * size, size + entities.length));
        }
        idWords.put(size, entities);
        coordinates.put(2 * size, places);
        size += entities.length;
        return this;
    }

    /** Empties the list, and keeps its memory. */
    public Moves clear() {
        size = 0;
        return this;
    }

    /** The number of moves. */
    public int size() {
        return size;
    }

    void stage(long world) {
        Native.moveMany(world, ids, xy, size);
    }

    private void grow(int capacity) {
        ByteBuffer moreIds = Native.buffer(capacity);
        ByteBuffer moreXy = Native.buffer(capacity);
        if (size > 0) {
            moreIds.put(0, ids, 0, Long.BYTES * size);
            moreXy.put(0, xy, 0, Long.BYTES * size);
        }
        ids = moreIds;
        xy = moreXy;
        idWords = ids.asLongBuffer();
        coordinates = xy.asFloatBuffer();
    }
}
