//! The listening thread: sound and notices in, events for the bus out.

use std::sync::Arc;
use std::sync::atomic::Ordering::Release;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use tokio::sync::mpsc::Sender;

use super::DaemonError;
use super::capture::Sound;
use crate::audio::FRAME;
use crate::bus::{Delivery, Event, Household, Part, Shared};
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
    /// When old sound was last dropped.
    pub fell_behind: Option<Instant>,
}

impl<R: Recogniser> Hearing<'_, R> {
    /// Deals with the next piece of sound, or with a moment in which none came. False at the end of the input.
    pub fn step(&mut self, sounds: &Receiver<Sound>, requests: &Receiver<Request>) -> Result<bool, DaemonError> {
        let sound = match sounds.recv_timeout(Duration::from_millis(100)) {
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
            Sound::Samples { best_before: Some(best_before), .. } if Instant::now() > best_before => {
                let problem = "the recogniser has fallen behind, so old sound is dropped; try a smaller model";
                self.shared.report(Part::Recogniser, Some(problem.to_owned()));
                self.fell_behind = Some(Instant::now());
                self.start_afresh();
            }
            Sound::Samples { samples, position, .. } if !self.shared.is_muted() => {
                self.origin.get_or_insert(position);
                // A frame at a time, so that a claim goes out before the recognition that follows it.
                samples
                    .chunks(FRAME)
                    .try_for_each(|frame| self.pass_on(|listener, states| listener.push(frame, states)))?;
            }
            Sound::Samples { .. } | Sound::Gap => self.start_afresh(),
            Sound::Own => self.listener.interrupt(),
            Sound::End => return self.pass_on(Listener::finish).map(|()| false),
            Sound::Failed(error) => return Err(error.into()),
        }
        if self.fell_behind.take_if(|at| at.elapsed() > RECOVERY).is_some() {
            self.shared.report(Part::Recogniser, None);
        }
        Ok(true)
    }

    /// What came before a gap must not be joined to what comes after.
    pub fn start_afresh(&mut self) {
        if self.origin.take().is_some() {
            self.listener.reset(self.listener.room());
        }
    }

    fn pass_on(
        &mut self,
        listen: impl FnOnce(&mut Listener<R>, &crate::home::States) -> Vec<Heard>,
    ) -> Result<(), DaemonError> {
        let Household { home, states } = self.shared.household();
        // For a moment after a reload, the bus's states are those of another home.
        let states = if Arc::ptr_eq(&home, self.listener.home()) { states } else { Arc::default() };
        let origin = self.origin.unwrap_or_default();
        for heard in listen(&mut self.listener, &states) {
            let event = match heard {
                Heard::Paused { span, wake } => Event::Paused { span: origin + span.start..origin + span.end, wake },
                Heard::Addressed { span, report } => {
                    let home = Arc::clone(self.listener.home());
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
