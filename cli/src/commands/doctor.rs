//! `odesweep doctor`.

use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, anyhow, ensure};
use odesweep_proto::v1::DescribeRequest;
use odesweep_proto::{Access, Client, host_name, private};
use odesweep_sweeps::{Registry, Status, Sweep};
use odesweep_tasks::{Api, Card, Device, NUMERICS_VERSION, Next, Trainer};

use crate::exit::refusal;
use crate::hardware::DeviceOption;
use crate::host::{cores, gpus, memory_mib};
use crate::machine::CacheFolder;
use crate::terminal::{counted, output};
use crate::toolkit;

/// In float32, so that it runs on a GPU if there is one.
const SMALL_SWEEP: &str = "{name: doctor, task: point_cloud, train: {epochs: 2, dtype: float32}}";

/// Well above float32's rounding, and well below TF32's.
const MOST_PRODUCT_ERROR: f64 = 1e-5;

#[derive(clap::Args)]
pub(crate) struct Doctor {
    /// Also check the way to the coordinator that wrote this access file
    #[arg(long, value_name = "FILE")]
    access: Option<PathBuf>,

    /// What to train on
    #[arg(long, value_enum, default_value_t)]
    device: DeviceOption,

    #[command(flatten)]
    cache: CacheFolder,
}

impl Doctor {
    pub(crate) fn execute(self) -> anyhow::Result<()> {
        let mut checks = vec![("machine", Ok(machine())), ("cache", cache(&self.cache.path()))];
        match self.device.select() {
            Ok(device) => checks.extend([
                ("device", Ok(devices(&device))),
                ("kernel", survive(|| kernel(&device))),
                ("product", survive(|| product(&device))),
                ("training", survive(|| train(device))),
            ]),
            Err(error) => checks.push(("device", Err(error))),
        }
        checks.extend(self.access.map(|file| ("coordinator", coordinator(&file))));
        output(|output| {
            for (name, finding) in &checks {
                match finding {
                    Ok(detail) => writeln!(output, "ok      {name}: {detail}")?,
                    Err(error) => writeln!(output, "FAILED  {name}: {error:#}")?,
                }
            }
            Ok(())
        })?;
        let failures = checks.iter().filter(|(_, finding)| finding.is_err()).count();
        ensure!(failures == 0, "{} failed", counted(failures as u64, "check"));
        Ok(())
    }
}

fn machine() -> String {
    let (version, cores) = (env!("CARGO_PKG_VERSION"), counted(cores().get() as u64, "core"));
    let memory = memory_mib().map(|mib| format!(", {:.1} GiB", mib as f64 / 1024.0));
    let (host, memory) = (host_name(), memory.unwrap_or_default());
    format!("odesweep {version} (numerics {NUMERICS_VERSION}) on {host}, {cores}{memory}")
}

fn cache(folder: &Path) -> anyhow::Result<String> {
    private::claim_folder(folder)
        .and_then(|_| tempfile::tempfile_in(folder)?.write_all(b"probe"))
        .with_context(|| format!("cannot write in {}; pass `--cache`", folder.display()))?;
    Ok(folder.display().to_string())
}

fn devices(device: &Device) -> String {
    let Device::Gpu(Api::Cuda, cards) = device else { return device.to_string() };
    let card = |(card, gpu): (&Card, String)| {
        format!("GPU {gpu} is {} with {} GiB", card.name, card.bytes.unwrap_or(0) >> 30)
    };
    let compiler = &cards[0].compiler;
    let cards: Vec<_> = cards.iter().zip(gpus(cards.len())).map(card).collect();
    format!("CUDA's driver, {compiler} and headers are there; {}", cards.join(", "))
}

/// An error of a GPU is a panic, which has printed its own message.
fn survive(check: impl FnOnce() -> anyhow::Result<String>) -> anyhow::Result<String> {
    catch_unwind(AssertUnwindSafe(check)).map_err(|_| anyhow!("it panicked"))?
}

fn kernel(device: &Device) -> anyhow::Result<String> {
    let start = Instant::now();
    ensure!(device.launches_a_kernel()?, "it gave wrong values");
    Ok(format!("the first ran in {:.2?}", start.elapsed()))
}

fn product(device: &Device) -> anyhow::Result<String> {
    let error = device.product_error()?;
    let finding = format!("a matrix product is off by {error:.1e}");
    ensure!(error < MOST_PRODUCT_ERROR, "{finding}, which is more than float32 allows");
    Ok(finding)
}

fn train(device: Device) -> anyhow::Result<String> {
    let sweep = Sweep::parse(SMALL_SWEEP, &[], &Registry::builtin())?;
    let training = sweep.trainings().next().context("the sweep is empty")?.training;
    let start = Instant::now();
    let outcome = Trainer::new(device, toolkit().clone())
        .train(&training, None, None, None, &mut |_| Next::Continue)?
        .outcome;
    ensure!(outcome.status == Status::Succeeded, "{}", outcome.reason.unwrap_or_default());
    Ok(format!("two epochs of point_cloud in {:.2?}", start.elapsed()))
}

#[tokio::main(flavor = "current_thread")]
async fn coordinator(access_file: &Path) -> anyhow::Result<String> {
    let access = Access::read(access_file)?;
    let described = Client::new(&access)?.work().describe(DescribeRequest {}).await;
    let described =
        described.map_err(refusal).with_context(|| access.address.clone())?.into_inner();
    let (version, numerics) = (described.version, described.numerics_version);
    ensure!(
        numerics == NUMERICS_VERSION,
        "it has numerics {numerics}; run the same odesweep on both"
    );
    Ok(format!("odesweep {version} at {}", access.address))
}
