package aoi.engine;

import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.util.Arrays;
import java.util.Collection;
import java.util.ConcurrentModificationException;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.locks.ReentrantLock;

/**
 * One map, room or instance. Changes are staged, and {@link #tick} commits them and tells who entered and left whose
 * view. Ids are any {@code long}, and are read as unsigned.
 *
 * <p>A call that is refused changes nothing. A bad value throws {@link IllegalArgumentException}, an unknown id
 * {@link java.util.NoSuchElementException}, and a world that is closed or full {@link IllegalStateException}. Threads
 * may take turns, but one that calls while another is in a call gets a {@link ConcurrentModificationException}.
 */
public final class World implements AutoCloseable {
    private static final Cleaner CLEANER = Cleaner.create();

    private final long address;
    private final Cleaner.Cleanable cleanable;
    private final ReentrantLock lock = new ReentrantLock();
    private final Events events = new Events();
    private boolean isClosed;

    /** An empty world with the default settings. */
    public World() {
        this(new Config());
    }

    /** An empty world. */
    public World(Config config) {
        this(Native.open(config.toString()));
    }

    private World(long address) {
        this.address = address;
        cleanable = CLEANER.register(this, () -> Native.close(address));
    }

    /** The world that a {@link #snapshot} was taken of. The same calls then give the same events. */
    public static World restore(byte[] snapshot) {
        return new World(Native.restore(Objects.requireNonNull(snapshot)));
    }

    /** Adds entities, or replaces all fields of those that have these ids. */
    public void insert(Entity... entities) {
        insert(Arrays.asList(entities));
    }

    /** Adds entities, or replaces all fields of those that have these ids. */
    public void insert(Collection<Entity> entities) {
        for (Entity entity : entities) {
            if (!entity.hasPlace()) {
                throw new IllegalArgumentException(entity + " has no place; make it with Entity.at");
            }
        }
        stage(entities, true);
    }

    /** Changes only the fields that are set, of entities that exist. */
    public void update(Entity... changes) {
        Arrays.stream(changes).forEach(Objects::requireNonNull);
        stage(Arrays.asList(changes), false);
    }

    private void stage(Collection<Entity> entities, boolean replace) {
        String json = Arrays.toString(entities.toArray());
        long world = enter();
        try {
            Native.stageEntities(world, json, replace);
        } finally {
            exit();
        }
    }

    /** Replaces the walls by square tiles, {@code isWall[row][column]}, whose first has its least corner at x, y. */
    public void setWalls(boolean[][] isWall, float tile, float x, float y) {
        int columns = isWall.length == 0 ? 0 : isWall[0].length;
        byte[] tiles = new byte[Math.multiplyExact(columns, isWall.length)];
        for (int row = 0; row < isWall.length; row++) {
            if (isWall[row].length != columns) {
                throw new IllegalArgumentException("row " + row + " is not as long as the first");
            }
            for (int column = 0; column < columns; column++) {
                tiles[row * columns + column] = (byte) (isWall[row][column] ? 1 : 0);
            }
        }
        long world = enter();
        try {
            Native.setWalls(world, tiles, columns, isWall.length, tile, x, y);
        } finally {
            exit();
        }
    }

    /**
     * Commits all that is staged, and tells the listener what changed. The listener may ask the world questions, and
     * stage changes for the next tick. If it throws, it still gets all events, and its exception is thrown afterwards.
     */
    public void tick(Listener listener) {
        Objects.requireNonNull(listener);
        long world = enterAlone();
        try {
            events.tick(world, listener);
        } finally {
            exit();
        }
    }

    /** Tells the listener of each pair whose observer is due an update of the target, as of the last tick. */
    public void forEachUpdate(UpdateListener listener) {
        Objects.requireNonNull(listener);
        long world = enterAlone();
        try {
            events.updates(world, listener);
        } finally {
            exit();
        }
    }

    /** Stages all of the moves, or none. This is the fastest way to move many entities. */
    public void move(Moves moves) {
        long world = enter();
        try {
            moves.stage(world);
        } finally {
            exit();
        }
    }

    /** Moves an entity, by any distance. */
    public void moveTo(long id, float x, float y) {
        long world = enter();
        try {
            Native.moveTo(world, id, x, y);
        } finally {
            exit();
        }
    }

    /** Moves an entity in height too. */
    public void moveTo(long id, float x, float y, float z) {
        long world = enter();
        try {
            Native.moveInHeight(world, id, x, y, z);
        } finally {
            exit();
        }
    }

    /** Turns an entity to face so many degrees: 0 is +x, and 90 is +y. */
    public void turnTo(long id, float degrees) {
        long world = enter();
        try {
            Native.turnTo(world, id, degrees);
        } finally {
            exit();
        }
    }

    /** Marks an entity as changed, so that its watchers are due an update. */
    public void touch(long id) {
        long world = enter();
        try {
            Native.touch(world, id);
        } finally {
            exit();
        }
    }

    /** Removes an entity. Inserting the id again makes a new one. */
    public void remove(long id) {
        long world = enter();
        try {
            Native.remove(world, id);
        } finally {
            exit();
        }
    }

    /** Closes or opens one tile, as a door does. */
    public void setWall(int column, int row, boolean isWall) {
        long world = enter();
        try {
            Native.setWall(world, column, row, isWall);
        } finally {
            exit();
        }
    }

    /** The number of the last tick, or 0 in a new world. */
    public long lastTick() {
        long world = enter();
        try {
            return Native.lastTick(world);
        } finally {
            exit();
        }
    }

    /** The number of entities, as staged. */
    public int size() {
        long world = enter();
        try {
            return Native.size(world);
        } finally {
            exit();
        }
    }

    /** Whether an entity has this id, as staged. */
    public boolean contains(long id) {
        long world = enter();
        try {
            return Native.contains(world, id);
        } finally {
            exit();
        }
    }

    /** An entity's staged fields as JSON, for a log or a debugger. */
    public Optional<String> describe(long id) {
        long world = enter();
        try {
            return Optional.ofNullable(Native.describeEntity(world, id));
        } finally {
            exit();
        }
    }

    /** Whether the observer saw the target at the last tick. */
    public boolean sees(long observer, long target) {
        long world = enter();
        try {
            return Native.sees(world, observer, target);
        } finally {
            exit();
        }
    }

    /** Whether the observer saw the target at the last tick, and the rule that decided. */
    public Explanation explain(long observer, long target) {
        long world = enter();
        try {
            return Native.explain(world, observer, target);
        } finally {
            exit();
        }
    }

    /** The ids that the observer saw at the last tick, ascending. */
    public long[] visible(long observer) {
        long world = enter();
        try {
            return Native.visible(world, observer);
        } finally {
            exit();
        }
    }

    /** The observers that saw the target at the last tick, ascending. */
    public long[] watchers(long target) {
        long world = enter();
        try {
            return Native.watchers(world, target);
        } finally {
            exit();
        }
    }

    /** The observers that had a point on these layers in view: those to tell of an explosion there. */
    public long[] pointWatchers(float x, float y, float z, int layers) {
        long world = enter();
        try {
            return Native.pointWatchers(world, x, y, z, layers);
        } finally {
            exit();
        }
    }

    /** The entities that were in a circle at the last tick, ascending. */
    public long[] inCircle(float x, float y, float radius) {
        long world = enter();
        try {
            return Native.inCircle(world, x, y, radius);
        } finally {
            exit();
        }
    }

    /** The entities that were in a rectangle, which is given by its least corner and its size. */
    public long[] inRect(float x, float y, float w, float h) {
        long world = enter();
        try {
            return Native.inRect(world, x, y, w, h);
        } finally {
            exit();
        }
    }

    /** The entities that were nearest to a point at the last tick, the nearest first. */
    public long[] nearest(float x, float y, int count) {
        long world = enter();
        try {
            return Native.nearest(world, x, y, count);
        } finally {
            exit();
        }
    }

    /** The whole world as bytes, which every later release can {@link #restore}. */
    public byte[] snapshot() {
        long world = enter();
        try {
            return Native.snapshot(world);
        } finally {
            exit();
        }
    }

    /** Frees the world's memory. Closing it again does nothing. */
    @Override
    public void close() {
        refuseFromListener();
        acquire();
        try {
            isClosed = true;
            cleanable.clean();
        } finally {
            exit();
        }
    }

    private void acquire() {
        if (!lock.tryLock()) {
            throw new ConcurrentModificationException("another thread is using this world");
        }
    }

    private void refuseFromListener() {
        if (lock.isHeldByCurrentThread()) {
            throw new IllegalStateException("a listener cannot tick or close its world, or read its updates");
        }
    }

    private long enterAlone() {
        refuseFromListener();
        return enter();
    }

    private long enter() {
        acquire();
        if (isClosed) {
            lock.unlock();
            throw new IllegalStateException("this world is closed");
        }
        return address;
    }

    private void exit() {
        lock.unlock();
        // The cleaner must not free the world during a call.
        Reference.reachabilityFence(this);
    }
}
