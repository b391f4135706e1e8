//! A core whose clocks, bus and speaker are played by the test.

use std::sync::{Arc, Mutex};

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use sayso::core::{ArbitrationResult, Core, Delivery, Effect, Event, Request, Setup, Shared};
use sayso::decide::Status;
use sayso::feedback::{Cue, Tone};
use sayso::home::Home;
use sayso::listener::TypedDialogue;
use sayso::report::{CommandReport, Report};
use sayso::schedule::{Clock, Now, Store};
use serde_json::Value;
use tempfile::TempDir;

pub const HOME: &str = "[devices]
fan = { kind = 'fan' }
heater = { kind = 'switch' }
lamp = { kind = 'light' }
front_door = { kind = 'lock', allow = ['unlock'] }";
/// Central European time: the clocks go forward on 28 March 2027, and back on 31 October.
const ZONE: &str = "CET-1CEST,M3.5.0,M10.5.0/3";

/// Clocks that move only when they are told to.
#[derive(Clone)]
pub struct Clocks(Arc<Mutex<Now>>);

impl Clocks {
    /// An hour after booting.
    pub fn at(local: &str) -> Self {
        let local = local.parse::<DateTime>().unwrap().to_zoned_datetime(TimeZone::posix(ZONE).unwrap()).unwrap();
        Self(Arc::new(Mutex::new(Now { boot: 1, uptime: 3600.0, local, is_synchronised: true })))
    }

    pub fn clock(&self) -> Clock {
        let now = Arc::clone(&self.0);
        Clock::new(move || now.lock().unwrap().clone())
    }

    pub fn pass(&self, seconds: f64) {
        let now = &mut *self.0.lock().unwrap();
        (now.uptime, now.local) = (now.uptime + seconds, now.local_in(seconds));
    }

    /// Moves the wall clock alone, as the network's time does.
    pub fn set_wall(&self, seconds: f64) {
        let now = &mut *self.0.lock().unwrap();
        (now.local, now.is_synchronised) = (now.local_in(seconds), true);
    }

    /// The wall clock goes on where it stood, as a Pi's does until it is set.
    pub fn reboot(&self) {
        let now = &mut *self.0.lock().unwrap();
        (now.boot, now.uptime, now.is_synchronised) = (now.boot + 1, 0.0, false);
    }

    pub fn shown(&self) -> String {
        self.0.lock().unwrap().local.strftime("%d %H:%M %Z").to_string()
    }
}

pub struct Simulated {
    pub core: Core,
    pub clocks: Clocks,
    pub folder: TempDir,
    pub shared: Arc<Shared>,
    typist: TypedDialogue,
    is_online: bool,
    /// What the bus answers to a command. With none it never answers.
    pub fate: Option<Status>,
    pub arbitration: ArbitrationResult,
    /// All that has left the core so far.
    pub sent: Vec<String>,
    pub results: Vec<Report>,
    pub events: Vec<Value>,
    pub cues: Vec<Cue>,
}

fn boot(folder: &TempDir, clocks: &Clocks, keyword_file: &str) -> (Core, Arc<Shared>, TypedDialogue) {
    let home = Arc::new(Home::parse("home.toml".as_ref(), keyword_file).unwrap());
    let shared = Arc::new(Shared::new(Arc::clone(&home), Arc::default()));
    let store = Store(Some(folder.path().join("state/schedule.json")));
    let wake = vec!["computer".to_owned()];
    let mut core = Core::new(Arc::clone(&shared), Setup { clock: clocks.clock(), store, wake, ..Setup::default() });
    let typist = TypedDialogue::with(core.open_stream(), home);
    (core, shared, typist)
}

impl Simulated {
    /// A unit that is connected, at this local time.
    pub fn at(local: &str) -> Self {
        let (folder, clocks) = (TempDir::new().unwrap(), Clocks::at(local));
        let (core, shared, typist) = boot(&folder, &clocks, HOME);
        let (sent, results, events, cues) = Default::default();
        let (fate, arbitration, is_online) = (Some(Status::Done), ArbitrationResult::Serve, false);
        let mut unit =
            Self { core, clocks, folder, shared, typist, is_online, fate, arbitration, sent, results, events, cues };
        unit.set_online(true);
        unit
    }

    /// The program is killed, and started again.
    pub fn restart(&mut self, keyword_file: &str) {
        (self.core, self.shared, self.typist) = boot(&self.folder, &self.clocks, keyword_file);
        self.set_online(self.is_online);
    }

    pub fn set_online(&mut self, is_online: bool) {
        self.is_online = is_online;
        self.step(Some(if is_online { Event::Connected } else { Event::Disconnected { had_peers: Some(false) } }));
    }

    /// The result of a sentence, unless it is left to another unit.
    pub fn say(&mut self, sentence: &str) -> Option<&Report> {
        self.hear(sentence, false)
    }

    /// The same, if the recogniser has fallen behind.
    pub fn say_late(&mut self, sentence: &str) -> &Report {
        self.hear(sentence, true).unwrap()
    }

    /// Whether the next words need no wake phrase.
    pub fn is_listening(&self) -> bool {
        self.typist.dialogue().lock().invitation.is_some()
    }

    fn hear(&mut self, sentence: &str, is_late: bool) -> Option<&Report> {
        let (household, before) = (self.shared.household(), self.results.len());
        let report = Report { is_late, ..self.typist.read(sentence, None, &household.states) };
        self.step(Some(Event::Heard(Delivery::heard(report.into(), household.home, 0..0))));
        self.results.get(before)
    }

    pub fn reply_to(&mut self, sentence: &str) -> String {
        self.say(sentence).unwrap().reply.clone()
    }

    /// So many seconds pass, in which the core is woken as often as it asks to be.
    pub fn wait(&mut self, mut seconds: f64) {
        while seconds > 0.0 {
            let sleep = self.core.max_wait().as_secs_f64().max(0.01).min(seconds);
            self.clocks.pass(sleep);
            self.step(None);
            seconds -= sleep;
        }
    }

    pub fn rings(&self) -> usize {
        self.cues.iter().filter(|cue| cue.tone == Some(Tone::Ring)).count()
    }

    pub fn step(&mut self, event: Option<Event>) {
        for effect in self.core.step(event) {
            let answer = self.answer(effect);
            answer.into_iter().for_each(|event| self.step(Some(event)));
        }
    }

    fn answer(&mut self, effect: Effect) -> Option<Event> {
        match effect {
            Effect::Bus(Request::Arbitrate(delivery)) => {
                return Some(Event::Arbitrated(
                    delivery,
                    if self.is_online { self.arbitration } else { ArbitrationResult::NoBroker },
                ));
            }
            Effect::Bus(Request::Send(mut delivery)) => {
                let for_now = delivery.report.commands.iter().filter(|one| one.now().is_some());
                self.sent.extend(for_now.map(CommandReport::shorthand));
                delivery.report.settle(&delivery.home, std::iter::repeat(self.fate?));
                return Some(Event::Settled { delivery, is_cut_off: false });
            }
            Effect::Play(cue) => {
                self.cues.push(cue);
                return Some(Event::Played);
            }
            Effect::Bus(Request::Result(report)) => self.results.push(*report),
            Effect::Bus(Request::Timer(event)) => self.events.push(event),
            _ => {}
        }
        None
    }
}
