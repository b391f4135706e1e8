//! Notices that the blueprint has gone quiet, as when its automation is switched off. Pure: the time is passed in.

use std::time::{Duration, Instant};

/// The blueprint is pinged after this long without a message from it.
const PERIOD: Duration = Duration::from_secs(30);
/// How long it has to answer, and how often a quiet one is asked again.
const ANSWER_LIMIT: Duration = Duration::from_secs(5);

/// What is to be done now.
#[derive(Debug, PartialEq, Eq)]
pub enum Step {
    /// Ask for an answer with no states.
    Ping,
    /// Ask for all states.
    Sync,
    /// It has not answered: its states no longer hold. Ask for them all.
    Lost,
}

/// Decides when the blueprint is pinged, and when it counts as lost.
pub struct Heartbeat {
    /// When the next step is taken.
    due: Instant,
    awaits_answer: bool,
    /// Changes may have been missed.
    needs_sync: bool,
}

impl Heartbeat {
    /// It begins by asking for all states.
    pub fn new(now: Instant) -> Self {
        Self { due: now, awaits_answer: false, needs_sync: true }
    }

    /// Notes a message from the blueprint.
    pub fn note_message(&mut self, now: Instant) {
        self.awaits_answer = false;
        self.due = if self.needs_sync { now } else { now + PERIOD };
    }

    /// Notes that the blueprint has left a call or a query unanswered.
    pub fn note_missed_answer(&mut self, now: Instant) {
        self.needs_sync = true;
        if !self.awaits_answer {
            self.due = now;
        }
    }

    /// The step that is due, if any.
    pub fn step(&mut self, now: Instant) -> Option<Step> {
        if now < self.due {
            return None;
        }
        let step = match (self.awaits_answer, self.needs_sync) {
            (true, _) => Step::Lost,
            (false, true) => Step::Sync,
            (false, false) => Step::Ping,
        };
        *self = Self { due: now + ANSWER_LIMIT, awaits_answer: true, needs_sync: step == Step::Lost };
        Some(step)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quiet_blueprint_is_lost_within_35_seconds_and_is_synced_when_it_is_back() {
        let start = Instant::now();
        let (mut heartbeat, at) = (Heartbeat::new(start), |seconds| start + Duration::from_secs(seconds));
        assert_eq!(heartbeat.step(at(0)), Some(Step::Sync));
        heartbeat.note_message(at(0));
        let steps = [29, 30, 34, 35].map(|seconds| heartbeat.step(at(seconds)));
        assert_eq!(steps, [None, Some(Step::Ping), None, Some(Step::Lost)]);
        heartbeat.note_message(at(36));
        assert_eq!(heartbeat.step(at(36)), Some(Step::Sync));
    }
}
