//! What a frame is judged against: the home, its devices' states, and where the speaker is.

use std::cell::RefCell;

use crate::home::{Home, RoomId, States};

/// The home as the speaker finds it.
#[derive(Clone, Copy)]
pub struct Situation<'a> {
    pub home: &'a Home,
    pub states: &'a States,
    /// The microphone's room.
    pub room: Option<RoomId>,
    /// Why devices were chosen, for people to read. They end up in the decision.
    pub notes: &'a RefCell<Vec<String>>,
}

impl Situation<'_> {
    pub fn note(&self, note: String) {
        self.notes.borrow_mut().push(note);
    }
}
