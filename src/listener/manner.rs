//! The *manner* of an utterance is how it was said: which words were stressed, and with what affect. This module gives
//! the prosody models its sound and its words.

use crate::affect::{Affect, AffectModel, CalmVoice, Feeling, Timbre};
use crate::home::Home;
use crate::prominence::{Dialect, Prominence, Stressed, Word};
use crate::prosody::{FRAME_RATE, Tracker, fit_word};
use crate::spotting::{Keyword, Stress};

/// The key of a folded word in the model's table of words.
pub(crate) fn word_hash(folded: &str) -> u32 {
    crc32fast::hash(folded.as_bytes())
}

/// Each word of the keywords, as the prominence model wants it.
pub(crate) fn describe_words(home: &Home, keywords: &[Keyword]) -> Vec<Word> {
    let describe = |keyword: &Keyword, unit: &str, word: &crate::speech::Word| {
        let phones = home.language.phones([unit]);
        let pinyin = unit.chars().next().and_then(|c| home.language.sounds.syllables(c).next());
        Word {
            start: word.start,
            end: word.end,
            syllables: std::array::from_fn(|at| {
                word.syllables.get(at).map_or(0.0, |start| (start - word.start) / (word.end - word.start))
            }),
            phones: phones.len(),
            tone: pinyin
                .map_or(0, |pinyin| pinyin.chars().last().and_then(|last| last.to_digit(5)).unwrap_or(5) as usize),
            hash: if pinyin.is_some() { 0 } else { word_hash(unit) },
            is_grammar: keyword
                .entry
                .map(|id| &home.lexicon[id])
                .is_some_and(|entry| !entry.roles.is_empty() && !entry.is_action() && entry.thing.is_none()),
        }
    };
    keywords
        .iter()
        .flat_map(|keyword| keyword.units.iter().zip(&keyword.words).map(|(unit, word)| describe(keyword, unit, word)))
        .collect()
}

/// The feeling words among the keywords, each heard with this `confidence`.
pub(crate) fn feelings(home: &Home, keywords: &[Keyword], confidence: f32) -> Vec<Feeling> {
    keywords.iter().filter_map(|keyword| Some((home.lexicon[keyword.entry?].feeling?, confidence))).collect()
}

/// The prosody tracker and the two models that read it.
#[derive(Default)]
pub struct Manner {
    tracker: Tracker,
    prominence: Prominence,
    affect: AffectModel,
    pub calm: CalmVoice,
}

impl Manner {
    /// Tracks the prosody of an utterance, and grades its affect.
    pub fn hear(&mut self, sound: &[f32], timbre: &Timbre, feelings: &[Feeling]) -> Affect {
        // The zeros that end a recording are not the room's noise floor.
        let end = sound.iter().rposition(|sample| *sample != 0.0).map_or(0, |last| last + 1);
        let frames = self.tracker.track(&sound[..end]);
        self.affect.grade(frames, timbre, feelings, &mut self.calm)
    }

    /// The prosodic frames of the sound that was heard last.
    pub fn frames(&self) -> &[crate::prosody::Frame] {
        self.tracker.frames()
    }

    /// Marks the prominence and stress of the words, and refines their times, from the sound last given to
    /// [`Self::hear`].
    pub fn mark_stress(&mut self, home: &Home, keywords: &mut [Keyword], dialect: Option<Dialect>) {
        let frames = self.tracker.frames();
        let mut judged = self.prominence.judge(frames, &describe_words(home, keywords), dialect).iter();
        for keyword in &mut *keywords {
            let own: Vec<Stressed> = judged.by_ref().take(keyword.words.len()).copied().collect();
            tracing::trace!(start = keyword.words[0].start, ?own);
            keyword.prominence = own.iter().map(|word| word.prominence).collect();
            // The halves of "kitchen lamp" can differ; a stressed middle counts for both.
            let (front, back) = (&own[..own.len().div_ceil(2)], &own[own.len() / 2..]);
            keyword.stress = Stress {
                first: front.iter().any(Stressed::is_contrastive),
                last: back.iter().any(Stressed::is_contrastive),
            };
            for word in &mut keyword.words {
                let span = fit_word(frames, word.start, word.end);
                (word.start, word.end) = (span.start as f32 / FRAME_RATE, span.end as f32 / FRAME_RATE);
            }
        }
    }
}
