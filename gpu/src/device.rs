//! One GPU: its memory, and what has travelled to and from it.

use std::cell::Cell;
use std::fmt;
use std::path::PathBuf;
use std::rc::Rc;

use cubecl::config::cache::CacheConfig;
use cubecl::config::{CubeClRuntimeConfig, RuntimeConfig};

use crate::buffer::Pool;
use crate::queue::{self, Queue};
use crate::{Buffer, GpuError, failure};

/// How a GPU is reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    /// NVIDIA's driver, through burn-cuda.
    Cuda,
    /// Vulkan, through burn-wgpu. Mesa's software driver runs the kernels where there is no GPU.
    Wgpu,
}

impl fmt::Display for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Cuda { "CUDA" } else { "wgpu" })
    }
}

impl Api {
    /// The API that `ODESWEEP_GPU` names. Tests and benchmarks use a GPU when that is set.
    pub fn under_test() -> Option<Self> {
        let name = std::env::var("ODESWEEP_GPU").ok()?;
        match name.as_str() {
            "cuda" => Some(Self::Cuda),
            "wgpu" => Some(Self::Wgpu),
            _ => panic!("ODESWEEP_GPU must be `cuda` or `wgpu`, not `{name}`"),
        }
    }
}

/// What the factors of a matrix product are rounded to. Sums are float32 either way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Precision {
    /// Nothing: our own kernel multiplies them.
    #[default]
    Float32,
    /// Ten bits of mantissa, where burn's `matmul` finds tensor cores.
    Tf32,
}

/// Counts of what a [`Gpu`] has been asked for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    /// Kernels launched.
    pub launches: usize,
    /// Times that the host waited for values.
    pub reads: usize,
    /// The values that it waited for.
    pub values_read: usize,
}

/// The first device that an [`Api`] shows. Its methods panic on an error of the device, which may
/// have spoilt the whole process's context.
#[derive(Clone)]
pub struct Gpu {
    /// It is dropped before the queue, which then gives all free memory back to the card.
    pool: Rc<Pool>,
    pub(crate) queue: Rc<dyn Queue>,
    pub(crate) precision: Precision,
    pub(crate) traffic: Rc<Cell<Traffic>>,
}

/// Keeps CUDA's compiled kernels in a folder. They are filed by name and arguments, not by source,
/// so each build needs a folder of its own. Call it once at most, before any [`Gpu::open`].
pub fn cache_kernels_in(folder: PathBuf) {
    let mut config = CubeClRuntimeConfig::default().override_from_env();
    config.compilation.cache = Some(CacheConfig::File(folder));
    CubeClRuntimeConfig::set(config);
}

impl Gpu {
    /// Checks for all that the device needs, and connects to it.
    pub fn open(api: Api, precision: Precision) -> Result<Self, GpuError> {
        api.cards()?;
        failure::watch();
        let queue = queue::open(api).ok_or(GpuError::NotBuilt)?;
        Ok(Self { queue, precision, traffic: Rc::default(), pool: Rc::default() })
    }

    /// Room for `len` values, holding whatever was there before.
    pub fn empty(&self, len: usize) -> Buffer {
        assert!(u32::try_from(len).is_ok(), "{len} values are more than a kernel can index");
        self.pool.empty(len, || self.queue.empty(len * size_of::<f32>()))
    }

    /// A copy on the device.
    pub fn upload(&self, values: &[f32]) -> Buffer {
        self.pool.adopt(values.len(), self.queue.upload(bytemuck::cast_slice(values)))
    }

    /// A copy on the host, once every earlier launch has ended.
    pub fn download(&self, buffer: &Buffer) -> Vec<f32> {
        self.traffic.update(|traffic| Traffic {
            reads: traffic.reads + 1,
            values_read: traffic.values_read + buffer.len,
            ..traffic
        });
        let mut values = self.queue.download(buffer.handle.clone());
        values.truncate(buffer.len);
        values
    }

    /// The traffic since this was last called.
    pub fn take_traffic(&self) -> Traffic {
        self.traffic.take()
    }

    /// The most memory that its buffers have taken at once since this was last called.
    pub fn take_peak_bytes(&self) -> usize {
        self.pool.take_peak()
    }
}
