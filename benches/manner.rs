//! Time for prosody, prominence and affect on 4 s of speech: `make bench`.

use std::hint::black_box;
use std::time::Instant;

use sayso::affect::{AffectModel, CalmVoice, Timbre};
use sayso::audio::{AudioFile, RATE, read_all};
use sayso::prominence::{Prominence, Word};
use sayso::prosody::Tracker;

fn milliseconds(mut work: impl FnMut()) -> f64 {
    const ROUNDS: u32 = 200;
    let began = Instant::now();
    (0..ROUNDS).for_each(|_| work());
    (began.elapsed() / ROUNDS).as_secs_f64() * 1000.0
}

fn main() {
    let talk = AudioFile::from_bytes("talk", include_bytes!("../assets/talk.ogg"))
        .and_then(read_all)
        .expect("the recording is valid");
    let sound: Vec<f32> = talk.into_iter().cycle().take(4 * RATE).collect();
    let word = |at: u8| Word {
        start: f32::from(at) / 3.0,
        end: f32::from(at + 1) / 3.0,
        syllables: [0.5, 0.0, 0.0, 0.0, 0.0, 0.0],
        phones: 5,
        hash: 1,
        ..Word::default()
    };
    let words: Vec<Word> = (0..12).map(word).collect();
    let (mut tracker, mut prominence, affect) = (Tracker::default(), Prominence::default(), AffectModel::default());
    let (timbre, mut calm) = (Timbre::of([&[1.0; 384]].into_iter()), CalmVoice::default());
    let times = [
        milliseconds(|| _ = black_box(tracker.track(black_box(&sound)))),
        milliseconds(|| _ = black_box(prominence.judge(tracker.frames(), &words, None))),
        milliseconds(|| _ = black_box(affect.grade(tracker.frames(), &timbre, &[], &mut calm))),
    ];
    println!(
        "4 s, 24 syllables: prosody {:.2} ms, prominence {:.2} ms, affect {:.2} ms, together {:.2} ms",
        times[0],
        times[1],
        times[2],
        times.iter().sum::<f64>()
    );
}
