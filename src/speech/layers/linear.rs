//! Linear layers in int8.
//!
//! Weights are quantised beforehand, with a scale for each output. A [`Multiplier`] quantises each row of activations
//! as it comes, with its own scale and zero point, and can then apply several layers to the same rows.

use std::sync::LazyLock;

use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix, QuantParams};
use rten_simd::{Isa, SimdOp};
use rten_tensor::NdTensorView;
use rten_vecmath::MinMax;

use super::Tensors;

/// The int8 kernel of this processor. It may be shared between threads but not sent, hence the reference.
pub static KERNEL: LazyLock<&GemmExecutor<u8, i8, i32>> = LazyLock::new(|| Box::leak(Box::default()));

/// Output columns in one packed block: a multiple of every kernel's tile, and few enough that
/// their products stay in cache.
const BLOCK: usize = 768;

/// Weights quantised for each output channel, packed for the kernel.
pub struct Linear {
    blocks: Vec<PackedBMatrix<i8>>,
    pub scales: Vec<f32>,
    bias: Vec<f32>,
}

impl Linear {
    pub fn load<T: Tensors>(tensors: &T, name: &str, [outputs, inputs]: [usize; 2]) -> Result<Self, T::Error> {
        let (weights, mut blocks) = (format!("{name}.weight"), Vec::new());
        tensors.bytes(&weights, outputs * inputs, BLOCK * inputs, |rows| blocks.push(pack(rows, inputs)))?;
        let [scales, bias] = ["scales", "bias"].map(|part| tensors.floats(&format!("{name}.{part}"), outputs));
        Ok(Self { blocks, scales: scales?, bias: bias? })
    }

    /// A layer with no bias. `rows` has one row of weights for each of `scales`.
    pub fn unbiased(rows: &[i8], scales: Vec<f32>) -> Self {
        let inputs = rows.len() / scales.len();
        let blocks = rows.chunks(BLOCK * inputs).map(|rows| pack(rows, inputs)).collect();
        Self { blocks, bias: vec![0.0; scales.len()], scales }
    }
}

fn pack(rows: &[i8], inputs: usize) -> PackedBMatrix<i8> {
    KERNEL.prepack_b(NdTensorView::from_data([rows.len() / inputs, inputs], rows).transposed())
}

/// Multiplies rows of activations by [`Linear`] layers, in buffers sized once.
pub struct Multiplier {
    width: usize,
    quantised: Vec<u8>,
    scales: Vec<f32>,
    zero_points: Vec<u8>,
    products: Vec<i32>,
    /// The multiply-adds that it has done so far.
    pub multiply_adds: u64,
}

impl Multiplier {
    /// For up to `rows` rows, and layers with up to `width` inputs.
    pub fn new(rows: usize, width: usize) -> Self {
        Self {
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
        self.quantised.resize(input.len(), 0);
        for (row, out) in input.chunks_exact(width).zip(self.quantised.chunks_exact_mut(width)) {
            let (scale, zero_point) = Quantise { row, out }.dispatch();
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
            KERNEL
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

/// Spreads a row over 0 to 255. Its output is the scale and the zero point.
struct Quantise<'a> {
    row: &'a [f32],
    out: &'a mut [u8],
}

impl SimdOp for Quantise<'_> {
    type Output = (f32, u8);

    // Inlined into each instruction set's entry point, where the compiler vectorises it.
    #[inline(always)]
    fn eval<I: Isa>(self, _: I) -> (f32, u8) {
        /// Adding 1.5 times 2^23 rounds a float, and leaves the whole number in its lowest bits.
        const ROUNDING: f32 = 12_582_912.0;
        let (low, high) = MinMax::new(self.row).dispatch();
        // One level is left over, so that rounding the zero point cannot push a value past 255.
        let scale = ((high.max(0.0) - low.min(0.0)) / 254.0).max(1e-12);
        let (zero_point, factor) = ((-low.min(0.0) / scale).ceil(), scale.recip());
        for (out, value) in self.out.iter_mut().zip(self.row) {
            *out = (value * factor + (zero_point + ROUNDING)).to_bits() as u8;
        }
        (scale, zero_point as u8)
    }
}

/// Turns one row of integer products back into floats, and adds the bias.
struct Dequantise<'a> {
    products: &'a [i32],
    row_scale: f32,
    scales: &'a [f32],
    bias: &'a [f32],
    out: &'a mut [f32],
}

impl SimdOp for Dequantise<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, _: I) {
        for (((out, product), scale), bias) in self.out.iter_mut().zip(self.products).zip(self.scales).zip(self.bias) {
            *out = *product as f32 * (scale * self.row_scale) + bias;
        }
    }
}

/// Adds `addend` to `sum`, element by element.
pub fn add(sum: &mut [f32], addend: &[f32]) {
    for (sum, addend) in sum.iter_mut().zip(addend) {
        *sum += addend;
    }
}
