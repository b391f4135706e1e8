//! Follows one stretch of speech, a frame at a time, from its onset to its result.

use std::ops::Range;
use std::time::{Duration, Instant};

use super::ending::{Backdrop, LONG_PAUSE, PAUSE, SHORT_PAUSE};
use super::recognition::Recognised;
use super::wake::{Call, Found, Surroundings};
use super::{Heard, Listener, TAIL};
use crate::audio::{Activity, MAX_UTTERANCE, RATE, millis, seconds};
use crate::decide::Context;
use crate::home::States;
use crate::speech::Recogniser;

/// [`TAIL`] in noise, where the detector can miss a whole last word.
const NOISY_TAIL: u64 = millis(560) as u64;
/// Speech that ends sooner than this after the wake phrase was found may be the phrase's own end.
const LEAST_COMMAND: u64 = millis(400) as u64;
/// The longest answer, or addition to a command, that needs no wake phrase.
const MAX_ANSWER: u64 = 5 * RATE as u64;

/// What is known of the speech that is under way. Positions are samples since the start.
pub struct Utterance {
    /// Moves on through talk, until the wake phrase is found; and past that, if a pause follows it.
    pub start: u64,
    /// Where the speaker began, wake phrase included.
    pub called_at: u64,
    pub voice_end: u64,
    /// It follows a lone wake phrase, or none is needed.
    pub invited: bool,
    /// It may answer a question of ours, or add to a command, for which it needs no wake phrase.
    pub may_follow: bool,
    pub call: Option<Call>,
    /// The end of the window in which the wake phrase was found.
    pub woke_at: Option<u64>,
    pub backdrop: Backdrop,
    /// What was recognised in the present pause, if anything was said, and the pause that it calls for.
    pub recognised: Option<(Option<Recognised>, u64)>,
    /// The present pause has been told.
    pub is_told: bool,
    /// The sound after `voice_end` that is recognised with it.
    pub tail: u64,
    pub overlong: bool,
    pub compute: Duration,
}

impl Utterance {
    pub fn is_addressed(&self) -> bool {
        self.invited || self.call.is_some()
    }

    pub fn span(&self) -> Range<u64> {
        self.called_at..self.voice_end.max(self.called_at)
    }
}

impl<R: Recogniser> Listener<R> {
    pub(super) fn open(&self, Activity { start, voice_end }: Activity) -> Utterance {
        Utterance {
            start,
            called_at: start,
            voice_end,
            invited: self.options.wake.is_empty() || self.listening_until.is_some_and(|until| voice_end <= until),
            may_follow: self.decider.awaits_answer(seconds(voice_end)) || self.served.is_some(),
            call: None,
            woke_at: None,
            backdrop: Backdrop::before(&self.endpointer, start),
            recognised: None,
            is_told: false,
            tail: TAIL,
            overlong: false,
            compute: Duration::ZERO,
        }
    }

    /// Moves the speech that is under way on by one frame. The flag says whether it is still under way.
    pub(super) fn follow(
        &mut self,
        utterance: &mut Utterance,
        activity: Activity,
        states: &States,
    ) -> (Option<Heard>, bool) {
        if activity.voice_end != utterance.voice_end {
            (utterance.voice_end, utterance.recognised, utterance.is_told) = (activity.voice_end, None, false);
        }
        let pause = self.endpointer.position() - utterance.voice_end;
        if utterance.call.is_none() && !self.options.wake.is_empty() {
            self.look_for_wake(utterance, pause == 0);
        }
        if !utterance.overlong && (utterance.voice_end + TAIL).saturating_sub(utterance.start) > MAX_UTTERANCE as u64 {
            return (Some(self.refuse_overlong(utterance)), true);
        }
        if utterance.overlong || !utterance.is_addressed() && !utterance.may_follow {
            let is_over = pause >= PAUSE && self.lookout.oldest().is_none();
            is_over.then(|| self.close(utterance.voice_end));
            return ((is_over && !utterance.overlong).then_some(Heard::Overheard), !is_over);
        }
        if pause == TAIL {
            utterance.tail = if self.is_noisy(utterance.start) { NOISY_TAIL } else { TAIL };
        }
        // Two people's wake phrases sound alike, so a breath after one is no end that units could compare.
        let is_call = utterance.woke_at.is_some_and(|at| utterance.voice_end < at + LEAST_COMMAND);
        let is_end = pause >= if is_call { PAUSE - TAIL } else { TAIL };
        if is_end && !utterance.is_told && utterance.is_addressed() {
            utterance.is_told = true;
            return (Some(self.paused(utterance)), true);
        }
        let began = Instant::now();
        let over_backdrop = utterance.is_addressed().then(|| self.end_over_backdrop(utterance, states)).flatten();
        let recognised = if let Some((end, recognised)) = over_backdrop {
            utterance.voice_end = end;
            Some(recognised)
        } else if pause >= if utterance.is_addressed() { SHORT_PAUSE.max(utterance.tail) } else { PAUSE } {
            if utterance.recognised.is_none() {
                self.recognise_pause(utterance, states);
            }
            utterance.recognised.take_if(|(_, wanted)| pause >= *wanted).map(|(recognised, _)| recognised)
        } else {
            None
        };
        let Some(recognised) = recognised else { return (None, true) };
        let heard = self.conclude(utterance, recognised, states, began);
        self.close(utterance.voice_end);
        (Some(heard), false)
    }

    pub(super) fn paused(&self, utterance: &Utterance) -> Heard {
        Heard::Paused { span: utterance.span(), wake: self.phrase_of(utterance).map(str::to_owned) }
    }

    pub(super) fn recognise_pause(&mut self, utterance: &mut Utterance, states: &States) {
        let end = utterance.voice_end + utterance.tail;
        let has_words = utterance.voice_end > utterance.start + TAIL;
        let recognised = self.recognise_addition(utterance, end, states);
        let recognised =
            recognised.or_else(|| has_words.then(|| self.recognise(utterance, utterance.start..end, states))?);
        let wanted = self.pause_after(recognised.as_ref(), self.context(utterance, end, states));
        // The pause may be the backdrop's, and the words too.
        let wanted = if utterance.backdrop.is_talk() && !recognised.as_ref().is_some_and(Recognised::is_understood) {
            LONG_PAUSE
        } else {
            wanted
        };
        utterance.recognised = Some((recognised, wanted));
    }

    /// Scores each window that is due.
    fn look_for_wake(&mut self, utterance: &mut Utterance, is_voiced: bool) {
        // Whoever has been invited needs no wake phrase, and may still begin with it.
        if utterance.invited {
            return;
        }
        self.lookout.watch(&self.endpointer, is_voiced);
        while let Some(window) = self.lookout.next(&self.endpointer, &self.wake) {
            let (began, Range { start, end }) = (Instant::now(), window.span);
            let sound = &self.audio[(start - self.audio_start) as usize..(end - self.audio_start) as usize];
            let around = Surroundings { is_noisy: self.is_noisy(start), follows_quiet: self.follows_quiet(start..end) };
            let found = self.wake.find(&self.home.language, sound, around, &mut self.recognisers);
            if let Some(Found { call, is_certain }) = found
                && (is_certain && around.follows_quiet || self.opens_utterance(call, start..end))
            {
                // Without the wake phrase the command is shorter to hear, and Whisper cannot stop short of it.
                let is_alone = call.is_alone && window.ends_in_lull;
                (utterance.call, utterance.woke_at) = (Some(Call { is_alone, ..call }), Some(end));
                (utterance.called_at, utterance.start) = (start, if is_alone { end - TAIL / 2 } else { start });
                (utterance.backdrop, utterance.compute) = (Backdrop::before(&self.endpointer, start), began.elapsed());
                (utterance.recognised, self.served) = (None, None);
                return self.lookout.clear();
            }
        }
        // Beyond the length of an answer, talk is dropped as soon as it has been searched.
        utterance.may_follow &= self.endpointer.position() - utterance.start < MAX_ANSWER;
        if !utterance.may_follow {
            utterance.start = self.lookout.oldest().unwrap_or(self.endpointer.oldest_needed());
            utterance.called_at = utterance.start;
        }
    }

    pub(super) fn context<'a>(&self, utterance: &Utterance, end: u64, states: &'a States) -> Context<'a> {
        let (began, woke) = (seconds(utterance.called_at), utterance.is_addressed());
        Context { room: self.options.room, states, began, ended: seconds(end), woke }
    }

    pub(super) fn phrase_of(&self, utterance: &Utterance) -> Option<&str> {
        self.options.wake.get(utterance.call?.phrase).map(String::as_str)
    }
}
