//! No password or token is shown, at any level of the log.

use std::io::Read;
use std::net::TcpListener;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::hub::{Request, Server, download, respond};
use crate::model::toy_checkpoint;
use crate::rig::*;

const PASSWORD: &str = "hunter2";
/// `ann:hunter2`, as basic authentication sends it.
const BASIC: &str = "YW5uOmh1bnRlcjI";
const TOKEN: &str = "eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9.hunter2.hunter2";

/// Checks that the output holds `want` and no secret.
fn check(command: &mut Command, want: &str) {
    let output = command.env("SAYSO_LOG", "trace,ureq=trace,tungstenite=trace,log=trace").output().unwrap();
    let shown = format!("{}{}", String::from_utf8_lossy(&output.stdout), stderr(&output));
    assert!(shown.contains(want), "{command:?}: no {want:?} in\n{shown}");
    // The last two are the password in a dump of bytes.
    for secret in [PASSWORD, BASIC, "68756e74657232", "104, 117, 110, 116"] {
        assert!(!shown.contains(secret), "{command:?}:\n{shown}");
    }
}

#[test]
fn a_download_uses_the_login_of_its_endpoint_proxy_or_redirect_and_shows_none() {
    let check_download = |endpoint: &str, proxy: &str, want| {
        check(download("hf:toy/whisper", endpoint, &TempDir::new().unwrap()).env("HTTP_PROXY", proxy), want);
    };
    let mirror = || Server::start(|request, stream| respond(stream, 200, "", &toy_checkpoint(request.file())));
    let redirect = |to: String| {
        Server::start(move |request, stream| {
            respond(stream, 302, &format!("Location: {to}/{}?token=hunter2\r\n", request.file()), b"");
        })
    };
    let (direct, behind_redirect, stranger) = (mirror(), mirror(), mirror());
    check_download(&format!("http://ann:hunter2@{}/hunter2/", direct.address), "", "checksums correct");
    assert!(direct.was_asked(BASIC) && direct.was_asked("/hunter2/toy/whisper/resolve/main/"));
    let with_login = redirect(format!("http://ann:hunter2@{}", behind_redirect.address));
    check_download(&with_login.url(), "", "checksums correct");
    assert!(behind_redirect.was_asked(BASIC));
    check_download(&format!("http://ann:hunter2@{}", redirect(stranger.url()).address), "", "checksums correct");
    assert!(!stranger.was_asked(BASIC), "the login went to another server");

    let refusing = Server::start(|_, stream| respond(stream, 407, "", b""));
    check_download(&direct.url(), &format!("http://ann:hunter2@{}", refusing.address), "407");
    assert!(refusing.was_asked(BASIC));
    check_download(&format!("http://hunter2@{}", refusing.address), "", "407");
    check_download(&format!("http://ann:hunter2@127.0.0.1:{}", free_port()), "", "refused");
    for target in ["http://ann:hunter2@[", "hunter2://ann:hunter2@127.0.0.1", "/hunter2"] {
        check_download(&redirect(target.to_owned()).url(), "", "redirects");
    }
    for endpoint in ["ann:hunter2@127.0.0.1", "http://ann:hunter2/@127.0.0.1", "http://127.0.0.1:1/hunter2@127.0.0.1"] {
        check_download(endpoint, "", "HF_ENDPOINT must look like");
    }
}

/// A Home Assistant that takes any token and has one light, behind a proxy whose error page repeats the request.
fn home_assistant() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let mut socket = tungstenite::accept(listener.accept().unwrap().0).unwrap();
        std::thread::spawn(move || {
            let mut stream = listener.accept().unwrap().0;
            respond(&stream, 502, "", Request::read(&stream).0.as_bytes());
            stream.read_to_end(&mut Vec::new()).ok();
        });
        socket.send(json!({ "type": "auth_required" }).to_string().into()).unwrap();
        while let Ok(message) = socket.read() {
            let message: Value = serde_json::from_slice(&message.into_data()).unwrap();
            let result = match message["type"].as_str().unwrap() {
                "homeassistant/expose_entity/list" => {
                    json!({ "exposed_entities": { "light.lamp": { "conversation": true } } })
                }
                "get_states" => {
                    json!([{ "entity_id": "light.lamp", "state": "on", "attributes": { "friendly_name": "Lamp" } }])
                }
                "get_config" => json!({ "language": "en", "unit_system": { "temperature": "°C" } }),
                list if list.ends_with("registry/list") => json!([]),
                _ => json!({}),
            };
            let kind = if message["type"] == "auth" { "auth_ok" } else { "result" };
            socket.send(json!({ "id": message["id"], "type": kind, "result": result }).to_string().into()).unwrap();
        }
    });
    url
}

/// The program in `folder`, with the settings `text`.
fn with_settings(folder: &TempDir, text: &str, arguments: &str) -> Command {
    std::fs::write(folder.path().join("sayso.toml"), text).unwrap();
    let mut command = sayso();
    command.current_dir(folder).args(arguments.split(' ')).env("HASS_TOKEN", PASSWORD).stdin(Stdio::null());
    command
}

#[test]
fn an_import_shows_neither_the_token_nor_the_brokers_password() {
    let folder = TempDir::new().unwrap();
    let import = format!("import home-assistant --blueprint --url {}", home_assistant());
    check(&mut with_settings(&folder, "", &import), "Bearer ***");

    let broker = Mosquitto::start(free_port(), "");
    broker.publish("zigbee2mqtt/bridge/devices", include_str!("zigbee_devices.json"), true);
    std::fs::write(folder.path().join("login"), PASSWORD).unwrap();
    let settings = format!("[mqtt]\nurl = '{}'\nusername = 'ann'\npassword_file = 'login'", broker.url());
    check(&mut with_settings(&folder, &settings, "import zigbee2mqtt"), "added");
}

#[test]
fn a_secret_in_the_wrong_argument_is_not_repeated() {
    let folder = TempDir::new().unwrap();
    for (arguments, want) in [
        ("import home-assistant --url http://ann:hunter2@127.0.0.1", "no login in it"),
        ("import home-assistant --url http://127.0.0.1:1/hunter2@127.0.0.1", "no login in it"),
        ("import home-assistant http://ann:hunter2@127.0.0.1", "unexpected argument"),
        (&format!("import home-assistant --url http://127.0.0.1 {TOKEN}"), "unexpected argument"),
        ("import home-assistant --url http://127.0.0.1 --token-file hunter2", "--token-file"),
        ("import zigbee2mqtt --url mqtt://127.0.0.1:1#hunter2@127.0.0.1", "must not hold a login"),
        ("model https://ann:hunter2@127.0.0.1/whisper", "no model called"),
        ("model hf:ann:hunter2@127.0.0.1/whisper", "no model called"),
    ] {
        check(&mut with_settings(&folder, "", arguments), want);
    }
}

#[test]
fn a_faulty_line_of_the_settings_that_may_hold_a_secret_is_not_quoted() {
    let folder = TempDir::new().unwrap();
    for text in [
        "hunter2",
        "hunter2==",
        "unit = 'a'\nhunter2",
        "mqtt.key = 'hunter2'",
        "[ 'mqtt' ]\nkey = 'hunter2'",
        "[audio]\nspeak = ['mosquitto_pub', '-P', 'hunter2', 1]",
        "model = 'https://ann:hunter2@127.0.0.1/whisper'",
        &format!("hub = 'mqtt://ann:{}@127.0.0.1'", PASSWORD.repeat(20)),
        &format!("key = '{TOKEN}'"),
    ] {
        check(&mut with_settings(&folder, text, "check"), "sayso.toml:");
    }
    check(&mut with_settings(&folder, "rom = 'den'", "check"), "rom = 'den'");
    check(&mut with_settings(&folder, "[mqtt]\nurl = 'mqtt://ann:hunter2@127.0.0.1'", "init"), "must not hold a login");
}

#[test]
fn the_doctor_does_not_show_the_arguments_of_the_command_that_speaks() {
    let (folder, home, port) = (TempDir::new().unwrap(), example_home(), free_port());
    let audio = "input = 'stdin'\noutput = 'none'\nspeak = ['false', '-P', 'hunter2']";
    let settings =
        format!("home = {home:?}\nmodel = 'tiny'\n[audio]\n{audio}\n[mqtt]\nurl = 'mqtt://127.0.0.1:{port}'");
    check(&mut with_settings(&folder, &settings, "doctor"), "`false`: it ended with");
}
