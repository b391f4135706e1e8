//! The wake phrase, as a score on a short window of sound.

use crate::audio::millis;
use crate::language::Language;
use crate::speech::Recogniser;
use crate::spotting::Grammar;

/// The sound that is scored at a time.
pub const WINDOW: usize = millis(1900);
/// How far the window moves on through running talk.
pub const HOP: usize = millis(500);
/// Below this log-probability a phrase's spelling is not even looked for.
pub const FLOOR: f32 = -60.0;

struct Phrase {
    grammar: Grammar,
    threshold: f32,
}

/// The phrases that address the unit.
pub struct WakePhrases(Vec<Phrase>);

impl WakePhrases {
    pub fn new(phrases: &[String], language: &Language, recogniser: &mut impl Recogniser) -> Self {
        let mut all = Vec::new();
        for phrase in phrases {
            let grammar = Grammar::of_phrase(language, phrase);
            recogniser.listen(&[0.0; WINDOW]);
            let prior = recogniser.opening(&grammar, FLOOR).map_or(FLOOR, |opening| opening.score);
            let threshold = std::env::var("THR").ok().and_then(|t| t.parse().ok()).unwrap_or(-6.0);
            tracing::debug!(phrase, prior, threshold);
            all.push(Phrase { grammar, threshold });
        }
        Self(all)
    }

    /// The index of the phrase that `window` begins with, if any.
    pub fn find(&self, window: &[f32], recogniser: &mut impl Recogniser) -> Option<usize> {
        recogniser.listen(window);
        if std::env::var("SCORES").is_ok() {
            println!(
                "{{\"scores\": {:?}}}",
                self.0
                    .iter()
                    .map(|p| recogniser.opening(&p.grammar, -40.0).map_or(-40.0, |o| o.score))
                    .collect::<Vec<_>>()
            );
            return None;
        }
        self.0.iter().position(|phrase| recogniser.opening(&phrase.grammar, phrase.threshold).is_some())
    }

    pub fn grammar(&self, index: usize) -> &Grammar {
        &self.0[index].grammar
    }
}
