//! The constraint that holds the recogniser to a set of phrases, in any order and any spelling.

use std::collections::HashMap;

use super::segment::{matches_by_sound, toneless};
use crate::home::{Entry, Home, Origin, Sense};
use crate::language::{Character, Language, Role};
use crate::speech::{Constraint, extend_hash};

type NodeId = u32;
const ROOT: NodeId = 0;
/// Edge labels are characters, hashes of syllables, or this, which closes every unit.
const END_OF_UNIT: u64 = 0;

/// Phrases as a tree of letters and syllables.
pub struct Grammar {
    language: Language,
    /// Homophones can lead from one node to several.
    edges: HashMap<(NodeId, u64), Vec<NodeId>>,
    ends_phrase: Vec<bool>,
    /// Whether another phrase may follow the first.
    repeats: bool,
}

/// How far a text has got.
#[derive(Debug, Clone, PartialEq)]
pub struct Position {
    /// Every place in the tree that the text could be at. [`ROOT`] means between phrases.
    nodes: heapless::Vec<NodeId, 24>,
    last: Character,
    /// The start of a character that the next token must finish.
    pending: heapless::Vec<u8, 4>,
    /// A hash of the sounds so far.
    said: u64,
}

fn syllable_label(syllable: &str) -> u64 {
    toneless(syllable).bytes().fold(1, |hash, byte| extend_hash(hash, byte.into())) | 1 << 63
}

impl Grammar {
    /// Any sequence of the words that matter in this home. The free path carries all the others.
    pub fn of_home(home: &Home) -> Self {
        let mut grammar = Self::new(&home.language, true);
        let usable = |sense: &Sense| {
            home.devices().map(|id| &home[id]).any(|device| match sense {
                Sense::Operation(operation) => device.kind.operations().contains(operation),
                other => {
                    other.attribute().is_none_or(|id| device.attribute(id).is_some() || device.measures() == Some(id))
                }
            })
        };
        let matters = |entry: &Entry| {
            entry.origin > Origin::Pack
                || entry.thing.is_some()
                || entry.pick.is_some()
                || entry.senses.iter().chain(&entry.helps).any(usable)
                || !entry.roles.without(&[Role::Talk, Role::Remark]).is_empty()
        };
        for (_, entry) in home.lexicon.entries().filter(|(_, entry)| matters(entry)) {
            grammar.add(&entry.units, matches_by_sound(entry));
            // A name written with digits may be said in words, which are phrases of their own.
            if entry.origin == Origin::Home && entry.units.iter().any(|unit| is_numeral(unit)) {
                entry.units.split(|unit| is_numeral(unit)).for_each(|piece| grammar.add(piece, piece.len() > 1));
            }
        }
        let digits = ('0'..='9').map(String::from);
        home.language.numbers.words().cloned().chain(digits).for_each(|word| grammar.add(&[word], false));
        grammar
    }

    /// Just this phrase.
    pub fn of_phrase(language: &Language, phrase: &str) -> Self {
        let mut grammar = Self::new(language, false);
        let units = language.fold(phrase);
        grammar.add(&units, true);
        grammar.add(&[units.concat()], true);
        grammar
    }

    fn new(language: &Language, repeats: bool) -> Self {
        Self { language: language.clone(), edges: HashMap::new(), ends_phrase: vec![false], repeats }
    }

    fn add(&mut self, units: &[String], by_sound: bool) {
        let mut node = ROOT;
        for unit in units {
            let mut in_word = false;
            for c in unit.chars().filter(|c| *c != '.') {
                Character::fold(c, |_, class| in_word = class == Character::Letter);
                node = self.grow(node, c, by_sound);
                if !in_word {
                    node = self.grow(node, '\0', false);
                }
            }
            if in_word {
                node = self.grow(node, '\0', false);
            }
        }
        self.ends_phrase[node as usize] = node != ROOT;
    }

    fn grow(&mut self, node: NodeId, c: char, by_sound: bool) -> NodeId {
        let mut labels: Vec<u64> = self.language.sounds.syllables(c).filter(|_| by_sound).map(syllable_label).collect();
        if labels.is_empty() {
            labels.push(c.into());
        }
        // Homophones share a node, which keeps the set of places small.
        let children = |label: &u64| self.edges.get(&(node, *label)).map_or(&[][..], Vec::as_slice);
        let known = children(&labels[0])
            .iter()
            .copied()
            .find(|child| labels.iter().all(|label| children(label).contains(child)));
        known.unwrap_or_else(|| {
            let child = self.ends_phrase.len() as NodeId;
            self.ends_phrase.push(false);
            labels.iter().for_each(|label| self.edges.entry((node, *label)).or_default().push(child));
            child
        })
    }

    /// Moves along any of `labels`. `None` if no place is left.
    fn step(&self, position: &mut Position, labels: &[u64]) -> Option<()> {
        let from = std::mem::take(&mut position.nodes);
        let children =
            from.iter().flat_map(|node| labels.iter().filter_map(|label| self.edges.get(&(*node, *label)))).flatten();
        for &child in children {
            let restart = (self.repeats && self.ends_phrase[child as usize]).then_some(ROOT);
            for node in restart.into_iter().chain([child]) {
                if let Err(at) = position.nodes.binary_search(&node) {
                    // Beyond its room the set forgets a place, which can only narrow the search.
                    position.nodes.insert(at, node).ok();
                }
            }
        }
        (!position.nodes.is_empty()).then_some(())
    }

    fn take(&self, position: &mut Position, c: char, class: Character) -> Option<()> {
        if class == Character::Silent {
            return Some(());
        }
        let last = std::mem::replace(&mut position.last, class);
        if last == Character::Letter && class != Character::Letter {
            self.step(position, &[END_OF_UNIT])?;
        }
        let mut labels = heapless::Vec::<u64, 6>::new();
        match class {
            Character::Gap(_) | Character::Silent => return Some(()),
            Character::Han => {
                labels.extend(self.language.sounds.syllables(c).take(4).map(syllable_label));
                labels.extend(self.language.simplified(c).chars().take(1).map(u64::from));
            }
            _ => labels.extend([u64::from(c)]),
        }
        // "20.5" and "205" must not merge.
        let starts_numeral = class == Character::Digit && last != Character::Digit;
        position.said = extend_hash(position.said, labels[0] + (u64::from(starts_numeral) << 32));
        self.step(position, &labels)?;
        if class == Character::Letter { Some(()) } else { self.step(position, &[END_OF_UNIT]) }
    }

    fn take_written(&self, position: &mut Position, written: char) -> Option<()> {
        let mut outcome = Some(());
        Character::fold(written, |c, class| outcome = outcome.and_then(|()| self.take(position, c, class)));
        outcome
    }

    /// Whether some character that begins with the pending bytes is allowed.
    fn can_finish_character(&self, position: &Position) -> bool {
        let finishes = |last: u8| {
            let bytes = [position.pending[0], position.pending[1], last];
            let written = std::str::from_utf8(&bytes).ok().and_then(|text| text.chars().next());
            written.is_some_and(|written| self.take_written(&mut position.clone(), written).is_some())
        };
        match position.pending[..] {
            [] => true,
            [0xE0..=0xEF, _] => (0x80..=0xBF).any(finishes),
            [lead, ..] => lead < 0xF0,
        }
    }
}

fn is_numeral(unit: &str) -> bool {
    unit.starts_with(|c: char| c.is_ascii_digit())
}

impl Constraint for Grammar {
    type State = Position;

    fn start(&self) -> Position {
        Position {
            nodes: [ROOT].into_iter().collect(),
            last: Character::Silent,
            pending: heapless::Vec::new(),
            said: 0,
        }
    }

    fn advance(&self, state: &Position, bytes: &[u8]) -> Option<Position> {
        let mut position = state.clone();
        for byte in bytes {
            position.pending.push(*byte).ok()?;
            match std::str::from_utf8(&position.pending).map(|text| text.chars().next()) {
                Ok(written) => {
                    position.pending.clear();
                    self.take_written(&mut position, written?)?;
                }
                Err(error) if error.error_len().is_some() => return None,
                Err(_) => {}
            }
        }
        self.can_finish_character(&position).then_some(position)
    }

    fn finish(&self, state: &Position) -> Option<u64> {
        let mut position = state.clone();
        self.take_written(&mut position, ' ')?;
        let is_end = |node: &NodeId| self.ends_phrase[*node as usize] || (self.repeats && *node == ROOT);
        (position.pending.is_empty() && position.nodes.iter().any(is_end)).then_some(if self.repeats {
            position.said
        } else {
            0
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Feeds a byte at a time, as the smallest tokens would.
    fn key(grammar: &Grammar, text: &str) -> Option<u64> {
        grammar.finish(&text.bytes().try_fold(grammar.start(), |state, byte| grammar.advance(&state, &[byte]))?)
    }

    fn grammar(language: &str, names: &str) -> Grammar {
        let text = format!("language = '{language}'\n[devices.a]\nkind = 'light'\nnames = [{names}]");
        Grammar::of_home(&Home::parse("home.toml".as_ref(), &text).unwrap())
    }

    #[test]
    fn spellings_of_one_sentence_share_a_key_and_other_words_are_shut_out() {
        let grammar = grammar("en", "'Café lamp', 'strip 2'");
        assert!(key(&grammar, " turn on the cafe lamp").is_some());
        assert_eq!(key(&grammar, " Turn on, the Café-Lamp."), key(&grammar, " turn on the cafe lamp"));
        assert!(key(&grammar, " strip two to 20.5%").is_some());
        assert_ne!(key(&grammar, " 20.5"), key(&grammar, " 205"));
        assert_eq!(key(&grammar, " turn on the jacuzzi"), None);
        assert_eq!(key(&grammar, " turn on the caf"), None);
    }

    #[test]
    fn mandarin_is_held_by_sound_in_either_script() {
        let grammar = grammar("zh", "'台灯'");
        assert!(key(&grammar, "打开台灯").is_some());
        assert_eq!(key(&grammar, "打開檯燈。"), key(&grammar, "打开台灯"));
        assert_eq!(key(&grammar, "大凯太等"), key(&grammar, "打开台灯"));
        assert_eq!(key(&grammar, "打开鱼缸"), None);
    }
}
