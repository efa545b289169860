//! The last ticks' frames, for retries, pollers and readers that reconnect.

use std::collections::VecDeque;
use std::sync::Arc;

use super::frame::Frame;
use crate::limits::Limits;

/// Consecutive frames, up to the last tick.
#[derive(Default)]
pub struct History {
    frames: VecDeque<Arc<Frame>>,
    size: usize,
}

impl History {
    pub(super) fn push(&mut self, frame: Arc<Frame>, limits: &Limits) {
        while self.frames.len() >= limits.history_ticks || self.size > limits.history_events {
            self.size -= self.frames.pop_front().map_or(0, |oldest| oldest.size());
        }
        self.size += frame.size();
        self.frames.push_back(frame);
    }

    pub(super) fn last_size(&self) -> usize {
        self.frames.back().map_or(0, |frame| frame.size())
    }

    fn position(&self, tick: u64) -> Option<usize> {
        let index = usize::try_from(tick.checked_sub(self.frames.front()?.tick)?).ok()?;
        (index < self.frames.len()).then_some(index)
    }

    /// One that is no longer kept comes back with no diffs.
    pub fn frame(&self, tick: u64) -> Arc<Frame> {
        self.position(tick)
            .map_or_else(|| Arc::new(Frame::forgotten(tick)), |index| self.frames[index].clone())
    }

    /// Every frame after the tick `since`, unless any is missing.
    pub fn after(&self, since: u64, last_tick: u64) -> Option<Vec<Arc<Frame>>> {
        let first = if since == last_tick {
            self.frames.len()
        } else {
            self.position(since.checked_add(1)?)?
        };
        self.frames.range(first..).map(|frame| frame.is_whole().then(|| frame.clone())).collect()
    }
}
