//! The keys of a device that list what it can be set to: `modes`, `speeds`, `sources` and `options`.

use super::{AttributeId, Kind};

/// Each key, its attribute, and the kinds that take it.
pub const CHOICES: [(&str, AttributeId, &[Kind]); 4] = {
    use Kind::*;
    [
        ("modes", AttributeId::MODE, &[Climate, Fan, Humidifier, WaterHeater, AlarmPanel]),
        ("speeds", AttributeId::SPEED, &[Climate, Vacuum]),
        ("sources", AttributeId::SOURCE, &[Media]),
        ("options", AttributeId::OPTION, &[Select]),
    ]
};
/// The most values in one such list.
pub const MAX_CHOICES: usize = 200;
/// The words by which devices name their speeds, the slowest first.
const SPEEDS: [&[&str]; 6] = [
    &["silent", "quiet", "lowest", "min", "minimum", "静音"],
    &["low", "slow", "低", "低速", "低风"],
    &["medium", "mid", "middle", "standard", "balanced", "中", "中速", "中风"],
    &["high", "fast", "strong", "高", "高速", "高风"],
    &["turbo", "强力"],
    &["highest", "max", "maximum"],
];

/// A device's *gears*, the slowest first: its named speeds that are fixed. "Auto" is not a gear.
pub fn gears(speeds: &[String]) -> Vec<&str> {
    let rank = |speed: &str| {
        let words: Vec<String> = speed.to_lowercase().split([' ', '_', '-']).map(str::to_owned).collect();
        let named = words.iter().filter_map(|word| SPEEDS.iter().position(|row| row.contains(&word.as_str())));
        // "Medium high" lies between the two.
        let ranks: Vec<usize> = named
            .map(|row| 10 * row)
            .chain(words.iter().filter_map(|word| word.parse::<u8>().ok().map(usize::from)))
            .collect();
        (!ranks.is_empty() && !words.iter().any(|word| word == "auto"))
            .then(|| ranks.iter().sum::<usize>() / ranks.len())
    };
    let mut ranked: Vec<(usize, &str)> =
        speeds.iter().filter_map(|speed| Some((rank(speed)?, speed.as_str()))).collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, speed)| speed).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn gears_are_in_order_of_speed_and_leave_out_automatic_ones() {
        let rows = [
            ("auto, high, low, medium high, medium", "low, medium, medium high, high"),
            ("on_low, on_high, auto_low, auto_high, off", "on_low, on_high"),
            ("3, 1, 2, Auto", "1, 2, 3"),
        ];
        for (speeds, want) in rows {
            let speeds: Vec<String> = speeds.split(", ").map(str::to_owned).collect();
            assert_eq!(super::gears(&speeds).join(", "), want);
        }
    }
}
