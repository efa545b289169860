//! Giving each eye a seat in the sector where it belongs, if there is room.

use crate::geometry::{HEADROOM, larger, smaller};
use crate::kernel::{Slots, WORD, prefetch};
use crate::rules::Rules;
use crate::sectors::{Home, Key, Role, Seat, SeatFlags, Territory};
use crate::sight::{Sight, Tables, Viewer};
use crate::storage::Storage;
use crate::store::{PairStore, Status};
use crate::tables::{Archetype, Marks, When};
use crate::tuning::{
    LANES_PER_LISTED_TARGET, LEAST_SECTOR_WORDS, SECTOR_WORDS_PER_SLOT, SLOTS_PER_LISTED, Stress,
};
use crate::view::Shape;

const ROLES: [Role; 2] = [Role::Observer, Role::Lender];

/// Sets how far sectors may grow: by as many bytes as the pairs could take, unless the caller was
/// promised that this tick does not allocate.
pub(super) fn set_limit<S: Storage>(tables: &Tables<S>, store: &mut PairStore<S>) {
    let slots = tables.entities.capacity();
    store.sectors.limit = match () {
        () if !S::HAS_SPARE || store.is_reserved() => 0,
        () if tables.stress.contains(Stress::CRAMPED) => 6 * slots as u32,
        () => {
            (LEAST_SECTOR_WORDS + slots * SECTOR_WORDS_PER_SLOT + tables.config.max_pairs() / 2)
                as u32
        }
    };
}

/// Retires a sector, and leaves its eyes loose. Its observers can still recall their rows.
#[cold]
pub(super) fn evict<S: Storage>(store: &mut PairStore<S>, sector: u32) {
    store.sectors.retire(sector);
    for index in 0..store.sectors.table().get(sector).seats.len() {
        let seat = store.sectors.table().get(sector).seats[index];
        if !seat.flags.contains(SeatFlags::VACATED) {
            unseat(store, seat.role(), seat.slot, Home { sector, seat: index as u32 });
            loosen(store, seat.role(), seat.slot);
        }
    }
}

pub(super) fn unseat<S: Storage>(store: &mut PairStore<S>, role: Role, slot: u32, home: Home) {
    store.sectors.vacate(home);
    if role == Role::Lender {
        store.sectors.set_home(role, slot, None);
    }
}

fn loosen<S: Storage>(store: &mut PairStore<S>, role: Role, slot: u32) {
    let dirty = if role == Role::Observer { Status::DIRTY } else { Status::empty() };
    store.set_status(slot, Status::loose_as(role) | dirty, true);
}

/// Leaves every eye of a restored world loose, and every observer pending.
pub(crate) fn loosen_all<S: Storage>(sight: &Sight<'_>, store: &mut PairStore<S>) {
    for slot in sight.entities.slots().filter(|&slot| sight.archetype(slot, When::Last).has_view) {
        if sight.archetype(slot, When::Last).observes {
            loosen(store, Role::Observer, slot);
            store.mark_pending(slot);
        }
        sight.for_each_team_of(slot, When::Last, |_| loosen(store, Role::Lender, slot));
    }
}

/// Moves the eyes that have changed sector or were redefined, and tries again with those that are loose.
pub(super) fn seat_changed<S: Storage>(
    tables: &Tables<S>,
    sight: &Sight<'_>,
    store: &mut PairStore<S>,
    refiled: &[u32],
    [loose, room]: [&mut [u32]; 2],
) {
    let (was_any_loose, mut loose) = (store.loose > 0, Slots::new(loose));
    for &slot in refiled {
        let is_redefined = sight.entities.has(slot, Marks::REDEFINED);
        if !(S::HAS_SPARE || is_redefined) {
            continue;
        }
        let archetype = sight.archetype(slot, When::Next);
        if !(is_redefined || archetype.has_view) {
            continue;
        }
        for role in ROLES.into_iter().take(if tables.has_rules() { 2 } else { 1 }) {
            let table = store.sectors.table();
            let home = table.home(role, slot).filter(|_| S::HAS_SPARE);
            let is_loose = store.status(slot).contains(Status::loose_as(role));
            let stays =
                |home: Home| stays_in(sight, table.rows[home.sector as usize].key, slot, archetype);
            if !is_redefined && (is_loose || home.is_none_or(stays)) {
                continue;
            }
            home.into_iter().for_each(|home| unseat(store, role, slot, home));
            // An eye becomes a lender only once a team has looked through it.
            let has_role = match role {
                Role::Observer => archetype.observes,
                Role::Lender => archetype.has_view && (is_loose || home.is_some()),
            };
            store.set_status(slot, Status::loose_as(role), false);
            if has_role {
                loosen(store, role, slot);
            }
        }
        if store.status(slot).intersects(Status::LOOSE) {
            loose.push(slot);
        }
    }
    if !S::HAS_SPARE {
        return;
    }
    if was_any_loose {
        loose.len = 0;
        sight
            .entities
            .slots()
            .filter(|&it| store.status(it).intersects(Status::LOOSE))
            .for_each(|it| loose.push(it));
    }
    let loose = &mut loose.room[..loose.len];
    if store.sectors.table().open().next().is_none()
        && loose.len() > sight.entities.records.len() / SLOTS_PER_LISTED
    {
        // Sectors are visited in the order in which they opened, and neighbours share candidates.
        loose
            .iter()
            .for_each(|&slot| room[slot as usize] = key_of(sight, Role::Lender, slot).order());
        loose.sort_unstable_by_key(|&slot| (room[slot as usize], slot));
    }
    for (index, &slot) in loose.iter().enumerate() {
        if let Some(&later) = loose.get(index + crate::tuning::PREFETCH_AHEAD) {
            prefetch(sight.entities.positions[When::Next as usize], later);
        }
        for role in ROLES {
            if store.status(slot).contains(Status::loose_as(role)) {
                seat(sight, store, role, slot, room);
            }
        }
    }
}

/// Whether an eye that has only moved still belongs in its sector.
#[inline(always)]
fn stays_in(sight: &Sight<'_>, key: Key, slot: u32, archetype: &Archetype) -> bool {
    let (scale, cell) = (sight.index.scale, sight.cell_of(slot, When::Next));
    let keeps_level = || {
        !matches!(archetype.view.shape(), Shape::Cells { .. })
            || scale.level_of_view(archetype, cell) == key.level()
    };
    key.team().is_some() || Territory::new(scale, key.level()).home_of(cell) == key && keeps_level()
}

/// The sector in which an eye belongs.
#[inline]
fn key_of(sight: &Sight<'_>, role: Role, slot: u32) -> Key {
    let viewer = Viewer::new(sight, slot, When::Next);
    if let Some(team) = viewer.team().filter(|_| role == Role::Observer) {
        return Key::of_team(team);
    }
    let (scale, cell) = (sight.index.scale, sight.cell_of(slot, When::Next));
    Territory::new(scale, scale.level_of_view(viewer.archetype, cell)).home_of(cell)
}

/// Seats a loose eye, unless there is no room. `room` can list all entities.
fn seat<S: Storage>(
    sight: &Sight<'_>,
    store: &mut PairStore<S>,
    role: Role,
    slot: u32,
    room: &mut [u32],
) -> Option<()> {
    let (key, viewer) = (key_of(sight, role, slot), Viewer::new(sight, slot, When::Next));
    let sector = store.sectors.table().find(key).or_else(|| open(sight, store, key, room))?;
    let lanes = store.sectors.table().get(sector).used.len() * WORD;
    let planes = match role {
        Role::Lender => 2,
        Role::Observer => usize::from(sparse_cap(sight, &viewer.traits.rules, lanes).is_none()),
    };
    let home = store.sectors.add_seat(sector, new_seat(&viewer, role), planes)?;
    if role == Role::Lender {
        store.sectors.set_home(role, slot, Some(home));
    }
    let dirty = if role == Role::Observer { Status::DIRTY } else { Status::empty() };
    store.set_status(slot, Status::loose_as(role) | dirty, false);
    Some(())
}

pub(super) fn new_seat(viewer: &Viewer<'_>, role: Role) -> Seat {
    let flags = if role == Role::Lender { SeatFlags::LENDER } else { kind_of(viewer) };
    let range = range_of(viewer.archetype);
    let minds_any_move = flags.intersects(SeatFlags::LENDER | SeatFlags::RANKS);
    let core = if minds_any_move { 0.0 } else { core_of(viewer.archetype) };
    Seat {
        slot: viewer.slot,
        flags,
        core: (core / (HEADROOM * range) * 65_536.0) as u16,
        own_lane: Seat::NO_LANE,
        archetype: viewer.record.archetype(When::Next),
        pairs: 0,
        position: viewer.eye().position,
        range,
    }
}

fn open<S: Storage>(
    sight: &Sight<'_>,
    store: &mut PairStore<S>,
    key: Key,
    room: &mut [u32],
) -> Option<u32> {
    if !store.sectors.has_room() {
        return None;
    }
    let mut candidates = Slots::new(room);
    if key.team().is_none() {
        let territory = Territory::new(sight.index.scale, key.level());
        sight.search(&territory.window_of(&sight.index, key), When::Next.into(), &mut |slot| {
            if territory.lists(key, &sight.probe(slot, When::Next)) {
                candidates.push(slot);
            }
        });
    }
    store.sectors.add(key, candidates.as_slice())
}

fn kind_of(viewer: &Viewer<'_>) -> SeatFlags {
    let (rules, mut flags) = (&viewer.traits.rules, SeatFlags::empty());
    flags.set(SeatFlags::WHOLE, viewer.sight.remembers_whole_set(viewer.slot, When::Next));
    flags
        .set(SeatFlags::PICKY, viewer.is_picky() || rules.sensor || rules.detects_within.is_some());
    flags.set(SeatFlags::DETECTS, rules.detects_within.is_some());
    flags.set(SeatFlags::TIMED, rules.counts_ticks());
    flags.set(SeatFlags::CAPPED, rules.max_enters.or(rules.max_visible).is_some());
    flags.set(SeatFlags::BUDGETED, rules.max_updates.is_some());
    flags
}

/// Its cap, if that leaves so few of a sector's `lanes` that they are better kept in a list than a row.
#[inline(always)]
pub(super) fn sparse_cap(sight: &Sight<'_>, rules: &Rules, lanes: usize) -> Option<usize> {
    let is_forced = sight.stress.contains(Stress::LISTED);
    let cap = rules.max_visible.filter(|_| rules.dwell == 0)? as usize;
    (cap.saturating_mul(if is_forced { 1 } else { LANES_PER_LISTED_TARGET }) < lanes).then_some(cap)
}

/// How far along an axis a view can see a point.
pub(super) fn range_of(archetype: &Archetype) -> f32 {
    match archetype.view.shape() {
        // A window of cells is placed by rounding, which is coarse far from the origin.
        Shape::Cells { .. } => f32::INFINITY,
        _ => HEADROOM * larger(archetype.reach.x, archetype.reach.y),
    }
}

/// How far along both axes a view sees every bare point.
fn core_of(archetype: &Archetype) -> f32 {
    match archetype.view.shape() {
        _ if archetype.narrowed || !archetype.is_centred => 0.0,
        Shape::Rect { w, h } => smaller(w, h) / 2.0,
        Shape::Circle { radius } => radius * core::f32::consts::FRAC_1_SQRT_2,
        _ => 0.0,
    }
}
