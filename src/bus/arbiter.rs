//! Lets units that heard the same utterance agree on the one that serves it. Pure: the time is passed in.
//!
//! A unit that was called claims the utterance when its sound ends. Each peer that finds that sound in its own log
//! claims it too, at once, however far behind its recogniser is. When a unit has its result it waits only for
//! clearer peers, and then takes the utterance. The broker orders the takes, and the first one holds.
//! Messages carry ages and no times, so clocks need not agree.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::audio::{Imprint, SKEW, SoundLog};
use crate::core::Ruling;

/// How long peers have to answer a claim. It mostly passes while the utterance is being recognised.
pub const WINDOW: Duration = Duration::from_millis(80);
/// How often an open claim is renewed, and how long it holds without that.
const RENEWAL: Duration = Duration::from_millis(400);
const LEASE: Duration = Duration::from_secs(2);
/// The longest wait for our own take to come back from the broker.
const ECHO_LIMIT: Duration = Duration::from_millis(500);
/// The longest that a claim is renewed, should our own recogniser hang.
const PATIENCE: Duration = Duration::from_secs(20);
/// How long a contest is remembered, for a recogniser that is behind.
const MEMORY: Duration = Duration::from_secs(40);
/// How often a peer's sound is looked for again while ours may still be arriving.
const SEARCH_AGAIN: Duration = Duration::from_millis(40);
/// For this long after a question of ours, our claims come first, until the speech proves to be no answer.
const ANSWER_TIME: Duration = Duration::from_secs(20);
/// Bounds on what peers can make us keep.
const MAX_CONTESTS: usize = 256;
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

/// The higher one serves.
#[derive(Debug, Clone, Copy, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
struct Rank {
    /// The unit waits for an answer, which this may be.
    #[serde(default)]
    has_asked: bool,
    snr: f32,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Sound {
    imprint: Imprint,
    /// Since it ended.
    age_ms: u16,
    /// The phrase that called the unit: empty if it needs none, and absent for an answer or a follow-up.
    wake: Option<String>,
}

struct Rival {
    rank: Rank,
    stage: Stage,
    renewed: Instant,
}

/// What is known of one utterance.
struct Contest {
    /// The names that units have given it.
    ids: Vec<String>,
    /// Where it is in our log, if we heard it.
    span: Option<Range<u64>>,
    /// A peer's sound that we have not found yet, and when it ended.
    sought: Option<(Imprint, Instant)>,
    /// Our last claim, and when we made it.
    own: Option<(Stage, Rank, Instant)>,
    rivals: HashMap<String, Rival>,
    /// The first to take it, in the broker's order.
    taker: Option<String>,
    /// When the last new sound was claimed for it.
    opened: Instant,
}

/// One unit's side of the agreement.
pub struct Arbiter {
    unit: String,
    /// Our wake phrases; one empty phrase if we need none.
    wake: Vec<String>,
    peers: HashSet<String>,
    contests: Vec<Contest>,
    /// Our listener has dealt with all sound before this.
    listened_to: u64,
    searched: Option<Instant>,
    /// When we asked a question that is still open.
    asked: Option<Instant>,
    outgoing: Vec<Claim>,
}

/// Whether the spans share half of the shorter one.
fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    2 * a.end.min(b.end).saturating_sub(a.start.max(b.start)) > (a.end - a.start).min(b.end - b.start)
}

impl Contest {
    fn new(ids: Vec<String>, span: Option<Range<u64>>, opened: Instant) -> Self {
        Self { ids, span, sought: None, own: None, rivals: HashMap::new(), taker: None, opened }
    }

    fn is_at(&self, span: &Range<u64>) -> bool {
        self.span.as_ref().is_some_and(|own| overlap(own, span))
    }

    fn is_same_as(&self, other: &Self) -> bool {
        self.ids.iter().any(|id| other.ids.contains(id)) || other.span.as_ref().is_some_and(|span| self.is_at(span))
    }

    fn absorb(&mut self, newer: Self) {
        let new_ids: Vec<String> = newer.ids.into_iter().filter(|id| !self.ids.contains(id)).collect();
        self.ids.extend(new_ids);
        self.ids.truncate(MAX_IDS);
        self.span = match (self.span.take(), newer.span) {
            (Some(a), Some(b)) => Some(a.start.min(b.start)..a.end.max(b.end)),
            (a, b) => a.or(b),
        };
        self.sought = newer.sought.or(self.sought.take());
        self.own = self.own.or(newer.own);
        self.rivals.extend(newer.rivals);
        self.taker = self.taker.take().or(newer.taker);
        self.opened = self.opened.min(newer.opened);
    }

    fn claim(&mut self, stage: Stage, rank: Rank, now: Instant) -> Claim {
        self.own = Some((stage, rank, now));
        Claim { ids: self.ids.clone(), stage, rank, sound: None }
    }

    /// Our claim, while it stands and nobody has taken the utterance.
    fn open_claim(&self) -> Option<(Rank, Instant)> {
        self.own.filter(|(stage, ..)| *stage == Stage::Heard && self.taker.is_none()).map(|(_, rank, at)| (rank, at))
    }
}

impl Arbiter {
    /// A peer this much clearer, in dB, is in another room.
    const AFAR: f32 = 6.0;

    /// An arbiter that knows of no peers.
    pub fn new(unit: &str, wake: &[String]) -> Self {
        Self {
            unit: unit.to_owned(),
            wake: if wake.is_empty() { vec![String::new()] } else { wake.iter().map(|w| w.to_lowercase()).collect() },
            peers: HashSet::new(),
            contests: Vec::new(),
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

    /// Joins `contest` with those that are about the same utterance.
    fn merge(&mut self, contest: Contest) -> &mut Contest {
        let same: Vec<Contest> = self.contests.extract_if(.., |known| known.is_same_as(&contest)).collect();
        let merged = same.into_iter().chain([contest]).reduce(|mut older, newer| {
            older.absorb(newer);
            older
        });
        if self.contests.len() >= MAX_CONTESTS {
            self.contests.remove(0);
        }
        self.contests.extend(merged);
        self.contests.last_mut().expect("one was just added")
    }

    /// Claims speech that was addressed to us, and whose sound has just ended. `wake` is the phrase that called us.
    pub fn claim(&mut self, span: &Range<u64>, wake: Option<&str>, log: &SoundLog, now: Instant) {
        // A peer's claim may have covered it, give or take the pause at its end.
        let is_covered = |contest: &Contest| {
            let reaches =
                contest.span.as_ref().is_some_and(|known| known.end + crate::audio::millis(600) as u64 > span.end);
            contest.is_at(span) && (contest.taker.is_some() || reaches && contest.open_claim().is_some())
        };
        if self.peers.is_empty() || self.contests.iter().any(is_covered) {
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
        let contest = self.merge(Contest::new(vec![id], Some(span.clone()), now));
        contest.opened = now;
        let claim = Claim { sound: Some(sound), ..contest.claim(Stage::Heard, rank, now) };
        self.outgoing.push(claim);
    }

    /// Takes in a claim from the broker, our own included.
    pub fn receive(&mut self, unit: &str, mut claim: Claim, log: &SoundLog, now: Instant) {
        claim.ids.truncate(MAX_IDS);
        let mut contest = Contest::new(claim.ids, None, now);
        contest.taker = (claim.stage == Stage::Taken).then(|| unit.to_owned());
        if unit != self.unit {
            self.peers.insert(unit.to_owned());
            contest.rivals.insert(unit.to_owned(), Rival { rank: claim.rank, stage: claim.stage, renewed: now });
        }
        let mut calls_us = false;
        if let Some(Sound { imprint, age_ms, wake }) = claim.sound.filter(|_| unit != self.unit) {
            let ended = now.checked_sub(Duration::from_millis(age_ms.into())).unwrap_or(now);
            calls_us = wake.is_some_and(|phrase| self.wake.contains(&phrase));
            contest.span = log.find(&imprint, ended);
            contest.sought = (contest.span.is_none() && calls_us).then_some((imprint, ended));
        }
        self.join(contest, calls_us, log, now);
    }

    /// Records a peer's contest, and enters it if we heard its sound and may have been called by it.
    fn join(&mut self, contest: Contest, calls_us: bool, log: &SoundLog, now: Instant) {
        let (heard, listened_to) = (contest.span.clone(), self.listened_to);
        let heard = heard.map(|span| (self.rank(&span, log, now), span));
        let contest = self.merge(contest);
        let Some((rank, span)) = heard.filter(|_| calls_us && contest.taker.is_none()) else { return };
        let stage = if span.end <= listened_to { Stage::Passed } else { Stage::Heard };
        if contest.own.is_none_or(|(own, ..)| own == Stage::Passed && stage == Stage::Heard) {
            let claim = contest.claim(stage, rank, now);
            self.outgoing.push(claim);
        }
    }

    /// The ruling on our result for `span`, or `None` while it must wait.
    pub fn rule(&mut self, span: &Range<u64>, is_answer: bool, now: Instant) -> Option<Ruling> {
        let Some(contest) = self.contests.iter_mut().rfind(|contest| contest.is_at(span)) else {
            return Some(Ruling::Serve);
        };
        if let Some((rank, _)) = contest.open_claim().filter(|(rank, _)| rank.has_asked && !is_answer) {
            self.outgoing.push(contest.claim(Stage::Heard, Rank { has_asked: false, ..rank }, now));
        }
        let (stage, rank, claimed) = contest.own.unwrap_or((Stage::Heard, Rank::default(), now));
        let is_afar =
            contest.rivals.values().any(|rival| rival.stage == Stage::Passed && rival.rank.snr > rank.snr + Self::AFAR);
        let serve = Some(if is_afar { Ruling::ServeFromAfar } else { Ruling::Serve });
        let is_ahead = |(unit, rival): (&String, &Rival)| {
            let is_alive = self.peers.contains(unit) && now < rival.renewed + LEASE;
            is_alive && rival.stage == Stage::Heard && (rival.rank, &self.unit) > (rank, unit)
        };
        match &contest.taker {
            Some(taker) if *taker == self.unit => serve,
            Some(_) => Some(Ruling::Yield),
            None if stage == Stage::Taken => serve.filter(|_| now >= claimed + ECHO_LIMIT),
            None if self.peers.is_empty() => serve,
            None if now < contest.opened + WINDOW || contest.rivals.iter().any(is_ahead) => None,
            None => {
                self.outgoing.push(contest.claim(Stage::Taken, rank, now));
                None
            }
        }
    }

    /// Moves every contest on, and returns the claims to publish. `unruled` are the spans of results that wait.
    pub fn advance(&mut self, unruled: &[Range<u64>], log: &SoundLog, now: Instant) -> Vec<Claim> {
        self.contests.retain(|contest| now < contest.opened + MEMORY);
        if self.searched.is_none_or(|last| now >= last + SEARCH_AGAIN) {
            self.searched = Some(now);
            self.search_again(log, now);
        }
        for contest in &mut self.contests {
            let (Some((rank, claimed)), Some(span)) = (contest.open_claim(), &contest.span) else { continue };
            let is_done = span.end <= self.listened_to && !unruled.iter().any(|span| contest.is_at(span));
            if is_done || now >= contest.opened + PATIENCE {
                self.outgoing.push(contest.claim(Stage::Passed, rank, now));
            } else if now >= claimed + RENEWAL {
                self.outgoing.push(contest.claim(Stage::Heard, rank, now));
            }
        }
        std::mem::take(&mut self.outgoing)
    }

    fn search_again(&mut self, log: &SoundLog, now: Instant) {
        let mut found = Vec::new();
        for contest in &mut self.contests {
            let Some((imprint, ended)) = contest.sought.take() else { continue };
            match log.find(&imprint, ended) {
                Some(span) => found.push(Contest::new(contest.ids.clone(), Some(span), now)),
                None => contest.sought = (now < ended + SKEW).then_some((imprint, ended)),
            }
        }
        found.into_iter().for_each(|contest| self.join(contest, true, log, now));
    }

    /// Whether time alone can change anything.
    pub fn is_busy(&self) -> bool {
        self.contests.iter().any(|contest| contest.sought.is_some() || contest.open_claim().is_some())
    }
}
