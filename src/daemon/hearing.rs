//! The listening thread: sound in, events for the core out.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use tokio::sync::oneshot;

use super::DaemonError;
use super::capture::{SHELF_LIFE, Sound};
use super::reload::Watcher;
use crate::affect::CalmFiles;
use crate::audio::{FRAME, millis};
use crate::core::{Delivery, Event, Part, Shared};
use crate::home::States;
use crate::listener::{Heard, Listener, Revised, SecondPassQueue};

/// How long a recogniser that fell behind must keep up before it counts as sound again.
const RECOVERY: Duration = Duration::from_secs(30);

/// How often a second opinion is looked for while no sound comes.
const POLL: Duration = Duration::from_millis(10);

/// Other units are told how far the listener has got in steps of so many samples, and with every result.
const PROGRESS: u64 = millis(100) as u64;

pub struct Hearing<'a> {
    pub listener: Listener,
    pub revision: SecondPassQueue,
    /// The utterances that are there, oldest first, each with the time after which its sound is too old to act on.
    pub pending: VecDeque<(oneshot::Receiver<Revised>, Instant)>,
    pub shared: &'a Shared,
    pub events: Sender<Event>,
    pub calm_files: CalmFiles,
    /// The sound log's position at the listener's position 0, once it has had sound since its last reset.
    pub origin: Option<u64>,
    /// Of the latest sound.
    pub best_before: Instant,
    /// When old sound was last dropped.
    pub fell_behind: Option<Instant>,
    /// How far the core has been told that the listener has got.
    pub listened_to: u64,
}

impl Drop for Hearing<'_> {
    fn drop(&mut self) {
        self.events.send(Event::Ended).ok();
    }
}

impl Hearing<'_> {
    /// Deals with the next piece of sound, or with a moment in which none came. False at the end of the input.
    pub fn step(&mut self, sounds: &Receiver<Sound>) -> Result<bool, DaemonError> {
        while let Some((Ok(revised), best_before)) = self.pending.front_mut().map(|(back, at)| (back.try_recv(), *at)) {
            self.pending.pop_front();
            self.take_back(revised, best_before)?;
        }
        let sound = match sounds.recv_timeout(if self.listener.is_waiting() { POLL } else { 10 * POLL }) {
            Ok(sound) => sound,
            Err(RecvTimeoutError::Timeout) => return Ok(true),
            Err(RecvTimeoutError::Disconnected) => return Err(DaemonError::Died("capture")),
        };
        match sound {
            Sound::Samples { best_before, .. } if Instant::now() > best_before => {
                self.fall_behind();
                self.start_afresh();
            }
            Sound::Samples { samples, position, best_before, is_speaking } if !self.shared.is_muted() => {
                self.best_before = best_before;
                self.origin.get_or_insert(position);
                self.listener.set_speaking(is_speaking);
                for frame in samples.chunks(FRAME) {
                    let heard = self.listener.push(frame, &self.states());
                    self.pass_on(heard, best_before)?;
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

    /// Takes up the keyword file as it is now. If that fails, the old home goes on working.
    pub fn reload(&mut self, watcher: &mut Watcher, wake: &[String]) -> Result<(), DaemonError> {
        let Some(loaded) = watcher.load(self.listener.home(), self.listener.room(), wake).transpose() else {
            return Ok(());
        };
        let moved = loaded.map(|(home, room)| self.listener.move_to(Arc::new(home), room));
        let problem =
            moved.err().map(|fault| format!("the keyword file is not taken up, and the old home stays: {fault}"));
        if problem.is_none() {
            self.origin = None;
            self.tell(Event::Reloaded(Arc::clone(self.listener.home())))?;
        }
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

    /// What came before a gap must not be joined to what comes after.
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
        self.pass_on(heard, self.best_before)?;
        while let Some((back, best_before)) = self.pending.pop_front() {
            self.take_back(back.blocking_recv().map_err(|_| DaemonError::Died("revision"))?, best_before)?;
        }
        Ok(())
    }

    fn take_back(&mut self, Revised { finished, .. }: Revised, best_before: Instant) -> Result<(), DaemonError> {
        let heard = self.listener.resume(*finished).filter(|_| !self.shared.is_muted());
        self.pass_on(heard, best_before)
    }

    /// `best_before` is that of the sound which ended what was `heard`.
    fn pass_on(&mut self, heard: impl IntoIterator<Item = Heard>, best_before: Instant) -> Result<(), DaemonError> {
        let origin = self.origin.unwrap_or_default();
        let mut has_news = false;
        for heard in heard {
            has_news = true;
            let event = match heard {
                Heard::Called => Event::Called,
                Heard::Paused { span, wake } => Event::Paused { span: origin + span.start..origin + span.end, wake },
                Heard::Doubtful(finished) => {
                    self.pending.push_back((self.revision.ask(finished, best_before), best_before));
                    continue;
                }
                Heard::Addressed { span, mut report } => {
                    let home = Arc::clone(self.listener.home());
                    if report.affect.is_some() {
                        self.calm_files.save(None, self.listener.calm_voice());
                    }
                    // A second opinion may take as long again as the sound may wait.
                    if report.acts() && !report.hushes && Instant::now() > best_before + SHELF_LIFE {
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
