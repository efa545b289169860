//! The last ticks' frames, for retries, pollers and readers that reconnect.

use std::collections::VecDeque;
use std::sync::Arc;

use super::emit::Emit;
use super::frame::Frame;
use crate::limits::Limits;

/// For this many ticks, a retry can be compared with the first attempt.
const FINGERPRINTS: usize = 1_024;

/// Consecutive frames, up to the last tick.
pub struct History {
    frames: VecDeque<Arc<Frame>>,
    weight: usize,
    /// Of the commands that ran the last ticks, with the latest in front.
    fingerprints: VecDeque<Option<u64>>,
    /// No tick after this one has had a one-off event.
    pub(super) quiet_after: u64,
    /// The same for a player's input, or the loss of one.
    pub(super) no_input_after: u64,
}

impl History {
    pub(super) fn after_tick(tick: u64) -> Self {
        let (frames, fingerprints) = Default::default();
        Self { frames, weight: 0, fingerprints, quiet_after: tick, no_input_after: tick }
    }

    pub(super) fn push(&mut self, frame: Frame, fingerprint: Option<u64>, limits: &Limits) {
        while self.frames.len() >= limits.history_ticks || self.weight > limits.history_events {
            self.weight -= self.frames.pop_front().map_or(0, |oldest| oldest.weight());
        }
        if !frame.heard.events.is_empty() {
            self.quiet_after = frame.tick;
        }
        if frame.doings.inputs.len() + frame.doings.missed_inputs.len() > 0 {
            self.no_input_after = frame.tick;
        }
        self.weight += frame.weight();
        self.frames.push_back(frame.into());
        self.fingerprints.truncate(FINGERPRINTS - 1);
        self.fingerprints.push_front(fingerprint);
    }

    pub(super) fn last(&self) -> Option<&Frame> {
        self.frames.back().map(Arc::as_ref)
    }

    /// That of the tick which ran `age` ticks before the last, if it is still known.
    pub(super) fn fingerprint(&self, age: u64) -> Option<Option<u64>> {
        self.fingerprints.get(usize::try_from(age).ok()?).copied()
    }

    /// An event that is still kept, by its serial number.
    pub(super) fn event(&self, serial: u64) -> &Emit {
        let heard = &self.frames[self.frames.partition_point(|it| it.heard.end() <= serial)].heard;
        &heard.events[(serial - heard.first) as usize]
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

    /// The frames after the tick `since`, as far as they are kept.
    pub(super) fn kept_after(&self, since: u64) -> impl ExactSizeIterator<Item = &Arc<Frame>> {
        self.frames.range(self.frames.partition_point(|it| it.tick <= since)..)
    }

    /// Every frame after the tick `since`, unless any is missing or lacks its diffs.
    pub fn after(&self, since: u64, last_tick: u64) -> Option<Vec<Arc<Frame>>> {
        let frames = self.kept_after(since);
        (last_tick.checked_sub(since)? == frames.len() as u64).then_some(())?;
        frames.map(|frame| frame.is_whole().then(|| frame.clone())).collect()
    }
}
