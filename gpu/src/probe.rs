//! Whether a GPU can be used. burn panics on a missing library, so each need is probed first.

use crate::Api;

/// What a GPU lacks on this machine.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum GpuError {
    /// The `cuda` or `wgpu` feature was off.
    #[error("this program was built without it")]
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
    /// wgpu sees no device.
    #[error("no Vulkan device was found (Debian's mesa-vulkan-drivers has one in software)")]
    NoAdapter,
}

impl GpuError {
    /// Whether the machine has no GPU to use, as opposed to one that cannot be used.
    pub fn is_absence(&self) -> bool {
        matches!(self, Self::NotBuilt | Self::NoDriver | Self::NoDevice | Self::NoAdapter)
    }
}

/// A GPU that this process can see.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Card {
    /// Its maker's name for it.
    pub name: String,
    /// Its memory, if the API tells.
    pub bytes: Option<usize>,
    /// What compiles its kernels, with any version.
    pub compiler: String,
    /// Whether several processes may use it at once.
    pub is_shared: bool,
}

impl Api {
    /// The cards, of which there is at least one. For CUDA this checks the driver, NVRTC and the
    /// toolkit's headers, and takes no memory on any card.
    pub fn cards(self) -> Result<Vec<Card>, GpuError> {
        match self {
            #[cfg(feature = "cuda")]
            Self::Cuda => cuda_cards(),
            #[cfg(feature = "wgpu")]
            Self::Wgpu => vulkan_card().map(|card| vec![card]),
            #[cfg(not(all(feature = "cuda", feature = "wgpu")))]
            _ => Err(GpuError::NotBuilt),
        }
    }
}

/// The one that CubeCL takes.
#[cfg(feature = "wgpu")]
fn vulkan_card() -> Result<Card, GpuError> {
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    descriptor.backends = wgpu::Backends::VULKAN;
    let power_preference = wgpu::PowerPreference::HighPerformance;
    let options = wgpu::RequestAdapterOptions { power_preference, ..Default::default() };
    let adapter =
        cubecl::future::block_on(wgpu::Instance::new(descriptor).request_adapter(&options));
    let name = adapter.map_err(|_| GpuError::NoAdapter)?.get_info().name;
    Ok(Card { name, bytes: None, compiler: "naga".to_owned(), is_shared: true })
}

#[cfg(feature = "cuda")]
#[expect(unsafe_code)]
fn cuda_cards() -> Result<Vec<Card>, GpuError> {
    use cudarc::driver::result::device;
    use cudarc::driver::sys::{CUdevice_attribute, CUresult};
    use cudarc::driver::{CudaContext, DriverError};

    let failure = |DriverError(code)| match code {
        CUresult::CUDA_ERROR_NO_DEVICE => GpuError::NoDevice,
        CUresult::CUDA_ERROR_STUB_LIBRARY => GpuError::NoDriver,
        _ => GpuError::Driver(format!("{code:?}")),
    };
    // SAFETY: these load NVIDIA's libraries and so run their initialisers, as any use of CUDA does.
    let (has_driver, has_compiler) = unsafe {
        (cudarc::driver::sys::is_culib_present(), cudarc::nvrtc::sys::is_culib_present())
    };
    if !has_driver {
        return Err(GpuError::NoDriver);
    }
    let count = CudaContext::device_count().map_err(failure)?;
    if count == 0 {
        return Err(GpuError::NoDevice);
    }
    if !has_compiler {
        return Err(GpuError::NoCompiler);
    }
    let toolkit = cubecl::cuda::install::cuda_path();
    if !toolkit.is_some_and(|toolkit| toolkit.join("include/cuda_runtime.h").exists()) {
        return Err(GpuError::NoHeaders);
    }
    let (mut major, mut minor) = (0, 0);
    // SAFETY: the library loads, and this writes two integers.
    unsafe { cudarc::nvrtc::sys::nvrtcVersion(&mut major, &mut minor) };
    let card = |ordinal| {
        let (card, mode) =
            (device::get(ordinal)?, CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_MODE);
        // SAFETY: the driver has just given this device.
        let (bytes, mode) =
            unsafe { (device::total_mem(card)?, device::get_attribute(card, mode)?) };
        let (name, compiler) = (device::get_name(card)?, format!("NVRTC {major}.{minor}"));
        Ok(Card { name, bytes: Some(bytes), compiler, is_shared: mode == 0 })
    };
    (0..count).map(card).collect::<Result<_, _>>().map_err(failure)
}
