//! The time that agreeing with other units adds to a command: `make bench`. It needs `mosquitto`.
//!
//! Each unit is a real bus with its own connection and sound log; only recognition is simulated. It takes no time,
//! which is the worst case: on a real unit the peers answer while the utterance is being recognised.

use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{Sender, channel};
use std::time::{Duration, Instant};

use sayso::audio::{AudioFile, RATE, read_all};
use sayso::bus::{Bus, Topics};
use sayso::core::{ArbitrationResult, Delivery, Event, Request, Shared};
use sayso::home::{Home, States};
use sayso::listener::TypedDialogue;
use sayso::settings::Broker;

const ROUNDS: usize = 12;
/// Units hear the end of a sound within this time of each other.
const SPREAD: Duration = Duration::from_millis(20);

struct Unit {
    shared: Arc<Shared>,
    requests: tokio::sync::mpsc::UnboundedSender<Request>,
}

fn start_unit(number: usize, port: u16, home: &Arc<Home>, notices: Sender<(usize, Event, Instant)>) -> Unit {
    let (shared, (requests, waiting)) =
        (Arc::new(Shared::new(home.clone(), Arc::default())), tokio::sync::mpsc::unbounded_channel());
    let (events, told) = channel();
    std::thread::spawn(move || told.iter().for_each(|event| drop(notices.send((number, event, Instant::now())))));
    let bus = Bus {
        broker: Broker::local(port),
        topics: Topics::new(&format!("unit{number}")),
        area: None,
        wake: vec!["computer".to_owned()],
        agent: None,
        shared: shared.clone(),
        events,
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().expect("a runtime");
    std::thread::spawn(move || runtime.block_on(bus.run(waiting)));
    Unit { shared, requests }
}

/// The milliseconds from the nearest unit's result to the ruling that it serves it, sorted; and the rounds in
/// which that unit alone served. The nearest is the last to hear.
fn measure(count: usize, home: &Arc<Home>, speech: &[f32]) -> (Vec<f64>, usize) {
    let port = TcpListener::bind("127.0.0.1:0").and_then(|free| free.local_addr()).expect("a free port").port();
    let path = format!("{}:/usr/sbin", std::env::var("PATH").unwrap_or_default());
    // With no configuration it listens on loopback only.
    let mut broker = Command::new("mosquitto")
        .env("PATH", path)
        .args(["-p", &port.to_string()])
        .stderr(Stdio::null())
        .spawn()
        .expect("mosquitto");
    while TcpStream::connect(("127.0.0.1", port)).is_err() {
        std::thread::sleep(SPREAD);
    }
    let (tell, notices) = channel();
    let units: Vec<Unit> = (0..count).map(|number| start_unit(number, port, home, tell.clone())).collect();
    notices.iter().take(count).for_each(drop);
    let report = TypedDialogue::new(home.clone()).read("reading lamp on", None, &States::default());

    let (mut times, mut right) = (Vec::new(), 0);
    for _ in 0..ROUNDS {
        std::thread::sleep(Duration::from_millis(1200));
        let hear = |(number, unit): (usize, &Unit)| {
            let gain = if number == count - 1 { 1.0 } else { 0.2 + 0.4 * fastrand::f32() };
            let room = std::iter::repeat_n(0.0, RATE).chain(speech.iter().copied());
            let sound: Vec<f32> = room.map(|sample| gain * sample + 0.004 * (fastrand::f32() - 0.5)).collect();
            let start = unit.shared.sound().push(&sound[..RATE], Instant::now() - Duration::from_secs(2)) + RATE as u64;
            unit.shared.sound().push(&sound[RATE..], Instant::now());
            start..start + speech.len() as u64
        };
        let spans: Vec<_> = units.iter().enumerate().map(hear).collect();
        let mut understood = Instant::now();
        for (unit, span) in units.iter().zip(spans) {
            std::thread::sleep(SPREAD / count as u32);
            understood = Instant::now();
            let result = Delivery::heard(report.clone().into(), home.clone(), span.clone());
            for request in [Request::Claim { span, wake: Some("computer".to_owned()) }, Request::Arbitrate(result)] {
                unit.requests.send(request).expect("the bus is running");
            }
        }
        let served: Vec<_> = notices
            .iter()
            .take(count)
            .filter(|(_, notice, _)| matches!(notice, Event::Arbitrated(_, arbitration) if *arbitration != ArbitrationResult::Yield))
            .collect();
        right += usize::from(matches!(served[..], [(number, ..)] if number == count - 1));
        times.extend(served.first().map(|(.., at)| at.duration_since(understood).as_secs_f64() * 1000.0));
    }
    drop(units);
    broker.kill().and_then(|()| broker.wait()).expect("the broker is ours");
    times.sort_by(f64::total_cmp);
    (times, right)
}

fn main() {
    let speech =
        AudioFile::from_bytes("command", include_bytes!("../assets/demo/1.ogg")).and_then(read_all).expect("valid");
    let (home, mut alone) = (Arc::new(Home::example("en")), None);
    for count in [1, 3, 50] {
        let (times, right) = measure(count, &home, &speech);
        let (median, longest) = (times[times.len() / 2], times[times.len() - 1]);
        let alone = *alone.get_or_insert(median);
        println!(
            "{count:>2} units: median {median:.0} ms, which adds {:.0} ms (at most {:.0}); the nearest alone served {right} of {ROUNDS}",
            median - alone,
            longest - alone
        );
    }
}
