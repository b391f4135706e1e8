//! How often the unit hears a person over its own sound, and how often it obeys that sound.
//!
//! `cargo bench --bench barge_in -- FOLDER [LANGUAGE]` reads the recordings in `FOLDER/stop` and `FOLDER/wake`, and the impulse
//! response `FOLDER/room.flac`. `FOLDER/replies.txt` has a reply on each line, which the installed voice speaks.

#[path = "../tests/e2e/room.rs"]
mod room;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use room::{Own, Room, is_hushed, is_obeyed};
use sayso::audio::{AudioFile, RATE, read_all};
use sayso::feedback::{find_voice, synthesise};
use sayso::home::Home;
use sayso::listener::{Heard, Listener, Options, Player};
use sayso::recognition::SecondOpinion;
use sayso::speech::store::Model;
use sayso::speech::whisper::Whisper;

fn read(path: &Path) -> Vec<f32> {
    AudioFile::open(path).and_then(read_all).expect("a recording")
}

fn recordings(folder: &Path) -> Vec<Vec<f32>> {
    let mut paths: Vec<PathBuf> = folder.read_dir().expect("a folder").flatten().map(|file| file.path()).collect();
    paths.sort();
    paths.iter().map(|path| read(path)).collect()
}

fn main() {
    let mut arguments = std::env::args().skip(1).filter(|argument| !argument.starts_with("--"));
    let folder = PathBuf::from(arguments.next().expect("a folder of recordings"));
    let language = arguments.next().unwrap_or_else(|| "en".to_owned());
    let home = Arc::new(Home::example(&language));
    let load = |name: &String| {
        let model = Model::named(name, Path::new("")).expect("a known model").open().expect("`make model` fetches it");
        Whisper::load(model, &language, &[]).expect("a sound model")
    };
    let opinion = SecondOpinion::new(home.language.models.iter().map(load).collect(), Some(1)).expect("a thread");
    let options = Options { wake: vec![home.language.wake.clone()], ..Options::default() };
    let mut player = Player::new(Listener::new(options.recogniser(home), options), opinion);
    let mut room = Room { response: read(&folder.join("room.flac")), ..Room::made_up() };

    let texts = std::fs::read_to_string(folder.join("replies.txt")).expect("replies");
    let voice = find_voice(&language, "1").expect("a speech program");
    let spoken: Vec<_> = texts.lines().map(|text| synthesise(&voice, text, || false).expect("speech")).collect();
    let replies: Vec<Own> = texts.lines().zip(&spoken).map(|(text, sound)| Own::Reply(text, sound)).collect();
    let is_long = |own: &&Own| matches!(own, Own::Reply(_, sound) if sound.len() > 7 * RATE);
    let long: Vec<&Own> = replies.iter().filter(is_long).collect();

    let is_called: fn(&[Heard]) -> bool = |heard| heard.iter().any(|one| matches!(one, Heard::Called));
    for (said, test) in [("stop", is_hushed as fn(&[Heard]) -> bool), ("wake", is_called)] {
        let voices = recordings(&folder.join(said));
        for (name, sounds) in [("an alarm", &[&Own::Alarm][..]), ("a reply", &long)] {
            let trials = voices.iter().zip(sounds.iter().cycle());
            let heard = trials.filter(|(voice, own)| test(&room.hear(&mut player, own, voice))).count();
            println!("{said} over {name}: heard {heard} of {} times", voices.len());
        }
    }
    let own = replies.iter().chain([&Own::Alarm]).cycle().take(5 * (replies.len() + 1));
    let obeyed: Vec<bool> = own.map(|own| room.hear(&mut player, own, &[]).iter().any(is_obeyed)).collect();
    println!("its own sound: obeyed {} of {} times", obeyed.iter().filter(|is| **is).count(), obeyed.len());
}
