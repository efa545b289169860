import aoi.engine.Config;
import aoi.engine.Entity;
import aoi.engine.Listener;
import aoi.engine.Moves;
import aoi.engine.View;
import aoi.engine.World;
import java.util.HashMap;
import java.util.Map;

/**
 * A map on which a player walks past monsters. The player sees them from far off. A monster sees less far, starts to
 * chase when the player enters its view, and gives up when the player has outrun it.
 *
 * <p>Run it with {@code java -cp aoi-engine-VERSION.jar Monsters.java}.
 */
public final class Monsters implements Listener {
    private static final float CELL = 16;
    private static final View PLAYER_SIGHT = View.cells(3 * CELL).band(4);
    private static final View MONSTER_SIGHT = View.cells(CELL).band(4);

    private final World world;
    private final Map<Long, Creature> creatures = new HashMap<>();
    private final Moves moves = new Moves();

    private static final class Creature {
        private String name;
        private boolean isPlayer;
        private float x;
        private float y;
        private Creature prey;
    }

    private Monsters(World world) {
        this.world = world;
    }

    private void spawn(String name, boolean isPlayer, float x, float y) {
        Creature creature = new Creature();
        creature.name = name;
        creature.isPlayer = isPlayer;
        creature.x = x;
        creature.y = y;
        long id = creatures.size();
        creatures.put(id, creature);
        world.insert(Entity.at(id, x, y).view(isPlayer ? PLAYER_SIGHT : MONSTER_SIGHT));
    }

    private void step() {
        moves.clear();
        creatures.forEach((id, it) -> {
            if (it.isPlayer) {
                it.x += 2;
            } else if (it.prey != null) {
                it.x += Math.signum(it.prey.x - it.x);
                it.y += Math.signum(it.prey.y - it.y);
            }
            moves.add(id, it.x, it.y);
        });
        world.move(moves);
        world.tick(this);
    }

    @Override
    public void onEnter(long observer, long target) {
        Creature viewer = creatures.get(observer);
        Creature seen = creatures.get(target);
        if (viewer.isPlayer) {
            say(viewer, "sees", seen); // A real server would send a spawn packet.
        } else if (seen.isPlayer && viewer.prey == null) {
            viewer.prey = seen;
            say(viewer, "starts to chase", seen);
        }
    }

    @Override
    public void onLeave(long observer, long target) {
        Creature viewer = creatures.get(observer);
        Creature lost = creatures.get(target);
        if (viewer.isPlayer) {
            say(viewer, "no longer sees", lost);
        } else if (viewer.prey == lost) {
            viewer.prey = null;
            say(viewer, "gives up on", lost);
        }
    }

    private void say(Creature subject, String verb, Creature object) {
        System.out.println("tick " + world.lastTick() + ": " + subject.name + " " + verb + " " + object.name);
    }

    public static void main(String[] arguments) {
        try (World world = new World(new Config().cell(CELL, CELL))) {
            Monsters map = new Monsters(world);
            map.spawn("the player", true, 0, 8);
            map.spawn("the wolf", false, 100, 20);
            map.spawn("the troll", false, 180, 50);
            for (int tick = 0; tick < 150; tick++) {
                map.step();
            }
        }
    }
}
