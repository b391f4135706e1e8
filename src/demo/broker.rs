//! A small MQTT 3.1.1 broker for the demo, on loopback only. It ends with the process.
//!
//! It has retained messages and wildcards, but no sessions and no wills, and it forwards everything at QoS 0.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::BytesMut;
use rumqttc::{ConnAck, ConnectReturnCode, Packet, PubAck, Publish, QoS, SubAck, SubscribeReasonCode, matches};

use crate::util::lock;

/// The largest packet, in bytes.
const MAX_PACKET: usize = 1 << 20;
/// A client that does not read for this long is dropped.
const TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Default)]
struct Broker {
    /// The clients, by the numbers of their connections.
    clients: BTreeMap<usize, Client>,
    retained: BTreeMap<String, Publish>,
}

struct Client {
    socket: TcpStream,
    filters: Vec<String>,
}

/// Starts the broker on a free port, and returns that port.
pub fn start() -> io::Result<u16> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let (port, broker) = (listener.local_addr()?.port(), Arc::new(Mutex::new(Broker::default())));
    std::thread::Builder::new().name("broker".into()).spawn(move || {
        for (id, socket) in listener.incoming().flatten().enumerate() {
            let broker = Arc::clone(&broker);
            std::thread::spawn(move || {
                serve(&broker, id, socket).unwrap_or_else(|error| tracing::debug!("a client of the demo: {error}"));
                lock(&broker).clients.remove(&id);
            });
        }
    })?;
    Ok(port)
}

fn serve(broker: &Mutex<Broker>, id: usize, mut socket: TcpStream) -> io::Result<()> {
    socket.set_nodelay(true)?;
    socket.set_write_timeout(Some(TIMEOUT))?;
    lock(broker).clients.insert(id, Client { socket: socket.try_clone()?, filters: Vec::new() });
    let (mut received, mut chunk) = (BytesMut::new(), [0; 4096]);
    loop {
        match Packet::read(&mut received, MAX_PACKET) {
            Ok(Packet::Disconnect) => return Ok(()),
            Ok(packet) => lock(broker).handle(id, packet)?,
            Err(rumqttc::Error::InsufficientBytes(_)) => match socket.read(&mut chunk)? {
                0 => return Ok(()),
                length => received.extend_from_slice(&chunk[..length]),
            },
            Err(error) => return Err(io::Error::other(error)),
        }
    }
}

impl Client {
    fn send(&mut self, packet: Packet) -> io::Result<()> {
        let mut bytes = BytesMut::new();
        packet.write(&mut bytes, MAX_PACKET).map_err(io::Error::other)?;
        self.socket.write_all(&bytes)
    }
}

impl Broker {
    fn handle(&mut self, id: usize, packet: Packet) -> io::Result<()> {
        let client = self.clients.get_mut(&id).ok_or(io::ErrorKind::NotConnected)?;
        match packet {
            Packet::Connect(_) => client.send(Packet::ConnAck(ConnAck::new(ConnectReturnCode::Success, false))),
            Packet::PingReq => client.send(Packet::PingResp),
            Packet::Subscribe(subscribe) => {
                let filters: Vec<String> = subscribe.filters.into_iter().map(|filter| filter.path).collect();
                let granted = vec![SubscribeReasonCode::Success(QoS::AtMostOnce); filters.len()];
                client.send(Packet::SubAck(SubAck::new(subscribe.pkid, granted)))?;
                for message in self.retained.values().filter(|message| is_wanted(&filters, message)) {
                    client.send(Packet::Publish(message.clone()))?;
                }
                client.filters.extend(filters);
                Ok(())
            }
            Packet::Publish(message) => {
                if message.qos == QoS::AtLeastOnce {
                    client.send(Packet::PubAck(PubAck::new(message.pkid)))?;
                }
                self.forward(Publish { qos: QoS::AtMostOnce, pkid: 0, ..message });
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn forward(&mut self, message: Publish) {
        let live = Packet::Publish(Publish { retain: false, ..message.clone() });
        self.clients.retain(|_, client| !is_wanted(&client.filters, &message) || client.send(live.clone()).is_ok());
        if message.retain && message.payload.is_empty() {
            self.retained.remove(&message.topic);
        } else if message.retain {
            self.retained.insert(message.topic.clone(), message);
        }
    }
}

fn is_wanted(filters: &[String], message: &Publish) -> bool {
    filters.iter().any(|filter| matches(&message.topic, filter))
}
