//! Making an observer's row anew: every target that it can come to see before someone jumps.

use super::retest::FastPath;
use super::scratch::{TargetLanes, Targets, set};
use crate::geometry::{Bounds, Point, larger};
use crate::index::{Seek, Version, Window};
use crate::kernel::{
    BLOCK, CircleTest, EntryList, Lanes, RectTest, Region, ShapeTest, block_of, lane_of, with_lanes,
};
use crate::sight::{Eye, PlainEye, Sees, Sight, Viewer};
use crate::tables::{Archetype, FILED, Item, When, mark};
use crate::view::Shape;

/// The size of a new row. Its items are as of the last tick.
pub(super) struct Relisted {
    pub len: usize,
    pub tested: usize,
}

/// Writes the row to `room`, and the targets that it saw and are no longer near to `dropped`.
/// `None` leaves the observer to the judge.
#[inline(never)]
pub(super) fn relist(
    path: &FastPath<'_>,
    observer: u32,
    archetype: &Archetype,
    room: &mut [Item],
    dropped: &mut EntryList<'_>,
    targets: &mut Targets<'_>,
) -> Option<Relisted> {
    let (sets, sight) = (&path.sets, path.sets.sight);
    let (list, has_jumped) = (sets.list(observer), sight.blocks.has(mark::JUMPED, observer));
    // Its record lies far off in memory, and most worlds can do without.
    let viewer =
        (has_jumped || sight.rulebook.is_some()).then(|| Viewer::new(sight, observer, When::Next));
    let is_unsettled = archetype.whole && (path.plan.relinked.is_none() || list.memos().len() > 0);
    if archetype.limited
        || is_unsettled
        || viewer.is_some_and(|it| it.record.archetype_changed() || it.record.borrows(When::Next))
    {
        return None;
    }
    let lister = Lister::new(
        sight,
        observer,
        archetype,
        viewer.as_ref().filter(|_| sight.rulebook.is_some()),
    );
    let found = lister.search(room, path.plan.is_rebuilt)?;

    let row = sets.cache.row(observer);
    let derives = row.is_none() && !archetype.whole && !list.is_complete;
    row.into_iter().for_each(|(_, items)| recall(targets, items));
    // Between two that have not jumped, a pair that was in view is near, and is found below.
    if derives && sight.index.any_jumped() {
        let among = if has_jumped { Version::Last } else { Version::Jumped };
        sets.for_each_in_view(observer, among, &mut |items| recall(targets, items));
    }
    list.targets
        .iter()
        .for_each(|&target| targets.lanes[block_of(target)][set::SAW] |= lane_of(target));

    let mut new = with_lanes!(sight.machine, |like| lister.list(
        like,
        room,
        found,
        targets.lanes,
        derives && !has_jumped
    ));

    let mut fits = list.targets.len() <= dropped.room.len();
    let (saw, mut len) = (&mut *targets.lanes, 0);
    for &target in list.targets {
        let saw = &mut saw[block_of(target)][set::SAW];
        if let Some(next) = dropped.room.get_mut(len) {
            *next = target;
            len += usize::from(*saw & lane_of(target) != 0);
        }
        *saw &= !lane_of(target);
    }
    dropped.len = len;
    targets.drain(|block, lanes| {
        fits &= dropped.len + lanes[set::SAW].count_ones() as usize <= dropped.room.len();
        if fits {
            dropped.push_lanes(0.0, block, lanes[set::SAW]);
        }
    });
    if let Some(viewer) = viewer.filter(|_| archetype.whole && !sight.links.is_empty()) {
        // A whole set also has those that it always sees.
        for index in 0..core::mem::take(&mut dropped.len) {
            let target = dropped.room[index];
            if viewer.always(block_of(target), lane_of(target)) == 0 {
                dropped.push(target);
            } else {
                *room.get_mut(new.len)? = Item::visible(target);
                (new.len, new.tested) = (new.len + 1, new.len + 1);
            }
        }
    }
    fits.then_some(new)
}

#[inline(always)]
pub(super) fn recall(targets: &mut Targets<'_>, items: &[Item]) {
    for item in items {
        targets.enlist(item.block())[set::SAW] |= item.visible;
    }
}

/// One observer's surroundings, by where all are filed. It and a target may each be a slack from
/// there.
struct Lister<'a> {
    sight: &'a Sight<'a>,
    observer: u32,
    archetype: &'a Archetype,
    /// Present if some rule may come before place.
    viewer: Option<&'a Viewer<'a>>,
    centre: Point,
    /// By axis, how far off a target can be filed and yet come to enter.
    near: Point,
    z: [f32; 2],
}

impl<'a> Lister<'a> {
    #[inline(always)]
    fn new(
        sight: &'a Sight<'a>,
        observer: u32,
        archetype: &'a Archetype,
        viewer: Option<&'a Viewer<'a>>,
    ) -> Self {
        let (filed, [slack, slack_in_z]) = (sight.blocks.versions[FILED], sight.index.slack);
        let (centre, view) = (filed.get(observer), &archetype.view);
        let band =
            if matches!(view.shape(), Shape::Cells { .. }) { 0.0 } else { 0.999 * view.band() };
        let widen = |reach: f32| widened(centre, reach - band + 2.0 * slack);
        let height = view.rise().map(|rise| (rise + view.band() + 2.0 * slack_in_z) * 1.001);
        let near = Point::new(widen(archetype.reach.x), widen(archetype.reach.y));
        Self {
            sight,
            observer,
            archetype,
            viewer,
            centre,
            near,
            z: Window::z_within(filed.z(observer), height),
        }
    }

    /// Writes the lanes that can come to enter, or can be within the band now, among others.
    /// Returns the number of items, if they fit.
    #[inline(always)]
    fn search(&self, room: &mut [Item], is_rebuilt: bool) -> Option<usize> {
        let (index, reach) = (&self.sight.index, self.archetype.reach);
        let drift = if is_rebuilt { 0.0 } else { 2.0 * index.slack[0] };
        let half = |near: f32, reach: f32| larger(near, widened(self.centre, reach + drift));
        let half = Point::new(half(self.near.x, reach.x), half(self.near.y, reach.y));
        let window =
            Window { bounds: Bounds::around(self.centre, half), z: self.z, seek: Seek::Bodies };
        index.search_into(&window, room)
    }

    /// Makes the row out of the first `found` items, and takes its targets out of `saw`. Those that
    /// were in view count as seen too, if it `derives` them.
    #[inline(always)]
    fn list<L: Lanes>(
        &self,
        like: L,
        room: &mut [Item],
        found: usize,
        saw: &mut [TargetLanes],
        derives: bool,
    ) -> Relisted {
        let Self { sight, centre, archetype, near, .. } = *self;
        let (last, is_plain) = (sight.blocks.at(When::Last), sight.is_plain(archetype));
        let (circle, rect) =
            (CircleTest { centre, radius: near.x }, RectTest { centre, half: near });
        let shrink = |size: f32| (size - 2.0 * sight.index.slack[0]) * 0.999 - widened(centre, 0.0);
        // Only a view that is several blocks wide has any of them deep inside.
        let may_have_depth = 2 * found <= room.len() && archetype.view.rise().is_none();
        let has_depth = |size: f32| may_have_depth && shrink(size) > sight.index.row_height();
        let mut row = NewRow { lister: self, room, found, saw, derives };
        let (observer, view) = (self.observer, &archetype.view);
        match view.shape() {
            Shape::Circle { radius } | Shape::Sphere { radius } if is_plain => {
                let deep =
                    has_depth(radius).then_some(CircleTest { centre, radius: shrink(radius) });
                let before = CircleTest { centre: last.get(observer), radius };
                row.write(like, circle, deep, &PlainEye::new(last, observer, view, before, before))
            }
            Shape::Rect { w, h } if is_plain => {
                let half = Point::new(shrink(w / 2.0), shrink(h / 2.0));
                let deep = has_depth(w.min(h) / 2.0).then_some(RectTest { centre, half });
                let before = RectTest::new(last.get(observer), w, h, 0.0);
                row.write(like, rect, deep, &PlainEye::new(last, observer, view, before, before))
            }
            shape => {
                let is_round =
                    !matches!(shape, Shape::Rect { .. } | Shape::Cells { .. } | Shape::None);
                let near = if is_round { ShapeTest::Circle(circle) } else { ShapeTest::Rect(rect) };
                row.write(like, near, None, &Eye::of(sight, observer, archetype, When::Last))
            }
        }
    }
}

struct NewRow<'a> {
    lister: &'a Lister<'a>,
    /// It starts with what the search found.
    room: &'a mut [Item],
    found: usize,
    saw: &'a mut [TargetLanes],
    derives: bool,
}

impl NewRow<'_> {
    /// Keeps the lanes that are `near` or were seen. Items that were seen and lie wholly in `deep`
    /// go last.
    #[inline(always)]
    fn write<L: Lanes, R: Region, E: Sees>(
        &mut self,
        like: L,
        near: R,
        deep: Option<R>,
        before: &E,
    ) -> Relisted {
        let Lister { sight, observer, archetype, viewer, z: [low, high], .. } = *self.lister;
        let (blocks, any_sized) = (&sight.blocks, !E::IS_PLAIN && sight.any_sized());
        let (filed, [x, y]) = (blocks.versions[FILED], blocks.versions[FILED].whole_blocks());
        // Landmarks ignore a height, and bodies make a sphere higher.
        let by_z = sight.in_use.landmarks == 0
            && (archetype.view.height().is_some()
                || archetype.view.is_sphere() && sight.in_use.bodies == 0);
        let (items, deep_items) = self.room.split_at_mut(self.found);
        let (mut tested, mut untested) = (0, 0);
        for index in 0..items.len() {
            let (block, found) = (items[index].block(), items[index].near);
            let (x, y, first) = (&x[block], &y[block], block * BLOCK);
            let [near] = like.filter(
                0,
                found,
                #[inline(always)]
                |at| {
                    let mut extent = None;
                    if any_sized {
                        extent = Some(
                            like.load(blocks.bodies, first + at)
                                .max(like.load(blocks.seen_from, first + at))
                                * like.splat(1.001),
                        );
                    }
                    let mut near = near.covers(like.load(x, at), like.load(y, at), extent);
                    if by_z {
                        let z = like.load(filed.z, first + at);
                        near = near & like.splat(low).at_most(z) & z.at_most(like.splat(high));
                    }
                    [near]
                },
            );
            let saw = &mut self.saw[block][set::SAW];
            let mut near = (near | *saw & found)
                & !if block == block_of(observer) { lane_of(observer) } else { 0 };
            if let Some(viewer) = viewer {
                near = viewer.by_place(block, near);
            }
            let mut visible = *saw & near;
            *saw &= !near;
            if self.derives {
                visible |=
                    before.test(like, block, near & !blocks.marks[block][mark::JUMPED], 0)[0];
            }
            let (item, mut is_kept) = (Item { block: block as u32, near, visible }, near != 0);
            if let Some(deep) = deep {
                let [inside] = like.filter(
                    0,
                    visible,
                    #[inline(always)]
                    |at| [deep.covers(like.load(x, at), like.load(y, at), None)],
                );
                deep_items[untested] = item;
                untested += usize::from(is_kept & (inside == near));
                is_kept = inside != near;
            }
            items[tested] = item;
            tested += usize::from(is_kept);
        }
        if untested > 0 {
            self.room.copy_within(self.found..self.found + untested, tested);
        }
        Relisted { len: tested + untested, tested }
    }
}

/// A little more than `distance` from `centre`, for all that rounding can do.
#[inline(always)]
fn widened(centre: Point, distance: f32) -> f32 {
    distance * 1.001 + 2.0 * Bounds::rounding(centre.x.abs() + centre.y.abs())
}
