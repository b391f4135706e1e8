//! What a reader says of each word: four labels, one from each *head* of the network.
//!
//! [`Tag`] is the word's own slot. [`Act`], [`Intent`] and [`Topic`] describe its clause. In "I could do with a flat
//! white", they are `command`, `on` and `coffee`. `training/reader/labels.md` defines them all, and calls an intent an
//! operation.

use crate::home::ids::ids;
use crate::home::{AttributeId, Direction, Operation, Sense};

ids! {
    /// What a clause does.
    Act {
        Command = "command", Question = "question", Statement = "statement", Complaint = "complaint",
        Negation = "negation", Condition = "condition", Other = "other",
    }
}

ids! {
    /// What a word is in its clause. A word with no tag may be passed over.
    Tag { None = "none", Place = "place", Thing = "thing", Action = "action", Number = "number", Time = "time" }
}

ids! {
    /// What a clause asks for, whatever the device.
    Intent {
        None = "none", Set = "set", On = "on", Off = "off", Open = "open", Close = "close", Lock = "lock",
        Unlock = "unlock", Play = "play", Pause = "pause", Next = "next", Previous = "previous", Mute = "mute",
        Unmute = "unmute", Up = "up", Down = "down", Again = "again",
    }
}

ids! {
    /// The purpose of the device that a clause means and does not name. Each is a key of a pack's `[purposes]`.
    Topic {
        None = "none", Light = "light", Sound = "sound", Heat = "heat", Cool = "cool", Air = "air", Coffee = "coffee",
        Kettle = "kettle", Floor = "floor", Laundry = "laundry", Drying = "drying", Dishes = "dishes", Rice = "rice",
        Bath = "bath", Garden = "garden", Lawn = "lawn", Humidify = "humidify", Dehumidify = "dehumidify",
        Purify = "purify", Fumes = "fumes", Tv = "tv",
    }
}

/// Where each head starts in [`Labels`], and where the last ends.
pub const HEADS: [usize; 5] = {
    let (tag, intent) = (Act::ALL.len(), Act::ALL.len() + Tag::ALL.len());
    [0, tag, intent, intent + Intent::ALL.len(), intent + Intent::ALL.len() + Topic::ALL.len()]
};

/// One of the four kinds of label.
pub trait Label: Copy + PartialEq + 'static {
    const HEAD: usize;
    const VALUES: &[Self];

    fn index(self) -> usize;
}

macro_rules! heads {
    ($($label:ident = $head:literal),*) => {$(
        impl Label for $label {
            const HEAD: usize = $head;
            const VALUES: &[Self] = Self::ALL;

            fn index(self) -> usize {
                self as usize
            }
        }
    )*};
}
heads!(Act = 0, Tag = 1, Intent = 2, Topic = 3);

/// The probability of each label, for one keyword or as the mean of several.
#[derive(Debug, Clone, Copy)]
pub struct Labels(pub [f32; HEADS[4]]);

impl Labels {
    /// These labels with no doubt, and no intent or topic.
    pub fn certain(act: Act, tag: Tag) -> Self {
        let mut labels = Self([0.0; HEADS[4]]);
        for at in [act.index(), HEADS[1] + tag.index(), HEADS[2], HEADS[3]] {
            labels.0[at] = 1.0;
        }
        labels
    }

    /// The same, with no doubt of the tag.
    pub fn tagged(mut self, tag: Tag) -> Self {
        self.0[HEADS[1]..HEADS[2]].fill(0.0);
        self.0[HEADS[1] + tag.index()] = 1.0;
        self
    }

    pub fn mean(all: &[Self]) -> Self {
        Self(std::array::from_fn(|at| all.iter().map(|one| one.0[at]).sum::<f32>() / all.len().max(1) as f32))
    }

    /// The probability of `label`.
    pub fn of<L: Label>(&self, label: L) -> f32 {
        self.0[HEADS[L::HEAD] + label.index()]
    }

    /// The probability that one of the labels which pass `test` is right.
    pub fn of_any<L: Label>(&self, test: impl Fn(L) -> bool) -> f32 {
        L::VALUES.iter().filter(|label| test(**label)).map(|label| self.of(*label)).sum()
    }

    /// The likeliest label of one head.
    pub fn best<L: Label>(&self) -> L {
        L::VALUES.iter().fold(L::VALUES[0], |best, label| if self.of(*label) > self.of(best) { *label } else { best })
    }

    /// Multiplies by `factor` the odds that the word has a tag other than [`Tag::None`].
    pub fn weigh_tags(&mut self, factor: f32) {
        let tags = &mut self.0[HEADS[1]..HEADS[2]];
        tags[Tag::None.index()] /= factor;
        let total: f32 = tags.iter().sum();
        tags.iter_mut().for_each(|share| *share /= total);
    }
}

impl Act {
    /// Whether it asks something of the home.
    pub fn is_request(self) -> bool {
        matches!(self, Self::Command | Self::Question)
    }
}

impl Intent {
    /// What it can mean to a device, the preferred first.
    pub fn senses(self) -> Vec<Sense> {
        use Operation::*;
        let operations: &[Operation] = match self {
            Self::None | Self::Set => &[],
            Self::Up | Self::Again => return vec![Sense::Change(None, Direction::Up)],
            Self::Down => return vec![Sense::Change(None, Direction::Down)],
            Self::On => &[On, Activate],
            Self::Off => &[Off],
            Self::Open => &[Open],
            Self::Close => &[Close],
            Self::Lock => &[Lock],
            Self::Unlock => &[Unlock],
            Self::Play => &[Play],
            Self::Pause => &[Pause, Stop],
            Self::Next => &[Next],
            Self::Previous => &[Previous],
            Self::Mute => &[Mute],
            Self::Unmute => &[Unmute],
        };
        operations.iter().copied().map(Sense::Operation).collect()
    }

    /// The intent that a sense serves: both "stop" and "pause" serve [`Self::Pause`].
    pub fn of(sense: &Sense) -> Self {
        match sense {
            Sense::Change(_, Direction::Up) => Self::Up,
            Sense::Change(_, Direction::Down) => Self::Down,
            Sense::Operation(Operation::Activate) => Self::On,
            Sense::Operation(Operation::Stop) => Self::Pause,
            Sense::Operation(Operation::Dock) => Self::Off,
            Sense::Operation(Operation::Arm) => Self::Lock,
            Sense::Operation(Operation::Disarm) => Self::Unlock,
            Sense::Operation(operation) => Self::from_id(operation.id()).unwrap_or(Self::None),
            Sense::Value(..) | Sense::Level(..) => Self::Set,
            Sense::Attribute(_) => Self::None,
        }
    }

    /// The intent that undoes it.
    pub fn opposite(self) -> Option<Self> {
        match self {
            Self::Up => Some(Self::Down),
            Self::Down => Some(Self::Up),
            other => Self::from_id(Operation::from_id(other.id())?.opposite()?.id()),
        }
    }
}

impl Topic {
    /// The attribute that goes up and down with it.
    pub fn attribute(self) -> Option<AttributeId> {
        match self {
            Self::Light => Some(AttributeId::BRIGHTNESS),
            Self::Sound => Some(AttributeId::VOLUME),
            Self::Heat | Self::Cool => Some(AttributeId::TEMPERATURE),
            Self::Air => Some(AttributeId::SPEED),
            _ => None,
        }
    }
}
