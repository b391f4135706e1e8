//! The work that is left once the speaker has stopped: `make bench`, or
//! `cargo bench --bench last_word -- HOME RECORDING...` for commands of your own, with no wake phrase.

use std::sync::Arc;
use std::time::Instant;

use sayso::audio::{AudioFile, RATE, read_all};
use sayso::home::Home;
use sayso::listener::{Heard, Listener, Options, Player};
use sayso::recognition::SecondOpinion;
use sayso::speech::store::Model;
use sayso::speech::whisper::Whisper;

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn main() {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().expect("the first pool");
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with("--")).collect();
    let read = |file: &String| AudioFile::open(file.as_ref()).and_then(read_all).expect("a recording");
    let (home, wake, sounds): (_, _, Vec<_>) = match arguments.split_first() {
        Some((home, files)) => (Home::load(home.as_ref()).expect("a home"), vec![], files.iter().map(read).collect()),
        None => (Home::example("en"), vec!["computer".to_owned()], sayso::audio::recordings::commands().collect()),
    };
    let load = |size: &String| Whisper::load(Model::named(size, "".as_ref())?.open()?, &home.language.code, &[]);
    let whispers = home.language.models.iter().map(load).collect::<Result<_, _>>().expect("the models");
    let (room, options) = (home.find_room(sayso::audio::recordings::ROOM), Options { wake, ..Options::default() });
    let listener = Listener::new(options.recogniser(Arc::new(home)), options);
    let mut player = Player::new(listener, SecondOpinion::new(whispers, Some(1)).expect("a thread"));

    let (states, mut work, mut times, mut waits) = (Arc::default(), Vec::new(), Vec::new(), Vec::new());
    for mut sound in sounds {
        sound.resize(sound.len() + 2 * RATE, 0.0);
        // A first hearing finds the end of the last word.
        let Some(end) = player
            .hear_samples(&sound, room, &states)
            .iter()
            .flat_map(|one| &one.words)
            .map(|word| word.end)
            .next_back()
        else {
            continue;
        };
        let (speech, rest) = sound.split_at((end * RATE as f64) as usize);
        player.listener.reset(room);
        player.push(speech, &states);
        let (before, began) = (player.multiply_adds(), Instant::now());
        let has_result = |heard: Vec<Heard>| heard.iter().any(|heard| matches!(heard, Heard::Addressed { .. }));
        waits.extend(
            rest.chunks(RATE / 100)
                .position(|piece| has_result(player.push(piece, &states)))
                .map(|at| 10.0 * (at + 1) as f64),
        );
        work.push((player.multiply_adds() - before) as f64 / 1e9);
        times.push(began.elapsed().as_secs_f64() * 1000.0);
    }
    println!(
        "after the last word, the median of {} commands: {:.2} G multiply-adds, {:.1} ms of CPU, {:.0} ms of pause",
        work.len(),
        median(work),
        median(times),
        median(waits)
    );
}
