//! `odesweep run`: a coordinator, a worker and a client in one process, talking gRPC on loopback.

use std::time::Instant;

use anyhow::Context;
use odesweep_analysis::Results;
use odesweep_coordinator::{self as coordinator, Backlog, Coordinator};
use odesweep_proto::v1::{Source, SubmitRequest};
use odesweep_proto::{Client, Link};
use odesweep_tasks::Device;
use odesweep_worker as worker;
use tokio_util::sync::CancellationToken;

use crate::dashboard::Beside;
use crate::exit::{Exit, bad_input};
use crate::fetch::Fetcher;
use crate::hardware::{Hardware, describe, give_threads};
use crate::machine::{KERNELS, Storage, cache_folder};
use crate::progress::{self, work_done, work_queued};
use crate::results;
use crate::signals::stop_requests;
use crate::slots::Demand;
use crate::sweep_file::SweepFile;
use crate::terminal::note;
use crate::uploads::Uploads;

#[derive(clap::Args)]
pub(crate) struct Run {
    #[command(flatten)]
    sweep: SweepFile,
    #[command(flatten)]
    storage: Storage,
    #[command(flatten)]
    hardware: Hardware,
    #[command(flatten)]
    fetcher: Fetcher,
    #[command(flatten)]
    dashboard: Beside,
}

impl Run {
    pub(crate) fn execute(self) -> anyhow::Result<()> {
        let (source, sweep) = self.sweep.load()?;
        let data = self.storage.data.path();
        // The user is waiting for this sweep, not for one that was abandoned in the same folder.
        let config = coordinator::Config { backlog: Backlog::Defer, ..self.storage.coordinator() };
        let folder = config.folder.clone();
        let (demand, mut device) = (Demand::of(&sweep), self.hardware.device()?);
        if demand.needs_gpu && !device.is_gpu() {
            return Err(bad_input(format!(
                "the sweep sets `device: cuda`, `precision: tf32` or `gpu: true`, and this run is on {device}"
            )));
        }
        if device.is_gpu() && !demand.can_use_gpu {
            note("The GPU stays idle: every training has `dtype: float64` or `device: cpu`");
            device = Device::Cpu(None);
        }
        // With the coordinator's blobs as its cache, the worker has no dataset to copy.
        let (access, kernels) = (folder.worker_access_file(), cache_folder().join(KERNELS));
        let mut worker = self.hardware.worker(&device, access, folder.path(), &kernels)?;
        let cores = (self.hardware.threads.is_none() && !device.is_gpu()).then(|| worker.slots());
        demand.fit(&mut worker)?;
        demand.limit_to(&mut worker, sweep.plan().trainings.max(1) as usize);
        worker.allows_commands = sweep.plan().tasks == ["command"];
        self.fetcher.fetch_for(&sweep, &data)?;
        let uploads = Uploads::of(&sweep, self.sweep.folder())?;
        let results =
            run((source, uploads), (config, self.dashboard), worker, demand, cores, &device)?;
        results::conclude(&results, Some(&folder))
    }
}

#[tokio::main(worker_threads = 2)]
async fn run(
    (source, uploads): (Source, Uploads),
    (config, dashboard): (coordinator::Config, Beside),
    mut worker: worker::Config,
    demand: Demand,
    cores_to_share: Option<usize>,
    device: &Device,
) -> anyhow::Result<Results> {
    let started = Instant::now();
    let interrupt = stop_requests()?;
    let folder = config.folder.clone();
    let link = Link::new(folder.access_file());
    let coordinator = Coordinator::open(config)?;
    let access = coordinator.local_access();
    let client = Client::new(&access)?;

    let sweep = async {
        let request = SubmitRequest { source: Some(source), ..SubmitRequest::default() };
        let start = progress::submit(&client, request, uploads).await?;
        let pending = start.evaluations.unwrap_or_default().pending;
        if pending > 0 {
            demand.limit_to(&mut worker, pending as usize);
            if let Some(threads) = cores_to_share.map(|cores| cores / worker.slots()) {
                give_threads(&mut worker, threads);
            }
            note(work_queued(&start));
            note(describe(&worker, device));
            let _dashboard = dashboard.start(&folder, &access).await?;
            let following = async {
                let followed = interrupt.run_until_cancelled(progress::follow(&link, &start));
                followed.await.ok_or(Exit::Interrupted)?
            };
            beside(|stop| worker::run(worker, stop), following).await?;
        }
        note(format_args!("{}, in {:.1} s", work_done(&start), started.elapsed().as_secs_f64()));
        results::fetch(client.clone(), start.revision.unwrap_or_default()).await
    };
    beside(|stop| coordinator.serve(stop), sweep).await
}

/// Keeps a service running for as long as `main` does, and waits for it to stop in good order.
async fn beside<T, E, F>(
    service: impl FnOnce(CancellationToken) -> F,
    main: impl Future<Output = anyhow::Result<T>>,
) -> anyhow::Result<T>
where
    F: Future<Output = Result<(), E>>,
    anyhow::Error: From<E>,
{
    let stop = CancellationToken::new();
    let (served, result) = tokio::join!(
        async {
            let _stop_main = stop.drop_guard_ref();
            service(stop.clone()).await
        },
        async {
            let _stop_service = stop.drop_guard_ref();
            stop.run_until_cancelled(main).await
        },
    );
    served?;
    result.context("a service stopped before the sweep ended")?
}
