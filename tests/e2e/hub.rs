//! A mirror of Hugging Face on loopback, and downloads from it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, Mutex};

use tempfile::TempDir;

use crate::model::toy_checkpoint;
use crate::rig::*;

const WEIGHTS: &str = "model.safetensors";

/// The head of a request.
pub struct Request(pub String);

impl Request {
    pub fn read(stream: &TcpStream) -> Self {
        let lines = BufReader::new(stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        Self(lines.collect::<Vec<_>>().join("\n"))
    }

    pub fn path(&self) -> &str {
        self.0.split(' ').nth(1).unwrap()
    }

    pub fn file(&self) -> &str {
        self.path().split('?').next().unwrap().rsplit('/').next().unwrap()
    }

    fn range_start(&self) -> Option<usize> {
        self.0.lines().find_map(|line| line.strip_prefix("range: bytes=")?.trim_end_matches('-').parse().ok())
    }
}

/// `headers` end in a line break each. Only the first `sent` bytes of the body go out.
pub fn respond_in_part(mut stream: &TcpStream, status: u16, headers: &str, body: &[u8], sent: usize) {
    let head = format!("HTTP/1.1 {status} -\r\nConnection: close\r\nContent-Length: {}\r\n{headers}\r\n", body.len());
    // The client hangs up on a body that it does not need.
    stream.write_all(&[head.as_bytes(), &body[..sent.min(body.len())]].concat()).ok();
}

pub fn respond(stream: &TcpStream, status: u16, headers: &str, body: &[u8]) {
    respond_in_part(stream, status, headers, body, body.len());
}

pub struct Server {
    /// Host and port.
    pub address: String,
    /// The head of each request so far.
    pub requests: Arc<Mutex<Vec<String>>>,
}

impl Server {
    pub fn start(answer: impl Fn(&Request, &TcpStream) + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { address: listener.local_addr().unwrap().to_string(), requests: Arc::default() };
        let requests = Arc::clone(&server.requests);
        std::thread::spawn(move || {
            for stream in listener.incoming().map(Result::unwrap) {
                let request = Request::read(&stream);
                requests.lock().unwrap().push(request.0.clone());
                answer(&request, &stream);
            }
        });
        server
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn was_asked(&self, text: &str) -> bool {
        self.requests.lock().unwrap().iter().any(|request| request.contains(text))
    }
}

/// By a program of coreutils, such as `sha256sum`.
fn digest(program: &str, bytes: &[u8]) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let output = Command::new(program).arg(file.path()).output().unwrap();
    String::from_utf8(output.stdout).unwrap().split(' ').next().unwrap().to_owned()
}

#[derive(Clone, Copy, PartialEq)]
enum Quirk {
    None,
    CutsOff,
    Stalls,
    IgnoresRange,
    Corrupts(&'static str),
}

/// As the hub does, it tags a small file with its Git object id, and sends the weights on to a CDN with tags of its
/// own.
fn hub(quirk: Quirk) -> Server {
    Server::start(move |request, mut stream| {
        let mut body = toy_checkpoint(request.file());
        let headers = if request.file() != WEIGHTS {
            let object = [format!("blob {}\0", body.len()).as_bytes(), &body].concat();
            format!("X-Repo-Commit: 1\r\nETag: \"{}\"\r\n", digest("sha1sum", &object))
        } else if request.path().starts_with("/cdn/") {
            format!("ETag: \"{}\"\r\n", "0".repeat(64))
        } else {
            let headers = format!("X-Linked-ETag: \"{}\"\r\nLocation: /cdn/{WEIGHTS}\r\n", digest("sha256sum", &body));
            return respond(stream, 302, &headers, b"");
        };
        if matches!(quirk, Quirk::Corrupts(file) if file == request.file()) {
            *body.last_mut().unwrap() ^= 1;
        }
        let start = request.range_start().filter(|_| quirk != Quirk::IgnoresRange);
        if start.is_some_and(|start| start >= body.len()) {
            return respond(stream, 416, "", b"");
        }
        let sent = if matches!(quirk, Quirk::CutsOff | Quirk::Stalls) { 1000 } else { body.len() };
        respond_in_part(stream, start.map_or(200, |_| 206), &headers, &body[start.unwrap_or(0)..], sent);
        if quirk == Quirk::Stalls && request.file() == WEIGHTS {
            stream.read_to_end(&mut Vec::new()).ok();
        }
    })
}

/// `sayso model`, with no proxy.
pub fn download(model: &str, endpoint: &str, cache: &TempDir) -> Command {
    let mut command = sayso();
    command.env_clear().args(["model", model]).env("SAYSO_CACHE", cache.path()).env("HF_ENDPOINT", endpoint);
    command
}

fn toy(server: &Server, cache: &TempDir) -> Command {
    download("hf:toy/whisper", &server.url(), cache)
}

/// The log of a run that must succeed.
fn success(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", stderr(&output));
    stderr(&output)
}

fn files(cache: &TempDir) -> Vec<std::path::PathBuf> {
    std::fs::read_dir(cache).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn a_download_that_was_cut_off_or_stalled_goes_on_where_it_stopped() {
    let (cache, sound) = (TempDir::new().unwrap(), hub(Quirk::None));
    let message = failure(toy(&hub(Quirk::Stalls), &cache).env("HF_HUB_DOWNLOAD_TIMEOUT", "3"));
    assert!(message.contains("cut off after 1000 bytes (timeout"), "{message}");
    assert!(failure(&mut toy(&hub(Quirk::CutsOff), &cache)).contains("cut off after 2000 bytes"));
    let log = success(&mut toy(&sound, &cache));
    assert!(sound.was_asked("bytes=2000-") && !log.contains("starts again") && !log.contains("no checksum"), "{log}");
    assert_eq!(files(&cache).len(), 1);
}

#[test]
fn a_download_starts_again_if_the_part_kept_is_wrong_or_the_server_cannot_resume() {
    // What is kept: a part of another file, more than the whole file, and a right part.
    for (quirk, zeros) in [(Quirk::None, Some(1000)), (Quirk::None, Some(1 << 24)), (Quirk::IgnoresRange, None)] {
        let cache = TempDir::new().unwrap();
        failure(&mut toy(&hub(Quirk::CutsOff), &cache));
        if let Some(count) = zeros {
            std::fs::write(&files(&cache)[0], vec![0; count]).unwrap();
        }
        assert_eq!(success(&mut toy(&hub(quirk), &cache)).contains("starts again"), zeros == Some(1000));
        assert_eq!(files(&cache).len(), 1);
    }
}

#[test]
fn a_file_that_differs_from_the_hubs_checksum_is_discarded() {
    for file in ["config.json", WEIGHTS] {
        let cache = TempDir::new().unwrap();
        let message = failure(&mut toy(&hub(Quirk::Corrupts(file)), &cache));
        let error = message.lines().last().unwrap();
        assert!(error.contains(file) && error.contains("wrong checksum") && files(&cache).is_empty(), "{message}");
    }
}

#[test]
fn a_default_size_is_asked_for_by_revision_then_on_main_and_no_other_content_is_taken() {
    let only_main = Server::start(|request, stream| {
        let body = toy_checkpoint(request.file());
        let status = if request.path().contains("/resolve/main/") { 200 } else { 404 };
        respond(stream, status, &format!("X-Linked-ETag: {}\r\n", digest("sha256sum", &body)), &body);
    });
    for (size, revision) in [("tiny", "169d4a43"), ("base", "e37978b9"), ("small", "973afd24")] {
        let cache = TempDir::new().unwrap();
        assert!(failure(&mut download(size, &only_main.url(), &cache)).contains("wrong checksum"));
        assert!([revision, "main"].iter().all(|at| only_main.was_asked(&format!("whisper-{size}/resolve/{at}"))));
    }
}

#[test]
fn a_repository_or_folder_of_transformers_5_gives_the_same_cache_without_vocab_json() {
    let tokenizer = br#"{"added_tokens":[],"model":{"type":"BPE","vocab":{"a":0,"b":1},"merges":[]}}"#;
    let server = Server::start(|request, stream| match request.file() {
        "vocab.json" => respond(stream, 404, "", b""),
        "tokenizer.json" => respond(stream, 200, "", tokenizer),
        file => respond(stream, 200, "", &toy_checkpoint(file)),
    });
    let prepared = |model: &str, endpoint: &str| {
        let cache = TempDir::new().unwrap();
        success(&mut download(model, endpoint, &cache));
        std::fs::read(&files(&cache)[0]).unwrap()
    };
    let folder = crate::model::toy_folder();
    let from_folder = || prepared(folder.path().to_str().unwrap(), &server.url());
    let want = from_folder();
    std::fs::remove_file(folder.path().join("vocab.json")).unwrap();
    std::fs::write(folder.path().join("tokenizer.json"), tokenizer).unwrap();
    assert!(from_folder() == want && prepared("hf:toy/whisper", &server.url()) == want);
}
