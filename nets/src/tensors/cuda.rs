//! Whether CUDA can be used. burn panics on a missing library, so each need is probed first.

use burn::DispatchDevice;

/// What CUDA lacks on this machine.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CudaError {
    /// The `cuda` feature was off.
    #[error("this program was built without the `cuda` feature")]
    NotBuilt,
    /// `libcuda` does not load.
    #[error("no NVIDIA driver was found (libcuda does not load)")]
    NoDriver,
    /// The driver loads, and shows no device.
    #[error("the NVIDIA driver shows no GPU (see CUDA_VISIBLE_DEVICES)")]
    NoDevice,
    /// The driver loads, and does not start.
    #[error("the NVIDIA driver does not start: {0}")]
    Driver(String),
    /// `libnvrtc`, which compiles the kernels, does not load.
    #[error(
        "NVRTC was not found: install the CUDA toolkit and put its libraries on LD_LIBRARY_PATH"
    )]
    NoCompiler,
    /// The kernels include the toolkit's headers.
    #[error(
        "the CUDA toolkit's headers were not found: set CUDA_PATH to the folder that holds include/cuda_runtime.h"
    )]
    NoHeaders,
}

impl CudaError {
    /// Whether the machine has no GPU to use, as opposed to one that cannot be used.
    pub fn is_absence(&self) -> bool {
        matches!(self, Self::NotBuilt | Self::NoDriver | Self::NoDevice)
    }
}

/// Checks for the driver, a device, NVRTC and the toolkit's headers.
pub fn probe_cuda() -> Result<(), CudaError> {
    device().map(|_| ())
}

#[cfg(not(feature = "cuda"))]
pub(super) fn device() -> Result<DispatchDevice, CudaError> {
    Err(CudaError::NotBuilt)
}

#[cfg(feature = "cuda")]
#[expect(unsafe_code)]
pub(super) fn device() -> Result<DispatchDevice, CudaError> {
    use std::path::PathBuf;

    use cudarc::driver::sys::CUresult;
    use cudarc::driver::{CudaContext, DriverError};

    // SAFETY: these load NVIDIA's libraries and so run their initialisers, as any use of CUDA does.
    let (has_driver, has_compiler) = unsafe {
        (cudarc::driver::sys::is_culib_present(), cudarc::nvrtc::sys::is_culib_present())
    };
    if !has_driver {
        return Err(CudaError::NoDriver);
    }
    match CudaContext::device_count() {
        Ok(0) | Err(DriverError(CUresult::CUDA_ERROR_NO_DEVICE)) => {
            return Err(CudaError::NoDevice);
        }
        Err(DriverError(CUresult::CUDA_ERROR_STUB_LIBRARY)) => return Err(CudaError::NoDriver),
        Err(DriverError(code)) => return Err(CudaError::Driver(format!("{code:?}"))),
        Ok(_) if !has_compiler => return Err(CudaError::NoCompiler),
        Ok(_) => {}
    }
    // The places where CubeCL looks, in its order.
    let installed = || {
        ["/usr/local/cuda", "/opt/cuda", "/usr"]
            .into_iter()
            .map(PathBuf::from)
            .find(|path| path.exists())
    };
    let toolkit = std::env::var_os("CUDA_PATH").map(PathBuf::from).or_else(installed);
    match toolkit.is_some_and(|toolkit| toolkit.join("include/cuda_runtime.h").exists()) {
        true => Ok(DispatchDevice::Cuda(Default::default())),
        false => Err(CudaError::NoHeaders),
    }
}
