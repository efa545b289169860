//! A source that is ready to play, whether a trace or a scene.

use std::sync::Arc;

use anyhow::Result;
use aoi_core::{Config, World};

use crate::full_view::{FullView, stage_with_points};
use crate::id::Names;
use crate::notes::Notes;
use crate::scene::{Movers, Scene};
use crate::trace::{Provenance, Replay};
use crate::view_override::ViewOverride;

const USUAL_TICK_HZ: f64 = 10.0;

#[derive(Clone)]
pub(crate) enum Content {
    Trace(Arc<Replay>, Config),
    /// The scene at its start, and its movers as they are now.
    Scene(Arc<Scene>, Movers),
}

/// A clone shares what was read, and plays by itself.
#[derive(Clone)]
pub struct Playback {
    pub name: String,
    pub notes: Notes,
    /// It applies from the next [`start`](Self::start).
    pub view_override: ViewOverride,
    pub(crate) content: Content,
    /// How many frames have been staged.
    pub(crate) played: usize,
    /// The only two entities of a trace that are staged.
    pub(crate) only: Option<[u64; 2]>,
}

/// `change` gives `None` for a view that stays.
fn change_views(world: &mut World, change: impl Fn(FullView) -> Option<FullView>) -> Result<()> {
    let config = world.config();
    if let Some(new) = config.default_view().and_then(|view| change(view.into())) {
        world.configure(config.clone().with_default_view(Some(new.view)))?;
    }
    for id in world.ids().collect::<Vec<_>>() {
        if let Some((entity, new)) = world.get(id).zip(FullView::of(world, id).and_then(&change)) {
            stage_with_points(world, id, entity.with_view(new.view), &new.points)?;
        }
    }
    Ok(())
}

impl Playback {
    /// Goes back to the beginning, with a world that has not ticked.
    pub fn start(&mut self) -> Result<World> {
        self.played = 0;
        let mut world = World::new();
        match &mut self.content {
            Content::Trace(_, config) => world.configure(config.clone())?,
            Content::Scene(scene, movers) => {
                world.restore(&scene.start)?;
                movers.clone_from(&scene.movers);
            }
        }
        change_views(&mut world, |old| Some(self.view_override.apply(old.view).into()))?;
        Ok(world)
    }

    /// Goes on from a snapshot of a trace's world, taken when `played` frames had been ticked.
    pub fn resume(&mut self, played: usize, snapshot: &[u8]) -> Result<World> {
        let mut world = World::new();
        world.restore(snapshot)?;
        self.played = played;
        Ok(world)
    }

    /// Leaves all but two entities out of a trace, where no third has a say in what they see.
    pub fn keep_only(&mut self, pair: [u64; 2]) {
        self.only = Some(pair);
    }

    /// Stages `new` for all who have the view `old`, and for those to come. A trace keeps it when it
    /// starts again.
    pub fn swap_view(&mut self, world: &mut World, old: &FullView, new: &FullView) -> Result<()> {
        new.view.check()?;
        if self.replay().is_some() {
            self.view_override =
                ViewOverride { shape: Some(new.view), band: Some(new.view.band()) };
        }
        change_views(world, |view| (view == *old).then(|| new.clone()))
    }

    /// Stages the next frame. Returns false past the end of a trace.
    pub fn stage(&mut self, world: &mut World) -> Result<bool> {
        match &mut self.content {
            Content::Trace(replay, _) if self.played == replay.labels().len() => return Ok(false),
            Content::Trace(replay, _) => replay.stage(self.played, self.only, world)?,
            Content::Scene(scene, movers) => movers.stage(world, scene.player),
        }
        self.played += 1;
        Ok(true)
    }

    /// Stages a step of the player toward `heading`, in degrees, unless a wall is in the way.
    pub fn walk_player(&self, world: &mut World, heading: f32) {
        if let Some((id, entity)) = self.player().and_then(|id| Some((id, world.get(id)?))) {
            let step = world.wall_layout().map_or(1.0, |walls| (walls.tile() / 2.0).max(1.0));
            Movers::walk(world, id, entity.position(), heading, step);
        }
    }

    pub fn played(&self) -> usize {
        self.played
    }

    /// How many rows of a trace have been staged.
    pub fn rows_played(&self) -> usize {
        self.replay().map_or(0, |replay| replay.trace.start(self.played))
    }

    /// How many frames a trace has. A scene has no end.
    pub fn frames(&self) -> Option<usize> {
        self.labels().map(<[String]>::len)
    }

    /// The names of a trace's frames.
    pub fn labels(&self) -> Option<&[String]> {
        self.replay().map(Replay::labels)
    }

    /// The name of the last frame staged: its value in a trace, its number in a scene.
    pub fn label(&self) -> String {
        let frame = self.played.saturating_sub(1);
        self.replay().map_or(frame.to_string(), |replay| replay.labels()[frame].clone())
    }

    pub fn provenance(&self) -> Option<&Provenance> {
        self.replay().map(|replay| &replay.trace.provenance)
    }

    pub fn names(&self) -> &Names {
        match &self.content {
            Content::Trace(replay, _) => &replay.trace.names,
            Content::Scene(scene, _) => &scene.names,
        }
    }

    pub fn player(&self) -> Option<u64> {
        self.scene()?.player
    }

    pub fn about(&self) -> Option<&str> {
        self.scene()?.about.as_deref()
    }

    /// Whether any frame after the first moves anything.
    pub fn is_moving(&self) -> bool {
        match &self.content {
            Content::Trace(replay, _) => replay.labels().len() > 1,
            Content::Scene(_, movers) => !movers.is_still(),
        }
    }

    /// How often it ticks by itself; 0 if it waits for a caller.
    pub fn tick_hz(&self) -> f64 {
        let usual = if self.is_moving() { USUAL_TICK_HZ } else { 0.0 };
        self.scene().and_then(|scene| scene.tick_hz).unwrap_or(usual)
    }

    /// The least and the greatest corner of all that a trace covers.
    pub fn corners(&self) -> Option<[[f32; 2]; 2]> {
        self.replay().map(Replay::corners)
    }

    fn replay(&self) -> Option<&Replay> {
        if let Content::Trace(replay, _) = &self.content { Some(replay) } else { None }
    }

    fn scene(&self) -> Option<&Scene> {
        if let Content::Scene(scene, _) = &self.content { Some(scene) } else { None }
    }
}
