//! Attention over an utterance's frames and the stored silence that follows them.

use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp};
use rten_vecmath::Softmax;

use super::FULL_WINDOW;

/// Width of one head, in every Whisper size.
pub const HEAD: usize = 64;
/// One position in this many is stored, and stands for them all.
pub const SILENCE_STRIDE: usize = 16;
/// Query rows that are scored together, so that their scores stay in cache.
const QUERY_BLOCK: usize = 24;
/// Columns in one panel of keys or values: the widest tile of [`Product`]. Panels are read from end to end, which lets
/// the processor fetch ahead.
const TILE: usize = 32;

/// The positions of a full window of silence whose keys and values are stored.
pub fn silence_positions() -> impl Iterator<Item = usize> + Clone {
    (SILENCE_STRIDE / 2..FULL_WINDOW).step_by(SILENCE_STRIDE)
}

/// One layer's keys and values, laid out head by head.
pub struct Memory {
    heads: usize,
    /// Positions that hold audio.
    frames: usize,
    /// Audio and stored silence together.
    positions: usize,
    /// `[heads, positions / TILE, HEAD, TILE]`
    keys: Vec<f32>,
    /// `[heads, HEAD / TILE, positions, TILE]`
    values: Vec<f32>,
}

impl Memory {
    pub fn new(max_frames: usize, width: usize) -> Self {
        let size = (max_frames + silence_positions().count()).next_multiple_of(TILE) * width;
        Self { heads: width / HEAD, frames: 0, positions: 0, keys: vec![0.0; size], values: vec![0.0; size] }
    }

    /// `audio` and `silence` are rows of keys then values, of shape `[positions, 2 * width]`.
    /// The silence that lies beyond the audio is appended to it.
    pub fn fill(&mut self, audio: &[f32], silence: &[f32]) {
        let width = self.heads * HEAD;
        let frames = audio.len() / (2 * width);
        let later = silence.chunks_exact(2 * width).zip(silence_positions()).filter(|(_, at)| *at >= frames);
        self.frames = frames;
        self.positions = frames + later.clone().count();
        let stride = self.positions.next_multiple_of(TILE);
        for (position, row) in audio.chunks_exact(2 * width).chain(later.map(|(row, _)| row)).enumerate() {
            let (keys, values) = row.split_at(width);
            for (head, keys) in keys.chunks_exact(HEAD).enumerate() {
                let panel = &mut self.keys[(head * stride + position / TILE * TILE) * HEAD..][..HEAD * TILE];
                panel.chunks_exact_mut(TILE).zip(keys).for_each(|(line, key)| line[position % TILE] = *key);
            }
            for (panel, values) in values.chunks_exact(TILE).enumerate() {
                self.values[(panel * self.positions + position) * TILE..][..TILE].copy_from_slice(values);
            }
        }
    }

    /// A buffer that [`Self::attend`] can score in.
    pub fn scratch(&self) -> Vec<f32> {
        vec![0.0; QUERY_BLOCK * self.keys.len() / (self.heads * HEAD)]
    }

    /// Attends with `queries`, of shape `[rows, width]` and already scaled, into `out` of the same shape.
    /// `watch` sees each head, row and its weights over the audio frames. Returns the multiply-adds that it took.
    pub fn attend(
        &self,
        queries: &[f32],
        scores: &mut [f32],
        out: &mut [f32],
        mut watch: impl FnMut(usize, usize, &[f32]),
    ) -> u64 {
        let width = self.heads * HEAD;
        let stride = self.positions.next_multiple_of(TILE);
        let rows = queries.len() / width;
        for head in 0..self.heads {
            for first in (0..rows).step_by(QUERY_BLOCK) {
                let rows = QUERY_BLOCK.min(rows - first);
                let at = first * width + head * HEAD;
                Product {
                    rows,
                    left: (&queries[at..], width),
                    right: (&self.keys[head * HEAD * stride..][..HEAD * stride], HEAD),
                    columns: self.positions,
                    out: (scores, stride),
                }
                .dispatch();
                for (row, scores) in scores.chunks_exact_mut(stride).take(rows).enumerate() {
                    for score in &mut scores[self.frames..self.positions] {
                        *score += (SILENCE_STRIDE as f32).ln();
                    }
                    Softmax::new_mut(&mut scores[..self.positions]).dispatch();
                    watch(head, first + row, &scores[..self.frames]);
                }
                Product {
                    rows,
                    left: (scores, stride),
                    right: (&self.values[head * self.positions * HEAD..][..self.positions * HEAD], self.positions),
                    columns: HEAD,
                    out: (&mut out[at..], width),
                }
                .dispatch();
            }
        }
        (2 * queries.len() * self.positions) as u64
    }
}

/// A matrix product that needs no packing, which would cost more than a decoder step's few rows.
/// `left` and `out` come with their row strides, `right` with the depth of its panels. `columns` is rounded up to a tile.
struct Product<'a> {
    rows: usize,
    left: (&'a [f32], usize),
    right: (&'a [f32], usize),
    columns: usize,
    out: (&'a mut [f32], usize),
}

impl Product<'_> {
    /// Six rows by two vectors fill AVX2's sixteen registers, and no more.
    #[inline(always)]
    fn tile<I: Isa, const ROWS: usize>(&mut self, isa: I, row: usize, column: usize) {
        let (ops, lanes) = (isa.f32(), isa.f32().len());
        let depth = self.right.1;
        let panel = &self.right.0[column / TILE * depth * TILE..][..depth * TILE];
        let left: [&[f32]; ROWS] = std::array::from_fn(|r| &self.left.0[(row + r) * self.left.1..][..depth]);
        let mut sums = [[ops.zero(); 2]; ROWS];
        for (k, right) in (0..depth).zip(panel.as_chunks::<TILE>().0) {
            let right = &right[column % TILE..][..2 * lanes];
            let right = [ops.load(right), ops.load(&right[lanes..])];
            for r in 0..ROWS {
                let left = ops.splat(left[r][k]);
                sums[r] = [ops.mul_add(left, right[0], sums[r][0]), ops.mul_add(left, right[1], sums[r][1])];
            }
        }
        for (r, sums) in sums.into_iter().enumerate() {
            for (v, sum) in sums.into_iter().enumerate() {
                ops.store(sum, &mut self.out.0[(row + r) * self.out.1 + column + v * lanes..]);
            }
        }
    }
}

impl SimdOp for Product<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(mut self, isa: I) {
        for column in (0..self.columns).step_by(2 * isa.f32().len()) {
            for row in (0..self.rows).step_by(6) {
                match self.rows - row {
                    1 => self.tile::<I, 1>(isa, row, column),
                    2 => self.tile::<I, 2>(isa, row, column),
                    3 => self.tile::<I, 3>(isa, row, column),
                    4 => self.tile::<I, 4>(isa, row, column),
                    5 => self.tile::<I, 5>(isa, row, column),
                    _ => self.tile::<I, 6>(isa, row, column),
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_position_weighs_as_much_as_the_sixteen_it_stands_for() {
        // With equal keys, the output is the share of the window that is audio.
        let row = |value: f32| [[0.0; HEAD], [value; HEAD]].concat();
        let mut memory = Memory::new(160, HEAD);
        memory.fill(&row(1.0).repeat(160), &row(0.0).repeat(silence_positions().count()));
        let mut out = [0.0; 3 * HEAD];
        memory.attend(&[1.0; 3 * HEAD], &mut memory.scratch(), &mut out, |_, _, _| {});
        assert!(out.iter().all(|share| (share - 160.0 / 1504.0).abs() < 1e-4), "{out:?}");
    }
}
