//! Feeds `sayso run` a day of mixed sound as fast as it takes it: `make soak`, or `cargo bench --bench soak -- HOURS`.
//!
//! Every five minutes hold a command, a quarter of a minute each of talk and of clatter, and a quiet room. It fails if
//! a command is lost or comes twice, or if memory grows. It needs `mosquitto` and `mosquitto_sub`.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use sayso::audio::RATE;
use sayso::audio::recordings;

const ROUND: usize = 300 * RATE;
const ROUNDS_AN_HOUR: usize = 12;
/// The devices that each of the first recordings commands.
const COMMANDED: [&[&str]; 3] = [&["reading_lamp"], &["kitchen_ceiling"], &["bedroom_blind", "tv"]];
/// What memory may gain after the first hours, in which every buffer comes to be used.
const SLACK_MB: f64 = 5.0;

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

fn start(command: &mut Command) -> Running {
    let path = format!("{}:/usr/sbin", std::env::var("PATH").unwrap_or_default());
    Running(command.env("PATH", path).stderr(Stdio::null()).spawn().expect("the program is installed"))
}

fn megabytes(process: &Child) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", process.id())).expect("the unit is running");
    let resident =
        status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.trim().strip_suffix(" kB")?.parse::<f64>().ok());
    resident.expect("Linux reports it") / 1024.0
}

/// Five minutes, as raw samples.
fn round(command: &[f32], talk: &[f32], dice: &mut fastrand::Rng) -> Vec<u8> {
    let mut sound: Vec<f32> = (0..ROUND).map(|_| 0.003 * (dice.f32() - 0.5)).collect();
    let mut add = |at: usize, gain: f32, samples: &mut dyn Iterator<Item = f32>| {
        sound[at..].iter_mut().zip(samples).for_each(|(sum, sample)| *sum += gain * sample)
    };
    add(dice.usize(RATE..20 * RATE), 0.2 + dice.f32(), &mut talk.iter().copied().cycle().take(15 * RATE));
    add(dice.usize(60 * RATE..90 * RATE), 0.2 + dice.f32(), &mut command.iter().copied());
    for _ in 0..20 {
        let pitch = 0.3 + dice.f32();
        let mut ringing = (0..RATE / 4).map(|at| (pitch * at as f32).sin() * (-(at as f32) / 700.0).exp());
        add(dice.usize(150 * RATE..165 * RATE), 0.5 * dice.f32(), &mut ringing);
    }
    sound.iter().flat_map(|sample| ((sample * 32767.0) as i16).to_le_bytes()).collect()
}

fn main() {
    let hours: usize = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(24);
    let port =
        TcpListener::bind("127.0.0.1:0").and_then(|free| free.local_addr()).expect("a free port").port().to_string();
    // With no configuration it listens on loopback only.
    let _broker = start(Command::new("mosquitto").args(["-p", &port]));
    while TcpStream::connect(format!("127.0.0.1:{port}")).is_err() {
        std::thread::sleep(Duration::from_millis(20));
    }
    let topics = ["-t", "sayso/soak/command", "-t", "sayso/soak/status"];
    let mut subscriber =
        start(Command::new("mosquitto_sub").args(["-h", "127.0.0.1", "-p", &port]).args(topics).stdout(Stdio::piped()));
    let lines = BufReader::new(subscriber.0.stdout.take().expect("piped")).lines().map_while(Result::ok);
    let device =
        |line: String| Some(serde_json::from_str::<serde_json::Value>(&line).ok()?["device"].as_str()?.to_owned());
    let received =
        std::thread::spawn(move || lines.take_while(|line| line != "offline").filter_map(device).collect::<Vec<_>>());

    let mut settings = tempfile::NamedTempFile::new().expect("a file");
    let home = concat!(env!("CARGO_MANIFEST_DIR"), "/keywords/examples/home-en.toml");
    let text =
        format!("unit = 'soak'\nroom = 'kitchen'\nhome = '{home}'\naudio = {{ input = 'stdin', output = 'none' }}");
    write!(settings, "{text}\nmqtt.url = 'mqtt://127.0.0.1:{port}'").expect("the settings");
    let mut unit = start(
        Command::new(env!("CARGO_BIN_EXE_sayso")).args(["run", "--config"]).arg(settings.path()).stdin(Stdio::piped()),
    );

    let (commands, talk): (Vec<_>, _) = (recordings::commands().collect(), recordings::talk());
    let (mut dice, mut wanted, mut memory, began) =
        (fastrand::Rng::with_seed(1), Vec::<&str>::new(), Vec::new(), Instant::now());
    let mut microphone = unit.0.stdin.take().expect("piped");
    for number in 1..=hours * ROUNDS_AN_HOUR {
        let which = dice.usize(..COMMANDED.len());
        microphone.write_all(&round(&commands[which], &talk, &mut dice)).expect("the unit is running");
        wanted.extend(COMMANDED[which]);
        memory.extend((number % ROUNDS_AN_HOUR == 0).then(|| megabytes(&unit.0)));
    }
    drop(microphone);
    let received = received.join().expect("the subscriber");
    println!("{hours} h at {:.0} times real time", (hours * 3600) as f64 / began.elapsed().as_secs_f64());
    println!("{} commands wanted, {} received; MB after each hour: {memory:.0?}", wanted.len(), received.len());
    assert_eq!(received, wanted);
    assert!(memory[hours - 1] <= memory[hours / 4] + SLACK_MB, "memory has grown");
}
