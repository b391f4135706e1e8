//! Word times, from where the decoder looked while it wrote each token.

use super::search::Path;
use super::vocabulary::Vocabulary;
use crate::speech::store::Shape;
use crate::speech::{Hypothesis, Word};

/// Seconds in one encoder frame.
const FRAME: f32 = 0.02;

/// Frames by which a model's attention trails the sound: the median against wav2vec 2.0, on 400 words of read English.
/// Other sizes have not been measured.
pub fn lag(shape: &Shape) -> isize {
    match (shape.width, shape.prompts.len() > 1) {
        (384, true) => 3,
        (512, true) => -2,
        _ => 0,
    }
}

/// The frame at which each row starts, on the monotonic path that gathers the most attention.
/// Each row holds one token's attention over all frames.
pub fn align(gaze: &[&[f32]]) -> Vec<usize> {
    let frames = gaze.first().map_or(0, |row| row.len());
    // A frame's attention is shared out among the tokens, so that frames which draw every token decide nothing.
    let totals: Vec<f32> = (0..frames).map(|frame| gaze.iter().map(|row| row[frame]).sum::<f32>() + 1e-4).collect();
    let mut best = vec![f32::MIN; gaze.len()];
    let mut entered = vec![false; gaze.len() * frames];
    for frame in 0..frames {
        for row in (0..gaze.len().min(frame + 1)).rev() {
            let stay = if frame == 0 { 0.0 } else { best[row] };
            let enter = row.checked_sub(1).map_or(f32::MIN, |before| best[before]);
            entered[row * frames + frame] = enter > stay;
            best[row] = stay.max(enter) + gaze[row][frame] / totals[frame];
        }
    }
    let mut starts = vec![0; gaze.len()];
    let mut row = gaze.len().saturating_sub(1);
    for frame in (0..frames).rev() {
        if entered[row * frames + frame] {
            starts[row] = frame;
            row -= 1;
        }
    }
    starts
}

/// Groups the tokens of `path` into words. `starts` has the first frame of each step, and `frames` ends the last.
pub fn into_words(path: &Path, starts: &[usize], frames: usize, vocabulary: &Vocabulary) -> Hypothesis {
    let mut hypothesis = Hypothesis { score: path.score, ..Hypothesis::default() };
    let mut pending = Vec::new();
    let mut piece = Word::default();
    for (index, step) in path.steps.iter().enumerate() {
        if step.token == vocabulary.end() {
            hypothesis.end_score = step.score;
            break;
        }
        if pending.is_empty() {
            piece = Word { start: starts[index] as f32 * FRAME, ..Word::default() };
        }
        pending.extend_from_slice(vocabulary.bytes(step.token));
        piece.score += step.score;
        piece.end = starts.get(index + 1).map_or(frames, |next| *next) as f32 * FRAME;
        // A token can stop in the middle of a character.
        if std::str::from_utf8(&pending).is_err_and(|error| error.error_len().is_none()) {
            continue;
        }
        piece.text = String::from_utf8_lossy(&std::mem::take(&mut pending)).into_owned();
        append(&mut hypothesis.words, std::mem::take(&mut piece));
    }
    hypothesis
}

fn append(words: &mut Vec<Word>, piece: Word) {
    // Han, kana and hangul start here.
    let unspaced = |c: char| c >= '\u{2E80}' && c.is_alphabetic();
    let spoken = piece.text.chars().any(|c| c.is_alphanumeric() || c == '%');
    let begins = piece.text.starts_with(|c: char| c.is_whitespace() || unspaced(c));
    match words.last_mut() {
        Some(word) if !spoken || !(begins || word.text.ends_with(|c: char| unspaced(c) || c > '\u{3000}')) => {
            word.text += &piece.text;
            word.score += piece.score;
            if spoken {
                word.end = piece.end;
            }
        }
        _ => words.push(piece),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_start_where_their_attention_does_despite_a_stray_glance() {
        let first = [0.5, 0.4, 0.0, 0.0, 0.0, 0.1];
        let second = [0.0, 0.1, 0.5, 0.4, 0.0, 0.0];
        let third = [0.2, 0.0, 0.0, 0.0, 0.4, 0.4];
        assert_eq!(align(&[&first, &second, &third]), [0, 2, 4]);
    }
}
