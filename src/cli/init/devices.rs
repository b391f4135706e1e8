//! The step of `sayso init` that writes the keyword file, or adds to it.

use std::io::Write;
use std::net::{IpAddr, SocketAddr};
use std::path::Path;

use crate::cli::questions::{ask, choose, secret};
use crate::cli::{Failure, import};
use crate::home::{Home, Zigbee};
use crate::language::Language;
use crate::settings::{Broker, Secret};
use crate::util::files::replace_file;

const IMPORTS: [(&str, &str); 2] = [
    ("home-assistant", "import its entities, and install the blueprint that lets Sayso control them"),
    ("zigbee2mqtt", "import its devices from the broker"),
];
const EXAMPLE: (&str, &str) = ("example", "start from an example, and describe the devices yourself");
const KEEP: (&str, &str) = ("keep", "leave the keyword file as it is");

/// Where the devices come from. The answers of a try that has failed are the defaults of the next.
pub struct Sources<'a> {
    home_file: &'a Path,
    choice: usize,
    url: String,
    token: Secret,
}

impl<'a> Sources<'a> {
    pub fn new(home_file: &'a Path) -> Self {
        let choice = if home_file.exists() { IMPORTS.len() } else { 0 };
        Self { home_file, choice, url: "http://homeassistant.local:8123".to_owned(), token: Secret::default() }
    }

    /// Home Assistant's IP address, if the devices have just come from there.
    pub fn home_assistant(&self) -> Option<IpAddr> {
        let url = url::Url::parse(&self.url).ok().filter(|_| self.choice == 0)?;
        url.socket_addrs(|| None).ok()?.iter().map(SocketAddr::ip).min_by_key(IpAddr::is_ipv6)
    }

    /// Asks for a source, writes the keyword file from it, and returns the home.
    pub fn ask(&mut self, broker: &Broker, out: &mut impl Write) -> Result<Home, Failure> {
        self.write(broker, out)?;
        Ok(Home::load(self.home_file)?)
    }

    fn write(&mut self, broker: &Broker, out: &mut impl Write) -> Result<(), Failure> {
        let (path, exists) = (self.home_file, self.home_file.exists());
        let choices = IMPORTS.into_iter().chain([if exists { KEEP } else { EXAMPLE }]);
        let choices: Vec<_> = choices.map(|(id, about)| (id.to_owned(), about.to_owned())).collect();
        self.choice = choose(if exists { "Import devices" } else { "Where are your devices" }, &choices, self.choice)?;
        let job = import::Job { path, language: None };
        match self.choice {
            0 => {
                self.ask_login()?;
                without_example(path, || job.home_assistant(&self.url, self.token.clone(), None, true, out))
            }
            1 => without_example(path, || job.zigbee2mqtt(broker, Zigbee::BASE, out)),
            _ if exists => Ok(()),
            _ => {
                let languages: Vec<_> = Language::codes().map(|code| (code.to_owned(), String::new())).collect();
                let (code, _) = &languages[choose("The language", &languages, 0)?];
                replace_file(path, Home::example_text(code))?;
                Ok(writeln!(out, "Wrote {}. Its devices are examples: put your own in their place.", path.display())?)
            }
        }
    }

    fn ask_login(&mut self) -> Result<(), Failure> {
        self.url = ask("Home Assistant's address", &self.url, |url| Ok(url.to_owned()))?;
        let first = "A long-lived access token (in your profile, under Security); it is not stored";
        let given = secret(if self.token.0.is_empty() { first } else { "The access token [unchanged]" })?;
        if !given.0.trim().is_empty() {
            self.token = Secret(given.0.trim().to_owned());
        }
        Ok(())
    }
}

/// Real devices take the place of an example that has not been edited. If the import fails, the example stays.
fn without_example(path: &Path, import: impl FnOnce() -> Result<(), Failure>) -> Result<(), Failure> {
    let text = std::fs::read_to_string(path).unwrap_or_default();
    if Language::codes().all(|code| text != Home::example_text(code)) {
        return import();
    }
    replace_file(path, "")?;
    let imported = import();
    if path.metadata()?.len() == 0 {
        replace_file(path, &text)?;
    }
    imported
}
