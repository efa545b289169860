//! Borrowed eyes. The observers that look through the same eyes are a *team*.

use super::{Sight, Viewer};
use crate::sectors::Team;
use crate::tables::{Tie, When};

impl Viewer<'_> {
    /// Its team, if it borrows eyes.
    #[inline]
    pub fn team(&self) -> Option<Team> {
        let group = self.traits.group.filter(|_| self.traits.rules.shares_sight());
        self.record.borrows(self.when).then_some(group.map_or(Team::Owner(self.slot), Team::Group))
    }

    /// Whether it observes, and has eyes to borrow.
    pub fn has_eyes_to_borrow(&self) -> bool {
        let Self { sight, when, traits, .. } = *self;
        self.archetype.observes
            && !traits.rules.sensor
            && (traits.group.is_some() && traits.rules.group_sight
                || sight.links.slots(Tie::OwnsEye, sight.id(self.slot), when).next().is_some())
    }
}

impl Sight<'_> {
    /// The eyes that a team looks through, its members' own among them. One may come twice.
    pub fn for_each_eye_of(&self, team: Team, when: When, mut visit: impl FnMut(u32)) {
        let mut lend_with_units = |holder: u32| {
            let own = Some(holder).filter(|&it| self.archetype(it, when).has_view);
            own.into_iter()
                .chain(self.links.slots(Tie::OwnsEye, self.id(holder), when))
                .for_each(&mut visit);
        };
        match team {
            Team::Owner(owner) => lend_with_units(owner),
            Team::Group(group) => self.links.members(group, when).for_each(lend_with_units),
        }
    }

    /// The observers of a team.
    pub fn for_each_member_of(&self, team: Team, when: When, visit: impl FnMut(u32)) {
        match team {
            Team::Owner(owner) => {
                let is_member = |&slot: &u32| Viewer::new(self, slot, when).team() == Some(team);
                Some(owner).into_iter().filter(is_member).for_each(visit);
            }
            Team::Group(group) => self.links.slots(Tie::GroupBorrower, group, when).for_each(visit),
        }
    }

    /// The teams that look through `eye`, or through what it owns. One may come twice, and a team
    /// may have no members.
    #[inline]
    pub fn for_each_team_of(&self, eye: u32, when: When, mut visit: impl FnMut(Team)) {
        let owner = self.traits(eye, when).owner.and_then(|id| self.entities.find(id, when));
        for holder in [eye].into_iter().chain(owner) {
            let holder = Viewer::new(self, holder, when);
            let alone = holder.team().filter(|team| matches!(team, Team::Owner(_)));
            let group = holder.traits.group.filter(|_| self.links.has(Tie::GroupBorrower));
            alone.into_iter().chain(group.map(Team::Group)).for_each(&mut visit);
        }
    }
}
