//! Checks the speech models, and times them on this board.

use std::sync::Arc;
use std::time::Duration;

use super::Finding;
use crate::audio::recordings;
use crate::home::Home;
use crate::listener::{Listener, Options, Player, Vigilance};
use crate::recognition::SecondOpinion;
use crate::speech::whisper::Whisper;
use crate::speech::{ModelError, kernel_name};

/// A command that takes longer would often be dropped as late.
const TOO_SLOW: Duration = Duration::from_secs(3);

/// Hears the built-in recordings, with second opinions from the models that `load` gives.
pub fn examine(
    load: impl FnOnce(&Home) -> Result<Vec<Whisper>, ModelError>,
    threads: Option<usize>,
    vigilance: Vigilance,
) -> Vec<Finding> {
    let home = Arc::new(Home::example("en"));
    let loaded = load(&home).map_err(|fault| fault.to_string());
    let opinion =
        match loaded.and_then(|whispers| SecondOpinion::new(whispers, threads).map_err(|fault| fault.to_string())) {
            Ok(opinion) => opinion,
            Err(fault) => return vec![Finding::fault("model", fault, "Then run `sayso doctor` again.")],
        };
    let options = Options { wake: vec![home.language.wake.clone()], vigilance, ..Options::default() };
    let room = home.find_room(recordings::ROOM);
    let mut player = Player::new(Listener::new(options.recogniser(home), options), opinion);
    let is_heard = |sound: &Vec<f32>| {
        player.hear_samples(sound, room, &Arc::default()).iter().any(|report| !report.words.is_empty())
    };
    let (heard, count) = (recordings::commands().filter(is_heard).count(), recordings::commands().len());
    let observed = format!("{heard} of {count} built-in recordings heard, with the kernel {}", kernel_name());
    let times = player.take_times();
    let model = if 2 * heard > count {
        Finding::fine("model", observed)
    } else {
        Finding::fault("model", observed, "Use one of Whisper's own sizes for `model`.")
    };
    let speed = if times.total < TOO_SLOW * count as u32 {
        Finding::fine("speed", times)
    } else {
        Finding::fault("speed", times, "Use the small-board profile, and check the power supply.")
    };
    vec![model, speed]
}
