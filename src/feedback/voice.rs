//! Turns a reply into speech, through a program of the user's choice.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

use crate::audio::{AudioError, AudioFile, RATE, Source};

/// A program that hangs is ended after this time.
const LIMIT: Duration = Duration::from_secs(20);
const POLL: Duration = Duration::from_millis(10);
/// The most bytes of text that are sent. This much fits a pipe's buffer, so writing it cannot block.
const MAX_TEXT: usize = 4000;
/// The most samples of speech that are played.
const MAX_SPEECH: usize = 180 * RATE;
/// Trailing samples softer than this are trimmed, so that the reply ends as soon as its speech does.
const SILENCE: f32 = 0.003;
/// Programs that write a WAV file for the text that they read, the best first. Each has its arguments for a language.
const PROGRAMS: [(&str, &str, &[&str]); 4] = [
    ("espeak-ng", "zh", &["-v", "cmn-latn-pinyin", "--stdout"]),
    ("espeak-ng", "en", &["-v", "en", "--stdout"]),
    ("flite", "en", &["-voice", "slt", "-o", "/dev/stdout"]),
    ("espeak", "en", &["-v", "en", "--stdout"]),
];

/// Why a reply was not spoken.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each is explained by its message")]
pub enum VoiceError {
    #[error("it cannot be started: {0}")]
    Start(#[from] io::Error),
    #[error("it ended with {0}")]
    Failed(ExitStatus),
    #[error("it ran for over {} s", LIMIT.as_secs())]
    Hung,
    #[error("it must write a WAV file to its standard output: {0}")]
    Sound(crate::audio::FileFault),
}

/// A command for `audio.voice` that is installed, and gives sound for `sample`, a text in this language.
pub fn find_voice(language: &str, sample: &str) -> Option<Vec<String>> {
    let fitting = PROGRAMS.iter().filter(|(_, own, _)| *own == language);
    let mut commands = fitting.map(|(program, _, arguments)| {
        [program].into_iter().chain(*arguments).map(|word| word.to_string()).collect::<Vec<_>>()
    });
    commands.find(|command| synthesise(command, sample, || false).is_ok_and(|sound| !sound.is_empty()))
}

/// The sound that a program of `audio.voice` makes of the text, at 16 kHz. It is empty if `is_stopping`.
pub fn synthesise(command: &[String], text: &str, is_stopping: impl Fn() -> bool) -> Result<Vec<f32>, VoiceError> {
    let (file, mut sound) = (tempfile::NamedTempFile::new()?, Vec::new());
    run(command, text, file.reopen()?.into(), &is_stopping)?;
    let mut read = || {
        let mut source = AudioFile::open(file.path())?;
        while let Some(chunk) = source.read()?.filter(|_| sound.len() < MAX_SPEECH) {
            sound.extend_from_slice(chunk.samples);
        }
        Ok(())
    };
    match read() {
        _ if is_stopping() => sound.clear(),
        Err(AudioError::File { fault, .. }) => return Err(VoiceError::Sound(fault)),
        _ => sound.truncate(sound.iter().rposition(|sample| sample.abs() > SILENCE).unwrap_or(0)),
    }
    Ok(sound)
}

/// Has a program of `audio.speak` say the text.
pub fn speak(command: &[String], text: &str, is_stopping: impl Fn() -> bool) -> Result<(), VoiceError> {
    run(command, text, Stdio::null(), is_stopping)
}

/// Runs the command until it ends, hangs or `is_stopping`. The text goes to its standard input, never into its
/// arguments.
fn run(command: &[String], text: &str, output: Stdio, is_stopping: impl Fn() -> bool) -> Result<(), VoiceError> {
    let Some((program, arguments)) = command.split_first() else { return Ok(()) };
    let mut child =
        Command::new(program).args(arguments).stdin(Stdio::piped()).stdout(output).process_group(0).spawn()?;
    if let Some(mut stdin) = child.stdin.take() {
        // A failed write is ignored: the command either needs no input, or shows its fault by its exit status.
        writeln!(stdin, "{}", &text[..text.floor_char_boundary(MAX_TEXT)]).ok();
    }
    let began = Instant::now();
    while began.elapsed() < LIMIT && !is_stopping() {
        match child.try_wait()? {
            Some(status) if status.success() => return Ok(()),
            Some(status) => return Err(VoiceError::Failed(status)),
            None => std::thread::sleep(POLL),
        }
    }
    kill_process_group(Pid::from_child(&child), Signal::KILL).ok();
    child.wait()?;
    if is_stopping() { Ok(()) } else { Err(VoiceError::Hung) }
}
