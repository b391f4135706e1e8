//! Plays whole recordings to a listener, each from a fresh dialogue. Second opinions run at once, on the same thread.

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Heard, Listener};
use crate::affect::CalmVoice;
use crate::audio::{AudioError, AudioFile, FRAME, Source};
use crate::decide::Reason;
use crate::home::{RoomId, States};
use crate::recognition::SecondOpinion;
use crate::report::Report;

/// Plays sound to a listener.
pub struct Player {
    /// The listener that the sound is played to.
    pub listener: Listener,
    /// The second pass, for utterances that the listener is unsure of.
    pub opinion: SecondOpinion,
    /// Whether the calm voice that is learnt from one recording carries on to the next.
    pub is_one_unit: bool,
    times: Times,
}

/// Where the time for some recordings went.
#[derive(Debug, Clone, Copy, Default)]
pub struct Times {
    /// How many recordings.
    pub recordings: u32,
    /// The whole processing time.
    pub total: Duration,
    /// The streaming model's part.
    pub streaming: Duration,
    /// The second opinions' part.
    pub opinions: Duration,
    /// How many second opinions there were.
    pub asked: u32,
}

impl std::ops::AddAssign for Times {
    fn add_assign(&mut self, more: Self) {
        self.recordings += more.recordings;
        self.total += more.total;
        self.streaming += more.streaming;
        self.opinions += more.opinions;
        self.asked += more.asked;
    }
}

impl fmt::Display for Times {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let rest = self.total.saturating_sub(self.streaming + self.opinions);
        let [total, streaming, opinions, rest] = [self.total, self.streaming, self.opinions, rest]
            .map(|time| (time / self.recordings.max(1)).as_secs_f64() * 1000.0);
        write!(f, "{total:.1} ms each: streaming model {streaming:.1}, second opinions {opinions:.1} ")?;
        write!(f, "({} in {} recordings), search and the rest {rest:.1}", self.asked, self.recordings)
    }
}

impl Player {
    /// A player that has played nothing yet.
    pub fn new(listener: Listener, opinion: SecondOpinion) -> Self {
        Self { listener, opinion, is_one_unit: false, times: Times::default() }
    }

    /// The times since the last call.
    pub fn take_times(&mut self) -> Times {
        std::mem::take(&mut self.times)
    }

    /// The work of all the models so far.
    pub fn multiply_adds(&self) -> u64 {
        self.listener.work().multiply_adds + self.opinion.multiply_adds()
    }

    /// Plays more of the stream, and returns whatever that completes.
    pub fn push(&mut self, samples: &[f32], states: &Arc<States>) -> Vec<Heard> {
        // A frame at a time, so that each result is there before the sound after it.
        samples.chunks(FRAME).flat_map(|frame| self.play(|listener| listener.push(frame, states))).collect()
    }

    /// Runs `listen`, gets a second opinion on each utterance that it hands out, and times both.
    fn play(&mut self, listen: impl FnOnce(&mut Listener) -> Vec<Heard>) -> Vec<Heard> {
        let (began, before) = (Instant::now(), self.listener.work().time);
        let heard = listen(&mut self.listener);
        let settle = |heard| {
            let Heard::Doubtful(mut finished) = heard else { return Some(heard) };
            let began = Instant::now();
            finished.revise(&mut self.opinion);
            self.times.opinions += began.elapsed();
            self.times.asked += 1;
            self.listener.resume(*finished)
        };
        let heard = heard.into_iter().filter_map(settle).collect();
        self.times.total += began.elapsed();
        self.times.streaming += self.listener.work().time - before;
        heard
    }

    /// The reports for a file: at least one. Fails unless the whole file can be read.
    pub fn hear_file(
        &mut self,
        path: &Path,
        room: Option<RoomId>,
        states: &Arc<States>,
    ) -> Result<Vec<Report>, AudioError> {
        let mut file = AudioFile::open(path)?;
        self.begin_recording(room);
        let mut heard = Vec::new();
        while let Some(chunk) = file.read()? {
            heard.extend(self.push(chunk.samples, states));
        }
        let name = |report| Report { file: Some(path.to_string_lossy().into_owned()), ..report };
        Ok(self.end_recording(heard, states).into_iter().map(name).collect())
    }

    /// The results of a recording in memory: at least one.
    pub fn hear_samples(&mut self, samples: &[f32], room: Option<RoomId>, states: &Arc<States>) -> Vec<Report> {
        self.begin_recording(room);
        let heard = self.push(samples, states);
        self.end_recording(heard, states)
    }

    fn begin_recording(&mut self, room: Option<RoomId>) {
        self.listener.reset(room);
        self.listener.dialogue().lock().decider.schedule = Arc::default();
        if !self.is_one_unit {
            *self.listener.calm_voice() = CalmVoice::default();
        }
    }

    fn end_recording(&mut self, mut heard: Vec<Heard>, states: &Arc<States>) -> Vec<Report> {
        heard.extend(self.play(|listener| listener.finish(states)));
        self.times.recordings += 1;
        let report = |heard| match heard {
            Heard::Addressed { report, .. } => Some(*report),
            Heard::Overheard => Some(Report::ignored(Reason::NoWake, String::new())),
            Heard::Called | Heard::Paused { .. } | Heard::Doubtful(_) => None,
        };
        let mut reports: Vec<Report> = heard.into_iter().filter_map(report).collect();
        if reports.is_empty() {
            reports.push(Report::ignored(Reason::NoSpeech, String::new()));
        }
        reports
    }
}
