//! What the networks are told about each syllable.

use crate::prosody::{FRAME_RATE, Frame, MAX_SYLLABLES, Span, Syllable, fit_word, mean_and_spread, quantiles};

/// The number of acoustic features of a syllable.
pub const SOUND: usize = 24;
/// The number of text features of a syllable.
pub const TEXT: usize = 18;

/// A syllable with fewer frames than this is merged with its neighbour.
const MIN_SYLLABLE_FRAMES: usize = 4;

/// Where the whole word's peak pitch, peak energy and duration are among the sound features.
#[cfg(feature = "train")]
pub const WORD_PEAKS_AND_LENGTH: [usize; 3] = [13, 15, 16];

/// A word, with what its text says about it.
#[derive(Debug, Clone, Copy, Default)]
pub struct Word {
    /// When it starts, in seconds from the first frame.
    pub start: f32,
    /// When it ends, in seconds from the first frame.
    pub end: f32,
    /// Where each syllable after its first starts, as a share of its length. Zeros fill the rest.
    pub syllables: [f32; 6],
    /// How many phones it has.
    pub phones: usize,
    /// Its Mandarin tone from 1 to 5, or 0.
    pub tone: usize,
    /// A hash of its folded text.
    pub hash: u32,
    /// Whether it is a function word, such as "the".
    pub is_grammar: bool,
}

impl Word {
    /// How many syllables it has.
    pub fn syllable_count(&self) -> usize {
        1 + self.syllables.iter().filter(|share| **share > 0.0).count()
    }
}

/// How often each word is prominent in read English, by hash, from -127 (never) to 127. Zero for a rare word.
#[derive(Clone)]
pub struct WordRates(pub Vec<i8>);

impl WordRates {
    fn of(&self, word: &Word) -> f32 {
        if word.hash == 0 { 0.0 } else { f32::from(self.0[word.hash as usize % self.0.len()]) / 127.0 }
    }
}

/// The syllables of one utterance, and their features, scaled to about -2 to 2.
#[derive(Clone)]
pub struct Features {
    pub syllables: Vec<Syllable>,
    /// `[syllables, SOUND]`
    pub sound: Vec<f32>,
    /// `[syllables, TEXT]`
    pub text: Vec<f32>,
    /// The frames of each word.
    spans: Vec<Span>,
}

impl Default for Features {
    fn default() -> Self {
        let [sound, text] = [SOUND, TEXT].map(|width| Vec::with_capacity(MAX_SYLLABLES * width));
        Self { syllables: Vec::with_capacity(MAX_SYLLABLES), sound, text, spans: Vec::with_capacity(MAX_SYLLABLES) }
    }
}

/// Pitch and energy of a stretch, against the utterance's own levels, so that neither voice nor gain matters.
#[derive(Clone, Copy)]
struct Levels {
    /// Mean, lowest and highest log F0, in semitones.
    pitch: [f32; 3],
    /// Mean, lowest and highest, in dB.
    energy: [f32; 3],
    /// The share of its frames that are voiced.
    voiced: f32,
}

impl Levels {
    fn of(frames: &[Frame], usual_pitch: f32, loud: f32) -> Self {
        // An octave error must not pass for stress.
        let pitches = frames
            .iter()
            .filter_map(|frame| frame.pitch)
            .map(|pitch| pitch - usual_pitch)
            .filter(|pitch| (-10.0..16.0).contains(pitch));
        let energies = frames.iter().map(|frame| (frame.energy - loud).max(-40.0));
        let summary = |values: &mut dyn Iterator<Item = f32>| {
            let (count, sum, low, high) = values.fold((0.0, 0.0, f32::MAX, f32::MIN), |(n, sum, low, high), v| {
                (n + 1.0, sum + v, v.min(low), v.max(high))
            });
            (if count > 0.0 { [sum / count, low, high] } else { [0.0; 3] }, count)
        };
        let (pitch, voiced) = summary(&mut { pitches });
        Self { pitch, energy: summary(&mut { energies }).0, voiced: voiced / frames.len().max(1) as f32 }
    }
}

impl Features {
    /// Replaces the syllables and their features with those of this utterance.
    pub fn extract(&mut self, frames: &[Frame], words: &[Word], rates: &WordRates) {
        self.find_syllables(frames, words);
        self.sound.clear();
        self.text.clear();
        let (spans, words) = (&self.spans, &words[..self.spans.len()]);
        let speech = || spans.iter().flat_map(|span| &frames[span.clone()]);
        let [low_pitch, usual_pitch, high_pitch] = quantiles(speech().filter_map(|frame| frame.pitch), [0.1, 0.5, 0.9]);
        let [loud] = quantiles(speech().map(|frame| frame.energy), [0.9]);
        let effort = |frames: &mut dyn Iterator<Item = &Frame>| {
            mean_and_spread(frames.filter(|frame| frame.pitch.is_some()).map(|frame| frame.effort)).0
        };
        let usual_effort = effort(&mut speech());
        let levels = |span: Span| Levels::of(&frames[span], usual_pitch, loud);
        let frames_per_phone =
            speech().count() as f32 / words.iter().map(|word| word.phones + 1).sum::<usize>().max(1) as f32;
        let frames_per_syllable = speech().count() as f32 / self.syllables.len().max(1) as f32;
        let (first, last) = (spans.first().map_or(0, |span| span.start), spans.last().map_or(0, |span| span.end));

        for syllable in &self.syllables {
            let (index, span) = (syllable.word, syllable.span.clone());
            let (word, whole) = (&words[index], spans[index].clone());
            let (own, of_word) = (levels(span.clone()), levels(whole.clone()));
            let half = span.start + span.len() / 2;
            let (early, late) = (levels(span.start..half), levels(half..span.end));
            // Half a second on either side of the word: stress lowers what follows it.
            let before = levels(whole.start.saturating_sub(50).max(first).min(whole.start)..whole.start);
            let after = levels(whole.end..(whole.end + 50).min(last).max(whole.end));
            let over = |other: Levels, high: fn(Levels) -> f32| {
                if other.voiced > 0.0 { high(of_word) - high(other) } else { 0.0 }
            };
            let pause = |gap: Option<usize>| (gap.unwrap_or(30) as f32 / 30.0).min(1.5);
            let sound: [f32; SOUND] = [
                // The syllable's pitch.
                own.pitch[0] / 3.0,
                own.pitch[1] / 3.0,
                own.pitch[2] / 3.0,
                (own.pitch[2] - own.pitch[1]) / 3.0 - 1.0,
                // The peak in semitones, in terms of this utterance's own range.
                own.pitch[2] / (0.5 * (high_pitch - low_pitch)).max(1.0),
                if early.voiced * late.voiced > 0.0 { (late.pitch[0] - early.pitch[0]) / 2.0 } else { 0.0 },
                // Its energy, duration and vocal effort.
                own.energy[0] / 6.0 + 1.5,
                own.energy[1] / 10.0 + 2.0,
                own.energy[2] / 4.0 + 0.5,
                2.0 * (span.len() as f32 / (0.2 * FRAME_RATE)).ln(),
                2.0 * (span.len() as f32 / frames_per_syllable).ln(),
                2.0 * (own.voiced * span.len() as f32 / frames_per_syllable + 0.2).ln(),
                if own.voiced > 0.0 { (effort(&mut frames[span].iter()) - usual_effort) / 6.0 } else { 0.0 },
                // The whole word's pitch, energy and duration.
                of_word.pitch[2] / 3.0,
                (of_word.pitch[2] - of_word.pitch[1]) / 4.0 - 1.0,
                of_word.energy[2] / 4.0,
                1.5 * (whole.len() as f32 / (0.3 * FRAME_RATE)).ln(),
                2.5 * (whole.len() as f32 / (frames_per_phone * (word.phones + 1) as f32)).ln(),
                // The word's peaks over those around it, and the pauses before and after it.
                over(before, |levels| levels.pitch[2]) / 4.0,
                over(after, |levels| levels.pitch[2]) / 4.0,
                over(before, |levels| levels.energy[2]) / 5.0,
                over(after, |levels| levels.energy[2]) / 5.0,
                pause(index.checked_sub(1).map(|before| whole.start.saturating_sub(spans[before].end))),
                pause(spans.get(index + 1).map(|next| next.start.saturating_sub(whole.end))),
            ];
            self.sound.extend(sound.map(|feature| feature.clamp(-4.0, 4.0)));

            self.text.extend(text_features(syllable, words, rates));
        }
    }

    /// Cuts each word's frames into syllables, until there are [`MAX_SYLLABLES`].
    fn find_syllables(&mut self, frames: &[Frame], words: &[Word]) {
        self.syllables.clear();
        self.spans.clear();
        if frames.is_empty() {
            return;
        }
        for (index, word) in words.iter().enumerate() {
            if self.syllables.len() + word.syllable_count() > MAX_SYLLABLES {
                break;
            }
            let (span, first) = (fit_word(frames, word.start, word.end), self.syllables.len());
            let cuts =
                word.syllables.map(|share| ((word.start + share * (word.end - word.start)) * FRAME_RATE) as usize);
            let mut start = span.start;
            for end in cuts.into_iter().filter(|cut| cut + MIN_SYLLABLE_FRAMES <= span.end).chain([span.end]) {
                if end >= start + MIN_SYLLABLE_FRAMES || end == span.end {
                    self.syllables.push(Syllable {
                        span: start..end,
                        word: index,
                        place: self.syllables.len() - first,
                    });
                    start = end;
                }
            }
            self.spans.push(span);
        }
    }
}

/// What the text says about a syllable, its word and that word's neighbours.
fn text_features(syllable: &Syllable, words: &[Word], rates: &WordRates) -> [f32; TEXT] {
    let (index, word) = (syllable.word, &words[syllable.word]);
    let flag = |is: bool| f32::from(u8::from(is));
    let neighbour = |at: Option<usize>| at.and_then(|at| words.get(at)).copied().unwrap_or_default();
    let (previous, next) = (neighbour(index.checked_sub(1)), neighbour(Some(index + 1)));
    [
        2.0 * rates.of(word),
        rates.of(&previous),
        rates.of(&next),
        flag(word.is_grammar),
        flag(previous.is_grammar),
        flag(next.is_grammar),
        word.phones.min(12) as f32 / 3.0 - 1.0,
        word.syllable_count().min(5) as f32 - 1.0,
        syllable.place.min(4) as f32 / 2.0,
        flag(syllable.place + 1 == word.syllable_count()),
        1.0 / (index + 1) as f32,
        1.0 / (words.len() - index) as f32,
        index as f32 / words.len() as f32,
        flag(word.tone == 1),
        flag(word.tone == 2),
        flag(word.tone == 3),
        flag(word.tone == 4),
        flag(word.tone == 5),
    ]
}
