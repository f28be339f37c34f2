//! The CUDA C++ of the kernels that a run on wgpu launches, so that NVRTC can check it with no GPU.

use std::path::PathBuf;
use std::sync::LazyLock;

use cubecl::Compiler;
use cubecl::cuda::CudaRuntime;
use cubecl::prelude::*;

use crate::launch::Kernel;

static FOLDER: LazyLock<Option<PathBuf>> =
    LazyLock::new(|| std::env::var_os("ODESWEEP_CUDA_SOURCES").map(PathBuf::from));

type CudaCompiler = <CudaRuntime as Runtime>::Compiler;

/// Writes it to the folder that `ODESWEEP_CUDA_SOURCES` names, if that is set.
pub(crate) fn keep(kernel: &Kernel) {
    let Some(folder) = &*FOLDER else { return };
    let path = folder.join(format!("{:x}.cu", kernel.id().stable_hash()));
    if path.exists() {
        return;
    }
    let mut options = <CudaCompiler as Compiler>::CompilationOptions::default();
    // As CubeCL sets it on every card since Volta.
    options.supports_features.grid_constants = true;
    let (definition, index) = (kernel.define(), kernel.address_type());
    let source =
        CudaCompiler::default().compile(definition, &options, ExecutionMode::Checked, index);
    let source = source.expect("a kernel that wgpu takes translates to CUDA").to_string();
    std::fs::write(path, source).expect("ODESWEEP_CUDA_SOURCES is a folder that can be written");
}
