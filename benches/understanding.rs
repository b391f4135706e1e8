//! Time for one sentence, typed and spoken, in a home of 50 devices and in one of 2,000: `make bench`.

use std::hint::black_box;
use std::sync::Arc;
use std::time::Instant;

use sayso::decide::Outcome;
use sayso::home::{Home, States};
use sayso::listener::{Listener, Options, Player, TypedDialogue};
use sayso::recognition::SecondOpinion;
use sayso::speech::store::Model;
use sayso::speech::whisper::Whisper;

/// Kind, English name and Mandarin name of each device of a room. The last has the room's number in its name.
const DEVICES: [(&str, &str, &str); 10] = [
    ("light", "ceiling light", "吸顶灯"),
    ("light", "reading lamp", "台灯"),
    ("light", "wall light", "壁灯"),
    ("fan", "tower fan", "落地扇"),
    ("cover", "curtains", "窗帘"),
    ("climate", "thermostat", "空调"),
    ("media", "radio", "收音机"),
    ("switch", "heater", "暖风机"),
    ("lock", "cabinet lock", "柜子锁"),
    ("light", "spot # lamp", "#号射灯"),
];

const ENGLISH: [(&str, Outcome); 8] = [
    ("could you turn on the ceiling light please", Outcome::Act),
    ("set the reading lamp in suite three to thirty five percent", Outcome::Act),
    ("turn off all the lights except the wall light in suite two", Outcome::Act),
    ("close the curtains and make it two degrees warmer", Outcome::Act),
    ("turn on the sealing light, no, spot four lamp", Outcome::Act),
    ("brightness 40", Outcome::Act),
    ("are any lights on?", Outcome::Answer),
    ("turn on the jacuzzi bubbles", Outcome::Ignore),
];

const MANDARIN: [(&str, Outcome); 8] = [
    ("帮我把吸顶灯打开", Outcome::Act),
    ("三号房的台灯调到百分之三十五", Outcome::Act),
    ("除了二号房的壁灯，所有的灯都关掉", Outcome::Act),
    ("拉上窗帘，然后把温度调高两度", Outcome::Act),
    ("打开西顶灯，不对，四号射灯", Outcome::Act),
    ("亮度四十", Outcome::Act),
    ("哪些灯还亮着？", Outcome::Answer),
    ("打开按摩浴缸", Outcome::Ignore),
];

fn home(language: &str, devices: usize) -> Arc<Home> {
    let mut text = format!("language = '{language}'\n");
    for room in 1..=devices / DEVICES.len() {
        text += &format!("[rooms.suite_{room}]\nnames = ['{room}号房']\n");
        for (index, (kind, english, mandarin)) in DEVICES.iter().enumerate() {
            let name = if language == "en" { english } else { mandarin }.replace('#', &room.to_string());
            text += &format!("[devices.d{room}_{index}]\nkind = '{kind}'\nroom = 'suite_{room}'\nnames = ['{name}']\n");
        }
    }
    Arc::new(Home::parse("generated".as_ref(), &text).expect("the generated home is valid"))
}

/// The mean over the sentences, and the slowest sentence's mean, in milliseconds.
fn measure(home: &Arc<Home>, sentences: &[(&str, Outcome)]) -> (f64, f64) {
    const ROUNDS: u32 = 100;
    let (mut reader, states) = (TypedDialogue::new(Arc::clone(home)), States::default());
    let mut time = |(sentence, want): &(&str, Outcome)| {
        let began = Instant::now();
        for _ in 0..ROUNDS {
            reader.reset();
            assert_eq!(
                reader.read(black_box(sentence), home.find_room("suite_1"), &states).outcome,
                *want,
                "{sentence}"
            );
        }
        (began.elapsed() / ROUNDS).as_secs_f64() * 1000.0
    };
    let times: Vec<f64> = sentences.iter().map(&mut time).collect();
    (times.iter().sum::<f64>() / times.len() as f64, times.into_iter().fold(0.0, f64::max))
}

/// The mean milliseconds for those built-in recordings that suit the generated home.
fn measure_spoken(home: &Arc<Home>) -> f64 {
    const ROUNDS: usize = 5;
    let load = |size: &String| Whisper::load(Model::named(size, "".as_ref())?.open()?, "en", &[]);
    let whispers = home.language.models.iter().map(load).collect::<Result<_, _>>().expect("the models");
    let options = Options { wake: vec![home.language.wake.clone()], ..Options::default() };
    let listener = Listener::new(options.recogniser(Arc::clone(home)), options);
    let mut player = Player::new(listener, SecondOpinion::new(whispers, Some(1)).expect("a thread"));
    let sounds: Vec<_> = sayso::audio::recordings::commands().take(2).collect();
    let began = Instant::now();
    for sound in sounds.iter().cycle().take(ROUNDS * sounds.len()) {
        assert_eq!(player.hear_samples(sound, home.find_room("suite_1"), &Arc::default())[0].outcome, Outcome::Act);
    }
    began.elapsed().as_secs_f64() * 1000.0 / (ROUNDS * sounds.len()) as f64
}

fn main() {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().expect("the first pool");
    let [small, large] = [50, 2000].map(|devices| measure_spoken(&home("en", devices)));
    println!("spoken: 50 devices {small:.1} ms, 2,000 devices {large:.1} ms, ratio {:.2}", large / small);
    for (language, sentences) in [("en", ENGLISH), ("zh", MANDARIN)] {
        let [small, large] = [50, 2000].map(|devices| measure(&home(language, devices), &sentences));
        println!(
            "{language}: 50 devices {:.3} ms (slowest sentence {:.3}), 2,000 devices {:.3} ms (slowest {:.3}), ratio {:.1}",
            small.0,
            small.1,
            large.0,
            large.1,
            large.0 / small.0
        );
    }
}
