//! The parts that words play when they name no place, device or action.

use serde::Deserialize;

/// A heading under `[roles]` in a language pack. A phrase may have several.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Means nothing: "um".
    Filler,
    /// A filler, except where it could be part of a name: "the right lamp".
    Interjection,
    /// Means nothing after a place: "the kitchen area".
    Locative,
    /// Makes the next word a noun: "the".
    Article,
    /// Marks a command: "please".
    Request,
    /// Makes a question a command: "could you".
    Modal,
    /// Makes a description a command: "make sure".
    Ensure,
    /// Starts a command without saying which: "turn".
    Verb,
    /// Is only a phrase at the start of a clause: "light up".
    Opener,
    /// Before a goal.
    To,
    /// Before the value that is to be replaced.
    From,
    /// Before an amount.
    By,
    /// Before a level or a time of day.
    At,
    /// Before a place, or a length of time.
    In,
    /// Joins devices or commands.
    And,
    /// Joins commands, or starts an exception.
    But,
    /// Offers a choice.
    Or,
    /// Repeats the last command on something else: "too".
    Also,
    /// Widens a kind to the whole home.
    All,
    /// Covers the things just listed, or else works as [`Role::All`].
    Each,
    /// Exactly two.
    Both,
    /// The lights, fans and media players.
    Everything,
    /// Starts a list of exceptions.
    Except,
    /// Ends a list of exceptions, or makes one of the words before it.
    Excepted,
    /// Some of a kind, without saying which: "the others". Only exceptions can say.
    Rest,
    /// Names what must stay as it is: "leave".
    Keep,
    /// Negates the sentence, or takes out the noun after it.
    Not,
    /// Negates the sentence.
    Negation,
    /// Declines, corrects or negates, by its place.
    No,
    /// Straight before a thing it negates, and corrects nothing: "no TV".
    NoneOf,
    /// Agrees.
    Yes,
    /// Takes the sentence back.
    Cancel,
    /// What follows replaces what came before.
    Correction,
    /// A time, which is never passed over in a command.
    Later,
    /// Makes a condition of any clause: "unless".
    Condition,
    /// Makes a condition of a remark that runs into a command: the 就 of 天黑就开灯.
    Then,
    /// After the number of an hour: 点.
    Hour,
    /// Shows that the whole sentence is talk: "said".
    Talk,
    /// Makes a quotation, or a question, of a command that follows: "said", "why".
    Quotes,
    /// Starts a remark about the speaker or the situation: "I'm".
    Subject,
    /// A [`Role::Subject`] that may also comment on the words before it: 太 in 开空调太费电.
    Predicate,
    /// Shows that the room in a remark is not the one that a command means: "off to", "than".
    Elsewhere,
    /// Starts a reason, even in the middle of a clause.
    Because,
    /// A word that such remarks end on: "dark".
    Remark,
    /// A remark that asks for a remedy in the room it names: "too dark".
    Complaint,
    /// Starts a question, or inside a clause makes it a statement: "is".
    Copula,
    /// Makes a statement of a command that nothing else marks.
    Done,
    /// Makes a question.
    Question,
    /// Makes a question at the start of a clause: "any".
    QuestionFirst,
    /// Makes a question unless there is a [`Role::Modal`].
    QuestionParticle,
    /// Refers to the last target: "it".
    Pronoun,
    /// Stands for a noun: "the bedroom one".
    One,
    /// Turns the next word around: "less".
    Less,
    /// A change of strength, which says nothing of a temperature: 强.
    Force,
    /// Said of an air conditioner, it changes the cooling and not the temperature: "up".
    Effort,
    /// Goes the way of the last change, if nothing else says which: "more".
    More,
    /// A share of the way, which a direction turns into an amount: "a quarter".
    Fraction,
    /// Counts things, so a number before it is no level: 台.
    Classifier,
    /// One step.
    Slightly,
    /// As far as it goes.
    Fully,
    /// The microphone's room.
    Here,
    /// A room that the speaker has to be asked for: "my room".
    OwnRoom,
    /// The whole home.
    House,
    /// Raises the priority.
    Hasty,
    /// Lowers the priority.
    Relaxed,
    /// After a percentage.
    Percent,
    /// Before a percentage.
    PercentBefore,
    /// After a number of tenths.
    Tenths,
    /// After a temperature.
    Degrees,
    /// Names the Celsius scale.
    Celsius,
    /// Names the Fahrenheit scale.
    Fahrenheit,
    /// After a colour temperature.
    Kelvin,
    /// After a number of steps.
    Steps,
    /// Adds a half to the number before it.
    Half,
    /// The unit's wake phrase.
    Wake,
}

impl Role {
    /// The roles of words that only smooth a sentence.
    pub const IDLE: [Self; 12] = {
        use Role::*;
        [Filler, Interjection, Locative, Classifier, Article, Request, Modal, Hasty, Relaxed, Wake, Yes, Done]
    };

    /// The roles that only tell what sort of clause a word is in. A trained reader weighs them; without one they decide.
    pub const OF_TALK: [Self; 14] = {
        use Role::*;
        [
            Talk,
            Then,
            Quotes,
            Subject,
            Predicate,
            Elsewhere,
            Because,
            Remark,
            Complaint,
            Copula,
            Ensure,
            Question,
            QuestionFirst,
            QuestionParticle,
        ]
    };
}

/// A set of roles.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Roles(u128);

const _: () = assert!((Role::Wake as u32) < u128::BITS, "each role needs a bit, and Wake is the last");

impl Roles {
    /// The set of just these.
    pub const fn of(roles: &[Role]) -> Self {
        match roles {
            [] => Self(0),
            [first, rest @ ..] => Self(1 << *first as u32 | Self::of(rest).0),
        }
    }

    /// Whether `role` is in the set.
    pub fn has(self, role: Role) -> bool {
        self.any(&[role])
    }

    /// Whether any of `roles` is in the set.
    pub fn any(self, roles: &[Role]) -> bool {
        self.0 & Self::of(roles).0 != 0
    }

    /// The union.
    pub fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// The set less `roles`.
    pub fn without(self, roles: &[Role]) -> Self {
        Self(self.0 & !Self::of(roles).0)
    }

    /// Those of `roles` that are in the set.
    pub fn only(self, roles: &[Role]) -> Self {
        Self(self.0 & Self::of(roles).0)
    }

    /// Whether there is no role.
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }
}
