//! Installs the blueprint in Home Assistant, and an automation that uses it.

use serde_json::{Value as Json, json};

use super::{Client, ClientError};

const BLUEPRINT: &str = include_str!("../../../firmware-config/sayso-blueprint.yaml");
const PATH: &str = "sayso/sayso-blueprint.yaml";
const AUTOMATION: &str = "/api/config/automation/config/sayso";

/// Installs the blueprint, and makes or updates the automation. Returns the entities that it lists.
///
/// A new automation lists `all`. One that exists gains only `added`, so that what the user took off stays off. Nothing
/// is ever put on the list `may_open`.
pub fn install(client: &mut Client, all: &[&str], added: &[String]) -> Result<Vec<String>, ClientError> {
    let arguments = json!({ "domain": "automation", "path": PATH, "yaml": BLUEPRINT, "allow_override": true });
    client.command::<Json>("blueprint/save", arguments)?;
    let mut automation = client.rest(AUTOMATION, None)?.unwrap_or_else(
        || json!({ "id": "sayso", "alias": "Sayso", "use_blueprint": { "path": PATH, "input": { "entities": all } } }),
    );
    let listed =
        automation.pointer_mut("/use_blueprint/input/entities").and_then(Json::as_array_mut).ok_or_else(|| {
            ClientError::Refused(
                AUTOMATION.to_owned(),
                "the automation `sayso` exists, and does not use the blueprint".to_owned(),
            )
        })?;
    let new: Vec<Json> = added.iter().map(|entity| json!(entity)).filter(|entity| !listed.contains(entity)).collect();
    listed.extend(new);
    let listed = listed.iter().filter_map(Json::as_str).map(str::to_owned).collect();
    client.rest(AUTOMATION, Some(&automation))?;
    Ok(listed)
}

/// Takes these entities off both lists of the automation, if there is one.
pub fn withdraw(client: &mut Client, entities: &[String]) -> Result<(), ClientError> {
    let Some(mut automation) = client.rest(AUTOMATION, None)? else { return Ok(()) };
    let before = automation.clone();
    for list in ["/use_blueprint/input/entities", "/use_blueprint/input/may_open"] {
        if let Some(listed) = automation.pointer_mut(list).and_then(Json::as_array_mut) {
            listed.retain(|entity| !entities.iter().any(|gone| entity == gone));
        }
    }
    // Saving the automation restarts it, and drops a call that is under way.
    if automation != before {
        client.rest(AUTOMATION, Some(&automation))?;
    }
    Ok(())
}
