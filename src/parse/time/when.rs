//! When a command is to be carried out, and when it is to be undone.

use super::{Lead, Part, Phrase, clock_time};
use crate::schedule::ClockTime;

/// A time as it was said.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Moment {
    /// So many seconds from now; or, as an end, from the start.
    After(f64),
    /// Its hour may be missing: "tonight".
    At(ClockTime),
    /// Too vague to keep, so it has to be asked for: "later", "for a bit".
    Unsaid,
}

/// The time slot of a frame. "On at six for an hour" has a start and an end.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct When {
    /// `None` is now.
    pub start: Option<Moment>,
    /// When the command is undone. `None` is never.
    pub end: Option<Moment>,
    /// As it was said.
    pub words: String,
    /// It came before the command's action, and so holds for the commands that follow too.
    pub is_fronted: bool,
}

impl Moment {
    /// The moment that an answer to "when?" or "for how long?" names. A bare number is minutes, if a length is wanted.
    pub fn answer(phrases: &[Phrase], wants_length: bool) -> Option<Self> {
        match phrases {
            [Phrase { part: Part::Length(seconds), .. }] => Some(Self::After(*seconds)),
            [Phrase { part: Part::Number(minutes), lead, .. }] if wants_length || *lead == Lead::In => {
                Some(Self::After(minutes * 60.0))
            }
            _ if phrases.iter().any(|one| matches!(one.part, Part::Length(_) | Part::Unsupported)) => None,
            _ => clock_time(phrases).filter(|time| *time != ClockTime::default()).map(Self::At),
        }
    }

    /// This moment, with what an answer adds to it.
    pub fn answered(self, answer: Self) -> Self {
        match (self, answer) {
            (Self::At(asked), Self::At(given)) => Self::At(asked.with(given).unwrap_or(given)),
            _ => answer,
        }
    }
}

impl When {
    /// What the phrases of one command add up to. `bare` is what a length with no lead is taken to have.
    /// `None` if they cannot be honoured.
    pub fn of(phrases: &[&Phrase], bare: Lead) -> Option<Self> {
        let mut when = Self::default();
        // The phrases that make up the time of day of the start, and of the end.
        let mut clocks = [Vec::new(), Vec::new()];
        let mut is_ending = false;
        for phrase in phrases {
            let (slot, moment) = match (phrase.part, if phrase.lead == Lead::None { bare } else { phrase.lead }) {
                (Part::Scheduling, _) => continue,
                (Part::Unsupported, _) | (_, Lead::By) | (Part::Length(_), Lead::At | Lead::Until | Lead::To) => {
                    return None;
                }
                (Part::Length(seconds), Lead::In) => (&mut when.start, Moment::After(seconds)),
                (Part::Length(seconds), Lead::For) => (&mut when.end, Moment::After(seconds)),
                // "Fan off ten minutes" may mean "in" or "for", so the speaker is asked.
                (Part::Length(_) | Part::Soon, _) => (&mut when.start, Moment::Unsaid),
                (Part::Awhile, _) => (&mut when.end, Moment::Unsaid),
                (Part::Number(_), _) if phrase.hour().is_none() => return None,
                (Part::Number(_), _) if phrase.lead == Lead::For && !phrase.is_certain => return None,
                (Part::Number(_) | Part::Clock { .. }, _) if phrase.lead == Lead::In => return None,
                _ => {
                    is_ending = matches!(phrase.lead, Lead::Until | Lead::To) || is_ending && phrase.lead != Lead::At;
                    clocks[usize::from(is_ending)].push(*phrase);
                    continue;
                }
            };
            if slot.replace(moment).is_some() {
                return None;
            }
        }
        for (slot, phrases) in [&mut when.start, &mut when.end].into_iter().zip(clocks) {
            if !phrases.is_empty() && slot.replace(Moment::At(clock_time(phrases)?)).is_some() {
                return None;
            }
        }
        // "Schedule the fan" leaves the time to be asked for.
        Some(if when.end.is_none() { Self { start: when.start.or(Some(Moment::Unsaid)), ..when } } else { when })
    }
}
