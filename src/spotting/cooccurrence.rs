//! The *semantic score* of the paper's equations 3 and 4: how often keywords occur together in the commands that the
//! home can take.

use super::keyword::Keyword;
use crate::home::{Attribute, DeviceId, Home, Operation, Place, Sense};

/// One possible command: an operation on a device, or something done to one of its attributes.
#[derive(Clone, Copy)]
struct PossibleCommand<'a> {
    device: DeviceId,
    action: Action<'a>,
}

#[derive(Clone, Copy)]
enum Action<'a> {
    Operate(Operation),
    Adjust(&'a Attribute),
}

impl PossibleCommand<'_> {
    /// How many keywords it is made of: position, device, attribute and operation, less those it lacks.
    fn keywords(self, home: &Home) -> usize {
        2 + usize::from(home[self.device].room.is_some()) + usize::from(matches!(self.action, Action::Adjust(_)))
    }

    /// Whether `keyword` can be one of them.
    fn holds(self, home: &Home, keyword: &Keyword) -> bool {
        let range = match self.action {
            Action::Operate(_) => None,
            Action::Adjust(attribute) => attribute.range,
        };
        let takes_number =
            keyword.number.zip(range).is_some_and(|(number, range)| (range.low..=range.high).contains(&number));
        let means = |sense: &Sense| match (sense, self.action) {
            (Sense::Operation(wanted), Action::Operate(operation)) => operation == *wanted,
            (Sense::Operation(_), _) | (_, Action::Operate(_)) => false,
            (Sense::Value(id, value), Action::Adjust(attribute)) => {
                attribute.id == *id && attribute.values.iter().any(|known| **known == **value)
            }
            (other, Action::Adjust(attribute)) => other.attribute().map_or(range.is_some(), |id| id == attribute.id),
        };
        let is_here = |place: &Option<Place>| match (place, home[self.device].room) {
            (Some(Place::Rooms(rooms) | Place::Floor(rooms)), Some(room)) => rooms.contains(&room),
            _ => false,
        };
        takes_number
            || keyword.entry(home).is_some_and(|entry| {
                is_here(&entry.place)
                    || entry.thing.as_ref().is_some_and(|thing| thing.covers(self.device))
                    || entry.senses.iter().any(means)
            })
    }
}

/// Of all the keywords that share a possible command with `keyword`, the share that are among `neighbours`. The paper
/// writes it as the sum of SS(neighbour | keyword).
pub fn semantic_score(home: &Home, keyword: &Keyword, neighbours: &[&Keyword]) -> f32 {
    let (mut together, mut with_any) = (0, 0);
    for device in home.devices() {
        let operations = home[device].kind.operations().iter().map(|operation| Action::Operate(*operation));
        for action in operations.chain(home[device].attributes.iter().map(Action::Adjust)) {
            let command = PossibleCommand { device, action };
            if command.holds(home, keyword) {
                with_any += command.keywords(home) - 1;
                together += neighbours.iter().filter(|neighbour| command.holds(home, neighbour)).count();
            }
        }
    }
    together as f32 / with_any.max(1) as f32
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spotting::Spotter;

    #[test]
    fn the_score_is_the_share_of_a_keywords_company() {
        let text = "[rooms.den]\n[devices]\nkettle = { kind = 'switch', room = 'den' }\nblind = { kind = 'cover' }";
        let home = std::sync::Arc::new(Home::parse("home.toml".as_ref(), text).unwrap());
        let words = Spotter::new(home.clone()).spot_text("den kettle off open").keywords;
        // The kettle is in two commands, each with two other keywords: den twice, on once, off once.
        assert_eq!(semantic_score(&home, &words[1], &[&words[0], &words[2]]), 0.75);
        assert_eq!(semantic_score(&home, &words[1], &[&words[3]]), 0.0);
    }
}
