//! Who has sent a sentence: each satellite's room, dialogue and calm voice.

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

/// Past so many, the one that has been quiet longest is forgotten.
const MAX_CALLERS: usize = 256;
/// Home Assistant's own ids are shorter.
const MAX_ID: usize = 255;

/// A satellite, another device such as a phone, or one conversation that has no device.
pub struct Caller {
    /// The satellite's entity id, or else the device's id.
    pub id: Option<String>,
    /// The keyword file or the settings name it.
    pub is_known: bool,
    pub room: Option<RoomId>,
    pub dialogue: SharedDialogue,
    /// `None` until it is needed.
    pub calm: Cell<Option<CalmVoice>>,
    /// How many of our replies in a row have been questions.
    pub questions: Cell<usize>,
    /// When it was last asked a guard's question.
    pub challenged: Cell<Option<Instant>>,
    seen: Cell<Instant>,
    home: Arc<Home>,
}

#[derive(Default)]
pub struct Callers(HashMap<String, Rc<Caller>>);

impl Callers {
    /// The sender of a sentence, as it was left. Its dialogue ends when the keyword file changes.
    pub fn find(&mut self, service: &Service, home: &Arc<Home>, context: Context) -> Rc<Caller> {
        let [satellite, device, conversation] = [context.satellite_id, context.device_id, context.conversation_id]
            .map(|id| id.filter(|id| (1..=MAX_ID).contains(&id.len())));
        let listed = || service.settings.rooms.iter().chain(&home.satellites);
        let by_device = listed().find(|one| one.device.is_some() && one.device == device).map(|one| one.id.clone());
        let id = satellite.or(by_device).or(device.clone());
        let key = id.clone().unwrap_or_else(|| format!("conversation {}", conversation.unwrap_or_default()));
        let caller = match self.0.remove(&key) {
            Some(known) if Arc::ptr_eq(&known.home, home) => known,
            old => {
                let is_it = |one: &&Satellite| [&id, &device].iter().any(|own| own.as_ref() == Some(&one.id));
                let dialogue = SharedDialogue::new(Arc::clone(home), service.unit.clock.clone());
                dialogue.lock().decider.has_assist = service.unit.has_assist;
                Rc::new(Caller {
                    is_known: listed().any(|one| is_it(&one)),
                    room: listed().filter(is_it).find_map(|one| home.find_room(one.room.as_ref()?)),
                    id,
                    dialogue,
                    calm: old.and_then(|old| old.calm.take()).into(),
                    questions: Cell::new(0),
                    challenged: Cell::new(None),
                    seen: Cell::new(Instant::now()),
                    home: Arc::clone(home),
                })
            }
        };
        if self.0.len() >= MAX_CALLERS {
            let oldest = self.0.iter().min_by_key(|(_, one)| (one.is_known, one.seen.get()));
            oldest.map(|(key, _)| key.clone()).and_then(|key| self.0.remove(&key));
        }
        caller.seen.set(Instant::now());
        self.0.insert(key, Rc::clone(&caller));
        caller
    }

    /// The one that a new stream most likely comes from: the last to have been asked a question that is still open.
    pub fn likeliest(&self, home: &Arc<Home>, time: f64) -> Option<&Rc<Caller>> {
        let is_open = |one: &&Rc<Caller>| one.dialogue.lock().decider.awaits_answer(time);
        self.0.values().filter(|one| Arc::ptr_eq(&one.home, home)).filter(is_open).max_by_key(|one| one.seen.get())
    }
}
