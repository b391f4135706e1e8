//! Turns the corpus's clips into prosody frames and timed, labelled words.

use std::sync::Arc;

use super::TrainError;
use super::corpus::{Clip, Split};
use crate::audio::MAX_UTTERANCE;
use crate::home::Home;
use crate::listener::describe_words;
use crate::prominence::{Dialect, Word};
use crate::prosody::{Frame, Tracker};
use crate::recognition::{Method, Recogniser};
use crate::speech::acoustic::{AcousticModel, Size, Stream};

/// Focus, emphasis and contrast, where known.
pub type Labels = [Option<bool>; 3];

#[derive(Clone)]
pub struct Utterance {
    pub frames: Vec<Frame>,
    pub words: Vec<Word>,
    pub labels: Vec<Labels>,
    pub dialect: Dialect,
    pub is_command: bool,
    pub split: Split,
}

/// The words of a clip, timed as the listener would. `None` if the clip is neither a command nor labelled for
/// prominence, or if it is too long or cannot be aligned.
fn timed_words(clip: &Clip, recogniser: &Recogniser) -> Result<Option<Vec<Word>>, TrainError> {
    let samples = if clip.prominence.is_empty() && clip.want.is_none() { Vec::new() } else { clip.samples()? };
    if !(1..=MAX_UTTERANCE).contains(&samples.len()) {
        return Ok(None);
    }
    let (model, home) = (AcousticModel::shared(Size::Tiny), &recogniser.home);
    let scores = Stream::new(Arc::clone(&model), home.language.inventory()).hear(&samples, &mut model.workspace());
    let terms =
        clip.transcript().map_or_else(|| recogniser.search(&scores).swap_remove(0), |text| vec![text.to_owned()]);
    Ok(recogniser.align(&terms, &scores).map(|words| describe_words(home, &recogniser.spotter.segment(&words))))
}

pub fn load(clips: &[Clip]) -> Result<Vec<Utterance>, TrainError> {
    let recognisers = ["en", "zh"].map(|language| Recogniser::new(Arc::new(Home::example(language)), Method::OneBest));
    let (mut tracker, mut utterances) = (Tracker::default(), Vec::new());
    for clip in clips {
        let is_mandarin = clip.language() == "zh";
        let (dialect, words, labels): (_, Vec<Word>, Vec<Labels>) =
            match (&clip.syllables, timed_words(clip, &recognisers[usize::from(is_mandarin)])?) {
                // There are only ten German sentences, so their text is kept from the model.
                (Some(syllables), _) => {
                    let word = |(start, end, ..): &(f32, f32, String, f32)| Word {
                        start: *start,
                        end: *end,
                        phones: 2,
                        ..Word::default()
                    };
                    (
                        Dialect::German,
                        syllables.iter().map(word).collect(),
                        syllables.iter().map(|syllable| [None, Some(syllable.3 >= 1.5), None]).collect(),
                    )
                }
                (_, Some(words)) => {
                    let labels = match clip.want {
                        // Commands have no human labels, so every word but a function word is taken as a focus.
                        Some(_) => words.iter().map(|word| [Some(!word.is_grammar), None, Some(false)]).collect(),
                        None => clip
                            .prominence
                            .iter()
                            .map(|label| [label.map(|label| label >= 1), label.map(|label| label == 2), Some(false)])
                            .collect(),
                    };
                    (if is_mandarin { Dialect::Mandarin } else { Dialect::English }, words, labels)
                }
                _ => continue,
            };
        if !words.is_empty() && words.len() == labels.len() {
            let frames = tracker.track(&clip.samples()?).to_vec();
            utterances.push(Utterance {
                frames,
                words,
                labels,
                dialect,
                is_command: clip.want.is_some(),
                split: clip.split,
            });
        }
    }
    Ok(utterances)
}
