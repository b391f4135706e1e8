//! Speaks a reply through a command of the user's choice.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

/// The unit is deaf while it speaks, so a command that hangs is ended.
const LIMIT: Duration = Duration::from_secs(20);
const POLL: Duration = Duration::from_millis(20);
/// Bytes of text. So much fits a pipe, and writing it cannot block.
const MAX_TEXT: usize = 4000;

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
}

/// The text goes to the command's standard input and never into its arguments.
pub fn speak(command: &[String], text: &str, is_stopping: impl Fn() -> bool) -> Result<(), VoiceError> {
    let Some((program, arguments)) = command.split_first() else { return Ok(()) };
    let mut child =
        Command::new(program).args(arguments).stdin(Stdio::piped()).stdout(Stdio::null()).process_group(0).spawn()?;
    // A command that does not read its input shows that by its exit status, or has no need to.
    child.stdin.take().map(|mut stdin| writeln!(stdin, "{}", &text[..text.floor_char_boundary(MAX_TEXT)]));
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
