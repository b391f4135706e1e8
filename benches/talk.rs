//! What constant talk in the room costs: `make bench`, or `cargo bench --bench talk -- RECORDING...` for your own.

use std::sync::Arc;
use std::time::Instant;

use sayso::audio::{AudioFile, read_all, seconds};
use sayso::home::Home;
use sayso::listener::{Listener, Options, Player, Vigilance};
use sayso::recognition::SecondOpinion;

fn main() {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().expect("the first pool");
    let files = std::env::args().skip(1).filter(|argument| !argument.starts_with("--"));
    let mut talk: Vec<f32> =
        files.flat_map(|file| AudioFile::open(file.as_ref()).and_then(read_all).expect("a recording")).collect();
    if talk.is_empty() {
        talk = sayso::audio::recordings::talk().repeat(20);
    }
    let (home, length) = (Arc::new(Home::example("en")), seconds(talk.len() as u64));
    for (name, vigilance) in [("default", Vigilance::Thorough), ("small board", Vigilance::Light)] {
        let options = Options { wake: vec![home.language.wake.clone()], vigilance, ..Options::default() };
        let listener = Listener::new(options.recogniser(home.clone()), options);
        let mut player = Player::new(listener, SecondOpinion::new(Vec::new(), Some(1)).expect("a thread"));
        let began = Instant::now();
        let wakes = player.hear_samples(&talk, None, &Arc::default()).iter().filter(|report| report.woke).count();
        println!(
            "{name}: {:.2}% of a core and {:.2} G multiply-adds a second, over {length:.0} s of talk with {wakes} wakes",
            100.0 * began.elapsed().as_secs_f64() / length,
            player.multiply_adds() as f64 / 1e9 / length
        );
    }
}
