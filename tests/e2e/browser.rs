//! A headless Chromium, driven over its DevTools protocol. The page's benchmark uses it too.

use std::io::{BufRead, BufReader};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tungstenite::WebSocket;
use tungstenite::stream::MaybeTlsStream;

/// Only a test that fails waits this long.
const PATIENCE: Duration = Duration::from_secs(60);
const FLAGS: [&str; 9] = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--remote-debugging-port=0",
];

pub struct Browser {
    process: Child,
    socket: WebSocket<MaybeTlsStream<TcpStream>>,
    session: Option<Value>,
    calls: u64,
    /// The address of each request that the page has made.
    pub requests: Vec<String>,
    /// Exceptions, and breaches of the content security policy.
    pub faults: Vec<String>,
    _profile: tempfile::TempDir,
}

impl Browser {
    pub fn start() -> Self {
        let profile = tempfile::tempdir().unwrap();
        let mut command = Command::new("chromium");
        command.args(FLAGS).arg(format!("--user-data-dir={}", profile.path().display()));
        // As root it does not start with its sandbox.
        command.args(rustix::process::geteuid().is_root().then_some("--no-sandbox")).arg("about:blank");
        let mut process = command.stderr(Stdio::piped()).spawn().expect("`make test` installs chromium");
        let mut log = BufReader::new(process.stderr.take().unwrap()).lines().map_while(Result::ok);
        let address = log.find_map(|line| Some(line.strip_prefix("DevTools listening on ")?.to_owned())).unwrap();
        std::thread::spawn(move || log.count());
        let (socket, _) = tungstenite::connect(address).unwrap();
        if let MaybeTlsStream::Plain(stream) = socket.get_ref() {
            stream.set_read_timeout(Some(PATIENCE)).unwrap();
        }
        let (requests, faults) = (Vec::new(), Vec::new());
        let mut browser = Self { process, socket, session: None, calls: 0, requests, faults, _profile: profile };
        let target = browser.call("Target.createTarget", json!({ "url": "about:blank" }))["targetId"].take();
        let mut attached = browser.call("Target.attachToTarget", json!({ "targetId": target, "flatten": true }));
        browser.session = Some(attached["sessionId"].take());
        for domain in ["Runtime", "Network", "Log"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser
    }

    /// Returns the call's result, which is null if it failed.
    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.calls += 1;
        let mut call = json!({ "id": self.calls, "method": method, "params": params });
        if let Some(session) = &self.session {
            call["sessionId"] = session.clone();
        }
        self.socket.send(call.to_string().into()).unwrap();
        loop {
            let mut message: Value = serde_json::from_slice(&self.socket.read().unwrap().into_data()).unwrap();
            let event = &message["params"];
            match message["method"].as_str() {
                Some("Network.requestWillBeSent") => self.requests.push(event["request"]["url"].to_string()),
                Some("Runtime.exceptionThrown") => self.faults.push(event.to_string()),
                Some("Log.entryAdded") if event["entry"]["source"] == "security" => self.faults.push(event.to_string()),
                None if message["id"] == self.calls => return message["result"].take(),
                _ => {}
            }
        }
    }

    pub fn open(&mut self, url: &str) {
        self.call("Page.navigate", json!({ "url": url }));
    }

    /// The value of a script, or null if it throws. `$` finds an element.
    pub fn evaluate(&mut self, script: &str) -> Value {
        let expression = format!("{{ const $ = (selector) => document.querySelector(selector); {script} }}");
        let params = json!({ "expression": expression, "returnByValue": true, "awaitPromise": true });
        self.call("Runtime.evaluate", params)["result"]["value"].take()
    }

    /// Waits until a script gives something other than null or false.
    pub fn wait_for(&mut self, script: &str) -> Value {
        let deadline = Instant::now() + PATIENCE;
        while Instant::now() < deadline {
            match self.evaluate(script) {
                Value::Null | Value::Bool(false) => std::thread::sleep(Duration::from_millis(10)),
                value => return value,
            }
        }
        panic!("never true: {script}\n{}\n{:?}", self.evaluate("document.body.innerText"), self.faults);
    }

    /// Clicks an element with the mouse, once it can be seen and nothing covers it.
    pub fn click(&mut self, selector: &str) {
        let place = self.wait_for(&format!(
            "const one = $({selector:?}); one.scrollIntoView({{ block: 'center' }});
             const box = one.getBoundingClientRect(), x = box.x + box.width / 2, y = box.y + box.height / 2;
             !one.disabled && one.contains(document.elementFromPoint(x, y)) && [x, y]"
        ));
        for kind in ["mousePressed", "mouseReleased"] {
            let event = json!({ "type": kind, "x": place[0], "y": place[1], "button": "left", "clickCount": 1 });
            self.call("Input.dispatchMouseEvent", event);
        }
    }

    /// Types over what a field holds.
    pub fn type_in(&mut self, selector: &str, text: &str) {
        self.click(selector);
        self.evaluate(&format!("$({selector:?}).select()"));
        self.call("Input.insertText", json!({ "text": text }));
    }

    pub fn log_in(&mut self, password: &str) {
        self.type_in("#login input", password);
        self.click("#login button");
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        rustix::process::kill_process(rustix::process::Pid::from_child(&self.process), rustix::process::Signal::TERM)
            .ok();
        self.process.wait().ok();
    }
}
