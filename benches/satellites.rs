//! Many satellites speaking at once, in real time, to one `sayso run`: `make bench`, or
//! `cargo bench --bench satellites -- HOME RECORDING...` for 50 or more commands of your own. It needs `mosquitto`.
//!
//! The satellites and the broker share the machine's cores with the unit. Times run from the end of the last word to
//! the reply, which follows the broker's receipt of the command.

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/e2e/rig.rs"]
mod rig;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/e2e/wyoming.rs"]
mod wyoming;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use sayso::audio::recordings::ROOM;
use sayso::audio::{AudioFile, RATE, read_all};
use sayso::home::Home;
use serde_json::{Value, json};

use self::rig::{Mosquitto, Process, free_port, results, sayso};
use self::wyoming::Peer;

const MOST: usize = 50;
/// How many speak at once, and in at most how many rounds.
const ROUNDS: [(usize, usize); 3] = [(1, 20), (10, 15), (MOST, 3)];

fn name(count: usize, at: usize) -> String {
    format!("assist_satellite.s{count}_{at}")
}

struct Speech {
    sound: Vec<f32>,
    last_word: Duration,
}

fn read(home: &Path, file: &Path) -> Speech {
    let heard = results(sayso().args(["hear", "--json", "--no-wake", "--home"]).args([home, file]));
    let ends =
        heard.iter().flat_map(|result| result["words"].as_array()).flatten().flat_map(|word| word["end"].as_f64());
    let last_word = Duration::from_secs_f64(ends.fold(0.0, f64::max));
    Speech { sound: AudioFile::open(file).and_then(read_all).expect("a recording"), last_word }
}

/// The demo's commands to one lamp, each at several speeds. The server takes equal sounds for one utterance.
fn built_in(home: &Path) -> Vec<Speech> {
    let said = [1, 2, 7, 8, 9].map(|number| read(home, &rig::in_project(&format!("assets/demo/{number}.ogg"))));
    let vary = |at: usize| {
        let (Speech { sound, last_word }, speed) =
            (&said[at % said.len()], 0.82 + 0.04 * (at * 7 / said.len() % 10) as f32);
        let between = |at: f32| sound[at as usize] * (1.0 - at.fract()) + sound[at as usize + 1] * at.fract();
        let sound = (0..((sound.len() - 2) as f32 / speed) as usize).map(|at| between(at as f32 * speed)).collect();
        Speech { sound, last_word: last_word.div_f32(speed) }
    };
    (0..MOST).map(vary).collect()
}

struct Request {
    satellite: String,
    /// From the last word to the reply.
    milliseconds: f64,
    /// False if the stream was refused, or held no words.
    was_transcribed: bool,
}

fn speak(port: u16, satellite: String, speech: &Speech, start: Instant) -> Request {
    let transcript = Peer::stream(port).play_live(&speech.sound, start).expect("an answer");
    let was_transcribed = transcript.kind == "transcript" && transcript.data["text"] != "";
    if was_transcribed {
        Peer::handle(port, &transcript.data["text"], json!({ "satellite_id": satellite }));
    }
    let milliseconds = (start.elapsed().as_secs_f64() - speech.last_word.as_secs_f64()) * 1000.0;
    Request { satellite, milliseconds, was_transcribed }
}

fn peak_megabytes(unit: &Process) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", unit.child.id())).expect("the unit runs");
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).expect("Linux");
    line.trim_end_matches("kB").trim().parse::<f64>().expect("a number") / 1024.0
}

fn main() {
    let arguments: Vec<PathBuf> =
        std::env::args().skip(1).filter(|one| !one.starts_with("--")).map(PathBuf::from).collect();
    let home = arguments.first().map_or_else(rig::example_home, |home| home.canonicalize().expect("a home"));
    let mut speeches: Vec<Speech> = arguments.iter().skip(1).map(|file| read(&home, file)).collect();
    if speeches.is_empty() {
        speeches = built_in(&home);
    }
    assert!(speeches.len() >= MOST, "it needs {MOST} recordings");

    let (broker, port, folder) =
        (Mosquitto::start(free_port(), ""), free_port(), tempfile::tempdir().expect("a folder"));
    let (mut subscriber, settings) = (broker.subscribe(), folder.path().join("sayso.toml"));
    let text = format!(
        "home = {home:?}\naudio.input = 'none'\nmqtt.url = '{}'\nsatellites.listen = '127.0.0.1:{port}'",
        broker.url()
    );
    let has_room = Home::load(&home).expect("a home").find_room(ROOM).is_some();
    let names = ROUNDS.iter().flat_map(|(count, _)| (0..speeches.len()).map(|at| name(*count, at)));
    let rooms: String =
        names.filter(|_| has_room).map(|name| format!("\nsatellites.rooms.'{name}' = '{ROOM}'")).collect();
    std::fs::write(&settings, text + &rooms).expect("a file");
    let mut unit =
        Process::start(sayso().args(["run", "--config"]).arg(settings).env("STATE_DIRECTORY", folder.path()));
    unit.expect("satellites are served");
    // Every model is in memory after this, so what comes on top is the streams'.
    for speech in &speeches {
        let mut peer = Peer::stream(port);
        peer.play(&[&speech.sound[..], &[0.0; 2 * RATE]].concat());
        Peer::handle(port, &peer.receive().expect("a transcript").data["text"], json!({}));
    }

    let mut alone = None;
    for (count, rounds) in ROUNDS {
        let mut requests: Vec<Request> = Vec::new();
        for (round, speeches) in speeches.chunks_exact(count).take(rounds).enumerate() {
            let start = Instant::now();
            std::thread::scope(|scope| {
                let run = |(at, speech)| {
                    let satellite = name(count, round * count + at);
                    scope.spawn(move || speak(port, satellite, speech, start))
                };
                let running: Vec<_> = speeches.iter().enumerate().map(run).collect();
                requests.extend(running.into_iter().map(|one| one.join().expect("a reply")));
            });
        }
        broker.publish("test/end", "1", false);
        subscriber.expect("test/end");
        let payloads = subscriber.seen.iter().filter_map(|line| Some(line.split_once("/result ")?.1));
        let results: Vec<Value> = payloads.flat_map(serde_json::from_str).collect();
        let outcome = |request: &Request| {
            results.iter().find(|one| one["satellite"] == request.satellite).map(|one| &one["outcome"])
        };
        requests.sort_by(|a, b| a.milliseconds.total_cmp(&b.milliseconds));
        let acts = |request: &&Request| outcome(request).is_some_and(|is| is == "act");
        let acted: Vec<f64> = requests.iter().filter(acts).map(|one| one.milliseconds).collect();
        let refused = requests.iter().filter(|one| !one.was_transcribed).count();
        let duplicates = requests.iter().filter(|one| one.was_transcribed && outcome(one).is_none()).count();
        let (share, peak) = (|share: usize| acted[(acted.len() - 1) * share / 100], peak_megabytes(&unit));
        let each = (peak - *alone.get_or_insert(peak)) / (count - 1).max(1) as f64;
        println!(
            "{count:2} at once: {} of {} acted, {refused} refused, {duplicates} taken for another's duplicate; \
             to the command {:.0} ms, 90% {:.0}, at most {:.0}; the last reply {:.0} ms; \
             {peak:.0} MB, {each:.1} for each further stream",
            acted.len(),
            requests.len(),
            share(50),
            share(90),
            share(100),
            requests[requests.len() - 1].milliseconds,
        );
    }
}
