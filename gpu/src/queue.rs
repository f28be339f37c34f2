//! burn's runtimes behind one trait.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::rc::Rc;

use burn_backend::DType;
use burn_cubecl::CubeRuntime;
use burn_cubecl::kernel::matmul::{MatmulStrategy, matmul};
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;
use cubecl::server::Handle;

use crate::launch::{Kernel, Launch};
use crate::{Api, Buffer, failure};

/// A buffer as a matrix.
#[derive(Clone, Copy)]
pub(crate) struct Matrix<'a> {
    pub(crate) buffer: &'a Buffer,
    /// As it is stored, row by row.
    pub(crate) dims: [usize; 2],
    pub(crate) is_transposed: bool,
}

pub(crate) trait Queue {
    fn empty(&self, bytes: usize) -> Handle;
    fn upload(&self, bytes: &[u8]) -> Handle;
    fn download(&self, handle: Handle) -> Vec<f32>;
    fn launch(&self, kernel: Kernel, launch: Launch<'_>, cubes: usize);
    /// Sets the last matrix to burn's product of the other two.
    fn matmul(&self, matrices: [Matrix<'_>; 3]);
}

/// `None` if the API's feature is off.
pub(crate) fn open(api: Api) -> Option<Rc<dyn Queue>> {
    match api {
        #[cfg(feature = "cuda")]
        Api::Cuda => Some(Burn::<cubecl::cuda::CudaRuntime>::open(burn_cuda::CudaDevice::new(0))),
        #[cfg(feature = "wgpu")]
        Api::Wgpu => Some(Burn::<burn_wgpu::WgpuRuntime>::open(Default::default())),
        #[cfg(not(all(feature = "cuda", feature = "wgpu")))]
        _ => None,
    }
}

struct Burn<R: CubeRuntime> {
    client: ComputeClient<R>,
    device: R::Device,
}

impl<R: CubeRuntime> Burn<R> {
    fn open(device: R::Device) -> Rc<dyn Queue> {
        Rc::new(Self { client: R::client(&device), device })
    }

    fn tensor(&self, Matrix { buffer, dims, is_transposed }: Matrix<'_>) -> CubeTensor<R> {
        let (client, device, handle) =
            (self.client.clone(), self.device.clone(), buffer.handle.clone());
        let tensor = CubeTensor::new_contiguous(client, device, dims.into(), handle, DType::F32);
        if is_transposed { burn_cubecl::ops::permute(tensor, &[1, 0]) } else { tensor }
    }
}

/// CubeCL keeps its pages until it is told, and the card's next training may be another process's.
impl<R: CubeRuntime> Drop for Burn<R> {
    fn drop(&mut self) {
        self.client.memory_cleanup();
        if !std::thread::panicking() {
            // No result depends on this, so its failure is not one.
            catch_unwind(AssertUnwindSafe(|| cubecl::future::block_on(self.client.sync()))).ok();
        }
    }
}

/// Vulkan promises no more along one axis of a launch.
const MOST_CUBES: usize = 65_535;

impl<R: CubeRuntime> Queue for Burn<R> {
    fn empty(&self, bytes: usize) -> Handle {
        self.client.empty(bytes)
    }

    fn upload(&self, bytes: &[u8]) -> Handle {
        self.client.create_from_slice(bytes)
    }

    fn download(&self, handle: Handle) -> Vec<f32> {
        let read = catch_unwind(AssertUnwindSafe(|| self.client.read_one(handle)));
        // An earlier failure is the cause of whatever the read did.
        failure::check();
        match read.unwrap_or_else(|panic| resume_unwind(panic)) {
            Ok(bytes) => bytemuck::pod_collect_to_vec(&bytes),
            Err(error) => panic!("the GPU failed: {error}"),
        }
    }

    #[expect(unsafe_code)]
    fn launch(&self, kernel: Kernel, launch: Launch<'_>, cubes: usize) {
        let mut launcher = KernelLauncher::<R>::new(Kernel::settings());
        for (buffer, _) in launch.buffers {
            // SAFETY: a buffer's handle holds its length, and the kernel checks each index against that.
            let array = unsafe { ArrayArg::from_raw_parts(buffer.handle.clone(), buffer.len) };
            <Array<f32> as LaunchArg>::register(array, &mut launcher);
        }
        launch.numbers.into_iter().for_each(|number| launcher.register_scalar(number));
        launch.sizes.into_iter().for_each(|size| launcher.register_scalar(size));
        let rows = cubes.div_ceil(MOST_CUBES);
        let count = CubeCount::new_2d(cubes.div_ceil(rows) as u32, rows as u32);
        launcher.launch(count, kernel, &self.client);
    }

    fn matmul(&self, matrices: [Matrix<'_>; 3]) {
        let [left, right, out] = matrices.map(|matrix| self.tensor(matrix));
        if let Err(error) = matmul(left, right, Some(out), MatmulStrategy::Cube, DType::F32) {
            panic!("the GPU failed: {error}");
        }
    }
}
