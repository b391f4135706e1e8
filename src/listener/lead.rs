//! Whether a wake phrase opens its speaker's utterance.
//!
//! The *lead* is what was said just before the phrase. It may be nothing, a greeting, or another voice further off.
//! After any other word in the same voice, the phrase is part of a sentence: "is the computer on?"

use std::ops::Range;

use super::Listener;
use super::wake::{Call, locate};
use crate::audio::{PRE_ROLL, RATE, millis};
use crate::language::Language;
use crate::speech::{Lead, Recogniser, Word};

/// The sound before a window that is transcribed with it.
pub const LOOK_BACK: u64 = millis(1000) as u64;
/// A word that ends this long before the phrase belongs to an earlier utterance.
const PAUSE: u64 = millis(400) as u64;
/// How far a word's start may be from where the recogniser puts it.
const TIMING_ERROR: u64 = millis(60) as u64;
/// The lead's level is taken over this long, but for a syllable that may be the phrase's first.
const SENTENCE: u64 = millis(1200) as u64;
const SYLLABLE: u64 = millis(200) as u64;
/// Speech within so many dB of the phrase's peak is in the caller's voice.
const SAME_VOICE: f32 = 5.0;
/// So is a word that is only within so many, as an unstressed "the" is, if it stands so many out of the room.
const UNSTRESSED: f32 = 9.0;
const OVER_ROOM: f32 = 10.0;
/// Sound this many dB under the peak is no part of the caller's speech.
const FAINT: f32 = 18.0;
/// The most that words may differ from the phrase, as a share of their phones, and still be the phrase.
const MISHEARD: f32 = 0.3;

/// `lead` less the greetings at its end.
pub fn without_greetings<'a>(language: &Language, mut lead: &'a [Word]) -> &'a [Word] {
    let greetings: Vec<Vec<String>> = language.common.greetings.iter().map(|one| language.fold(one)).collect();
    let is_greeting = |words: &[Word]| {
        let units: Vec<String> = words.iter().flat_map(|word| language.fold(&word.text)).collect();
        units.is_empty() || greetings.contains(&units)
    };
    while let Some(first) = (0..lead.len()).find(|first| is_greeting(&lead[*first..])) {
        lead = &lead[..first];
    }
    lead
}

impl<R: Recogniser> Listener<R> {
    /// Where the sound that may hold a lead begins, for a window at `start`.
    fn earliest(&self, start: u64) -> u64 {
        self.endpointer.closed_at().clamp(self.audio_start, start)
    }

    /// Whether no voice is heard just before `window`.
    pub(super) fn follows_quiet(&self, window: Range<u64>) -> bool {
        let from = window.start.saturating_sub(LOOK_BACK).max(self.earliest(window.start));
        let lead = self.endpointer.voiced_peak(from..window.start + PRE_ROLL as u64 / 2);
        lead < self.endpointer.level(window, 1.0) - FAINT
    }

    /// Whether the phrase that was found in `window` calls the unit, by what is said before it.
    pub(super) fn opens_utterance(&mut self, call: Call, window: Range<u64>) -> bool {
        let earliest = self.earliest(window.start);
        let from = window.start.saturating_sub(LOOK_BACK).max(earliest);
        let recogniser = &mut self.recognisers[0];
        recogniser.listen(&self.audio[(from - self.audio_start) as usize..(window.end - self.audio_start) as usize]);
        let words = recogniser.transcribe(self.wake.grammar(call), Lead::None, false).free.words;
        let (language, position) = (&self.home.language, |seconds: f32| from + (seconds * RATE as f32) as u64);
        let located = locate(language, &words, self.wake.phones(call.phrase));
        let (onset, has_words) = match located.filter(|(_, apart)| *apart <= MISHEARD) {
            Some((run, _)) => match without_greetings(language, &words[..run.start]).len() {
                0 => return true,
                count => (position(words[count].start), true),
            },
            None => (window.start + TIMING_ERROR, false),
        };
        !self.follows_own_voice(onset..window.end, earliest, has_words)
    }

    /// Whether the voice of `call` was speaking just before it. `has_words` says that a lead was transcribed.
    fn follows_own_voice(&self, call: Range<u64>, earliest: u64, has_words: bool) -> bool {
        let sound = &self.endpointer;
        let peak = sound.level(call.clone(), 1.0);
        // The recogniser counts a pause as part of the word that follows it.
        let onset = sound.first_above(call.clone(), peak - FAINT).unwrap_or(call.start);
        let before = |samples: u64| onset.saturating_sub(samples);
        let last_word = sound.level(before(PAUSE).max(earliest)..before(TIMING_ERROR), 1.0);
        let sentence = sound.level(before(SENTENCE).max(earliest)..before(SYLLABLE), 1.0);
        let room = sound.level(before(3 * RATE as u64)..before(PAUSE), 1.0);
        tracing::trace!(at = crate::audio::seconds(onset), peak, last_word, sentence, room);
        let softest = peak - if has_words { UNSTRESSED } else { SAME_VOICE };
        last_word > peak - FAINT && sentence > peak - SAME_VOICE || last_word > softest.max(room + OVER_ROOM)
    }
}
