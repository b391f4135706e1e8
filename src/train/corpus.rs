//! A corpus: a folder of folders, each with recordings and a `cases.jsonl`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::{TrainError, file_error};
use crate::audio::{AudioFile, read_all};

/// The part of the corpus that a clip is in. No speaker is in two parts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Split {
    #[default]
    Train,
    /// For calibration and thresholds.
    Tune,
    /// For the card's figures alone.
    Test,
}

/// One line of a `cases.jsonl`: a recording and its labels.
#[derive(Debug, Deserialize)]
pub struct Clip {
    pub file: PathBuf,
    #[serde(alias = "voice")]
    speaker: Option<String>,
    pub emotion: Option<String>,
    pub text: Option<String>,
    /// A command's transcript.
    #[serde(default)]
    pub say: Vec<String>,
    /// Present if the clip is a command. Its content is not used.
    pub want: Option<serde::de::IgnoredAny>,
    /// The prominence of each word of `text`, from 0 to 2.
    #[serde(default)]
    pub prominence: Vec<Option<u8>>,
    /// For each syllable: its start and end in seconds, its text, and the listeners' stress score from 0 to 3.
    pub syllables: Option<Vec<(f32, f32, String, f32)>>,
    /// The name of its folder.
    #[serde(skip)]
    pub set: String,
    #[serde(skip)]
    pub split: Split,
}

impl Clip {
    pub fn samples(&self) -> Result<Vec<f32>, TrainError> {
        Ok(read_all(AudioFile::open(&self.file)?)?)
    }

    pub fn transcript(&self) -> Option<&str> {
        self.text.as_deref().or(self.say.first().map(String::as_str))
    }

    pub fn language(&self) -> &'static str {
        if self.transcript().is_some_and(|text| text.chars().any(|c| c >= '\u{4E00}')) { "zh" } else { "en" }
    }
}

/// In each folder, the first of every five speakers in sorted order is for testing and the second for tuning.
/// Where speakers are not named, each file counts as one.
pub fn read(root: &Path) -> Result<Vec<Clip>, TrainError> {
    let folders: BTreeSet<PathBuf> =
        root.read_dir().map_err(file_error(root))?.flatten().map(|entry| entry.path()).collect();
    let mut all = Vec::new();
    for (folder, list) in
        folders.iter().map(|folder| (folder, folder.join("cases.jsonl"))).filter(|(_, list)| list.exists())
    {
        let text = std::fs::read_to_string(&list).map_err(file_error(&list))?;
        let clips: Vec<Clip> =
            text.lines().map(serde_json::from_str).collect::<Result<_, _>>().map_err(file_error(&list))?;
        let speaker = |clip: &Clip| clip.speaker.clone().unwrap_or_else(|| clip.file.display().to_string());
        let speakers: Vec<String> = clips.iter().map(speaker).collect::<BTreeSet<_>>().into_iter().collect();
        all.extend(clips.into_iter().map(|clip| Clip {
            split: match speakers.binary_search(&speaker(&clip)).unwrap_or(0) % 5 {
                0 => Split::Test,
                1 => Split::Tune,
                _ => Split::Train,
            },
            set: folder.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            file: folder.join(&clip.file),
            ..clip
        }));
    }
    Ok(all)
}
