//! From spotted keywords to scored frames.
//!
//! A *frame* is one command or question: its act, target, action and time. A reader labels each keyword (`reader`, or
//! `plain` for a language with no trained one). `clauses` and `tokens` apply the labels, `infer` fills in what has no
//! known word, and `split` and `join` gather the concepts into frames. Where the reader doubts a tag, each choice gives
//! a *reading* of its own. Times, timers and the questions that sensors answer have parsers of their own, which need no
//! training (`time`, `timer`, `readings`). Nothing here sends a command: [`crate::decide`] judges every frame.
//!
//! ```
//! use sayso::{home::Home, parse::{Act, Parse}, spotting::Spotter};
//!
//! let home = std::sync::Arc::new(Home::example("en"));
//! let spotted = Spotter::new(home.clone()).spot_text("the TV's on, so switch off the kettle");
//! let parse = Parse::new(&home, &spotted.keywords);
//! let frames = &parse.readings[0].sentence.as_ref().unwrap().frames;
//! assert_eq!((frames.len(), frames[0].act), (1, Act::Command));
//! ```

pub(crate) mod amount;
mod clauses;
mod content;
mod fault;
pub(crate) mod frame;
pub(crate) mod handover;
mod infer;
mod join;
pub(crate) mod labels;
mod names;
mod negation;
mod plain;
pub(crate) mod reader;
mod readings;
mod remarks;
mod sentence;
mod split;
mod talk;
pub(crate) mod time;
pub(crate) mod timer;
mod timing;
mod tokens;
mod words;

pub use self::fault::Fault;
pub use self::frame::Frame;
use self::labels::Labels;
pub use self::labels::{Act, Tag};
pub use self::sentence::Sentence;
use self::timer::TimerRequest;
use self::tokens::Tagged;
pub use self::words::{Concept, Word};
use crate::home::{Entry, Home, Kind, Origin};
use crate::language::{Break, Cue, Role, Roles};
use crate::spotting::Keyword;

/// The most keywords whose second likeliest tag is tried, and the least probability that it needs.
const MAX_DOUBTS: usize = 3;
const DOUBT: f32 = 0.03;
/// The most that stress multiplies the odds that a word matters.
const MAX_STRESS: f32 = 10.0;

/// One way to read a sentence.
#[derive(Debug, Clone)]
pub struct Reading {
    /// Its frames, or why there are none.
    pub sentence: Result<Sentence, Fault>,
    /// Its probability. Those of all readings sum to at most 1.
    pub score: f32,
}

/// All that the words of an utterance say, before the dialogue and the devices' states are looked at.
#[derive(Debug, Clone, Default)]
pub struct Parse {
    /// The one with the likeliest tags first.
    pub readings: Vec<Reading>,
    /// What that one makes of each keyword.
    pub words: Vec<Word>,
    /// The concept that was stressed.
    pub stressed: Option<Concept>,
    /// The roles of the words that are no part of a name.
    pub roles: Roles,
    /// It agrees, and says nothing else.
    pub is_yes: bool,
    /// It declines, and says nothing else.
    pub is_no: bool,
    /// What it would ask of the timers or the clock, or why it cannot.
    pub(crate) timers: Option<Result<Vec<TimerRequest>, Fault>>,
    /// It asks for something else than the home's devices, and could not work one.
    pub is_for_assist: bool,
}

impl Parse {
    /// Reads one utterance.
    pub fn new(home: &Home, keywords: &[Keyword]) -> Self {
        let phrases = time::find(home, keywords);
        let mut labels = time::labelling::label(home, keywords, &phrases, |keywords| label(home, keywords));
        labels
            .iter_mut()
            .zip(keywords)
            .filter(|(_, keyword)| keyword.is_unknown())
            .for_each(|(labels, keyword)| labels.weigh_tags(stress_odds(keyword)));
        let clauses = clauses::find(&labels);
        let best: Vec<Tag> = labels.iter().map(Labels::best).collect();

        // The tag of a little word, or of any word in a remark, hardly bears on the frames.
        let requests = clauses.iter().filter(|clause| clause.act.is_request());
        let telling: Vec<usize> =
            requests.flat_map(|clause| clause.keywords.clone()).filter(|at| is_telling(home, &keywords[*at])).collect();
        let doubts = doubts(&labels, &best, &telling);
        let reading = |choices: usize| {
            let mut tags = best.clone();
            let chosen = doubts.iter().enumerate().filter(|(bit, _)| choices & 1 << bit != 0);
            chosen.for_each(|(_, (at, second))| tags[*at] = *second);
            let score: f32 = telling.iter().map(|at| labels[*at].of(tags[*at])).product();
            match sentence::build(&Tagged { home, keywords, tags: &tags }, &labels, &clauses, &phrases) {
                Ok((sentence, certainty)) => Reading { sentence: Ok(sentence), score: score * certainty },
                Err(fault) => Reading { sentence: Err(fault), score },
            }
        };
        let readings = match readings::question(home, keywords, &labels) {
            Some(question) => vec![Reading { sentence: Ok(question), score: 1.0 }],
            None => (0..1 << doubts.len()).map(reading).collect(),
        };

        let tagged = Tagged { home, keywords, tags: &best };
        let (words, stressed) = words::describe(&tagged, &labels, &clauses);
        let unnamed = (0..keywords.len()).filter(|at| !matches!(best[*at], Tag::Thing | Tag::Place));
        // "Okay" alone agrees, but a question never does.
        let is_question = keywords.iter().any(|keyword| keyword.after == Break::Question)
            || (0..keywords.len()).any(|at| tagged.roles(at).has(Role::Modal) && !tagged.roles(at).has(Role::Yes));
        Self {
            readings,
            words,
            stressed,
            roles: unnamed.map(|at| tagged.roles(at)).fold(Roles::default(), Roles::with),
            is_yes: !is_question && says_only(&tagged, &[Role::Yes]),
            is_no: says_only(&tagged, &[Role::No, Role::Cancel]),
            timers: Some(timer::read(home, keywords, &phrases, &clauses)),
            is_for_assist: handover::is_for_assist(home, keywords, &clauses),
        }
    }
}

/// The trained reader's labels, unless the words are all known and of a sort that it has not been trained on.
fn label(home: &Home, keywords: &[Keyword]) -> Vec<Labels> {
    let entries: Option<Vec<_>> = keywords.iter().map(|keyword| keyword.entry(home)).collect();
    let is_scene = |entry: &Entry| {
        let named = entry.thing.iter().flat_map(|thing| &thing.named);
        entry.origin > Origin::Pack && named.into_iter().any(|device| home[*device].kind == Kind::Scene)
    };
    let is_polite = |entry: &Entry| entry.is_small_talk() && !entry.roles.any(&[Role::Done, Role::Copula]);
    // "It's movie time".
    let is_call = |entry: &Entry| {
        let last = keywords.last().and_then(|word| word.units.last()).map(String::as_str);
        entry.roles.has(Role::Subject)
            && entry.roles.has(Role::Pronoun)
            && home.language.cues.length(Cue::Time, last.as_slice()).is_some()
    };
    let is_polite = |entry: &Entry| is_polite(entry) || is_call(entry);
    // "Good night" is a greeting to the reader, and a routine in a home that has one of that name.
    if let Some(entries) = entries.filter(|all| all.iter().all(|entry| is_scene(entry) || is_polite(entry)))
        && !keywords
            .iter()
            .any(|keyword| keyword.has_subject_ending(home) && !keyword.entry(home).is_some_and(is_polite))
        && entries.iter().filter(|entry| is_scene(entry)).count() == 1
        && keywords.iter().all(|keyword| keyword.after != Break::Question && !keyword.is_repaired(home))
    {
        let label = |entry| Labels::certain(Act::Command, if is_scene(entry) { Tag::Thing } else { Tag::None });
        return entries.into_iter().map(label).collect();
    }
    let is_known = |keyword: &Keyword| {
        let is_of_name = keyword.units.iter().all(|unit| home.names.holds(unit)[0]);
        keyword.number.is_some() || is_of_name || keyword.entry(home).is_some_and(|entry| entry.has_meaning())
    };
    let has_own_word = keywords.iter().filter_map(|keyword| keyword.entry(home)).any(|entry| !entry.owners.is_empty());
    let plain = (has_own_word && keywords.iter().all(is_known)).then(|| plain::read(home, keywords));
    let plain = plain.filter(|labels| labels.iter().all(|labels| labels.best::<Act>().is_request()));
    plain.or_else(|| reader::read(home, keywords)).unwrap_or_else(|| plain::read(home, keywords))
}

/// The odds of an unknown word's prominence, which the Bayes network gives from its emphasis. They only ever raise the odds that
/// it matters: a word that was mumbled may still be a room.
fn stress_odds(keyword: &Keyword) -> f32 {
    let typed = f32::from(u8::from(keyword.stress.first || keyword.stress.last));
    let prominence = keyword.prominence.iter().copied().fold(typed, f32::max);
    (prominence / (1.0 - prominence)).clamp(1.0, MAX_STRESS)
}

fn is_telling(home: &Home, keyword: &Keyword) -> bool {
    let is_little = |id| {
        let roles: Roles = home.lexicon[id].roles;
        !roles.without(&Role::OF_TALK).is_empty() && !roles.any(&[Role::Interjection, Role::Later])
    };
    keyword.is_key_concept(home) || !keyword.entry.is_some_and(is_little)
}

/// The keywords whose tags are in most doubt, each with its second likeliest.
fn doubts(labels: &[Labels], best: &[Tag], keywords: &[usize]) -> Vec<(usize, Tag)> {
    let second = |at: &usize| {
        let others = Tag::ALL.iter().copied().filter(|tag| *tag != best[*at] && labels[*at].of(*tag) >= DOUBT);
        Some((*at, others.max_by(|a, b| labels[*at].of(*a).total_cmp(&labels[*at].of(*b)))?))
    };
    let mut doubts: Vec<(usize, Tag)> = keywords.iter().filter_map(second).collect();
    doubts.sort_by(|a, b| labels[b.0].of(b.1).total_cmp(&labels[a.0].of(a.1)));
    doubts.truncate(MAX_DOUBTS);
    doubts
}

/// Whether there is a word with one of `roles`, and nothing else but small talk.
fn says_only(tagged: &Tagged, roles: &[Role]) -> bool {
    let mut all = 0..tagged.keywords.len();
    all.clone().any(|at| tagged.roles(at).any(roles))
        && all.all(|at| tagged.entry(at).is_some_and(|entry| entry.roles.any(roles) || entry.is_small_talk()))
}
