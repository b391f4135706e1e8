//! The dialogue state for anaphora: what "it" and "more" refer to.

use super::Command;
use crate::home::{AttributeId, DeviceId, Direction, Operation, Sense};
use crate::parse::Frame;

/// What the last sentence was about.
#[derive(Debug, Clone)]
pub struct Recent {
    pub devices: Vec<DeviceId>,
    /// The attribute of its last command.
    pub attribute: Option<AttributeId>,
    /// Which way that attribute went.
    pub direction: Option<Direction>,
    /// It turned its devices off.
    pub is_ended: bool,
    /// Its last frame. If that had no target, it has the one from the sentence before.
    pub frame: Frame,
}

impl Recent {
    /// The state after a sentence that ended in `frame` and gave `commands`. `before` is the state before it.
    pub fn new(frame: &Frame, commands: &[Command], before: Option<&Self>) -> Self {
        let mut frame = frame.clone();
        if let Some(before) = before.filter(|_| frame.target.is_empty()) {
            frame.target = before.frame.target.clone();
        }
        let mut devices: Vec<_> = commands.iter().map(|command| command.device).collect();
        devices.sort_unstable();
        devices.dedup();
        let goes = |way| frame.action.can_mean(|sense| matches!(sense, Sense::Change(_, own) if *own == way));
        let direction = match commands.last().map(|command| command.operation) {
            Some(Operation::Increase) => Some(Direction::Up),
            Some(Operation::Decrease | Operation::Close) => Some(Direction::Down),
            Some(Operation::Set) if frame.action.can_mean(|sense| *sense == Sense::Operation(Operation::Close)) => {
                Some(Direction::Down)
            }
            _ => [Direction::Down, Direction::Up].into_iter().find(|way| goes(*way)),
        };
        let is_ended = commands.iter().all(|command| command.operation == Operation::Off);
        Self { devices, is_ended, attribute: commands.last().and_then(|command| command.attribute), direction, frame }
    }
}
