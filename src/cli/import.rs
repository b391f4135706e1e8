//! `sayso import`

use std::io::Write;
use std::path::PathBuf;

use super::Failure;
use crate::home::{Home, Link, Zigbee, topic_fault};
use crate::import::home_assistant::{self, Client};
use crate::import::{ImportError, KeywordFile, Summary, Survey, zigbee2mqtt};
use crate::language::Language;
use crate::settings::{Broker, Secret, Settings};

/// The variable that may hold the token. An argument would show in the list of processes.
const TOKEN_VARIABLE: &str = "HASS_TOKEN";

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    source: Source,
    /// The keyword file to write or add to [default: that of the settings file, else home.toml]
    #[arg(long, value_name = "FILE", global = true)]
    home: Option<PathBuf>,
    /// The settings file [default: sayso.toml here, in ~/.config/sayso or in /etc/sayso]
    #[arg(long, value_name = "FILE", global = true)]
    config: Option<PathBuf>,
    /// The language of a new keyword file [default: that of the source]
    #[arg(long, global = true, value_parser = Language::codes().collect::<Vec<_>>())]
    language: Option<String>,
}

#[derive(clap::Subcommand)]
enum Source {
    /// The entities that Home Assistant exposes to Assist
    HomeAssistant {
        /// Its address, such as http://homeassistant.local:8123
        #[arg(long)]
        url: String,
        /// A file with an administrator's long-lived access token [default: the variable HASS_TOKEN]
        #[arg(long, value_name = "FILE")]
        token_file: Option<PathBuf>,
        /// A PEM certificate authority to trust in place of the system's
        #[arg(long, value_name = "FILE")]
        ca_file: Option<PathBuf>,
        /// Also install the blueprint, and an automation that lets Sayso control the imported entities
        #[arg(long)]
        blueprint: bool,
    },
    /// The devices that Zigbee2MQTT lists on the broker
    Zigbee2mqtt {
        /// A broker with no login, such as mqtt://localhost:1883 [default: that of the settings file]
        #[arg(long)]
        url: Option<String>,
        /// Zigbee2MQTT's base topic
        #[arg(long, default_value = Zigbee::BASE)]
        base_topic: String,
    },
}

pub fn run(arguments: Arguments, out: &mut impl Write) -> Result<(), Failure> {
    let settings = arguments.config.or_else(Settings::usual_path).map(|path| Settings::locate(&path)).transpose()?;
    let (usual_home, broker) = settings.unzip();
    let path = arguments.home.or(usual_home).unwrap_or("home.toml".into());
    let file = KeywordFile::open(&path)?;
    let import = |survey: Survey, out: &mut dyn Write| -> Result<(Summary, Home), Failure> {
        let (summary, home) = file.import(survey, arguments.language.as_deref())?;
        summary.notes.iter().for_each(|note| eprintln!("{note}"));
        let (added, updated, all) = (summary.added.len(), summary.updated, home.devices().len());
        writeln!(out, "{}: {added} devices added and {updated} updated, {all} in all.", path.display())?;
        writeln!(out, "Rooms: {}", home.rooms().map(|room| home[room].id.as_str()).collect::<Vec<_>>().join(", "))?;
        Ok((summary, home))
    };
    match arguments.source {
        Source::Zigbee2mqtt { url, base_topic } => {
            let broker = match url {
                Some(url) => Broker::at(&url).map_err(|fault| Failure::Usage(format!("--url {fault}")))?,
                None => broker.ok_or(Failure::NoSettings)?,
            };
            topic_fault(&base_topic).map_or(Ok(()), |fault| Err(Failure::Usage(format!("--base-topic: {fault}"))))?;
            import(zigbee2mqtt::survey(&broker, base_topic.trim_end_matches('/'))?, out).map(drop)
        }
        Source::HomeAssistant { url, token_file, ca_file, blueprint } => {
            let mut client = Client::connect(&url, token(token_file)?, ca_file).map_err(ImportError::from)?;
            let (summary, home) = import(home_assistant::survey(&mut client).map_err(ImportError::from)?, out)?;
            if !blueprint {
                return Ok(writeln!(
                    out,
                    "Entities act through Sayso's blueprint; --blueprint installs or updates it."
                )?);
            }
            let listed =
                home_assistant::install(&mut client, &entities(&home), &summary.added).map_err(ImportError::from)?;
            Ok(writeln!(out, "The automation \"Sayso\" in Home Assistant lets Sayso control {listed} entities.")?)
        }
    }
}

fn entities(home: &Home) -> Vec<&str> {
    let links = home.devices().filter_map(|id| match &home[id].link {
        Some(Link::HomeAssistant(link)) => Some(link),
        _ => None,
    });
    links.flat_map(|link| link.ids()).collect()
}

fn token(file: Option<PathBuf>) -> Result<Secret, Failure> {
    let token = match file {
        // Its name is not shown, in case the token itself was given for it.
        Some(path) => Secret::read(&path).map_err(Failure::TokenFile)?.0,
        None => std::env::var(TOKEN_VARIABLE).unwrap_or_default(),
    };
    let missing = || Failure::Usage(format!("no token: put one in the file of --token-file, or in {TOKEN_VARIABLE}"));
    Some(token.trim()).filter(|token| !token.is_empty()).map(|token| Secret(token.to_owned())).ok_or_else(missing)
}
