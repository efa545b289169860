//! What keys and the mouse do.

use anyhow::{Context, Result, bail, ensure};
use aoi_core::Neighbour;
use aoi_formats::{FullView, Id};
use ratatui::crossterm::event::{
    Event, KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use ratatui::layout::Position;

use super::browser::Browser;
use super::model::{App, Prompt};
use super::tuning;
use crate::player::Player;
use crate::source::Source;

pub const KEYS: [(&str, &str); 20] = [
    ("arrows, wasd", "walk the player; pan if there is none"),
    ("h j k l, drag", "pan"),
    ("+ -, wheel", "zoom"),
    ("f c", "fit everything; follow the observer, or stop"),
    ("L", "show or hide the labels"),
    ("e", "list, search and inspect the entities"),
    ("Tab, click, /", "pick the observer: next, by place, by id"),
    ("t, right click, T", "pick a target, and read why it is seen or not"),
    ("x", "swap observer and target"),
    ("n N", "go to that pair's next or last enter or leave"),
    ("space", "pause or play"),
    (". ,", "one frame on, or back"),
    ("PgDn PgUp End Home", "seek in a trace, a recording or the past"),
    ("g", "go to a frame, a tick or a time, such as -1m"),
    ("S", "save a server's past to a file"),
    ("> <", "faster, slower"),
    ("] [", "widen or narrow the band"),
    ("} {", "grow or shrink the view"),
    ("v", "next shape of view"),
    ("Esc q", "drop the target; quit"),
];

const ZOOM_STEP: f64 = 1.4;
/// How many of the nearest `t` goes through.
const NEAR_TARGETS: usize = 50;

const MAX_TYPED_BYTES: usize = 128;
/// How many lines of the inspector a page key scrolls.
const PAGE: usize = 10;

impl App {
    /// Returns whether the screen is out of date.
    pub fn handle(&mut self, event: &Event) -> bool {
        match event {
            Event::Key(key) if !key.is_release() => {
                self.message = None;
                let outcome = self.press(*key);
                self.report(outcome);
            }
            Event::Mouse(mouse)
                if mouse.kind != MouseEventKind::Moved && self.browser.is_none() =>
            {
                self.point(*mouse)
            }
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
        let is_plain = self.prompt.is_none() && self.browser.is_none() && !self.help;
        if is_plain && matches!(key.code, Char(',' | 'g' | 'N') | PageUp | Home) {
            self.open_past()?;
        }
        let tenth = self.source.progress().map_or(0, |(_, frames)| frames.div_ceil(10)) as isize;
        match key.code {
            Char('c') if key.modifiers.contains(KeyModifiers::CONTROL) => self.quit = true,
            code if self.prompt.is_some() => self.type_in_prompt(code)?,
            code if self.browser.is_some() => self.browse(code),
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
            Char('L') => self.labels = !self.labels,
            Char('e') => {
                self.browser = Some(Browser::new(
                    self.state(),
                    self.target.as_ref().or(self.observer.as_ref()),
                ))
            }
            Tab | BackTab => self.next_observer(key.code == Tab),
            Char('t') => self.next_target()?,
            Char('/') => self.prompt = Some((Prompt::Observer, String::new())),
            Char('T') => self.prompt = Some((Prompt::Target, String::new())),
            Char('x') if self.target.is_some() => {
                std::mem::swap(&mut self.observer, &mut self.target);
                self.chosen = true;
            }
            Esc => self.target = None,
            Char(' ') => self.paused = !self.paused,
            Char('.') => {
                self.paused = true;
                self.step();
            }
            Char(',') => self.seek_by(-1).map(|()| self.paused = true)?,
            PageDown => self.seek_by(tenth)?,
            PageUp => self.seek_by(-tenth)?,
            End if self.return_to_present() => {}
            End => self.seek_by(isize::MAX)?,
            Char('S') => self.save_past()?,
            Home => self.seek(Some(1))?,
            Char('g') => self.prompt = Some((Prompt::Moment, String::new())),
            Char(key @ ('n' | 'N')) => self.go_to_change(key == 'n')?,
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

    fn type_in_prompt(&mut self, code: KeyCode) -> Result<()> {
        let Some((prompt, mut text)) = self.prompt.take() else { return Ok(()) };
        match code {
            KeyCode::Esc => Ok(()),
            KeyCode::Enter if prompt == Prompt::Moment => {
                self.reveals_pair = true;
                self.stop_at(self.source.find(text.trim())?)
            }
            KeyCode::Enter => self.pick_by_name(prompt, &text),
            _ => {
                edit(&mut text, code);
                self.prompt = Some((prompt, text));
                Ok(())
            }
        }
    }

    /// The start of an id will do, if only one entity's id starts so.
    fn pick_by_name(&mut self, role: Prompt, text: &str) -> Result<()> {
        let state = self.state();
        let typed = state.names.kind().parse(text).map_err(anyhow::Error::msg)?;
        let ids = state.world.all_seen().map(|seen| state.names.id(seen.id));
        let longer = ids.filter(|id| matches!(id, Id::Text(whole) if whole.starts_with(text)));
        let id = match &longer.take(2).collect::<Vec<_>>()[..] {
            _ if state.names.find(&typed).is_some() => typed,
            [] => typed,
            [only] => only.clone(),
            [..] => bail!("several ids start with {typed}; type more of it, or press e to search"),
        };
        if state.find(&id).is_none() {
            let absence = format!("there is no entity {id} now");
            // In all but a scene it may come and go.
            ensure!(self.source.playback().is_none() || self.source.progress().is_some(), absence);
            self.message = Some(absence);
        }
        self.pick(role, id);
        self.following |= role == Prompt::Observer;
        Ok(())
    }

    fn browse(&mut self, code: KeyCode) {
        let Some(browser) = &mut self.browser else { return };
        match code {
            KeyCode::Esc => self.browser = None,
            KeyCode::Down => browser.move_by(1),
            KeyCode::Up => browser.move_by(-1),
            KeyCode::End => browser.move_by(isize::MAX),
            KeyCode::Home => browser.move_by(isize::MIN),
            KeyCode::PageDown => browser.scroll += PAGE,
            KeyCode::PageUp => browser.scroll = browser.scroll.saturating_sub(PAGE),
            KeyCode::Enter | KeyCode::Tab => {
                let Some(id) = browser.current().cloned() else { return };
                let is_observer = code == KeyCode::Enter;
                self.pick(if is_observer { Prompt::Observer } else { Prompt::Target }, id);
                self.following |= is_observer;
                self.browser = None;
            }
            KeyCode::Char(_) | KeyCode::Backspace => browser.edit_query(|query| edit(query, code)),
            _ => {}
        }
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
                        self.state().names.id(nearest.entity.id),
                    );
                }
            }
            _ => {}
        }
    }

    fn pick(&mut self, role: Prompt, id: Id) {
        // With a target, the observer is half of a question, and so must stay.
        self.chosen |= role == Prompt::Observer || self.observer.is_some();
        self.reveals_pair = role == Prompt::Target;
        *if role == Prompt::Observer { &mut self.observer } else { &mut self.target } = Some(id);
    }

    fn pan(&mut self, columns: f64, rows: f64) {
        self.camera.pan(columns, rows);
        self.following = false;
    }

    fn walk(&mut self, x: i8, y: i8) {
        match &mut self.source {
            Source::Local(local) if local.player.playback.player().is_some() => {
                let Player { playback, state } = &mut local.player;
                playback.walk_player(&mut state.world, f32::from(y).atan2(x.into()).to_degrees());
            }
            _ => self.pan(6.0 * f64::from(x), 3.0 * f64::from(y)),
        }
    }

    /// The next id with a view, round and round.
    fn next_observer(&mut self, upward: bool) {
        let from =
            self.observer.as_ref().and_then(|id| self.state().names.find(id)).unwrap_or(u64::MAX);
        let has_view = |&id: &u64| id != from && self.view_of(id).is_some();
        let steps = |&id: &u64| if upward { id.wrapping_sub(from) } else { from.wrapping_sub(id) };
        if let Some(id) =
            self.world().all_seen().map(|seen| seen.id).filter(has_view).min_by_key(steps)
        {
            self.pick(Prompt::Observer, self.state().names.id(id));
        }
    }

    fn next_target(&mut self) -> Result<()> {
        let observer = self.seen_observer().context("pick an observer first")?;
        let (target, mut buffer) =
            (self.seen_target().map(|it| it.id), [Neighbour::default(); NEAR_TARGETS]);
        let near =
            self.world().nearest(observer.position, &mut buffer)?.iter().map(|it| it.entity.id);
        let near = near.filter(|&id| id != observer.id);
        if let Some(id) =
            near.clone().skip_while(|&id| Some(id) != target).skip(1).chain(near).next()
        {
            self.pick(Prompt::Target, self.state().names.id(id));
        }
        Ok(())
    }

    fn seek(&mut self, played: Option<usize>) -> Result<()> {
        self.source.seek(played, &mut self.activity, self.observer.as_ref())
    }

    fn seek_by(&mut self, frames: isize) -> Result<()> {
        self.seek(self.source.progress().map(|(played, _)| played.saturating_add_signed(frames)))
    }

    fn stop_at(&mut self, played: usize) -> Result<()> {
        self.paused = true;
        self.seek(Some(played))
    }

    fn go_to_change(&mut self, onward: bool) -> Result<()> {
        let Some((now, _)) = self.source.progress() else { return self.seek(None) };
        let timeline = self.timeline.as_ref().context("pick a target first")?;
        let mut moments = timeline.changes.iter().map(|change| change.played);
        let goal =
            if onward { moments.find(|&at| at > now) } else { moments.rfind(|&at| at < now) };
        self.following |= goal.is_some();
        self.reveals_pair = goal.is_some();
        let so_far = if timeline.is_searching() { " so far" } else { "" };
        self.stop_at(goal.with_context(|| format!("the pair has no such change{so_far}"))?)
    }

    /// Changes the observer's view, and that of all who have the same.
    fn tune(&mut self, change: impl Fn(FullView) -> FullView) -> Result<()> {
        let old = self.seen_observer().and_then(|observer| self.view_of(observer.id));
        let is_still = !self.is_playing();
        let Source::Local(local) = &mut self.source else {
            bail!("a server's world cannot be changed from here")
        };
        let old = old.context("pick an observer that has a view first")?;
        local.swap_view(&old, &change(old.clone()))?;
        self.timeline = None;
        if is_still {
            local.tick(&mut self.activity, self.observer.as_ref());
        }
        Ok(())
    }
}

fn edit(text: &mut String, code: KeyCode) {
    match code {
        KeyCode::Backspace => drop(text.pop()),
        KeyCode::Char(letter) if text.len() < MAX_TYPED_BYTES => text.push(letter),
        _ => {}
    }
}
