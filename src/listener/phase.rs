//! When an utterance begins and when it is over, as a pure state machine.
//!
//! On every frame it is given an [`Observation`], and names the [`Job`] that is due, if any. Positions and lengths are
//! in samples. To *read* an utterance is to decode and understand it as far as it has got.

use std::ops::Range;

use super::decoder::Extent;
use super::wake::Call;
use crate::audio::{Activity, MAX_UTTERANCE, PRE_ROLL, millis};
use crate::decide::TUNING;

/// A pause is announced this long before it can end the utterance, so that units in earshot of each other have time to
/// agree on which one answers.
const NOTICE: u64 = millis(80) as u64;
/// Faint words prolong an utterance by at most this much.
const FAINT_WORDS: u64 = millis(1500) as u64;
/// An end is put off by at most this much for loud sound that has not been scored yet.
const DELAY: u64 = millis(600) as u64;

/// What is known at the end of a frame.
#[derive(Debug, Clone, Default)]
pub struct Observation {
    /// The end of the frame.
    pub now: u64,
    /// No more units can appear before this position.
    pub heard_to: u64,
    /// There is sound as loud as the caller after `heard_to`.
    pub is_loud_since: bool,
    /// Noise or talk could hide a faint word.
    pub is_noisy: bool,
    /// The voice activity since the last utterance was closed.
    pub voice: Option<Activity>,
    /// A call that was spotted in this frame.
    pub call: Option<Call>,
    /// Where the units of the utterance that is being followed are.
    pub extent: Extent,
    /// How speech that begins now without a call is to be taken. `None` if it is only talk.
    pub implicit_address: Option<Address>,
}

/// Why an utterance is listened to.
#[derive(Debug, Clone, PartialEq)]
pub enum Address {
    /// It opens with a wake phrase.
    Called(Call),
    /// It follows a lone wake phrase, or none is needed. Holds the level in dB that the caller is expected at, if
    /// known.
    Invited(Option<f32>),
    /// It may answer a question of ours, or add to a command.
    Perhaps,
}

/// What the search makes of the utterance so far.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Reading {
    /// The end of its last word. `None` if it has none.
    pub end: Option<u64>,
    /// The pause after that which ends the utterance.
    pub pause: u64,
}

/// The speech that is being followed.
#[derive(Debug, Clone, PartialEq)]
pub struct Utterance {
    pub address: Address,
    /// Where its words may begin: after the call, if it has one.
    pub start: u64,
    /// Where its speaker stopped, as far as is known.
    pub end: u64,
    /// The last reading, with the [`Extent::end`] at which it was made. It is stale once that has moved.
    read: Option<(Option<u64>, Reading)>,
}

/// What the listener is to do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Job {
    /// Start the search at the start of a new utterance.
    Begin,
    /// The utterance has paused. Read it, and tell the phase what came of that.
    Read,
    /// The utterance is over. Decide on its last reading.
    Conclude,
    /// The utterance is too long to be acted on.
    Refuse,
    /// Talk that was not addressed to the unit has ended.
    Dismiss,
    /// The rest of an utterance that was refused has ended.
    Close,
}

/// What a stream is in the middle of.
#[derive(Debug, Clone, PartialEq)]
pub enum Phase {
    /// Nobody speaks.
    Quiet,
    /// Somebody talks, and may yet call the unit.
    Watching,
    /// Speech that is addressed to the unit, or may be, is being decoded.
    Following(Utterance),
    /// The rest of an utterance that was refused.
    Overlong,
}

impl Utterance {
    fn new(address: Address, start: u64) -> Self {
        Self { address, start, end: start, read: None }
    }

    pub fn call(&self) -> Option<&Call> {
        if let Address::Called(call) = &self.address { Some(call) } else { None }
    }

    pub fn is_addressed(&self) -> bool {
        self.address != Address::Perhaps
    }

    /// The peak level of its call, in dB.
    pub fn caller(&self) -> Option<f32> {
        match &self.address {
            Address::Called(call) => Some(call.level),
            Address::Invited(level) => *level,
            Address::Perhaps => None,
        }
    }

    /// From where its speaker began, call and pre-roll included, to where they stopped.
    pub fn span(&self) -> Range<u64> {
        self.call().map_or(self.start, |call| call.span.start.saturating_sub(PRE_ROLL as u64))..self.end
    }

    /// Records the result of [`Job::Read`], and works out from it where the speaker stopped.
    pub fn take(&mut self, reading: Reading, extent: &Extent) {
        let latest = extent.loud.as_ref().map_or(u64::MAX, |loud| loud.end + FAINT_WORDS);
        let last_loud = extent.loud.as_ref().map_or(self.start, |loud| loud.end);
        self.end = reading.end.unwrap_or(self.start).max(last_loud).min(latest);
        self.read = Some((extent.end, reading));
    }

    /// [`Job::Read`] at a pause after new units, and [`Job::Conclude`] once the pause is as long as that reading asks
    /// for.
    fn next_job(&self, observation: &Observation) -> Option<Job> {
        let Observation { heard_to, extent: Extent { end, loud }, .. } = observation;
        let has_passed = |position: u64, pause: u64| *heard_to >= position + pause;
        let least = if observation.is_noisy || observation.heard_to < observation.now {
            TUNING.pause
        } else {
            TUNING.short_pause
        };
        let Some((_, reading)) = self.read.filter(|(read_to, _)| read_to == end) else {
            let is_paused = match end {
                Some(end) => has_passed(*end, least - NOTICE),
                None => has_passed(
                    observation.voice.map_or(0, |voice| voice.voice_end).max(self.start),
                    TUNING.pause - NOTICE,
                ),
            };
            // Talk may go on without a pause after the caller has stopped.
            let is_only_talk = has_passed(loud.as_ref().map_or(self.start, |loud| loud.end), TUNING.pause_over_talk);
            return (is_paused || is_only_talk).then_some(Job::Read);
        };
        let has_talk = end.is_some_and(|end| end > self.end + NOTICE);
        let pause = reading.pause.max(if has_talk { TUNING.pause_over_talk } else { least });
        has_passed(self.end, pause + if observation.is_loud_since { DELAY } else { 0 }).then_some(Job::Conclude)
    }
}

impl Phase {
    /// Moves on by one frame. After [`Job::Conclude`] and [`Job::Refuse`] the utterance is still there to be taken.
    pub fn advance(&mut self, observation: &Observation) -> Option<Job> {
        if let Some(call) = &observation.call {
            *self = Self::Following(Utterance::new(Address::Called(call.clone()), call.span.end));
            return Some(Job::Begin);
        }
        let has_paused = observation.voice.is_none_or(|voice| observation.heard_to >= voice.voice_end + TUNING.pause);
        let (next, job) = match (&*self, observation.voice, &observation.implicit_address) {
            (Self::Quiet, Some(voice), Some(address)) => {
                (Self::Following(Utterance::new(address.clone(), voice.start)), Some(Job::Begin))
            }
            (Self::Quiet, Some(_), None) => (Self::Watching, None),
            (Self::Watching, ..) if has_paused => (Self::Quiet, Some(Job::Dismiss)),
            (Self::Overlong, ..) if has_paused => (Self::Quiet, Some(Job::Close)),
            (Self::Following(utterance), ..) => {
                match observation.extent.end.unwrap_or(0).saturating_sub(utterance.start) {
                    length if !utterance.is_addressed() && length > TUNING.longest_answer => (Self::Watching, None),
                    length if length > MAX_UTTERANCE as u64 => return Some(Job::Refuse),
                    _ => return utterance.next_job(observation),
                }
            }
            _ => return None,
        };
        *self = next;
        job
    }

    pub fn utterance(&self) -> Option<&Utterance> {
        if let Self::Following(utterance) = self { Some(utterance) } else { None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const fn at(milliseconds: u64) -> u64 {
        millis(milliseconds as usize) as u64
    }

    /// A scripted recogniser. Times are in milliseconds.
    #[derive(Default)]
    struct Script {
        /// When the caller speaks, and the pause that their words call for by then.
        words: Vec<(Range<u64>, u64)>,
        /// Fainter speech goes on until then.
        talk_until: u64,
        /// When a wake phrase ends.
        call: Option<u64>,
        implicit_address: Option<Address>,
    }

    impl Script {
        /// Each job of the first 20 s, and its time.
        fn play(&self) -> Vec<(Job, u64)> {
            let (mut phase, mut jobs, mut closed_at) = (Phase::Quiet, Vec::new(), 0);
            for time in (10..20_000).step_by(10) {
                let last = self.words.iter().rfind(|(words, _)| (closed_at..time).contains(&words.start));
                let words_end = last.map(|(words, _)| at(words.end.min(time)));
                // Its units come a chunk at a time.
                let talk_end = (self.talk_until > closed_at).then_some(at(self.talk_until.min(time / 480 * 480)));
                let call_end = self.call.filter(|end| *end > closed_at).map(|end| at(end.min(time)));
                let voice_end = words_end.max(talk_end).max(call_end);
                let observation = Observation {
                    now: at(time),
                    heard_to: talk_end.filter(|_| time < self.talk_until).unwrap_or(at(time)),
                    voice: voice_end.map(|voice_end| Activity { start: at(closed_at), voice_end }),
                    call: (self.call == Some(time)).then(|| Call { span: 0..at(time), ..Call::default() }),
                    extent: Extent { end: words_end.max(talk_end), loud: words_end.map(|end| 0..end) },
                    implicit_address: self.implicit_address.clone().filter(|_| closed_at == 0),
                    ..Observation::default()
                };
                let Some(job) = phase.advance(&observation) else { continue };
                match (job, &mut phase) {
                    (Job::Read, Phase::Following(utterance)) => {
                        let reading = Reading { end: words_end, pause: last.map_or(TUNING.pause, |(_, pause)| *pause) };
                        utterance.take(reading, &observation.extent);
                    }
                    (Job::Conclude | Job::Dismiss | Job::Close, _) => (phase, closed_at) = (Phase::Quiet, time),
                    (Job::Refuse, _) => phase = Phase::Overlong,
                    _ => {}
                }
                jobs.push((job, time));
            }
            jobs
        }

        fn time_of(&self, wanted: Job) -> Vec<u64> {
            self.play().into_iter().filter(|(job, _)| *job == wanted).map(|(_, time)| at(time)).collect()
        }
    }

    fn invited(words: &[(Range<u64>, u64)]) -> Script {
        Script { words: words.to_vec(), implicit_address: Some(Address::Invited(None)), ..Script::default() }
    }

    #[test]
    fn an_utterance_is_read_once_and_ends_after_the_pause_that_its_words_call_for() {
        for pause in [TUNING.short_pause, TUNING.pause, TUNING.long_pause] {
            let script = invited(&[(100..1000, pause)]);
            assert_eq!(script.time_of(Job::Read), [at(1000) + TUNING.short_pause - NOTICE]);
            assert_eq!(script.time_of(Job::Conclude), [at(1000) + pause]);
        }
    }

    #[test]
    fn words_within_that_pause_go_on_with_it() {
        let script = invited(&[(100..1000, TUNING.open_pause), (1800..2500, TUNING.short_pause)]);
        assert_eq!(script.time_of(Job::Conclude), [at(2500) + TUNING.short_pause]);
    }

    #[test]
    fn fainter_talk_that_never_stops_does_not_hold_the_caller_up() {
        let script = Script { talk_until: 20_000, ..invited(&[(100..1000, TUNING.short_pause)]) };
        let ends = script.time_of(Job::Conclude);
        let soonest = at(1000) + TUNING.pause_over_talk;
        assert!(ends.len() == 1 && (soonest..soonest + at(500)).contains(&ends[0]), "{ends:?}");
    }

    #[test]
    fn talk_is_dismissed_unread_unless_it_calls_the_unit() {
        let talk = Script { words: vec![(1000..3000, TUNING.short_pause)], ..Script::default() };
        assert_eq!(talk.play(), [(Job::Dismiss, 3640)]);
        let jobs: Vec<Job> = Script { call: Some(900), ..talk }.play().into_iter().map(|(job, _)| job).collect();
        assert_eq!(jobs, [Job::Begin, Job::Read, Job::Conclude]);
    }

    #[test]
    fn a_lone_call_is_over_after_a_pause() {
        assert_eq!(Script { call: Some(900), ..Script::default() }.time_of(Job::Conclude), [at(900) + TUNING.pause]);
    }

    #[test]
    fn too_long_a_command_is_refused_and_too_long_an_answer_is_talk() {
        let script = invited(&[(100..17_000, TUNING.short_pause)]);
        assert_eq!(script.play(), [(Job::Begin, 110), (Job::Refuse, 15_010), (Job::Close, 17_640)]);
        let script = Script { implicit_address: Some(Address::Perhaps), ..script };
        assert_eq!(script.play(), [(Job::Begin, 110), (Job::Dismiss, 17_640)]);
    }
}
