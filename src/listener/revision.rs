//! The thread that gets second opinions for all streams, so that listening never waits for one.

use std::sync::mpsc::{Sender, channel};
use std::thread::JoinHandle;
use std::time::Instant;

use super::Finished;
use crate::recognition::Reviser;

struct Errand {
    finished: Box<Finished>,
    best_before: Instant,
    done: Box<dyn FnOnce(Box<Finished>, bool) + Send>,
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
                done(finished, is_in_time);
            }
        })?;
        Ok((Self(errands), thread))
    }

    /// `done` gets the utterance back, and whether its turn came before `best_before`.
    pub fn ask(
        &self,
        finished: Box<Finished>,
        best_before: Instant,
        done: impl FnOnce(Box<Finished>, bool) + Send + 'static,
    ) {
        self.0.send(Errand { finished, best_before, done: Box::new(done) }).ok();
    }
}
