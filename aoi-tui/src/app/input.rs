//! What keys and the mouse do.

use anyhow::{Context, Result, bail};
use aoi_core::{Neighbour, View};
use ratatui::crossterm::event::{
    Event, KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use ratatui::layout::Position;

use super::{App, tuning};
use crate::source::Source;

pub const KEYS: [(&str, &str); 17] = [
    ("arrows, wasd", "walk the player; pan if there is none"),
    ("h j k l, drag", "pan"),
    ("+ -, wheel", "zoom"),
    ("f", "fit everything"),
    ("c", "follow the observer, or stop"),
    ("Tab, click, /", "pick the observer: next, by place, by id"),
    ("t, right click, T", "pick a target, and read why it is seen or not"),
    ("x", "swap observer and target"),
    ("space", "pause or play"),
    (". ,", "one frame on, or back"),
    ("PgDn PgUp End Home", "seek in a trace"),
    ("> <", "faster, slower"),
    ("] [", "widen or narrow the band"),
    ("} {", "grow or shrink the view"),
    ("v", "next shape of view"),
    ("Esc", "drop the target"),
    ("q", "quit"),
];

const ZOOM_STEP: f64 = 1.4;
/// How many of the nearest `t` goes through.
const NEAR_TARGETS: usize = 50;

/// What an id is being typed for.
#[derive(Clone, Copy, Debug)]
pub enum Prompt {
    Observer,
    Target,
}

impl App {
    /// Returns whether the screen is out of date.
    pub fn handle(&mut self, event: &Event) -> bool {
        match event {
            Event::Key(key) if !key.is_release() => {
                self.message = None;
                self.attempt(|app| app.press(*key));
            }
            Event::Mouse(mouse) if mouse.kind != MouseEventKind::Moved => self.point(*mouse),
            Event::Resize(..) => {}
            _ => return false,
        }
        self.settle();
        true
    }

    fn press(&mut self, key: KeyEvent) -> Result<()> {
        use KeyCode::{
            BackTab, Char, Down, End, Esc, Home, Left, PageDown, PageUp, Right, Tab, Up,
        };
        let tenth =
            self.source.playback().and_then(|playback| playback.frames()).unwrap_or(0).div_ceil(10)
                as isize;
        match key.code {
            Char('c') if key.modifiers.contains(KeyModifiers::CONTROL) => self.quit = true,
            code if self.prompt.is_some() => self.type_id(code)?,
            Char('q') => self.quit = true,
            _ if self.help => self.help = false,
            Char('?') => self.help = true,
            Right | Char('d') => self.walk(1, 0),
            Left | Char('a') => self.walk(-1, 0),
            Down | Char('s') => self.walk(0, 1),
            Up | Char('w') => self.walk(0, -1),
            Char('l') => self.pan(6.0, 0.0),
            Char('h') => self.pan(-6.0, 0.0),
            Char('j') => self.pan(0.0, 3.0),
            Char('k') => self.pan(0.0, -3.0),
            Char('+' | '=') => self.camera.zoom(ZOOM_STEP),
            Char('-') => self.camera.zoom(1.0 / ZOOM_STEP),
            Char('f') => self.fit(),
            Char('c') => self.following = !self.following,
            Tab | BackTab => self.next_observer(key.code == Tab),
            Char('t') => self.next_target()?,
            Char('/') => self.prompt = Some((Prompt::Observer, String::new())),
            Char('T') => self.prompt = Some((Prompt::Target, String::new())),
            Char('x') if self.target.is_some() => {
                (self.observer, self.target, self.chosen) = (self.target, self.observer, true)
            }
            Esc => self.target = None,
            Char(' ') => self.paused = !self.paused,
            Char('.') => {
                self.paused = true;
                self.step()?;
            }
            Char(',') => self.seek(-1).map(|()| self.paused = true)?,
            PageDown => self.seek(tenth)?,
            PageUp => self.seek(-tenth)?,
            End => self.seek(isize::MAX)?,
            Home => self.seek(isize::MIN)?,
            Char('>') => self.speed = (self.speed * 2.0).min(64.0),
            Char('<') => self.speed = (self.speed / 2.0).max(0.125),
            Char(']') => self.tune(|view| tuning::shift_band(view, 1.0))?,
            Char('[') => self.tune(|view| tuning::shift_band(view, -1.0))?,
            Char('}') => self.tune(|view| tuning::scale(view, 1.25))?,
            Char('{') => self.tune(|view| tuning::scale(view, 0.8))?,
            Char('v') => self.tune(tuning::next_shape)?,
            _ => {}
        }
        Ok(())
    }

    fn type_id(&mut self, code: KeyCode) -> Result<()> {
        let Some((prompt, mut text)) = self.prompt.take() else { return Ok(()) };
        match code {
            KeyCode::Esc => return Ok(()),
            KeyCode::Enter => {
                let id = self.source.names().kind().parse(&text).map_err(anyhow::Error::msg)?;
                let number = self
                    .source
                    .names()
                    .find(&id)
                    .filter(|&number| self.position(Some(number)).is_some());
                self.pick(prompt, number.with_context(|| format!("there is no entity {id} now"))?);
                self.following |= matches!(prompt, Prompt::Observer);
                return Ok(());
            }
            KeyCode::Backspace => drop(text.pop()),
            KeyCode::Char(letter) if text.len() < 128 => text.push(letter),
            _ => {}
        }
        self.prompt = Some((prompt, text));
        Ok(())
    }

    fn point(&mut self, mouse: MouseEvent) {
        let at = Position::new(mouse.column, mouse.row);
        match (mouse.kind, self.drag.take()) {
            (MouseEventKind::ScrollUp, _) => self.camera.zoom(ZOOM_STEP),
            (MouseEventKind::ScrollDown, _) => self.camera.zoom(1.0 / ZOOM_STEP),
            (MouseEventKind::Down(_), _) if self.camera.screen.contains(at) => {
                self.drag = Some((at, false))
            }
            (MouseEventKind::Drag(_), Some((from, _))) => {
                self.pan(f64::from(from.x) - f64::from(at.x), f64::from(from.y) - f64::from(at.y));
                self.drag = Some((at, true));
            }
            (MouseEventKind::Up(button), Some((_, false))) => {
                if let Ok(&[nearest]) =
                    self.world().nearest(self.camera.point_at(at), &mut [Neighbour::default()])
                {
                    self.pick(
                        if button == MouseButton::Left { Prompt::Observer } else { Prompt::Target },
                        nearest.entity.id,
                    );
                }
            }
            _ => {}
        }
    }

    fn pick(&mut self, role: Prompt, id: u64) {
        match role {
            Prompt::Observer => (self.observer, self.chosen) = (Some(id), true),
            Prompt::Target => self.target = Some(id),
        }
    }

    fn pan(&mut self, columns: f64, rows: f64) {
        self.camera.pan(columns, rows);
        self.following = false;
    }

    fn walk(&mut self, x: i8, y: i8) {
        match &mut self.source {
            Source::Local(local) if local.playback.player().is_some() => {
                local
                    .playback
                    .walk_player(&mut local.world, f32::from(y).atan2(x.into()).to_degrees());
            }
            _ => self.pan(6.0 * f64::from(x), 3.0 * f64::from(y)),
        }
    }

    /// The next id with a view, round and round.
    fn next_observer(&mut self, upward: bool) {
        let (world, from) = (self.world(), self.observer.unwrap_or(u64::MAX));
        let has_view =
            |&id: &u64| id != from && world.get(id).is_some_and(|it| it.view().is_some());
        let steps = |&id: &u64| if upward { id.wrapping_sub(from) } else { from.wrapping_sub(id) };
        if let Some(id) = world.all_seen().map(|seen| seen.id).filter(has_view).min_by_key(steps) {
            self.pick(Prompt::Observer, id);
        }
    }

    fn next_target(&mut self) -> Result<()> {
        let (from, mut buffer) = (
            self.position(self.observer).context("pick an observer first")?,
            [Neighbour::default(); NEAR_TARGETS],
        );
        let near = self
            .world()
            .nearest(from, &mut buffer)?
            .iter()
            .map(|it| Some(it.entity.id))
            .filter(|&id| id != self.observer);
        self.target =
            near.clone().skip_while(|&id| id != self.target).skip(1).chain(near).next().flatten();
        Ok(())
    }

    fn seek(&mut self, frames: isize) -> Result<()> {
        match &mut self.source {
            Source::Local(local) if local.playback.frames().is_some() || frames == isize::MIN => {
                let from = local.seeking.unwrap_or(local.playback.played());
                local.seek(from.saturating_add_signed(frames), &mut self.activity)?;
                local.continue_seek(&mut self.activity, self.observer)
            }
            _ => bail!("only a trace can be sought in; Home starts a scene again"),
        }
    }

    /// Changes the observer's view, and that of all who have the same.
    fn tune(&mut self, change: impl Fn(View) -> View) -> Result<()> {
        let old = self
            .observer
            .and_then(|id| self.world().get(id)?.view())
            .context("pick an observer that has a view first")?;
        let is_still = self.next_due().is_none();
        let Source::Local(local) = &mut self.source else {
            bail!("a server's world cannot be changed from here")
        };
        local.playback.swap_view(&mut local.world, old, change(old))?;
        if is_still {
            local.tick(&mut self.activity, self.observer);
        }
        Ok(())
    }
}
