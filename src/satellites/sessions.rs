//! What is kept for each sender of sentences: its room, its dialogue and its calm voice.
//!
//! A sender is a satellite, another device such as a phone, or one conversation that has no device.

use std::cell::Cell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use super::Service;
use super::message::Context;
use crate::affect::CalmVoice;
use crate::decide::SharedDialogue;
use crate::home::{Home, RoomId, Satellite};

/// Past so many, the one that has been quiet longest is forgotten, those not in any file first.
const MAX_SESSIONS: usize = 256;
/// The most bytes in an id. Home Assistant's own are shorter.
const MAX_ID: usize = 255;

/// The state of one sender, from one sentence to the next.
pub struct Session {
    /// The satellite's entity id, or else the device's id.
    pub id: Option<String>,
    /// The keyword file or the settings name it.
    pub is_known: bool,
    pub room: Option<RoomId>,
    pub dialogue: SharedDialogue,
    /// How its users sound when calm, which affect is measured against. `None` until it is needed.
    pub calm: Cell<Option<CalmVoice>>,
    /// How many of our replies in a row have been questions.
    pub questions: Cell<usize>,
    /// When it was last asked to confirm a guarded command.
    pub guard_asked: Cell<Option<Instant>>,
    /// When it last sent a sentence.
    seen: Cell<Instant>,
    home: Arc<Home>,
}

/// The sessions, by their senders' ids.
#[derive(Default)]
pub struct Sessions(HashMap<String, Rc<Session>>);

impl Sessions {
    /// The session of a sentence's sender, which is made if it is new. A reloaded keyword file ends its dialogue.
    pub fn find(&mut self, service: &Service, home: &Arc<Home>, context: Context) -> Rc<Session> {
        let [satellite, device, conversation] = [context.satellite_id, context.device_id, context.conversation_id]
            .map(|id| id.filter(|id| (1..=MAX_ID).contains(&id.len())));
        let listed = || service.settings.rooms.iter().chain(&home.satellites);
        let by_device = listed().find(|one| one.device.is_some() && one.device == device).map(|one| one.id.clone());
        let id = satellite.or(by_device).or(device.clone());
        let key = id.clone().unwrap_or_else(|| format!("conversation {}", conversation.unwrap_or_default()));
        let session = match self.0.remove(&key) {
            Some(known) if Arc::ptr_eq(&known.home, home) => known,
            old => {
                let is_it = |one: &&Satellite| [&id, &device].iter().any(|own| own.as_ref() == Some(&one.id));
                let dialogue = SharedDialogue::new(Arc::clone(home), service.unit.clock.clone());
                dialogue.lock().decider.has_assist = service.unit.has_assist;
                Rc::new(Session {
                    is_known: listed().any(|one| is_it(&one)),
                    room: listed().filter(is_it).find_map(|one| home.find_room(one.room.as_ref()?)),
                    id,
                    dialogue,
                    calm: old.and_then(|old| old.calm.take()).into(),
                    questions: Cell::new(0),
                    guard_asked: Cell::new(None),
                    seen: Cell::new(Instant::now()),
                    home: Arc::clone(home),
                })
            }
        };
        if self.0.len() >= MAX_SESSIONS {
            let oldest = self.0.iter().min_by_key(|(_, one)| (one.is_known, one.seen.get()));
            if let Some(key) = oldest.map(|(key, _)| key.clone()) {
                self.0.remove(&key);
            }
        }
        session.seen.set(Instant::now());
        self.0.insert(key, Rc::clone(&session));
        session
    }

    /// The one that a new stream most likely comes from: the last to have been asked a question that is still open.
    pub fn likeliest(&self, home: &Arc<Home>, time: f64) -> Option<&Rc<Session>> {
        let is_open = |one: &&Rc<Session>| one.dialogue.lock().decider.awaits_answer(time);
        self.0.values().filter(|one| Arc::ptr_eq(&one.home, home)).filter(is_open).max_by_key(|one| one.seen.get())
    }
}
