//! The watchers of an entity or of a point: the observers around it, and those linked to it.

use crate::kernel::{Bits, WORD};
use crate::sectors::{Key, Role, Seat, SeatFlags, SectorView, Team};
use crate::sight::{Eye, Viewer};
use crate::space::Probe;
use crate::store::{Found, Sets, Status};
use crate::tables::{Marks, PairState, When};

/// The teams that one search takes care of.
const TEAMS_AT_A_TIME: usize = 32;

impl Sets<'_> {
    /// The observers that saw `target` at the last tick, each once.
    pub fn for_each_watcher(&self, target: u32, visit: &mut dyn FnMut(u32)) {
        let (sight, when) = (self.sight, When::Last);
        let root = sight.families.root(target, when);
        if root == target {
            return self.watchers_of_root(target, visit);
        }
        let is_sensor = |observer| sight.traits(observer, when).rules.sensor;
        self.watchers_around(target, &mut |it| {
            if is_sensor(it) {
                visit(it)
            }
        });
        let mut offer = |observer| {
            if !is_sensor(observer) && self.sees(observer, target) {
                visit(observer);
            }
        };
        self.watchers_of_root(root, &mut offer);
        sight.families.ancestors(target, when).filter(|&it| !self.sees(it, root)).for_each(offer);
    }

    fn watchers_of_root(&self, root: u32, visit: &mut dyn FnMut(u32)) {
        let (sight, when) = (self.sight, When::Last);
        if sight.links.is_empty() {
            return self.watchers_around(root, visit);
        }
        let mut is_global = false;
        sight
            .families
            .for_each_member(root, when, |member| is_global |= sight.traits(member, when).global);
        if is_global {
            return sight.entities.slots().filter(|&it| self.sees(it, root)).for_each(visit);
        }
        // Only some observers remember a target that they always see.
        let viewer = |observer| Viewer::new(sight, observer, when);
        self.watchers_around(root, &mut |it| {
            if sight.in_use.budgets | sight.in_use.detectors == 0
                || !viewer(it).gate(root).is_always()
            {
                visit(it)
            }
        });
        // An observer with several links counts under the one that decides.
        sight.families.for_each_member(root, when, |member| {
            sight.for_each_tied_to(member, when, |observer, deciding| {
                if viewer(observer).root_seen_for(member, deciding) == Some(root)
                    && self.sees(observer, root)
                {
                    visit(observer);
                }
            });
        });
    }

    /// The observers that have `target` in their row or their list, or that derive it from their view.
    fn watchers_around(&self, target: u32, visit: &mut dyn FnMut(u32)) {
        let mut probe = self.sight.probe(target, When::Last);
        if let Some(&exponent @ 1..) = self.lingers_within.get(target as usize) {
            (probe.extent, probe.is_landmark) =
                (probe.extent + f32::from_bits(u32::from(exponent) << 23), true);
        }
        let offer_loose = |observer: u32, visit: &mut dyn FnMut(u32)| {
            let is_child = self.sight.entities.has(target, Marks::CHILD);
            let viewer = Viewer::new(self.sight, observer, When::Last);
            let is_derived = !viewer.remembers_all() && !viewer.leaves_to_place(target);
            if !(is_derived || is_child && !viewer.traits.rules.sensor)
                && self.sees(observer, target)
            {
                visit(observer);
            }
        };
        self.for_each_near(&probe, |_| true, &mut |near| match near {
            Near::Sector(sector) => self.watchers_in(sector, target, visit),
            Near::Loose(observer) => offer_loose(observer, visit),
            Near::Team(team) => {
                let sector = self.sectors.find(Key::of_team(team));
                sector
                    .into_iter()
                    .for_each(|it| self.watchers_in(self.sectors.get(it), target, visit));
                if self.has_loose {
                    self.sight.for_each_member_of(team, When::Last, |member| {
                        if self.status(member).contains(Status::LOOSE_OBSERVER) {
                            offer_loose(member, visit);
                        }
                    });
                }
            }
        });
    }

    #[inline]
    fn watchers_in(&self, sector: SectorView<'_>, target: u32, visit: &mut dyn FnMut(u32)) {
        let mut in_rows =
            sector.column(sector.lane_of(self.sight.machine, target, |word| sector.used[word]));
        for seats in sector.seats.chunks(WORD) {
            // Who sees it is hard to predict, so a word of seats is read before any is visited.
            let (mut watching, mut with_lists) = (0, 0);
            for (bit, seat) in seats.iter().enumerate() {
                let is_observer = seat.role() == Role::Observer;
                watching |= u64::from(in_rows.next().unwrap_or(false) & is_observer) << bit;
                with_lists |= u64::from(seat.flags.contains(SeatFlags::HAS_LIST)) << bit;
            }
            for bit in Bits(with_lists) {
                let state = self.lists.list(seats[bit].slot).state(target);
                watching |=
                    u64::from(state.is_some_and(|it| it.contains(PairState::VISIBLE))) << bit;
            }
            Bits(watching).for_each(|bit| visit(seats[bit].slot));
        }
    }

    /// Visits, each once, the observers that have a point in view through some eye.
    pub fn for_each_point_watcher(&self, probe: &Probe, layers: u32, visit: &mut dyn FnMut(u32)) {
        let sight = self.sight;
        let has_in_view =
            |eye: u32| Eye::lent(sight, eye, When::Last).has_in_view(probe.position, probe.z);
        let mut offer = |observer: u32| {
            if sight.traits(observer, When::Last).rules.layers & layers != 0 {
                visit(observer);
            }
        };
        self.for_each_near(probe, has_in_view, &mut |near| match near {
            Near::Sector(sector) => {
                // A cap shortens a seat's range, and caps do not count here.
                let may_see = |seat: &Seat| {
                    seat.flags.intersects(SeatFlags::RANKS) || seat.has_in_range(probe)
                };
                let observers = sector
                    .seats
                    .iter()
                    .filter(|seat| seat.role() == Role::Observer && may_see(seat));
                observers.map(|seat| seat.slot).filter(|&it| has_in_view(it)).for_each(&mut offer);
            }
            Near::Loose(observer) if has_in_view(observer) => offer(observer),
            Near::Loose(_) => {}
            Near::Team(team) => sight.for_each_member_of(team, When::Last, &mut offer),
        });
    }

    /// Visits the observers around `probe`, and once each the teams that have an eye there that `counts`.
    #[inline]
    fn for_each_near(
        &self,
        probe: &Probe,
        counts: impl Fn(u32) -> bool,
        visit: &mut dyn FnMut(Near<'_>),
    ) {
        let (sight, mut done) = (self.sight, None);
        loop {
            // The least teams that are still to do. A query has no other memory in which to tell repeats.
            let mut teams = heapless::Vec::<Team, TEAMS_AT_A_TIME>::new();
            let mut add_teams_of = |eye: u32| {
                if counts(eye) {
                    sight.for_each_team_of(eye, When::Last, |team| {
                        keep_least(&mut teams, team, done)
                    });
                }
            };
            self.search_around(probe, When::Last, |found| match found {
                Found::Sector(sector) => {
                    let sector = self.sectors.get(sector);
                    if done.is_none() {
                        visit(Near::Sector(sector));
                    }
                    // Only a sector with a second plane can have lenders.
                    for seat in if sector.rows.count > 1 { sector.seats } else { &[] } {
                        if seat.role() == Role::Lender && seat.has_in_range(probe) {
                            add_teams_of(seat.slot);
                        }
                    }
                }
                Found::Loose(eye) => {
                    let status = self.status(eye);
                    if done.is_none()
                        && status.contains(Status::LOOSE_OBSERVER)
                        && !sight.record(eye).borrows(When::Last)
                    {
                        visit(Near::Loose(eye));
                    }
                    if status.contains(Status::LOOSE_LENDER) {
                        add_teams_of(eye);
                    }
                }
            });
            teams.iter().for_each(|&team| visit(Near::Team(team)));
            if !teams.is_full() {
                return;
            }
            done = teams.last().copied();
        }
    }
}

/// Some observers that may see a place.
enum Near<'a> {
    /// Those with a seat in it.
    Sector(SectorView<'a>),
    Loose(u32),
    Team(Team),
}

/// Keeps `teams` as the least that come after `done`, ascending and each once.
fn keep_least(teams: &mut heapless::Vec<Team, TEAMS_AT_A_TIME>, team: Team, done: Option<Team>) {
    if let Err(place @ ..TEAMS_AT_A_TIME) = teams.binary_search(&team)
        && Some(team) > done
    {
        teams.truncate(TEAMS_AT_A_TIME - 1);
        let _ = teams.insert(place, team);
    }
}
