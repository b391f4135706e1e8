//! The settings file of one unit, `sayso.toml`.
//!
//! A *unit* is one running Sayso. Its settings say how it hears and speaks, and where its broker is. The devices are in
//! another file, the *keyword file*, which the settings name and which is read as a [`Home`].

mod address;
mod audio;
mod board;
mod broker;
mod page;
mod satellites;
mod secret;
mod wake;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use self::address::parse_address;
use self::audio::read_audio;
pub use self::board::chosen_models;
use self::broker::read_broker;
pub use self::broker::{AddressFault, Broker};
use self::page::read_page;
pub use self::page::{Access, PAGE_PORT, Page};
use self::satellites::read_satellites;
pub use self::satellites::{SATELLITE_PORT, Satellites};
pub use self::secret::Secret;
use self::wake::read_wake;
pub use self::wake::wake_phrase_fault;
use crate::document::{Document, Faults, Field, normal_id, suggest};
use crate::feedback::Feedback;
use crate::home::{Entity, Home, RoomId};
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
/// Home Assistant's own conversation agent, which needs no internet.
pub const DEFAULT_AGENT: &str = "conversation.home_assistant";

/// A settings file, and the home that it names.
///
/// ```
/// use sayso::settings::Settings;
///
/// let folder = tempfile::tempdir().unwrap();
/// std::fs::write(folder.path().join("home.toml"), "[devices.kettle]\nkind = 'switch'").unwrap();
/// let path = folder.path().join("sayso.toml");
///
/// let settings = Settings::parse(&path, "unit = 'Hall'\n[mqtt]\nurl = 'mqtt://hub.local'").unwrap();
/// assert_eq!(settings.unit, "hall");
/// assert_eq!(settings.broker.to_string(), "mqtt://hub.local:1883");
///
/// let faults = Settings::parse(&path, "uniit = 'Hall'").unwrap_err();
/// assert!(faults.to_string().contains("did you mean `unit`?"));
/// ```
#[derive(Debug)]
pub struct Settings {
    /// The unit's name in topics.
    pub unit: String,
    /// The home, with the wake phrases among its words.
    pub home: Arc<Home>,
    /// The microphone's room.
    pub room: Option<RoomId>,
    /// The wake phrases. With none, the unit takes every utterance as addressed to it.
    pub wake: Vec<String>,
    /// How hard talk is searched for the wake phrases.
    pub vigilance: Vigilance,
    /// The keyword file, which is read again when it changes.
    pub home_file: Option<PathBuf>,
    /// The variety of speech, for judging stress.
    pub dialect: Option<Dialect>,
    /// Where sound comes from: `default`, `stdin`, `none` or a device's id.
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
        let mut home_faults = None;
        let load_home = |named: &Path| match Home::load(home.unwrap_or(named)) {
            Ok(home) => Some(home),
            Err(faults) => {
                home_faults = Some(faults);
                None
            }
        };
        let settings = Document::parse(path, text, |root| read(root, load_home));
        let settings = settings.map_err(|faults| faults.and(home_faults))?;
        Ok(Self { mute_file: mute_file(path, &settings.unit), ..settings })
    }
}

/// Reads all that it can before it gives up on a fault, so that the user sees every fault at once.
fn read(root: &Field, load_home: impl FnOnce(&Path) -> Option<Home>) -> Option<Settings> {
    let [unit, room, home, wake, vigilance, dialect, model, threads, audio, assist, satellites, page, mqtt] =
        root.fields(KEYS);
    let unit = read_unit(unit.as_ref());
    let dialect = dialect.and_then(|dialect| dialect.choice("dialect", Dialect::ALL, Dialect::id));
    let (input, feedback) = read_audio(audio, satellites.is_some());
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
    let room = room.and_then(|field| read_room(&field, &home));
    let wake = read_wake(wake, &home)?;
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

/// The path of the mute file: one for each settings file, in systemd's state folder or the user's.
fn mute_file(settings: &Path, unit: &str) -> Option<PathBuf> {
    let folder =
        std::env::var_os("STATE_DIRECTORY").map(PathBuf::from).or(dirs::state_dir().map(|all| all.join("sayso")))?;
    let key = crc32fast::hash(settings.canonicalize().ok()?.as_os_str().as_encoded_bytes());
    Some(folder.join(format!("{unit}-{key:08x}.muted")))
}

fn read_room(field: &Field, home: &Home) -> Option<RoomId> {
    let id = field.id()?;
    let hint = || suggest(&id, home.rooms().map(|room| home[room].id.as_str()));
    home.find_room(&id).or_else(|| field.refuse(format!("the keyword file has no room `{id}`; {}", hint())))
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
        Err(error @ ModelError::Unknown(_)) if !board::is_no_model(name) => field.refuse(error.to_string()),
        _ => Some(name.to_owned()),
    }
}

/// The unit's name, by default the host's. It stands in topics, where `/`, `+` and `#` have meanings.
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
