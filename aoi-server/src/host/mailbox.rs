//! A value that one task waits on, and others change.

use std::task::{Poll, Waker};

use parking_lot::Mutex;

/// A socket polls its mailboxes for every message, and a channel would cost it several cache lines each time.
pub(super) struct Mailbox<T>(Mutex<(T, Option<Waker>)>);

impl<T> Mailbox<T> {
    pub fn new(contents: T) -> Self {
        Self(Mutex::new((contents, None)))
    }

    /// The task that waits is not told.
    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        work(&mut self.0.lock().0)
    }

    /// Has the task that waits look again.
    pub fn change<R>(&self, change: impl FnOnce(&mut T) -> R) -> R {
        let (contents, reader) = &mut *self.0.lock();
        reader.iter().for_each(Waker::wake_by_ref);
        change(contents)
    }

    /// Waits until `take` gives something. It may be cancelled.
    pub async fn wait<R>(&self, mut take: impl FnMut(&mut T) -> Option<R>) -> R {
        std::future::poll_fn(|context| {
            let (contents, reader) = &mut *self.0.lock();
            reader.get_or_insert_with(|| context.waker().clone()).clone_from(context.waker());
            take(contents).map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }
}
