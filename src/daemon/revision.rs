//! The thread that gets second opinions, so that listening never waits for one.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;
use std::time::Instant;

use super::spawn;
use crate::listener::Finished;
use crate::recognition::Reviser;

/// An utterance, and the time after which its sound is too old to act on.
pub type Errand = (Box<Finished>, Instant);

/// The two ends of the thread. Errands come back in the order in which they went.
pub struct Revision {
    pub errands: Sender<Errand>,
    pub done: Receiver<Errand>,
    pub thread: JoinHandle<()>,
}

impl Revision {
    pub fn start(mut reviser: impl Reviser + Send + 'static) -> std::io::Result<Self> {
        let ((errands, waiting), (answer, done)) = (channel::<Errand>(), channel());
        let thread = spawn("revision", move || {
            for (mut finished, best_before) in waiting {
                // Old utterances pass straight through, which keeps the queue short however slow the board is.
                if Instant::now() <= best_before {
                    finished.revise(&mut reviser);
                }
                answer.send((finished, best_before)).ok();
            }
        })?;
        Ok(Self { errands, done, thread })
    }
}
