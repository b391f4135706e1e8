//! Letters to sounds, by an n-gram model over graphones: pairs of a letter and the zero to two phones it stands for.

use crate::nn::weights::Weights;

/// The most tokens that an n-gram has before its last.
const HISTORY: usize = 6;
/// Nodes between two entries of `firsts`.
const STRIDE: usize = 16;
const BEAM: usize = 16;
/// The token, and the letter, for either edge of a word.
const EDGE: u8 = 0;

/// The n-grams run from a word's last letter to its first. They form a trie in breadth-first order, where node N is
/// the unigram of token N and a node's children are adjacent and sorted. Costs are negative log probabilities.
pub struct LetterModel {
    /// By token: the letter and two phones, with 0 for none.
    graphones: &'static [[u8; 3]],
    tokens: &'static [u8],
    costs: &'static [u8],
    /// What it costs to go on from a node with a token that is not among its children.
    backoffs: &'static [u8],
    /// How many children each node has.
    children: &'static [u8],
    /// Where the children of every `STRIDE`th node start.
    firsts: &'static [[u8; 4]],
}

/// A way to read the end of a word.
#[derive(Clone, Default)]
struct Path {
    cost: u32,
    /// The nodes of the last token, of the last two, and so on while the model has them.
    history: [Option<usize>; HISTORY],
    phones: Vec<u8>,
}

impl LetterModel {
    /// Borrows the tables from the English file.
    pub fn new(weights: &Weights<'static>) -> Self {
        Self {
            graphones: weights.raw("graphones").as_chunks().0,
            tokens: weights.raw("tokens"),
            costs: weights.raw("costs"),
            backoffs: weights.raw("backoffs"),
            children: weights.raw("children"),
            firsts: weights.raw("firsts").as_chunks().0,
        }
    }

    /// The best two readings of a word of lower-case letters, or fewer. None of them is empty.
    pub fn read(&self, word: &[u8]) -> Vec<Vec<u8>> {
        let mut beam = vec![Path::default()];
        beam[0].history[0] = Some(EDGE.into());
        for &letter in word.iter().rev().chain(&[EDGE]) {
            let choices: Vec<_> = (0..=u8::MAX).zip(self.graphones).filter(|(_, own)| own[0] == letter).collect();
            let mut grown = Vec::with_capacity(beam.len() * choices.len());
            for path in &beam {
                grown.extend(choices.iter().map(|&(token, own)| (self.step(path, token), &own[1..], &path.phones)));
            }
            grown.sort_by_key(|(path, ..)| path.cost);
            let best = grown.into_iter().take(BEAM).map(|(path, new, old)| Path {
                phones: new.iter().filter(|&&phone| phone != 0).chain(old).copied().collect(),
                ..path
            });
            beam = best.collect();
        }
        let mut readings: Vec<_> = beam.into_iter().map(|path| path.phones).filter(|one| !one.is_empty()).collect();
        readings.dedup();
        readings.truncate(2);
        readings
    }

    /// The cost and history after one more token, without the phones.
    fn step(&self, path: &Path, token: u8) -> Path {
        let mut next = Path::default();
        next.history[0] = Some(token.into());
        let mut cost = u32::from(self.costs[usize::from(token)]);
        let mut matching = true;
        for (length, node) in (1..).zip(path.history.iter().map_while(|&node| node)) {
            match matching.then(|| self.child(node, token)).flatten() {
                Some(child) => {
                    cost = self.costs[child].into();
                    if let Some(slot) = next.history.get_mut(length) {
                        *slot = Some(child);
                    }
                }
                None => {
                    matching = false;
                    cost += u32::from(self.backoffs[node]);
                }
            }
        }
        Path { cost: path.cost + cost, ..next }
    }

    fn child(&self, node: usize, token: u8) -> Option<usize> {
        let skipped: usize = self.children[node - node % STRIDE..node].iter().map(|&count| usize::from(count)).sum();
        let first = u32::from_le_bytes(self.firsts[node / STRIDE]) as usize + skipped;
        self.tokens[first..][..self.children[node].into()].binary_search(&token).ok().map(|index| first + index)
    }
}
