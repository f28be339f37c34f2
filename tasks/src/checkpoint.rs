//! A training's snapshot as a safetensors file.
//!
//! Each parameter is stored under its name, in PyTorch's layout. The optimiser's moments are under
//! `first.<name>` and `second.<name>`, and the place in training is `ledger`.

use odesweep_nets::{DType, Engine, Layout, Tensor};
use safetensors::SafeTensorError;

use crate::data::Arrays;
use crate::optimizer::Moments;
use crate::parameters::{Groups, Layouts, Parameters, flat};
use crate::tasks::Task;
use crate::training::Snapshot;

const LEDGER: &str = "ledger";
const MOMENTS: [&str; 2] = ["first.", "second."];

/// Whether an array of a checkpoint is part of the model.
pub(crate) fn is_parameter(name: &str) -> bool {
    name != LEDGER && !MOMENTS.iter().any(|prefix| name.starts_with(prefix))
}

pub(crate) fn save(task: &dyn Task, snapshot: &Snapshot) -> Result<Vec<u8>, SafeTensorError> {
    let (layouts, mut arrays) = (task.layouts(), Arrays::default());
    arrays.note = task.note();
    for ((layout, parameters), moments) in
        layouts.both().into_iter().zip(snapshot.parameters.both()).zip(snapshot.moments.both())
    {
        for (prefix, tensor) in
            [("", parameters), (MOMENTS[0], &moments.first), (MOMENTS[1], &moments.second)]
        {
            write(&mut arrays, prefix, layout, tensor);
        }
    }
    let ledger: &[f64] = bytemuck::cast_slice(std::slice::from_ref(&snapshot.ledger));
    arrays.insert(LEDGER, &[ledger.len()], ledger);
    arrays.to_bytes()
}

pub(crate) fn load(
    layouts: &Layouts,
    engine: &Engine,
    bytes: &[u8],
) -> Result<Snapshot, SafeTensorError> {
    let arrays = Arrays::from_bytes(bytes)?;
    let groups = |prefix| read_groups(&arrays, prefix, layouts, engine);
    let (first, second) = (groups(MOMENTS[0])?, groups(MOMENTS[1])?);
    let moments = Groups {
        field: Moments { first: first.field, second: second.field },
        outer: Moments { first: first.outer, second: second.outer },
    };
    let ledger = bytemuck::try_pod_read_unaligned(bytemuck::cast_slice(arrays.get::<f64>(LEDGER)?));
    Ok(Snapshot {
        parameters: groups("")?,
        moments,
        ledger: ledger.map_err(|_| SafeTensorError::TensorInvalidInfo)?,
    })
}

pub(crate) fn read_groups(
    arrays: &Arrays,
    prefix: &str,
    layouts: &Layouts,
    engine: &Engine,
) -> Result<Parameters, SafeTensorError> {
    Ok(Groups {
        field: read(arrays, prefix, &layouts.field, engine)?,
        outer: read(arrays, prefix, &layouts.outer, engine)?,
    })
}

fn write(arrays: &mut Arrays, prefix: &str, layout: &Layout, tensor: &Tensor) {
    let all = tensor.to_vec();
    for entry in layout.entries() {
        let (name, values) = (format!("{prefix}{}", entry.name), &all[entry.range.clone()]);
        match tensor.engine().dtype() {
            DType::Float32 => arrays.insert(
                &name,
                &entry.dims,
                &values.iter().map(|&v| v as f32).collect::<Vec<_>>(),
            ),
            DType::Float64 => arrays.insert(&name, &entry.dims, values),
        }
    }
}

fn read(
    arrays: &Arrays,
    prefix: &str,
    layout: &Layout,
    engine: &Engine,
) -> Result<Tensor, SafeTensorError> {
    let mut values = Vec::with_capacity(layout.size());
    for entry in layout.entries() {
        let name = format!("{prefix}{}", entry.name);
        match engine.dtype() {
            DType::Float32 => {
                values.extend(arrays.get::<f32>(&name)?.iter().map(|&v| f64::from(v)))
            }
            DType::Float64 => values.extend(arrays.get::<f64>(&name)?),
        }
        if values.len() != entry.range.end {
            return Err(SafeTensorError::TensorInvalidInfo);
        }
    }
    Ok(flat(engine, values))
}
