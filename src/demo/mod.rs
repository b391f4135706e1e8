//! The whole product with no set-up: a broker on loopback, a simulated home, and built-in recordings.

mod broker;
mod simulation;

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use serde_json::Value;

use self::simulation::Simulation;
use crate::audio::recordings::{self, ROOM};
use crate::audio::{AudioError, Chunk, Microphone, RATE, Source};
use crate::bus::Topics;
use crate::bus::connection::{Connection, ConnectionError};
use crate::daemon::{self, DaemonError, Input, Signals};
use crate::feedback::Feedback;
use crate::home::Home;
use crate::recognition::SecondOpinion;
use crate::settings::{Broker, Settings};

const UNIT: &str = "demo";
/// The longest wait for one recording's result, on the slowest board.
const TIMEOUT: Duration = Duration::from_secs(120);

/// Why the demo could not go on.
#[derive(Debug, thiserror::Error)]
pub enum DemoError {
    #[error("the demo's broker: {0}")]
    Broker(#[from] ConnectionError),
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
    fn read(&mut self) -> Result<Option<Chunk<'_>>, AudioError> {
        self.playing = match self.recordings.recv_timeout(Duration::from_millis(100)) {
            Err(RecvTimeoutError::Disconnected) => return Ok(None),
            next => next.unwrap_or_default(),
        };
        Ok(Some(Chunk::mono(&self.playing)))
    }
}

/// Plays the built-in recordings to a unit and shows what it does. With `microphone`, listens until it is stopped.
pub fn run(
    opinion: SecondOpinion,
    microphone: Option<String>,
    signals: Signals,
    out: &mut (impl Write + Send),
) -> Result<(), DemoError> {
    let home = simulation::home();
    let mut simulation = Simulation::new(Home::example("en"));
    let stop = Arc::clone(&signals.stop);
    let broker = Broker::local(broker::start()?);
    writeln!(out, "A broker is running at {broker}. The microphone is in the {ROOM} of this home:\n")?;
    simulation.home.devices().try_for_each(|device| writeln!(out, "  {}", simulation.describe(device)))?;

    let (play, recordings) = channel();
    let input = match &microphone {
        Some(name) => {
            drop(Microphone::open(name)?);
            writeln!(out, "\nSay \"{}\", then a command. Ctrl-C ends the demo.", home.language.wake)?;
            Input::microphone(name)
        }
        None => Input::Stream(Box::new(Playlist { recordings, playing: Vec::new() })),
    };
    let feedback = Feedback { speaker: microphone.as_ref().map(|_| "default".to_owned()), ..Feedback::default() };
    let settings = Settings { room: home.find_room(ROOM), feedback, ..Settings::new(UNIT, home, broker.clone()) };

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let mut devices = runtime.block_on(Connection::open(&broker, "demo-home", None))?;
    runtime.block_on(devices.subscribe([format!("sayso/{UNIT}/+").as_str()]))?;
    let first_states: Vec<_> = simulation.home.devices().map(|id| simulation.report(id)).collect();
    runtime.block_on(devices.publish(&first_states))?;
    let mut show = || {
        let mut recordings = recordings::commands();
        while !stop.load(Relaxed) {
            if microphone.is_none() {
                let Some(mut sound) = recordings.next() else { break };
                // Two seconds of silence end the utterance.
                sound.resize(sound.len() + 2 * RATE, 0.0);
                play.send(sound).ok();
            }
            let timeout = if microphone.is_none() { TIMEOUT } else { Duration::MAX };
            runtime.block_on(follow(&mut devices, &mut simulation, timeout, &stop, out))?;
        }
        Ok(())
    };
    // Whichever side ends first stops the other.
    std::thread::scope(|scope| {
        let shown = scope.spawn(|| {
            let outcome = show();
            stop.store(true, Relaxed);
            outcome
        });
        let ran = daemon::run(settings, opinion, None, input, signals);
        stop.store(true, Relaxed);
        ran?;
        shown.join().map_err(|_| DaemonError::Died("demo"))?
    })
}

/// Obeys the commands of one utterance, and shows them with its result.
async fn follow(
    devices: &mut Connection,
    simulation: &mut Simulation,
    timeout: Duration,
    stop: &AtomicBool,
    out: &mut impl Write,
) -> Result<(), DemoError> {
    let topics = Topics::new(UNIT);
    let began = Instant::now();
    let mut steps = String::new();
    while !stop.load(Relaxed) {
        if began.elapsed() > timeout {
            return Err(DemoError::NoResult);
        }
        let Some(message) = devices.next_message(Duration::from_millis(100)).await? else { continue };
        let payload: Value = serde_json::from_slice(&message.payload).unwrap_or_default();
        if message.topic == topics.result {
            return Ok(show_result(&payload, &steps, out)?);
        }
        if message.topic == topics.command
            && let Some(device) = simulation.obey(&payload)
        {
            steps += &format!("received  {} {payload}\nhome      {}\n", message.topic, simulation.describe(device));
            devices.publish(&[simulation.report(device)]).await?;
        }
    }
    Ok(())
}

fn show_result(result: &Value, steps: &str, out: &mut impl Write) -> std::io::Result<()> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let words = result["words"].as_array().into_iter().flatten();
    let words = words.map(|word| (text(&word["text"]), word["concept"].as_str().map(str::to_owned)));
    writeln!(out, "\nheard     \"{}\" ({} ms)", text(&result["text"]), result["timing_ms"]["compute"])?;
    writeln!(out, "concepts  {}", crate::report::concept_line(words, " "))?;
    if result["focus"].is_string() || result["priority"] != "normal" {
        let focus = result["focus"].as_str().unwrap_or("none");
        writeln!(out, "manner    focus {focus}, priority {}", text(&result["priority"]))?;
    }
    writeln!(out, "{steps}reply     {}", text(&result["reply"]))
}
