//! Speech to text: recognises a stream while it arrives, and finds the end of its utterance.
//!
//! A [`Relay`] is the recogniser's state for one stream, and a [`Relayed`] is the utterance that it has found.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::connection::Connection;
use super::message::{Format, Request};
use super::utterances::Stream;
use super::{Refusal, Service, work};
use crate::audio::{Converter, MAX_UTTERANCE, RATE, millis};
use crate::decide::Decider;
use crate::home::{Home, RoomId};
use crate::listener::{Ending, Relay, Relayed, Revised};
use crate::recognition::Recogniser;

/// Sound may wait this long for a worker, and an utterance for its second opinion.
const MAX_DELAY: Duration = Duration::from_secs(4);
/// The most seconds of a stream, by its sound and by the clock.
const MAX_LENGTH: usize = 30;
/// The fewest samples that are handed to a worker at once.
const BATCH: usize = millis(30);

/// A stream's samples on their way to the recogniser.
struct InputBuffer<'a> {
    stream: &'a Stream,
    converter: Option<(Format, Converter)>,
    waiting: Vec<f32>,
    /// When the first of the waiting samples came.
    since: Instant,
    /// The samples that have come in all.
    length: usize,
    has_ended: bool,
}

impl InputBuffer<'_> {
    /// Takes in a chunk of sound, or the stream's end. The first chunk fixes the format.
    fn take(&mut self, request: Request) -> Result<(), Refusal> {
        self.has_ended = matches!(request, Request::AudioStop);
        let Request::AudioChunk(format @ Format { rate, width, channels }, bytes) = request else { return Ok(()) };
        // An odd rate would need a resampler of a second's length.
        let is_usual = (8000..=48_000).contains(&rate) && rate % 25 == 0 && (1..=8).contains(&channels) && width == 2;
        if self.converter.is_none() && is_usual {
            self.converter = Converter::new(rate, channels).ok().map(|converter| (format, converter));
        }
        let fits = |(first, _): &&mut (Format, Converter)| *first == format && bytes.len() % (2 * channels) == 0;
        let (_, converter) = self.converter.as_mut().filter(fits).ok_or(Refusal::Format)?;
        let samples: Vec<f32> = bytes.as_chunks().0.iter().copied().map(crate::audio::from_pcm).collect();
        let (samples, now) = (converter.convert(&samples).samples, Instant::now());
        if self.waiting.is_empty() {
            self.since = now;
        }
        self.stream.log.borrow_mut().push(samples, now);
        self.waiting.extend(samples);
        self.length += samples.len();
        Ok(())
    }

    fn is_open(&self) -> bool {
        !self.has_ended && self.length <= MAX_LENGTH * RATE
    }
}

/// The text of the stream that has just been started. It is empty if nobody spoke.
pub async fn transcribe(service: &Service, connection: &mut Connection) -> Result<String, Refusal> {
    let _permit = service.streams.try_acquire().or(Err(Refusal::Busy("it has all the streams that it takes")))?;
    let stream = service.utterances.open();
    let limit = Duration::from_secs(MAX_LENGTH as u64);
    let ending = tokio::time::timeout(limit, listen(service, connection, &stream.0)).await;
    stream.0.close();
    let mut relayed = match ending.or(Err(Refusal::TooLong(MAX_LENGTH)))?? {
        Ending::Spoken(relayed) => *relayed,
        Ending::Silence => return Ok(String::new()),
        Ending::TooLong => return Err(Refusal::TooLong(MAX_UTTERANCE / RATE)),
    };
    let last_word = stream.0.log.borrow().arrival(relayed.span().end).unwrap_or(stream.0.opened);
    let is_in_time = revise(service, &mut relayed, last_word).await?;
    let Some(text) = relayed.text() else { return Ok(String::new()) };
    Ok(service.utterances.keep(text, is_in_time.then_some(relayed), &stream, last_word))
}

/// Gets a second opinion if the utterance needs one. False if it did not come in time.
pub async fn revise(service: &Service, relayed: &mut Relayed, last_word: Instant) -> Result<bool, Refusal> {
    let Some(doubtful) = relayed.doubtful() else { return Ok(true) };
    let revised = service.unit.revision.ask(doubtful, last_word + MAX_DELAY).await;
    let Revised { finished, is_in_time } = revised.or(Err(Refusal::Failed))?;
    if is_in_time {
        relayed.take_opinion(*finished);
    }
    Ok(is_in_time)
}

/// Recognises the stream until its utterance ends. Sound is read even while a worker is busy with earlier sound, so
/// that its time of arrival is known.
async fn listen(service: &Service, connection: &mut Connection, stream: &Stream) -> Result<Ending, Refusal> {
    let recogniser = service.recogniser();
    let (decider, room) = provisional_context(service, &recogniser, stream.opened);
    let (home, clock, time) = (Arc::clone(&recogniser.home), service.unit.clock.clone(), service.time(stream.opened));
    let mut relay = work(move || Box::new(Relay::new(recogniser, decider, room, clock, time))).await?;
    let mut input =
        InputBuffer { stream, converter: None, waiting: Vec::new(), since: stream.opened, length: 0, has_ended: false };
    loop {
        while input.is_open() && input.waiting.len() < BATCH {
            input.take(connection.read().await?)?;
        }
        if service.unit.shared.is_muted() {
            return Err(Refusal::Muted);
        } else if !input.waiting.is_empty() && input.since.elapsed() > MAX_DELAY {
            return Err(Refusal::Busy("it cannot keep up with so many voices at once"));
        }
        let (samples, states) = (std::mem::take(&mut input.waiting), service.unit.shared.states_of(&home));
        let (is_open, has_ended) = (input.is_open(), input.has_ended);
        let mut job = std::pin::pin!(work(move || {
            let ending = relay.push(&samples, &states).or_else(|| has_ended.then(|| relay.finish(&states)));
            (relay, ending)
        }));
        let ending;
        (relay, ending) = loop {
            tokio::select! {
                done = &mut job => break done?,
                request = connection.read(), if input.is_open() => input.take(request?)?,
            }
        };
        match ending {
            Some(ending) => return Ok(ending),
            None if !is_open => return Err(Refusal::TooLong(MAX_LENGTH)),
            None => {}
        }
    }
}

/// The dialogue and the room to assume for a stream, whose satellite is not yet known. They affect only when the
/// utterance ends and whether it gets a second opinion.
fn provisional_context(service: &Service, recogniser: &Recogniser, opened: Instant) -> (Decider, Option<RoomId>) {
    let home = &recogniser.home;
    let (mut decider, room) = match service.sessions.borrow().likeliest(home, service.time(opened)) {
        Some(session) => (session.dialogue.lock().decider.clone(), session.room),
        None => (Decider::new(Arc::clone(home)), fullest_room(home)),
    };
    // Any sentence may be for another agent, which needs its every word.
    decider.has_assist = true;
    decider.schedule = service.unit.shared.schedule();
    (decider, room)
}

/// The room with the most devices.
fn fullest_room(home: &Home) -> Option<RoomId> {
    let mut rooms: Vec<RoomId> = home.devices().filter_map(|device| home[device].room).collect();
    rooms.sort();
    rooms.chunk_by(|a, b| a == b).max_by_key(|same| same.len()).map(|same| same[0])
}
