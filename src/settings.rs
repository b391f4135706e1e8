//! The settings file of one unit.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::document::{Document, Faults, Field, normal_id, suggest};
use crate::home::{Home, MAX_NAME, RoomId};
use crate::prominence::Dialect;
use crate::speech::store::{Model, ModelError};

/// Fewer phones than this in a wake phrase would be heard everywhere.
const MIN_WAKE_PHONES: usize = 4;
/// Each wake phrase is scored on all talk.
const MAX_WAKE_PHRASES: usize = 8;

/// Text that must never be shown.
#[derive(Clone)]
pub struct Secret(pub String);

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("(secret)")
    }
}

/// How to reach the broker.
#[derive(Debug, Clone)]
pub struct Broker {
    /// A name or an address.
    pub host: String,
    /// Its TCP port.
    pub port: u16,
    /// Whether to use TLS.
    pub tls: bool,
    /// The certificate authority to trust in place of the system's.
    pub ca_file: Option<PathBuf>,
    /// User name and password.
    pub login: Option<(String, Secret)>,
}

impl Broker {
    /// A broker on this machine, with no login.
    pub fn local(port: u16) -> Self {
        Self { host: "127.0.0.1".to_owned(), port, tls: false, ca_file: None, login: None }
    }
}

impl fmt::Display for Broker {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}://{}:{}", if self.tls { "mqtts" } else { "mqtt" }, self.host, self.port)
    }
}

/// A settings file, and the home that it names.
#[derive(Debug)]
pub struct Settings {
    /// The unit's name in topics.
    pub unit: String,
    /// The home, with the wake phrases among its words.
    pub home: Home,
    /// The microphone's room.
    pub room: Option<RoomId>,
    /// Empty if the unit takes every utterance as addressed to it.
    pub wake: Vec<String>,
    /// The variety of speech, for judging stress.
    pub dialect: Option<Dialect>,
    /// `default`, `stdin` or a device's id.
    pub input: String,
    /// The speech models' names, the fastest first.
    pub models: Vec<String>,
    /// The folder that a model's name may be relative to.
    pub folder: PathBuf,
    /// Threads for the recogniser.
    pub threads: Option<usize>,
    /// The broker.
    pub broker: Broker,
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
        () if is_command_word => Some(format!("the wake phrase `{phrase}` is also a word of command; choose another")),
        () => None,
    }
}

impl Settings {
    /// The first of the usual places that has a settings file.
    pub fn usual_path() -> Option<PathBuf> {
        let folders =
            [Some(PathBuf::new()), dirs::config_dir().map(|folder| folder.join("sayso")), Some("/etc/sayso".into())];
        folders.into_iter().flatten().map(|folder| folder.join("sayso.toml")).find(|path| path.exists())
    }

    /// Reads and checks a settings file and its keyword file, or `home` in that one's place.
    pub fn load(path: &Path, home: Option<&Path>) -> Result<Self, Faults> {
        let mut of_home = None;
        let settings = Document::read(path, |root| {
            read(root, |named| Home::load(home.unwrap_or(named)).map_err(|faults| of_home = Some(faults)).ok())
        });
        settings.map_err(|faults| faults.and(of_home))
    }
}

fn read(root: &Field, load_home: impl FnOnce(&Path) -> Option<Home>) -> Option<Settings> {
    let [unit, room, home, wake, dialect, model, threads, audio, mqtt] =
        root.fields(["unit", "room", "home", "wake", "dialect", "model", "threads", "audio", "mqtt"]);
    let unit = read_unit(unit.as_ref());
    let dialect = dialect.and_then(|dialect| dialect.choice("dialect", Dialect::ALL, Dialect::id));
    let [input] = audio.map_or([None], |audio| audio.fields(["input"]));
    let input = input.and_then(|input| input.text()).unwrap_or_default();
    let input = ["default", "stdin"]
        .into_iter()
        .find(|word| input.is_empty() || *word == normal_id(&input))
        .map_or(input, str::to_owned);
    let broker = mqtt.map_or(Some(Broker::local(1883)), |mqtt| read_broker(&mqtt));
    let threads = threads.and_then(|field| {
        let count = field.number()?;
        let valid = (1..=64).find(|valid| *valid as f64 == count);
        valid.or_else(|| field.refuse("`threads` must be a whole number from 1 to 64"))
    });
    let models: Vec<String> = model.iter().flat_map(Field::items).filter_map(|model| read_model(&model)).collect();

    let mut home = load_home(&root.folder().join(home.as_ref().map_or(Some("home.toml"), Field::exact_text)?))?;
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
    let models = if models.is_empty() { home.language.models.clone() } else { models };
    Some(Settings {
        unit: unit?,
        home,
        room,
        wake,
        dialect,
        input,
        models,
        folder: root.folder().to_owned(),
        threads,
        broker: broker?,
    })
}

fn read_model(field: &Field) -> Option<String> {
    let name = field.exact_text()?;
    match Model::named(name, field.folder()) {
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

fn read_broker(table: &Field) -> Option<Broker> {
    let [url, username, password_file, ca_file] = table.fields(["url", "username", "password_file", "ca_file"]);
    let path = |field: &Field| Some(table.folder().join(field.exact_text()?));
    let password = password_file.as_ref().and_then(|field| match std::fs::read_to_string(path(field)?) {
        Ok(text) => Some(text.trim_start_matches('\u{FEFF}').trim_end_matches(['\r', '\n']).to_owned()),
        Err(error) => field.refuse(format!("cannot read the password file: {error}")),
    });
    let login = match (username, password_file) {
        (Some(username), _) => Some((username.exact_text()?.to_owned(), Secret(password.unwrap_or_default()))),
        (None, field) => field.and_then(|field| field.refuse("`password_file` needs a `username`")),
    };
    let mut broker = Broker { login, ca_file: ca_file.as_ref().and_then(path), ..Broker::local(1883) };
    if let Some(field) = url {
        let url = url::Url::parse(&field.text()?)
            .ok()
            .filter(|url| matches!(url.scheme(), "mqtt" | "mqtts") && url.has_host() && url.path().len() <= 1);
        let url = url.or_else(|| field.refuse("`url` must look like mqtt://host:1883 or mqtts://host:8883"))?;
        if !url.username().is_empty() || url.password().is_some() {
            return field.refuse("`url` must not hold a login; use `username` and `password_file`");
        }
        broker.tls = url.scheme() == "mqtts";
        broker.host = url.host_str()?.trim_matches(['[', ']']).to_lowercase();
        broker.port = url.port().unwrap_or(if broker.tls { 8883 } else { 1883 });
    }
    match ca_file {
        Some(field) if !broker.tls => field.refuse("`ca_file` needs a `url` that starts with mqtts://"),
        _ => Some(broker),
    }
}
