//! The times of words and syllables, from a forced alignment.

use crate::audio::RATE;
use crate::language::{Dictionary, Language};
use crate::speech::acoustic::Inventory;
use crate::speech::search::{Alignment, Chain, Placed};
use crate::speech::{STEP, Word};

const STEP_SECONDS: f32 = STEP as f32 / RATE as f32;
/// Seconds by which the model marks a unit after its start.
const LAG: f32 = 0.04;
/// Seconds from one unit to the next that are a pause.
const PAUSE: f32 = 0.4;
/// Seconds for which the last unit before a pause is taken to last.
const LAST_UNIT: f32 = 0.16;

/// A hypothesis, cut into the words that are pronounced one at a time.
#[derive(Clone)]
pub struct Script {
    /// For each word, its text (a piece for each character in Mandarin), and whether it is the last of its term.
    words: Vec<(Vec<String>, bool)>,
}

impl Script {
    /// The script of some terms, and its CTC states.
    pub fn new(language: &Language, dictionary: &mut Dictionary, terms: &[String]) -> (Self, Chain) {
        let (mut words, mut ways) = (Vec::new(), Vec::new());
        let is_mandarin = language.inventory() == Inventory::Mandarin;
        for term in terms {
            let units = language.units(term);
            let starts: Vec<usize> = units.iter().map(|unit| unit.source.start).chain([term.len()]).collect();
            let mut texts =
                starts.windows(2).map(|ends| format!("{}{}", language.space, term[ends[0]..ends[1]].trim_end()));
            for word in units.chunk_by(|a, b| is_mandarin && !a.text.is_ascii() && !b.text.is_ascii()) {
                ways.push(dictionary.phrase(&word.iter().map(|unit| unit.text.clone()).collect::<Vec<_>>()));
                words.push((texts.by_ref().take(word.len()).collect(), false));
            }
            if let Some((_, ends_term)) = words.last_mut() {
                *ends_term = true;
            }
        }
        (Self { words }, Chain::new(&ways))
    }

    /// Its words with their times. A pause between two terms is written as a comma.
    pub fn timed(&self, language: &Language, alignment: &Alignment) -> Vec<Word> {
        let placed = &alignment.units;
        let start = |at: usize| (placed[at].step as f32 * STEP_SECONDS - LAG).max(0.0);
        let gap = |at: usize| if at + 1 < placed.len() { start(at + 1) - start(at) } else { f32::MAX };
        let end = |at: usize| start(at) + if gap(at) < PAUSE { gap(at) } else { LAST_UNIT };
        let (mut timed, mut first) = (Vec::<Word>::new(), 0);
        for (index, (texts, ends_term)) in self.words.iter().enumerate() {
            let count = placed[first..].iter().take_while(|one| one.word == index).count();
            let own = first..first + count;
            first = own.end;
            let Some(last) = own.clone().last() else {
                // A word that is not said, such as a symbol, takes no time.
                let at = timed.last().map_or(0.0, |word| word.end);
                timed.extend(texts.iter().map(|text| Word {
                    text: text.clone(),
                    start: at,
                    end: at,
                    syllables: vec![],
                }));
                continue;
            };
            let cuts: Vec<f32> =
                syllable_starts(language, &placed[own.clone()]).map(|at| start(own.start + at)).collect();
            if let [text] = &texts[..] {
                timed.push(Word { text: text.clone(), start: start(own.start), end: end(last), syllables: cuts });
            } else {
                // Each Han character gets one syllable.
                let bound = |at: usize| {
                    at.checked_sub(1).map_or(start(own.start), |at| cuts.get(at).copied().unwrap_or(end(last)))
                };
                let character = |(at, text): (usize, &String)| Word {
                    text: text.clone(),
                    start: bound(at),
                    end: bound(at + 1),
                    syllables: vec![],
                };
                timed.extend(texts.iter().enumerate().map(character));
            }
            if let Some(word) = timed.last_mut().filter(|word| word.text.ends_with(char::is_alphanumeric))
                && *ends_term
                && (PAUSE..f32::MAX).contains(&gap(last))
            {
                word.text.push(if language.space.is_empty() { '，' } else { ',' });
            }
        }
        timed
    }
}

/// Where each syllable of a word after its first starts: after a tone, or at the last consonant before a vowel.
fn syllable_starts(language: &Language, word: &[Placed]) -> impl Iterator<Item = usize> {
    let nuclei: Vec<usize> = (0..word.len()).filter(|at| language.is_nucleus(word[*at].unit)).collect();
    let is_mandarin = language.inventory() == Inventory::Mandarin;
    (1..nuclei.len()).map(move |at| (nuclei[at - 1] + 1).max(if is_mandarin { 0 } else { nuclei[at] - 1 }))
}
