//! The semantic score of the paper's equations 3 and 4, over the commands that the home can take.

use super::keyword::Keyword;
use crate::home::{Attribute, DeviceId, Home, Operation, Place, Sense};

/// One possible command: an operation on a device, or something done to one of its attributes.
#[derive(Clone, Copy)]
struct Possible<'a> {
    device: DeviceId,
    deed: Result<Operation, &'a Attribute>,
}

impl Possible<'_> {
    /// How many keywords it is made of: position, device, attribute and operation, less those it lacks.
    fn keywords(self, home: &Home) -> usize {
        2 + usize::from(home[self.device].room.is_some()) + usize::from(self.deed.is_err())
    }

    fn holds(self, home: &Home, keyword: &Keyword) -> bool {
        let range = self.deed.err().and_then(|attribute| attribute.range);
        let takes_number =
            keyword.number.zip(range).is_some_and(|(number, range)| (range.low..=range.high).contains(&number));
        let means = |sense: &Sense| match (sense, self.deed) {
            (Sense::Operation(wanted), deed) => deed == Ok(*wanted),
            (Sense::Value(id, value), Err(attribute)) => {
                attribute.id == *id && attribute.values.iter().any(|known| **known == **value)
            }
            (other, Err(attribute)) => other.attribute().map_or(range.is_some(), |id| id == attribute.id),
            (_, Ok(_)) => false,
        };
        takes_number
            || keyword.entry.map(|id| &home.lexicon[id]).is_some_and(|entry| {
                let is_here = matches!(&entry.place, Some(Place::Rooms(rooms) | Place::Floor(rooms)) if home[self.device].room.is_some_and(|room| rooms.contains(&room)));
                is_here || entry.thing.as_ref().is_some_and(|thing| thing.covers(self.device)) || entry.senses.iter().any(means)
            })
    }
}

/// The sum over `neighbours` of SS(neighbour | keyword).
pub fn semantic_score(home: &Home, keyword: &Keyword, neighbours: &[&Keyword]) -> f32 {
    let (mut together, mut with_any) = (0, 0);
    for device in home.devices() {
        let operations = home[device].kind.operations().iter().map(|operation| Ok(*operation));
        for deed in operations.chain(home[device].attributes.iter().map(Err)) {
            let command = Possible { device, deed };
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
