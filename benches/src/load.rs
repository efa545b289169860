//! The loads, as data. `docs/performance.md` describes each.

/// Where the entities stand.
#[derive(Clone, Copy, PartialEq)]
pub enum Ground {
    /// Evenly over a square with this side.
    Square(f32),
    /// Two thirds around twelve hubs in a square with this side, and the rest evenly.
    Hubs(f32),
    /// Half evenly over a vast map, and half in twenty towns.
    Towns,
    /// Two squares with this side, ten million units apart.
    TwoSquares(f32),
    /// Along the y axis, for this length.
    Line(f32),
    /// Evenly through a cube with this side. Round views are then spheres.
    Cube(f32),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Views {
    /// 200 by 200.
    Squares,
    /// With a radius of 100.
    Circles,
    /// With radii from 80 to 120.
    MixedCircles,
    /// With radii from 30 to 150, and a few of 2,000.
    WildCircles,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Motion {
    /// This share of the entities is walking at any time.
    Walk(f32),
    /// As `Walk`; and at each tick one in 200 jumps, and one in 200 is removed and added elsewhere.
    Churn(f32),
    /// So many entities walk, and always the same ones.
    Few(usize),
    /// As `Walk`; and at each tick one in 100 is removed and added elsewhere.
    Respawn(f32),
    Teleport,
    /// Everyone is added at one tick and removed at the next. Only the first is timed.
    Spawn,
    /// The same, and only the second is timed.
    Removal,
}

/// What is done after each tick, besides reading the events.
#[derive(Clone, Copy, PartialEq)]
pub enum Reads {
    Nothing,
    /// Every observer's due updates.
    Updates,
    /// The events and the updates are encoded into a buffer for each observer.
    Bytes,
    VisibleSets,
    WatchersOfMovers,
}

/// What only `aoi-core` is given.
#[derive(Clone, Copy, PartialEq)]
pub enum Variation {
    None,
    /// Layers, bodies, parties, landmarks and globals at once.
    Rules,
    Landmark,
    Walls,
    TwoFloors,
    /// A floor for every hundred entities.
    Stacked,
    Tiers,
    Budget(u32),
    Cap(u32),
    /// A cap, among targets of three priorities.
    CapWithPriorities(u32),
    CapWithDwell(u32),
    Linger(u16),
    /// As `Linger`, but one target has jumped far away and back before the first tick that counts.
    LingerAfterJump,
    /// The last so many entities are global.
    Globals(usize),
    /// The first entity owns all the others.
    OneOwner,
    OneGroup,
    /// Each entity is the child of the one before, in chains as long as a family can be deep.
    Chains,
    /// The world has held so many entities before the first tick that counts, and has been shrunk.
    Spike(usize),
    /// Every second entity is owned by the one before.
    Pets,
    /// Groups of five that share their sight.
    Parties,
    /// Eight entities own all the others.
    Units,
    /// One in twenty is in one of two groups that share their sight.
    Teams,
    /// Views are as wide as the world, and so thin that they hold as many as before.
    ThinViews,
    /// Each observer has two children, which move with it.
    Families,
    /// There are also a thousand concave sensors, where the crowds are.
    Zones,
    /// Observers share their sight in fives.
    ObserversInParties,
    /// Half of those that do not observe have an owner.
    Owners,
    /// What many games turn on: `linger`, a budget, groups of five and owners.
    Usual,
    /// Moves name their entities by id. In all other loads they go by handle.
    ById,
    /// By id, with ids that are multiples of this.
    IdStride(u64),
    Cell(f32),
}

/// What a load's time is compared with.
#[derive(Clone, Copy)]
pub enum Against {
    Peers,
    /// It is there for other loads to be compared with.
    Nothing,
    /// `aoi-core` on another load.
    Load(&'static Load),
    /// Itself on two threads.
    TwoThreads,
    /// The other sizes and motions of the world with this name.
    Scaling(&'static str),
}

#[derive(Clone, Copy)]
pub struct Load {
    pub name: &'static str,
    pub entities: usize,
    /// The first so many entities observe.
    pub observers: usize,
    pub ground: Ground,
    pub views: Views,
    pub motion: Motion,
    /// The least and the most that a walker goes in a tick.
    pub speed: [f32; 2],
    pub reads: Reads,
    pub variation: Variation,
    pub against: Against,
}

const fn all_walk(name: &'static str, entities: usize, side: f32) -> Load {
    Load {
        name,
        entities,
        observers: entities,
        ground: Ground::Square(side),
        views: Views::Squares,
        motion: Motion::Walk(1.0),
        speed: [0.5, 2.0],
        reads: Reads::Nothing,
        variation: Variation::None,
        against: Against::Peers,
    }
}

const fn like(base: &'static Load, name: &'static str) -> Load {
    Load { name, against: Against::Load(base), ..*base }
}

const fn varied(base: &'static Load, name: &'static str, variation: Variation) -> Load {
    Load { variation, ..like(base, name) }
}

const fn baseline(name: &'static str, entities: usize, side: f32) -> Load {
    Load { against: Against::Nothing, ..all_walk(name, entities, side) }
}

pub const PLAINS: Load = all_walk("plains", 10_000, 2_800.0);
const CROWD: Load = all_walk("crowd", 3_000, 300.0);
const LARGE: Load = all_walk("large", 100_000, 8_850.0);
const MMO: Load = Load {
    name: "mmo",
    entities: 22_000,
    observers: 2_000,
    ground: Ground::Hubs(8_000.0),
    views: Views::MixedCircles,
    motion: Motion::Walk(0.3),
    ..PLAINS
};
const MMO_DUE: Load = Load { name: "mmo-due", reads: Reads::Updates, ..MMO };
const IDLE: Load = Load { name: "idle", observers: 5_000, motion: Motion::Walk(0.01), ..LARGE };
const LARGE_DUE: Load =
    Load { name: "large-due", reads: Reads::Updates, against: Against::TwoThreads, ..LARGE };
const TOWNS: Load = Load {
    name: "towns",
    observers: 10_000,
    ground: Ground::Towns,
    views: Views::WildCircles,
    motion: Motion::Walk(0.2),
    ..LARGE
};

const FIXED: &[Load] = &[
    MMO_DUE,
    Load { name: "mmo-bytes", reads: Reads::Bytes, ..MMO },
    Load { name: "plains-due", reads: Reads::Updates, ..PLAINS },
    MMO,
    PLAINS,
    Load { name: "plains-read", reads: Reads::VisibleSets, ..PLAINS },
    CROWD,
    Load { name: "space", ground: Ground::Cube(940.0), views: Views::Circles, ..PLAINS },
    Load { name: "fast", speed: [4.0, 16.0], ..PLAINS },
    all_walk("small", 200, 400.0),
    LARGE,
    all_walk("million", 1_000_000, 28_000.0),
    IDLE,
    Load { name: "idle-due", reads: Reads::Updates, ..IDLE },
    Load { name: "teleport", motion: Motion::Teleport, ..PLAINS },
    TOWNS,
    Load { name: "towns-watchers", reads: Reads::WatchersOfMovers, ..TOWNS },
    LARGE_DUE,
    Load { name: "large-budget", variation: Variation::Budget(20), ..LARGE_DUE },
    Load { name: "large-cap", variation: Variation::Cap(30), ..LARGE_DUE },
    Load { name: "large-walls", variation: Variation::Walls, ..LARGE_DUE },
    varied(&MMO_DUE, "usual", Variation::Usual),
    varied(&MMO_DUE, "by-id", Variation::ById),
    Load { motion: Motion::Churn(0.3), ..like(&MMO_DUE, "churn") },
    varied(&MMO_DUE, "floors", Variation::TwoFloors),
    varied(&MMO_DUE, "tiers", Variation::Tiers),
    varied(&MMO_DUE, "budget", Variation::Budget(20)),
    varied(&MMO_DUE, "linger", Variation::Linger(10)),
    varied(&MMO_DUE, "shared-sight", Variation::ObserversInParties),
    Load { motion: Motion::Respawn(0.3), ..varied(&MMO_DUE, "owners", Variation::Owners) },
    varied(&MMO_DUE, "families", Variation::Families),
    varied(&MMO, "zones", Variation::Zones),
    varied(&CROWD, "cap", Variation::Cap(100)),
    varied(&PLAINS, "walls", Variation::Walls),
    varied(&PLAINS, "rules", Variation::Rules),
    varied(&PLAINS, "landmark", Variation::Landmark),
    Load { motion: Motion::Walk(0.0), ..like(&PLAINS, "still") },
    Load { motion: Motion::Walk(0.01), ..like(&PLAINS, "plains-1%") },
    Load { motion: Motion::Walk(0.01), ..like(&LARGE, "large-1%") },
    Load { motion: Motion::Spawn, ..like(&PLAINS, "mass-spawn") },
    Load { motion: Motion::Removal, ..like(&PLAINS, "mass-removal") },
    Load { ground: Ground::Square(0.0), ..like(&CROWD, "one-point") },
    Load { ground: Ground::Line(40_000.0), ..like(&PLAINS, "one-line") },
    Load { ground: Ground::TwoSquares(1_980.0), ..like(&PLAINS, "far-apart") },
    varied(&PLAINS, "strided-ids", Variation::IdStride(1 << 32)),
    varied(&PLAINS, "tiny-cell", Variation::Cell(0.16)),
    varied(&PLAINS, "huge-cell", Variation::Cell(1_600.0)),
];

const ONE_GROUP: Load = Load {
    observers: 1,
    motion: Motion::Spawn,
    variation: Variation::OneGroup,
    ..baseline("one-group", 10_001, 2_800.0)
};
const THRONG: Load = Load { variation: Variation::Cap(50), ..baseline("throng", 8_000, 70.0) };
const THRONG_SPAWN: Load = Load {
    name: "throng-spawn",
    entities: 20_000,
    observers: 20_000,
    motion: Motion::Spawn,
    ..THRONG
};
const LOOSE_SPAWN: Load =
    Load { observers: 100, motion: Motion::Spawn, ..baseline("loose-spawn", 20_000, 4_000.0) };
const LOOSE_REMOVAL: Load = Load { name: "loose-removal", motion: Motion::Removal, ..LOOSE_SPAWN };
const QUIET: Load = Load {
    motion: Motion::Few(100),
    reads: Reads::Updates,
    ..baseline("quiet", 200_000, 25_000.0)
};
const LINGER_WATCHERS: Load = Load {
    motion: Motion::Few(100),
    reads: Reads::WatchersOfMovers,
    variation: Variation::Linger(5),
    ..baseline("linger-watchers", 10_000, 2_800.0)
};
const NO_SPIKE: Load = baseline("no-spike", 2_000, 1_250.0);

/// Worlds in which a small difference from the baseline can cost an engine a hundred times as much.
const CLIFFS: &[Load] = &[
    ONE_GROUP,
    varied(&ONE_GROUP, "one-owner", Variation::OneOwner),
    THRONG,
    varied(&THRONG, "throng-priorities", Variation::CapWithPriorities(50)),
    varied(&THRONG, "throng-dwell", Variation::CapWithDwell(50)),
    THRONG_SPAWN,
    Load { ground: Ground::Square(0.0), ..like(&THRONG_SPAWN, "point-spawn") },
    LOOSE_SPAWN,
    varied(&LOOSE_SPAWN, "chains-spawn", Variation::Chains),
    LOOSE_REMOVAL,
    varied(&LOOSE_REMOVAL, "chains-removal", Variation::Chains),
    QUIET,
    varied(&QUIET, "quiet-globals", Variation::Globals(100)),
    LINGER_WATCHERS,
    varied(&LINGER_WATCHERS, "linger-jump", Variation::LingerAfterJump),
    NO_SPIKE,
    varied(&NO_SPIKE, "spike", Variation::Spike(300_000)),
];
/// The loads and scaled worlds of the other tables that the name `cliffs` chooses too.
const OTHER_CLIFFS: [&str; 5] = ["towns-watchers", "units", "teams", "packed", "stacked"];

/// The ground for each entity at which a circle of 100 holds twelve others.
const SPARSE_AREA: f32 = std::f32::consts::PI * 100.0 * 100.0 / 12.0;

/// The worlds that run at two sizes, with one mover and with all.
const SCALED: [(&str, Variation); 13] = [
    ("plain", Variation::None),
    ("pets", Variation::Pets),
    ("parties", Variation::Parties),
    ("units", Variation::Units),
    ("teams", Variation::Teams),
    ("stacked", Variation::Stacked),
    ("packed", Variation::Cap(20)),
    ("thin", Variation::ThinViews),
    ("two-floors", Variation::TwoFloors),
    ("tiered", Variation::Tiers),
    ("budgeted", Variation::Budget(5)),
    ("capped", Variation::Cap(8)),
    ("walled", Variation::Walls),
];

fn scaled(world: &'static str, variation: Variation) -> Vec<Load> {
    let mut motions = vec![("one", Motion::Few(1)), ("all", Motion::Walk(1.0))];
    match world {
        "packed" => motions.push(("first", Motion::Spawn)),
        "thin" => motions.push(("1%", Motion::Walk(0.01))),
        _ => {}
    }
    let reads = match variation {
        Variation::Tiers | Variation::Budget(_) => Reads::Updates,
        _ => Reads::Nothing,
    };
    let mut loads = Vec::new();
    for (movers, motion) in motions {
        for entities in [5_000, 50_000] {
            let side = match world {
                "packed" => 150.0,
                "stacked" => (100.0 * SPARSE_AREA).sqrt(),
                _ => (entities as f32 * SPARSE_AREA).sqrt(),
            };
            let name = format!("{world}-{movers}-{}k", entities / 1_000).leak();
            loads.push(Load {
                views: Views::Circles,
                motion,
                reads,
                variation,
                against: Against::Scaling(world),
                ..all_walk(name, entities, side)
            });
        }
    }
    loads
}

pub fn all() -> Vec<Load> {
    let scaled = SCALED.into_iter().flat_map(|(world, variation)| scaled(world, variation));
    FIXED.iter().chain(CLIFFS).copied().chain(scaled).collect()
}

impl Load {
    /// The names that choose it: its table, its world if it has one, its own, and perhaps `cliffs`.
    pub fn names(&self) -> Vec<&'static str> {
        let mut names = match self.against {
            Against::Peers => vec!["peers", self.name],
            Against::Nothing | Against::Load(_) => vec!["variations", self.name],
            Against::TwoThreads => vec!["threads", self.name],
            Against::Scaling(world) => vec!["scaling", world, self.name],
        };
        let mut cliffs = CLIFFS.iter().map(|load| load.name).chain(OTHER_CLIFFS);
        if cliffs.any(|name| names.contains(&name)) {
            names.push("cliffs");
        }
        names
    }

    pub fn is_in_space(&self) -> bool {
        matches!(self.ground, Ground::Cube(_))
    }

    /// A piece of the same density with at most `entities`, if it is even enough to have one.
    pub fn sample(self, entities: usize) -> Self {
        if self.entities > entities { self.resized(entities) } else { self }
    }

    /// The same at the same density with `entities`, if it is even enough to have another size.
    pub fn resized(self, entities: usize) -> Self {
        match self.ground {
            Ground::Square(side) => Self {
                entities,
                observers: self.observers * entities / self.entities,
                ground: Ground::Square(side * (entities as f32 / self.entities as f32).sqrt()),
                ..self
            },
            _ => self,
        }
    }
}
