//! Random worlds and changes. Numbers lie on a lattice, so that many pairs fall exactly on an edge.

use aoi_core::{Entity, Point, Rules, Shape, View, WallLayout};
use fastrand::Rng;

#[derive(Clone, Debug)]
pub enum Change {
    /// The points are those of a polygon.
    Insert(u64, Box<Entity>, Vec<Point>),
    Move(u64, Point),
    Climb(u64, Point, f32),
    Turn(u64, f32),
    Touch(u64),
    Attach(u64, Option<u64>),
    Remove(u64),
    Hide(u64, Vec<u64>),
    Show(u64, Vec<u64>),
    Walls(WallLayout, Vec<(u32, u32)>),
    Door(u32, u32, bool),
}

pub struct Script {
    pub rng: Rng,
    pub cell: (f32, f32),
    pub ids: u64,
    id_stride: u64,
    /// The corners of the places where entities gather, and their side in half units.
    sites: Vec<Point>,
    side: i32,
    /// How likely each further rule is to appear on an entity.
    rule_chance: f32,
    /// One bit for each further rule that this world uses at all.
    rule_mask: u64,
    /// The oracle cannot know which counts a shortage of pairs would restart.
    pub may_dwell: bool,
    observer_chance: f32,
    views: Vec<View>,
}

impl Script {
    pub fn new(seed: u64, most_ids: u64, with_rules: bool) -> Self {
        let mut rng = Rng::with_seed(seed);
        let sites = [(0.0, 0.0), (-1000.0, -1000.0), (2e6, -3e6), (40.0, 2e6)].map(Point::from);
        let mut script = Self {
            cell: rng.choice([(16.0, 16.0), (10.0, 10.0), (1.0, 2.0), (3.0, 0.75)]).unwrap(),
            ids: rng.choice([8, most_ids / 3, most_ids, most_ids]).unwrap(),
            id_stride: rng.choice([1, 1, 1 << 32, u64::MAX / 4096]).unwrap(),
            sites: sites[..rng.choice([1, 1, 2, 4]).unwrap()].to_vec(),
            side: rng.choice([6, 40, 40, 100, 100, 300]).unwrap(),
            rule_chance: if with_rules { rng.choice([0.03, 0.1, 0.3]).unwrap() } else { 0.0 },
            rule_mask: if rng.bool() { u64::MAX } else { rng.u64(..) & rng.u64(..) },
            observer_chance: rng.choice([0.15, 0.6, 1.0]).unwrap(),
            may_dwell: true,
            views: Vec::new(),
            rng,
        };
        script.views = (0..script.pick(&[1, 2, 6])).map(|_| script.view()).collect();
        script
    }

    /// A world of several hundred, in which further rules are rare, and rows are several
    /// words long.
    pub fn large(seed: u64, with_rules: bool) -> Self {
        let mut script = Self::new(seed, 120, with_rules);
        (script.ids, script.side) = (700, script.pick(&[60, 150, 150, 400]));
        script.rule_chance *= script.pick(&[0.01, 0.1]);
        script.sites.truncate(2);
        script.views = (0..script.pick(&[1, 3, 12])).map(|_| script.view()).collect();
        script
    }

    /// A large world in which nearly everyone observes, and most have rules that rank or count ticks.
    pub fn throng(seed: u64) -> Self {
        let mut script = Self::large(seed, true);
        (script.side, script.observer_chance, script.rule_chance) =
            (script.pick(&[6, 40]), 0.9, 0.7);
        let extra = script.pick(&[1 << 11, 1 << 16, 1 << 17, 1 << 20, 1 << 27, 3 << 32]);
        (script.ids, script.rule_mask) = (300, 1 << 18 | extra);
        script
    }

    pub fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.rng.usize(..options.len())]
    }

    pub fn id(&mut self) -> u64 {
        self.rng.u64(..self.ids) * self.id_stride
    }

    pub fn all_ids(&self) -> Vec<u64> {
        (0..self.ids).map(|index| index * self.id_stride).collect()
    }

    pub fn point(&mut self) -> Point {
        let site = self.sites[self.rng.usize(..self.sites.len())];
        let mut halves = || self.rng.i32(-self.side / 2..=self.side / 2) as f32 / 2.0;
        Point::new(site.x + halves(), site.y + halves())
    }

    pub fn step(&mut self, from: Point) -> Point {
        let stride = self.pick(&[1, 1, 1, 4]);
        let mut halves = || self.rng.i32(-stride..=stride) as f32 / 2.0;
        Point::new(from.x + halves(), from.y + halves())
    }

    /// Whether to use the further rule that has this number.
    fn draws(&mut self, rule: u32) -> bool {
        self.rule_mask >> rule & 1 != 0 && self.rng.f32() < self.rule_chance
    }

    fn view(&mut self) -> View {
        let size = self.pick(&[0.0, 2.5, 5.0, 5.0, 10.0, 10.0, 13.0, 65.0]);
        let view = match self.rng.u8(..9) {
            0 | 1 => View::rect(2.0 * size, self.pick(&[size, 2.0 * size])),
            2 => {
                View::rect(size, size).with_offset(self.pick(&[-6.0, 2.5]), self.pick(&[0.0, 20.0]))
            }
            3 | 4 => View::circle(size),
            5 | 6 => View::cone(size, self.pick(&[0.0, 30.0, 90.0, 180.0, 270.0, 360.0]))
                .with_band_angle(self.pick(&[0.0, 15.0, 45.0])),
            7 if self.rng.bool() => View::none(),
            _ => View::cells(size),
        };
        view.with_band(self.pick(&[0.0, 0.5, 2.0, 2.0, 7.0]))
    }

    pub fn entity(&mut self, at: Point) -> Entity {
        let mut entity = Entity::at(at.x, at.y)
            .without_view()
            .with_tag(self.rng.u32(..3))
            .with_facing(self.facing());
        if self.rng.f32() < self.observer_chance {
            let mut view = self.views[self.rng.usize(..self.views.len())];
            if self.draws(0) {
                view = view.with_height(Some(self.pick(&[0.0, 2.0])));
            }
            if self.draws(23) {
                view = View::sphere(self.pick(&[2.5, 5.0, 13.0])).with_band(view.band());
            } else if self.draws(24) {
                view = View::polygon().with_band(view.band()).with_height(view.height());
                entity = entity.with_facing(self.quarters());
            }
            let is_walled = self.draws(1);
            let peeks = is_walled && self.rule_mask >> 25 & 1 != 0 && self.rng.bool();
            view = view.with_peek(peeks.then(|| self.pick(&[0.0, 0.5, 2.0])));
            entity = entity.with_view(view.with_line_of_sight(is_walled));
        }
        for rule in (2..21).chain(26..36) {
            if self.draws(rule) {
                entity = self.apply_rule(rule, entity);
            }
        }
        entity
    }

    fn apply_rule(&mut self, rule: u32, entity: Entity) -> Entity {
        let (rules, bits): (Rules, _) = (entity.rules(), self.rng.u32(..4));
        match rule {
            2 => entity.with_z(self.pick(&[-2.0, 0.5, 2.5, 4.0])),
            3 => entity.with_layers(bits),
            4 | 32 => entity.with_stealth(bits),
            5 => entity.with_global(bits == 0),
            6 => entity.with_owner(Some(self.id())),
            7 | 8 => entity.with_group(Some(bits.into())),
            // No body lands within rounding of a cone's edge, which is judged in `f64` here.
            9 => entity.with_radius(self.pick(&[0.3125, 1.1875, 8.8125])),
            10 => entity.with_seen_from(Some(self.pick(&[0.0, 12.5, 50.0, 1500.0]))),
            11 => entity.with_priority(self.pick(&[i32::MIN, -1, 1, i32::MAX])),
            12 => entity.with_watch_events(true),
            13 => entity.with_rules(rules.with_layers(bits).with_detects(self.rng.u32(..4))),
            14 => entity.with_rules(rules.with_group_sight(true)).with_group(Some(bits.into())),
            15 => entity.with_rules(rules.with_diffs(false)),
            16 => entity.with_rules(rules.with_linger(self.pick(&[1, 2, 3, 4, 17]))),
            17 => entity.with_rules(rules.with_max_enters(Some(bits))),
            18 => entity.with_rules(rules.with_max_visible(Some(2 * bits))),
            19 => entity.with_rules(rules.with_tier(2.0, 2).with_tier(6.0, bits as u16 + 1)),
            20 => entity.with_rules(rules.with_max_updates(Some(bits + 1))),
            26 => entity.with_seen_within(Some(self.pick(&[0.0, 2.5, 5.0, 40.0]))),
            27 if self.may_dwell => {
                entity.with_rules(rules.with_dwell(self.pick(&[0, 1, 2, 3, 16])))
            }
            27 => entity,
            28 => entity.with_rules(rules.with_sensor(true)),
            33 | 34 => entity
                .with_rules(rules.with_detects_within(Some(self.pick(&[0.0, 2.5, 5.0, 40.0])))),
            35 => entity.with_update_every(self.pick(&[2, 3, 4, 9])),
            _ => entity.with_parent(Some(self.id())),
        }
    }

    fn facing(&mut self) -> f32 {
        self.rng.i32(-24..48) as f32 * 15.0
    }

    /// The oracle turns polygons exactly, so only by quarters.
    fn quarters(&mut self) -> f32 {
        self.rng.i32(-4..8) as f32 * 90.0
    }

    /// Any points will do: the outline may cross itself, and have edges of no length.
    fn insert(&mut self, id: u64, place: Point) -> Change {
        let entity = self.entity(place);
        let (len, size) = (self.pick(&[3, 4, 7]), self.pick(&[2, 12, 30]));
        let mut halves = || self.rng.i32(-size..=size) as f32 / 2.0;
        let points =
            (0..len).filter(|_| has_polygon(&entity)).map(|_| Point::new(halves(), halves()));
        Change::Insert(id, Box::new(entity), points.collect())
    }

    /// A change of `id`, which is `now` if it exists.
    pub fn change(&mut self, id: u64, now: Option<Entity>) -> Change {
        let Some((now, place)) = now.map(|it| (it, it.position())) else {
            let place = self.point();
            return self.insert(id, place);
        };
        match self.rng.u8(..20) {
            0 | 1 => Change::Move(id, self.point()),
            2..=4 => self.insert(id, place),
            5..=7 => Change::Remove(id),
            8 | 9 if has_polygon(&now) => Change::Turn(id, self.quarters()),
            8 | 9 => Change::Turn(id, self.facing()),
            10 => Change::Touch(id),
            11..=19 if self.draws(29) => Change::Attach(id, self.rng.bool().then(|| self.id())),
            11..=15 if self.draws(21) => Change::Hide(id, self.some_ids()),
            11..=15 if self.draws(22) => Change::Show(id, self.some_ids()),
            11..=19 if self.draws(1) => {
                Change::Door(self.rng.u32(..13), self.rng.u32(..13), self.rng.bool())
            }
            11..=19 if self.draws(2) => {
                Change::Climb(id, self.step(place), self.pick(&[-2.0, 0.0, 0.5, 2.5]))
            }
            _ => Change::Move(id, self.step(place)),
        }
    }

    fn some_ids(&mut self) -> Vec<u64> {
        (0..self.pick(&[0, 1, 3, 8])).map(|_| self.id()).collect()
    }

    pub fn walls(&mut self) -> Option<Change> {
        let tile = self.pick(&[0.5, 1.0, 4.0]);
        let layout = WallLayout::new(12, 11, tile).with_origin(-6.0 * tile, -5.0 * tile);
        let tiles =
            (0..self.rng.u8(..30)).map(|_| (self.rng.u32(..12), self.rng.u32(..11))).collect();
        (self.rule_chance > 0.0).then_some(Change::Walls(layout, tiles))
    }
}

fn has_polygon(entity: &Entity) -> bool {
    entity.view().is_some_and(|view| matches!(view.shape(), Shape::Polygon { .. }))
}
