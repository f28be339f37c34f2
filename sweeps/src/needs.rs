//! What a training's settings ask of the device that runs it.

use serde::{Deserialize, Serialize};

use crate::registry::Registry;
use crate::{DeviceKind, Dtype, Layer, Settings};

/// From this width a dense field's products outweigh a GPU's launches.
const WIDE_FIELD: usize = 256;

/// Where a training can run, and how much of a GPU it can use.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Needs {
    /// The one kind of device that can run it, if the other cannot.
    pub device: Option<DeviceKind>,
    /// Whether it can keep a whole GPU busy, and would take far longer on a core.
    pub is_large: bool,
    /// Whether it is a program, which only a worker that allows commands runs.
    pub is_program: bool,
}

impl Needs {
    pub(crate) fn of(settings: &Settings, registry: &Registry) -> Self {
        let gpu = needs_gpu(settings).map(|_| DeviceKind::Cuda);
        let reads_images = registry.task(&settings.task.name).task.reads_images;
        let widths = settings.nets.field.iter().filter_map(Layer::fixed_width);
        let width = widths.max().unwrap_or(settings.field.width);
        Self {
            device: gpu.or(needs_cpu(settings).map(|_| DeviceKind::Cpu)),
            is_large: reads_images || width >= WIDE_FIELD,
            is_program: settings.is_program(),
        }
    }
}

/// The setting that only a GPU can honour, if there is one.
pub(crate) fn needs_gpu(settings: &Settings) -> Option<&'static str> {
    let named = (settings.device == Some(DeviceKind::Cuda)).then_some("device");
    named.or(settings.precision.map(|_| "precision"))
}

/// The setting that only a CPU can honour, if there is one.
pub(crate) fn needs_cpu(settings: &Settings) -> Option<&'static str> {
    let named = (settings.device == Some(DeviceKind::Cpu)).then_some("device");
    named.or((settings.dtype == Dtype::Float64).then_some("dtype"))
}
