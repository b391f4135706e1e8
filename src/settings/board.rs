//! The defaults that depend on the board's memory.

use crate::listener::Vigilance;

/// Megabytes that each size of model takes when it runs.
const FOOTPRINTS: [(&str, u64); 3] = [("tiny", 60), ("base", 100), ("small", 280)];
/// With fewer megabytes than this, the processor is a slow one too.
const SMALL_BOARD: u64 = 1200;

/// In megabytes.
fn memory() -> u64 {
    let system = rustix::system::sysinfo();
    ((system.totalram as u128 * u128::from(system.mem_unit)) >> 20) as u64
}

/// A language's models, less the second opinions that would take the unit over a third of the board's memory.
pub fn default_models(of_language: &[String]) -> Vec<String> {
    fitting(of_language, memory())
}

fn fitting(models: &[String], memory: u64) -> Vec<String> {
    let footprint =
        |model: &String| FOOTPRINTS.iter().find(|(size, _)| size == model).map_or(0, |(_, megabytes)| *megabytes);
    let fits = |count: &usize| *count == 1 || 3 * models[..*count].iter().map(footprint).sum::<u64>() <= memory;
    models[..(1..=models.len()).take_while(fits).last().unwrap_or(0)].to_vec()
}

pub(super) fn default_vigilance() -> Vigilance {
    if memory() < SMALL_BOARD { Vigilance::Light } else { Vigilance::Thorough }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_second_opinion_needs_the_memory_and_the_first_model_always_stays() {
        let [english, mandarin] = [["tiny", "base"], ["base", "small"]].map(|sizes| sizes.map(String::from));
        let counts = |memory| [&english, &mandarin].map(|models| fitting(models, memory).len());
        assert_eq!([200, 427, 906, 1850].map(counts), [[1, 1], [1, 1], [2, 1], [2, 2]]);
    }
}
