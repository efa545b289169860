use std::sync::{Arc, mpsc};

use futures_util::FutureExt;
use futures_util::future::join_all;
use parking_lot::Mutex;

use super::{Host, HostedWorld, TickSink};
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;
use crate::store::Log;
use crate::world::{Command, Frame, WorldState};

/// Each write waits to be told its outcome.
struct ScriptedLog(Mutex<mpsc::Receiver<Result<()>>>);

impl Log for ScriptedLog {
    fn write(&self, _: u64, _: Vec<Vec<u8>>) -> Result<()> {
        self.0.lock().recv_timeout(std::time::Duration::from_secs(60)).expect("it is in the script")
    }

    fn is_current(&self) -> bool {
        true
    }
}

fn hosted(sink: Option<Arc<dyn TickSink>>) -> (Arc<HostedWorld>, mpsc::Sender<Result<()>>) {
    let (script, outcomes) = mpsc::channel();
    let host = Host::new(Limits::defaults(), sink);
    let state = WorldState::empty("w", &Default::default(), &host.limits).unwrap();
    let state = state.stored_in(Some(Arc::new(ScriptedLog(outcomes.into()))));
    (HostedWorld::spawn(state, host, |_| {}), script)
}

async fn tick(world: &Arc<HostedWorld>) -> Result<u64> {
    world.write(Command::tick().into(), |_, receipt| Ok(receipt.tick)).await
}

async fn last_tick(world: &HostedWorld) -> Result<u64, ErrorKind> {
    world.read(|state| Ok(state.core.last_tick())).await.map_err(|error| error.kind)
}

#[tokio::test]
async fn writes_that_wait_together_share_one_write_to_the_store() {
    let (world, script) = hosted(None);
    let mut waiting: Vec<_> = (0..17).map(|_| Box::pin(tick(&world))).collect();
    assert!(waiting.iter_mut().all(|write| write.now_or_never().is_none()));
    // Its sender hangs up.
    drop(waiting.remove(5));
    // The first found the world free, and the rest wait for it.
    (0..2).for_each(|_| script.send(Ok(())).unwrap());
    drop(script);
    let ticks: Result<Vec<_>> = join_all(waiting).await.into_iter().collect();
    assert_eq!(ticks.unwrap(), Vec::from_iter(1..=16));
    assert_eq!(last_tick(&world).await, Ok(16));
}

#[tokio::test]
async fn a_world_in_doubt_is_not_read_until_the_store_agrees_with_it() {
    let (world, script) = hosted(None);
    for outcome in [Err(Error::in_doubt("a sync")), Err(Error::not_stored("a write")), Ok(())] {
        script.send(outcome).unwrap();
    }
    drop(script);
    assert_eq!(tick(&world).await.unwrap_err().kind, ErrorKind::InDoubt);
    assert_eq!(last_tick(&world).await, Err(ErrorKind::Unavailable));
    assert_eq!([last_tick(&world).await, last_tick(&world).await], [Ok(0), Ok(0)]);
}

#[tokio::test]
async fn a_copy_is_reloaded_only_if_it_differs_from_its_owners_image() {
    #[derive(Default)]
    struct Recorder(Mutex<Vec<Vec<u8>>>);

    impl Log for Recorder {
        fn write(&self, _: u64, records: Vec<Vec<u8>>) -> Result<()> {
            *self.0.lock() = records;
            Ok(())
        }

        fn is_current(&self) -> bool {
            true
        }
    }

    let (host, log) = (Host::new(Limits::defaults(), None), Arc::<Recorder>::default());
    let owner = WorldState::empty("w", &Default::default(), &host.limits).unwrap();
    owner.stored_in(Some(log.clone())).save().unwrap();
    let image = log.0.lock().clone();
    let stored = crate::store::Stored::from_records(image.clone()).unwrap();
    let copy =
        HostedWorld::copy(WorldState::load("w", stored, &host.limits).unwrap(), host.clone());
    copy.follow(0, image.clone()).await.unwrap();
    assert_eq!(host.metrics.reloaded_copies.get(), 0);

    copy.follow(1, vec![b"{\"replace\":{\"id\":1,\"x\":0,\"y\":0}}\n".into()]).await.unwrap();
    let (observer, format) = (aoi_formats::Id::Number(1), Default::default());
    let terms = crate::world::Terms { observer, life: None, format, max_bytes: None };
    let subscribed = copy.subscribe(terms, None);
    let mut events = subscribed.await.unwrap();
    copy.follow(0, image).await.unwrap();
    assert_eq!((host.metrics.reloaded_copies.get(), copy.status().entities), (1, 0));
    assert!(events.next().await.unwrap().is_some() && events.next().await.unwrap().is_none());
    assert!(!events.resume().unwrap().is_whole);
}

#[tokio::test]
async fn a_tick_is_timed_until_all_have_been_told_of_it() {
    struct SlowSink;

    impl TickSink for SlowSink {
        fn offer(&self, _: &WorldState, _: &Arc<Frame>) -> bool {
            std::thread::sleep(std::time::Duration::from_millis(50));
            true
        }
    }

    let (world, script) = hosted(Some(Arc::new(SlowSink)));
    script.send(Ok(())).unwrap();
    tick(&world).await.unwrap();
    let (_, text) = world.host.metrics.encode(false).unwrap();
    let sum = text.lines().find_map(|line| line.strip_prefix("aoi_tick_seconds_sum "));
    assert!(sum.unwrap().parse::<f64>().unwrap() >= 0.05, "{text}");
}
