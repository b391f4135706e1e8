//! The grammar for Whisper's constrained decoding: the home's phrases, in any order and any spelling.
//!
//! The phrases form a trie. A text may be at several of its nodes at once, since it can be split into phrases in
//! several ways. *Units* here are folded words or Han characters, and *favour* is the bonus from `prior`.

use foldhash::HashMap;

use super::prior::{PriorState, favour, slots};
use crate::home::{Entry, Home, Origin, Sense};
use crate::language::{Character, Language, Pronouncer, Role};
use crate::speech::extend_hash;
use crate::speech::whisper::{Constraint, Ending};
use crate::spotting::{matches_by_sound, toneless};

type NodeId = u32;
const ROOT: NodeId = 0;
/// Edge labels are characters, hashes of syllables, or this, which closes every unit.
const END_OF_UNIT: u64 = 0;
/// A phrase that is partly spelt earns its favour times (the share that is spelt) to this power. It is under 1, so that
/// a name survives its first tokens.
const EARLY_CREDIT: f32 = 0.7;

/// A home's phrases, as a trie of letters and syllables.
pub struct Grammar {
    language: Language,
    /// Homophones can lead from one node to several.
    edges: HashMap<(NodeId, u64), Vec<NodeId>>,
    nodes: Vec<Node>,
}

#[derive(Debug, Clone, Copy, Default)]
struct Node {
    /// The favour of the phrase that ends here.
    phrase: Option<f32>,
    /// The most that any phrase through this node has earned by here. See [`EARLY_CREDIT`].
    earned: f32,
    /// What the phrase supplies to a command: see [`slots`].
    slots: u64,
}

/// How far a text has got.
#[derive(Debug, Clone)]
pub struct Position {
    /// Every place in the tree that the text could be at. [`ROOT`] means between phrases.
    nodes: heapless::Vec<(NodeId, PriorState), 24>,
    /// The class of the last character.
    last: Character,
    /// The start of a character that the next token must finish.
    pending: heapless::Vec<u8, 4>,
    /// A hash of the sounds so far.
    said: u64,
}

impl PartialEq for Position {
    fn eq(&self, other: &Self) -> bool {
        let is_open = |position: &Self| position.last == Character::Letter;
        (self.said, &self.pending, is_open(self), self.nodes.len())
            == (other.said, &other.pending, is_open(other), other.nodes.len())
    }
}

fn syllable_label(syllable: &str) -> u64 {
    toneless(syllable).bytes().fold(1, |hash, byte| extend_hash(hash, byte.into())) | 1 << 63
}

impl Grammar {
    /// Allows any sequence of the words that matter in this home. Whisper's unconstrained path covers all other words.
    pub fn of_home(home: &Home) -> Self {
        let mut grammar =
            Self { language: home.language.clone(), edges: HashMap::default(), nodes: vec![Node::default()] };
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
        let mut pronouncer = Pronouncer::new(&home.language);
        for (_, entry) in home.lexicon.entries().filter(|(_, entry)| matters(entry)) {
            let favour = favour(home, &mut pronouncer, entry, usable);
            grammar.add(&entry.units, matches_by_sound(entry), favour, slots(home, entry, usable));
            // A name written with digits may be said in words, which are phrases of their own.
            if entry.origin == Origin::Home && entry.units.iter().any(|unit| is_numeral(unit)) {
                entry
                    .units
                    .split(|unit| is_numeral(unit))
                    .for_each(|piece| grammar.add(piece, piece.len() > 1, 0.0, 0));
            }
        }
        let digits = ('0'..='9').map(String::from);
        home.language.numbers.words().cloned().chain(digits).for_each(|word| grammar.add(&[word], false, 0.0, 0));
        grammar
    }

    /// Adds a phrase. With `by_sound`, any homophone of its Han characters will match.
    fn add(&mut self, units: &[String], by_sound: bool, favour: f32, slots: u64) {
        let (mut node, mut path) = (ROOT, Vec::new());
        for unit in units {
            let mut in_word = false;
            for c in unit.chars().filter(|c| *c != '.') {
                Character::fold(c, |_, class| in_word = class == Character::Letter);
                node = self.grow(node, c, by_sound);
                path.push(node);
                if !in_word {
                    node = self.grow(node, '\0', false);
                    path.push(node);
                }
            }
            if in_word {
                node = self.grow(node, '\0', false);
                path.push(node);
            }
        }
        for (depth, on_path) in path.iter().enumerate() {
            let on_path = &mut self.nodes[*on_path as usize];
            on_path.earned = on_path.earned.max(favour * ((depth + 1) as f32 / path.len() as f32).powf(EARLY_CREDIT));
        }
        if self.nodes[node as usize].phrase.is_none_or(|other| favour > other) {
            self.nodes[node as usize].slots = slots;
        }
        let end = &mut self.nodes[node as usize].phrase;
        *end = (node != ROOT).then(|| end.map_or(favour, |other| other.max(favour)));
    }

    /// The child of `node` for `c`, which is made if there is none.
    fn grow(&mut self, node: NodeId, c: char, by_sound: bool) -> NodeId {
        let sounds = self.language.sounds.syllables(c).filter(|_| by_sound).map(syllable_label);
        let mut labels: heapless::Vec<u64, 8> = sounds.take(8).collect();
        if labels.is_empty() {
            labels.extend([u64::from(c)]);
        }
        // Homophones share a node, which keeps the set of places small.
        let children = |label: &u64| self.edges.get(&(node, *label)).map_or(&[][..], Vec::as_slice);
        let known = children(&labels[0])
            .iter()
            .copied()
            .find(|child| labels.iter().all(|label| children(label).contains(child)));
        known.unwrap_or_else(|| {
            let child = self.nodes.len() as NodeId;
            self.nodes.push(Node { phrase: None, earned: f32::MIN, slots: 0 });
            labels.iter().for_each(|label| self.edges.entry((node, *label)).or_default().push(child));
            child
        })
    }

    /// Moves along any of `labels`. `None` if no place is left.
    fn step(&self, position: &mut Position, labels: &[u64]) -> Option<()> {
        let from = std::mem::take(&mut position.nodes);
        for (node, prior) in from {
            for &child in labels.iter().filter_map(|label| self.edges.get(&(node, *label))).flatten() {
                let Node { phrase, slots, .. } = self.nodes[child as usize];
                let restart = phrase.map(|favour| (ROOT, prior.after_phrase(child, favour, slots)));
                for (node, prior) in restart.into_iter().chain([(child, prior)]) {
                    match position.nodes.binary_search_by_key(&node, |(known, _)| *known) {
                        Ok(at) if prior > position.nodes[at].1 => position.nodes[at].1 = prior,
                        Ok(_) => {}
                        // A full set drops the node, which can only narrow the search.
                        Err(at) => drop(position.nodes.insert(at, (node, prior))),
                    }
                }
            }
        }
        (!position.nodes.is_empty()).then_some(())
    }

    /// Moves on by one folded character. `None` if it is not allowed.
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

    /// The same for a character as Whisper wrote it.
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
            nodes: [(ROOT, PriorState::default())].into_iter().collect(),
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

    fn favour(&self, state: &Position) -> f32 {
        state
            .nodes
            .iter()
            .map(|(node, prior)| prior.favour + self.nodes[*node as usize].earned)
            .fold(f32::MIN, f32::max)
    }

    fn finish(&self, state: &Position) -> Option<Ending> {
        let mut position = state.clone();
        self.take_written(&mut position, ' ').filter(|()| position.pending.is_empty())?;
        let (_, PriorState { favour, .. }) = *position.nodes.iter().find(|(node, _)| *node == ROOT)?;
        Some(Ending { key: position.said, favour })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Feeds a byte at a time, as the smallest tokens would.
    fn key(grammar: &Grammar, text: &str) -> Option<u64> {
        grammar
            .finish(&text.bytes().try_fold(grammar.start(), |state, byte| grammar.advance(&state, &[byte]))?)
            .map(|ending| ending.key)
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
    fn only_the_same_name_counts_as_a_repeat() {
        let names: Vec<String> =
            (b'a'..=b'z').flat_map(|c| ["zub", "zob"].map(|end| format!("{}{end}", c as char))).collect();
        let grammar = grammar("en", &format!("'{}'", names.join("', '")));
        let favour =
            |text: String| grammar.finish(&grammar.advance(&grammar.start(), text.as_bytes()).unwrap()).unwrap().favour;
        for name in &names {
            let alone = favour(format!(" {name}"));
            assert!(favour(format!(" {name} off")) > alone && favour(format!(" {name} on")) > alone, "{name}");
            assert!(
                names.iter().all(|other| (favour(format!(" {name} {other}")) < alone) == (other == name)),
                "{name}"
            );
        }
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
