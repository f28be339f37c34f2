//! Generates the protocol's code with protox, so that building needs no `protoc`.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=odesweep");
    let files = ["blob", "slot", "sweep", "worker"].map(|name| format!("odesweep/v1/{name}.proto"));
    let mut compiler = protox::Compiler::new(["."])?;
    compiler.include_imports(true).include_source_info(true).open_files(files)?;
    let descriptors = Path::new(&env::var("OUT_DIR")?).join("descriptors.bin");
    fs::write(descriptors, compiler.encode_file_descriptor_set())?;
    tonic_prost_build::configure()
        .build_transport(false)
        .bytes(".odesweep.v1.UploadRequest.chunk")
        .bytes(".odesweep.v1.DownloadResponse.chunk")
        .bytes(".odesweep.v1.Trained.checkpoint")
        .bytes(".odesweep.v1.SlotEvent.checkpoint")
        .bytes(".odesweep.v1.Parcel.checkpoint")
        .compile_fds(compiler.file_descriptor_set())?;
    Ok(())
}
