//! Fitting a worker's slots to the one sweep that `run` gives it.

use std::num::NonZeroUsize;

use odesweep_proto::v1::Device as Kind;
use odesweep_sweeps::{DeviceKind, Sweep};
use odesweep_worker::Config;

use crate::exit::bad_input;

/// Which kinds of device a sweep's trainings need.
#[derive(Clone, Copy, Default)]
pub(crate) struct Demand {
    pub(crate) needs_gpu: bool,
    pub(crate) can_use_gpu: bool,
    needs_cpu: bool,
    can_use_spare_cores: bool,
    memory_mib: u64,
}

impl Demand {
    pub(crate) fn of(sweep: &Sweep) -> Self {
        let resources = sweep.resources();
        let mut demand = Self { memory_mib: resources.memory_mib, ..Self::default() };
        for planned in sweep.trainings().take(sweep.plan().cells as usize) {
            let device = planned.needs.device.or(resources.gpu.then_some(DeviceKind::Cuda));
            demand.needs_gpu |= device == Some(DeviceKind::Cuda);
            demand.needs_cpu |= device == Some(DeviceKind::Cpu);
            demand.can_use_gpu |= device != Some(DeviceKind::Cpu);
            demand.can_use_spare_cores |= device.is_none() && !planned.needs.is_large;
        }
        demand
    }

    /// Leaves only slots that the sweep can use, each with the memory that it asks for.
    pub(crate) fn fit(self, worker: &mut Config) -> anyhow::Result<()> {
        if !self.needs_cpu && (!self.can_use_spare_cores || self.memory_mib > 0) {
            limit(worker, Kind::SpareCpu, 0);
        }
        if self.needs_cpu && worker.devices.iter().all(|device| device.kind == Kind::Cuda) {
            return Err(bad_input("some trainings need a CPU, and `--cpu-slots` is 0"));
        }
        let kinds: Vec<_> = worker.devices.iter().map(|device| device.kind).collect();
        for kind in kinds {
            match worker.memory_mib_for(kind).checked_div(self.memory_mib) {
                Some(0) => {
                    return Err(bad_input(
                        "the sweep's `resources.memory` is more than this machine has",
                    ));
                }
                Some(fitting) => limit(worker, kind, fitting as usize),
                None => {}
            }
        }
        Ok(())
    }

    /// Starts no slot that this many trainings would leave idle.
    pub(crate) fn limit_to(self, worker: &mut Config, trainings: usize) {
        limit(worker, Kind::Cpu, trainings);
        limit(worker, Kind::Cuda, trainings);
        let on_gpus = if self.needs_cpu { 0 } else { worker.slots_of(Kind::Cuda) };
        limit(worker, Kind::SpareCpu, trainings - on_gpus);
    }
}

/// Leaves at most this many slots of a kind, divided evenly between its devices.
fn limit(worker: &mut Config, kind: Kind, mut most: usize) {
    let mut devices = worker.devices.iter().filter(|device| device.kind == kind).count();
    worker.devices.retain_mut(|device| {
        if device.kind != kind {
            return true;
        }
        let kept = most.div_ceil(devices).min(device.slots.get());
        (most, devices) = (most - kept, devices - 1);
        NonZeroUsize::new(kept).map(|kept| device.slots = kept).is_some()
    });
}

#[cfg(test)]
mod tests {
    use odesweep_sweeps::Registry;
    use odesweep_worker::Device;

    use super::*;

    /// The slots that two GPUs of four, eight spare cores and 64 GiB are left with.
    fn slots(sweep: &str) -> Vec<(Kind, usize)> {
        let device = |(kind, slots): (Kind, usize)| Device {
            kind,
            hardware: String::new(),
            gpu: None,
            slots: slots.try_into().unwrap(),
            slot_arguments: Vec::new(),
        };
        let (access_file, cache, spool, slot_program, slot_arguments, timing) = Default::default();
        let mut worker = Config {
            access_file,
            cache,
            spool,
            devices: [(Kind::Cuda, 4), (Kind::Cuda, 4), (Kind::SpareCpu, 8)].map(device).into(),
            memory_mib: 64 << 10,
            slot_program,
            slot_arguments,
            numerics_version: 0,
            allows_commands: false,
            timing,
        };
        let sweep =
            Sweep::parse(&format!("{{name: s, {sweep}}}"), &[], &Registry::builtin()).unwrap();
        let demand = Demand::of(&sweep);
        demand.fit(&mut worker).unwrap();
        demand.limit_to(&mut worker, sweep.plan().trainings as usize);
        worker.devices.iter().map(|device| (device.kind, device.slots.get())).collect()
    }

    #[test]
    fn gpus_are_filled_evenly_before_spare_cores_that_the_sweep_can_use() {
        let gpu = |slots| (Kind::Cuda, slots);
        assert_eq!(slots("task: cnf_circles"), [gpu(1)]);
        assert_eq!(slots("task: mnist, seeds: 2"), [gpu(1), gpu(1)]);
        assert_eq!(slots("task: mnist, seeds: 50"), [gpu(4), gpu(4)]);
        assert_eq!(slots("task: cnf_circles, seeds: 10"), [gpu(4), gpu(4), (Kind::SpareCpu, 2)]);
        assert_eq!(
            slots("task: cnf_circles, seeds: 10, resources: {memory: 20}"),
            [gpu(2), gpu(1)]
        );
        let mixed = "task: cnf_circles, grid: {dtype: [float32, float64]}";
        assert_eq!(slots(mixed), [gpu(1), gpu(1), (Kind::SpareCpu, 2)]);
    }
}
