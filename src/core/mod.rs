//! The part of a unit that outlives every connection: mute, health, the schedule, delivery and the dialogues.
//!
//! - An *adapter* joins the core to the world: the listener, the satellites, the bus or the speaker. Adapters send
//!   [`Event`]s, and the core answers with [`Effect`]s.
//! - A [`Delivery`] is a result that is being carried out.
//! - *Arbitration* chooses which of the units that heard an utterance is to *serve* it: to act, and to reply.
//! - *Uptime* is in seconds, on a clock that is never set.
//!
//! The core does no I/O except on the mute file and the schedule's file, and its clock is passed in. `delivery` takes a
//! result from the listener to its reply, `due` starts what has come due, and `ringer` rings.

mod delivery;
mod due;
mod event;
mod history;
mod ringer;
mod shared;
pub(crate) mod timers;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub use self::event::{Answer, ArbitrationResult, Delivery, Effect, Event, Request, Ring, SatelliteRequest, Source};
pub use self::history::{History, Record};
use self::ringer::Ringer;
pub use self::shared::{Household, Part, Shared, WatchedThread};
use crate::decide::SharedDialogue;
use crate::feedback::Cue;
use crate::home::Home;
use crate::schedule::{Change, Clock, Now, Schedule, Store, StoreError};

/// The longest sleep in seconds, so that a change of the wall clock is soon noticed.
const TICK: f64 = 1.0;

/// What a core is made with.
#[derive(Default)]
pub struct Setup {
    /// Where the time comes from.
    pub clock: Clock,
    /// The file that exists while the unit is muted.
    pub mute_file: Option<PathBuf>,
    /// Where the schedule is kept.
    pub store: Store,
    /// The wake phrases.
    pub wake: Vec<String>,
    /// Whether requests that Sayso does not handle itself are handed to Assist.
    pub has_assist: bool,
    /// Where finished requests are recorded. With no page, they are not kept.
    pub history: Option<Arc<History>>,
}

/// The unit's state machine: [`Self::step`] takes an [`Event`] and returns [`Effect`]s.
///
/// ```
/// use std::sync::Arc;
///
/// use sayso::core::{Core, Effect, Event, Request, Setup, Shared};
/// use sayso::home::Home;
///
/// let shared = Arc::new(Shared::new(Arc::new(Home::example("en")), Arc::default()));
/// let mut core = Core::new(Arc::clone(&shared), Setup::default());
/// let effects = core.step(Some(Event::Mute(true)));
/// assert!(shared.is_muted());
/// assert!(effects.iter().any(|effect| matches!(effect, Effect::Bus(Request::Muted))));
/// ```
pub struct Core {
    setup: Setup,
    shared: Arc<Shared>,
    home: Arc<Home>,
    /// One for each stream.
    dialogues: Vec<SharedDialogue>,
    schedule: Arc<Schedule>,
    /// The schedule without what rings on satellites.
    own_schedule: Arc<Schedule>,
    /// The uptime at which the schedule is next checked.
    next_check: f64,
    /// Until this uptime, commands that could not be delivered are not tried again.
    next_retry: f64,
    ringer: Ringer,
    /// No other unit was there when the broker was last seen.
    is_alone: bool,
    /// What is to be published once there is a broker.
    backlog: Vec<Request>,
    /// How many deliveries are with the bus.
    under_way: usize,
    /// The input has ended.
    has_ended: bool,
    /// What the present step will return.
    effects: Vec<Effect>,
}

impl Core {
    /// A core with the mute state and the schedule that an earlier run has saved.
    pub fn new(shared: Arc<Shared>, setup: Setup) -> Self {
        shared.set_muted(setup.mute_file.as_ref().is_some_and(|path| path.exists()));
        let schedule = setup.store.load().unwrap_or_else(|fault| {
            shared.report(Part::StoredSchedule, Some(fault.to_string()));
            Schedule::default()
        });
        let mut core = Self {
            home: shared.household().home,
            dialogues: Vec::new(),
            schedule: Arc::new(schedule),
            own_schedule: Arc::default(),
            next_check: 0.0,
            next_retry: 0.0,
            ringer: Ringer::default(),
            is_alone: false,
            backlog: Vec::new(),
            under_way: 0,
            has_ended: false,
            effects: Vec::new(),
            shared,
            setup,
        };
        core.recover(&core.setup.clock.now());
        core
    }

    /// The dialogue of a new stream. Streams are numbered from 0.
    pub fn open_stream(&mut self) -> SharedDialogue {
        let dialogue = SharedDialogue::new(Arc::clone(&self.home), self.setup.clock.clone());
        dialogue.lock().decider.has_assist = self.setup.has_assist;
        self.dialogues.push(dialogue.clone());
        self.share_schedule();
        dialogue
    }

    /// The timers, alarms, reminders and commands for later.
    pub fn schedule(&self) -> &Schedule {
        &self.schedule
    }

    /// Whether the input has ended, and every result is final.
    pub fn is_finished(&self) -> bool {
        self.has_ended && self.under_way == 0
    }

    /// How long the caller may wait for an event before it must call [`Self::step`] anyway.
    pub fn max_wait(&self) -> Duration {
        let now = self.setup.clock.now().uptime;
        let next = self.next_check.min(self.ringer.next(&self.own_schedule).unwrap_or(f64::MAX));
        Duration::from_secs_f64((next - now).clamp(0.0, TICK))
    }

    /// Handles an event, if there is one, and does whatever has come due.
    pub fn step(&mut self, event: Option<Event>) -> Vec<Effect> {
        let now = self.setup.clock.now();
        if let Some(event) = event {
            self.handle(event, &now);
        }
        self.check_schedule(&now);
        if let Some(cue) = self.ringer.ring(&self.home, &self.own_schedule, now.uptime) {
            self.effects.push(Effect::Bus(Request::Expect(true)));
            self.play(cue);
        }
        std::mem::take(&mut self.effects)
    }

    fn handle(&mut self, event: Event, now: &Now) {
        match event {
            Event::Called => {
                self.ringer.hold(now.uptime);
                self.effects.push(Effect::Hush);
            }
            Event::Paused { span, wake } => self.tell_bus(Request::Claim { span, wake }),
            Event::Heard(delivery) => self.hear(delivery, now),
            Event::ListenedTo(position) => self.tell_bus(Request::ListenedTo(position)),
            Event::Reloaded(home) => {
                self.home = Arc::clone(&home);
                self.tell_bus(Request::Reload(home));
            }
            Event::Ended => self.has_ended = true,
            Event::Connected => {
                self.shared.set_online(true);
                // Commands that were waiting for the broker can go now.
                self.next_check = 0.0;
                self.next_retry = 0.0;
                self.effects.extend(self.backlog.drain(..).map(Effect::Bus));
                self.effects.push(Effect::ConnectAttempted);
                self.tell_bus(Request::Timers(timers::summary(&self.schedule, now)));
            }
            Event::Disconnected { had_peers } => {
                if let Some(had_peers) = had_peers {
                    self.is_alone = !had_peers;
                }
                self.shared.set_online(false);
                self.effects.push(Effect::ConnectAttempted);
            }
            Event::Arbitrated(delivery, arbitration) => {
                self.under_way -= 1;
                self.serve(delivery, arbitration, now);
            }
            Event::Settled { delivery, is_cut_off } => {
                self.under_way -= 1;
                match delivery.source {
                    Source::Speech { .. } | Source::Satellite(_) => self.finish(delivery, now),
                    Source::Ring(id, _) => self.finish_ring(id, &delivery.report, now),
                    Source::Due { id, is_retry } => self.finish_due(id, delivery.report, is_retry, is_cut_off, now),
                }
            }
            Event::Mute(is_muted) => self.mute(is_muted),
            Event::Listen if self.shared.is_muted() => {}
            Event::Listen => {
                if let Some(dialogue) = self.dialogues.first() {
                    dialogue.lock().summon();
                }
                self.handle(Event::Called, now);
                self.play(Cue::WOKE);
            }
            Event::Stop => {
                let ringing: Vec<Change> = self.schedule.ringing().map(|entry| Change::Remove(entry.id)).collect();
                self.change(&ringing, now);
                self.effects.push(Effect::Hush);
            }
            Event::Played => self.ringer.note_played(),
        }
    }

    fn tell_bus(&mut self, request: Request) {
        if matches!(request, Request::Arbitrate(_) | Request::Send(_)) {
            self.under_way += 1;
        }
        self.effects.push(Effect::Bus(request));
    }

    /// Plays a cue. Words that hold a wake phrase would wake the unit, so it does not listen while it says those.
    fn play(&mut self, mut cue: Cue) {
        if let Some(words) = &cue.words {
            let language = &self.home.language;
            cue.is_deaf = self.setup.wake.iter().any(|phrase| language.mentions(words, &language.fold(phrase)));
            self.dialogues.iter().for_each(|dialogue| dialogue.lock().expect_echo(words));
        }
        self.ringer.note_playing();
        self.effects.push(Effect::Play(cue));
    }

    fn mute(&mut self, is_muted: bool) {
        self.shared.set_muted(is_muted);
        self.tell_bus(Request::Muted);
        let Some(path) = &self.setup.mute_file else { return };
        let saved = match (is_muted, path.exists()) {
            (true, false) => {
                let folder = path.parent().map_or(Ok(()), std::fs::create_dir_all);
                folder.and_then(|()| std::fs::File::create(path)?.sync_all())
            }
            (false, true) => std::fs::remove_file(path),
            _ => Ok(()),
        };
        let problem = saved.err().map(|error| format!("cannot save the mute state in {}: {error}", path.display()));
        self.shared.report(Part::MuteFile, problem);
    }

    /// Changes the schedule, even if it cannot be saved. Changes that no longer apply are ignored.
    fn change(&mut self, changes: &[Change], now: &Now) {
        if !changes.is_empty()
            && let Ok(changed) = self.schedule.changed(changes, now)
        {
            self.save_and_adopt(changed, now);
        }
    }

    /// Saves the schedule, and goes on with it even if that fails.
    fn save_and_adopt(&mut self, mut schedule: Schedule, now: &Now) {
        schedule.follow_clocks(now);
        self.save(&schedule).ok();
        self.adopt(schedule, now);
    }

    fn save(&self, schedule: &Schedule) -> Result<(), StoreError> {
        let saved = self.setup.store.save(schedule);
        self.shared.report(Part::Schedule, saved.as_ref().err().map(StoreError::to_string));
        saved
    }

    /// Makes `schedule` the present one, and publishes it.
    fn adopt(&mut self, schedule: Schedule, now: &Now) {
        self.schedule = Arc::new(schedule);
        self.next_check = 0.0;
        self.share_schedule();
        self.tell_bus(Request::Timers(timers::summary(&self.schedule, now)));
    }

    /// Gives the present schedule to the dialogues and the adapters.
    fn share_schedule(&mut self) {
        self.own_schedule = self.schedule.of(None);
        self.dialogues.iter().for_each(|dialogue| dialogue.lock().decider.schedule = Arc::clone(&self.own_schedule));
        self.shared.set_schedule(Arc::clone(&self.schedule));
    }
}
