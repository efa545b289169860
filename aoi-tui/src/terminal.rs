//! The loop around the terminal. It decides nothing, so that tests reach all that does.

use std::io::{IsTerminal, stdout};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use ratatui::crossterm::cursor::Show;
use ratatui::crossterm::event::{self, DisableMouseCapture, EnableMouseCapture};
use ratatui::crossterm::execute;
use signal_hook::consts::TERM_SIGNALS;

use crate::app::App;
use crate::ui;

/// How soon a signal is noticed while nothing else happens.
const LONGEST_WAIT: Duration = Duration::from_millis(250);
/// Given no time at all, crossterm does not look for input.
const GLANCE: Duration = Duration::from_micros(200);
/// Ticks may come faster than a terminal is worth drawing to.
const SHORTEST_FRAME: Duration = Duration::from_millis(30);

pub fn is_present() -> bool {
    stdout().is_terminal()
}

/// A flag that is set when the process is told to end.
pub fn watch_signals() -> Result<Arc<AtomicBool>> {
    let signalled = Arc::new(AtomicBool::new(false));
    for &signal in TERM_SIGNALS {
        signal_hook::flag::register(signal, signalled.clone())?;
    }
    Ok(signalled)
}

/// Gives the terminal back, on a panic too.
struct Restore;

impl Drop for Restore {
    fn drop(&mut self) {
        let _ = execute!(stdout(), DisableMouseCapture, Show);
        let _ = ratatui::try_restore();
    }
}

pub fn run(app: &mut App) -> Result<()> {
    ensure!(
        is_present(),
        "the live view needs a terminal; run it in one, or add --events or --summary to get text"
    );
    let signalled = watch_signals()?;
    let _restore = Restore;
    let mut terminal = ratatui::try_init().context("cannot take over the terminal")?;
    execute!(stdout(), EnableMouseCapture)?;
    let colour = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());

    let (mut stale, mut next_frame) = (true, Instant::now());
    while !app.quit && !signalled.load(Relaxed) {
        if stale && Instant::now() >= next_frame && !event::poll(GLANCE)? {
            terminal.draw(|frame| ui::draw(frame, app, colour))?;
            (stale, next_frame) = (false, Instant::now() + SHORTEST_FRAME);
        }
        let wake = app.next_due().into_iter().chain(stale.then_some(next_frame)).min();
        let wait = wake.map_or(LONGEST_WAIT, |at| {
            at.saturating_duration_since(Instant::now()).min(LONGEST_WAIT)
        });
        if event::poll(wait.max(GLANCE))? {
            // All waiting input goes before the next tick, and is answered at once.
            while event::poll(GLANCE)? {
                if app.handle(&event::read()?) {
                    (stale, next_frame) = (true, Instant::now());
                }
            }
        } else {
            stale |= app.advance(Instant::now());
        }
    }
    Ok(())
}
