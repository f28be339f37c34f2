//! The choice between the CPU and a GPU.

use std::fmt;

use odesweep_nets::{Api, Card, DType, Engine, GpuError, Precision};
use odesweep_sweeps::{Dtype, Settings};

/// What the user asked for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DeviceChoice {
    /// CUDA if there is a GPU.
    #[default]
    Auto,
    /// The CPU.
    Cpu,
    /// A GPU.
    Gpu(Api),
}

/// A GPU was asked for, or is there, and cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{0} cannot be used: {1}. Pass `--device cpu` to train on the CPU")]
pub struct DeviceError(pub Api, pub GpuError);

/// Where a slot trains.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Device {
    /// The SIMD kernels. If CUDA would have been taken, this holds why it was not.
    Cpu(Option<GpuError>),
    /// The first of these cards.
    Gpu(Api, Vec<Card>),
}

impl Device {
    /// Probes for what was asked. A GPU that is there but unusable is an error even under `Auto`,
    /// so that nobody trains on a CPU by accident.
    pub fn select(choice: DeviceChoice) -> Result<Self, DeviceError> {
        let api = match choice {
            DeviceChoice::Cpu => return Ok(Self::Cpu(None)),
            DeviceChoice::Auto => Api::Cuda,
            DeviceChoice::Gpu(api) => api,
        };
        match api.cards() {
            Ok(cards) => Ok(Self::Gpu(api, cards)),
            Err(error) if choice == DeviceChoice::Auto && error.is_absence() => {
                Ok(Self::Cpu(Some(error)))
            }
            Err(error) => Err(DeviceError(api, error)),
        }
    }

    /// Whether it is a GPU.
    pub fn is_gpu(&self) -> bool {
        matches!(self, Self::Gpu(..))
    }

    /// A coordinator gives a slot only what its device can run.
    pub(crate) fn engine(&self, settings: &Settings) -> Result<Engine, GpuError> {
        match (self, settings.dtype) {
            (_, Dtype::Float64) => Ok(Engine::cpu(DType::Float64)),
            (Self::Gpu(api, _), _) if settings.precision.is_some() => {
                Engine::gpu(*api, Precision::Tf32)
            }
            _ => self.float32(),
        }
    }

    pub(crate) fn float32(&self) -> Result<Engine, GpuError> {
        match self {
            Self::Cpu(_) => Ok(Engine::cpu(DType::Float32)),
            Self::Gpu(api, _) => Engine::gpu(*api, Precision::Float32),
        }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cpu(None) => write!(f, "the CPU"),
            Self::Cpu(Some(reason)) => write!(f, "the CPU, since {reason}"),
            Self::Gpu(api, cards) => {
                let names: Vec<_> = cards.iter().map(|card| card.name.as_str()).collect();
                write!(f, "{api}, which shows {}", names.join(", "))
            }
        }
    }
}
