import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import aoi.engine.Config;
import aoi.engine.Entity;
import aoi.engine.Explanation;
import aoi.engine.Listener;
import aoi.engine.Moves;
import aoi.engine.Rules;
import aoi.engine.UpdateListener;
import aoi.engine.View;
import aoi.engine.World;
import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.ConcurrentModificationException;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

final class WorldTest {
    private static final View SIGHT = View.circle(10).band(2);

    private final World world = new World();

    private static Listener onEnter(UpdateListener action) {
        return new Listener() {
            @Override
            public void onEnter(long observer, long target) {
                action.onUpdate(observer, target);
            }

            @Override
            public void onLeave(long observer, long target) {
            }
        };
    }

    private static String tick(World world) {
        List<String> heard = new ArrayList<>();
        world.tick(new Listener() {
            @Override
            public void onEnter(long observer, long target) {
                heard.add(observer + " enter " + target);
            }

            @Override
            public void onLeave(long observer, long target) {
                heard.add(observer + " leave " + target);
            }

            @Override
            public void onGone(long observer, long target) {
                heard.add(observer + " gone " + target);
            }

            @Override
            public void onParentChange(long observer, long target, OptionalLong parent) {
                heard.add(observer + " sees " + target + " under " + parent.orElse(0));
            }

            @Override
            public void onWatched(long id, boolean isWatched) {
                heard.add(id + " watched " + isWatched);
            }
        });
        return String.join(", ", heard);
    }

    private void assertRefused(Class<? extends Throwable> kind, String words, Executable call) {
        byte[] before = world.snapshot();
        String message = assertThrows(kind, call).getMessage();
        assertTrue(message.contains(words), message);
        assertArrayEquals(before, world.snapshot());
    }

    @BeforeEach
    void populate() {
        world.insert(Entity.at(1, 0, 0).view(SIGHT), Entity.at(2, 6, 8));
    }

    @AfterEach
    void close() {
        world.close();
    }

    @Test
    void everyKindOfEventArrivesInItsOrder() {
        world.insert(Entity.at(3, 99, 0).parent(2).watchEvents(true));
        assertEquals("1 enter 2, 1 enter 3, 3 watched true", tick(world));
        world.insert(Entity.at(-4, 1, 0));
        world.update(Entity.of(3).parent(-4));
        world.remove(2);
        assertEquals("1 sees 3 under -4, 1 gone 2, 1 enter -4", tick(world));
        world.update(Entity.at(3, 2, 0).parent(null));
        assertEquals("1 sees 3 under 0", tick(world));
        world.update(Entity.of(1).rules(new Rules().hide(3)));
        assertEquals("1 leave 3, 3 watched false", tick(world));
    }

    @Test
    void aRestoredWorldKeepsItsBandsAndExplainsThem() {
        tick(world);
        world.moveTo(2, 11, 0);
        try (World copy = World.restore(world.snapshot())) {
            assertEquals("", tick(copy));
            String reason = "it is held by the band (11 against a limit of 12)";
            assertEquals(new Explanation(true, "held_by_band", reason, 11, 12, 1), copy.explain(1, 2));
        }
    }

    @Test
    void queriesAnswerForTheLastTick() {
        world.update(Entity.of(1).rules(new Rules().tier(5, 2).tier(8, 4).layers(-1)));
        tick(world);
        world.moveTo(2, 50, 0, 3);
        world.turnTo(2, 90);
        assertTrue(world.sees(1, 2) && world.contains(2));
        assertArrayEquals(new long[] {2}, world.visible(1));
        assertArrayEquals(new long[] {2}, world.inRect(5, 5, 5, 5));
        assertArrayEquals(new long[] {2, 1}, world.nearest(6, 6, Integer.MAX_VALUE));
        assertEquals("{\"id\":2,\"x\":50.0,\"y\":0.0,\"z\":3.0,\"facing\":90.0}", world.describe(2).get());
        assertTrue(world.describe(1).get().contains("\"every\":2},{\"beyond\":8.0"));
        assertFalse(world.describe(9).isPresent());
    }

    @Test
    void badInputIsRefusedWholeWithTheUsualException() {
        Class<IllegalArgumentException> bad = IllegalArgumentException.class;
        Moves good = new Moves().add(1, 5, 5);
        assertRefused(bad, "item 1: `y`", () -> world.move(good.add(2, 0, Float.NaN)));
        assertRefused(bad, "`x`", () -> world.insert(Entity.at(5, Float.NaN, 0)));
        assertRefused(bad, "2 ids need 4", () -> new Moves().addAll(new long[2], new float[3]));
        assertRefused(bad, "entity 6: `view.radius`",
            () -> world.insert(Entity.at(5, 0, 0), Entity.at(6, 0, 0).view(View.circle(-1))));
        assertRefused(bad, "loop", () -> world.update(Entity.at(1, 7, 7).parent(2), Entity.of(2).parent(1)));
        assertRefused(bad, "rules.linger", () -> world.update(Entity.of(1).rules(new Rules().linger(70_000))));
        assertRefused(bad, "no place", () -> world.insert(Entity.of(5)));
        assertRefused(bad, "row 1", () -> world.setWalls(new boolean[][] {{true}, {}}, 1, 0, 0));
        assertRefused(bad, "negative", () -> world.setWall(-1, 0, true));
        assertRefused(bad, "snapshot", () -> World.restore(new byte[3]));
        Class<NoSuchElementException> unknown = NoSuchElementException.class;
        assertRefused(unknown, "item 1: there is no entity 9", () -> world.move(new Moves().add(1, 5, 5).add(9, 0, 0)));
        assertRefused(unknown, "no entity 9", () -> world.update(Entity.at(1, 5, 5), Entity.of(9)));
        assertRefused(unknown, "no entity 9", () -> world.explain(1, 9));
        try (World small = new World(new Config().maxEntities(1))) {
            assertThrows(IllegalStateException.class, () -> small.insert(Entity.at(1, 0, 0), Entity.at(2, 0, 0)));
        }
    }

    @Test
    void aClosedWorldRefusesCalls() {
        world.close();
        assertThrows(IllegalStateException.class, () -> world.moveTo(1, 0, 0));
    }

    @Test
    void aSecondThreadIsRefusedOnlyDuringACall() {
        List<Throwable> thrown = new ArrayList<>();
        world.tick(onEnter((observer, target) ->
            thrown.add(CompletableFuture.runAsync(world::close).handle((it, e) -> e.getCause()).join())));
        assertInstanceOf(ConcurrentModificationException.class, thrown.get(0));
        assertEquals(2, CompletableFuture.supplyAsync(world::size).join());
    }

    @Test
    void aListenerThatThrowsStillGetsEveryEvent() {
        world.insert(Entity.at(3, 1, 1));
        List<Boolean> answers = new ArrayList<>();
        Throwable thrown = assertThrows(IllegalStateException.class, () -> world.tick(onEnter((observer, target) -> {
            answers.add(world.sees(observer, target));
            world.close();
        })));
        assertEquals(List.of(true, true), answers);
        assertEquals(1, thrown.getSuppressed().length);
        assertEquals("", tick(world));
    }

    @Test
    void aWarmFrameMakesNoGarbage() {
        for (int id = 0; id < 300; id++) {
            world.insert(Entity.at(id, id, 0).view(SIGHT));
        }
        long[] heard = new long[1];
        UpdateListener count = (observer, target) -> heard[0]++;
        Listener listener = onEnter(count);
        Moves moves = new Moves();
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        long least = Long.MAX_VALUE;
        for (int frame = 0; frame < 40; frame++) {
            final long before = threads.getCurrentThreadAllocatedBytes();
            moves.clear();
            for (int id = 0; id < 300; id++) {
                moves.add(id, id * (1 + frame % 2), 0);
            }
            world.move(moves);
            world.turnTo(0, frame);
            world.tick(listener);
            world.forEachUpdate(count);
            least = Math.min(least, threads.getCurrentThreadAllocatedBytes() - before);
        }
        assertTrue(heard[0] > 100_000);
        assertEquals(0, least);
    }
}
