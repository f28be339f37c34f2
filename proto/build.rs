//! Generates the protocol's code with protox, so that building needs no `protoc`.

use std::error::Error;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=odesweep");
    let files = ["blob", "slot", "sweep", "worker"].map(|name| format!("odesweep/v1/{name}.proto"));
    tonic_prost_build::configure()
        .build_transport(false)
        .bytes(".odesweep.v1.UploadRequest.chunk")
        .bytes(".odesweep.v1.DownloadResponse.chunk")
        .bytes(".odesweep.v1.Trained.checkpoint")
        .compile_fds(protox::compile(files, ["."])?)?;
    Ok(())
}
