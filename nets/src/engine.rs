//! The primitives that everything else is written in, and the choice of who computes them.

use std::ops::Range;
use std::rc::Rc;

use fearless_simd::Level;
use odesweep_gpu::{Api, GpuError, Precision, Traffic};
use odesweep_ode::{ErrorNorm, Samplewise};

use crate::convolution::{Convolution, Filter};
use crate::cpu::{self, Cpu};
use crate::estimate::Estimate;
use crate::gpu::Gpu;
use crate::group_norm::{GroupNorm, Statistics};
use crate::network::Fused;
use crate::{Activation, Number, Shape, Tensor};

/// The precision of an engine's tensors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DType {
    /// IEEE single precision.
    Float32,
    /// IEEE double precision.
    Float64,
}

/// What each engine implements. The methods of [`Tensor`] and [`Engine`] document them and check their shapes.
pub(crate) trait Primitives {
    fn upload(&self, engine: &Engine, shape: Shape, values: &[f64]) -> Tensor;
    fn scatter(&self, engine: &Engine, shape: Shape, entries: &[(usize, f64)]) -> Tensor;
    fn download(&self, x: &Tensor) -> Vec<f64>;
    fn combine(&self, terms: &[(Samplewise, &Tensor)]) -> Tensor;
    fn reduce(&self, x: &Tensor, shape: Shape) -> Tensor;
    fn spread(&self, x: &Tensor, shape: Shape) -> Tensor;
    fn concat(&self, parts: &[&Tensor], shape: Shape) -> Tensor;
    fn narrow(&self, x: &Tensor, channels: Range<usize>) -> Tensor;
    fn regroup(&self, x: &Tensor, shape: Shape) -> Tensor;
    fn read_row(&self, flat: &Tensor, range: Range<usize>) -> Tensor;
    fn add_row(&self, flat: &mut Tensor, start: usize, row: &Tensor);
    fn filter(&self, convolution: &Rc<Convolution>, parameters: &Tensor) -> Box<dyn Filter>;
    fn total(&self, x: &Tensor) -> Number;
    fn take_peak_bytes(&self) -> usize;

    /// The sum of an estimate's squared ratios to the tolerance.
    fn squared_error(&self, estimate: Estimate<'_>, over: ErrorNorm) -> Number;

    /// The largest mean of those over a stretch of a flat tensor.
    fn worst_squared_error(&self, estimate: Estimate<'_>, ranges: &[Range<usize>]) -> Number;

    /// These layers as one kernel, where that is faster.
    fn fuse(
        &self,
        _layers: &mut dyn Iterator<Item = (&Convolution, Activation)>,
        _parameters: &Tensor,
    ) -> Option<Box<dyn Fused>> {
        None
    }

    fn group_norm(
        &self,
        norm: &GroupNorm,
        parameters: &Tensor,
        x: &Tensor,
        then: Activation,
    ) -> (Tensor, Statistics) {
        norm.forward(parameters, x, then)
    }

    fn group_norm_backward(
        &self,
        norm: &GroupNorm,
        parameters: &Tensor,
        x: &Tensor,
        statistics: &Statistics,
        cotangent: &Tensor,
        gradient: &mut Tensor,
    ) -> Tensor {
        norm.backward(parameters, x, statistics, cotangent, gradient)
    }
}

pub(crate) enum Backend {
    Float32(Cpu<f32>),
    Float64(Cpu<f64>),
    Gpu(Gpu),
}

/// Where tensors live and how they are computed. Tensors of different engines do not mix.
///
/// A CPU engine reuses the memory of dropped tensors, and frees it when it is dropped itself.
#[derive(Clone)]
pub struct Engine(pub(crate) Rc<Backend>);

impl Engine {
    /// The SIMD kernels, in the widest instruction set that this CPU has.
    pub fn cpu(dtype: DType) -> Self {
        Self::cpu_at(Level::new(), dtype)
    }

    /// The SIMD kernels in each instruction set that this CPU has, widest first.
    pub fn every_cpu(dtype: DType) -> Vec<Self> {
        cpu::levels().into_iter().map(|level| Self::cpu_at(level, dtype)).collect()
    }

    /// The CubeCL kernels, in float32, on the first device that `api` shows.
    pub fn gpu(api: Api, precision: Precision) -> Result<Self, GpuError> {
        Ok(Self(Rc::new(Backend::Gpu(Gpu(odesweep_gpu::Gpu::open(api, precision)?)))))
    }

    fn cpu_at(level: Level, dtype: DType) -> Self {
        Self(Rc::new(match dtype {
            DType::Float32 => Backend::Float32(Cpu::new(level)),
            DType::Float64 => Backend::Float64(Cpu::new(level)),
        }))
    }

    /// The precision of its tensors.
    pub fn dtype(&self) -> DType {
        match &*self.0 {
            Backend::Float32(_) | Backend::Gpu(_) => DType::Float32,
            Backend::Float64(_) => DType::Float64,
        }
    }

    /// Whether reading a value makes the host wait for a device.
    pub fn is_gpu(&self) -> bool {
        matches!(*self.0, Backend::Gpu(_))
    }

    /// The most memory that its tensors have taken at once since this was last called.
    pub fn take_peak_bytes(&self) -> usize {
        self.primitives().take_peak_bytes()
    }

    /// What a GPU has been asked for since this was last called. A CPU has no traffic.
    pub fn take_traffic(&self) -> Traffic {
        match &*self.0 {
            Backend::Gpu(gpu) => gpu.0.take_traffic(),
            _ => Traffic::default(),
        }
    }

    /// A tensor from its values in row-major order.
    pub fn tensor(&self, shape: Shape, values: &[f64]) -> Tensor {
        assert_eq!(values.len(), shape.size(), "values for a tensor of {shape:?}");
        self.primitives().upload(self, shape, values)
    }

    /// A tensor that is zero but for these row-major positions and values.
    pub fn sparse(&self, shape: Shape, entries: &[(usize, f64)]) -> Tensor {
        assert!(
            entries.iter().all(|&(index, _)| index < shape.size()),
            "an entry outside {shape:?}"
        );
        self.primitives().scatter(self, shape, entries)
    }

    /// A tensor of zeros.
    pub fn zeros(&self, shape: Shape) -> Tensor {
        self.sparse(shape, &[])
    }

    /// A tensor with one value throughout.
    pub fn full(&self, shape: Shape, value: f64) -> Tensor {
        self.tensor(Shape::flat(1), &[value]).spread(shape)
    }

    // Not inlined, so that the kernels are compiled in this crate alone.
    #[inline(never)]
    pub(crate) fn primitives(&self) -> &dyn Primitives {
        match &*self.0 {
            Backend::Float32(cpu) => cpu,
            Backend::Float64(cpu) => cpu,
            Backend::Gpu(gpu) => gpu,
        }
    }
}
