//! The whole product with no set-up: a broker on loopback, a simulated home, and built-in recordings.

mod broker;
mod simulation;

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::Value;

use crate::audio::{AudioError, AudioFile, Microphone, RATE, Source, read_all};
use crate::bus::Topics;
use crate::bus::connection::{Connection, LinkError};
use crate::daemon::{self, Controls, DaemonError, Input};
use crate::home::Home;
use crate::settings::{Broker, Settings};
use crate::speech::Recogniser;

/// Spoken by a synthetic voice: see `assets/README.md`.
const RECORDINGS: [&[u8]; 9] = [
    include_bytes!("../../assets/demo/1.ogg"),
    include_bytes!("../../assets/demo/2.ogg"),
    include_bytes!("../../assets/demo/3.ogg"),
    include_bytes!("../../assets/demo/4.ogg"),
    include_bytes!("../../assets/demo/5.ogg"),
    include_bytes!("../../assets/demo/6.ogg"),
    include_bytes!("../../assets/demo/7.ogg"),
    include_bytes!("../../assets/demo/8.ogg"),
    include_bytes!("../../assets/demo/9.ogg"),
];
const UNIT: &str = "demo";
const ROOM: &str = "kitchen";
/// The longest wait for one recording's result, on the slowest board.
const PATIENCE: Duration = Duration::from_secs(120);

/// Why the demo could not go on.
#[derive(Debug, thiserror::Error)]
pub enum DemoError {
    #[error("the demo's broker: {0}")]
    Broker(#[from] LinkError),
    #[error(transparent)]
    Daemon(#[from] DaemonError),
    #[error(transparent)]
    Audio(#[from] AudioError),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("a built-in recording gave no result")]
    NoResult,
}

/// Sound that is handed over a recording at a time.
struct Playlist {
    recordings: Receiver<Vec<f32>>,
    playing: Vec<f32>,
}

impl Source for Playlist {
    fn read(&mut self) -> Result<Option<&[f32]>, AudioError> {
        let Ok(next) = self.recordings.recv() else { return Ok(None) };
        self.playing = next;
        Ok(Some(&self.playing))
    }
}

/// Plays the recordings, or with `microphone` listens until the user stops it.
pub fn run(
    recognisers: Vec<impl Recogniser>,
    microphone: Option<String>,
    controls: Controls,
    out: &mut (impl Write + Send),
) -> Result<(), DemoError> {
    let (home, shown) = (Home::example("en"), Home::example("en"));
    let broker = Broker::local(broker::start()?);
    writeln!(out, "A broker is running at {broker}. The microphone is in the {ROOM} of this home:\n")?;
    simulation::start(&shown, &mut controls.states(), out)?;

    let (play, recordings) = channel();
    let input = match &microphone {
        Some(name) => {
            drop(Microphone::open(name)?);
            writeln!(out, "\nSay \"{}\", then a command. Ctrl-C ends the demo.", home.language.wake)?;
            Input::Microphone(name.clone())
        }
        None => Input::Stream(Box::new(Playlist { recordings, playing: Vec::new() })),
    };
    let (room, wake) = (home.find_room(ROOM), vec![home.language.wake.clone()]);
    let settings = Settings {
        unit: UNIT.into(),
        home,
        room,
        wake,
        dialect: None,
        input: String::new(),
        models: Vec::new(),
        folder: "".into(),
        threads: None,
        broker: broker.clone(),
    };

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let mut subscriber = runtime.block_on(subscribe(&broker))?;
    let mut show = || {
        let mut recordings = RECORDINGS.iter();
        while !controls.stop.load(Relaxed) {
            if microphone.is_none() {
                let Some(recording) = recordings.next() else { break };
                let mut sound = read_all(AudioFile::from_bytes("built-in recording", recording)?)?;
                sound.resize(sound.len() + 2 * RATE, 0.0);
                play.send(sound).ok();
            }
            match runtime.block_on(next_result(
                &mut subscriber,
                microphone.is_none().then_some(PATIENCE),
                &controls.stop,
            ))? {
                Some((result, commands)) => simulation::show(&shown, &mut controls.states(), &result, &commands, out)?,
                None if controls.stop.load(Relaxed) => {}
                None => return Err(DemoError::NoResult),
            }
        }
        Ok(())
    };
    // Whichever side ends first stops the other.
    std::thread::scope(|scope| {
        let shown = scope.spawn(|| {
            let outcome = show();
            controls.stop.store(true, Relaxed);
            outcome
        });
        let ran = daemon::run(settings, recognisers, input, &controls);
        controls.stop.store(true, Relaxed);
        ran?;
        shown.join().map_err(|_| DaemonError::Died("demo"))?
    })
}

async fn subscribe(broker: &Broker) -> Result<Connection, LinkError> {
    let mut connection = Connection::open(broker, "demo-subscriber", None).await?;
    connection.subscribe(&format!("sayso/{UNIT}/+")).await?;
    Ok(connection)
}

/// The next result, and the commands that came before it, exactly as they arrived.
async fn next_result(
    subscriber: &mut Connection,
    patience: Option<Duration>,
    stop: &AtomicBool,
) -> Result<Option<(Value, Vec<rumqttc::Publish>)>, LinkError> {
    let (topics, began) = (Topics::new(UNIT), std::time::Instant::now());
    let mut commands = Vec::new();
    while !stop.load(Relaxed) && patience.is_none_or(|patience| began.elapsed() < patience) {
        let Ok(packet) = tokio::time::timeout(Duration::from_millis(100), subscriber.ready()).await else { continue };
        match subscriber.receive(packet?).await? {
            Some(message) if message.topic == topics.command => commands.push(message),
            Some(message) if message.topic == topics.result => {
                return Ok(Some((serde_json::from_slice(&message.payload).unwrap_or_default(), commands)));
            }
            _ => {}
        }
    }
    Ok(None)
}
