import aoi.engine.Entity;
import aoi.engine.Listener;
import aoi.engine.Moves;
import aoi.engine.Rules;
import aoi.engine.View;
import aoi.engine.World;
import java.util.List;

/** The scenes of tests/digests, whose Rust prints the lines that this must print. */
public final class Scenes implements Listener {
    private static final int ENTITIES = 400;
    private static final int SIDE = 300;
    private static final int TICKS = 24;
    private static final List<String> KINDS = List.of("enters", "leaves", "updates", "answers");
    private static final List<String> SHAPES = List.of("rect", "circle", "cone", "cells", "sphere", "polygon");
    private static final List<String> RULES = List.of(("plain bodies height walls layers stealth landmarks pets parties"
        + " cap tiers families loot dwell zones peek detection periods").split(" "));

    private final long[] counts = new long[KINDS.size()];
    private final long[] sums = new long[KINDS.size()];
    private long tick;
    private long draws;

    private static View view(String shape) {
        return switch (shape) {
            case "rect" -> View.rect(60, 40).offset(5, -2);
            case "circle" -> View.circle(30);
            case "cone" -> View.cone(45, 100).bandAngle(10);
            case "cells" -> View.cells(20);
            case "sphere" -> View.sphere(30);
            default -> View.polygon(50, 0, -30, 40, -10, 0, -30, -40);
        };
    }

    private static Entity withRule(String rule, int id, Entity it, String shape) {
        View view = view(shape).band(3);
        Rules rules = new Rules();
        Entity plain = it.view(view);
        return switch (rule) {
            case "bodies" -> plain.radius(id % 4);
            case "height" -> it.view(view.height("sphere".equals(shape) ? null : 2f)).z(id % 9);
            case "walls" -> it.view(view.lineOfSight(true));
            case "layers" -> plain.layers(1 << id % 2).rules(rules.layers(1 + id % 3));
            case "stealth" -> plain.stealth(id % 3).rules(rules.detects(id % 4));
            case "landmarks" -> plain.seenFrom(id % 50 == 0 ? 80f : null).global(id == 7);
            case "pets" -> (id % 2 == 1 ? plain.owner(id - 1) : plain).rules(rules.diffs(id % 4 != 1));
            case "parties" -> plain.group(id / 3).rules(rules.groupSight(true));
            case "cap" -> plain.priority(id % 5 - 2).rules(rules.maxVisible(6).maxEnters(3).linger(2));
            case "tiers" -> plain.rules(rules.tier(15, 3).maxUpdates(5));
            case "families" -> id % 3 > 0 ? plain.parent(id - 1) : plain;
            case "loot" -> id % 2 == 0 ? plain.seenWithin(12) : plain;
            case "dwell" -> plain.rules(rules.dwell(2));
            case "zones" -> plain.group(id / 3).rules(rules.sensor(id % 2 == 0));
            case "peek" -> it.view(view.lineOfSight(true).peek(1)).radius(id % 3);
            case "detection" -> plain.stealth(id % 2).rules(rules.detectsWithin(9));
            case "periods" -> plain.updateEvery(1 + id % 4);
            default -> plain;
        };
    }

    private static long mix(long value) {
        long once = value * 0x9e3779b97f4a7c15L;
        long twice = (once ^ once >>> 30) * 0xbf58476d1ce4e5b9L;
        return twice ^ twice >>> 31;
    }

    private float below(int end) {
        return Long.remainderUnsigned(mix(++draws), end);
    }

    private void add(int kind, long observer, long target) {
        counts[kind]++;
        sums[kind] += mix(tick << 40 | observer << 20 | target);
    }

    @Override
    public void onEnter(long observer, long target) {
        add(0, observer, target);
    }

    @Override
    public void onLeave(long observer, long target) {
        add(1, observer, target);
    }

    private void play(World world, String shape, String rule) {
        boolean[][] walls = new boolean[60][60];
        for (int at = 0; at < 60 * 60; at++) {
            walls[at / 60][at % 60] = (at % 60 * 7 + at / 60 * 13) % 17 == 0;
        }
        world.setWalls(walls, 5, 0, 0);
        float[] xy = new float[2 * ENTITIES];
        for (int id = 0; id < ENTITIES; id++) {
            xy[2 * id] = below(SIDE);
            xy[2 * id + 1] = below(SIDE);
            world.insert(withRule(rule, id, Entity.at(id, xy[2 * id], xy[2 * id + 1]).facing(below(360)), shape));
        }

        Moves moves = new Moves();
        for (tick = 0; tick < TICKS; tick++) {
            world.tick(this);
            world.forEachUpdate((observer, target) -> add(2, observer, target));
            for (long id : world.watchers(tick)) {
                add(3, id, tick);
            }
            for (long id : world.inCircle(xy[0], xy[1], 50)) {
                add(3, 0, id);
            }
            for (long id : world.pointWatchers(xy[2], xy[3], 0, 1)) {
                add(3, id, 0);
            }
            moves.clear();
            for (int id = 0; id < (tick % 4 == 3 ? 5 : ENTITIES); id++) {
                boolean jumps = below(100) == 0;
                for (int at = 2 * id; at < 2 * id + 2; at++) {
                    xy[at] = jumps ? below(SIDE) : xy[at] + below(4096) / 1024 - 2;
                }
                moves.add(id, xy[2 * id], xy[2 * id + 1]);
            }
            world.move(moves);
        }
    }

    public static void main(String[] arguments) {
        for (String shape : SHAPES) {
            for (String rule : RULES) {
                Scenes scene = new Scenes();
                try (World world = new World()) {
                    scene.play(world, shape, rule);
                }
                for (int kind = 0; kind < KINDS.size(); kind++) {
                    System.out.printf("%s with %s: %d %s, digest %x%n",
                        shape, rule, scene.counts[kind], KINDS.get(kind), scene.sums[kind]);
                }
            }
        }
    }
}
