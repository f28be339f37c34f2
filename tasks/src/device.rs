//! The choice between the CPU and a GPU.

use std::fmt;

use odesweep_nets::{CudaError, DType, Engine, probe_cuda};
use odesweep_sweeps::{DeviceKind, Dtype, Settings};

/// What the user asked for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DeviceChoice {
    /// A GPU if there is one.
    #[default]
    Auto,
    /// The CPU.
    Cpu,
    /// An NVIDIA GPU.
    Cuda,
}

/// CUDA was asked for, or a GPU is there, and it cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("CUDA cannot be used: {0}. Pass `--device cpu` to train on the CPU")]
pub struct DeviceError(pub CudaError);

/// Where a slot trains.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Device {
    /// The SIMD kernels. If CUDA would have been taken, this holds why it was not.
    Cpu(Option<CudaError>),
    /// burn tensors on the first visible GPU.
    Cuda,
    /// burn tensors on the CPU, which runs the code of [`Device::Cuda`] slowly and with no GPU.
    Flex,
}

impl Device {
    /// Probes for what was asked. A GPU that is there but unusable is an error even under `Auto`,
    /// so that nobody trains on a CPU by accident.
    pub fn select(choice: DeviceChoice) -> Result<Self, DeviceError> {
        match (choice != DeviceChoice::Cpu).then(probe_cuda) {
            None => Ok(Self::Cpu(None)),
            Some(Ok(())) => Ok(Self::Cuda),
            Some(Err(error)) if choice == DeviceChoice::Auto && error.is_absence() => {
                Ok(Self::Cpu(Some(error)))
            }
            Some(Err(error)) => Err(DeviceError(error)),
        }
    }

    /// Whether it is a GPU.
    pub fn is_cuda(&self) -> bool {
        *self == Self::Cuda
    }

    /// burn-cuda has no float64, so such a training runs on the slot's core.
    pub(crate) fn engine(&self, settings: &Settings) -> Result<Engine, CudaError> {
        let dtype = if settings.dtype == Dtype::Float32 { DType::Float32 } else { DType::Float64 };
        match self {
            Self::Cuda if dtype == DType::Float32 && settings.device != Some(DeviceKind::Cpu) => {
                Engine::cuda()
            }
            Self::Cuda | Self::Cpu(_) => Ok(Engine::cpu(dtype)),
            Self::Flex => Ok(Engine::flex(dtype)),
        }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cpu(None) => write!(f, "the CPU"),
            Self::Cpu(Some(reason)) => write!(f, "the CPU, since {reason}"),
            Self::Cuda => write!(f, "CUDA"),
            Self::Flex => write!(f, "burn tensors on the CPU"),
        }
    }
}
