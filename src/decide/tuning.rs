//! The thresholds and pauses of listening and deciding that are set by hand, each with its reason.

use crate::audio::millis;

/// Levels are in dB, scores in natural logs of odds, and times in samples.
pub struct Tuning {
    /// The confidence at which a reading is acted on, once no further opinion can be had. Under it, asking again does
    /// less harm.
    pub accept: f32,
    /// The confidence that a yes needs to release a guarded command. It is high, since letting someone in cannot be
    /// undone.
    pub release: f32,
    /// How much better such a yes must fit the sound than any other answer does, whatever its confidence.
    pub clear_of_rivals: f32,
    /// Under this confidence, the speaker is not asked to repeat. The command was likelier made out of talk than
    /// misheard.
    pub ask: f32,
    /// The confidence at which "stop" silences the unit. Little is lost by a wrong one, and nobody wants to be asked
    /// again.
    pub hush: f32,
    /// The confidence at which a reading needs no second opinion, which would cost time and seldom change it.
    pub sure: f32,
    /// The score against a command that would change nothing, since people seldom ask for what is already so. It
    /// settles a tie of "on" and "off".
    pub already_so: f32,
    /// A hypothesis this far behind the best would have no say in the vote.
    pub vote_width: f32,
    /// The cap on log odds. The search keeps no rival that is further behind, so larger odds say nothing more.
    pub most_log_odds: f32,
    /// Whisper invents text for noise. Above this probability of no speech, a few units that are no command are
    /// dropped.
    pub no_speech: f32,
    /// Fewer units than these, which spell no word, are a click or a breath.
    pub fewest_units: usize,
    /// If this many more units are heard than the reading has, the search has missed words. Fewer may be hesitation.
    pub unexplained_units: usize,

    /// The probability that a reading needs for its commands to be sent. It is over a half, so no rival can be
    /// likelier.
    pub understood: f32,
    /// The probability that a reading needs to be offered: "Shall I...?". Under it, the sentence is taken for talk.
    pub guessed: f32,
    /// The reader does not know that a question is open. A reading that answers it has its odds multiplied by this.
    pub answer_odds: f32,

    /// The pause that ends a sentence that is complete and explicit. A stop consonant's silence is under half of it.
    pub short_pause: u64,
    /// The pause that ends most others.
    pub pause: u64,
    /// The pause where a room or an exception could still narrow the target: "lights off".
    pub open_pause: u64,
    /// The pause where the sentence stops short of a command, and the speaker may be thinking.
    pub long_pause: u64,
    /// The least pause where fainter speech goes on: long enough for "in ten minutes" to show itself as the caller's.
    pub pause_over_talk: u64,
    /// Speech that starts again within this time of a command's end may add to it.
    pub afterthought: u64,
    /// How long the unit listens after a lone wake phrase.
    pub listening: u64,
    /// The longest answer, or addition to a command, that needs no wake phrase.
    pub longest_answer: u64,
}

pub const TUNING: Tuning = Tuning {
    accept: 0.75,
    release: 0.9,
    clear_of_rivals: 2.0,
    ask: 0.15,
    hush: 0.15,
    sure: 0.9,
    already_so: 2.5,
    vote_width: 3.0,
    most_log_odds: 10.0,
    no_speech: 0.6,
    fewest_units: 3,
    unexplained_units: 7,

    understood: 0.6,
    guessed: 0.3,
    answer_odds: 3.0,

    short_pause: millis(260) as u64,
    pause: millis(640) as u64,
    open_pause: millis(1100) as u64,
    long_pause: millis(1400) as u64,
    pause_over_talk: millis(900) as u64,
    afterthought: millis(1100) as u64,
    listening: millis(6000) as u64,
    longest_answer: millis(5000) as u64,
};
