//! The page: how fast it opens with 50 and with 2,000 devices, and the unit's CPU with no page, a closed one and an
//! open one. `make bench`. It needs `mosquitto` and `chromium`.

#[path = "../tests/e2e/browser.rs"]
#[allow(dead_code, reason = "the tests use the rest")]
mod browser;

use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use self::browser::Browser;

const WORDS: [&str; 20] = [
    "amber", "birch", "cedar", "delta", "ember", "fern", "granite", "harbour", "ivory", "juniper", "kestrel", "linden",
    "maple", "nutmeg", "olive", "pebble", "quartz", "raven", "spruce", "tulip",
];
const PASSWORD: &str = "benchmark";
/// How long the CPU time is counted.
const WATCH: Duration = Duration::from_secs(20);

/// A process that ends with the benchmark.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").and_then(|free| free.local_addr()).expect("a free port").port()
}

fn await_port(port: u16) {
    while TcpStream::connect(("127.0.0.1", port)).is_err() {
        std::thread::sleep(Duration::from_millis(20));
    }
}

fn keyword_file(devices: usize) -> String {
    let rooms = WORDS.iter().map(|word| format!("[rooms.{word}_wing]\n"));
    let device = |number: usize| {
        let [a, b, c] = [1, 20, 400].map(|place| WORDS[number / place % 20]);
        format!("[devices.{a}_{b}_{c}_lamp]\nkind = 'light'\nroom = '{a}_wing'\n")
    };
    rooms.chain((0..devices).map(device)).collect()
}

/// A unit that hears faint noise in real time, with its page at `page`.
fn start_unit(devices: usize, broker: u16, page: Option<u16>) -> (Running, tempfile::TempDir) {
    let folder = tempfile::tempdir().expect("a folder");
    let table = page.map(|port| format!("page = {{ listen = '127.0.0.1:{port}', password_file = 'password' }}"));
    let settings = format!(
        "unit = 'u{}'\naudio = {{ input = 'stdin', output = 'none' }}\nmqtt.url = 'mqtt://127.0.0.1:{broker}'\n{}",
        page.unwrap_or_default(),
        table.unwrap_or_default()
    );
    for (name, text) in [("sayso.toml", settings), ("home.toml", keyword_file(devices)), ("password", PASSWORD.into())]
    {
        std::fs::write(folder.path().join(name), text).expect("writable");
    }
    let mut command = Command::new(env!("CARGO_BIN_EXE_sayso"));
    command.arg("run").current_dir(&folder).env("XDG_STATE_HOME", folder.path());
    let mut unit = Running(command.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().expect("sayso"));
    let mut input = unit.0.stdin.take().expect("piped");
    std::thread::spawn(move || {
        let noise = || (0..800).flat_map(|_| fastrand::i16(-20..20).to_le_bytes()).collect::<Vec<u8>>();
        while input.write_all(&noise()).is_ok() {
            std::thread::sleep(Duration::from_millis(50));
        }
    });
    page.into_iter().for_each(await_port);
    (unit, folder)
}

/// The seconds for which all the threads of a process have run.
fn cpu_time(process: &Running) -> f64 {
    let threads = std::fs::read_dir(format!("/proc/{}/task", process.0.id())).expect("it runs").flatten();
    let statistics = threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("schedstat")).ok());
    statistics.filter_map(|line| line.split(' ').next()?.parse::<f64>().ok()).sum::<f64>() / 1e9
}

/// Each one's share of a core in percent, over the same seconds.
fn loads(units: [&Running; 2]) -> [f64; 2] {
    std::thread::sleep(Duration::from_secs(3));
    let before = units.map(cpu_time);
    std::thread::sleep(WATCH);
    [0, 1].map(|at| 100.0 * (cpu_time(units[at]) - before[at]) / WATCH.as_secs_f64())
}

/// Seconds from the address to the frame that shows the home with its states and the unit's health: median and most.
fn opening_times(browser: &mut Browser, port: u16, devices: usize) -> (f64, f64) {
    let url = format!("http://127.0.0.1:{port}/#home");
    browser.open(&url);
    browser.log_in(PASSWORD);
    browser.wait_for("$('#health li') !== null");
    let mut times = [0.0; 9].map(|_| {
        browser.open("about:blank");
        browser.wait_for("$('#health') === null");
        let began = Instant::now();
        browser.open(&url);
        browser.wait_for(&format!("document.querySelectorAll('.now:not(:empty)').length === {devices}"));
        browser.evaluate("new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)))");
        began.elapsed().as_secs_f64()
    });
    times.sort_by(f64::total_cmp);
    (times[times.len() / 2], times[times.len() - 1])
}

fn main() {
    let (broker, path) = (free_port(), format!("{}:/usr/sbin", std::env::var("PATH").unwrap_or_default()));
    // With no configuration it listens on loopback only.
    let mut mosquitto = Command::new("mosquitto");
    mosquitto.env("PATH", path).args(["-p", &broker.to_string()]).stderr(Stdio::null());
    let _broker = Running(mosquitto.spawn().expect("mosquitto"));
    await_port(broker);
    for devices in [50, 2000] {
        let port = free_port();
        let (plain, served) = (start_unit(devices, broker, None), start_unit(devices, broker, Some(port)));
        let [none, closed] = loads([&plain.0, &served.0]);
        println!("{devices} devices, % of a core: no page {none:.3}, closed {closed:.3} ({:.2} times)", closed / none);
        let mut browser = Browser::start();
        let (median, most) = opening_times(&mut browser, port, devices);
        let [none, open] = loads([&plain.0, &served.0]);
        println!("  opens in {median:.2} s, at most {most:.2} s; % of a core: no page {none:.3}, open {open:.3}");
    }
}
