//! An MQTT broker inside the process, on loopback only. It ends with the process.

use std::io;
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::time::Duration;

use rumqttd::{Broker, Config, ConnectionSettings, RouterConfig, ServerSettings};

/// Returns its port once it accepts connections.
pub fn start() -> io::Result<u16> {
    let listen = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?;
    let connections = ConnectionSettings {
        connection_timeout_ms: 5000,
        max_payload_size: 1 << 20,
        max_inflight_count: 200,
        auth: None,
        external_auth: None,
        dynamic_filters: true,
    };
    let server = ServerSettings { name: "demo".into(), listen, tls: None, next_connection_delay_ms: 1, connections };
    let router = RouterConfig {
        max_connections: 16,
        max_outgoing_packet_count: 200,
        max_segment_size: 1 << 20,
        max_segment_count: 4,
        ..Default::default()
    };
    let config = Config { router, v4: Some([("demo".to_owned(), server)].into()), ..Default::default() };
    std::thread::Builder::new().name("broker".into()).spawn(move || drop(Broker::new(config).start()))?;
    for _ in 0..250 {
        if TcpStream::connect(listen).is_ok() {
            return Ok(listen.port());
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    Err(io::Error::other(format!("the embedded broker did not start at {listen}")))
}
