//! The listening thread: sound and notices in, events for the bus out.

use std::sync::Arc;
use std::sync::atomic::Ordering::Release;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use tokio::sync::mpsc::Sender;

use super::DaemonError;
use super::capture::{SHELF_LIFE, Sound};
use super::reload::Watcher;
use crate::audio::FRAME;
use crate::bus::{Delivery, Event, Household, Part, Shared};
use crate::home::States;
use crate::listener::{Heard, Listener};
use crate::speech::Recogniser;

/// How long a recogniser that fell behind must keep up before it counts as sound again.
const RECOVERY: Duration = Duration::from_secs(30);

/// What the bus asks of the listener.
pub enum Request {
    /// Listen as after the wake phrase.
    Listen,
    /// Forget the dialogue.
    Forget,
    /// This reply may be spoken in the room.
    Replied(String),
}

pub struct Hearing<'a, R> {
    pub listener: Listener<R>,
    pub shared: &'a Shared,
    pub events: Sender<Event>,
    /// The sound log's position at the listener's position 0, once it has had sound since its last reset.
    pub origin: Option<u64>,
    /// Of the latest sound.
    pub best_before: Instant,
    /// When old sound was last dropped.
    pub fell_behind: Option<Instant>,
}

impl<R: Recogniser> Hearing<'_, R> {
    /// Deals with the next piece of sound, or with a moment in which none came. False at the end of the input.
    pub fn step(&mut self, sounds: &Receiver<Sound>, requests: &Receiver<Request>) -> Result<bool, DaemonError> {
        let next = sounds.try_recv().or_else(|_| {
            let states = self.states();
            self.listener.anticipate(&states);
            sounds.recv_timeout(Duration::from_millis(100))
        });
        let sound = match next {
            Ok(sound) => sound,
            Err(RecvTimeoutError::Timeout) => return Ok(true),
            Err(RecvTimeoutError::Disconnected) => return Err(DaemonError::Died("capture")),
        };
        for request in requests.try_iter() {
            match request {
                Request::Listen => self.listener.invite(),
                Request::Forget => self.listener.forget_dialogue(),
                Request::Replied(reply) => self.listener.expect_echo(&reply),
            }
        }
        match sound {
            Sound::Samples { best_before, .. } if Instant::now() > best_before => {
                self.fall_behind();
                self.start_afresh();
            }
            Sound::Samples { samples, position, best_before } if !self.shared.is_muted() => {
                self.best_before = best_before;
                self.origin.get_or_insert(position);
                // A frame at a time, so that a claim goes out before the recognition that follows it.
                samples
                    .chunks(FRAME)
                    .try_for_each(|frame| self.pass_on(|listener, states| listener.push(frame, states)))?;
            }
            Sound::Samples { .. } | Sound::Gap => self.start_afresh(),
            Sound::Own => self.listener.interrupt(),
            Sound::Stall(missed) => self.listener.skip(missed),
            Sound::End => return self.pass_on(Listener::finish).map(|()| false),
            Sound::Failed(error) => return Err(error.into()),
        }
        if self.fell_behind.take_if(|at| at.elapsed() > RECOVERY).is_some() {
            self.shared.report(Part::Recogniser, None);
        }
        Ok(true)
    }

    /// Takes up the keyword file as it is now. If that fails, the old home goes on working.
    pub fn reload(&mut self, watcher: &mut Watcher, wake: &[String]) -> Result<(), DaemonError> {
        let Some(loaded) = watcher.load(self.listener.home(), self.listener.room(), wake).transpose() else {
            return Ok(());
        };
        let moved = loaded.and_then(|(home, room)| Ok(self.listener.move_to(Arc::new(home), room)?));
        let problem =
            moved.err().map(|fault| format!("the keyword file is not taken up, and the old home stays: {fault}"));
        if problem.is_none() {
            self.origin = None;
            self.events
                .blocking_send(Event::Reloaded(Arc::clone(self.listener.home())))
                .map_err(|_| DaemonError::Died("bus"))?;
        }
        self.shared.report_anew(Part::KeywordFile, problem);
        Ok(())
    }

    fn fall_behind(&mut self) {
        let problem = "the recogniser has fallen behind, so old sound is dropped; try a smaller model";
        self.shared.report(Part::Recogniser, Some(problem.to_owned()));
        self.fell_behind = Some(Instant::now());
    }

    /// What came before a gap must not be joined to what comes after.
    fn start_afresh(&mut self) {
        if self.origin.take().is_some() {
            self.listener.reset(self.listener.room());
        }
    }

    fn states(&self) -> Arc<States> {
        let Household { home, states } = self.shared.household();
        // For a moment after a reload, the bus's states are those of another home.
        if Arc::ptr_eq(&home, self.listener.home()) { states } else { Arc::default() }
    }

    fn pass_on(&mut self, listen: impl FnOnce(&mut Listener<R>, &States) -> Vec<Heard>) -> Result<(), DaemonError> {
        let states = self.states();
        let origin = self.origin.unwrap_or_default();
        for heard in listen(&mut self.listener, &states) {
            let event = match heard {
                Heard::Paused { span, wake } => Event::Paused { span: origin + span.start..origin + span.end, wake },
                Heard::Addressed { span, mut report } => {
                    let home = Arc::clone(self.listener.home());
                    // Recognition itself may take as long again as the sound may wait.
                    if report.acts() && Instant::now() > self.best_before + SHELF_LIFE {
                        report.doubt(&home);
                        self.fall_behind();
                    }
                    Event::Result(Delivery::new(report, home, origin + span.start..origin + span.end))
                }
                Heard::Overheard => continue,
            };
            self.events.blocking_send(event).map_err(|_| DaemonError::Died("bus"))?;
        }
        self.shared.listened_to.store(origin + self.listener.listened_to(), Release);
        Ok(())
    }
}
