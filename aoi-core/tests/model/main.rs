//! The engine against a brute-force model, over seeded random worlds.
//!
//! `AOI_SEEDS=5000` tries more worlds, and `AOI_SEED=17` repeats one.

mod ground;
mod oracle;
mod place;
mod queries;
mod script;
mod trial;

use aoi_core::{
    Config, DiffBuffer, Entity, InlineWorld, Simd, Storage, Stress, View, WallLayout, WithRules,
    World,
};
use script::Script;
use trial::{Tally, Trial};

const IDS: u64 = 120;
const TICKS: usize = 40;

type Roomy = InlineWorld<{ 2 * IDS as usize }, 20_000, 256, WithRules<4000, 5, 2000>>;

fn all_seeds() -> std::ops::Range<u64> {
    let setting = |name| std::env::var(name).ok().map(|value| value.parse::<u64>().unwrap());
    setting("AOI_SEED").map_or(0..setting("AOI_SEEDS").unwrap_or(24), |one| one..one + 1)
}

fn announce(seed: &u64) {
    println!("seed {seed}");
}

fn seeds() -> impl Iterator<Item = u64> {
    all_seeds().inspect(announce)
}

/// Runs every seed, with `between` called while changes are staged.
fn run<S: Storage>(
    new: fn() -> World<S>,
    config: &Config,
    with_rules: bool,
    has_room: bool,
    between: fn(&mut Trial<S>),
) -> Tally {
    let mut tally = Tally::default();
    for seed in seeds() {
        let mut trial =
            Trial::new(Box::new(new()), config.clone(), Script::new(seed, IDS, with_rules));
        (trial.tally, trial.script.may_dwell) = (tally, has_room);
        for _ in 0..TICKS {
            trial.stage_random();
            between(&mut trial);
            trial.tick();
        }
        for _ in 0..3 * IDS {
            if !trial.owed.is_empty() {
                trial.tick();
            }
        }
        assert!(trial.owed.is_empty(), "updates never arrived: {:?}", trial.owed);
        tally = trial.tally;
    }
    assert!(tally.events > 0);
    tally
}

fn run_with_room<S: Storage>(new: fn() -> World<S>, simd: Simd, with_rules: bool) {
    let tally = run(new, &Config::new().with_simd(simd), with_rules, true, |_| {});
    assert_eq!((tally.refusals, tally.early_leaves, tally.deferred_enters), (0, 0, 0));
}

macro_rules! at_each_level {
    ($($level:ident: $simd:expr),*) => {$(
        mod $level {
            use super::*;

            #[test]
            fn heap_follows_the_basic_rule() {
                run_with_room(World::new, $simd, false);
            }

            #[test]
            fn heap_follows_every_rule() {
                run_with_room(World::new, $simd, true);
            }

            #[test]
            fn inline_follows_the_basic_rule() {
                run_with_room(InlineWorld::<240, 15_000>::inline, $simd, false);
            }

            #[test]
            fn inline_follows_every_rule() {
                run_with_room(Roomy::inline, $simd, true);
            }
        }
    )*};
}

at_each_level!(best: Simd::Best, avx2: Simd::Avx2, baseline: Simd::Baseline, scalar: Simd::Scalar);

/// Each seed gets some other mix of the ways to make a small world behave as a large or odd one does.
fn stress<S: Storage>(trial: &mut Trial<S>) {
    if trial.world.last_tick() == 0 {
        trial.world.stress(Stress::from_bits_truncate(trial.script.rng.u8(..)));
    }
}

#[test]
fn tiny_tuning_constants_change_no_event() {
    for with_rules in [false, true] {
        let tally = run(World::new, &Config::new(), with_rules, true, stress);
        assert_eq!((tally.refusals, tally.early_leaves, tally.deferred_enters), (0, 0, 0));
    }
    run(Roomy::inline, &Config::new(), true, true, stress);
    run(World::new, &Config::new().with_max_pairs(60), true, false, stress);
}

#[test]
fn a_reserved_world_follows_every_rule_within_and_past_its_reservation() {
    run(World::new, &Config::new(), true, true, |trial| {
        if trial.world.last_tick() % 8 == 0 {
            trial.world.shrink_to_fit().unwrap();
            let pairs = trial.script.pick(&[0, 30, 300, 20_000]);
            trial.world.reserve(trial.script.pick(&[0, 2 * IDS as usize]), pairs).unwrap();
        }
    });
}

fn run_large(with_rules: bool) {
    for seed in all_seeds().take(all_seeds().count().div_ceil(8)).inspect(announce) {
        let mut trial =
            Trial::new(Box::new(World::new()), Config::new(), Script::large(seed, with_rules));
        trial.threads = (seed % 2 == 0).then(|| threads(2));
        trial.world.stress(Stress::THREADS);
        if seed % 3 == 2 {
            stress(&mut trial);
        }
        for _ in 0..TICKS / 2 {
            trial.stage_random();
            trial.tick();
        }
        assert_eq!((trial.tally.early_leaves, trial.tally.deferred_enters), (0, 0));
    }
}

fn threads(count: usize) -> rayon::ThreadPool {
    rayon::ThreadPoolBuilder::new().num_threads(count).build().unwrap()
}

#[test]
fn a_large_world_follows_the_basic_rule() {
    run_large(false);
}

#[test]
fn a_large_world_follows_every_rule() {
    run_large(true);
}

#[test]
fn a_throng_with_caps_follows_every_rule() {
    let mut events = 0;
    for seed in all_seeds().take(all_seeds().count().div_ceil(4)).inspect(announce) {
        let mut trial = Trial::new(Box::new(World::new()), Config::new(), Script::throng(seed));
        trial.world.stress(if seed % 2 == 0 { Stress::LISTED } else { Stress::empty() });
        for _ in 0..TICKS / 4 {
            trial.stage_random();
            trial.tick();
        }
        events += trial.tally.events;
    }
    assert!(events > 0);
}

#[test]
fn a_full_heap_world_loses_nothing() {
    let config = Config::new().with_max_entities(50).with_max_pairs(40);
    let tally = run(World::new, &config, true, false, |_| {});
    assert!(tally.refusals.min(tally.early_leaves).min(tally.deferred_enters) > 0, "{tally:?}");
}

#[test]
fn a_full_inline_world_loses_nothing() {
    let new = InlineWorld::<50, 20, 24, WithRules<12, 5, 16>>::inline;
    let tally = run(new, &Config::new(), true, false, |_| {});
    assert!(tally.refusals.min(tally.early_leaves).min(tally.deferred_enters) > 0, "{tally:?}");
}

#[test]
fn an_inline_world_smaller_than_a_vector_loses_nothing() {
    let tally = run(InlineWorld::<5, 1>::inline, &Config::new(), false, false, |_| {});
    assert!(tally.refusals.min(tally.early_leaves) > 0, "{tally:?}");
}

#[test]
fn a_restored_world_goes_on_as_if_nothing_happened() {
    run(World::new, &Config::new(), true, true, |trial| {
        if trial.script.rng.u8(..4) == 0 {
            let mut inline = Box::new(Roomy::inline());
            inline.restore(&trial.world.snapshot()).unwrap();
            *trial.world = World::new();
            trial.world.restore(&inline.snapshot()).unwrap();
        }
    });
}

#[test]
fn the_parallel_tick_gives_the_same_diffs_in_the_same_order() {
    let pool = threads(3);
    for seed in seeds().take(8) {
        let config = Config::new().with_max_pairs(if seed % 2 == 0 { 2000 } else { 1 << 26 });
        let [mut plain, mut parallel] = [(); 2].map(|()| {
            Trial::new(
                Box::new(World::new()),
                config.clone(),
                Script::new(seed, 1500, seed % 4 > 1),
            )
        });
        parallel.world.stress(Stress::THREADS);
        for _ in 0..10 {
            plain.stage_random();
            parallel.stage_random();
            let (mut expected, mut diffs) = (DiffBuffer::new(), DiffBuffer::new());
            let stats = pool.install(|| parallel.world.tick_parallel(|diff| diffs.push(&diff)));
            assert_eq!(stats, plain.world.tick_into(&mut expected));
            assert!(diffs.iter().eq(expected.iter()));
        }
    }
}

/// The scalar walk is in `f64`, and the other tests hold it to the model. Vectors are in `f32`, so
/// they must know which lines pass too near an edge or a corner for them to tell.
#[test]
fn lines_that_graze_walls_are_judged_alike_at_each_level() {
    for seed in seeds() {
        let levels = [Simd::Scalar, Simd::Baseline, Simd::Avx2, Simd::Best];
        let [scalar, vectors @ ..] = levels.map(|simd| {
            let mut rng = fastrand::Rng::with_seed(seed);
            let mut world = World::with_config(Config::new().with_simd(simd)).unwrap();
            world.set_walls(WallLayout::new(8, 8, 3.0), |_, _| rng.u8(..5) == 0).unwrap();
            let view = View::circle(40.0).with_line_of_sight(true);
            for id in 0..IDS {
                // On or beside a tile's edge, or its middle.
                let [x, y] = [(); 2].map(|()| {
                    let at = 1.5 * f32::from(rng.u8(1..16));
                    [at, at.next_up(), at.next_down()][rng.usize(..3)]
                });
                world.insert(id, Entity::at(x, y).with_view(view)).unwrap();
            }
            world.tick(|_| {});
            Vec::from_iter((0..IDS).map(|id| world.visible(id)))
        });
        assert!(scalar.iter().any(|set| !set.is_empty()) && vectors.iter().all(|it| *it == scalar));
    }
}
