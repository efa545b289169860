//! One observer's targets: all that it sees, those that moved, or those that it is due.

use crate::kernel::{BLOCK, EntryList, Lanes, block_of, lane_of, with_lanes};
use crate::sight::{Schedule, Sets, memo};
use crate::tables::{Flags, Item, When, mark};
use crate::tuning::QUERY_PAGE;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Select {
    Visible,
    Moved,
    Due,
}

/// Which lanes count, memos aside.
enum Filter<'a> {
    Nothing,
    All,
    Marked(usize),
    Tiers(&'a Schedule<'a>),
}

/// Takes the entries of a list that is full.
pub(super) type Flush<'a> = &'a mut dyn FnMut(&[u32]);

impl Sets<'_> {
    /// Gives the selected targets to `found`, some at a time.
    #[inline]
    pub fn for_each_selected(&self, observer: u32, select: Select, found: Flush<'_>) {
        let mut page = [0; QUERY_PAGE];
        let mut list = EntryList::new(&mut page);
        with_lanes!(self.sight.machine, |like| self
            .collect(like, observer, select, &mut list, found));
        found(list.as_slice());
    }

    /// Adds the selected targets to `list`, which has room for a block or else for all of them.
    #[inline(always)]
    pub(super) fn collect<L: Lanes>(
        &self,
        like: L,
        observer: u32,
        select: Select,
        list: &mut EntryList<'_>,
        flush: Flush<'_>,
    ) {
        let sight = self.sight;
        let schedule;
        let mut filter = match select {
            Select::Visible => Filter::All,
            _ if !sight.has_changes => Filter::Nothing,
            Select::Moved => Filter::Marked(mark::MOVED),
            Select::Due => Filter::Marked(mark::CHANGED),
        };
        if select == Select::Due && sight.has_rules && sight.may_delay {
            let record = sight.record(observer);
            let rules = &sight.archetypes.traits(record.archetype(When::Last)).rules;
            if rules.max_updates.is_some() {
                filter = Filter::Nothing;
            } else if record.flags.contains(Flags::RESCHEDULED) {
                filter = Filter::All;
            } else if !rules.tiers().is_empty() {
                schedule = Schedule::new(sight, observer, When::Last);
                filter = Filter::Tiers(&schedule);
            }
        }
        match self.cache.row(observer) {
            Some((_, items)) => self.pick(like, &filter, items, list, flush),
            None => self.for_each_plain(observer, &mut |items| {
                self.pick_out_of_line(&filter, items, list, flush)
            }),
        }
        if sight.has_rules && (!sight.links.is_empty() || self.pairs.has_memos) {
            self.pick_others(observer, select, &filter, list, flush);
        }
    }

    #[inline(always)]
    fn pick<L: Lanes>(
        &self,
        like: L,
        filter: &Filter<'_>,
        items: &[Item],
        list: &mut EntryList<'_>,
        flush: Flush<'_>,
    ) {
        let marks = self.sight.blocks.marks;
        match *filter {
            Filter::Nothing => {}
            Filter::All => push_all(like, items, list, flush, |item| item.visible),
            Filter::Marked(mark) => push_all(like, items, list, flush, |item| {
                item.visible & marks[item.block()][mark % 8]
            }),
            Filter::Tiers(schedule) => {
                push_all(
                    like,
                    items,
                    list,
                    flush,
                    #[inline(always)]
                    |item| schedule.due(like, item.block(), item.visible),
                );
            }
        }
    }

    #[inline(never)]
    fn pick_out_of_line(
        &self,
        filter: &Filter<'_>,
        items: &[Item],
        list: &mut EntryList<'_>,
        flush: Flush<'_>,
    ) {
        with_lanes!(self.sight.machine, |like| self.pick(like, filter, items, list, flush));
    }

    #[inline(never)]
    fn pick_others(
        &self,
        observer: u32,
        select: Select,
        filter: &Filter<'_>,
        list: &mut EntryList<'_>,
        flush: Flush<'_>,
    ) {
        let mut offer = |target: u32, memo: u32| {
            let (block, lane) = (block_of(target), lane_of(target));
            let counts = match *filter {
                _ if select != Select::Visible && memo & memo::LINGERING != 0 => false,
                _ if select == Select::Due && memo & memo::DUE != 0 => true,
                Filter::Nothing => false,
                Filter::All => true,
                Filter::Marked(mark) => self.sight.blocks.has(mark, target),
                Filter::Tiers(schedule) => schedule.due(0.0, block, lane) != 0,
            };
            if counts {
                if list.len == list.room.len() {
                    flush(&list.room[..core::mem::take(&mut list.len)]);
                }
                list.push(target);
            }
        };
        self.for_each_other(observer, &mut offer);
        if self.sight.has_families && !matches!(filter, Filter::Nothing) {
            with_lanes!(self.sight.machine, |like| self.for_each_derived(
                like,
                observer,
                |child| offer(child, 0)
            ));
        }
    }
}

#[inline(always)]
fn push_all<L: Lanes>(
    like: L,
    items: &[Item],
    list: &mut EntryList<'_>,
    flush: Flush<'_>,
    lanes_of: impl Fn(&Item) -> u16,
) {
    // A copy, so that the length stays in a register.
    let mut local = EntryList { room: &mut *list.room, len: list.len };
    for item in items {
        let lanes = lanes_of(item);
        if local.len + BLOCK > local.room.len()
            && local.len + lanes.count_ones() as usize > local.room.len()
        {
            flush(&local.room[..core::mem::take(&mut local.len)]);
        }
        local.push_lanes(like, item.block(), lanes);
    }
    list.len = local.len;
}
