//! From spotted keywords to scored frames.
//!
//! A *frame* is one command or question: its act, target, action and time. A *reading* is one interpretation of the
//! whole sentence: its frames and its probability. A *remark* is a clause that asks for nothing, such as "the TV's on".
//! *Talk* is speech that is not meant for the home at all. A word is *passed over* if it has no bearing on the frames.
//!
//! 1. `labeller` gives each keyword its `labels`, from the trained `reader` or by the rules of `plain`.
//! 2. `clauses` divides the sentence by those labels.
//! 3. `tokenise` looks up the meaning of each word, and `infer` adds what is meant but has no known word.
//! 4. `split` and `join` gather the tokens into frames.
//!
//! `sentence` runs steps 3 and 4, once for each choice among the tags that the reader is unsure of. Times, timers and
//! the questions that sensors answer have parsers of their own, which need no training (`time`, `timer`, `sensors`).
//! Nothing here sends a command: [`crate::decide`] judges every frame.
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
mod labeller;
pub(crate) mod labels;
mod names;
mod negation;
mod numbers;
mod plain;
pub(crate) mod reader;
mod remarks;
mod sensors;
mod sentence;
mod split;
mod tagged;
mod talk;
pub(crate) mod time;
pub(crate) mod timer;
mod timing;
mod tokenise;
mod tokens;
mod words;

pub use self::fault::Fault;
pub use self::frame::Frame;
use self::labels::Labels;
pub use self::labels::{Act, Tag};
pub use self::sentence::Sentence;
use self::tagged::Tagged;
use self::timer::TimerRequest;
pub use self::words::{Concept, Word};
use crate::home::Home;
use crate::language::{Break, Role, Roles};
use crate::spotting::Keyword;

/// The most keywords whose second likeliest tag is tried. Each one doubles the number of readings.
const MAX_DOUBTS: usize = 3;
/// The least probability that a second likeliest tag needs to be tried.
const DOUBT: f32 = 0.03;
/// The largest factor by which stress raises the odds that a word matters.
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
    /// The ways to read the sentence. The first uses each keyword's likeliest tag.
    pub readings: Vec<Reading>,
    /// What the first reading makes of each keyword.
    pub words: Vec<Word>,
    /// The concept that was stressed.
    pub stressed: Option<Concept>,
    /// The roles of the words that are no part of a name.
    pub roles: Roles,
    /// Whether the utterance agrees, and says nothing else.
    pub is_yes: bool,
    /// Whether the utterance declines, and says nothing else.
    pub is_no: bool,
    /// Whether the utterance only takes back the one before: "no wait, forget it".
    pub is_withdrawal: bool,
    /// What it would ask of the timers or the clock, or why it cannot.
    pub(crate) timers: Option<Result<Vec<TimerRequest>, Fault>>,
    /// Whether it may go to Home Assistant's Assist: it is about something else, and could not operate a device.
    pub is_for_assist: bool,
}

impl Parse {
    /// Reads one utterance.
    pub fn new(home: &Home, keywords: &[Keyword]) -> Self {
        let phrases = time::find(home, keywords);
        let mut labels = time::labelling::label(home, keywords, &phrases, |keywords| labeller::label(home, keywords));
        for (labels, keyword) in labels.iter_mut().zip(keywords) {
            // "Her" is no part of a name.
            if labels.of(Tag::Thing) >= DOUBT
                && !keyword.is_key_concept(home)
                && home.language.has_phrase(&keyword.text(), &home.language.common.others_possessives)
            {
                *labels = labels.tagged(Tag::None);
            } else if keyword.is_unknown() {
                labels.weigh_tags(stress_odds(keyword));
            }
        }
        let clauses = clauses::find(&labels);
        let best: Vec<Tag> = labels.iter().map(Labels::best).collect();

        // Only the content words of requests are scored. The tags of other words hardly bear on the frames.
        let requests = clauses.iter().filter(|clause| clause.act.is_request());
        let content_words: Vec<usize> = requests
            .flat_map(|clause| clause.keywords.clone())
            .filter(|at| is_content_word(home, &keywords[*at]))
            .collect();
        let doubts = doubts(&labels, &best, &content_words);
        // Each bit of `choices` says whether one doubtful keyword takes its second likeliest tag.
        let reading = |choices: usize| {
            let mut tags = best.clone();
            for (bit, (at, second)) in doubts.iter().enumerate() {
                if choices & 1 << bit != 0 {
                    tags[*at] = *second;
                }
            }
            let score: f32 = content_words.iter().map(|at| labels[*at].of(tags[*at])).product();
            match sentence::build(&Tagged { home, keywords, tags: &tags }, &labels, &clauses, &phrases) {
                Ok((sentence, certainty)) => Reading { sentence: Ok(sentence), score: score * certainty },
                Err(fault) => Reading { sentence: Err(fault), score },
            }
        };
        let readings = match sensors::question(home, keywords, &labels, &clauses) {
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
            is_withdrawal: is_withdrawal(&tagged),
            timers: Some(timer::read(home, keywords, &phrases, &clauses)),
            is_for_assist: handover::is_for_assist(home, keywords, &clauses),
        }
    }
}

/// The factor by which an unknown word's prominence raises the odds that it matters. It never lowers them: a word that
/// was mumbled may still be a room.
fn stress_odds(keyword: &Keyword) -> f32 {
    let typed = f32::from(u8::from(keyword.stress.first || keyword.stress.last));
    let prominence = keyword.prominence.iter().copied().fold(typed, f32::max);
    (prominence / (1.0 - prominence)).clamp(1.0, MAX_STRESS)
}

/// Whether the keyword can bear on the frames, unlike a function word such as "the".
fn is_content_word(home: &Home, keyword: &Keyword) -> bool {
    let is_function_word = |id| {
        let roles: Roles = home.lexicon[id].roles;
        !roles.without(&Role::OF_TALK).is_empty() && !roles.any(&[Role::Interjection, Role::Later])
    };
    keyword.is_key_concept(home) || !keyword.entry.is_some_and(is_function_word)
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

fn is_withdrawal(tagged: &Tagged) -> bool {
    says_only(tagged, &[Role::No, Role::Cancel, Role::Correction])
        && (0..tagged.keywords.len()).any(|at| tagged.roles(at).any(&[Role::No, Role::Cancel]))
}

/// Whether there is a word with one of `roles`, and nothing else but small talk.
fn says_only(tagged: &Tagged, roles: &[Role]) -> bool {
    let mut all = 0..tagged.keywords.len();
    all.clone().any(|at| tagged.roles(at).any(roles))
        && all.all(|at| tagged.entry(at).is_some_and(|entry| entry.roles.any(roles) || entry.is_small_talk()))
}
