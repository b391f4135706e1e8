//! The figures that hearing rests on and that are not fitted, each with its reason.

use crate::audio::millis;

/// Levels are in dB, scores in natural logs of odds, and times in samples.
pub struct Tuning {
    /// With this confidence, a reading is acted on once no more can be learnt. Under it, asking again does less harm.
    pub accept: f32,
    /// A yes that releases a guard needs this much, since a door cannot be unopened.
    pub release: f32,
    /// It must also fit the sound this much better than any other answer, whatever the fitted weights make of them.
    pub clear_of_rivals: f32,
    /// Under this, a command is likelier made out of talk than misheard, and the speaker is not asked for it again.
    pub ask: f32,
    /// With this, "stop" silences the unit. Little is lost by a wrong one, and nobody wants to be asked again.
    pub hush: f32,
    /// With this, a reading needs no further opinion, which would be dearer and seldom change it.
    pub sure: f32,
    /// People ask for a change far more often than for what is already so. It settles a tie of "on" and "off".
    pub already_so: f32,
    /// A hypothesis this far behind the best would have no say in the vote.
    pub vote_width: f32,
    /// The search keeps no rival that is further behind, so larger odds say nothing more.
    pub most_log_odds: f32,
    /// Whisper invents text for noise. Above this probability of no speech, a few units that are no command are dropped.
    pub no_speech: f32,
    /// Fewer units than these, which spell no word, are a click or a breath.
    pub fewest_units: usize,
    /// So many more units than its reading has are words that the search has missed, and no hesitation.
    pub unexplained_units: usize,

    /// With this probability of its reading, a command is sent. It is over a half, so no rival can be likelier.
    pub understood: f32,
    /// With this, it is offered: "Shall I...?". Under it, the sentence is taken for talk.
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
