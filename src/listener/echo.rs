//! Recognises the unit's own reply, by its text, when the microphone picks it up: from a loudspeaker that the unit does
//! not control, or as residual echo.

use crate::home::Home;
use crate::spotting::Spotter;

/// Seconds for which a reply may still be heard: Home Assistant first has to turn it into speech.
const LIFETIME: f64 = 12.0;
/// The least likeness, by edit distance, of what was heard to what we said.
const ALIKE: f64 = 0.8;

/// A reply that may be spoken in the room.
pub struct Echo {
    /// The letters of the whole reply, and of each of its sentences.
    pieces: Vec<String>,
    /// The meanings of its key concepts.
    meanings: Vec<String>,
    /// The dialogue's time after which it can no longer be heard, in seconds.
    expires_at: f64,
}

fn meanings(home: &Home, spotter: &Spotter, text: &str) -> Vec<String> {
    let keywords = spotter.spot_text(text).keywords;
    let key_concepts = keywords.iter().filter(|keyword| keyword.is_key_concept(home));
    key_concepts.map(|keyword| keyword.meaning(home)).collect()
}

impl Echo {
    pub fn new(home: &Home, spotter: &Spotter, reply: &str, time: f64) -> Self {
        let sentences = reply.split_inclusive(['.', '?', '!', '。', '？', '！']);
        let pieces = [reply].into_iter().chain(sentences).map(|piece| home.language.fold(piece).concat());
        Self { pieces: pieces.collect(), meanings: meanings(home, spotter, reply), expires_at: time + LIFETIME }
    }

    /// Whether speech that began at `time` is spelt like the reply. `wake` is the phrase that it opened with.
    pub fn resembles(&self, home: &Home, wake: Option<&str>, heard: &str, time: f64) -> bool {
        let language = &home.language;
        let (wake, heard) = (language.fold(wake.unwrap_or_default()).concat(), language.fold(heard).concat());
        let said = format!("{wake}{}", heard.strip_prefix(&wake).unwrap_or(&heard));
        let is_alike = |piece: &str| strsim::normalized_levenshtein(piece, &said) >= ALIKE;
        time < self.expires_at
            && self.pieces.iter().any(|piece| piece.find(&wake).is_some_and(|at| is_alike(&piece[at..])))
    }

    /// Whether the reply has the very words of `heard`, in a row.
    pub fn holds(&self, home: &Home, heard: &str) -> bool {
        self.pieces[0].contains(&home.language.fold(heard).concat())
    }

    /// Whether the reply has every device, operation and value of `heard`. "Lamp off" is no echo of "Lamp on".
    pub fn covers(&self, home: &Home, spotter: &Spotter, heard: &str) -> bool {
        meanings(home, spotter, heard).iter().all(|meaning| self.meanings.contains(meaning))
    }
}
