//! Every phrase that can be said to a home, in a trie of units.
//!
//! A *unit* is the smallest piece of text that is looked up: a word in English, a character in Mandarin. It is *folded*
//! into one spelling by [`Language::fold`](crate::language::Language::fold). A *phrase* is one unit or several.
//!
//! An *own word* belongs to particular devices, as "eco" does to a thermostat with that mode. It has an entry of its
//! own beside the ordinary one for the same phrase.

use std::ops::Index;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::{DeviceId, Lack, Pick, Place, Sense, Thing};
use crate::language::{Phone, Role, Roles};

/// Index of an [`Entry`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct EntryId(usize);

/// Where a phrase comes from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// The language pack.
    #[default]
    Pack,
    /// Made from a name in the keyword file.
    Derived,
    /// The keyword file.
    Home,
}

/// A phrase and all that it can mean. Its neighbours in a sentence choose among the meanings.
#[derive(Debug, Clone, Default)]
pub struct Entry {
    /// Its folded units.
    pub units: Vec<String>,
    /// How it sounds, if it comes from the keyword file.
    pub phones: Vec<Phone>,
    /// Where it comes from.
    pub origin: Origin,
    /// Its earliest position in any list of the language pack, where the commoner words come first.
    pub rank: usize,
    /// Its parts in the grammar.
    pub roles: Roles,
    /// The place that it names.
    pub place: Option<Place>,
    /// The devices that it names.
    pub thing: Option<Arc<Thing>>,
    /// The devices that an action word implies: the lights, for "light up".
    pub implies: Option<Arc<Thing>>,
    /// The actions that it names, the preferred first.
    pub senses: Vec<Sense>,
    /// Senses that it has only beside another word with the same sense: the "up" of "lock up".
    pub helps: Vec<Sense>,
    /// The state that it picks devices by.
    pub pick: Option<Pick>,
    /// Its valence, activation and dominance, if it is a feeling word.
    pub feeling: Option<[i8; 3]>,
    /// What it usually names, if it is a common word for a place or a device. That explains a failure where the home
    /// has no such thing.
    pub lack: Option<Lack>,
    /// For an own word, the devices that it belongs to. It counts only in a sentence about them.
    pub owners: Vec<DeviceId>,
    /// It is an own word with no other meaning, and so counts even where no device is named.
    pub stands_alone: bool,
}

impl Entry {
    /// Whether it means anything here.
    pub fn has_meaning(&self) -> bool {
        !self.roles.is_empty()
            || self.place.is_some()
            || self.thing.is_some()
            || self.is_action()
            || self.pick.is_some()
    }

    /// Whether leaving it out of a sentence changes nothing.
    pub fn is_idle(&self) -> bool {
        self.roles.any(&[Role::Filler, Role::Interjection, Role::Article, Role::Wake])
            && self.place.is_none()
            && self.thing.is_none()
            && !self.is_action()
            && !self.roles.has(Role::Pronoun)
    }

    /// Whether it can be nothing but politeness, hesitation or haste.
    pub fn is_small_talk(&self) -> bool {
        let is_key = self.place.is_some() || self.thing.is_some() || self.is_action() || self.pick.is_some();
        !is_key && !self.roles.is_empty() && self.roles.without(&Role::IDLE).is_empty()
    }

    /// Whether it can name an operation, attribute or value.
    pub fn is_action(&self) -> bool {
        !self.senses.is_empty() || !self.helps.is_empty()
    }

    /// Whether a sentence means the same with `other` in its place.
    pub fn means_the_same(&self, other: &Self) -> bool {
        (self.roles, &self.place, &self.thing, &self.senses, &self.helps, self.pick, self.lack)
            == (other.roles, &other.place, &other.thing, &other.senses, &other.helps, other.pick, other.lack)
    }
}

#[derive(Debug, Default)]
struct Node {
    children: HashMap<String, usize>,
    entry: Option<EntryId>,
    own_word: Option<EntryId>,
}

/// The phrases of a language pack and a keyword file.
#[derive(Debug)]
pub struct Lexicon {
    nodes: Vec<Node>,
    entries: Vec<Entry>,
    has_own_words: bool,
}

impl Lexicon {
    /// The node that every phrase starts from.
    pub const ROOT: usize = 0;

    pub(super) fn new() -> Self {
        Self { nodes: vec![Node::default()], entries: Vec::new(), has_own_words: false }
    }

    /// The entry of a phrase, made empty if it is new.
    pub(super) fn entry(&mut self, units: &[String]) -> &mut Entry {
        self.entry_in(units, |node| &mut node.entry)
    }

    /// The entry of an own word, made empty if it is new. The phrase's ordinary entry is left as it is.
    pub(super) fn own_entry(&mut self, units: &[String]) -> &mut Entry {
        self.has_own_words = true;
        self.entry_in(units, |node| &mut node.own_word)
    }

    fn entry_in(&mut self, units: &[String], slot: fn(&mut Node) -> &mut Option<EntryId>) -> &mut Entry {
        let mut node = Self::ROOT;
        for unit in units {
            node = self.child(node, unit).unwrap_or_else(|| {
                let child = self.nodes.len();
                self.nodes.push(Node::default());
                self.nodes[node].children.insert(unit.clone(), child);
                child
            });
        }
        let id = *slot(&mut self.nodes[node]).get_or_insert_with(|| {
            self.entries.push(Entry { units: units.to_vec(), rank: usize::MAX, ..Entry::default() });
            EntryId(self.entries.len() - 1)
        });
        &mut self.entries[id.0]
    }

    pub(super) fn entries_mut(&mut self) -> &mut [Entry] {
        &mut self.entries
    }

    /// Every word of every phrase, once.
    pub fn words(&self) -> Vec<String> {
        let distinct: HashSet<&String> = self.nodes.iter().flat_map(|node| node.children.keys()).collect();
        let mut words: Vec<String> = distinct.into_iter().cloned().collect();
        words.sort_unstable();
        words
    }

    /// Every entry.
    pub fn entries(&self) -> impl Iterator<Item = (EntryId, &Entry)> {
        self.entries.iter().enumerate().map(|(index, entry)| (EntryId(index), entry))
    }

    /// The node that `unit` leads to from `node`.
    pub fn child(&self, node: usize, unit: &str) -> Option<usize> {
        self.nodes[node].children.get(unit).copied()
    }

    /// The phrase that ends at a node.
    pub fn ends(&self, node: usize) -> Option<EntryId> {
        self.nodes[node].entry
    }

    /// The own word that ends at a node.
    pub fn own_word(&self, node: usize) -> Option<EntryId> {
        self.nodes[node].own_word
    }

    /// Whether any device has own words.
    pub fn has_own_words(&self) -> bool {
        self.has_own_words
    }

    /// The entry of exactly this phrase.
    pub fn find(&self, units: &[String]) -> Option<&Entry> {
        let node = units.iter().try_fold(Self::ROOT, |node, unit| self.child(node, unit))?;
        self.ends(node).map(|id| &self[id])
    }
}

impl Index<EntryId> for Lexicon {
    type Output = Entry;

    fn index(&self, id: EntryId) -> &Entry {
        &self.entries[id.0]
    }
}
