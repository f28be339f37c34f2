//! Trained parameters as a safetensors file, each under its name and in PyTorch's layout.

use odesweep_nets::{DType, Engine, Layout};
use safetensors::SafeTensorError;

use crate::data::Arrays;
use crate::parameters::{Groups, Layouts, Parameters, flat};

pub(crate) fn save(layouts: &Layouts, parameters: &Parameters) -> Result<Vec<u8>, SafeTensorError> {
    let mut arrays = Arrays::default();
    for (layout, tensor) in layouts.both().into_iter().zip(parameters.both()) {
        let values = tensor.to_vec();
        for entry in layout.entries() {
            let values = &values[entry.range.clone()];
            match tensor.engine().dtype() {
                DType::Float32 => arrays.insert(
                    &entry.name,
                    &entry.dims,
                    &values.iter().map(|&v| v as f32).collect::<Vec<_>>(),
                ),
                DType::Float64 => arrays.insert(&entry.name, &entry.dims, values),
            }
        }
    }
    arrays.to_bytes()
}

pub(crate) fn load(
    layouts: &Layouts,
    engine: &Engine,
    bytes: &[u8],
) -> Result<Parameters, SafeTensorError> {
    let arrays = Arrays::from_bytes(bytes)?;
    let group = |layout: &Layout| {
        let mut values = Vec::with_capacity(layout.size());
        for entry in layout.entries() {
            match engine.dtype() {
                DType::Float32 => {
                    values.extend(arrays.get::<f32>(&entry.name)?.iter().map(|&v| f64::from(v)))
                }
                DType::Float64 => values.extend(arrays.get::<f64>(&entry.name)?),
            }
            if values.len() != entry.range.end {
                return Err(SafeTensorError::TensorInvalidInfo);
            }
        }
        Ok(flat(engine, values))
    };
    Ok(Groups { field: group(&layouts.field)?, outer: group(&layouts.outer)? })
}
