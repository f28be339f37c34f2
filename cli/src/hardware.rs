//! The options that divide this machine into a worker's slots.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use clap::ValueEnum;
use odesweep_proto::{host_name, v1};
use odesweep_tasks::{Api, Card, Device, DeviceChoice, NUMERICS_VERSION};
use odesweep_worker::{self as worker, Timing};

use crate::host::{cores, gpus, memory_mib, own_program, processor};
use crate::terminal::counted;
use crate::units::parse_seconds;

/// Small trainings leave a card idle between their launches, so that a few can share it.
const SLOTS_A_GPU: usize = 4;
/// One for the training, and one for CubeCL's device thread.
const CORES_A_GPU_SLOT: usize = 2;

#[derive(clap::Args)]
pub(crate) struct Hardware {
    /// How many trainings run at once: on the CPU, or on each GPU [default: one a core, or up to 4 a GPU]
    #[arg(long, value_name = "N")]
    slots: Option<NonZeroUsize>,

    /// How many more run on the CPU, beside GPUs [default: one for each spare core, and at least 1]
    #[arg(long, value_name = "N")]
    cpu_slots: Option<usize>,

    /// Threads in each training on the CPU [default: 1; `run` shares out the cores of slots that it does not need]
    #[arg(long, value_name = "N")]
    pub(crate) threads: Option<NonZeroUsize>,

    /// What to train on
    #[arg(long, value_enum, default_value_t)]
    device: DeviceOption,

    /// How often a training is saved [default: 120]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    checkpoint_every: Option<Duration>,

    /// How long one batch, or a training's evaluations, may take before the slot counts as hung [default: 3600]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    stall: Option<Duration>,
}

impl Hardware {
    pub(crate) fn device(&self) -> anyhow::Result<Device> {
        self.device.select()
    }

    /// Sets up a worker whose slots are this program.
    pub(crate) fn worker(
        &self,
        device: &Device,
        access_file: PathBuf,
        cache: &Path,
        kernels: &Path,
    ) -> anyhow::Result<worker::Config> {
        let devices = match device {
            Device::Cpu(_) => vec![self.cpu(v1::Device::Cpu, self.slots, cores().get())],
            Device::Gpu(api, cards) => self.gpus_and_spare_cores(*api, cards, kernels)?,
        };
        let (numerics, usual) = (NUMERICS_VERSION.to_string(), Timing::default());
        let mut config = worker::Config {
            access_file,
            cache: cache.join("blobs"),
            spool: cache.join("spool"),
            devices,
            memory_mib: memory_mib().unwrap_or(0),
            slot_program: own_program()?,
            slot_arguments: ["slot", "--numerics", &numerics].map(Into::into).into(),
            numerics_version: NUMERICS_VERSION,
            allows_commands: false,
            timing: Timing {
                checkpoint: self.checkpoint_every.unwrap_or(usual.checkpoint),
                stall: self.stall.unwrap_or(usual.stall),
                ..usual
            },
        };
        if let Some(threads) = self.threads {
            give_threads(&mut config, threads.get());
        }
        Ok(config)
    }

    fn cpu(&self, kind: v1::Device, slots: Option<NonZeroUsize>, cores: usize) -> worker::Device {
        let fitting = NonZeroUsize::new(cores / self.threads.map_or(1, NonZeroUsize::get));
        worker::Device {
            kind,
            hardware: processor(),
            gpu: None,
            slots: slots.or(fitting).unwrap_or(NonZeroUsize::MIN),
            slot_arguments: vec!["--device=cpu".into()],
        }
    }

    /// By default there is always a slot on the CPU too, for float64.
    fn gpus_and_spare_cores(
        &self,
        api: Api,
        cards: &[Card],
        kernels: &Path,
    ) -> anyhow::Result<Vec<worker::Device>> {
        let usual = (cores().get() / CORES_A_GPU_SLOT / cards.len()).min(SLOTS_A_GPU);
        let built = own_program()?.metadata()?.modified()?.duration_since(UNIX_EPOCH)?.as_secs();
        let on_card = |(card, gpu): (&Card, String)| {
            // The cache tells apart no cards, compilers or builds, and hosts cannot share a file over NFS.
            let folder = format!("{}/{} {} {built}", host_name(), card.name, card.compiler);
            let device = if api == Api::Cuda { "--device=cuda" } else { "--device=wgpu" };
            let usual = NonZeroUsize::new(usual).filter(|_| card.is_shared);
            worker::Device {
                kind: v1::Device::Cuda,
                hardware: card.name.clone(),
                gpu: Some(gpu),
                slots: self.slots.or(usual).unwrap_or(NonZeroUsize::MIN),
                slot_arguments: vec![
                    device.into(),
                    "--kernels".into(),
                    kernels.join(folder).into(),
                ],
            }
        };
        let mut devices: Vec<_> = cards.iter().zip(gpus(cards.len())).map(on_card).collect();
        let busy: usize = devices.iter().map(|device| CORES_A_GPU_SLOT * device.slots.get()).sum();
        if self.cpu_slots != Some(0) {
            let slots = self.cpu_slots.and_then(NonZeroUsize::new);
            devices.push(self.cpu(v1::Device::SpareCpu, slots, cores().get().saturating_sub(busy)));
        }
        Ok(devices)
    }
}

/// How many slots a worker has, and on what.
pub(crate) fn describe(worker: &worker::Config, device: &Device) -> String {
    let spare = worker.slots_of(v1::Device::SpareCpu);
    let main = format!("{} on {device}", counted((worker.slots() - spare) as u64, "slot"));
    if spare == 0 { main } else { format!("{main}, and {spare} on the CPU") }
}

pub(crate) fn give_threads(worker: &mut worker::Config, threads: usize) {
    worker.slot_arguments.push(format!("--threads={threads}").into());
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub(crate) enum DeviceOption {
    /// CUDA if there is a GPU, and otherwise the CPU
    #[default]
    Auto,
    /// The CPU's cores
    Cpu,
    /// NVIDIA GPUs
    Cuda,
    /// A Vulkan device, which runs the GPU's kernels where there is no CUDA
    Wgpu,
}

impl DeviceOption {
    pub(crate) fn select(self) -> anyhow::Result<Device> {
        let choice = match self {
            Self::Auto => DeviceChoice::Auto,
            Self::Cpu => DeviceChoice::Cpu,
            Self::Cuda => DeviceChoice::Gpu(Api::Cuda),
            Self::Wgpu => DeviceChoice::Gpu(Api::Wgpu),
        };
        Ok(Device::select(choice)?)
    }
}
