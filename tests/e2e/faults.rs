//! The daemon in this process, with a microphone and a recogniser whose faults the test injects.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use sayso::audio::{AudioError, Source};
use sayso::daemon::{self, DaemonError, Input, Signals};
use sayso::home::Home;
use sayso::settings::{Broker, Settings};
use sayso::speech::store::{Model, ModelError};
use sayso::speech::whisper::Whisper;
use sayso::speech::{Constraint, Lead, NBest, Opening, Recogniser};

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
    fn read(&mut self) -> Result<Option<&[f32]>, AudioError> {
        let next = self.script.lock().unwrap().recv();
        (self.samples, self.has_overrun) = match next {
            Ok(Happening::Sound(samples)) => (samples, false),
            Ok(Happening::Overrun) => (Vec::new(), true),
            Ok(Happening::Panic) => panic!("injected"),
            Ok(Happening::Unplugged) | Err(_) => return Err(gone("it was unplugged")),
        };
        Ok(Some(&self.samples))
    }

    fn has_lost_sound(&mut self) -> bool {
        self.has_overrun
    }
}

fn gone(cause: &str) -> AudioError {
    AudioError::Microphone { name: "test".into(), cause: cause.into() }
}

/// It does not listen while the test holds the lock.
struct Stallable(Whisper, Arc<Mutex<()>>);

impl Recogniser for Stallable {
    fn learn(&mut self, words: &[String]) -> Result<(), ModelError> {
        self.0.learn(words)
    }

    fn listen(&mut self, samples: &[f32]) {
        drop(self.1.lock());
        self.0.listen(samples)
    }

    fn opening<C: Constraint>(&mut self, phrase: &C, floor: f32) -> Option<Opening> {
        self.0.opening(phrase, floor)
    }

    fn ends_after(&mut self, opening: &Opening) -> bool {
        self.0.ends_after(opening)
    }

    fn transcribe<C: Constraint>(&mut self, words: &C, lead: Lead, is_thorough: bool) -> NBest {
        self.0.transcribe(words, lead, is_thorough)
    }

    fn multiply_adds(&self) -> u64 {
        self.0.multiply_adds()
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
            let archive = Model::named("tiny", "".as_ref()).unwrap().open().unwrap();
            let whisper = Whisper::load(archive, "en", &settings.home.lexicon.words()).unwrap();
            daemon::run(settings, vec![Stallable(whisper, held)], input, Signals::default())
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

#[test]
fn a_recogniser_that_falls_behind_drops_old_sound_and_says_so() {
    let mut bench = Bench::start(0);
    let stall = Arc::clone(&bench.stall);
    let stalled = stall.lock().unwrap();
    bench.hear(&lamp_command());
    // Longer than live sound may wait.
    std::thread::sleep(Duration::from_millis(4500));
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
