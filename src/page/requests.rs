//! A request as the page shows it, whether it was spoken or is only tried.

use std::sync::Arc;

use serde_json::{Value, json};

use super::Unit;
use super::error::PageError;
use super::suggestion::suggest;
use crate::core::Record;
use crate::home::{Home, States};
use crate::listener::TypedDialogue;
use crate::report::{CommandReport, Report};

/// The result as it is published, and what only the page needs.
fn describe(report: &Report, home: &Home) -> Value {
    let mut described = json!(report);
    described["room"] = json!(report.room.map(|room| &home[room].id));
    described["shorthand"] = report.commands.iter().map(CommandReport::shorthand).collect();
    described["picture"] = json!(report.contour.is_some());
    described["suggestion"] = json!(suggest(report, home));
    described
}

pub fn describe_record(Record { id, time, report, home, .. }: &Record) -> Value {
    let mut described = describe(report, home);
    described["id"] = json!(id);
    described["time"] = json!(time);
    described
}

/// What `text` would do in `home`. It has a dialogue of its own, and its result never reaches the core.
pub fn try_out(unit: &Unit, home: Arc<Home>, text: &str, room: Option<&str>) -> Result<Value, PageError> {
    let room = room.map(|id| home.find_room(id).ok_or(PageError::Unknown("room"))).transpose()?;
    // `home` may be newer than the unit's, so its devices are matched by id.
    let (now, mut states) = (unit.shared.household(), States::default());
    for device in home.devices() {
        if let Some(source) = now.home.find_device(&home[device].id) {
            states.copy(device, &now.states, source);
        }
    }
    let mut typed = TypedDialogue::new(Arc::clone(&home));
    {
        let decider = &mut typed.dialogue().lock().decider;
        decider.has_assist = unit.has_assist;
        decider.schedule = unit.shared.schedule().of(None);
    }
    Ok(describe(&typed.read(text, room, &states), &home))
}
