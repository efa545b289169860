//! One tick's diffs, sorted and in the callers' ids.

use aoi_core::{Diff, WatchEvent};
use aoi_formats::{Id, IdKind, Names};
use foldhash::HashMap;
use serde::Serialize;
use utoipa::ToSchema;

use super::doings::Doings;
use super::heard::Heard;
use super::shifts::Shifts;

pub struct Frame {
    pub tick: u64,
    /// `None` if the diffs passed the limit, or are forgotten.
    heads: Option<Vec<Head>>,
    ids: Vec<Id>,
    parents: Vec<ParentChange>,
    /// Of the children that leave any view, as it was before the tick.
    depths: HashMap<Id, usize>,
    /// The enters, leaves and changes of parent.
    events: usize,
    watch_events: Vec<(Id, bool)>,
    changed: Vec<Id>,
    pub(super) shifts: Shifts,
    pub(super) doings: Doings,
    pub(super) heard: Heard,
}

struct Head {
    observer: Id,
    /// Where its leaves, gone and enters start, and where they end.
    bounds: [u32; 4],
    /// The same for its changes of parent.
    parents: [u32; 2],
}

/// An entity that a client goes on holding, under another parent or under none.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, ToSchema)]
pub struct ParentChange {
    pub id: Id,
    /// `null` unless the client sees the parent, or is the parent.
    #[schema(required)]
    pub parent: Option<Id>,
}

/// How one observer's visible set changed. Detach those in `parents`, then apply `leave`, and then `enter`.
#[derive(Serialize, ToSchema)]
#[schema(as = Diff)]
pub struct DiffView<'a> {
    pub observer: &'a Id,
    /// Children first: by falling depth, and then by id.
    pub leave: &'a [Id],
    /// Those of `leave` that were removed from the world.
    pub gone: &'a [Id],
    /// Parents first: by depth, and then by id.
    pub enter: &'a [Id],
    /// Those that stay visible, and whose parent changed, left, or was removed and added again.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub parents: &'a [ParentChange],
}

/// What one tick changed.
#[derive(Serialize, ToSchema)]
#[schema(as = Tick)]
pub struct TickReply<'a> {
    pub tick: u64,
    /// By observer. Absent with `resync`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diffs: Option<Vec<DiffView<'a>>>,
    /// The tick is committed, but its diffs are too many or too old. Read the visible sets afresh.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub resync: bool,
    /// Those with `watch_events` that gained their first watcher.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub watched: Vec<&'a Id>,
    /// Those with `watch_events` that lost their last.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unwatched: Vec<&'a Id>,
    #[serde(flatten)]
    #[schema(inline)]
    pub doings: &'a Doings,
}

/// Adds a list to `ids`, by the rank that its depth in the family gives each and then by id. Returns where it ends.
#[inline(always)]
fn add_sorted(ids: &mut Vec<Id>, list: impl Iterator<Item = (isize, Id)>) -> u32 {
    // Nearly all have rank 0, and are sorted where they are. This allocates only for the others.
    let (start, mut others) = (ids.len(), Vec::new());
    list.for_each(|(rank, id)| if rank == 0 { ids.push(id) } else { others.push((rank, id)) });
    ids[start..].sort_unstable();
    if !others.is_empty() {
        others.extend(ids.drain(start..).map(|id| (0, id)));
        others.sort_unstable();
        ids.extend(others.into_iter().map(|(_, id)| id));
    }
    ids.len() as u32
}

impl Frame {
    /// `expected` is a guess at its [`size`](Self::size).
    pub(super) fn new(tick: u64, expected: usize) -> Self {
        let capacity = expected.min(1 << 16);
        Self {
            tick,
            heads: Some(Vec::with_capacity(capacity)),
            ids: Vec::with_capacity(capacity),
            parents: Vec::new(),
            depths: HashMap::default(),
            events: 0,
            watch_events: Vec::new(),
            changed: Vec::new(),
            shifts: Shifts::default(),
            doings: Doings::default(),
            heard: Heard::default(),
        }
    }

    pub(super) fn forgotten(tick: u64) -> Self {
        Self { heads: None, ..Self::new(tick, 0) }
    }

    pub(super) fn push(&mut self, diff: &Diff<'_>, names: &Names, limit: usize) {
        let Self { heads: Some(heads), ids, parents, depths, .. } = self else { return };
        let mut bounds = [ids.len() as u32; 4];
        let mut has_gone = false;
        let leaves = diff.leaves().map(|it| {
            has_gone |= it.gone;
            if it.depth > 0 {
                depths.insert(names.id(it.id), it.depth);
            }
            (-(it.depth as isize), names.id(it.id))
        });
        bounds[1..].fill(add_sorted(ids, leaves));
        if has_gone {
            bounds[2] = add_sorted(ids, diff.gone().map(|id| (0, names.id(id))));
        }
        bounds[3] =
            add_sorted(ids, diff.enters().map(|it| (it.depth as isize, names.id(it.entity.id))));
        let first = parents.len();
        parents.extend(diff.parents().map(|it| ParentChange {
            id: names.id(it.id),
            parent: it.parent.map(|it| names.id(it)),
        }));
        parents[first..].sort_unstable();
        let (observer, parents) = (names.id(diff.observer()), [first as u32, parents.len() as u32]);
        heads.push(Head { observer, bounds, parents });
        self.events += diff.leave().len() + diff.enter().len() + diff.parents().len();
        if self.events > limit {
            *self = Self::forgotten(self.tick);
        }
    }

    pub(super) fn finish(
        mut self,
        events: impl Iterator<Item = WatchEvent>,
        changed: &[u64],
        names: &Names,
    ) -> Self {
        if let Some(heads) = &mut self.heads {
            match names.kind() {
                IdKind::Integer => radsort::sort_by_cached_key(heads, |head| {
                    names.find(&head.observer).unwrap_or_default()
                }),
                IdKind::String => heads.sort_unstable_by(|a, b| a.observer.cmp(&b.observer)),
            }
            heads.shrink_to_fit();
        }
        self.ids.shrink_to_fit();
        self.watch_events.extend(events.map(|event| (names.id(event.id), event.watched)));
        self.watch_events.sort_unstable();
        self.changed.extend(changed.iter().map(|&number| names.id(number)));
        self.changed.sort_unstable();
        self
    }

    pub fn is_whole(&self) -> bool {
        self.heads.is_some()
    }

    /// How many events it holds.
    pub fn size(&self) -> usize {
        self.events + self.watch_events.len() + self.changed.len() + self.doings.weight()
    }

    /// What it counts for in the history's limit.
    pub(super) fn weight(&self) -> usize {
        self.size() + self.shifts.len() + self.heard.weight()
    }

    /// The entities whose `data` changed, ascending.
    pub(super) fn changed(&self) -> &[Id] {
        &self.changed
    }

    pub(super) fn depth_of_leaver(&self, id: &Id) -> usize {
        self.depths.get(id).copied().unwrap_or(0)
    }

    fn view<'a>(&'a self, head: &'a Head) -> DiffView<'a> {
        let [leave, gone, enter] = [0, 1, 2]
            .map(|list| &self.ids[head.bounds[list] as usize..head.bounds[list + 1] as usize]);
        let parents = &self.parents[head.parents[0] as usize..head.parents[1] as usize];
        DiffView { observer: &head.observer, leave, gone, enter, parents }
    }

    pub fn diff(&self, observer: &Id) -> Option<DiffView<'_>> {
        let heads = self.heads.as_ref()?;
        Some(self.view(&heads[heads.binary_search_by(|head| head.observer.cmp(observer)).ok()?]))
    }

    /// For all observers, or for the `chosen`, which ascend.
    pub fn reply(&self, chosen: Option<&[Id]>) -> TickReply<'_> {
        let diffs = self.heads.as_ref().map(|heads| match chosen {
            Some(observers) => {
                observers.iter().filter_map(|observer| self.diff(observer)).collect()
            }
            None => heads.iter().map(|head| self.view(head)).collect(),
        });
        let [unwatched, watched] = [false, true].map(|now| {
            self.watch_events.iter().filter(|event| event.1 == now).map(|event| &event.0).collect()
        });
        TickReply {
            tick: self.tick,
            resync: diffs.is_none(),
            diffs,
            watched,
            unwatched,
            doings: &self.doings,
        }
    }
}
