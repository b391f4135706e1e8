//! When an addressed utterance is over: soon if it is complete and explicit, later if it could go on.

use super::recognition::Recognised;
use super::{LISTENING, Listener, TAIL, Utterance};
use crate::audio::{Endpointer, RATE, millis, seconds};
use crate::decide::{Concept, Context, Outcome, Reason, concepts};
use crate::home::{Operation, States};
use crate::language::Role;
use crate::speech::{Lead, Recogniser};

/// The pauses that end an utterance: one that is complete and explicit; most others; one whose target a room or an
/// exception could still narrow; and one that stops short of a command, where the speaker may be thinking.
pub const SHORT_PAUSE: u64 = millis(336) as u64;
pub const PAUSE: u64 = millis(640) as u64;
const OPEN_PAUSE: u64 = millis(1100) as u64;
pub const LONG_PAUSE: u64 = millis(1400) as u64;

/// Where talk or noise goes on, the speaker has stopped when nothing has stood out of it for this long.
/// Standing out is being this many dB over the room as it was before the call.
const OVER_ROOM: (f32, u64) = (2.0, millis(640) as u64);
/// For talk that began with the call: being within this many dB of the speaker's peak.
const NEAR_PEAK: (f32, u64) = (8.0, millis(1400) as u64);
/// A command may be this many dB softer than its call, and whatever is this near its peak is a part of it.
const SOFTER: f32 = 3.0;
const UNDER_PEAK: f32 = 7.0;
/// A room that is voiced for over this share of the time has talk in it.
const TALK_SHARE: f32 = 0.4;
/// Speech is clear where its peak is this many dB over the room's floor.
const CLEAR: f32 = 28.0;
/// Sound kept after the last frame that stood out, since a word's end is faint.
const FAINT_TAIL: u64 = millis(400) as u64;
/// How often the wait starts again because the next words may be the speaker's.
const MAX_REPRIEVES: u8 = 2;

/// What is known of talk that goes on behind the speaker.
#[derive(Default)]
pub struct Backdrop {
    /// The level that it reached before the call, in dB, if there was any.
    level: Option<f32>,
    /// Speech up to here counts as the speaker's, however faint.
    granted: u64,
    reprieves: u8,
    /// What was recognised up to the last place where the speaker seemed to stop.
    last: Option<(u64, Option<Recognised>)>,
}

impl Backdrop {
    /// The room in the seconds before `start`.
    pub fn before(sound: &Endpointer, start: u64) -> Self {
        let span = start.saturating_sub(3 * RATE as u64)..start;
        let is_talk = start > millis(250) as u64 && sound.voiced_share(span.clone()) > TALK_SHARE;
        Self { level: is_talk.then(|| sound.level(span, 0.95)), ..Self::default() }
    }

    pub fn is_talk(&self) -> bool {
        self.level.is_some()
    }
}

impl<R: Recogniser> Listener<R> {
    /// The pause that ends the utterance as it stands.
    pub(super) fn pause_after(&self, recognised: Option<&Recognised>, context: Context) -> u64 {
        let Some(Recognised { spotted, preview: Some(decision), rests_on_room, .. }) = recognised else { return PAUSE };
        let home = &*self.home;
        let says = |roles: &[Role]| {
            spotted.best.iter().any(|word| word.entry.is_some_and(|id| home.lexicon[id].roles.any(roles)))
        };
        let is_placed = concepts(home, &spotted.best).contains(&Some(Concept::Position));
        let is_several = decision.commands.iter().any(|command| command.device != decision.commands[0].device);
        let may_narrow = says(&[Role::All, Role::Everything]) && !says(&[Role::Except, Role::Excepted])
            || !is_placed && (*rests_on_room || is_several && !says(&[Role::And]));
        let lacks_amount = decision.commands.iter().any(|command| {
            matches!(command.operation, Operation::Increase | Operation::Decrease) && command.value.is_none()
        });
        match (decision.outcome, decision.reason) {
            (_, Some(Reason::Incomplete)) => LONG_PAUSE,
            _ if self.spotter.dangles(spotted) => LONG_PAUSE,
            (_, Some(Reason::Ambiguous)) => OPEN_PAUSE,
            (Outcome::Act | Outcome::Answer, _) if may_narrow => OPEN_PAUSE,
            // A yes that opens a door must have the time to be taken back.
            (Outcome::Act, _) if !lacks_amount && !self.decider.awaits_answer(context.began) => SHORT_PAUSE,
            _ => PAUSE,
        }
    }

    /// Whether noise or echo comes near enough to the speech since `start` to hide a faint word from the detector.
    pub(super) fn is_noisy(&self, start: u64) -> bool {
        let sound = &self.endpointer;
        let floor = sound.level(start.saturating_sub(RATE as u64)..sound.position(), 0.1);
        sound.level(start..sound.position(), 1.0) - floor < CLEAR
    }

    /// Where the speaker stopped and what they said, if they have stopped although the sound has not.
    pub(super) fn end_over_backdrop(
        &mut self,
        utterance: &mut Utterance,
        states: &States,
    ) -> Option<(u64, Option<Recognised>)> {
        let (sound, backdrop) = (&self.endpointer, &utterance.backdrop);
        let (now, start) = (sound.position(), utterance.start);
        let faded = |level: f32, wait: u64| {
            let end = sound.last_above(start, level).unwrap_or(start);
            (now >= end.max(backdrop.granted) + wait && utterance.voice_end > end + FAINT_TAIL - TAIL).then_some(end)
        };
        let peak = sound.level(start..now, 1.0).max(sound.level(utterance.called_at..now, 1.0) - SOFTER);
        let over_room = backdrop.level.map(|level| (level + OVER_ROOM.0).min(peak - UNDER_PEAK));
        if over_room.is_some_and(|level| sound.last_above(start, level).is_none())
            && now < utterance.called_at + LISTENING
        {
            // The talk between the call and the command is no part of either.
            utterance.start = start.max(sound.oldest_needed());
            return None;
        }
        let end = over_room.and_then(|level| faded(level, OVER_ROOM.1)).or(faded(peak - NEAR_PEAK.0, NEAR_PEAK.1))?;
        let cut = (end + FAINT_TAIL).min(now - TAIL);
        let known = utterance.backdrop.last.take().filter(|(at, _)| *at == end).map(|(_, recognised)| recognised);
        let recognised =
            known.unwrap_or_else(|| (end > start).then(|| self.recognise(utterance, start..cut, states)).flatten());
        let wanted = self.pause_after(recognised.as_ref(), self.context(utterance, cut, states));
        let is_understood = recognised.as_ref().is_some_and(Recognised::is_understood);
        let may_wait = utterance.backdrop.reprieves < MAX_REPRIEVES;
        let goes_on = match is_understood && wanted < LONG_PAUSE {
            true => self.continues(utterance, recognised.as_ref(), end, may_wait, states),
            // After a lone wake phrase the speaker has 6 s to begin.
            false => may_wait || recognised.is_none() && now < utterance.called_at + LISTENING,
        };
        if !goes_on {
            return Some((end, recognised));
        }
        (utterance.backdrop.granted, utterance.backdrop.last) = (now, Some((end, recognised)));
        utterance.backdrop.reprieves = utterance.backdrop.reprieves.saturating_add(1);
        None
    }

    /// Whether the faint words after `end` go on with the sentence. If they only begin as if they might, `may_wait` decides.
    fn continues(
        &mut self,
        utterance: &Utterance,
        so_far: Option<&Recognised>,
        end: u64,
        may_wait: bool,
        states: &States,
    ) -> bool {
        use Role::*;
        let sound = &self.audio[(utterance.start - self.audio_start) as usize..];
        self.recognisers[0].listen(sound);
        let heard = self.recognisers[0].transcribe(&self.grammar, Lead::None, false);
        let whole = self.spotter.spot(&heard, crate::spotting::Method::Held);
        let decided =
            self.decider.preview(&whole, self.context(utterance, end, states)).map(|decision| decision.commands);
        let known = so_far.and_then(|one| one.preview.as_ref()).map(|decision| &decision.commands);
        if decided.as_ref().is_some_and(|commands| !commands.is_empty() && Some(commands) != known) {
            return true;
        }
        let free = whole.free;
        let from = seconds(end.saturating_sub(utterance.start)) as f32;
        let mut later = free.iter().filter(|keyword| keyword.words[0].start >= from).peekable();
        let leads_on = later.peek().is_some_and(|first| {
            let entry = first.entry.map(|id| &self.home.lexicon[id]);
            first.number.is_some()
                || entry.is_some_and(|entry| {
                    entry.roles.any(&[And, But, Except, Not, No, Correction, Cancel, Later, In, To, At, By, Keep])
                        || entry.place.is_some()
                        || entry.thing.is_some()
                        || entry.is_action()
                })
        });
        leads_on && (may_wait || later.all(|keyword| !keyword.is_unknown()))
    }
}
