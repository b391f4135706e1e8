//! Checks the broker, the blueprint and the clock.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde_json::Value as Json;

use super::Finding;
use crate::bus::Topics;
use crate::bus::connection::{Connection, ConnectionError, message};
use crate::bus::links::home_assistant::STATES;
use crate::settings::Settings;

/// How long the blueprint has to answer.
const TIMEOUT: Duration = Duration::from_secs(3);
/// No clock that has been set is earlier than this: 1 December 2026, in Unix time.
const EARLIEST: f64 = 1_796_083_200.0;
/// The most seconds by which two clocks that are kept right may differ.
const DRIFT: f64 = 5.0;

/// What the blueprint says when it is asked for its states.
#[derive(Default)]
struct Answer {
    /// What it reports of each entity on its lists.
    listed: serde_json::Map<String, Json>,
    /// Home Assistant's clock, in Unix time. `None` if the blueprint did not answer.
    time: Option<f64>,
}

fn now() -> f64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64()
}

/// Checks all three over a connection of its own, so the unit may go on running.
pub fn examine(settings: &Settings) -> Vec<Finding> {
    let (broker, entities) = (&settings.broker, settings.home.entities());
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(ConnectionError::from);
    let answer = match runtime.and_then(|runtime| runtime.block_on(ask(settings, !entities.is_empty()))) {
        Ok(answer) => answer,
        Err(fault) => {
            let remedy = match fault {
                ConnectionError::Login => "Run `sayso init` to enter the login again.",
                _ => {
                    "See that the broker runs and listens on the network, and that `mqtt.url` and `mqtt.ca_file` are right."
                }
            };
            return vec![Finding::fault("broker", format!("{broker}: {fault}"), remedy), clock(None)];
        }
    };
    let mut findings = vec![Finding::fine("broker", broker), blueprint(&entities, &answer)];
    findings.extend(missing(&entities, &answer));
    findings.push(clock(answer.time.map(|time| now() - time)));
    findings
}

/// Whether the blueprint answers, and lists every entity of the keyword file.
fn blueprint(entities: &[&str], answer: &Answer) -> Finding {
    let unlisted: Vec<&str> = entities.iter().copied().filter(|entity| !answer.listed.contains_key(*entity)).collect();
    match answer.time {
        _ if entities.is_empty() => Finding::fine("blueprint", "not needed: no device has an `entity`"),
        None => Finding::fault(
            "blueprint",
            "Home Assistant does not answer",
            "See that it uses this broker, and that its automation \"Sayso\" is on.\n\
             `sayso import home-assistant --blueprint` installs that.",
        ),
        Some(_) if unlisted.is_empty() => {
            Finding::fine("blueprint", format!("it lists all {} entities", entities.len()))
        }
        Some(_) => Finding::fault(
            "blueprint",
            format!("it does not list {}", unlisted.join(", ")),
            "Add them to the automation \"Sayso\" in Home Assistant, or delete them from the keyword file.",
        ),
    }
}

/// The entities that Home Assistant no longer has, and those that it cannot reach.
fn missing(entities: &[&str], answer: &Answer) -> Vec<Finding> {
    let report = |entity: &str| answer.listed.get(entity).unwrap_or(&Json::Null);
    let unavailable = entities.iter().copied().filter(|entity| report(entity)["state"] == "unavailable");
    let (gone, unreachable): (Vec<&str>, Vec<&str>) = unavailable.partition(|entity| report(entity)["gone"] == true);
    let mut findings = Vec::new();
    if !gone.is_empty() {
        let remedy = "Import again with `sayso init`, or mend or delete their devices in the keyword file.";
        findings.push(Finding::fault("entities", format!("Home Assistant no longer has {}", gone.join(", ")), remedy));
    }
    if !unreachable.is_empty() {
        findings.push(Finding::fine("entities", format!("unavailable just now: {}", unreachable.join(", "))));
    }
    findings
}

async fn ask(settings: &Settings, needs_blueprint: bool) -> Result<Answer, ConnectionError> {
    let (topics, mut answer) = (Topics::new(&settings.unit), Answer::default());
    let mut connection =
        Connection::open(&settings.broker, &format!("sayso-doctor-{}", fastrand::u32(..)), None).await?;
    if !needs_blueprint {
        return Ok(answer);
    }
    connection.subscribe([STATES, &topics.ack]).await?;
    connection.publish(&[message(&topics.sync, "", false)]).await?;
    let deadline = std::time::Instant::now() + TIMEOUT;
    while answer.time.is_none()
        && let Some(incoming) =
            connection.next_message(deadline.saturating_duration_since(std::time::Instant::now())).await?
    {
        let payload: Json = serde_json::from_slice(&incoming.payload).unwrap_or_default();
        if incoming.topic == STATES {
            answer.listed.extend(payload.as_object().cloned().unwrap_or_default());
        } else {
            answer.time = payload["time"].as_f64().filter(|_| !incoming.retain);
        }
    }
    Ok(answer)
}

/// `lead` is how many seconds our clock is ahead of Home Assistant's.
fn clock(lead: Option<f64>) -> Finding {
    let remedy =
        "Commands work without it, but TLS and each command's `ts` do not. Run `sudo timedatectl set-ntp true`.";
    match lead {
        _ if now() < EARLIEST => Finding::fault("clock", "it has not been set", remedy),
        Some(lead) if lead.abs() > DRIFT => {
            Finding::fault("clock", format!("it is {lead:+.0} s from Home Assistant's"), remedy)
        }
        Some(_) => Finding::fine("clock", "it agrees with Home Assistant's"),
        None => Finding::fine("clock", "it is set"),
    }
}
