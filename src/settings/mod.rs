//! The settings file of one unit.

mod board;
mod broker;
mod page;
mod satellites;
mod secret;

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use self::board::chosen_models;
use self::broker::read_broker;
pub use self::broker::{AddressFault, Broker};
use self::page::read_page;
pub use self::page::{Access, PAGE_PORT, Page};
pub use self::satellites::Satellites;
use self::satellites::read_satellites;
pub use self::secret::Secret;
use crate::document::{Document, Faults, Field, normal_id, suggest};
use crate::feedback::Feedback;
use crate::home::{Entity, Home, MAX_NAME, RoomId};
use crate::listener::Vigilance;
use crate::prominence::Dialect;
use crate::speech::ModelError;
use crate::speech::store::Model;

const KEYS: [&str; 13] = [
    "unit",
    "room",
    "home",
    "wake",
    "vigilance",
    "dialect",
    "model",
    "threads",
    "audio",
    "assist",
    "satellites",
    "page",
    "mqtt",
];
/// Home Assistant's own, which needs no internet.
pub const DEFAULT_AGENT: &str = "conversation.home_assistant";
/// Fewer phones than this in a wake phrase would be heard everywhere.
const MIN_WAKE_PHONES: usize = 4;
/// Each wake phrase is scored on all talk.
const MAX_WAKE_PHRASES: usize = 8;

/// A settings file, and the home that it names.
#[derive(Debug)]
pub struct Settings {
    /// The unit's name in topics.
    pub unit: String,
    /// The home, with the wake phrases among its words.
    pub home: Arc<Home>,
    /// The microphone's room.
    pub room: Option<RoomId>,
    /// Empty if the unit takes every utterance as addressed to it.
    pub wake: Vec<String>,
    /// How hard talk is searched for them.
    pub vigilance: Vigilance,
    /// The keyword file, which is read again when it changes.
    pub home_file: Option<PathBuf>,
    /// The variety of speech, for judging stress.
    pub dialect: Option<Dialect>,
    /// `default`, `stdin`, `none` or a device's id.
    pub input: String,
    /// The Whisper models' names, the fastest first.
    pub models: Vec<String>,
    /// The folder that a model's name may be relative to.
    pub folder: PathBuf,
    /// Threads for Whisper.
    pub threads: Option<usize>,
    /// The broker.
    pub broker: Broker,
    /// Tones and speech.
    pub feedback: Feedback,
    /// The conversation agent in Home Assistant that other requests are handed to.
    pub agent: Option<String>,
    /// The server for Home Assistant's satellites. With none, no port is opened.
    pub satellites: Option<Satellites>,
    /// The page. With none, no port is opened and no request is kept.
    pub page: Option<Page>,
    /// The file that keeps the unit muted across restarts. Its other files stand beside it.
    pub mute_file: Option<PathBuf>,
}

/// Why `phrase` will not do as a wake phrase.
pub fn wake_phrase_fault(home: &Home, phrase: &str) -> Option<String> {
    let units = home.language.fold(&phrase.chars().take(MAX_NAME).collect::<String>());
    let phones = home.language.phones(units.iter().map(String::as_str)).len();
    let is_command_word =
        home.lexicon.find(&units).is_some_and(|entry| entry.is_action() || entry.roles.has(crate::language::Role::Yes));
    match () {
        () if phones < MIN_WAKE_PHONES => {
            Some(format!("the wake phrase `{phrase}` is too short to tell from talk; use two syllables or more"))
        }
        () if units.len() > 6 || phones > 24 => {
            Some(format!("the wake phrase `{phrase}` is too long; it must be said in about a second"))
        }
        () if crate::home::NameChecker::is_foreign(&home.language, phrase) => {
            Some(format!("the wake phrase `{phrase}` is not in the home's language"))
        }
        () if is_command_word => Some(format!("the wake phrase `{phrase}` is also a word of command; choose another")),
        () => None,
    }
}

impl Settings {
    /// A unit with no room, that listens to the default microphone and makes no sound.
    pub fn new(unit: &str, home: Home, broker: Broker) -> Self {
        Self {
            unit: unit.to_owned(),
            room: None,
            wake: vec![home.language.wake.clone()],
            vigilance: board::default_vigilance(),
            home_file: None,
            dialect: None,
            input: "default".to_owned(),
            models: chosen_models(&[], &home.language),
            folder: PathBuf::new(),
            threads: None,
            feedback: Feedback::default(),
            mute_file: None,
            agent: None,
            satellites: None,
            page: None,
            home: Arc::new(home),
            broker,
        }
    }

    /// The keyword file and the broker that the text of a settings file names. The keyword file need not exist yet.
    pub fn locate(path: &Path, text: &str) -> Result<(PathBuf, Broker), Faults> {
        Document::parse(path, text, |root| {
            let [_, _, home, .., mqtt] = root.fields(KEYS);
            Some((home_path(root, home)?, read_broker(mqtt)?))
        })
    }

    /// The first of the usual places that has a settings file.
    pub fn usual_path() -> Option<PathBuf> {
        let folders =
            [Some(PathBuf::new()), dirs::config_dir().map(|folder| folder.join("sayso")), Some("/etc/sayso".into())];
        folders.into_iter().flatten().map(|folder| folder.join("sayso.toml")).find(|path| path.exists())
    }

    /// Reads and checks a settings file and its keyword file, or `home` in that one's place.
    pub fn load(path: &Path, home: Option<&Path>) -> Result<Self, Faults> {
        Self::check(path, &Document::text(path)?, home)
    }

    /// Checks the text that is to be saved at `path`.
    pub fn parse(path: &Path, text: &str) -> Result<Self, Faults> {
        Self::check(path, text, None)
    }

    fn check(path: &Path, text: &str, home: Option<&Path>) -> Result<Self, Faults> {
        let mut of_home = None;
        let settings = Document::parse(path, text, |root| {
            read(root, |named| Home::load(home.unwrap_or(named)).map_err(|faults| of_home = Some(faults)).ok())
        });
        let settings = settings.map_err(|faults| faults.and(of_home))?;
        Ok(Self { mute_file: mute_file(path, &settings.unit), ..settings })
    }
}

fn read(root: &Field, load_home: impl FnOnce(&Path) -> Option<Home>) -> Option<Settings> {
    let [unit, room, home, wake, vigilance, dialect, model, threads, audio, assist, satellites, page, mqtt] =
        root.fields(KEYS);
    let unit = read_unit(unit.as_ref());
    let dialect = dialect.and_then(|dialect| dialect.choice("dialect", Dialect::ALL, Dialect::id));
    let [input, output, voice, speak] =
        audio.map_or([const { None }; 4], |audio| audio.fields(["input", "output", "voice", "speak"]));
    let (input_field, input) = (input.clone(), read_device(input, &["stdin", "none"]));
    if let Some(field) = input_field.filter(|_| input == "none" && satellites.is_none()) {
        field.fault("with no microphone and no `[satellites]`, the unit would hear nothing");
    }
    // A unit that nobody speaks to has nothing to play.
    let output = if output.is_none() && input == "none" { input.clone() } else { read_device(output, &["none"]) };
    let feedback = Feedback {
        speaker: Some(output).filter(|output| output != "none"),
        voice: voice.and_then(|voice| read_command(&voice)).unwrap_or_default(),
        speak: speak.and_then(|speak| read_command(&speak)).unwrap_or_default(),
    };
    let agent = assist.and_then(|assist| read_agent(&assist));
    let broker = read_broker(mqtt);
    let page = page.and_then(|table| read_page(&table));
    let threads = threads.and_then(|field| field.count(64));
    let models: Vec<String> = model.iter().flat_map(Field::items).filter_map(|model| read_model(&model)).collect();

    let levels = [("thorough", Vigilance::Thorough), ("light", Vigilance::Light)];
    let vigilance =
        vigilance.and_then(|field| field.choice("vigilance", &levels, |(id, _)| id)).map(|(_, level)| level);

    let home_file = home_path(root, home)?;
    let mut home = load_home(&home_file)?;
    let room = room.and_then(|field| {
        let id = field.id()?;
        let hint = || suggest(&id, home.rooms().map(|room| home[room].id.as_str()));
        home.find_room(&id).or_else(|| field.refuse(format!("the keyword file has no room `{id}`; {}", hint())))
    });
    let wake: Vec<String> = match wake {
        Some(field) if field.items().len() > MAX_WAKE_PHRASES => {
            field.refuse(format!("there can be at most {MAX_WAKE_PHRASES} wake phrases"))?
        }
        Some(field) => {
            let check = |item: &Field| {
                item.text().and_then(|phrase| {
                    wake_phrase_fault(&home, &phrase).map_or(Some(phrase), |fault| item.refuse(fault))
                })
            };
            field.items().iter().filter_map(check).collect()
        }
        None => vec![home.language.wake.clone()],
    };
    wake.iter().for_each(|phrase| home.add_wake_phrase(phrase));
    let models = chosen_models(&models, &home.language);
    if let Some(field) = model.filter(|_| models.is_empty() && !home.language.is_trained()) {
        return field.refuse("this language is heard by Whisper alone, so it needs a model");
    }
    Some(Settings {
        satellites: satellites.and_then(|table| read_satellites(&table, &home)),
        page,
        unit: unit?,
        home: Arc::new(home),
        agent,
        room,
        wake,
        vigilance: vigilance.unwrap_or_else(board::default_vigilance),
        home_file: Some(home_file),
        dialect,
        input,
        models,
        folder: root.folder().to_owned(),
        threads,
        broker: broker?,
        feedback,
        mute_file: None,
    })
}

/// One for each settings file, in systemd's state folder or the user's.
fn mute_file(settings: &Path, unit: &str) -> Option<PathBuf> {
    let folder =
        std::env::var_os("STATE_DIRECTORY").map(PathBuf::from).or(dirs::state_dir().map(|all| all.join("sayso")))?;
    let key = crc32fast::hash(settings.canonicalize().ok()?.as_os_str().as_encoded_bytes());
    Some(folder.join(format!("{unit}-{key:08x}.muted")))
}

/// An IP address and a port to listen at, as users write them.
pub fn parse_address(text: &str) -> Option<SocketAddr> {
    let text = text.to_lowercase().replace("localhost", "127.0.0.1");
    let bare = text.trim_start_matches("tcp://").trim_start_matches("http://").trim_end_matches('/');
    bare.parse().ok().filter(|address: &SocketAddr| address.port() != 0)
}

fn read_address(field: &Field, example: &str) -> Option<SocketAddr> {
    let refuse = || field.refuse(format!("`listen` is an IP address and a port, such as \"{example}\""));
    parse_address(&field.text()?).or_else(refuse)
}

/// A sound device's id, or `default` or one of the `others` in any letter case.
fn read_device(field: Option<Field>, others: &[&str]) -> String {
    let given = field.and_then(|field| field.text()).unwrap_or_default();
    let word = ["default"].iter().chain(others).find(|word| given.is_empty() || **word == normal_id(&given));
    word.map_or(given, |word| (*word).to_owned())
}

/// A program and its arguments, or a line for the shell.
fn read_command(field: &Field) -> Option<Vec<String>> {
    let words: Vec<String> =
        field.items().iter().map(|word| word.exact_text().map(str::to_owned)).collect::<Option<_>>()?;
    Some(match words.concat().trim() {
        "" => Vec::new(),
        _ if field.is_array() => words,
        line => ["sh", "-c", line].map(str::to_owned).into(),
    })
}

fn read_agent(assist: &Field) -> Option<String> {
    let [Some(field)] = assist.fields(["agent"]) else { return Some(DEFAULT_AGENT.to_owned()) };
    let agent = Entity::new(&field.text()?.to_lowercase()).filter(|entity| entity.domain() == "conversation");
    let refuse =
        || field.refuse(format!("`agent` is the entity id of a conversation agent, such as `{DEFAULT_AGENT}`"));
    agent.map(|agent| agent.id().to_owned()).or_else(refuse)
}

fn read_model(field: &Field) -> Option<String> {
    let name = field.exact_text()?;
    match Model::named(name, field.folder()) {
        _ if board::is_no_model(name) => Some(name.to_owned()),
        Err(error @ ModelError::Unknown(_)) => field.refuse(error.to_string()),
        _ => Some(name.to_owned()),
    }
}

/// The name stands in topics, where `/`, `+` and `#` have meanings.
fn read_unit(field: Option<&Field>) -> Option<String> {
    let is_plain = |c: char| c.is_alphanumeric() || "_-.".contains(c);
    let Some(field) = field else {
        return Some(normal_id(&gethostname::gethostname().to_string_lossy()).replace(|c| !is_plain(c), "_"));
    };
    let unit = field.id()?;
    let is_valid = (1..=64).contains(&unit.chars().count()) && unit.chars().all(is_plain);
    if is_valid { Some(unit) } else { field.refuse("`unit` must be 1 to 64 letters, digits, spaces, `_`, `-` or `.`") }
}

fn home_path(root: &Field, named: Option<Field>) -> Option<PathBuf> {
    Some(root.folder().join(named.as_ref().map_or(Some("home.toml"), Field::exact_text)?))
}
