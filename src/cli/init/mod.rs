//! `sayso init`

mod devices;
mod page;
mod satellites;

use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use toml_edit::{DocumentMut, Item, value};

use self::devices::Sources;
use super::Failure;
use super::questions::{ask, choose, confirm, secret};
use crate::audio::{fallback_microphone, list_microphones};
use crate::document::{Document, normal_id};
use crate::feedback::{find_speaker, find_voice};
use crate::home::Home;
use crate::import::ImportError;
use crate::language::Reply;
use crate::settings::{Broker, DEFAULT_AGENT, Secret, Settings};
use crate::util::files::replace_file;
use crate::util::redact::redact;

const TEMPLATE: &str = include_str!("../../../firmware-config/sayso.toml");
/// On a folder, this bit hands its group to new files: the package sets it for the service.
const SET_GROUP: u32 = 0o2000;

#[derive(clap::Args)]
pub struct Arguments {
    /// The settings file to write [default: the one in use, else ~/.config/sayso/sayso.toml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

/// The settings file as the answers so far have made it.
struct Answers {
    path: PathBuf,
    settings: DocumentMut,
    /// New passwords, each with its table in the settings.
    passwords: Vec<(&'static str, Secret)>,
}

/// Settings that exist are the defaults, and whatever is not asked about stays.
pub fn run(arguments: Arguments, out: &mut impl Write) -> Result<(), Failure> {
    let in_home_folder = || Some(dirs::config_dir()?.join("sayso/sayso.toml"));
    let path = arguments.config.or_else(Settings::usual_path).or_else(in_home_folder).ok_or(Failure::NoSettings)?;
    let (mut answers, home_file, mut broker) = Answers::open(std::path::absolute(&path)?)?;
    eprintln!("These answers go to {}. Enter takes the one in brackets.", answers.path.display());

    ask_broker(&mut broker, &mut answers)?;
    let mut sources = Sources::new(&home_file);
    let home = find_home(&mut sources, &mut broker, &mut answers, out)?;
    ask_room(&home, &mut answers.settings)?;
    ask_unit(&mut answers.settings)?;
    answers.save()?;
    if !home.satellites.is_empty() {
        satellites::ask_satellites(&mut answers.settings, sources.home_assistant())?;
    }
    ask_microphone(&mut answers.settings)?;
    if answers.settings["audio"]["input"].as_str() != Some("none") {
        find_sound(&home, &mut answers.settings["audio"]);
    }
    answers.save()?;
    // Piped answers may end before these, which then stay as they are.
    match ask_extras(&home, &mut answers) {
        Ok(()) | Err(Failure::NoAnswer) => answers.save()?,
        Err(other) => return Err(other),
    }
    let settings = Settings::load(&answers.path, None).inspect_err(|_| eprintln!("The answers are saved, but:"))?;
    if settings.page.is_some() && is_packaged(answers.folder()) {
        page::make_editable(answers.folder(), &home_file).map_err(|cause| answers.unwritable(cause))?;
    }
    Ok(writeln!(out, "Wrote {}. Next: `sayso doctor`, and then `sayso run` or the service.", answers.path.display())?)
}

/// Whether a folder hands its group to new files, as the folder of the Debian package does for the service.
fn is_packaged(folder: &Path) -> bool {
    folder.metadata().is_ok_and(|folder| folder.mode() & SET_GROUP != 0)
}

impl Answers {
    /// Starts from the settings at `path`, or from the template. Also returns the keyword file and the broker that they
    /// name.
    fn open(path: PathBuf) -> Result<(Self, PathBuf, Broker), Failure> {
        let mut text = if path.exists() { Document::text(&path)? } else { TEMPLATE.to_owned() };
        let mut answers = Self { path, settings: text.parse().unwrap_or_default(), passwords: Vec::new() };
        let is_writable =
            std::fs::create_dir_all(answers.folder()).and_then(|()| tempfile::tempfile_in(answers.folder()));
        is_writable.map_err(|cause| answers.unwritable(cause))?;
        // A password that has been lost is asked for again.
        if answers.password_file("mqtt").is_some_and(|file| !file.exists()) {
            answers.settings["mqtt"]["password_file"] = Item::None;
            text = answers.settings.to_string();
        }
        let (home_file, broker) = Settings::locate(&answers.path, &text)?;
        Ok((answers, home_file, broker))
    }

    fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new("/"))
    }

    fn password_file(&self, table: &str) -> Option<PathBuf> {
        Some(self.folder().join(self.settings.get(table)?.get("password_file")?.as_str()?))
    }

    fn unwritable(&self, cause: std::io::Error) -> Failure {
        Failure::Unwritable(self.folder().to_owned(), cause)
    }

    fn save(&mut self) -> Result<(), Failure> {
        for (table, password) in std::mem::take(&mut self.passwords) {
            let name = format!("{table}-password");
            save_password(self.folder(), &name, &password).map_err(|cause| self.unwritable(cause))?;
            self.settings[table]["password_file"] = value(name);
        }
        replace_file(&self.path, &self.settings.to_string()).map_err(|cause| self.unwritable(cause))
    }
}

fn save_password(folder: &Path, name: &str, password: &Secret) -> std::io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.as_file().set_permissions(PermissionsExt::from_mode(if is_packaged(folder) { 0o640 } else { 0o600 }))?;
    writeln!(file, "{}", password.0)?;
    file.as_file().sync_all()?;
    file.persist(folder.join(name))?;
    Ok(())
}

/// Asks for the devices until there is a home. After a failure the answers so far are saved, in case the user gives up.
fn find_home(
    sources: &mut Sources,
    broker: &mut Broker,
    answers: &mut Answers,
    out: &mut impl Write,
) -> Result<Home, Failure> {
    loop {
        let fault = match sources.ask(broker, out) {
            Err(Failure::NoAnswer) => return Err(Failure::NoAnswer),
            Err(fault) => fault,
            home => return home,
        };
        eprintln!("{}", redact(&fault.to_string()));
        answers.save()?;
        eprintln!("The answers so far are saved. Try again now, or stop with Ctrl-C and run `sayso init` later.");
        if matches!(fault, Failure::Import(ImportError::Broker(..))) {
            ask_broker(broker, answers)?;
        }
    }
}

fn ask_extras(home: &Home, answers: &mut Answers) -> Result<(), Failure> {
    if !home.entities().is_empty() {
        let question = "Hand the weather, lists and other requests to Home Assistant's Assist, as text?";
        let settings = &mut answers.settings;
        if confirm(question, settings.contains_key("assist"))? {
            settings.entry("assist").or_insert(Item::Table([("agent", DEFAULT_AGENT)].into_iter().collect()));
        } else {
            settings.remove("assist");
        }
    }
    let old_password = answers.password_file("page").and_then(|file| Secret::read(&file).ok());
    let has_password = old_password.is_some_and(|old| !old.0.trim().is_empty());
    let password = page::ask_page(&mut answers.settings, has_password)?;
    answers.passwords.extend(password.map(|password| ("page", password)));
    Ok(())
}

/// Asks for the broker's address and login.
fn ask_broker(broker: &mut Broker, answers: &mut Answers) -> Result<(), Failure> {
    let address = ask("The MQTT broker", &broker.to_string(), |answer| {
        let url = if answer.contains("://") { answer.to_owned() } else { format!("mqtt://{answer}") };
        Broker::at(&url).map_err(|fault| format!("The address {fault}."))
    })?;
    let (old_name, old_password) = broker.login.take().unwrap_or_default();
    let name = ask("Its user name, or - for none", if old_name.is_empty() { "-" } else { &old_name }, |name| {
        Ok(name.to_owned())
    })?;
    let mqtt = answers.settings.entry("mqtt").or_insert(toml_edit::table());
    mqtt["url"] = value(address.to_string());
    if let Some(table) = mqtt.as_table_like_mut().filter(|_| !address.tls) {
        table.remove("ca_file");
        broker.ca_file = None;
    }
    let mut new_password = None;
    if name == "-" {
        if let Some(table) = mqtt.as_table_like_mut() {
            table.remove("username");
            table.remove("password_file");
        }
    } else {
        let is_known = name == old_name && !old_password.0.is_empty();
        let given = secret(if is_known { "Its password [unchanged]" } else { "Its password" })?;
        new_password = (!is_known || !given.0.is_empty()).then_some(given);
        mqtt["username"] = value(&name);
        broker.login = Some((name, new_password.clone().unwrap_or(old_password)));
    }
    *broker = Broker { login: broker.login.take(), ca_file: broker.ca_file.take(), ..address };
    answers.passwords.extend(new_password.map(|password| ("mqtt", password)));
    Ok(())
}

/// The text of a setting, if it has any.
fn known(item: Option<&Item>) -> Option<String> {
    item.and_then(Item::as_str).map(str::to_owned)
}

fn ask_room(home: &Home, settings: &mut DocumentMut) -> Result<(), Failure> {
    let mut rooms: Vec<_> = home.rooms().map(|room| (home[room].id.clone(), String::new())).collect();
    rooms.push(("-".to_owned(), "none: the unit then asks which room is meant".to_owned()));
    let now = known(settings.get("room")).and_then(|room| rooms.iter().position(|(id, _)| *id == normal_id(&room)));
    match rooms[choose("The room that this unit is in", &rooms, now.unwrap_or(rooms.len() - 1))?].0.as_str() {
        "-" => drop(settings.remove("room")),
        room => settings["room"] = value(room),
    }
    Ok(())
}

fn ask_unit(settings: &mut DocumentMut) -> Result<(), Failure> {
    // Boards come with one host name, so the room makes a better default.
    let unit = known(settings.get("unit").or(settings.get("room"))).unwrap_or("sayso".to_owned());
    let tidy = |name: &str| normal_id(name).replace(|c: char| !c.is_alphanumeric() && !"-.".contains(c), "_");
    let check = |name: &str| match tidy(name) {
        tidied if tidied == normal_id(name) && tidied.chars().count() <= 64 => Ok(tidied),
        _ => Err("Use up to 64 letters, digits, spaces, `_`, `-` or `.`.".to_owned()),
    };
    let chosen = ask("Its name, which no other unit may have", &tidy(&unit), check)?;
    if known(settings.get("unit")).is_none_or(|old| tidy(&old) != chosen) {
        settings["unit"] = value(chosen);
    }
    Ok(())
}

fn ask_microphone(settings: &mut DocumentMut) -> Result<(), Failure> {
    let has_satellites = settings.contains_key("satellites");
    let audio = settings.entry("audio").or_insert(toml_edit::table());
    let stand_in = fallback_microphone().map(|id| format!("the first card that can record, now {id}"));
    let mut microphones = vec![("default".to_owned(), stand_in.unwrap_or("the system's choice".to_owned()))];
    microphones.extend(list_microphones());
    microphones.extend(has_satellites.then(|| ("none".to_owned(), "hear only the satellites".to_owned())));
    let input = known(audio.get("input")).filter(|input| input != "none" || has_satellites).unwrap_or_default();
    if !input.is_empty() && microphones.iter().all(|(id, _)| *id != input) {
        microphones.push((input.clone(), String::new()));
    }
    let now = microphones.iter().position(|(id, _)| *id == input).unwrap_or(0);
    audio["input"] = value(&microphones[choose("The microphone", &microphones, now)?].0);
    Ok(())
}

/// Fills in the speaker and the voice, unless the user has chosen them.
fn find_sound(home: &Home, audio: &mut Item) {
    let text = |audio: &Item, key: &str| audio.get(key).and_then(Item::as_str).unwrap_or("default").to_owned();
    if text(audio, "output") == "default" {
        let microphone = Some(text(audio, "input")).filter(|input| input != "default").or_else(fallback_microphone);
        match find_speaker(&microphone.unwrap_or_default()) {
            Some(speaker) => {
                eprintln!("The speaker: {speaker}");
                if speaker != "default" {
                    audio["output"] = value(speaker);
                }
            }
            None => eprintln!("No speaker was found, so timers cannot ring."),
        }
    }
    if ["voice", "speak"].iter().all(|key| audio.get(key).is_none()) {
        match find_voice(&home.language.code, &home.language.reply(Reply::NotHeard, &[])) {
            Some(command) => {
                eprintln!("The voice: {}", command[0]);
                audio["voice"] = value(toml_edit::Array::from_iter(command));
            }
            None => eprintln!("For spoken replies, install espeak-ng and run `sayso init` again."),
        }
    }
}
