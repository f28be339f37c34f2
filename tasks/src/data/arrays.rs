//! Named arrays, stored as safetensors.

use std::collections::BTreeMap;

use bytemuck::Pod;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensorError, SafeTensors};

const _: () =
    assert!(cfg!(target_endian = "little"), "safetensors are little-endian, and are cast in place");

pub(crate) trait Element: Pod {
    const DTYPE: Dtype;
}

impl Element for u8 {
    const DTYPE: Dtype = Dtype::U8;
}

impl Element for u32 {
    const DTYPE: Dtype = Dtype::U32;
}

impl Element for f32 {
    const DTYPE: Dtype = Dtype::F32;
}

impl Element for f64 {
    const DTYPE: Dtype = Dtype::F64;
}

struct Array {
    dtype: Dtype,
    dims: Vec<usize>,
    /// Words, so that any element is aligned.
    words: Vec<u64>,
}

impl Array {
    fn new(dtype: Dtype, dims: &[usize], bytes: &[u8]) -> Self {
        Self { dtype, dims: dims.to_vec(), words: bytemuck::pod_collect_to_vec(bytes) }
    }

    fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)
            [..self.dims.iter().product::<usize>() * self.dtype.bitsize() / 8]
    }
}

/// The one key of a file's metadata. Several would be written in any order.
const NOTE: &str = "odesweep";

#[derive(Default)]
pub(crate) struct Arrays {
    arrays: BTreeMap<String, Array>,
    /// JSON that goes with them.
    pub(crate) note: Option<String>,
}

impl Arrays {
    pub(crate) fn insert<T: Element>(&mut self, name: &str, dims: &[usize], values: &[T]) {
        assert_eq!(dims.iter().product::<usize>(), values.len(), "the values of `{name}`");
        self.arrays
            .insert(name.to_owned(), Array::new(T::DTYPE, dims, bytemuck::cast_slice(values)));
    }

    pub(crate) fn get<T: Element>(&self, name: &str) -> Result<&[T], SafeTensorError> {
        let array = self.arrays.get(name).filter(|array| array.dtype == T::DTYPE);
        array
            .map(|array| bytemuck::cast_slice(array.bytes()))
            .ok_or_else(|| SafeTensorError::TensorNotFound(name.to_owned()))
    }

    pub(crate) fn from_bytes(bytes: &[u8]) -> Result<Self, SafeTensorError> {
        let file = SafeTensors::deserialize(bytes)?;
        let array = |(name, view): (&str, TensorView)| {
            (name.to_owned(), Array::new(view.dtype(), view.shape(), view.data()))
        };
        let (_, header) = SafeTensors::read_metadata(bytes)?;
        let note = header.metadata().as_ref().and_then(|metadata| metadata.get(NOTE)).cloned();
        Ok(Self { arrays: file.iter().map(array).collect(), note })
    }

    pub(crate) fn retain(&mut self, is_kept: impl Fn(&str) -> bool) {
        self.arrays.retain(|name, _| is_kept(name));
    }

    /// The same arrays always give the same bytes.
    pub(crate) fn to_bytes(&self) -> Result<Vec<u8>, SafeTensorError> {
        let views = self.arrays.iter().map(|(name, array)| {
            Ok((name, TensorView::new(array.dtype, array.dims.clone(), array.bytes())?))
        });
        let metadata = self.note.clone().map(|note| [(NOTE.to_owned(), note)].into());
        safetensors::serialize(views.collect::<Result<Vec<_>, SafeTensorError>>()?, metadata)
    }
}
