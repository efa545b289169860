package aoi.engine;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;

/** The native library, which the jar holds for each platform. {@code world} is the address of an open world. */
final class Native {
    static {
        String system = System.getProperty("os.name").toLowerCase(Locale.ROOT).split(" ")[0];
        String processor = System.getProperty("os.arch").replace("amd64", "x86_64");
        String file = System.mapLibraryName("aoi_java");
        String resource = "native/" + system + "-" + processor + "/" + file;
        try (InputStream library = Native.class.getResourceAsStream(resource)) {
            if (library == null) {
                throw new UnsatisfiedLinkError("this jar has no " + resource + "; build it on this platform");
            }
            // Only this user can write to such a folder, so nobody else can swap the library.
            Path folder = Files.createTempDirectory("aoi-engine");
            Path copy = folder.resolve(file);
            folder.toFile().deleteOnExit();
            copy.toFile().deleteOnExit();
            Files.copy(library, copy);
            System.load(copy.toAbsolutePath().toString());
        } catch (IOException e) {
            throw new UncheckedIOException("cannot unpack " + file + " into java.io.tmpdir", e);
        }
    }

    private Native() {
    }

    /** Memory that both sides can read as whole words. */
    static ByteBuffer buffer(int words) {
        int bytes = Math.toIntExact((long) Long.BYTES * words + Long.BYTES - 1);
        return ByteBuffer.allocateDirect(bytes).alignedSlice(Long.BYTES).order(ByteOrder.nativeOrder());
    }

    static native long open(String settings);

    static native long restore(byte[] snapshot);

    static native void close(long world);

    static native void stageEntities(long world, String entities, boolean replace);

    static native void moveMany(long world, ByteBuffer ids, ByteBuffer xy, int count);

    static native void moveTo(long world, long id, float x, float y);

    static native void moveInHeight(long world, long id, float x, float y, float z);

    static native void turnTo(long world, long id, float degrees);

    static native void touch(long world, long id);

    static native void remove(long world, long id);

    static native void setWalls(long world, byte[] tiles, int columns, int rows, float tile, float x, float y);

    static native void setWall(long world, int column, int row, boolean isWall);

    /**
     * Gives the number of words in the tick's events, and fills the buffer if it has room for them. A repeat only hands
     * over the last tick's events again.
     */
    static native int tick(long world, ByteBuffer to, boolean isRepeat);

    static native int updates(long world, ByteBuffer to);

    static native long lastTick(long world);

    static native int size(long world);

    static native boolean contains(long world, long id);

    static native String describeEntity(long world, long id);

    static native boolean sees(long world, long observer, long target);

    static native Explanation explain(long world, long observer, long target);

    static native long[] visible(long world, long observer);

    static native long[] watchers(long world, long target);

    static native long[] pointWatchers(long world, float x, float y, float z, int layers);

    static native long[] inCircle(long world, float x, float y, float radius);

    static native long[] inRect(long world, float x, float y, float w, float h);

    static native long[] nearest(long world, float x, float y, int count);

    static native byte[] snapshot(long world);
}
