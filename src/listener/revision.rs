//! The thread that gets second opinions for all streams, so that listening never waits for one.

use std::sync::mpsc::{Sender, channel};
use std::thread::JoinHandle;
use std::time::Instant;

use tokio::sync::oneshot;

use super::Finished;
use crate::recognition::Reviser;

struct Errand {
    finished: Box<Finished>,
    best_before: Instant,
    done: oneshot::Sender<Revised>,
}

/// An utterance that has come back.
pub struct Revised {
    /// With its second opinion, if it was in time for one.
    pub finished: Box<Finished>,
    /// Whether its turn came while it was still worth that.
    pub is_in_time: bool,
}

/// The way to that thread, which ends when all of these are dropped. Utterances come back in the order that they went.
#[derive(Clone)]
pub struct Revision(Sender<Errand>);

impl Revision {
    /// Starts the thread.
    pub fn start(mut reviser: impl Reviser + Send + 'static) -> std::io::Result<(Self, JoinHandle<()>)> {
        let (errands, waiting) = channel();
        let thread = std::thread::Builder::new().name("revision".to_owned()).spawn(move || {
            for Errand { mut finished, best_before, done } in waiting {
                // Old utterances pass straight through, which keeps the queue short however slow the board is.
                let is_in_time = Instant::now() <= best_before;
                if is_in_time {
                    finished.revise(&mut reviser);
                }
                done.send(Revised { finished, is_in_time }).ok();
            }
        })?;
        Ok((Self(errands), thread))
    }

    /// It gets no second opinion after `best_before`. The answer fails only if the thread has died.
    pub fn ask(&self, finished: Box<Finished>, best_before: Instant) -> oneshot::Receiver<Revised> {
        let (done, revised) = oneshot::channel();
        self.0.send(Errand { finished, best_before, done }).ok();
        revised
    }
}
