//! Checks the speech model, and times it on this board.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Finding;
use crate::eval::Stopwatch;
use crate::home::{Home, States};
use crate::listener::{Listener, Options};
use crate::recordings;
use crate::speech::Recogniser;
use crate::speech::store::ModelError;
use crate::speech::whisper::kernel_name;

/// A command that takes longer would often be dropped as late.
const TOO_SLOW: Duration = Duration::from_secs(3);

/// Hears the built-in recordings with the recognisers that `load` gives.
pub fn examine<R: Recogniser>(load: impl FnOnce(&Home) -> Result<Vec<R>, ModelError>) -> Vec<Finding> {
    let (home, stopwatch) = (Arc::new(Home::example("en")), Stopwatch::default());
    let recognisers = match load(&home) {
        Ok(recognisers) => stopwatch.wrap(recognisers),
        Err(fault) => return vec![Finding::fault("model", fault, "Then run `sayso doctor` again.")],
    };
    let options = Options { wake: vec![home.language.wake.clone()], ..Options::default() };
    let (room, mut listener) = (home.find_room(recordings::ROOM), Listener::new(home, recognisers, options));
    let sounds: Vec<_> = recordings::commands().collect();
    stopwatch.take();
    let began = Instant::now();
    let woke = |sound: &&Vec<f32>| {
        listener.hear_samples(sound, room, &States::default()).iter().any(|report| !report.words.is_empty())
    };
    let (heard, count) = (sounds.iter().filter(woke).count(), sounds.len());
    let observed = format!("{heard} of {count} built-in recordings heard, with the kernel {}", kernel_name());
    let times = format!("{}", stopwatch.take().shares(began.elapsed(), count));
    vec![
        match 2 * heard > count {
            true => Finding::fine("model", observed),
            false => Finding::fault("model", observed, "Use one of Whisper's own sizes for `model`."),
        },
        match began.elapsed() < TOO_SLOW * count as u32 {
            true => Finding::fine("speed", times),
            false => {
                Finding::fault("speed", times, "Set `model = \"tiny\"` and `threads = 3`, and check the power supply.")
            }
        },
    ]
}
