//! Phones, and how alike two runs of them sound.
//!
//! A *phone* here is a sound of a word in letters, or the initial, final or tone of a Han character.

/// One sub-syllabic unit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Phone {
    /// The bytes of its name, packed.
    name: u32,
    /// One bit for each of the pack's `near` groups that it is in.
    groups: u64,
}

impl Phone {
    /// `groups` has a bit for each `near` group that it is in.
    pub(super) fn new(name: &str, groups: u64) -> Self {
        Self { name: name.bytes().fold(0, |packed, byte| packed.rotate_left(7) ^ u32::from(byte)), groups }
    }

    /// One of 64 bits, for telling quickly that two sounds have little in common.
    pub fn bit(self) -> u64 {
        1 << (self.name.wrapping_mul(0x9E37_79B1) >> 26)
    }

    fn is_tone(self) -> bool {
        (u32::from(b'0')..=u32::from(b'9')).contains(&self.name)
    }

    /// What it costs to lose this unit, or to hear something unrelated for it.
    fn weight(self) -> f32 {
        if self.is_tone() { 0.25 } else { 1.0 }
    }

    fn substitution(self, other: Self) -> f32 {
        match (self.name == other.name, self.groups & other.groups) {
            (true, _) => 0.0,
            (_, 0) => self.weight().max(other.weight()),
            _ => 0.5,
        }
    }
}

/// The weighted edit distance, as a share of the longer sound: 0 for the same, 1 for unrelated.
pub fn distance(a: &[Phone], b: &[Phone]) -> f32 {
    let mut row = vec![0.0f32];
    for phone in b {
        row.push(row[row.len() - 1] + phone.weight());
    }
    let longer = row[b.len()].max(a.iter().map(|phone| phone.weight()).sum());
    for x in a {
        let mut diagonal = row[0];
        row[0] += x.weight();
        for (j, y) in b.iter().enumerate() {
            let best = (diagonal + x.substitution(*y)).min(row[j] + y.weight()).min(row[j + 1] + x.weight());
            diagonal = std::mem::replace(&mut row[j + 1], best);
        }
    }
    if longer == 0.0 { 0.0 } else { (row[b.len()] / longer).min(1.0) }
}

/// The length of the longest common subsequence: SU(k | segment) in the paper that [`crate::spotting`] follows.
pub fn shared_phones(keyword: &[Phone], segment: &[Phone]) -> usize {
    let mut row = vec![0; segment.len() + 1];
    for x in keyword {
        let mut diagonal = 0;
        for (j, y) in segment.iter().enumerate() {
            let best = if x == y { diagonal + 1 } else { row[j].max(row[j + 1]) };
            diagonal = std::mem::replace(&mut row[j + 1], best);
        }
    }
    row[segment.len()]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::language::Language;

    #[test]
    fn distance_follows_sound_and_not_spelling() {
        let rows = [
            ("en", "night", "knight", 0.0..=0.0),
            ("en", "12 ounce", "twelve ounce", 0.0..=0.0),
            ("en", "roast", "rose", 0.2..=0.45),
            ("en", "kettle", "jacuzzi", 0.6..=1.0),
            ("zh", "客厅", "客听", 0.0..=0.0),
            ("zh", "26", "二十六", 0.0..=0.0),
            ("zh", "开灯", "开等", 0.01..=0.1),
            ("zh", "书房", "厨房", 0.1..=0.3),
        ];
        for (code, a, b, want) in rows {
            let language = Language::built_in(code).unwrap();
            let [x, y] = [a, b].map(|text| language.phones(language.fold(text).iter().map(String::as_str)));
            assert!(want.contains(&distance(&x, &y)), "{a} and {b}: {}", distance(&x, &y));
        }
    }
}
