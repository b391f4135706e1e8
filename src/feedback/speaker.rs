//! The thread that plays cues in order, and the handle that queues and cancels them.

use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

use super::{Cue, Feedback, OwnSound, Playing, Tone, output, voice};

/// How long our sound takes to reach the microphone's thread and die away in the room.
const ECHO: Duration = Duration::from_millis(200);
/// Hardly any reply takes this long to speak.
const LONG_REPLY: Duration = Duration::from_secs(10);
/// A missing speaker is retried at most this often, since the sound system complains each time. A ring always tries.
const RETRY: Duration = Duration::from_secs(300);
/// Only this many of the newest queued cues are played. Older ones are out of date.
const MAX_WAITING: u64 = 3;

/// Cues are numbered from 1, in the order in which they are queued.
#[derive(Default)]
struct Counts {
    /// The number of the latest cue.
    queued: AtomicU64,
    /// Cues up to this number are cancelled.
    hushed: AtomicU64,
}

/// The handle that queues cues for a [`CuePlayer`]. None of its methods blocks.
pub struct Speaker {
    cues: Sender<Cue>,
    counts: Arc<Counts>,
    own_sound: Arc<OwnSound>,
}

/// Plays the cues that its [`Speaker`] queues. It needs a thread of its own.
pub struct CuePlayer {
    feedback: Feedback,
    cues: Receiver<Cue>,
    counts: Arc<Counts>,
    own_sound: Arc<OwnSound>,
    /// When the speaker last failed.
    last_failure: Option<Instant>,
}

impl Speaker {
    /// Makes the handle and the player that it feeds.
    pub fn new(feedback: Feedback) -> (Self, CuePlayer) {
        let (send, cues) = channel();
        let counts = Arc::<Counts>::default();
        let own_sound = Arc::<OwnSound>::default();
        let speaker = Self { cues: send, counts: Arc::clone(&counts), own_sound: Arc::clone(&own_sound) };
        (speaker, CuePlayer { feedback, cues, counts, own_sound, last_failure: None })
    }

    /// What is being played.
    pub fn own_sound(&self) -> Arc<OwnSound> {
        Arc::clone(&self.own_sound)
    }

    /// Queues a cue after those that are waiting.
    pub fn play(&self, cue: Cue) {
        self.counts.queued.fetch_add(1, Relaxed);
        self.cues.send(cue).ok();
    }

    /// Cuts off the cue that is playing, and drops those that wait.
    pub fn hush(&self) {
        self.counts.hushed.store(self.counts.queued.load(Relaxed), Relaxed);
    }
}

impl CuePlayer {
    /// Plays cues until the [`Speaker`] is dropped. After each reply, `report` gets the voice program's fault, or
    /// `None`. `played` is called once for each cue, whether it was played or skipped.
    pub fn run(mut self, stop: &AtomicBool, report: impl Fn(Option<String>), played: impl Fn()) {
        let counts = Arc::clone(&self.counts);
        for number in 1.. {
            let Ok(cue) = self.cues.recv() else { return };
            let is_hushed = || stop.load(Relaxed) || number <= counts.hushed.load(Relaxed);
            if counts.queued.load(Relaxed) < number + MAX_WAITING {
                self.play_cue(cue, &is_hushed, &report);
            }
            played();
        }
    }

    fn play_cue(&mut self, cue: Cue, is_hushed: &impl Fn() -> bool, report: &impl Fn(Option<String>)) {
        // People talk over a tone, and it holds no words, so the unit listens through it.
        if let Some(tone) = cue.tone.filter(|_| !is_hushed()) {
            self.play_sound(
                &tone.samples(),
                if tone == Tone::Ring { Playing::Ring } else { Playing::Nothing },
                is_hushed,
            );
            self.own_sound.set(Playing::Nothing);
        }
        let Some(words) = cue.words.filter(|words| !words.is_empty() && !is_hushed()) else { return };
        let Feedback { speaker, voice, speak } = self.feedback.clone();
        let (key, command) = if speak.is_empty() { ("voice", &voice) } else { ("speak", &speak) };
        // Only the program is named, since its arguments may hold a token.
        let problem = |what: &dyn Display| Some(format!("`{}`, of `audio.{key}`: {what}", command[0]));
        let spoken = if !speak.is_empty() {
            self.own_sound.set(Playing::Deafening);
            let began = Instant::now();
            voice::speak(&speak, &words, || {
                if began.elapsed() > LONG_REPLY {
                    report(problem(&"it is still running, and the unit does not listen meanwhile"));
                }
                is_hushed()
            })
        } else if speaker.is_some() && !voice.is_empty() {
            voice::synthesise(&voice, &words, is_hushed).map(|sound| {
                let playing = if cue.is_deaf { Playing::Deafening } else { Playing::Speech(sound.as_slice().into()) };
                self.play_sound(&sound, playing, is_hushed);
            })
        } else {
            return;
        };
        report(spoken.err().and_then(|fault| problem(&fault)));
        std::thread::sleep(ECHO);
        self.own_sound.set(Playing::Nothing);
        tracing::debug!("listening again");
    }

    fn play_sound(&mut self, sound: &[f32], playing: Playing, is_hushed: &impl Fn() -> bool) {
        let is_due = matches!(playing, Playing::Ring) || self.last_failure.is_none_or(|at| at.elapsed() > RETRY);
        let Some(speaker) = self.feedback.speaker.as_ref().filter(|_| is_due && !sound.is_empty()) else { return };
        match output::play(speaker, sound, || self.own_sound.set(playing), is_hushed) {
            Ok(()) => self.last_failure = None,
            Err(fault) => {
                if self.last_failure.is_none() {
                    tracing::info!("no tones are played: speaker `{speaker}`: {fault}");
                }
                self.last_failure = Some(Instant::now());
            }
        }
    }
}
