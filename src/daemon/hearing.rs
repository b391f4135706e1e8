//! The listening thread: sound in, events for the core out.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use tokio::sync::oneshot;

use super::DaemonError;
use super::capture::{MAX_AGE, Sound};
use super::reload::Watcher;
use crate::affect::CalmFiles;
use crate::audio::{FRAME, millis};
use crate::core::{Delivery, Event, Part, Shared};
use crate::home::States;
use crate::listener::{Heard, Listener, Revised, SecondPassQueue};

/// How long a recogniser that fell behind must keep up before its fault is cleared.
const RECOVERY: Duration = Duration::from_secs(30);

/// How often to check for a second opinion that is awaited, while no sound comes.
const POLL: Duration = Duration::from_millis(10);

/// Other units are told how far the listener has got in steps of so many samples, and with every result.
const PROGRESS: u64 = millis(100) as u64;

/// The listener, and what joins it to the other threads. Dropping it tells the core that the input has ended.
pub struct Hearing<'a> {
    pub listener: Listener,
    revision: SecondPassQueue,
    /// The second opinions that are awaited, oldest first, each with the time at which its sound expires.
    pending: VecDeque<(oneshot::Receiver<Revised>, Instant)>,
    shared: &'a Shared,
    events: Sender<Event>,
    calm_files: CalmFiles,
    /// The sound log's position at the listener's position 0, once it has had sound since its last reset.
    origin: Option<u64>,
    /// When the latest sound becomes too old to act on.
    expires: Instant,
    /// When old sound was last dropped.
    fell_behind: Option<Instant>,
    /// The position that was last sent as [`Event::ListenedTo`].
    listened_to: u64,
}

impl Drop for Hearing<'_> {
    fn drop(&mut self) {
        self.events.send(Event::Ended).ok();
    }
}

impl<'a> Hearing<'a> {
    pub fn new(
        listener: Listener,
        revision: SecondPassQueue,
        shared: &'a Shared,
        events: Sender<Event>,
        calm_files: CalmFiles,
    ) -> Self {
        Self {
            listener,
            revision,
            shared,
            events,
            pending: VecDeque::new(),
            calm_files,
            origin: None,
            expires: Instant::now(),
            fell_behind: None,
            listened_to: 0,
        }
    }

    /// Handles the next piece of sound, or waits a moment for one. Returns false at the end of the input.
    pub fn step(&mut self, sounds: &Receiver<Sound>) -> Result<bool, DaemonError> {
        while let Some((opinion, expires)) = self.pending.front_mut()
            && let Ok(revised) = opinion.try_recv()
        {
            let expires = *expires;
            self.pending.pop_front();
            self.resume(revised, expires)?;
        }
        let sound = match sounds.recv_timeout(if self.listener.is_waiting() { POLL } else { 10 * POLL }) {
            Ok(sound) => sound,
            Err(RecvTimeoutError::Timeout) => return Ok(true),
            Err(RecvTimeoutError::Disconnected) => return Err(DaemonError::Died("capture")),
        };
        match sound {
            Sound::Samples { expires, .. } if Instant::now() > expires => {
                self.fall_behind();
                self.start_afresh();
            }
            Sound::Samples { samples, position, expires, is_speaking } if !self.shared.is_muted() => {
                self.expires = expires;
                self.origin.get_or_insert(position);
                self.listener.set_speaking(is_speaking);
                for frame in samples.chunks(FRAME) {
                    let heard = self.listener.push(frame, &self.states());
                    self.pass_on(heard, expires)?;
                }
            }
            Sound::Samples { .. } | Sound::Gap => self.start_afresh(),
            Sound::Own => self.listener.interrupt(),
            Sound::Stall(missed) => self.listener.skip(missed),
            Sound::End => return self.finish().map(|()| false),
            Sound::Failed(error) => return Err(error.into()),
        }
        if self.fell_behind.take_if(|at| at.elapsed() > RECOVERY).is_some() {
            self.shared.report(Part::Recogniser, None);
        }
        Ok(true)
    }

    /// Reads the keyword file again. If that fails, the old home goes on working.
    pub fn reload(&mut self, watcher: &mut Watcher, wake: &[String]) -> Result<(), DaemonError> {
        let problem = match watcher.load(self.listener.home(), self.listener.room(), wake) {
            Ok(None) => return Ok(()),
            Ok(Some((home, room))) => {
                self.listener.move_to(Arc::new(home), room);
                self.origin = None;
                self.tell(Event::Reloaded(Arc::clone(self.listener.home())))?;
                None
            }
            Err(fault) => Some(format!("the keyword file is not taken up, and the old home stays: {fault}")),
        };
        self.shared.report_anew(Part::KeywordFile, problem);
        Ok(())
    }

    fn tell(&self, event: Event) -> Result<(), DaemonError> {
        self.events.send(event).map_err(|_| DaemonError::Died("core"))
    }

    fn fall_behind(&mut self) {
        let problem = "the recogniser has fallen behind, so old sound is dropped; try a smaller model";
        self.shared.report(Part::Recogniser, Some(problem.to_owned()));
        self.fell_behind = Some(Instant::now());
    }

    /// Resets the listener, since what came before a gap must not be joined to what comes after.
    fn start_afresh(&mut self) {
        if self.origin.take().is_some() {
            self.listener.reset(self.listener.room());
        }
    }

    fn states(&self) -> Arc<States> {
        self.shared.states_of(self.listener.home())
    }

    /// Ends the stream, and waits for the second opinions that are still out.
    fn finish(&mut self) -> Result<(), DaemonError> {
        let heard = self.listener.finish(&self.states());
        self.pass_on(heard, self.expires)?;
        while let Some((opinion, expires)) = self.pending.pop_front() {
            self.resume(opinion.blocking_recv().map_err(|_| DaemonError::Died("revision"))?, expires)?;
        }
        Ok(())
    }

    /// Gives an utterance back to the listener, with its second opinion.
    fn resume(&mut self, Revised { finished, .. }: Revised, expires: Instant) -> Result<(), DaemonError> {
        let heard = self.listener.resume(*finished).filter(|_| !self.shared.is_muted());
        self.pass_on(heard, expires)
    }

    /// Tells the core what was `heard`, and how far the listener has got. `expires` is that of the sound that ended it.
    fn pass_on(&mut self, heard: impl IntoIterator<Item = Heard>, expires: Instant) -> Result<(), DaemonError> {
        let origin = self.origin.unwrap_or_default();
        let mut has_news = false;
        for heard in heard {
            has_news = true;
            let event = match heard {
                Heard::Called => Event::Called,
                Heard::Paused { span, wake } => Event::Paused { span: origin + span.start..origin + span.end, wake },
                Heard::Doubtful(finished) => {
                    self.pending.push_back((self.revision.ask(finished, expires), expires));
                    continue;
                }
                Heard::Addressed { span, mut report } => {
                    let home = Arc::clone(self.listener.home());
                    if report.affect.is_some() {
                        self.calm_files.save(None, self.listener.calm_voice());
                    }
                    // A second opinion may take another `MAX_AGE` after its sound has expired.
                    if report.acts() && !report.hushes && Instant::now() > expires + MAX_AGE {
                        report.is_late = true;
                        self.fall_behind();
                    }
                    Event::Heard(Delivery::heard(report, home, origin + span.start..origin + span.end))
                }
                Heard::Overheard => continue,
            };
            self.tell(event)?;
        }
        let position = origin + self.listener.listened_to();
        if has_news || position.abs_diff(self.listened_to) >= PROGRESS {
            self.listened_to = position;
            self.tell(Event::ListenedTo(position))?;
        }
        Ok(())
    }
}
