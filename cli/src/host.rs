//! What this machine, or this job, has for training.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::str::FromStr;
use std::{env, fs, thread};

use anyhow::Context;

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

/// Its maker's name for the CPU.
pub(crate) fn processor() -> String {
    let info = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let name = info.lines().find_map(|line| line.strip_prefix("model name")?.split_once(':'));
    name.map_or(env::consts::ARCH, |(_, name)| name.trim()).to_owned()
}

/// The names that `CUDA_VISIBLE_DEVICES` takes for the `count` GPUs that this process sees.
pub(crate) fn gpus(count: usize) -> Vec<String> {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slots_are_given_only_the_gpus_that_the_worker_was() {
        assert_eq!(name_gpus(2, None), ["0", "1"]);
        assert_eq!(name_gpus(2, Some("3, GPU-8f6a,-1,5")), ["3", "GPU-8f6a"]);
    }
}
