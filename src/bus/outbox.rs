//! The results that wait to be published: the most urgent first, but each device's commands in order.

use crate::core::Delivery;

fn share_a_device(a: &Delivery, b: &Delivery) -> bool {
    a.report.commands.iter().any(|own| b.report.commands.iter().any(|command| command.device == own.device))
}

/// Takes the most urgent result from `waiting`, which is oldest first. If an older result commands one of the same
/// devices, that one is taken instead.
pub fn take_next(waiting: &mut Vec<Delivery>) -> Option<Delivery> {
    let mut next = (0..waiting.len()).rev().max_by_key(|at| waiting[*at].report.priority)?;
    while let Some(earlier) = waiting[..next].iter().position(|earlier| share_a_device(earlier, &waiting[next])) {
        next = earlier;
    }
    Some(waiting.remove(next))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::home::{Home, States};
    use crate::listener::TypedDialogue;

    #[test]
    fn urgency_overtakes_other_devices_but_never_its_own() {
        let home = Arc::new(Home::example("en"));
        let mut reader = TypedDialogue::new(home.clone());
        let said = [
            "fan on, no rush",
            "TV on",
            "reading lamp on",
            "kettle on, no rush",
            "quick, kettle off",
            "quick, hall light on",
        ];
        let mut waiting = said
            .map(|text| Delivery::heard(reader.read(text, None, &States::default()).into(), home.clone(), 0..0))
            .into();
        let sent: Vec<String> =
            std::iter::from_fn(|| take_next(&mut waiting)).map(|sent| sent.report.commands[0].shorthand()).collect();
        assert_eq!(sent, ["kettle:on", "kettle:off", "hall_light:on", "tv:on", "reading_lamp:on", "fan:on"]);
    }
}
