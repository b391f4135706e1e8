//! Where a recogniser's time goes.

use std::cell::Cell;
use std::fmt;
use std::rc::Rc;
use std::time::{Duration, Instant};

use crate::speech::store::ModelError;
use crate::speech::{Constraint, Lead, NBest, Opening, Recogniser};

/// The sums over all work so far.
#[derive(Debug, Clone, Copy, Default)]
pub struct Stages {
    /// The first recogniser's encoder.
    pub encoder: Duration,
    /// Its search, for the wake phrase and for the sentence.
    pub search: Duration,
    /// All the work of the later recognisers.
    pub second_opinions: Duration,
    /// Of all recognisers.
    pub multiply_adds: u64,
}

/// Times the recognisers that it wraps.
#[derive(Clone, Default)]
pub struct Stopwatch(Rc<Cell<Stages>>);

/// A recogniser that is being timed.
pub struct Timed<R> {
    inner: R,
    is_first: bool,
    stopwatch: Stopwatch,
}

/// The mean milliseconds of each stage.
pub struct Shares([f64; 5]);

impl Stopwatch {
    /// The fastest first.
    pub fn wrap<R>(&self, recognisers: Vec<R>) -> Vec<Timed<R>> {
        let timed = |(index, inner)| Timed { inner, is_first: index == 0, stopwatch: self.clone() };
        recognisers.into_iter().enumerate().map(timed).collect()
    }

    /// The sums, which then start again from zero.
    pub fn take(&self) -> Stages {
        self.0.take()
    }
}

impl Stages {
    /// The stages of one of `count` utterances, which took `total` in all.
    pub fn shares(&self, total: Duration, count: usize) -> Shares {
        let rest = total.saturating_sub(self.encoder + self.search + self.second_opinions);
        let times = [total, self.encoder, self.search, self.second_opinions, rest];
        Shares(times.map(|time| time.as_secs_f64() * 1000.0 / count.max(1) as f64))
    }
}

impl fmt::Display for Shares {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [total, encoder, search, second, rest] = self.0;
        write!(
            f,
            "{total:.0} ms each: encoder {encoder:.0}, search {search:.0}, second opinions {second:.0}, the rest {rest:.0}"
        )
    }
}

impl<R: Recogniser> Timed<R> {
    fn time<T>(&mut self, stage: fn(&mut Stages) -> &mut Duration, work: impl FnOnce(&mut R) -> T) -> T {
        let (began, before, mut stages) = (Instant::now(), self.inner.multiply_adds(), self.stopwatch.0.get());
        let outcome = work(&mut self.inner);
        *(if self.is_first { stage(&mut stages) } else { &mut stages.second_opinions }) += began.elapsed();
        stages.multiply_adds += self.inner.multiply_adds() - before;
        self.stopwatch.0.set(stages);
        outcome
    }
}

impl<R: Recogniser> Recogniser for Timed<R> {
    fn learn(&mut self, words: &[String]) -> Result<(), ModelError> {
        self.inner.learn(words)
    }

    fn listen(&mut self, samples: &[f32]) {
        self.time(|stages| &mut stages.encoder, |inner| inner.listen(samples))
    }

    fn opening<C: Constraint>(&mut self, phrase: &C, floor: f32) -> Option<Opening> {
        self.time(|stages| &mut stages.search, |inner| inner.opening(phrase, floor))
    }

    fn ends_after(&mut self, opening: &Opening) -> bool {
        self.time(|stages| &mut stages.search, |inner| inner.ends_after(opening))
    }

    fn transcribe<C: Constraint>(&mut self, words: &C, lead: Lead, is_thorough: bool) -> NBest {
        self.time(|stages| &mut stages.search, |inner| inner.transcribe(words, lead, is_thorough))
    }

    fn multiply_adds(&self) -> u64 {
        self.inner.multiply_adds()
    }
}
