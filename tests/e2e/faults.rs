//! The daemon in this process, with a microphone and a recogniser whose faults the test injects.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use sayso::audio::{AudioError, Chunk, Source};
use sayso::daemon::{self, DaemonError, Input, Signals};
use sayso::home::Home;
use sayso::recognition::{Recogniser, SecondOpinion, SecondPass, Transcript};
use sayso::settings::{Broker, Settings};

use crate::rig::*;
use crate::unit::COMMAND;

const HEALTHY: &str = r#""problem":null"#;

enum Happening {
    Sound(Vec<f32>),
    Overrun,
    Unplugged,
    Panic,
}

struct Microphone {
    script: Arc<Mutex<Receiver<Happening>>>,
    samples: Vec<f32>,
    has_overrun: bool,
}

impl Source for Microphone {
    fn read(&mut self) -> Result<Option<Chunk<'_>>, AudioError> {
        let next = self.script.lock().unwrap().recv();
        (self.samples, self.has_overrun) = match next {
            Ok(Happening::Sound(samples)) => (samples, false),
            Ok(Happening::Overrun) => (Vec::new(), true),
            Ok(Happening::Panic) => panic!("injected"),
            Ok(Happening::Unplugged) | Err(_) => return Err(gone("it was unplugged")),
        };
        Ok(Some(Chunk::mono(&self.samples)))
    }

    fn has_lost_sound(&mut self) -> bool {
        self.has_overrun
    }
}

fn gone(cause: &str) -> AudioError {
    AudioError::Microphone { name: "test".into(), cause: cause.into() }
}

/// It gives no opinion while the test holds the lock.
struct Stallable(SecondOpinion, Arc<Mutex<()>>);

impl SecondPass for Stallable {
    fn revise(&mut self, transcript: &mut Transcript, sound: &[f32]) {
        drop(self.1.lock());
        self.0.revise(transcript, sound)
    }

    fn transcribe(&mut self, recogniser: &Arc<Recogniser>, sound: &[f32]) -> Option<String> {
        self.0.transcribe(recogniser, sound)
    }
}

struct Bench {
    script: Sender<Happening>,
    /// When each attempt to open the microphone was made.
    openings: Arc<Mutex<Vec<Instant>>>,
    stall: Arc<Mutex<()>>,
    daemon: JoinHandle<Result<(), DaemonError>>,
    subscriber: Process,
    _broker: Mosquitto,
}

impl Bench {
    /// The microphone is missing for the first `absences` attempts.
    fn start(absences: usize) -> Self {
        let broker = Mosquitto::start(free_port(), "");
        let ((script, happenings), mut subscriber) = (channel(), broker.subscribe());
        let (happenings, absences) = (Arc::new(Mutex::new(happenings)), AtomicUsize::new(absences));
        let (openings, stall) = (Arc::<Mutex<Vec<Instant>>>::default(), Arc::<Mutex<()>>::default());
        let (noted, held, port) = (Arc::clone(&openings), Arc::clone(&stall), broker.port);
        let input = Input::Live(Box::new(move || {
            noted.lock().unwrap().push(Instant::now());
            match absences.fetch_update(SeqCst, SeqCst, |left| left.checked_sub(1)) {
                Ok(_) => Err(gone("it is not there")),
                Err(_) => Ok(Box::new(Microphone { script: happenings.clone(), samples: vec![], has_overrun: false })),
            }
        }));
        let daemon = std::thread::spawn(move || {
            let settings = Settings::new("test", Home::example("en"), Broker::local(port));
            let second_pass = Stallable(SecondOpinion::new(Vec::new(), Some(1)).unwrap(), held);
            daemon::run(settings, second_pass, None, input, Signals::default())
        });
        subscriber.expect("sayso/test/status online");
        Self { script, openings, stall, daemon, subscriber, _broker: broker }
    }

    fn hear(&self, samples: &[f32]) {
        samples.chunks(1600).for_each(|piece| self.script.send(Happening::Sound(piece.to_vec())).unwrap());
    }

    fn serves_the_kettle_next(&mut self) {
        self.hear(&[recording("kettle"), silence(2.0)].concat());
        assert_eq!(self.subscriber.message(COMMAND)["device"], "kettle");
    }
}

#[test]
fn a_missing_and_then_unplugged_microphone_is_a_problem_until_it_is_back() {
    let mut bench = Bench::start(3);
    bench.subscriber.expect("it is not there");
    bench.hear(&recording("yes"));
    bench.subscriber.expect(HEALTHY);
    bench.script.send(Happening::Unplugged).unwrap();
    bench.subscriber.expect("it was unplugged");
    bench.hear(&recording("yes"));
    bench.subscriber.expect(HEALTHY);
    bench.serves_the_kettle_next();
    let openings = bench.openings.lock().unwrap();
    assert_eq!(openings.len(), 5);
    assert!(openings.windows(2).all(|pair| pair[1] - pair[0] >= Duration::from_millis(500)), "it spins");
}

#[test]
fn a_microphone_of_zeros_is_a_problem_and_is_opened_anew() {
    let mut bench = Bench::start(0);
    bench.hear(&silence(31.0));
    bench.subscriber.expect("only zeros");
    bench.hear(&recording("yes"));
    bench.subscriber.expect(HEALTHY);
    bench.serves_the_kettle_next();
    assert_eq!(bench.openings.lock().unwrap().len(), 2);
}

#[test]
fn a_sentence_with_an_overrun_in_it_is_dropped_and_the_next_is_served() {
    let mut bench = Bench::start(0);
    bench.hear(&recording("wake"));
    bench.script.send(Happening::Overrun).unwrap();
    bench.subscriber.expect("overrun");
    bench.hear(&[recording("command"), silence(4.0)].concat());
    bench.subscriber.expect(HEALTHY);
    bench.serves_the_kettle_next();
}

/// Words that are no command, which always get a second opinion.
fn called_talk() -> Vec<f32> {
    [recording("wake"), recording("talk"), silence(2.0)].concat()
}

#[test]
fn the_unit_listens_on_during_a_second_opinion_and_its_results_keep_their_order() {
    let mut bench = Bench::start(0);
    let stall = Arc::clone(&bench.stall);
    let stalled = stall.lock().unwrap();
    bench.hear(&[called_talk(), lamp_command()].concat());
    // The microphone's fault is read after the command's sound.
    bench.hear(&silence(6.0));
    bench.subscriber.expect("only zeros");
    drop(stalled);
    assert_eq!(bench.subscriber.message("sayso/test/result")["reason"], "not_a_command");
    // The command itself may overtake the result before it.
    let sent = &bench.subscriber.message("sayso/test/result")["commands"][0];
    assert!(sent["device"] == "reading_lamp" && sent["status"] == "sent", "{sent}");
}

#[test]
fn a_command_behind_a_slow_second_opinion_is_not_sent_late_and_the_unit_says_so() {
    let mut bench = Bench::start(0);
    let stall = Arc::clone(&bench.stall);
    let stalled = stall.lock().unwrap();
    bench.hear(&[called_talk(), lamp_command()].concat());
    // Longer than a command may wait.
    std::thread::sleep(Duration::from_millis(8500));
    drop(stalled);
    bench.subscriber.expect("fallen behind");
    bench.serves_the_kettle_next();
}

#[test]
fn a_thread_that_dies_ends_the_unit() {
    let mut bench = Bench::start(0);
    bench.script.send(Happening::Panic).unwrap();
    assert_eq!(bench.daemon.join().unwrap().unwrap_err().to_string(), "the capture thread has died");
    bench.subscriber.expect("sayso/test/status offline");
}
