//! How tones change in context: tone sandhi and the neutral tone.

use super::tables::Syllable;

/// The number of the neutral tone.
pub const NEUTRAL: u8 = 5;

/// Characters that often lose their tone after another: suffixes, places, directions and the measure word.
const LIGHT_ENDINGS: &str = "子头个上下里边面来去过";
/// Everyday words whose second syllable is usually neutral, though pypinyin gives it a tone.
const LIGHT_WORDS: &str = "窗户 玻璃 衣服 东西 时候 朋友 告诉 知道 喜欢 休息 消息 事情 地方 意思 明白 清楚 舒服 麻烦 \
    多少 先生 学生 姑娘 媳妇 丈夫 闺女 漂亮 热闹 凉快 暖和 关系 名字 认识 打扮 收拾 钥匙 扫帚 喇叭 灯笼 月亮 \
    眼睛 耳朵 头发 豆腐 葡萄 动静 客人 故事 困难 商量 打听";
const DIGITS: &str = "〇零一二三四五六七八九十";

/// How far the tone changes are carried.
#[derive(Clone, Copy)]
pub enum Style {
    /// Within each word, as pypinyin made the acoustic model's training labels.
    Labelled,
    /// Across words too, as in running speech.
    Fluent,
    /// Not at all.
    Careful,
}

impl Style {
    /// The syllables with their tones changed. `words` holds the lengths of the words that make up `text`.
    pub fn apply(self, text: &[char], words: &[usize], syllables: &[Syllable]) -> Vec<Syllable> {
        let mut said = syllables.to_vec();
        match self {
            Self::Labelled => {
                let mut start = 0;
                for length in words {
                    let end = start + length;
                    // pypinyin changes third tones only in a word that ends with two or more, counting from its start.
                    let word = &mut said[start..end];
                    let thirds = word.iter().rev().take_while(|one| one.tone() == 3).count();
                    for one in word.iter_mut().filter(|one| one.tone() == 3).take(thirds.saturating_sub(1)) {
                        *one = one.with_tone(2);
                    }
                    // A character on its own has nothing to follow, and keeps the tone that it was given.
                    if word.len() > 1 {
                        // pypinyin does not raise a 一 that its phrase gives the first tone.
                        let given = &syllables[start..end];
                        let kept =
                            |at: usize| given[at].tone() == 1 && given.get(at + 1).is_some_and(|next| next.tone() == 4);
                        change_yi_and_bu(&text[start..end], word, kept);
                    }
                    start = end;
                }
            }
            Self::Fluent => {
                for (one, next) in said.iter_mut().zip(&syllables[1..]) {
                    if one.tone() == 3 && next.tone() == 3 {
                        *one = one.with_tone(2);
                    }
                }
                change_yi_and_bu(text, &mut said, |at| is_in_number(text, at));
            }
            Self::Careful => {
                for (one, &character) in said.iter_mut().zip(text) {
                    *one = own_tone(character).map_or(*one, |tone| one.with_tone(tone));
                }
            }
        }
        said
    }
}

/// The tone that 一 or 不 has on its own.
fn own_tone(character: char) -> Option<u8> {
    match character {
        '一' => Some(1),
        '不' => Some(4),
        _ => None,
    }
}

/// 一 and 不 rise before a fourth tone, fall before any other, and have their own tone at the end or where `kept`.
fn change_yi_and_bu(text: &[char], said: &mut [Syllable], kept: impl Fn(usize) -> bool) {
    for (at, &character) in text.iter().enumerate() {
        if let Some(own) = own_tone(character) {
            let next = said.get(at + 1).filter(|_| !kept(at));
            said[at] = said[at].with_tone(next.map_or(own, |next| if next.tone() == 4 { 2 } else { 4 }));
        }
    }
}

/// Whether this is a 一 that is an ordinal or one digit among others.
fn is_in_number(text: &[char], at: usize) -> bool {
    text[at] == '一'
        && (text[..at].last().is_some_and(|&c| DIGITS.contains(c) || "第周期".contains(c))
            || text.get(at + 1).is_some_and(|&c| DIGITS.contains(c) || "号月楼".contains(c)))
}

/// The other tones that a character may take from whatever follows the text.
pub fn before_unknown(character: char) -> &'static [u8] {
    match character {
        '一' => &[2, 4],
        '不' => &[2],
        _ => &[],
    }
}

/// Whether the character at `at` is often said with the neutral tone after the one before it.
pub fn may_be_neutral(text: &[char], at: usize) -> bool {
    let Some(&before) = text[..at].last() else { return false };
    let character = text[at];
    LIGHT_ENDINGS.contains(character)
        || (character == before && !DIGITS.contains(character))
        || LIGHT_WORDS.contains(&String::from_iter([before, character]))
}
