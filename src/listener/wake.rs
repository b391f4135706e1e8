//! The wake phrase, as a score on a short window of sound.

use crate::audio::millis;
use crate::language::Language;
use crate::speech::store::ModelError;
use crate::speech::{Opening, Recogniser};
use crate::spotting::Grammar;

/// The sound that is scored at a time.
pub const WINDOW: usize = millis(1900);
/// How far the window moves on through running talk.
pub const HOP: usize = millis(500);

struct Phrase {
    grammar: Grammar,
    threshold: f32,
}

/// The phrases that address the unit.
pub struct WakePhrases(Vec<Phrase>);

impl WakePhrases {
    pub fn new(phrases: &[String], language: &Language, recogniser: &mut impl Recogniser) -> Result<Self, ModelError> {
        let mut all = Vec::new();
        for phrase in phrases {
            let grammar = Grammar::of_phrase(language, phrase);
            recogniser.listen(&[0.0; WINDOW]);
            let prior = recogniser.opening(&grammar, -60.0)?.map_or(-60.0, |opening| opening.score);
            let threshold = std::env::var("THR").ok().and_then(|t| t.parse().ok()).unwrap_or(-6.0);
            tracing::debug!(phrase, prior, threshold);
            all.push(Phrase { grammar, threshold });
        }
        Ok(Self(all))
    }

    /// The phrase that `window` begins with, if any.
    pub fn find(&self, window: &[f32], recogniser: &mut impl Recogniser) -> Result<Option<Opening>, ModelError> {
        recogniser.listen(window);
        for phrase in &self.0 {
            if std::env::var("SCORES").is_ok() {
                println!("{{\"score\": {}}}", recogniser.opening(&phrase.grammar, -30.0)?.map_or(-30.0, |o| o.score));
                continue;
            }
            if let Some(opening) = recogniser.opening(&phrase.grammar, phrase.threshold)? {
                return Ok(Some(opening));
            }
        }
        Ok(None)
    }
}
