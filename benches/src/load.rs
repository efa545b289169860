//! The loads, as data.

/// Where the entities stand.
#[derive(Clone, Copy, PartialEq)]
pub enum Ground {
    /// Evenly over a square with this side.
    Square(f32),
    /// Half evenly over a vast map, and half in twenty towns. Views are circles of many sizes.
    Towns,
    /// Two squares with this side, ten million units apart.
    TwoSquares(f32),
    /// Along the y axis, for this length.
    Line(f32),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Motion {
    /// This share of the entities walks at every tick.
    Walk(f32),
    Teleport,
    /// Everyone is added at one tick and removed at the next. Only the first is timed.
    Spawn,
    /// The same, and only the second is timed.
    Removal,
}

/// What is read after each tick, besides the events.
#[derive(Clone, Copy, PartialEq)]
pub enum Reads {
    Nothing,
    VisibleSets,
    WatchersOfMovers,
}

/// What only `aoi-core` is given.
#[derive(Clone, Copy, PartialEq)]
pub enum Twist {
    None,
    Rules,
    Landmark,
    Walls,
    Cap(u32),
    IdStride(u64),
    Cell(f32),
}

#[derive(Clone, Copy)]
pub struct Load {
    pub name: &'static str,
    pub entities: usize,
    pub observers: usize,
    pub ground: Ground,
    pub motion: Motion,
    pub reads: Reads,
    pub twist: Twist,
    pub against: Against,
}

/// What a load's time is compared with.
#[derive(Clone, Copy)]
pub enum Against {
    /// The peers, with the least acceptable speed-up over the fastest crate.
    Peers(f64),
    /// `aoi-core` on another load.
    Load(&'static Load),
}

const fn all_walk(name: &'static str, entities: usize, side: f32, target: f64) -> Load {
    Load {
        name,
        entities,
        observers: entities,
        ground: Ground::Square(side),
        motion: Motion::Walk(1.0),
        reads: Reads::Nothing,
        twist: Twist::None,
        against: Against::Peers(target),
    }
}

const fn like(base: &'static Load, name: &'static str) -> Load {
    Load { name, against: Against::Load(base), ..*base }
}

pub const PLAINS: Load = all_walk("plains", 10_000, 2_800.0, 5.0);
const CROWD: Load = all_walk("crowd", 3_000, 300.0, 7.0);
const LARGE: Load = all_walk("large", 100_000, 8_850.0, 5.0);
const TOWNS: Load = Load {
    observers: 10_000,
    ground: Ground::Towns,
    motion: Motion::Walk(0.2),
    ..all_walk("towns", 100_000, 0.0, 5.0)
};

pub const LOADS: &[Load] = &[
    PLAINS,
    Load { name: "plains-read", reads: Reads::VisibleSets, against: Against::Peers(3.5), ..PLAINS },
    CROWD,
    Load {
        name: "idle",
        observers: 5_000,
        motion: Motion::Walk(0.01),
        against: Against::Peers(30.0),
        ..LARGE
    },
    Load { name: "teleport", motion: Motion::Teleport, against: Against::Peers(1.5), ..PLAINS },
    LARGE,
    all_walk("million", 1_000_000, 28_000.0, 5.0),
    TOWNS,
    Load {
        name: "towns-watchers",
        reads: Reads::WatchersOfMovers,
        against: Against::Peers(2.0),
        ..TOWNS
    },
    Load { twist: Twist::Rules, ..like(&PLAINS, "rules") },
    Load { twist: Twist::Landmark, ..like(&PLAINS, "landmark") },
    Load { twist: Twist::Walls, ..like(&PLAINS, "walls") },
    Load { twist: Twist::Cap(100), ..like(&CROWD, "cap") },
    Load { motion: Motion::Walk(0.0), ..like(&LARGE, "still") },
    Load { motion: Motion::Walk(0.01), ..like(&PLAINS, "plains-1%") },
    Load { motion: Motion::Walk(0.01), ..like(&LARGE, "large-1%") },
    Load { motion: Motion::Spawn, ..like(&PLAINS, "mass-spawn") },
    Load { motion: Motion::Removal, ..like(&PLAINS, "mass-removal") },
    Load { ground: Ground::Square(0.0), ..like(&CROWD, "one-point") },
    Load { ground: Ground::Line(40_000.0), ..like(&PLAINS, "one-line") },
    Load { ground: Ground::TwoSquares(1_980.0), ..like(&PLAINS, "far-apart") },
    Load { twist: Twist::IdStride(1 << 32), ..like(&PLAINS, "strided-ids") },
    Load { twist: Twist::Cell(0.16), ..like(&PLAINS, "tiny-cell") },
    Load { twist: Twist::Cell(1_600.0), ..like(&PLAINS, "huge-cell") },
];

impl Load {
    pub fn is_huge(&self) -> bool {
        self.entities >= 1_000_000
    }
}
