//! What is handed to Assist, and what never is. The test plays the blueprint.

use sayso::decide::Outcome;
use serde_json::json;

use crate::house::House;
use crate::rig::*;
use crate::simulated::HOME;
use crate::unit::*;

#[test]
fn a_spoken_question_is_handed_on_and_its_answer_is_the_reply_but_talk_is_not() {
    let broker = Mosquitto::start(free_port(), "");
    let (mut subscriber, folder) = (broker.subscribe(), tempfile::TempDir::new().unwrap());
    let mut unit = Unit::start_in(folder, "stdin", &format!("url = '{}'\n[assist]", broker.url()));
    subscriber.expect("sayso/test/status online");
    unit.hear_each(&["talk", "passing-on", "weather"]);
    let call = subscriber.message("sayso/test/call");
    assert_eq!(call["entities"], json!(["conversation.home_assistant"]));
    assert_eq!(call["data"]["text"].as_str().unwrap().to_lowercase(), "what will the weather be like tomorrow?");
    let id = &call["id"];
    broker.publish(
        "sayso/test/ack",
        json!({"id": id, "status": "ready", "token": "t", "refused": {}}).to_string(),
        false,
    );
    subscriber.expect("sayso/test/go t");
    broker.publish("sayso/test/ack", json!({"id": id, "status": "done", "speech": "Sunny."}).to_string(), false);
    let result = subscriber.message("sayso/test/result");
    assert_eq!(
        (&result["outcome"], &result["reply"], &result["commands"]),
        (&json!("pass"), &json!("Sunny."), &json!([]))
    );
}

#[test]
fn an_assist_that_does_not_answer_is_a_failure() {
    let mut house = House::start(HOME, &[]);
    house.say("add milk to the shopping list");
    assert_eq!(house.result()["outcome"], "fail");
}

#[test]
fn nothing_that_was_refused_negated_or_guarded_or_could_work_a_device_is_handed_on() {
    let outcome = |language: &str, sentence: &str| {
        let mut dialogue = sayso::listener::TypedDialogue::new(sayso::home::Home::example(language).into());
        dialogue.dialogue().lock().decider.has_assist = true;
        dialogue.read(sentence, None, &Default::default()).outcome
    };
    let handed_on = [
        ("en", "what's the weather like today"),
        ("en", "put eggs on the shopping list"),
        ("en", "play something by the Beatles"),
        ("en", "how tall is Mount Everest"),
        ("zh", "明天天气怎么样"),
        ("zh", "把牛奶加到购物清单"),
    ];
    handed_on
        .iter()
        .for_each(|(language, sentence)| assert_eq!(outcome(language, sentence), Outcome::Pass, "{sentence}"));
    let kept = [
        ("en", "unlock the side door"),
        ("en", "open the garage"),
        ("en", "let the postman in"),
        ("en", "what's the weather, and unlock the front door"),
        ("en", "unlock the front door when I get home"),
        ("en", "disarm the security system"),
        ("en", "turn on the jacuzzi"),
        ("en", "set the thermostat to forty"),
        ("en", "turn off the kettle every day"),
        ("en", "don't add milk to the shopping list"),
        ("en", "I don't want you to play jazz"),
        ("en", "what's the weather and open the shed"),
        ("en", "tell me a joke and deactivate security"),
        ("en", "the kettle is on"),
        ("zh", "把后门打开"),
        ("zh", "给车库解锁"),
        ("zh", "别放音乐"),
    ];
    kept.iter().for_each(|(language, sentence)| assert_ne!(outcome(language, sentence), Outcome::Pass, "{sentence}"));
}
