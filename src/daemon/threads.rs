//! Starts the threads of the core and of the two adapters that every unit has: the bus and the speaker.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel, sync_channel};
use std::thread::JoinHandle;

use tokio::sync::mpsc::UnboundedSender;

use super::spawn;
use crate::bus::{Bus, Topics};
use crate::core::{Core, Effect, Event, History, Part, Request, Setup, Shared, WatchedThread};
use crate::decide::SharedDialogue;
use crate::feedback::{OwnSound, Speaker};
use crate::schedule::{Clock, Store};
use crate::settings::Settings;

/// A unit with no listener yet. It runs until it is sent [`Event::Ended`].
pub struct CoreThreads {
    /// The channel to the core.
    pub events: Sender<Event>,
    /// What its threads share.
    pub shared: Arc<Shared>,
    /// The dialogue of the unit's own stream.
    pub dialogue: SharedDialogue,
    /// What the speaker is playing.
    pub own_sound: Arc<OwnSound>,
    /// The last requests, if the unit has a page.
    pub history: Option<Arc<History>>,
    /// Receives a message once the first attempt to connect has ended.
    pub connect_attempted: Receiver<()>,
    pub(super) threads: Vec<(&'static str, JoinHandle<()>)>,
}

impl CoreThreads {
    /// Starts the threads.
    pub fn start(settings: &Settings, clock: Clock, stop: Arc<std::sync::atomic::AtomicBool>) -> std::io::Result<Self> {
        let Settings { unit, home, room, wake, broker, feedback, mute_file, agent, .. } = settings;
        let shared = Arc::new(Shared::new(Arc::clone(home), stop));
        let store = Store(mute_file.as_ref().map(|beside| beside.with_extension("schedule.json")));
        let history = settings.page.is_some().then(Arc::default);
        let setup = Setup {
            clock,
            mute_file: mute_file.clone(),
            store,
            wake: wake.clone(),
            has_assist: agent.is_some(),
            history: history.clone(),
        };
        let mut core = Core::new(Arc::clone(&shared), setup);
        let dialogue = core.open_stream();
        let (events, inbox) = channel();
        let (tell_attempted, connect_attempted) = sync_channel(1);

        let bus = Bus {
            broker: broker.clone(),
            topics: Topics::new(unit),
            area: room.map(|room| home[room].names[0].clone()),
            wake: wake.clone(),
            agent: agent.clone(),
            shared: Arc::clone(&shared),
            events: events.clone(),
        };
        let (requests, bus) = start_bus(bus)?;

        let (speaker, player) = Speaker::new(feedback.clone());
        let own_sound = speaker.own_sound();
        let player = spawn("speaker", {
            let (events, shared) = (events.clone(), Arc::clone(&shared));
            let played = move || drop(events.send(Event::Played));
            move || player.run(&shared.stop, |problem| shared.report(Part::Voice, problem), played)
        })?;

        let watched = Arc::clone(&shared);
        let core = spawn("core", move || {
            while !core.is_finished() && !watched.is_stopping() {
                watched.note_progress(WatchedThread::Core);
                for effect in core.step(inbox.recv_timeout(core.max_wait()).ok()) {
                    match effect {
                        Effect::Bus(request) => drop(requests.send(request)),
                        Effect::Play(cue) => speaker.play(cue),
                        Effect::Hush => speaker.hush(),
                        Effect::ConnectAttempted => drop(tell_attempted.try_send(())),
                    }
                }
            }
        })?;
        let threads = vec![("core", core), ("bus", bus), ("speaker", player)];
        Ok(Self { events, shared, dialogue, own_sound, history, connect_attempted, threads })
    }
}

/// Starts the bus's thread, and returns the channel to it.
fn start_bus(bus: Bus) -> std::io::Result<(UnboundedSender<Request>, JoinHandle<()>)> {
    let (requests, waiting) = tokio::sync::mpsc::unbounded_channel();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let thread = spawn("bus", move || {
        runtime.block_on(bus.run(waiting));
        // A name look-up that hangs must not hold up the exit.
        runtime.shutdown_background();
    })?;
    Ok((requests, thread))
}
