//! A language pack, as it is written under `keywords/`.

use std::borrow::Cow;
use std::collections::HashMap;

use indexmap::IndexMap;
use serde::Deserialize;

use super::{Cue, Cues, Numbers, Reply, Role, Sounds};

const BUILT_IN: [(&str, &str); 2] =
    [("en", include_str!("../../keywords/en.toml")), ("zh", include_str!("../../keywords/zh.toml"))];

/// Phrases with commas between them, which keeps the packs' long lists readable.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(transparent)]
pub struct Phrases(String);

impl Phrases {
    /// Each phrase.
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.split([',', '\n']).map(str::trim).filter(|phrase| !phrase.is_empty())
    }
}

/// Everything that Sayso knows of one language. `docs/languages.md` describes each table.
///
/// ```
/// use sayso::language::Language;
///
/// let english = Language::built_in("en").unwrap();
/// assert_eq!(english.fold("Café lamp, 30%"), ["cafe", "lamp", "30", "%"]);
/// assert_eq!(english.numbers.read(&["thirty", "five"]).last(), Some(&(2, 35.0)));
/// ```
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Language {
    /// Whisper's code for the language.
    pub code: String,
    /// The default wake phrase.
    pub wake: String,
    /// The default Whisper models. Each after the first is asked only when the one before is unsure.
    pub models: Vec<String>,
    /// What stands between two words.
    pub space: String,
    /// A name's ending, and what it becomes in the plural. The first that fits is used.
    pub plurals: Vec<[String; 2]>,
    /// Endings that make any word an owner, or the subject of a remark: the `'s` of "the dog's loose".
    #[serde(default)]
    pub subject_endings: Vec<String>,
    /// Packs of release 0.1 have this key, which has no effect.
    #[serde(default, rename = "forgiveness")]
    _forgiveness: serde::de::IgnoredAny,
    #[serde(default)]
    pub(super) same_characters: HashMap<char, char>,
    /// Words that name nothing.
    pub roles: IndexMap<Role, Phrases>,
    /// Words for operations, attributes, values and changes. Earlier senses are preferred.
    pub actions: IndexMap<String, Phrases>,
    /// Senses that a word has only beside another word with that sense: the "up" of "lock up".
    pub helpers: IndexMap<String, Phrases>,
    /// Words for every device of a kind or class.
    pub kinds: IndexMap<String, Phrases>,
    /// Words that mean the devices so named if there are any, and else the kind: "lamp".
    pub loose_kinds: IndexMap<String, Phrases>,
    /// Actions that name their kind too: "light up".
    pub implied_kinds: IndexMap<String, Phrases>,
    /// For each purpose that the reader knows, the names of the devices that serve it, the likeliest first.
    #[serde(default)]
    pub purposes: IndexMap<String, Phrases>,
    /// Words that have a sense only in a sentence about a device of one kind, under `kind.sense`: "vacuum.dock".
    #[serde(default)]
    pub kind_actions: IndexMap<String, Phrases>,
    /// For each class of sensor, the words that ask for its reading: "charged".
    #[serde(default)]
    pub readings: IndexMap<String, Phrases>,
    /// For each unit's symbol, how it is said. Replies use the first.
    #[serde(default)]
    pub units_said: IndexMap<String, Phrases>,
    #[serde(default)]
    time: IndexMap<Cue, Phrases>,
    #[serde(default)]
    timers: IndexMap<Cue, Phrases>,
    /// The `[time]` and `[timers]` tables, folded.
    #[serde(skip)]
    pub cues: Cues,
    /// Words that choose among devices by their state.
    pub picks: IndexMap<String, Phrases>,
    /// Feeling words, under their valence, activation and dominance: `"-1 1 1"`.
    pub feelings: IndexMap<String, Phrases>,
    /// Words that may stand for each other inside a name.
    pub alike: Vec<Phrases>,
    /// Rooms and appliances that homes often have. In a home that lacks one, it is known to be missing.
    pub common: Common,
    /// Number words.
    pub numbers: Numbers,
    /// Pronunciation.
    pub sounds: Sounds,
    replies: HashMap<Reply, String>,
    /// How replies word operations, attributes, values and states, where that is not their id.
    labels: HashMap<String, String>,
}

/// The `[common]` table of a pack.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Common {
    /// Rooms and floors.
    pub places: Phrases,
    /// Appliances.
    pub things: Phrases,
    /// Places that the home's heating does not reach.
    #[serde(default)]
    pub outdoors: Phrases,
    /// Air conditioners.
    #[serde(default)]
    pub coolers: Phrases,
    /// Heaters that warm only their own room.
    #[serde(default)]
    pub room_heaters: Phrases,
    /// What may come before the wake phrase: "hey".
    #[serde(default)]
    pub greetings: Phrases,
    /// Doors, gates, barriers and locks, as they stand in the names of devices.
    pub entrances: Phrases,
    /// Words that keep a sentence from being passed to Assist, which might open an entrance for them.
    #[serde(default)]
    pub ways_in: Phrases,
    /// Words that make a device one person's, and so one of several: "my lamp".
    #[serde(default)]
    pub possessives: Phrases,
    /// Those of them that make it somebody else's: "her".
    #[serde(default)]
    pub others_possessives: Phrases,
    /// In a language without spaces, what joins an owner to the thing that it owns: 的.
    #[serde(default)]
    pub genitives: Phrases,
    /// Verbs that only make a request polite, and have no role: the "can" of "can the lamp be red".
    #[serde(default)]
    pub auxiliaries: Phrases,
    /// Words that make a command wait for what was said before it: "then".
    #[serde(default)]
    pub sequels: Phrases,
    /// Sounds that fill a pause: "um".
    #[serde(default)]
    pub hesitations: Phrases,
    /// Words that often open a request to Assist. Each is tried in place of the first word that Whisper heard.
    #[serde(default)]
    pub openings: Phrases,
    /// Words that contain the word for an entrance, but are none: "outdoor".
    #[serde(default)]
    pub like_entrances: Phrases,
    /// Things that are called after an entrance and do not open it, besides lights, fans and blinds: a door "chime".
    #[serde(default)]
    pub beside_entrances: Phrases,
    /// Words for what switches or moves a thing, which do not say what the thing is: "relay".
    #[serde(default)]
    pub drives: Phrases,
    /// Words that only tell a thing from others of its kind: "left".
    #[serde(default)]
    pub qualifiers: Phrases,
    /// Makers and the like, which people put before a name that lacks them.
    #[serde(default)]
    pub brands: Phrases,
    /// Words for what powers an appliance, which do not say what the appliance is: "plug".
    #[serde(default)]
    pub outlets: Phrases,
    /// Words after which a name says where its device is: light "by" the door.
    #[serde(default)]
    pub prepositions: Phrases,
}

/// Whether `units` occur in a row in `text`.
fn holds(text: &[String], units: &[String]) -> bool {
    !units.is_empty() && text.windows(units.len()).any(|run| run == units)
}

impl Language {
    /// The codes of the packs that are built in.
    pub fn codes() -> impl Iterator<Item = &'static str> {
        BUILT_IN.iter().map(|(code, _)| *code)
    }

    /// A pack that is built in.
    pub fn built_in(code: &str) -> Option<Self> {
        let (_, text) = BUILT_IN.iter().find(|(known, _)| *known == code)?;
        Some(Self::parse(text).expect("the built-in packs are tested"))
    }

    /// Whether `text` has these folded units in a row.
    pub fn mentions(&self, text: &str, units: &[String]) -> bool {
        holds(&self.fold(text), units)
    }

    /// Whether `text` has one of `phrases` in it.
    pub fn has_phrase(&self, text: &str, phrases: &Phrases) -> bool {
        let text = self.fold(text);
        phrases.iter().any(|phrase| holds(&text, &self.fold(phrase)))
    }

    /// A unit without a plural's or an owner's ending. Short words keep theirs: "gas".
    pub fn singular<'a>(&self, unit: &'a str) -> Cow<'a, str> {
        let strip = |[singular, plural]: &[String; 2]| Some(format!("{}{singular}", unit.strip_suffix(plural)?).into());
        self.plurals.iter().find_map(strip).filter(|_| unit.len() > 3).unwrap_or(unit.into())
    }

    /// The built-in pack for a code, with or without a region: `en`, `zh-Hans`.
    pub fn of_tag(tag: &str) -> Option<Self> {
        tag.to_lowercase().split(['-', '_']).next().and_then(Self::built_in)
    }

    /// Its tag in Home Assistant.
    pub fn tag(&self) -> &str {
        if self.code == "zh" { "zh-CN" } else { &self.code }
    }

    /// Reads the text of a pack. A reply that it lacks is the English one.
    pub fn parse(text: &str) -> Result<Self, toml::de::Error> {
        let mut language: Self = toml::from_str(text)?;
        // `TooLong` is the last reply, so this asks whether any is missing.
        if language.replies.len() <= Reply::TooLong as usize {
            let english: Self = toml::from_str(BUILT_IN[0].1)?;
            language.replies = english.replies.into_iter().chain(language.replies).collect();
            let periods = english.labels.into_iter().filter(|(key, _)| key.starts_with("period."));
            language.labels = periods.chain(language.labels).collect();
        }
        let mut cues = Cues::default();
        for (cue, phrases) in language.time.iter().chain(&language.timers) {
            // A colon is a unit only before a digit.
            let fold = |phrase: &str| if *cue == Cue::Colon { vec![phrase.to_owned()] } else { language.fold(phrase) };
            for (rank, phrase) in phrases.iter().enumerate() {
                cues.insert(*cue, rank, fold(phrase));
            }
        }
        language.cues = cues;
        Ok(language)
    }

    /// A reply, with `{0}`, `{1}` and so on filled in. Braces in the values stay as they are.
    pub fn reply(&self, reply: Reply, values: &[&str]) -> String {
        let mut pieces = self.replies[&reply].split(['{', '}']);
        let mut text = pieces.next().unwrap_or_default().to_owned();
        while let (Some(index), Some(rest)) = (pieces.next(), pieces.next()) {
            text += index.parse().ok().and_then(|index: usize| values.get(index)).unwrap_or(&"");
            text += rest;
        }
        text
    }

    /// How a reply words an id.
    pub fn label<'a>(&'a self, id: &'a str) -> &'a str {
        self.labels.get(id).map_or(id, String::as_str)
    }
}
