use anyhow::Result;
use aoi_core::{Batch, Entity, Point, Rules, World};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{Data, RulesSpec, ViewSpec, nullable, unless};
use crate::full_view::FullView;
use crate::{Id, IdKind, Names};

/// An entity, or a change to one: only the fields that are named change, and `null` clears one.
/// A new entity needs `x` and `y`.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = Entity))]
#[cfg_attr(feature = "openapi", schema(example = json!({"id": 1, "x": 0, "y": 0, "view": {"shape": "circle", "radius": 10, "band": 2}})))]
#[serde(remote = "Self", deny_unknown_fields)]
pub struct EntitySpec {
    /// Needed in a batch. Elsewhere it must match the path, if given.
    pub id: Option<Id>,
    #[serde(default, deserialize_with = "nullable")]
    #[cfg_attr(feature = "openapi", schema(nullable = false))]
    pub x: Option<f32>,
    #[serde(default, deserialize_with = "nullable")]
    #[cfg_attr(feature = "openapi", schema(nullable = false))]
    pub y: Option<f32>,
    /// Its elevation.
    #[serde(default, deserialize_with = "nullable")]
    pub z: Option<Option<f32>>,
    /// Where its cone or polygon points, in degrees: 0 is +x and 90 is +y.
    #[serde(default, deserialize_with = "nullable")]
    pub facing: Option<Option<f32>>,
    /// Comes back with each enter on a stream, so that a client knows what to spawn.
    #[serde(default, deserialize_with = "nullable")]
    pub tag: Option<Option<u32>>,
    /// Makes it an observer. If absent, a new entity gets the world's default view.
    #[serde(default, deserialize_with = "nullable")]
    pub view: Option<Option<Box<ViewSpec>>>,
    #[serde(default, deserialize_with = "nullable")]
    pub rules: Option<Option<Box<RulesSpec>>>,
    /// The layers that it is on, as bits; 1 by default.
    #[serde(default, deserialize_with = "nullable")]
    pub layers: Option<Option<u32>>,
    /// The bits that an observer must detect to see it.
    #[serde(default, deserialize_with = "nullable")]
    pub stealth: Option<Option<u32>>,
    /// Whether it is seen from anywhere.
    #[serde(default, deserialize_with = "nullable")]
    pub global: Option<Option<bool>>,
    /// The entity that always sees it, and sees through its eyes.
    #[serde(default, deserialize_with = "nullable")]
    pub owner: Option<Option<Id>>,
    /// What it is attached to, up to 16 deep. It is then seen with that one's family, wherever it is.
    #[serde(default, deserialize_with = "nullable")]
    pub parent: Option<Option<Id>>,
    /// Its party, whose members always see each other.
    #[serde(default, deserialize_with = "nullable")]
    pub group: Option<Option<u64>>,
    /// The radius of its body.
    #[serde(default, deserialize_with = "nullable")]
    pub radius: Option<Option<f32>>,
    /// Makes it a landmark, seen within this distance.
    #[serde(default, deserialize_with = "nullable")]
    pub seen_from: Option<Option<f32>>,
    /// It is in a view only within this distance of the eye.
    #[serde(default, deserialize_with = "nullable")]
    pub seen_within: Option<Option<f32>>,
    /// Its rank under an observer's limits; the highest goes first.
    #[serde(default, deserialize_with = "nullable")]
    pub priority: Option<Option<i32>>,
    /// Whether a tick tells when it gains its first watcher and loses its last.
    #[serde(default, deserialize_with = "nullable")]
    pub watch_events: Option<Option<bool>>,
    /// Its changes are due to each watcher at most once in this many ticks; 1 by default.
    #[serde(default, deserialize_with = "nullable")]
    pub update_every: Option<Option<u16>>,
    /// The server removes it after this many ticks without an upsert or move.
    #[serde(default, deserialize_with = "nullable")]
    pub ttl_ticks: Option<Option<u32>>,
    /// Any JSON up to 16 KiB, for those who see it. It replaces the last value whole.
    #[serde(default, deserialize_with = "nullable")]
    #[cfg_attr(feature = "openapi", schema(value_type = Option<Value>))]
    pub data: Option<Option<Data>>,
    /// A JSON merge patch (RFC 7396) of `data`.
    #[serde(default, deserialize_with = "nullable")]
    #[cfg_attr(feature = "openapi", schema(value_type = Option<Value>))]
    pub data_patch: Option<Data>,
    /// A second value like `data`, which only the entity itself and its `owner` get.
    #[serde(default, deserialize_with = "nullable")]
    #[cfg_attr(feature = "openapi", schema(value_type = Option<Value>))]
    pub private: Option<Option<Data>>,
    /// A JSON merge patch of `private`.
    #[serde(default, deserialize_with = "nullable")]
    #[cfg_attr(feature = "openapi", schema(value_type = Option<Value>))]
    pub private_patch: Option<Data>,
    /// Marks it as changed, so that its watchers are due an update.
    pub touch: Option<bool>,
}

crate::objects!(EntitySpec);

impl EntitySpec {
    /// Checks all that does not depend on the world's entities.
    pub fn check(&self, ids: IdKind) -> Result<()> {
        self.ids().try_for_each(|id| ids.check(id)).map_err(anyhow::Error::msg)?;
        Ok(self.change(Entity::at(0.0, 0.0), |_| 0)?.check()?)
    }

    /// Every id that it names, with its own.
    pub fn ids(&self) -> impl Iterator<Item = &Id> {
        #[rustfmt::skip]
        let Self {
            id, owner, parent, rules: _,
            x: _, y: _, z: _, facing: _, tag: _, view: _, layers: _, stealth: _, global: _, group: _,
            radius: _, seen_from: _, seen_within: _, priority: _, watch_events: _, ttl_ticks: _,
            update_every: _, data: _, data_patch: _, private: _, private_patch: _, touch: _,
        } = self;
        id.iter()
            .chain([owner, parent].into_iter().flatten().flatten())
            .chain(self.lists().into_iter().flatten())
    }

    /// Whether it names a field that the core knows nothing of.
    pub fn has_server_fields(&self) -> bool {
        let values = [&self.data, &self.private].map(Option::is_some);
        let patches = [&self.data_patch, &self.private_patch].map(Option::is_some);
        self.ttl_ticks.is_some() || values.contains(&true) || patches.contains(&true)
    }

    pub fn position(&self) -> Option<Point> {
        self.x.zip(self.y).map(Point::from)
    }

    /// The hidden ids and the shown ones that it sets.
    pub fn lists(&self) -> [&[Id]; 2] {
        self.rules.as_ref().and_then(Option::as_deref).map_or([&[]; 2], RulesSpec::lists)
    }

    /// The points of the polygon that it sets.
    pub fn points(&self) -> &[[f32; 2]] {
        self.view.as_ref().and_then(Option::as_deref).map_or(&[], ViewSpec::points)
    }

    /// `entity`, with the named fields changed, other than its parent, its lists and its points.
    pub(crate) fn change(
        &self,
        entity: Entity,
        mut number: impl FnMut(&Id) -> u64,
    ) -> Result<Entity> {
        fn set<T>(entity: Entity, value: Option<T>, with: fn(Entity, T) -> Entity) -> Entity {
            value.map_or(entity, |value| with(entity, value))
        }
        fn or_zero<T: Default>(value: Option<Option<T>>) -> Option<T> {
            value.map(Option::unwrap_or_default)
        }

        #[rustfmt::skip]
        let Self {
            x, y, z, facing, tag, view, rules, layers, stealth, global, owner, group, radius,
            seen_from, seen_within, priority, watch_events, update_every,
            id: _, parent: _, ttl_ticks: _, data: _, data_patch: _, private: _, private_patch: _, touch: _,
        } = self;

        let from = entity.position();
        let mut it = entity.with_position((x.unwrap_or(from.x), y.unwrap_or(from.y)));
        if self.only_moves() {
            return Ok(it);
        }
        it = set(it, or_zero(*z), Entity::with_z);
        it = set(it, or_zero(*facing), Entity::with_facing);
        it = set(it, or_zero(*tag), Entity::with_tag);
        it = set(it, layers.map(|layers| layers.unwrap_or(1)), Entity::with_layers);
        it = set(it, or_zero(*stealth), Entity::with_stealth);
        it = set(it, or_zero(*global), Entity::with_global);
        it = set(it, owner.as_ref().map(|id| id.as_ref().map(&mut number)), Entity::with_owner);
        it = set(it, *group, Entity::with_group);
        it = set(it, or_zero(*radius), Entity::with_radius);
        it = set(it, *seen_from, Entity::with_seen_from);
        it = set(it, *seen_within, Entity::with_seen_within);
        it = set(it, or_zero(*priority), Entity::with_priority);
        it = set(it, or_zero(*watch_events), Entity::with_watch_events);
        it = set(it, update_every.map(|ticks| ticks.unwrap_or(1)), Entity::with_update_every);
        let rules = rules.as_ref().map(|it| it.as_deref().map_or(Rules::new(), RulesSpec::rules));
        it = set(it, rules, Entity::with_rules);
        Ok(match view {
            Some(Some(view)) => it.with_view(view.view()?),
            Some(None) => it.without_view(),
            None => it,
        })
    }

    /// Whether it changes none of the core's fields but the position and the parent.
    fn only_moves(&self) -> bool {
        self.z.is_none() && self.facing.is_none() && self.only_places()
    }

    /// The same, but it may change z and the facing too.
    #[rustfmt::skip]
    pub fn only_places(&self) -> bool {
        matches!(self, Self {
            id: _, x: _, y: _, z: _, facing: _, parent: _, ttl_ticks: _, data: _, data_patch: _, private: _,
            private_patch: _, touch: _,
            tag: None, view: None, rules: None, layers: None, stealth: None,
            global: None, owner: None, group: None, radius: None, seen_from: None, seen_within: None,
            priority: None, watch_events: None, update_every: None,
        })
    }

    /// Adds a change that passed [`check`](Self::check) to `batch`, which is to be applied to `world`.
    /// With `replace`, the fields that are not named go back to their defaults. A parent that it names is
    /// left for [`stage_parent`](Self::stage_parent).
    ///
    /// A bare move goes straight to the world, because most changes are moves and none can be refused.
    pub fn stage(
        &self,
        id: u64,
        replace: bool,
        world: &mut World,
        batch: &mut Batch,
        names: &mut Names,
    ) -> Result<()> {
        let (pending, touches) = (batch.get(id), self.touch == Some(true));
        let is_move = !replace && pending.is_none() && self.only_moves();
        if is_move && self.position().is_some_and(|to| world.move_to(id, to).is_ok()) {
            return Ok(if touches { world.touch(id) } else { Ok(()) }?);
        }
        let base = pending.or_else(|| world.get(id)).filter(|_| !replace);
        let entity = self.change(base.unwrap_or(Entity::at(0.0, 0.0)), |it| names.intern(it))?;
        match self.points() {
            [] => batch.insert(id, entity)?,
            points => batch.insert_with_points(id, entity, points)?,
        }
        if replace || self.rules.is_some() {
            let [hide, show] =
                self.lists().map(|ids| ids.iter().map(|id| names.intern(id)).collect::<Vec<_>>());
            batch.set_hidden(id, &hide)?;
            batch.set_shown(id, &show)?;
        }
        Ok(if touches { batch.touch(id) } else { Ok(()) }?)
    }

    /// Adds the parent that it names to `batch`, unless neither that nor `world` has the entity.
    pub fn stage_parent(
        &self,
        id: u64,
        world: &World,
        batch: &mut Batch,
        names: &mut Names,
    ) -> Result<()> {
        if let Some(parent) = &self.parent
            && let Some(entity) = batch.get(id).or_else(|| world.get(id))
        {
            batch.insert(id, entity.with_parent(parent.as_ref().map(|it| names.intern(it))))?;
        }
        Ok(())
    }

    /// The entity as staged, without the fields that are at their defaults.
    pub fn describe(id: u64, world: &World, names: &Names) -> Option<Self> {
        let it = world.get(id)?;
        let list = |numbers: &mut dyn Iterator<Item = u64>| {
            let mut ids: Vec<_> = numbers.map(|number| names.id(number)).collect();
            ids.sort_unstable();
            ids
        };
        let rules = RulesSpec::describe(
            it.rules(),
            list(&mut world.hidden(id)),
            list(&mut world.shown(id)),
        );
        Some(Self {
            id: Some(names.id(id)),
            x: Some(it.position().x),
            y: Some(it.position().y),
            z: unless(0.0, it.z()).map(Some),
            facing: unless(0.0, it.facing()).map(Some),
            tag: unless(0, it.tag()).map(Some),
            view: FullView::of(world, id).map(|view| Some(Box::new(view.into()))),
            rules: unless(RulesSpec::default(), rules).map(|rules| Some(rules.into())),
            layers: unless(1, it.layers()).map(Some),
            stealth: unless(0, it.stealth()).map(Some),
            global: unless(false, it.global()).map(Some),
            owner: it.owner().map(|owner| Some(names.id(owner))),
            parent: it.parent().map(|parent| Some(names.id(parent))),
            group: it.group().map(Some),
            radius: unless(0.0, it.radius()).map(Some),
            seen_from: it.seen_from().map(Some),
            seen_within: it.seen_within().map(Some),
            priority: unless(0, it.priority()).map(Some),
            watch_events: unless(false, it.watch_events()).map(Some),
            update_every: unless(1, it.update_every()).map(Some),
            ttl_ticks: None,
            data: None,
            data_patch: None,
            private: None,
            private_patch: None,
            touch: None,
        })
    }
}

#[test]
fn every_setting_of_the_core_has_its_name_and_value_in_json() {
    let base = Entity::at(0.0, 0.0).with_view(aoi_core::View::circle(1.0));
    let view = base.view().unwrap();
    let entities = Entity::SETTINGS.iter().map(|it| ("", it.name, (it.vary)(base)));
    let rules = (Rules::SETTINGS.iter())
        .map(|it| ("/rules", it.name, base.with_rules((it.vary)(Rules::new()))));
    let views = (aoi_core::View::SETTINGS.iter().filter(|it| it.name != "band_angle"))
        .map(|it| ("/view", it.name, base.with_view((it.vary)(view))));
    for (path, name, entity) in entities.chain(rules).chain(views) {
        let (mut from, mut to, mut names) = (World::new(), World::new(), Names::default());
        from.insert(1, entity).unwrap();
        let json = serde_json::to_value(EntitySpec::describe(1, &from, &names)).unwrap();
        assert!(json.pointer(&format!("{path}/{name}")).is_some(), "{name} is not in {json}");
        let (spec, mut batch) = (serde_json::from_value::<EntitySpec>(json).unwrap(), Batch::new());
        spec.stage(1, true, &mut to, &mut batch, &mut names).unwrap();
        spec.stage_parent(1, &to, &mut batch, &mut names).unwrap();
        assert_eq!(batch.get(1), Some(entity), "{name}");
    }
}
