//! `sayso import`

use std::io::Write;
use std::path::{Path, PathBuf};

use super::Failure;
use crate::home::{Home, Zigbee, topic_fault};
use crate::import::home_assistant::{self, Client};
use crate::import::{ImportError, KeywordFile, Summary, zigbee2mqtt};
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
    let settings = arguments
        .config
        .or_else(Settings::usual_path)
        .map(|path| Settings::locate(&path, &crate::document::Document::text(&path)?))
        .transpose()?;
    let (usual_home, broker) = settings.unzip();
    let path = arguments.home.or(usual_home).unwrap_or("home.toml".into());
    let job = Job { path: &path, language: arguments.language.as_deref() };
    match arguments.source {
        Source::Zigbee2mqtt { url, base_topic } => {
            let broker = match url {
                Some(url) => Broker::at(&url).map_err(|fault| Failure::Usage(format!("--url {fault}")))?,
                None => broker.ok_or(Failure::NoSettings)?,
            };
            if let Some(fault) = topic_fault(&base_topic) {
                return Err(Failure::Usage(format!("--base-topic: {fault}")));
            }
            job.zigbee2mqtt(&broker, base_topic.trim_end_matches('/'), out)
        }
        Source::HomeAssistant { url, token_file, ca_file, blueprint } => {
            job.home_assistant(&url, token(token_file)?, ca_file, blueprint, out)
        }
    }
}

/// One import into the keyword file at `path`.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub path: &'a Path,
    /// The language, if the file is new.
    pub language: Option<&'a str>,
}

impl Job<'_> {
    fn tell(self, summary: &Summary, home: &Home, out: &mut impl Write) -> Result<(), Failure> {
        summary.notes.iter().for_each(|note| eprintln!("{note}"));
        let (added, updated, all) = (summary.added.len(), summary.updated, home.devices().len());
        let (path, language) = (self.path.display(), &home.language.code);
        Ok(writeln!(out, "{path}: {added} added and {updated} updated, {all} in all; language {language}.")?)
    }

    pub fn zigbee2mqtt(self, broker: &Broker, base: &str, out: &mut impl Write) -> Result<(), Failure> {
        let inventory = zigbee2mqtt::read_inventory(broker, base)?;
        let (summary, home) = KeywordFile::open(self.path)?.import(inventory, self.language)?;
        self.tell(&summary, &home, out)
    }

    pub fn home_assistant(
        self,
        url: &str,
        token: Secret,
        ca_file: Option<PathBuf>,
        blueprint: bool,
        out: &mut impl Write,
    ) -> Result<(), Failure> {
        let mut client = Client::connect(url, token, ca_file).map_err(ImportError::from)?;
        let (summary, home) = home_assistant::import(&mut client, self.path, self.language)?;
        self.tell(&summary, &home, out)?;
        if !blueprint {
            return Ok(writeln!(
                out,
                "An entity acts once it is listed in Sayso's automation, which --blueprint sets up."
            )?);
        }
        let listed = home_assistant::install(&mut client, self.path, &summary, &home)?;
        for entity in home.entities().iter().filter(|entity| !listed.iter().any(|known| known == *entity)) {
            eprintln!("{entity} is not on the automation's list; to use it, add it there in Home Assistant");
        }
        Ok(writeln!(out, "The automation \"Sayso\" in Home Assistant lists {} entities.", listed.len())?)
    }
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
