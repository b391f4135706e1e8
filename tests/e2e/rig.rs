//! What the tests share: the program, recordings, and a real Mosquitto on loopback.

use std::io::{BufRead, BufReader};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use sayso::audio::{AudioFile, read_all};
use serde_json::Value;

/// Only a test that fails waits this long.
const PATIENCE: Duration = Duration::from_secs(40);

pub fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn example_home() -> PathBuf {
    in_project("keywords/examples/home-en.toml")
}

pub fn sayso() -> Command {
    Command::new(env!("CARGO_BIN_EXE_sayso"))
}

/// What a write past the end of the disk does.
pub enum Overflow {
    Fails,
    Kills,
}

/// The program, where no file can grow past 512 bytes.
pub fn sayso_on_small_disk(overflow: Overflow) -> Command {
    let trap = if matches!(overflow, Overflow::Fails) { "trap '' XFSZ" } else { "ulimit -c 0" };
    let mut command = Command::new("sh");
    command.arg("-c").arg(format!("{trap}; ulimit -f 1; exec \"$0\" \"$@\"")).arg(sayso().get_program());
    command
}

pub fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

/// The JSON lines of a run that succeeded.
pub fn results(command: &mut Command) -> Vec<Value> {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", stderr(&output));
    String::from_utf8(output.stdout).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The message of a run that must exit with 1, without a panic.
pub fn failure(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{}", stderr(&output));
    stderr(&output)
}

/// A recording of `tests/audio`, or the built-in talk, by its name.
pub fn recording(name: &str) -> Vec<f32> {
    let folder = if name == "talk" { "assets" } else { "tests/audio" };
    read_all(AudioFile::open(&in_project(&format!("{folder}/{name}.ogg"))).unwrap()).unwrap()
}

pub fn silence(seconds: f32) -> Vec<f32> {
    vec![0.0; (seconds * 16_000.0) as usize]
}

/// "Computer. Switch on the reading lamp.", and the silence that ends it.
pub fn lamp_command() -> Vec<f32> {
    [recording("wake"), recording("command"), silence(2.0)].concat()
}

pub fn pcm(samples: &[f32]) -> Vec<u8> {
    samples.iter().flat_map(|sample| ((sample * 32767.0) as i16).to_le_bytes()).collect()
}

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// A process that ends with the test, and the lines that it prints.
pub struct Process {
    pub child: Child,
    lines: Receiver<String>,
    /// Every line read so far.
    pub seen: Vec<String>,
}

impl Process {
    pub fn start(command: &mut Command) -> Self {
        let started = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child =
            started.unwrap_or_else(|error| panic!("{command:?}: {error}; `make test` installs what the tests need"));
        let (send, lines) = channel();
        let pipes: [Box<dyn std::io::Read + Send>; 2] =
            [Box::new(child.stdout.take().unwrap()), Box::new(child.stderr.take().unwrap())];
        for pipe in pipes {
            let send = send.clone();
            std::thread::spawn(move || {
                let lines = BufReader::new(pipe).split(b'\n').map_while(Result::ok);
                lines.for_each(|line| drop(send.send(String::from_utf8_lossy(&line).into_owned())))
            });
        }
        Self { child, lines, seen: Vec::new() }
    }

    /// Waits for the next line that holds `text`.
    pub fn expect(&mut self, text: &str) -> String {
        let deadline = Instant::now() + PATIENCE;
        while let Ok(line) = self.lines.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            self.seen.push(line.clone());
            if line.contains(text) {
                return line;
            }
        }
        let last = self.seen.iter().rev().filter(|line| !line.contains("/health")).take(12);
        panic!(
            "no line with {text:?}; the last were {:#?}",
            last.map(|line| format!("{line:.300}")).collect::<Vec<_>>()
        );
    }

    /// Waits until some line has held `text`.
    pub fn await_line(&mut self, text: &str) {
        if self.count(text) == 0 {
            self.expect(text);
        }
    }

    /// Waits for the next message on `topic` that a subscriber prints.
    pub fn message(&mut self, topic: &str) -> Value {
        let line = self.expect(&format!(" {topic} "));
        serde_json::from_str(line.splitn(3, ' ').nth(2).unwrap()).unwrap()
    }

    pub fn signal(&self, signal: rustix::process::Signal) {
        rustix::process::kill_process(rustix::process::Pid::from_child(&self.child), signal).unwrap();
    }

    /// Takes in the lines that have been printed so far.
    pub fn catch_up(&mut self) {
        self.seen.extend(self.lines.try_iter());
    }

    /// Takes in every line of a process that has ended.
    pub fn read_to_end(&mut self) {
        self.seen.extend(self.lines.iter());
    }

    pub fn count(&self, text: &str) -> usize {
        self.seen.iter().filter(|line| line.contains(text)).count()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

pub struct Mosquitto {
    pub port: u16,
    pub process: Process,
    _config: tempfile::NamedTempFile,
}

impl Mosquitto {
    /// `more` is added to its configuration.
    pub fn start(port: u16, more: &str) -> Self {
        let config = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(
            &config,
            format!("user root\nper_listener_settings true\nlistener {port} 127.0.0.1\nallow_anonymous true\n{more}"),
        )
        .unwrap();
        // Debian keeps it outside an ordinary user's PATH.
        let path = format!("{}:/usr/sbin", std::env::var("PATH").unwrap());
        let mut process = Process::start(Command::new("mosquitto").env("PATH", path).arg("-c").arg(config.path()));
        process.expect("running");
        TcpStream::connect(("127.0.0.1", port)).unwrap();
        Self { port, process, _config: config }
    }

    fn client(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.args(["-h", "127.0.0.1", "-p", &self.port.to_string()]);
        command
    }

    pub fn url(&self) -> String {
        format!("mqtt://127.0.0.1:{}", self.port)
    }

    /// A subscriber to everything, which prints `<retained> <topic> <payload>`. It has had every retained message.
    pub fn subscribe(&self) -> Process {
        let mut subscriber = Process::start(self.client("mosquitto_sub").args(["-t", "#", "-F", "%r %t %p"]));
        // Retained messages come first.
        while subscriber.count("test/ready") == 0 {
            self.publish("test/ready", "1", false);
            std::thread::sleep(Duration::from_millis(20));
            subscriber.catch_up();
        }
        subscriber
    }

    pub fn publish(&self, topic: &str, payload: impl AsRef<[u8]>, retain: bool) {
        let input = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&input, payload).unwrap();
        assert!(
            self.client("mosquitto_pub")
                .args(["-q", "1", "-t", topic, "-s"])
                .stdin(input.reopen().unwrap())
                .args(retain.then_some("-r"))
                .status()
                .unwrap()
                .success()
        );
    }
}

/// The fenced blocks of a page of the docs that are in this language.
pub fn examples(page: &str, language: &str) -> Vec<String> {
    let fence = format!("```{language}\n");
    page.split(&fence).skip(1).map(|rest| rest.split("```").next().unwrap().to_owned()).collect()
}
