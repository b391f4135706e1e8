//! A running `sayso run`, with a home folder of its own.

use std::io::Write;
use std::path::Path;
use std::process::Stdio;

use tempfile::TempDir;

use crate::rig::*;

pub const COMMAND: &str = "sayso/test/command";

pub struct Unit {
    pub process: Process,
    pub folder: TempDir,
}

fn launch(folder: &Path) -> Process {
    let tiny = sayso::speech::store::Model::named("tiny", "".as_ref()).unwrap();
    let mut command = sayso();
    command.arg("run").arg("--config").arg(folder.join("sayso.toml"));
    command.env("HOME", folder).env_remove("XDG_STATE_HOME").env("NOTIFY_SOCKET", folder.join("systemd"));
    command.env("SAYSO_CACHE", tiny.cache().parent().unwrap()).env("SAYSO_LOG", "trace");
    Process::start(command.stdin(Stdio::piped()))
}

impl Unit {
    /// The three texts are the top of its settings, and the two tables.
    pub fn with(folder: TempDir, top: &str, audio: &str, mqtt: &str) -> Self {
        std::fs::write(folder.path().join("sayso.toml"), format!("{top}\n[audio]\n{audio}\n[mqtt]\n{mqtt}")).unwrap();
        Self { process: launch(folder.path()), folder }
    }

    /// The unit `test`, in the example home's kitchen.
    pub fn start_in(folder: TempDir, input: &str, mqtt: &str) -> Self {
        let top = format!("unit = 'test'\nroom = 'kitchen'\nhome = {:?}", example_home());
        Self::with(folder, &top, &format!("input = '{input}'\noutput = 'none'"), mqtt)
    }

    pub fn start(port: u16) -> Self {
        Self::start_in(TempDir::new().unwrap(), "stdin", &format!("url = 'mqtt://127.0.0.1:{port}'"))
    }

    /// The unit `test`, with this text as its `home.toml`. It has announced itself when this returns.
    pub fn at_home(keyword_file: &str, broker: &Mosquitto, subscriber: &mut Process) -> Self {
        let folder = TempDir::new().unwrap();
        std::fs::write(folder.path().join("home.toml"), keyword_file).unwrap();
        let unit = Self::with(
            folder,
            "unit = 'test'",
            "input = 'stdin'\noutput = 'none'",
            &format!("url = '{}'", broker.url()),
        );
        subscriber.expect("sayso/test/status online");
        unit
    }

    /// Hears these recordings, each followed by a pause.
    pub fn hear_each(&mut self, recordings: &[&str]) {
        recordings.iter().for_each(|name| self.hear(&[recording(name), silence(1.6)].concat()));
    }

    /// Ends its input, and returns the commands of its whole run as `device:operation`.
    pub fn commands(&mut self, subscriber: &mut Process) -> Vec<String> {
        drop(self.process.child.stdin.take());
        subscriber.expect("sayso/test/status offline");
        self.process.child.wait().unwrap();
        self.process.read_to_end();
        let payloads = subscriber.seen.iter().filter_map(|line| line.strip_prefix(&format!("0 {COMMAND} ")));
        let commands = payloads.map(|payload| serde_json::from_str::<serde_json::Value>(payload).unwrap());
        commands.map(|one| format!("{}:{}", one["device"], one["operation"]).replace('"', "")).collect()
    }

    /// Kills it, and starts it again.
    pub fn restart(&mut self) {
        self.process.child.kill().ok();
        self.process = launch(self.folder.path());
    }

    pub fn hear(&mut self, samples: &[f32]) {
        self.process.child.stdin.as_mut().unwrap().write_all(&pcm(samples)).unwrap();
    }
}

/// A broker, a subscriber to everything on it, and a unit that has announced itself.
pub fn online() -> (Mosquitto, Process, Unit) {
    let broker = Mosquitto::start(free_port(), "");
    let (mut subscriber, unit) = (broker.subscribe(), Unit::start(broker.port));
    subscriber.expect("sayso/test/status online");
    (broker, subscriber, unit)
}
