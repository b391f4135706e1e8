//! The thread that gets second opinions for all streams, so that listening never waits for one.

use std::sync::mpsc::{Sender, channel};
use std::thread::JoinHandle;
use std::time::Instant;

use tokio::sync::oneshot;

use super::Finished;
use crate::recognition::SecondPass;

/// One utterance in the thread's queue.
struct Request {
    finished: Box<Finished>,
    deadline: Instant,
    done: oneshot::Sender<Revised>,
}

/// An utterance that the thread has dealt with.
pub struct Revised {
    /// The utterance, with its second opinion if it was in time for one.
    pub finished: Box<Finished>,
    /// Whether the thread got to it before its deadline.
    pub is_in_time: bool,
}

/// A handle to the thread, which ends when all handles are dropped. Utterances come back in the order that they were
/// sent.
#[derive(Clone)]
pub struct SecondPassQueue(Sender<Request>);

impl SecondPassQueue {
    /// Starts the thread.
    pub fn start(mut second_pass: impl SecondPass + Send + 'static) -> std::io::Result<(Self, JoinHandle<()>)> {
        let (requests, waiting) = channel();
        let thread = std::thread::Builder::new().name("revision".to_owned()).spawn(move || {
            for Request { mut finished, deadline, done } in waiting {
                // Old utterances pass straight through, which keeps the queue short however slow the board is.
                let is_in_time = Instant::now() <= deadline;
                if is_in_time {
                    finished.revise(&mut second_pass);
                }
                done.send(Revised { finished, is_in_time }).ok();
            }
        })?;
        Ok((Self(requests), thread))
    }

    /// Queues an utterance. After `deadline` it comes back with no second opinion. The receiver fails only if the
    /// thread has died.
    pub fn ask(&self, finished: Box<Finished>, deadline: Instant) -> oneshot::Receiver<Revised> {
        let (done, revised) = oneshot::channel();
        self.0.send(Request { finished, deadline, done }).ok();
        revised
    }
}
