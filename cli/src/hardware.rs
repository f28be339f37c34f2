//! What this machine, or this job, has for training.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;
use std::{env, fs, thread};

use anyhow::Context;
use clap::ValueEnum;
use odesweep_tasks::{Device, DeviceChoice, NUMERICS_VERSION};
use odesweep_worker::{self as worker, Timing};

use crate::units::parse_seconds;

#[derive(clap::Args)]
pub(crate) struct Hardware {
    /// How many trainings run at once: on the CPU, or on each GPU [default: one a core, or one a GPU]
    #[arg(long, value_name = "N")]
    slots: Option<NonZeroUsize>,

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
    /// Probes the device, and sets up a worker whose slots are this program.
    pub(crate) fn worker(
        &self,
        access_file: PathBuf,
        cache: &Path,
    ) -> anyhow::Result<(worker::Config, Device)> {
        let device = self.device.select()?;
        let (name, devices) = if device.is_cuda() {
            let slots = self.slots.unwrap_or(NonZeroUsize::MIN);
            (
                "cuda",
                gpus().into_iter().map(|gpu| worker::Device { gpu: Some(gpu), slots }).collect(),
            )
        } else {
            let fitting =
                NonZeroUsize::new(cores().get() / self.threads.map_or(1, NonZeroUsize::get));
            (
                "cpu",
                vec![worker::Device {
                    gpu: None,
                    slots: self.slots.or(fitting).unwrap_or(NonZeroUsize::MIN),
                }],
            )
        };
        let (numerics, usual) = (NUMERICS_VERSION.to_string(), Timing::default());
        let mut config = worker::Config {
            access_file,
            cache: cache.join("blobs"),
            spool: cache.join("spool"),
            devices,
            memory_mib: memory_mib().unwrap_or(0),
            slot_program: own_program()?,
            slot_arguments: ["slot", "--device", name, "--numerics", &numerics]
                .map(Into::into)
                .into(),
            numerics_version: NUMERICS_VERSION,
            timing: Timing {
                checkpoint: self.checkpoint_every.unwrap_or(usual.checkpoint),
                stall: self.stall.unwrap_or(usual.stall),
                ..usual
            },
        };
        if let Some(threads) = self.threads {
            give_threads(&mut config, threads.get());
        }
        Ok((config, device))
    }
}

pub(crate) fn give_threads(worker: &mut worker::Config, threads: usize) {
    worker.slot_arguments.push(format!("--threads={threads}").into());
}

pub(crate) fn own_program() -> anyhow::Result<PathBuf> {
    env::current_exe().context("cannot find this program's own file")
}

/// Those that affinity and cgroups allow, and no more than Slurm granted: it may enforce neither.
pub(crate) fn cores() -> NonZeroUsize {
    let available = thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
    variable("SLURM_CPUS_ON_NODE").map_or(available, |granted| available.min(granted))
}

/// The least of the machine's, a container's and a Slurm job's.
pub(crate) fn memory_mib() -> Option<u64> {
    let read = |path| fs::read_to_string(path).unwrap_or_default();
    let kib = |line: &str| line.strip_prefix("MemTotal:")?.split_whitespace().next()?.parse().ok();
    let machine = read("/proc/meminfo").lines().find_map(kib).map(|kib: u64| kib >> 10);
    let container =
        read("/sys/fs/cgroup/memory.max").trim().parse().ok().map(|bytes: u64| bytes >> 20);
    let by_core = variable("SLURM_MEM_PER_CPU").map(|mib: u64| mib * cores().get() as u64);
    let limits = [machine, container, variable("SLURM_MEM_PER_NODE"), by_core];
    limits.into_iter().flatten().filter(|&mib| mib > 0).min()
}

/// The GPUs that this process may use, by the names that `CUDA_VISIBLE_DEVICES` takes. Only for a
/// machine on which CUDA has been found to work.
pub(crate) fn gpus() -> Vec<String> {
    #[cfg(feature = "cuda")]
    let count = cudarc::driver::CudaContext::device_count().map_or(1, |count| count as usize);
    #[cfg(not(feature = "cuda"))]
    let count = 0;
    name_gpus(count, variable::<String>("CUDA_VISIBLE_DEVICES").as_deref())
}

/// CUDA ignores the list from its first invalid entry on, and numbers what is left from 0.
fn name_gpus(count: usize, visible: Option<&str>) -> Vec<String> {
    match visible {
        Some(list) => list.split(',').take(count).map(|name| name.trim().to_owned()).collect(),
        None => (0..count).map(|index| index.to_string()).collect(),
    }
}

fn variable<T: FromStr>(name: &str) -> Option<T> {
    env::var(name).ok()?.parse().ok()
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
}

impl DeviceOption {
    pub(crate) fn select(self) -> anyhow::Result<Device> {
        let choice = match self {
            Self::Auto => DeviceChoice::Auto,
            Self::Cpu => DeviceChoice::Cpu,
            Self::Cuda => DeviceChoice::Cuda,
        };
        Ok(Device::select(choice)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slots_are_given_only_the_gpus_that_the_worker_was() {
        assert_eq!(name_gpus(2, None), ["0", "1"]);
        assert_eq!(name_gpus(2, Some("3, GPU-8f6a,-1,5")), ["3", "GPU-8f6a"]);
    }
}
