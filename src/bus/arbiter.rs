//! Arbitration: units that heard the same utterance agree on the one that serves it. Pure: the time is passed in.
//!
//! A *peer* is another unit on the same broker. A *span* is a range of samples in our own [`SoundLog`], and an
//! [`Imprint`] is the acoustic fingerprint by which a peer finds the same sound in its log.
//!
//! 1. A unit that was addressed *claims* the utterance when its sound ends ([`Stage::Heard`]).
//! 2. Each peer that finds that sound in its log claims it too, at once, however far behind its recogniser is.
//! 3. A unit that has its result waits only for peers of higher [`Rank`], and then *takes* the utterance.
//! 4. The broker puts the takes in order, and the first one wins.
//!
//! Messages carry ages and no times, so the units' clocks need not agree.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::audio::{Imprint, SKEW, SoundLog};
use crate::core::ArbitrationResult;

/// How long peers have to answer a claim. It mostly passes while the utterance is being recognised.
pub const WINDOW: Duration = Duration::from_millis(80);
/// How often an open claim is renewed.
const RENEWAL: Duration = Duration::from_millis(400);
/// How long a peer's claim holds if it is not renewed.
const LEASE: Duration = Duration::from_secs(2);
/// The longest wait for our own take to come back from the broker.
const ECHO_LIMIT: Duration = Duration::from_millis(500);
/// The longest that a claim is renewed, should our own recogniser hang.
const MAX_CLAIM_TIME: Duration = Duration::from_secs(20);
/// How long an arbitration is remembered, for a recogniser that is behind.
const RETENTION: Duration = Duration::from_secs(40);
/// How often a peer's sound is looked for again while ours may still be arriving.
const SEARCH_PERIOD: Duration = Duration::from_millis(40);
/// For this long after a question of ours, our claims come first, until the speech proves to be no answer.
const ANSWER_TIME: Duration = Duration::from_secs(20);
/// The pause that may end our span of an utterance and be missing from a peer's, in samples.
const FINAL_PAUSE: u64 = crate::audio::millis(600) as u64;
/// Bounds on what peers can make us keep.
const MAX_ARBITRATIONS: usize = 256;
const MAX_IDS: usize = 128;

/// Where a unit stands on an utterance.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// It heard the sound, and will serve it if it was called.
    Heard,
    /// It serves it.
    Taken,
    /// It found that it was not called.
    Passed,
}

/// A message on `sayso/<unit>/claim`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Claim {
    ids: Vec<String>,
    stage: Stage,
    #[serde(flatten)]
    rank: Rank,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    sound: Option<Sound>,
}

/// The strength of a claim. Fields are compared in order, and the higher rank serves.
#[derive(Debug, Clone, Copy, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
struct Rank {
    /// The unit waits for an answer, which this may be.
    #[serde(default)]
    has_asked: bool,
    /// The signal-to-noise ratio of the speech, in dB.
    snr: f32,
}

/// The sound that a claim is about. Only the claim that opens an arbitration carries it.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Sound {
    imprint: Imprint,
    /// The time since the sound ended.
    age_ms: u16,
    /// The phrase that called the unit: empty if it needs none, and absent for an answer or a follow-up.
    wake: Option<String>,
}

/// Our latest claim.
#[derive(Clone, Copy)]
struct OwnClaim {
    stage: Stage,
    rank: Rank,
    made: Instant,
}

/// A peer's latest claim.
struct PeerClaim {
    rank: Rank,
    stage: Stage,
    renewed: Instant,
}

/// What is known of the claims to one utterance.
struct Arbitration {
    /// Each unit that opens a claim gives the utterance an id of its own.
    ids: Vec<String>,
    /// Where it is in our log, if we heard it.
    span: Option<Range<u64>>,
    /// A peer's sound that we have not found yet, and when it ended.
    unmatched: Option<(Imprint, Instant)>,
    /// Our latest claim.
    own: Option<OwnClaim>,
    peer_claims: HashMap<String, PeerClaim>,
    /// The first to take it, in the broker's order.
    winner: Option<String>,
    /// When the last new sound was claimed for it.
    opened: Instant,
}

/// One unit's side of the agreement.
pub struct Arbiter {
    unit: String,
    /// Our wake phrases; one empty phrase if we need none.
    wake: Vec<String>,
    peers: HashSet<String>,
    arbitrations: Vec<Arbitration>,
    /// Our listener has dealt with all sound before this.
    listened_to: u64,
    /// When the log was last searched for unmatched sounds.
    searched: Option<Instant>,
    /// When we asked a question that is still open.
    asked: Option<Instant>,
    outgoing: Vec<Claim>,
}

/// Whether the spans share half of the shorter one.
fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    2 * a.end.min(b.end).saturating_sub(a.start.max(b.start)) > (a.end - a.start).min(b.end - b.start)
}

impl Arbitration {
    fn new(ids: Vec<String>, span: Option<Range<u64>>, opened: Instant) -> Self {
        Self { ids, span, unmatched: None, own: None, peer_claims: HashMap::new(), winner: None, opened }
    }

    /// Whether this is about the speech at `span`.
    fn is_at(&self, span: &Range<u64>) -> bool {
        self.span.as_ref().is_some_and(|own| overlap(own, span))
    }

    fn is_same_as(&self, other: &Self) -> bool {
        self.ids.iter().any(|id| other.ids.contains(id)) || other.span.as_ref().is_some_and(|span| self.is_at(span))
    }

    /// Adds what `newer` knows of the same utterance.
    fn absorb(&mut self, newer: Self) {
        let new_ids: Vec<String> = newer.ids.into_iter().filter(|id| !self.ids.contains(id)).collect();
        self.ids.extend(new_ids);
        self.ids.truncate(MAX_IDS);
        self.span = match (self.span.take(), newer.span) {
            (Some(a), Some(b)) => Some(a.start.min(b.start)..a.end.max(b.end)),
            (a, b) => a.or(b),
        };
        self.unmatched = newer.unmatched.or(self.unmatched.take());
        self.own = self.own.or(newer.own);
        self.peer_claims.extend(newer.peer_claims);
        self.winner = self.winner.take().or(newer.winner);
        self.opened = self.opened.min(newer.opened);
    }

    /// Records a claim of ours, and returns the message for it.
    fn claim(&mut self, stage: Stage, rank: Rank, now: Instant) -> Claim {
        self.own = Some(OwnClaim { stage, rank, made: now });
        Claim { ids: self.ids.clone(), stage, rank, sound: None }
    }

    /// Our claim, while it stands and nobody has taken the utterance.
    fn open_claim(&self) -> Option<OwnClaim> {
        self.own.filter(|own| own.stage == Stage::Heard && self.winner.is_none())
    }
}

impl Arbiter {
    /// A peer this much clearer, in dB, is in another room.
    const OTHER_ROOM_DB: f32 = 6.0;

    /// An arbiter that knows of no peers.
    pub fn new(unit: &str, wake: &[String]) -> Self {
        Self {
            unit: unit.to_owned(),
            wake: if wake.is_empty() { vec![String::new()] } else { wake.iter().map(|w| w.to_lowercase()).collect() },
            peers: HashSet::new(),
            arbitrations: Vec::new(),
            listened_to: 0,
            searched: None,
            asked: None,
            outgoing: Vec::new(),
        }
    }

    /// Notes a unit's status.
    pub fn set_online(&mut self, unit: &str, is_online: bool) {
        match is_online && unit != self.unit {
            true => self.peers.insert(unit.to_owned()),
            false => self.peers.remove(unit),
        };
    }

    /// Whether any other unit is online.
    pub fn has_peers(&self) -> bool {
        !self.peers.is_empty()
    }

    /// Notes that our listener has dealt with all sound before `position`.
    pub fn listened_to(&mut self, position: u64) {
        self.listened_to = position;
    }

    /// Notes whether the unit has just asked a question, or rings.
    pub fn set_asking(&mut self, is_asking: bool, now: Instant) {
        self.asked = is_asking.then_some(now);
    }

    fn rank(&self, span: &Range<u64>, log: &SoundLog, now: Instant) -> Rank {
        Rank { has_asked: self.asked.is_some_and(|asked| now < asked + ANSWER_TIME), snr: log.clarity(span) }
    }

    /// Stores `arbitration`, merged with all that are about the same utterance.
    fn merge(&mut self, arbitration: Arbitration) -> &mut Arbitration {
        let same: Vec<Arbitration> = self.arbitrations.extract_if(.., |known| known.is_same_as(&arbitration)).collect();
        let merged = same.into_iter().chain([arbitration]).reduce(|mut older, newer| {
            older.absorb(newer);
            older
        });
        if self.arbitrations.len() >= MAX_ARBITRATIONS {
            self.arbitrations.remove(0);
        }
        self.arbitrations.extend(merged);
        self.arbitrations.last_mut().expect("one was just added")
    }

    /// Claims speech that was addressed to us, and whose sound has just ended. `wake` is the phrase that called us.
    pub fn claim(&mut self, span: &Range<u64>, wake: Option<&str>, log: &SoundLog, now: Instant) {
        // A peer's claim may have covered it, give or take the pause at its end.
        let is_covered = |arbitration: &Arbitration| {
            let reaches = arbitration.span.as_ref().is_some_and(|known| known.end + FINAL_PAUSE > span.end);
            arbitration.is_at(span) && (arbitration.winner.is_some() || reaches && arbitration.open_claim().is_some())
        };
        if self.peers.is_empty() || self.arbitrations.iter().any(is_covered) {
            return;
        }
        let Some((imprint, ended)) = log.imprint(span) else { return };
        let sound = Sound {
            imprint,
            age_ms: now.duration_since(ended).as_millis().try_into().unwrap_or(u16::MAX),
            wake: wake.map(str::to_lowercase).or(self.wake.iter().find(|phrase| phrase.is_empty()).cloned()),
        };
        let id = format!("{}-{:08x}", self.unit, fastrand::u32(..));
        let rank = self.rank(span, log, now);
        let arbitration = self.merge(Arbitration::new(vec![id], Some(span.clone()), now));
        arbitration.opened = now;
        let claim = Claim { sound: Some(sound), ..arbitration.claim(Stage::Heard, rank, now) };
        self.outgoing.push(claim);
    }

    /// Takes in a claim from the broker, our own included.
    pub fn receive(&mut self, unit: &str, mut claim: Claim, log: &SoundLog, now: Instant) {
        claim.ids.truncate(MAX_IDS);
        let mut arbitration = Arbitration::new(claim.ids, None, now);
        arbitration.winner = (claim.stage == Stage::Taken).then(|| unit.to_owned());
        if unit != self.unit {
            self.peers.insert(unit.to_owned());
            arbitration
                .peer_claims
                .insert(unit.to_owned(), PeerClaim { rank: claim.rank, stage: claim.stage, renewed: now });
        }
        let mut calls_us = false;
        if let Some(Sound { imprint, age_ms, wake }) = claim.sound.filter(|_| unit != self.unit) {
            let ended = now.checked_sub(Duration::from_millis(age_ms.into())).unwrap_or(now);
            calls_us = wake.is_some_and(|phrase| self.wake.contains(&phrase));
            arbitration.span = log.find(&imprint, ended);
            arbitration.unmatched = (arbitration.span.is_none() && calls_us).then_some((imprint, ended));
        }
        self.join(arbitration, calls_us, log, now);
    }

    /// Records a peer's arbitration, and enters it if we heard its sound and may have been called by it.
    fn join(&mut self, arbitration: Arbitration, calls_us: bool, log: &SoundLog, now: Instant) {
        let listened_to = self.listened_to;
        let heard = arbitration.span.clone().map(|span| (self.rank(&span, log, now), span));
        let arbitration = self.merge(arbitration);
        let Some((rank, span)) = heard.filter(|_| calls_us && arbitration.winner.is_none()) else { return };
        // If our listener has got past the sound and has not claimed it, we were not addressed.
        let stage = if span.end <= listened_to { Stage::Passed } else { Stage::Heard };
        if arbitration.own.is_none_or(|own| own.stage == Stage::Passed && stage == Stage::Heard) {
            let claim = arbitration.claim(stage, rank, now);
            self.outgoing.push(claim);
        }
    }

    /// The ruling on our result for `span`, or `None` while it must wait.
    pub fn rule(&mut self, span: &Range<u64>, is_answer: bool, now: Instant) -> Option<ArbitrationResult> {
        let Some(arbitration) = self.arbitrations.iter_mut().rfind(|arbitration| arbitration.is_at(span)) else {
            return Some(ArbitrationResult::Serve);
        };
        // The speech is no answer to our question after all, so our claim loses its precedence.
        if let Some(OwnClaim { rank, .. }) = arbitration.open_claim().filter(|own| own.rank.has_asked && !is_answer) {
            self.outgoing.push(arbitration.claim(Stage::Heard, Rank { has_asked: false, ..rank }, now));
        }
        let OwnClaim { stage, rank, made } =
            arbitration.own.unwrap_or(OwnClaim { stage: Stage::Heard, rank: Rank::default(), made: now });
        let is_afar = arbitration
            .peer_claims
            .values()
            .any(|peer| peer.stage == Stage::Passed && peer.rank.snr > rank.snr + Self::OTHER_ROOM_DB);
        let serve = Some(if is_afar { ArbitrationResult::ServeFromAfar } else { ArbitrationResult::Serve });
        let is_ahead = |(unit, peer): (&String, &PeerClaim)| {
            let is_alive = self.peers.contains(unit) && now < peer.renewed + LEASE;
            // Of two equal ranks, the unit whose name sorts first is ahead.
            is_alive && peer.stage == Stage::Heard && (peer.rank, &self.unit) > (rank, unit)
        };
        match &arbitration.winner {
            Some(winner) if *winner == self.unit => serve,
            Some(_) => Some(ArbitrationResult::Yield),
            None if stage == Stage::Taken => serve.filter(|_| now >= made + ECHO_LIMIT),
            None if self.peers.is_empty() => serve,
            None if now < arbitration.opened + WINDOW || arbitration.peer_claims.iter().any(is_ahead) => None,
            None => {
                self.outgoing.push(arbitration.claim(Stage::Taken, rank, now));
                None
            }
        }
    }

    /// Moves every arbitration on, and returns the claims to publish. `unruled` are the spans of results that wait.
    pub fn advance(&mut self, unruled: &[Range<u64>], log: &SoundLog, now: Instant) -> Vec<Claim> {
        self.arbitrations.retain(|arbitration| now < arbitration.opened + RETENTION);
        if self.searched.is_none_or(|last| now >= last + SEARCH_PERIOD) {
            self.searched = Some(now);
            self.search_again(log, now);
        }
        for arbitration in &mut self.arbitrations {
            let (Some(OwnClaim { rank, made, .. }), Some(span)) = (arbitration.open_claim(), &arbitration.span) else {
                continue;
            };
            let is_done = span.end <= self.listened_to && !unruled.iter().any(|span| arbitration.is_at(span));
            if is_done || now >= arbitration.opened + MAX_CLAIM_TIME {
                self.outgoing.push(arbitration.claim(Stage::Passed, rank, now));
            } else if now >= made + RENEWAL {
                self.outgoing.push(arbitration.claim(Stage::Heard, rank, now));
            }
        }
        std::mem::take(&mut self.outgoing)
    }

    /// Looks again for the peers' sounds that were not in our log when their claims came.
    fn search_again(&mut self, log: &SoundLog, now: Instant) {
        let mut found = Vec::new();
        for arbitration in &mut self.arbitrations {
            let Some((imprint, ended)) = arbitration.unmatched.take() else { continue };
            match log.find(&imprint, ended) {
                Some(span) => found.push(Arbitration::new(arbitration.ids.clone(), Some(span), now)),
                None => arbitration.unmatched = (now < ended + SKEW).then_some((imprint, ended)),
            }
        }
        for arbitration in found {
            self.join(arbitration, true, log, now);
        }
    }

    /// Whether anything waits on a time limit, so that [`Self::advance`] must be called often.
    pub fn is_busy(&self) -> bool {
        self.arbitrations
            .iter()
            .any(|arbitration| arbitration.unmatched.is_some() || arbitration.open_claim().is_some())
    }
}
