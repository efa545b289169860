import aoi.engine.Listener;
import java.util.Arrays;

/**
 * The peer: a dense grid, which a counting sort fills at each step. A row of cells is one run of the sorted arrays, and
 * is scanned without a branch. Sets are diffed with stamps, and nothing is allocated once it is warm.
 */
final class Grid {
    private static final float INNER = Bench.RADIUS * Bench.RADIUS;
    private static final float OUTER = (Bench.RADIUS + Bench.BAND) * (Bench.RADIUS + Bench.BAND);

    /** How many cells a view reaches to each side. */
    private final int reach;
    private final int columns;
    private final float cellsPerUnit;
    private final int[] starts;
    private final int[] cellOf;
    private final int[] ids;
    private final float[] xs;
    private final float[] ys;
    private final int[] near;
    private final int[] stamps;
    private int stamp;
    /** Each agent's set lies in one array, from its {@code setStarts}. The next step's are written beside it. */
    private int[] sets = new int[0];
    private int[] nextSets = new int[0];
    private final int[] setStarts;
    private final int[] setEnds;

    Grid(int agents, float side, int reach) {
        this.reach = reach;
        cellsPerUnit = reach / (Bench.RADIUS + Bench.BAND + 0.01f);
        columns = (int) (side * cellsPerUnit) + 1 + 2 * reach;
        starts = new int[columns * columns + 1];
        cellOf = new int[agents];
        ids = new int[agents];
        xs = new float[agents];
        ys = new float[agents];
        near = new int[agents + 1];
        stamps = new int[agents];
        setStarts = new int[agents];
        setEnds = new int[agents];
    }

    private void sort(float[] xy) {
        Arrays.fill(starts, 0);
        for (int id = 0; id < ids.length; id++) {
            int row = (int) (xy[2 * id + 1] * cellsPerUnit) + reach;
            cellOf[id] = row * columns + (int) (xy[2 * id] * cellsPerUnit) + reach;
            starts[cellOf[id]]++;
        }
        for (int cell = 1; cell < starts.length; cell++) {
            starts[cell] += starts[cell - 1];
        }
        for (int id = 0; id < ids.length; id++) {
            int at = --starts[cellOf[id]];
            ids[at] = id;
            xs[at] = xy[2 * id];
            ys[at] = xy[2 * id + 1];
        }
    }

    /** Lists those within the band in {@code near}, and gives their number. */
    private int scan(int own) {
        int count = 0;
        int cell = cellOf[ids[own]];
        float x = xs[own];
        float y = ys[own];
        for (int middle = cell - reach * columns; middle <= cell + reach * columns; middle += columns) {
            for (int at = starts[middle - reach], end = starts[middle + reach + 1]; at < end; at++) {
                float dx = xs[at] - x;
                float dy = ys[at] - y;
                near[count] = at;
                count += ~Float.floatToRawIntBits(OUTER - (dx * dx + dy * dy)) >>> 31;
            }
        }
        return count;
    }

    void step(float[] xy, Listener listener) {
        sort(xy);
        int used = 0;
        for (int own = 0; own < ids.length; own++) {
            int observer = ids[own];
            int count = scan(own);
            if (used + count > nextSets.length) {
                nextSets = Arrays.copyOf(nextSets, 2 * (used + count));
            }
            int saw = ++stamp;
            int stays = ++stamp;
            int from = setStarts[observer];
            int to = setEnds[observer];
            for (int at = from; at < to; at++) {
                stamps[sets[at]] = saw;
            }
            setStarts[observer] = used;
            int kept = 0;
            for (int index = 0; index < count; index++) {
                int at = near[index];
                int target = ids[at];
                if (stamps[target] == saw) {
                    stamps[target] = stays;
                    nextSets[used++] = target;
                    kept++;
                } else {
                    float dx = xs[at] - xs[own];
                    float dy = ys[at] - ys[own];
                    if (at != own && dx * dx + dy * dy <= INNER) {
                        nextSets[used++] = target;
                        listener.onEnter(observer, target);
                    }
                }
            }
            setEnds[observer] = used;
            for (int at = from; kept < to - from; at++) {
                if (stamps[sets[at]] == saw) {
                    listener.onLeave(observer, sets[at]);
                    kept++;
                }
            }
        }
        int[] old = sets;
        sets = nextSets;
        nextSets = old;
    }
}
