//! Linear layers in int8, and layer normalisation.

use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix, QuantParams};
use rten_simd::{Isa, SimdOp};
use rten_tensor::NdTensorView;
use rten_vecmath::{MinMax, Normalize, NormalizeOptions, Quantize, Sum, SumSquareSub};

use crate::speech::store::{Archive, ModelError};

/// The int8 kernel of this processor.
pub type Kernel = GemmExecutor<u8, i8, i32>;

/// Output columns in one packed block: a multiple of every kernel's tile, and few enough that
/// their products stay in cache.
const BLOCK: usize = 768;

/// Weights quantised for each output channel, packed for the kernel.
pub struct Linear {
    blocks: Vec<PackedBMatrix<i8>>,
    scales: Vec<f32>,
    bias: Vec<f32>,
}

impl Linear {
    pub fn load(
        archive: &Archive,
        kernel: &Kernel,
        name: &str,
        [outputs, inputs]: [usize; 2],
    ) -> Result<Self, ModelError> {
        let (weights, mut blocks) = (format!("{name}.weight"), Vec::new());
        archive.expect_length(&weights, outputs * inputs)?;
        archive.read_chunks(&weights, BLOCK * inputs, |rows| blocks.push(pack(kernel, rows, inputs)))?;
        let [scales, bias] = ["scales", "bias"].map(|part| archive.read_exactly(&format!("{name}.{part}"), outputs));
        Ok(Self { blocks, scales: scales?, bias: bias? })
    }
}

/// The embeddings of some tokens, which are also the layer that scores them.
pub struct Embeddings {
    pub layer: Linear,
    /// `[tokens, width]`
    rows: Vec<i8>,
}

impl Embeddings {
    /// `ids` is in order.
    pub fn load(archive: &Archive, kernel: &Kernel, ids: &[u32], width: usize) -> Result<Self, ModelError> {
        let all_scales: Vec<f32> = archive.read("decoder.embed_tokens.scales")?;
        archive.expect_length("decoder.embed_tokens.weight", all_scales.len() * width)?;
        if ids.last().is_some_and(|last| *last as usize >= all_scales.len()) {
            return Err(archive.damaged("some tokens have no embedding"));
        }
        let mut rows = Vec::with_capacity(ids.len() * width);
        let (mut wanted, mut id) = (ids.iter().peekable(), 0);
        archive.read_chunks("decoder.embed_tokens.weight", 256 * width, |chunk: &[i8]| {
            for row in chunk.chunks_exact(width) {
                if wanted.next_if_eq(&&id).is_some() {
                    rows.extend_from_slice(row);
                }
                id += 1;
            }
        })?;
        let blocks = rows.chunks(BLOCK * width).map(|rows| pack(kernel, rows, width)).collect();
        let scales = ids.iter().map(|id| all_scales[*id as usize]).collect();
        Ok(Self { layer: Linear { blocks, scales, bias: vec![0.0; ids.len()] }, rows })
    }

    pub fn look_up(&self, token: u32, out: &mut [f32]) {
        let (row, scale) = (&self.rows[token as usize * out.len()..], self.layer.scales[token as usize]);
        out.iter_mut().zip(row).for_each(|(out, weight)| *out = f32::from(*weight) * scale);
    }
}

fn pack(kernel: &Kernel, rows: &[i8], inputs: usize) -> PackedBMatrix<i8> {
    kernel.prepack_b(NdTensorView::from_data([rows.len() / inputs, inputs], rows).transposed())
}

/// Multiplies rows of activations by [`Linear`] layers, in buffers sized once.
pub struct Multiplier {
    kernel: Kernel,
    width: usize,
    quantised: Vec<u8>,
    scales: Vec<f32>,
    zero_points: Vec<u8>,
    products: Vec<i32>,
    /// So far.
    pub multiply_adds: u64,
}

impl Multiplier {
    /// For up to `rows` rows, and layers with up to `width` inputs.
    pub fn new(rows: usize, width: usize) -> Self {
        Self {
            kernel: Kernel::new(),
            width,
            quantised: Vec::with_capacity(rows * width),
            scales: Vec::with_capacity(rows),
            zero_points: Vec::with_capacity(rows),
            products: vec![0; rows * BLOCK],
            multiply_adds: 0,
        }
    }

    /// Quantises `input`, of shape `[rows, width]`, row by row, for the calls of [`Self::apply`] that follow.
    pub fn load(&mut self, input: &[f32], width: usize) -> &mut Self {
        self.width = width;
        self.scales.clear();
        self.zero_points.clear();
        self.quantised.clear();
        for row in input.chunks_exact(width) {
            let (low, high) = MinMax::new(row).dispatch();
            let scale = ((high.max(0.0) - low.min(0.0)) / 255.0).max(1e-12);
            let zero_point = (-low.min(0.0) / scale).round() as u8;
            rten_vecmath::ExtendInit::extend_init(&mut self.quantised, |spare| {
                Quantize::new(row, &mut spare[..width], 1.0 / scale, zero_point).dispatch()
            });
            self.scales.push(scale);
            self.zero_points.push(zero_point);
        }
        self
    }

    /// Writes the loaded rows times `layer` to the start of `out`, and returns that part.
    pub fn apply<'o>(&mut self, layer: &Linear, out: &'o mut [f32]) -> &'o mut [f32] {
        let (rows, outputs) = (self.scales.len(), layer.scales.len());
        self.multiply_adds += (rows * outputs * self.width) as u64;
        for (index, block) in layer.blocks.iter().enumerate() {
            let columns = index * BLOCK..index * BLOCK + block.cols();
            let products = &mut self.products[..rows * block.cols()];
            let input = NdTensorView::from_data([rows, self.width], self.quantised.as_slice());
            let options =
                GemmOptions { a_quant: Some(QuantParams { zero_point: &self.zero_points }), ..Default::default() };
            self.kernel
                .gemm(products, GemmInputA::Unpacked(input), GemmInputB::Packed(block), options)
                .expect("the loaded rows have the layer's width");
            for (row, products) in products.chunks_exact(block.cols()).enumerate() {
                Dequantise {
                    products,
                    row_scale: self.scales[row],
                    scales: &layer.scales[columns.clone()],
                    bias: &layer.bias[columns.clone()],
                    out: &mut out[row * outputs..][columns.clone()],
                }
                .dispatch();
            }
        }
        &mut out[..rows * outputs]
    }
}

struct Dequantise<'a> {
    products: &'a [i32],
    row_scale: f32,
    scales: &'a [f32],
    bias: &'a [f32],
    out: &'a mut [f32],
}

impl SimdOp for Dequantise<'_> {
    type Output = ();

    // Inlined into each instruction set's entry point, where the compiler vectorises it.
    #[inline(always)]
    fn eval<I: Isa>(self, _: I) {
        for (((out, product), scale), bias) in self.out.iter_mut().zip(self.products).zip(self.scales).zip(self.bias) {
            *out = *product as f32 * (scale * self.row_scale) + bias;
        }
    }
}

pub struct LayerNorm {
    weight: Vec<f32>,
    bias: Vec<f32>,
}

impl LayerNorm {
    pub fn load(archive: &Archive, name: &str, width: usize) -> Result<Self, ModelError> {
        let [weight, bias] = ["weight", "bias"].map(|part| archive.read_exactly(&format!("{name}.{part}"), width));
        Ok(Self { weight: weight?, bias: bias? })
    }

    /// Writes the normalised rows of `input` to the start of `out`, and returns that part.
    pub fn apply<'o>(&self, input: &[f32], out: &'o mut [f32]) -> &'o [f32] {
        let out = &mut out[..input.len()];
        out.copy_from_slice(input);
        for row in out.chunks_exact_mut(self.weight.len()) {
            let mean = Sum::new(row).dispatch() / row.len() as f32;
            let variance = SumSquareSub::new(row, mean).dispatch() / row.len() as f32;
            let options = NormalizeOptions {
                pre_scale_bias: mean,
                scale: 1.0 / (variance + 1e-5).sqrt(),
                element_scale: Some(&self.weight),
                bias: 0.0,
                element_bias: Some(&self.bias),
            };
            Normalize::new_mut(row, options).dispatch();
        }
        out
    }
}

/// Adds `addend` to `sum`, element by element.
pub fn add(sum: &mut [f32], addend: &[f32]) {
    for (sum, addend) in sum.iter_mut().zip(addend) {
        *sum += addend;
    }
}
