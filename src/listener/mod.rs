//! Joins the stages: samples in, results out. `run`, `hear` and `demo` all use it.

mod echo;
mod manner;
mod recognition;
mod recording;
mod typed;
mod wake;

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use self::echo::Echo;
use self::manner::Manner;
#[cfg(feature = "train")]
pub(crate) use self::manner::{describe_words, feelings, word_hash};
use self::recognition::Recognised;
pub use self::typed::Reader;
use self::wake::WakePhrases;
use crate::audio::{Activity, Endpointer, FRAME, MAX_UTTERANCE, RATE, millis, seconds};
use crate::decide::{Context, Decider, Outcome, Reason};
use crate::home::{Home, RoomId, States};
use crate::language::Reply;
use crate::prominence::Dialect;
use crate::report::{Report, Timing};
use crate::speech::Recogniser;
use crate::spotting::{Grammar, Method, Spotted, Spotter};

/// The pause at which the sound counts as ended, for other units that may have heard it.
const LULL: usize = millis(200);
/// The pause after which recognition starts, so that the result is ready when the utterance is over.
const EARLY: usize = millis(400);
/// The pause that ends an utterance.
const PAUSE: usize = millis(600);
/// The pause that ends one which stops short of a whole command: the speaker may be thinking.
const LONG_PAUSE: usize = millis(1400);
/// Sound kept after the last voiced frame, for a final consonant.
const TAIL: usize = millis(250);
/// How long the unit listens after a lone wake phrase.
const LISTENING: usize = 6 * RATE;

/// What the listener has to tell.
#[derive(Debug, Clone)]
pub enum Heard {
    /// Speech that is addressed to the unit has paused. Recognition has yet to begin.
    Paused {
        /// Its positions in the stream.
        span: Range<u64>,
        /// The phrase that it opened with.
        wake: Option<String>,
    },
    /// An utterance that was addressed to the unit.
    Addressed {
        /// Its positions in the stream.
        span: Range<u64>,
        /// What it came to.
        report: Box<Report>,
    },
    /// Speech that was not. Nothing of it is kept.
    Overheard,
}

/// How a listener is set up.
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// The microphone's room.
    pub room: Option<RoomId>,
    /// With none, every utterance is addressed to the unit.
    pub wake: Vec<String>,
    /// The variety of speech, for judging stress.
    pub dialect: Option<Dialect>,
    /// How keywords are spotted.
    pub method: Method,
}

/// What is known of the speech that is under way. Positions are samples since the start.
struct Utterance {
    /// Moves on through talk, until the wake phrase is found.
    start: u64,
    /// It follows a lone wake phrase, or none is needed.
    invited: bool,
    /// It may answer a question of ours, for which it needs no wake phrase.
    may_answer: bool,
    /// The wake phrase that it starts with.
    opening: Option<usize>,
    /// The start of the next window to look for the wake phrase in.
    next_window: u64,
    /// What was recognised in the present pause, if anything was said, and where that pause began.
    recognised: Option<(Option<Recognised>, u64)>,
    /// The start of the last pause that was told.
    told: u64,
    overlong: bool,
    compute: Duration,
}

/// Listens to one stream of sound.
pub struct Listener<R> {
    home: Arc<Home>,
    options: Options,
    /// The fastest first.
    recognisers: Vec<R>,
    wake: WakePhrases,
    grammar: Grammar,
    spotter: Spotter,
    manner: Manner,
    decider: Decider,
    endpointer: Endpointer,
    /// The samples from position `audio_start` on. The last few may not fill a frame yet.
    audio: Vec<f32>,
    audio_start: u64,
    utterance: Option<Utterance>,
    listening_until: Option<u64>,
    echo: Option<Echo>,
}

impl<R: Recogniser> Listener<R> {
    /// A listener that has heard nothing yet. It needs at least one recogniser.
    pub fn new(home: Arc<Home>, mut recognisers: Vec<R>, options: Options) -> Self {
        Self {
            wake: WakePhrases::new(&options.wake, &home.language, &mut recognisers[0]),
            grammar: Grammar::of_home(&home),
            spotter: Spotter::new(Arc::clone(&home)),
            manner: Manner::default(),
            decider: Decider::new(Arc::clone(&home)),
            endpointer: Endpointer::default(),
            audio: Vec::with_capacity(MAX_UTTERANCE + LONG_PAUSE + RATE),
            audio_start: 0,
            utterance: None,
            listening_until: None,
            echo: None,
            home,
            options,
            recognisers,
        }
    }

    /// Forgets all sound and dialogue, and starts the clock again in `room`.
    pub fn reset(&mut self, room: Option<RoomId>) {
        self.options.room = room;
        self.decider.reset();
        self.endpointer = Endpointer::default();
        self.audio.clear();
        (self.audio_start, self.utterance, self.listening_until, self.echo) = (0, None, None, None);
    }

    /// The home that it listens for.
    pub fn home(&self) -> &Arc<Home> {
        &self.home
    }

    /// The microphone's room.
    pub fn room(&self) -> Option<RoomId> {
        self.options.room
    }

    /// All speech before this position has had its result, or will have none.
    pub fn listened_to(&self) -> u64 {
        self.utterance.as_ref().filter(|open| !open.overlong).map_or(self.endpointer.oldest_needed(), |open| open.start)
    }

    /// Listens as after a lone wake phrase.
    pub fn invite(&mut self) {
        self.interrupt();
        self.listening_until = Some(self.endpointer.position() + LISTENING as u64);
    }

    /// Drops the speech that is under way, since a part of it will be missing. The dialogue stays.
    pub fn interrupt(&mut self) {
        self.utterance = None;
        self.endpointer.close();
    }

    /// Forgets our open question and the last target.
    pub fn forget_dialogue(&mut self) {
        self.decider.reset();
    }

    /// Makes sure that `reply` is not obeyed, should it be spoken in the room.
    pub fn expect_echo(&mut self, reply: &str) {
        self.echo = Some(Echo::new(&self.home.language, reply, self.endpointer.position()));
    }

    /// From now on, every utterance is addressed to the unit.
    pub fn drop_wake_phrases(&mut self) {
        self.options.wake.clear();
    }

    /// Takes more sound, and returns whatever it completes.
    pub fn push(&mut self, mut samples: &[f32], states: &States) -> Vec<Heard> {
        let mut heard = Vec::new();
        while !samples.is_empty() {
            let judged = (self.endpointer.position() - self.audio_start) as usize;
            let (now, later) = samples.split_at(samples.len().min(judged + FRAME - self.audio.len()));
            self.audio.extend_from_slice(now);
            samples = later;
            let Ok(frame) = self.audio[judged..].try_into() else { break };
            if let Some(activity) = self.endpointer.push(frame) {
                heard.extend(self.follow(activity, states));
            }
            self.forget_old_sound();
        }
        heard
    }

    /// Ends the stream as a long silence would.
    pub fn finish(&mut self, states: &States) -> Vec<Heard> {
        let mut heard = Vec::new();
        while self.utterance.is_some() {
            heard.extend(self.push(&[0.0; FRAME], states));
        }
        heard
    }

    fn forget_old_sound(&mut self) {
        let needed = self.listened_to();
        if needed >= self.audio_start + millis(250) as u64 {
            self.audio.drain(..(needed - self.audio_start) as usize);
            self.audio_start = needed;
        }
    }

    /// Moves the speech that is under way on by one frame.
    fn follow(&mut self, activity: Activity, states: &States) -> Option<Heard> {
        let began = Instant::now();
        let mut utterance = self.utterance.take().unwrap_or_else(|| Utterance {
            start: activity.start,
            invited: self.options.wake.is_empty()
                || self.listening_until.is_some_and(|until| activity.voice_end <= until),
            may_answer: self.decider.awaits_answer(seconds(activity.voice_end)),
            opening: None,
            next_window: activity.start,
            recognised: None,
            told: 0,
            overlong: false,
            compute: Duration::ZERO,
        });
        let pause = (self.endpointer.position() - activity.voice_end) as usize;
        let end = activity.voice_end + pause.min(TAIL) as u64;
        self.look_for_wake(&mut utterance, end, pause >= EARLY);
        let was_overlong = utterance.overlong;
        utterance.overlong |= end.saturating_sub(utterance.start) > MAX_UTTERANCE as u64;

        let heard = match () {
            () if utterance.overlong && !was_overlong => Some(self.refuse_overlong(&mut utterance)),
            () if pause >= LULL
                && utterance.told != activity.voice_end
                && utterance.is_addressed()
                && !utterance.overlong =>
            {
                utterance.told = activity.voice_end;
                Some(Heard::Paused {
                    span: utterance.span(activity.voice_end),
                    wake: self.phrase_of(&utterance).map(str::to_owned),
                })
            }
            () if pause < EARLY || (pause < PAUSE && (utterance.overlong || !utterance.is_addressed())) => None,
            () if utterance.overlong => return self.close(None),
            () if !utterance.is_addressed() && !utterance.may_answer => return self.close(Some(Heard::Overheard)),
            () => {
                if utterance.recognised.as_ref().is_none_or(|(_, at)| *at != activity.voice_end) {
                    utterance.recognised = Some((self.recognise(&utterance, end, states), activity.voice_end));
                }
                let context = self.context(&utterance, end, states);
                let spotted = utterance.recognised.as_ref().and_then(|(spotted, _)| spotted.as_ref());
                let is_new = (PAUSE..PAUSE + FRAME).contains(&pause);
                if pause >= LONG_PAUSE
                    || is_new && !spotted.is_some_and(|recognised| self.may_go_on(&recognised.spotted, context))
                {
                    let heard = self.conclude(&utterance, activity.voice_end, end, states, began);
                    return self.close(Some(heard));
                }
                None
            }
        };
        utterance.compute += began.elapsed();
        self.utterance = Some(utterance);
        heard
    }

    fn close(&mut self, heard: Option<Heard>) -> Option<Heard> {
        self.endpointer.close();
        heard
    }

    /// Scores the next window once it is full, or once the speech has ended inside it.
    fn look_for_wake(&mut self, utterance: &mut Utterance, end: u64, has_ended: bool) {
        let start = utterance.next_window;
        let is_due = self.endpointer.position() >= start + wake::WINDOW as u64
            || (has_ended && start + (wake::HOP + TAIL) as u64 <= end);
        if !is_due || utterance.is_addressed() {
            return;
        }
        let window = &self.audio[(start - self.audio_start) as usize..];
        utterance.opening = self.wake.find(&window[..window.len().min(wake::WINDOW)], &mut self.recognisers);
        utterance.next_window += wake::HOP as u64;
        // An answer is short. Beyond that, talk is dropped as soon as it has been searched.
        utterance.may_answer &= end - utterance.start < 4 * RATE as u64;
        match utterance.opening {
            Some(_) => utterance.start = start,
            None if !utterance.may_answer => {
                (utterance.start, utterance.compute) = (utterance.next_window, Duration::ZERO)
            }
            None => {}
        }
        if has_ended {
            self.look_for_wake(utterance, end, true);
        }
    }

    /// Half a sentence can mean something else, so none of it is acted on.
    fn refuse_overlong(&mut self, utterance: &mut Utterance) -> Heard {
        self.decider.reset();
        self.listening_until = None;
        let timing_ms = Timing { audio: (MAX_UTTERANCE * 1000 / RATE) as u64, ..Timing::default() };
        let span = utterance.span(self.endpointer.position());
        // The talk that goes on may still hold the wake phrase.
        if !self.options.wake.is_empty() {
            let start = self.endpointer.oldest_needed();
            *utterance = Utterance {
                start,
                next_window: start,
                invited: false,
                may_answer: false,
                opening: None,
                recognised: None,
                overlong: false,
                ..*utterance
            };
        }
        Heard::Addressed { span, report: Box::new(Report { woke: true, timing_ms, ..Report::too_long(&self.home) }) }
    }

    fn context<'a>(&self, utterance: &Utterance, end: u64, states: &'a States) -> Context<'a> {
        Context {
            room: self.options.room,
            states,
            began: seconds(utterance.start),
            ended: seconds(end),
            woke: utterance.is_addressed(),
        }
    }

    fn may_go_on(&self, spotted: &Spotted, context: Context) -> bool {
        self.spotter.dangles(spotted)
            || self
                .decider
                .preview(spotted, context)
                .is_some_and(|decision| decision.reason == Some(Reason::Incomplete))
    }

    fn conclude(&mut self, utterance: &Utterance, voice_end: u64, end: u64, states: &States, began: Instant) -> Heard {
        let context = self.context(utterance, end, states);
        let mut report = match utterance.recognised.as_ref().and_then(|(spotted, _)| spotted.as_ref()) {
            Some(Recognised { hypotheses, .. }) if self.is_echo(utterance, hypotheses) => {
                self.decider.asked_until(context.ended);
                return Heard::Overheard;
            }
            Some(Recognised { spotted, affect, hypotheses }) => match (
                self.decider.preview(spotted, Context { room: None, ..context }),
                self.decider.decide(spotted, context),
            ) {
                (anywhere, Some(mut decision)) => {
                    let rests_on_room = anywhere.is_none_or(|anywhere| anywhere.commands != decision.commands);
                    decision.priority = decision.priority.with_affect(*affect);
                    let report = Report::new(&self.home, states, spotted, decision, seconds(utterance.start));
                    Report { affect: Some(*affect), hypotheses: hypotheses.clone(), rests_on_room, ..report }
                }
                (_, None) => return Heard::Overheard,
            },
            None if utterance.opening.is_none() && !self.options.wake.is_empty() => return Heard::Overheard,
            None => Report::ignored(Reason::NoSpeech, self.home.language.reply(Reply::NotHeard, &[])),
        };
        // After "say it again", as after a lone wake phrase, the speaker need not call us anew.
        let goes_on = report.reason == Some(Reason::NoSpeech)
            || (report.outcome, report.reason) == (Outcome::Ask, Some(Reason::LowConfidence));
        self.listening_until = goes_on.then_some(end + LISTENING as u64);
        report.woke = context.woke;
        report.timing_ms = Timing {
            audio: (end - utterance.start) * 1000 / RATE as u64,
            compute: (utterance.compute + began.elapsed()).as_millis() as u64,
            latency: None,
        };
        Heard::Addressed { span: utterance.span(voice_end), report: Box::new(report) }
    }

    fn phrase_of(&self, utterance: &Utterance) -> Option<&str> {
        self.options.wake.get(utterance.opening?).map(String::as_str)
    }

    fn is_echo(&self, utterance: &Utterance, hypotheses: &[(String, f32)]) -> bool {
        let is_reply =
            |echo: &Echo, text| echo.is(&self.home.language, self.phrase_of(utterance), text, utterance.start);
        self.echo.as_ref().is_some_and(|echo| hypotheses.iter().take(2).any(|(text, _)| is_reply(echo, text)))
    }
}

impl Utterance {
    fn span(&self, end: u64) -> Range<u64> {
        self.start..end.max(self.start)
    }

    fn is_addressed(&self) -> bool {
        self.invited || self.opening.is_some()
    }
}
