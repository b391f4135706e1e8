//! Creates an Assist pipeline (a "voice assistant") that uses Sayso, once the user has accepted its server.

use serde_json::{Value as Json, json};

use crate::import::home_assistant::{Client, ClientError};
use crate::language::Language;

const NAME: &str = "Sayso";
/// The settings that are copied from the preferred pipeline.
const INHERITED: [&str; 5] = ["tts_engine", "tts_language", "tts_voice", "wake_word_entity", "wake_word_id"];

/// Creates the pipeline unless there is one. Returns false while Home Assistant has no entities for the server.
pub fn create(client: &mut Client, language: &Language) -> Result<bool, ClientError> {
    let entities: Vec<Json> = client.command("config/entity_registry/list", json!({}))?;
    let own = |domain: &str| {
        let ours = entities.iter().filter(|entity| entity["platform"] == "wyoming" && entity["original_name"] == NAME);
        ours.filter_map(|entity| entity["entity_id"].as_str()).find(|id| id.starts_with(domain))
    };
    let Some((stt, agent)) = own("stt.").zip(own("conversation.")) else { return Ok(false) };
    let listed: Json = client.command("assist_pipeline/pipeline/list", json!({}))?;
    let pipelines = || listed["pipelines"].as_array().into_iter().flatten();
    if pipelines().any(|pipeline| pipeline["conversation_engine"] == agent) {
        return Ok(true);
    }
    let tag = language.tag();
    // Home Assistant's own agent must not see a sentence first, since it would unlock a door with no question.
    let mut pipeline = json!({
        "name": NAME, "language": language.code, "stt_engine": stt, "stt_language": tag,
        "conversation_engine": agent, "conversation_language": tag, "prefer_local_intents": false,
    });
    let preferred = pipelines().find(|pipeline| pipeline["id"] == listed["preferred_pipeline"]).unwrap_or(&Json::Null);
    INHERITED.iter().for_each(|key| pipeline[key] = preferred[key].clone());
    client.command::<Json>("assist_pipeline/pipeline/create", pipeline)?;
    tracing::info!("the voice assistant \"{NAME}\" is ready; choose it on each satellite's page");
    Ok(true)
}
