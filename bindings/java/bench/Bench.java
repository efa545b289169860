import aoi.engine.Config;
import aoi.engine.Entity;
import aoi.engine.Listener;
import aoi.engine.Moves;
import aoi.engine.View;
import aoi.engine.World;
import java.util.Arrays;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** A whole step, from an array of positions to a listener's enters and leaves, beside a grid on primitive arrays. */
public final class Bench {
    static final float RADIUS = 10;
    static final float BAND = 1;
    /** An agent sees about this many others. */
    private static final int NEIGHBOURS = 20;

    private Bench() {
    }

    /** A sum over all events, in which order does not matter. */
    private static final class Digest implements Listener {
        private long sum;

        @Override
        public void onEnter(long observer, long target) {
            sum += (observer + 1) * (target + 3);
        }

        @Override
        public void onLeave(long observer, long target) {
            sum += (observer + 7) * (target + 1);
        }
    }

    private static void run(int agents, int steps) {
        float side = (float) Math.sqrt(agents * Math.PI * RADIUS * RADIUS / NEIGHBOURS);
        Random random = new Random(agents);
        // All are sixteenths, so that both sides measure distances exactly.
        float[] xy = new float[2 * agents];
        float[] velocity = new float[2 * agents];
        for (int at = 0; at < xy.length; at++) {
            xy[at] = random.nextInt((int) (16 * side)) / 16f;
            velocity[at] = random.nextInt(-8, 9) / 16f;
        }
        long[] ids = LongStream.range(0, agents).toArray();
        Grid[] grids = {new Grid(agents, side, 1), new Grid(agents, side, 2)};
        Digest[] digests = {new Digest(), new Digest(), new Digest()};
        long[] nanos = new long[digests.length];
        Moves moves = new Moves();

        try (World world = new World(new Config().defaultView(View.circle(RADIUS).band(BAND)))) {
            world.insert(IntStream.range(0, agents).mapToObj(id -> Entity.at(id, xy[2 * id], xy[2 * id + 1])).toList());
            // The first half warms up.
            for (int step = -steps; step < steps; step++) {
                for (int at = 0; at < xy.length; at++) {
                    if (xy[at] + velocity[at] < 0 || xy[at] + velocity[at] >= side) {
                        velocity[at] = -velocity[at];
                    }
                    xy[at] += velocity[at];
                }
                for (int engine = 0; engine < digests.length; engine++) {
                    long start = System.nanoTime();
                    if (engine < grids.length) {
                        grids[engine].step(xy, digests[engine]);
                    } else {
                        world.move(moves.clear().addAll(ids, xy));
                        world.tick(digests[engine]);
                    }
                    nanos[engine] += step < 0 ? 0 : System.nanoTime() - start;
                }
            }
        }
        if (Arrays.stream(digests).anyMatch(it -> it.sum != digests[0].sum)) {
            throw new AssertionError("the events differ");
        }
        double ours = nanos[2] / 1e6 / steps;
        double grid = Math.min(nanos[0], nanos[1]) / 1e6 / steps;
        System.out.printf("%,7d agents: %8.3f ms a step, the grid %8.3f ms: %.1fx%n", agents, ours, grid, grid / ours);
    }

    public static void main(String[] arguments) {
        run(200, 20_000);
        run(10_000, 400);
        run(200_000, 30);
    }
}
