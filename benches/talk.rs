//! What constant talk in the room costs: `make bench`, or `cargo bench --bench talk -- RECORDING...` for your own.

use std::sync::Arc;
use std::time::Instant;

use sayso::audio::{AudioFile, read_all, seconds};
use sayso::eval::Stopwatch;
use sayso::home::{Home, States};
use sayso::listener::{Listener, Options, Vigilance};
use sayso::speech::store::Model;
use sayso::speech::whisper::Whisper;

fn main() {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().expect("the first pool");
    let files = std::env::args().skip(1).filter(|argument| !argument.starts_with("--"));
    let mut talk: Vec<f32> =
        files.flat_map(|file| AudioFile::open(file.as_ref()).and_then(read_all).expect("a recording")).collect();
    if talk.is_empty() {
        talk = sayso::recordings::talk().repeat(20);
    }
    let (home, length) = (Arc::new(Home::example("en")), seconds(talk.len() as u64));
    for (name, sizes, vigilance) in
        [("default", &["tiny", "base"][..], Vigilance::Thorough), ("small board", &["tiny"], Vigilance::Light)]
    {
        let load = |size: &&str| Whisper::load(Model::named(size, "".as_ref())?.open()?, "en", &home.lexicon.words());
        let stopwatch = Stopwatch::default();
        let recognisers = stopwatch.wrap(sizes.iter().map(load).collect::<Result<_, _>>().expect("the models"));
        let options = Options { wake: vec![home.language.wake.clone()], vigilance, ..Options::default() };
        let mut listener = Listener::new(home.clone(), recognisers, options);
        let (_, began) = (stopwatch.take(), Instant::now());
        let wakes = listener.hear_samples(&talk, None, &States::default()).iter().filter(|report| report.woke).count();
        println!(
            "{name}: {:.1}% of a core and {:.2} G multiply-adds a second, over {length:.0} s of talk with {wakes} wakes",
            100.0 * began.elapsed().as_secs_f64() / length,
            stopwatch.take().multiply_adds as f64 / 1e9 / length
        );
    }
}
