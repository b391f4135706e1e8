//! `sayso init`

use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use toml_edit::{DocumentMut, Item, value};

use super::questions::{ask, choose, secret};
use super::{Failure, import};
use crate::audio::{list_microphones, stand_in_for_default};
use crate::document::{Document, normal_id};
use crate::feedback::{find_speaker, find_voice};
use crate::home::{Home, Zigbee};
use crate::language::{Language, Reply};
use crate::settings::{Broker, DEFAULT_AGENT, Secret, Settings};
use crate::util::files::replace_file;

const TEMPLATE: &str = include_str!("../../firmware-config/sayso.toml");
const PASSWORD_FILE: &str = "mqtt-password";
/// On a folder, this bit hands its group to new files: the package sets it for the service.
const SET_GROUP: u32 = 0o2000;

#[derive(clap::Args)]
pub struct Arguments {
    /// The settings file to write [default: the one in use, else ~/.config/sayso/sayso.toml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

/// Settings that exist are the defaults, and whatever is not asked about stays.
pub fn run(arguments: Arguments, out: &mut impl Write) -> Result<(), Failure> {
    let in_home_folder = || Some(dirs::config_dir()?.join("sayso/sayso.toml"));
    let path = arguments.config.or_else(Settings::usual_path).or_else(in_home_folder).ok_or(Failure::NoSettings)?;
    let path = std::path::absolute(&path)?;
    let folder = path.parent().unwrap_or(Path::new("/"));
    let cannot_write = |cause| Failure::Unwritable(folder.to_owned(), cause);
    std::fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder)).map_err(cannot_write)?;
    let text = if path.exists() { Document::text(&path)? } else { TEMPLATE.to_owned() };
    let mut settings: DocumentMut = text.parse().unwrap_or_default();
    // A password that has been lost is asked for again.
    let mqtt = settings.get_mut("mqtt").and_then(Item::as_table_like_mut);
    let is_lost = |file: &Item| file.as_str().is_some_and(|name| !folder.join(name).exists());
    let lost =
        mqtt.filter(|mqtt| mqtt.get("password_file").is_some_and(is_lost)).map(|mqtt| mqtt.remove("password_file"));
    let (home_file, mut broker) = Settings::locate(&path, &lost.map_or(text, |_| settings.to_string()))?;
    eprintln!("These answers go to {}. Enter takes the one in brackets.", path.display());

    let password = ask_broker(&mut broker, &mut settings)?;
    if !home_file.exists() {
        ask_devices(&home_file, &broker, out)?;
    }
    let home = Home::load(&home_file)?;
    ask_place(&home, &mut settings)?;
    if settings["audio"]["input"].as_str() != Some("none") {
        find_sound(&home, &mut settings["audio"]);
    }
    if !home.entities().is_empty() {
        ask_assist(&mut settings)?;
    }

    // Nothing is replaced until the whole has passed its check.
    Settings::parse(&path, &settings.to_string())?;
    if let Some(password) = password {
        save_password(folder, &password).map_err(cannot_write)?;
        settings["mqtt"]["password_file"] = value(PASSWORD_FILE);
    }
    replace_file(&path, &settings.to_string()).map_err(cannot_write)?;
    Ok(writeln!(out, "Wrote {}. Next: `sayso doctor`, and then `sayso run` or the service.", path.display())?)
}

fn save_password(folder: &Path, password: &Secret) -> std::io::Result<()> {
    let is_shared = folder.metadata()?.mode() & SET_GROUP != 0;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.as_file().set_permissions(PermissionsExt::from_mode(if is_shared { 0o640 } else { 0o600 }))?;
    writeln!(file, "{}", password.0)?;
    file.as_file().sync_all()?;
    file.persist(folder.join(PASSWORD_FILE))?;
    Ok(())
}

/// Returns the password, if a new one was given.
fn ask_broker(broker: &mut Broker, settings: &mut DocumentMut) -> Result<Option<Secret>, Failure> {
    let address = ask("The MQTT broker", &broker.to_string(), |answer| {
        let url = if answer.contains("://") { answer.to_owned() } else { format!("mqtt://{answer}") };
        Broker::at(&url).map_err(|fault| format!("The address {fault}."))
    })?;
    let (old_name, old_password) = broker.login.take().unwrap_or_default();
    let name = ask("Its user name, or - for none", if old_name.is_empty() { "-" } else { &old_name }, |name| {
        Ok(name.to_owned())
    })?;
    let mqtt = settings.entry("mqtt").or_insert(toml_edit::table());
    mqtt["url"] = value(address.to_string());
    let mut new_password = None;
    if name == "-" {
        mqtt.as_table_like_mut()
            .into_iter()
            .for_each(|table| drop((table.remove("username"), table.remove("password_file"))));
    } else {
        let is_known = name == old_name && !old_password.0.is_empty();
        let given = secret(if is_known { "Its password [unchanged]" } else { "Its password" })?;
        new_password = (!is_known || !given.0.is_empty()).then_some(given);
        mqtt["username"] = value(&name);
        broker.login = Some((name, new_password.clone().unwrap_or(old_password)));
    }
    *broker = Broker { login: broker.login.take(), ca_file: broker.ca_file.take(), ..address };
    Ok(new_password)
}

fn ask_devices(home_file: &Path, broker: &Broker, out: &mut impl Write) -> Result<(), Failure> {
    let sources = [
        ("home-assistant", "import its entities, and install the blueprint that lets Sayso control them"),
        ("zigbee2mqtt", "import its devices from the broker"),
        ("example", "start from an example, and describe the devices yourself"),
    ];
    let job = import::Job { path: home_file, language: None };
    match choose("Where are your devices", &sources.map(|(id, about)| (id.to_owned(), about.to_owned())), 0)? {
        0 => {
            let url = ask("Home Assistant's address", "http://homeassistant.local:8123", |url| Ok(url.to_owned()))?;
            let token = secret("A long-lived access token (in your profile, under Security); it is not stored")?;
            job.home_assistant(&url, Secret(token.0.trim().to_owned()), None, true, out)
        }
        1 => job.zigbee2mqtt(broker, Zigbee::BASE, out),
        _ => {
            let languages: Vec<_> = Language::codes().map(|code| (code.to_owned(), String::new())).collect();
            let (code, _) = &languages[choose("The language", &languages, 0)?];
            replace_file(home_file, Home::example_text(code))?;
            Ok(writeln!(out, "Wrote {}. Its devices are examples: put your own in their place.", home_file.display())?)
        }
    }
}

fn ask_place(home: &Home, settings: &mut DocumentMut) -> Result<(), Failure> {
    let known = |item: Option<&Item>| item.and_then(|item| item.as_str()).map(str::to_owned);
    let mut rooms: Vec<_> = home.rooms().map(|room| (home[room].id.clone(), String::new())).collect();
    rooms.push(("-".to_owned(), "none: the unit then asks which room is meant".to_owned()));
    let now = known(settings.get("room")).and_then(|room| rooms.iter().position(|(id, _)| *id == normal_id(&room)));
    match rooms[choose("The room that this unit is in", &rooms, now.unwrap_or(rooms.len() - 1))?].0.as_str() {
        "-" => drop(settings.remove("room")),
        room => settings["room"] = value(room),
    }
    // Boards come with one host name, so the room makes a better default.
    let unit = known(settings.get("unit").or(settings.get("room"))).unwrap_or("sayso".to_owned());
    let tidy = |name: &str| Ok(normal_id(name).replace(|c: char| !c.is_alphanumeric() && !"-.".contains(c), "_"));
    let chosen = ask("Its name, which no other unit may have", &unit, tidy)?;
    if known(settings.get("unit")).is_none_or(|old| tidy(&old) != Ok(chosen.clone())) {
        settings["unit"] = value(chosen);
    }
    let audio = settings.entry("audio").or_insert(toml_edit::table());
    let stand_in = stand_in_for_default().map(|id| format!("the first card that can record, now {id}"));
    let mut microphones = vec![("default".to_owned(), stand_in.unwrap_or("the system's choice".to_owned()))];
    microphones.extend(list_microphones());
    let input = known(audio.get("input")).unwrap_or_default();
    microphones.extend(
        (!input.is_empty() && microphones.iter().all(|(id, _)| *id != input)).then(|| (input.clone(), String::new())),
    );
    let now = microphones.iter().position(|(id, _)| *id == input).unwrap_or(0);
    audio["input"] = value(&microphones[choose("The microphone", &microphones, now)?].0);
    Ok(())
}

/// Fills in the speaker and the voice, unless the user has chosen them.
fn find_sound(home: &Home, audio: &mut Item) {
    let text = |audio: &Item, key: &str| audio.get(key).and_then(Item::as_str).unwrap_or("default").to_owned();
    if text(audio, "output") == "default" {
        let microphone = Some(text(audio, "input")).filter(|input| input != "default").or_else(stand_in_for_default);
        match find_speaker(&microphone.unwrap_or_default()) {
            Some(speaker) if speaker != "default" => audio["output"] = value(speaker),
            Some(_) => {}
            None => eprintln!("No speaker was found, so timers cannot ring."),
        }
    }
    eprintln!("The speaker: {}", text(audio, "output"));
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

/// Answers that end before this question leave it as it is.
fn ask_assist(settings: &mut DocumentMut) -> Result<(), Failure> {
    let question = "Hand the weather, lists and other requests to Home Assistant's Assist, as text? (yes or no)";
    let was_on = settings.contains_key("assist");
    let read = |answer: &str| match normal_id(answer).as_str() {
        "y" | "yes" => Ok(true),
        "n" | "no" => Ok(false),
        _ => Err("Answer yes or no.".to_owned()),
    };
    match ask(question, if was_on { "yes" } else { "no" }, read) {
        Ok(true) if !was_on => settings["assist"] = Item::Table([("agent", DEFAULT_AGENT)].into_iter().collect()),
        Ok(false) => drop(settings.remove("assist")),
        Ok(true) | Err(Failure::NoAnswer) => {}
        Err(other) => return Err(other),
    }
    Ok(())
}
