//! Reads and writes the safetensors files of the models that are built into the program.

use bytemuck::Pod;
use safetensors::SafeTensors;

/// The tensors of one file under `models/`.
pub struct Weights<'a>(SafeTensors<'a>);

impl<'a> Weights<'a> {
    /// The files are ours and tested, so a fault in one is a bug.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(SafeTensors::deserialize(bytes).expect("a built-in model is valid"))
    }

    /// A copy of a tensor's values, flattened.
    pub fn get<T: Pod>(&self, name: &str) -> Vec<T> {
        self.raw(name).chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect()
    }

    /// A tensor's bytes, in place.
    pub fn raw(&self, name: &str) -> &'a [u8] {
        self.0.tensor(name).expect("a built-in model has all its tensors").data()
    }
}

/// Gives the pages of built-in weights back to the system, once they have been copied.
#[allow(unsafe_code, reason = "the acoustic models would otherwise be in memory twice, which is 29 MB")]
pub fn release(tensor: &'static [u8]) {
    let page = rustix::param::page_size();
    let whole_pages = tensor.get(tensor.as_ptr().align_offset(page)..).unwrap_or_default();
    let (start, length) = (whole_pages.as_ptr().cast_mut().cast(), whole_pages.len() / page * page);
    // SAFETY: the range is borrowed for `'static`, and this advice changes no byte of it. A page that is read again
    // comes back from the program's file.
    unsafe { rustix::mm::madvise(start, length, rustix::mm::Advice::LinuxPageOut) }.ok();
}

/// Collects tensors for a file.
#[cfg(feature = "train")]
#[derive(Default)]
pub struct WeightsWriter(Vec<(String, safetensors::Dtype, Vec<u8>)>);

#[cfg(feature = "train")]
impl WeightsWriter {
    pub fn floats(&mut self, name: &str, values: &[f32]) {
        self.0.push((name.to_owned(), safetensors::Dtype::F32, bytemuck::cast_slice(values).to_vec()));
    }

    pub fn bytes(&mut self, name: &str, values: &[i8]) {
        self.0.push((name.to_owned(), safetensors::Dtype::I8, bytemuck::cast_slice(values).to_vec()));
    }

    pub fn finish(&self) -> Vec<u8> {
        let views = self.0.iter().map(|(name, dtype, data)| {
            let view = safetensors::tensor::TensorView::new(*dtype, vec![data.len() * 8 / dtype.bitsize()], data);
            (name, view.expect("the shape is that of the data"))
        });
        safetensors::serialize(views, None).expect("the tensors are valid")
    }
}
