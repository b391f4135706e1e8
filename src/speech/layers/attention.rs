//! Attention over stored keys and values.
//!
//! Attention is in f32. A *position* is one stored pair of a key and a value, and `width` is `heads * HEAD`.

use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp};
use rten_vecmath::Softmax;

/// Width of one head, in every model.
pub const HEAD: usize = 64;
/// Query rows that are scored together, so that their scores stay in cache.
const QUERY_BLOCK: usize = 24;
/// Columns in one panel of keys or values: the widest tile of [`Product`]. Panels are read from end to end, which lets
/// the processor fetch ahead.
const TILE: usize = 32;

/// One layer's key-value cache, laid out head by head.
pub struct Memory {
    heads: usize,
    /// The most positions, rounded up to a tile.
    capacity: usize,
    /// How many positions are attended to.
    pub positions: usize,
    /// Each position from this one on counts as `repeats` equal positions. Whisper's stored silence uses that.
    pub repeated_from: usize,
    pub repeats: f32,
    /// `[heads, capacity / TILE, HEAD, TILE]`
    keys: Vec<f32>,
    /// `[heads, HEAD / TILE, capacity, TILE]`
    values: Vec<f32>,
}

impl Memory {
    pub fn new(positions: usize, width: usize) -> Self {
        let capacity = positions.next_multiple_of(TILE);
        let (keys, values) = (vec![0.0; capacity * width], vec![0.0; capacity * width]);
        Self { heads: width / HEAD, capacity, positions: 0, repeated_from: usize::MAX, repeats: 1.0, keys, values }
    }

    /// Stores a row of keys then values at `position`. From then on, all positions up to it are attended to.
    pub fn set(&mut self, position: usize, row: &[f32]) {
        let (keys, values) = row.split_at(self.heads * HEAD);
        for (head, keys) in keys.chunks_exact(HEAD).enumerate() {
            let panel = &mut self.keys[(head * self.capacity + position / TILE * TILE) * HEAD..][..HEAD * TILE];
            panel.chunks_exact_mut(TILE).zip(keys).for_each(|(line, key)| line[position % TILE] = *key);
        }
        for (panel, values) in values.chunks_exact(TILE).enumerate() {
            self.values[(panel * self.capacity + position) * TILE..][..TILE].copy_from_slice(values);
        }
        self.positions = self.positions.max(position + 1);
    }

    /// A buffer that [`Self::attend`] can score in.
    pub fn scratch(&self) -> Vec<f32> {
        vec![0.0; QUERY_BLOCK * self.capacity]
    }

    /// Attends with `queries`, of shape `[rows, width]` and already scaled, into `out` of the same shape.
    /// Returns the multiply-adds that it took.
    pub fn attend(&self, queries: &[f32], scores: &mut [f32], out: &mut [f32]) -> u64 {
        let (width, stride) = (self.heads * HEAD, self.positions.next_multiple_of(TILE));
        let (rows, log_weight) = (queries.len() / width, self.repeats.ln());
        for head in 0..self.heads {
            let of_head = head * HEAD * self.capacity..(head + 1) * HEAD * self.capacity;
            for first in (0..rows).step_by(QUERY_BLOCK) {
                let rows = QUERY_BLOCK.min(rows - first);
                let at = first * width + head * HEAD;
                Product {
                    rows,
                    depth: HEAD,
                    columns: self.positions,
                    left: (&queries[at..], width),
                    right: (&self.keys[of_head.clone()], HEAD),
                    out: (scores, stride),
                }
                .dispatch();
                for scores in scores.chunks_exact_mut(stride).take(rows) {
                    let scores = &mut scores[..self.positions];
                    scores.iter_mut().skip(self.repeated_from).for_each(|score| *score += log_weight);
                    Softmax::new_mut(scores).dispatch();
                }
                Product {
                    rows,
                    depth: self.positions,
                    columns: HEAD,
                    left: (scores, stride),
                    right: (&self.values[of_head.clone()], self.capacity),
                    out: (&mut out[at..], width),
                }
                .dispatch();
            }
        }
        (2 * queries.len() * self.positions) as u64
    }
}

/// The matrix product `[rows, depth] x [depth, columns]`. It does no packing, which would cost more than a decoder
/// step's few rows. `columns` is rounded up to a tile.
struct Product<'a> {
    rows: usize,
    depth: usize,
    /// The values, and their row stride.
    left: (&'a [f32], usize),
    /// Panels of [`TILE`] columns, and the rows in each panel.
    right: (&'a [f32], usize),
    columns: usize,
    /// The values, and their row stride.
    out: (&'a mut [f32], usize),
}

impl Product<'_> {
    /// Six rows by two vectors fill AVX2's sixteen registers, and no more.
    #[inline(always)]
    fn tile<I: Isa, const ROWS: usize>(&mut self, isa: I, row: usize, column: usize) {
        let (ops, lanes) = (isa.f32(), isa.f32().len());
        let depth = self.depth;
        let panel = &self.right.0[column / TILE * self.right.1 * TILE..][..depth * TILE];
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
