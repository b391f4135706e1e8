//! A certificate that is refused is told with its cause and cure, for the broker and for Home Assistant.

use std::process::Command;

use tempfile::TempDir;

use crate::rig::*;

/// `plain.crt` is made as mosquitto-tls(7) says, and `cured.crt` as Sayso's message says.
const SCRIPT: &str = r#"
    openssl req -new -x509 -days 2 -extensions v3_ca -keyout ca.key -out ca.crt -nodes -subj /CN=authority
    openssl genrsa -out server.key 2048
    openssl req -out server.csr -key server.key -new -subj /CN=127.0.0.1
    sign() { openssl x509 -req -in server.csr -CA ca.crt -CAkey ca.key -CAcreateserial -days 2 "$@"; }
    sign -out plain.crt
    sign -out cured.crt -extfile <(echo subjectAltName=DNS:broker.test,IP:127.0.0.1)
    sign -out nameless.crt -extfile <(echo basicConstraints=CA:FALSE)
    sign -out other.crt -extfile <(echo subjectAltName=DNS:broker.test)
    openssl req -x509 -key server.key -out self.crt -subj /CN=self -addext subjectAltName=IP:127.0.0.1
"#;

#[test]
fn a_refused_certificate_is_told_with_its_cure_and_the_cure_works() {
    let keys = TempDir::new().unwrap();
    let made = Command::new("bash").args(["-ec", SCRIPT]).current_dir(&keys).output().unwrap();
    assert!(made.status.success(), "{}", stderr(&made));
    let at = keys.path().display();
    // What the import from each says. Home Assistant's client gets as far as the handshake with any TLS server.
    let messages = |certificate: &str, authority: &str| {
        let port = free_port();
        let listener = format!("listener {port} 127.0.0.1\nallow_anonymous true\n");
        let broker =
            Mosquitto::start(free_port(), &format!("{listener}certfile {at}/{certificate}\nkeyfile {at}/server.key"));
        broker.publish("zigbee2mqtt/bridge/devices", include_str!("zigbee_devices.json"), true);
        let settings = format!("[mqtt]\nurl = 'mqtts://127.0.0.1:{port}'\nca_file = '{authority}'");
        std::fs::write(keys.path().join("sayso.toml"), settings).unwrap();
        ["zigbee2mqtt".to_owned(), format!("home-assistant --url https://127.0.0.1:{port} --ca-file {authority}")].map(
            |source| {
                let output =
                    sayso().arg("import").args(source.split(' ')).current_dir(&keys).env("HASS_TOKEN", "x").output();
                output.unwrap()
            },
        )
    };
    for (certificate, authority, cause, cure) in [
        ("plain.crt", "ca.crt", "no subject alternative name", "-extfile <(echo subjectAltName="),
        ("nameless.crt", "ca.crt", "the common name does not count", "-extfile <(echo subjectAltName="),
        ("other.crt", "ca.crt", "broker.test", "Connect by a name that it has"),
        ("self.crt", "self.crt", "that of an authority", "basicConstraints=CA:FALSE"),
        ("cured.crt", "self.crt", "unknown authority", "`mqtt.ca_file` or --ca-file"),
    ] {
        for output in messages(certificate, authority) {
            let message = stderr(&output);
            assert!(!output.status.success() && message.contains(cause) && message.contains(cure), "{message}");
        }
    }
    let [broker, home_assistant] = messages("cured.crt", "ca.crt");
    assert!(broker.status.success(), "{}", stderr(&broker));
    assert!(!stderr(&home_assistant).contains("certificate"), "{}", stderr(&home_assistant));
}
