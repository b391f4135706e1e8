//! The listener on a whole recording, from a fresh context.

use std::path::Path;

use super::{Heard, Listener};
use crate::audio::{AudioError, AudioFile, Source};
use crate::decide::Reason;
use crate::home::{RoomId, States};
use crate::report::Report;
use crate::speech::Recogniser;

impl<R: Recogniser> Listener<R> {
    /// The results of a file: at least one, and none unless the whole file can be read.
    pub fn hear_file(&mut self, path: &Path, room: Option<RoomId>, states: &States) -> Result<Vec<Report>, AudioError> {
        let mut file = AudioFile::open(path)?;
        self.reset(room);
        let mut heard = Vec::new();
        while let Some(samples) = file.read()? {
            heard.extend(self.push(samples, states));
        }
        let name = path.to_string_lossy();
        Ok(self
            .end_recording(heard, states)
            .into_iter()
            .map(|report| Report { file: Some(name.to_string()), ..report })
            .collect())
    }

    /// The results of a recording in memory: at least one.
    pub fn hear_samples(&mut self, samples: &[f32], room: Option<RoomId>, states: &States) -> Vec<Report> {
        self.reset(room);
        let heard = self.push(samples, states);
        self.end_recording(heard, states)
    }

    fn end_recording(&mut self, mut heard: Vec<Heard>, states: &States) -> Vec<Report> {
        heard.extend(self.finish(states));
        let report = |heard| match heard {
            Heard::Addressed { report, .. } => Some(*report),
            Heard::Overheard => Some(Report::ignored(Reason::NoWake, String::new())),
            Heard::Paused { .. } => None,
        };
        let silence = heard.is_empty().then(|| Report::ignored(Reason::NoSpeech, String::new()));
        heard.into_iter().filter_map(report).chain(silence).collect()
    }
}
