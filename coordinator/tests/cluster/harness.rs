//! Starts and stops the parts of a cluster inside a test.

use std::fmt::Debug;
use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use futures::{StreamExt, TryStreamExt};
use odesweep_coordinator::{Config, Coordinator, CoordinatorError, DataError, Datasets, Folder};
use odesweep_proto::blob::CHUNK_BYTES;
use odesweep_proto::v1::{
    AcquireRequest, Attempt, Device, ListSweepsRequest, Progress, ReadAttemptsRequest,
    ReadCurvesRequest, ReadRowsRequest, Revision, Source, SubmitRequest, WatchRequest,
};
use odesweep_proto::{Access, Client};
use odesweep_sweeps::Row;
use odesweep_worker::{self as worker, Timing, WorkerError};
use tempfile::TempDir;
use tokio::runtime;
use tokio::task::{JoinHandle, spawn_blocking};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tonic::Status;

use crate::fake::Script;

pub(crate) const NUMERICS: u32 = 1;
pub(crate) const MNIST_BYTES: usize = 3 * CHUNK_BYTES + 17;

/// Only a test that has already failed waits this long.
const TIME_LIMIT: Duration = Duration::from_secs(60);

/// The sweep `s`, with one training for each seed.
pub(crate) fn sweep_of(seeds: &[u64]) -> String {
    format!("name: s\ntask: point_cloud\nseeds: {seeds:?}\n")
}

pub(crate) fn idle_slot() -> AcquireRequest {
    AcquireRequest {
        allows_commands: false,
        extra: 0,
        worker: "test".into(),
        device: Device::Cpu.into(),
        hardware: "a test's CPU".into(),
        numerics_version: NUMERICS,
        memory_mib: 0,
    }
}

pub(crate) async fn until(mut condition: impl AsyncFnMut() -> bool) {
    let polling = async {
        while !condition().await {
            sleep(Duration::from_millis(2)).await;
        }
    };
    timeout(TIME_LIMIT, polling).await.expect("the condition never held");
}

pub(crate) struct FakeData {
    pub(crate) has_mnist: bool,
}

impl Datasets for FakeData {
    fn prepare(&self, task: &str, _: Option<usize>) -> Result<Option<Vec<u8>>, DataError> {
        match task {
            "mnist_odenet" if self.has_mnist => Ok(Some(vec![3; MNIST_BYTES])),
            "mnist_odenet" => Err("train-images is missing".into()),
            _ => Ok(None),
        }
    }
}

/// A coordinator or a worker, running in the background.
pub(crate) struct Running<E> {
    stop: CancellationToken,
    kill: CancellationToken,
    task: JoinHandle<Result<(), E>>,
}

impl<E: Debug + Send + 'static> Running<E> {
    /// Runs on a runtime of its own, so that killing it also ends the tasks that it has spawned.
    fn start<F>(run: impl FnOnce(CancellationToken) -> F + Send + 'static) -> Self
    where
        F: Future<Output = Result<(), E>>,
    {
        let (stop, kill) = (CancellationToken::new(), CancellationToken::new());
        let (stopping, killing) = (stop.clone(), kill.clone());
        let task = spawn_blocking(move || {
            let runtime = runtime::Builder::new_current_thread().enable_all().build().unwrap();
            runtime.block_on(killing.run_until_cancelled(run(stopping))).unwrap_or(Ok(()))
        });
        Self { task, stop, kill }
    }

    pub(crate) async fn kill(self) {
        self.kill.cancel();
        self.ended().await.unwrap();
    }

    pub(crate) async fn stop(self) {
        self.stop.cancel();
        self.ended().await.unwrap();
    }

    pub(crate) async fn ended(mut self) -> Result<(), E> {
        timeout(TIME_LIMIT, &mut self.task).await.unwrap().unwrap()
    }
}

impl<E> Drop for Running<E> {
    fn drop(&mut self) {
        self.kill.cancel();
    }
}

/// A temporary folder, and the set-up of a coordinator and a worker that live in it.
pub(crate) struct Cluster {
    root: TempDir,
    pub(crate) script: Script,
    pub(crate) coordinator: Config,
    pub(crate) worker: worker::Config,
}

impl Cluster {
    pub(crate) fn new() -> Self {
        let root = TempDir::new().unwrap();
        let (folder, script) = (Folder::new(root.path().join("state")), Script(root.path().into()));
        let worker = worker::Config {
            access_file: folder.worker_access_file(),
            cache: root.path().join("cache"),
            spool: root.path().join("spool"),
            devices: vec![worker::Device {
                kind: Device::Cpu,
                gpu: None,
                hardware: "a test's CPU".into(),
                slots: 1.try_into().unwrap(),
                slot_arguments: Vec::new(),
            }],
            memory_mib: 1024,
            allows_commands: false,
            slot_program: "sh".into(),
            slot_arguments: script.shell_arguments(),
            numerics_version: NUMERICS,
            timing: Timing { heartbeat: Duration::from_millis(10), ..Timing::default() },
        };
        let coordinator = Config::new(folder, NUMERICS, Arc::new(FakeData { has_mnist: true }));
        Self { root, script, coordinator, worker }
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub(crate) fn start_coordinator(&self) -> Running<CoordinatorError> {
        let (config, (opened, is_open)) = (self.coordinator.clone(), mpsc::channel());
        let running = Running::start(|stop| async move {
            let coordinator = Coordinator::open(config)?;
            opened.send(()).unwrap();
            coordinator.serve(stop).await
        });
        is_open.recv().unwrap();
        running
    }

    pub(crate) fn start_worker(&self) -> Running<WorkerError> {
        let config = self.worker.clone();
        Running::start(|stop| worker::run(config, stop))
    }

    pub(crate) fn access(&self) -> Access {
        Access::read(&self.coordinator.folder.access_file()).unwrap()
    }

    pub(crate) fn client(&self) -> Client {
        Client::new(&self.access()).unwrap()
    }

    pub(crate) async fn submit(&self, yaml: &str) -> Result<Progress, Status> {
        let source = Some(Source { yaml: yaml.into(), overrides: Vec::new() });
        let response = self
            .client()
            .sweeps()
            .submit(SubmitRequest { source, ..SubmitRequest::default() })
            .await?;
        Ok(response.into_inner().progress.unwrap())
    }

    pub(crate) async fn sweeps(&self) -> Vec<Progress> {
        self.client().sweeps().list_sweeps(ListSweepsRequest {}).await.unwrap().into_inner().sweeps
    }

    /// Submits a sweep, and gives its rows once it has ended.
    pub(crate) async fn run(&self, yaml: &str) -> Vec<Row> {
        self.results(&self.submit(yaml).await.unwrap().revision.unwrap().sweep).await
    }

    /// Waits for a sweep to end, and gives its rows.
    pub(crate) async fn results(&self, sweep: &str) -> Vec<Row> {
        let revision = Some(Revision { sweep: sweep.into(), number: None });
        let mut sweeps = self.client().sweeps();
        let updates = sweeps.watch(WatchRequest { revision: revision.clone() }).await.unwrap();
        let updates = timeout(TIME_LIMIT, updates.into_inner().try_collect::<Vec<_>>()).await;
        assert!(updates.unwrap().unwrap().pop().unwrap().progress.unwrap().is_finished());

        let pages = sweeps.read_rows(ReadRowsRequest { revision }).await.unwrap().into_inner();
        let rows = pages.map_ok(|page| page.rows_json).try_concat().await.unwrap();
        rows.iter().map(|json| serde_json::from_str(json).unwrap()).collect()
    }

    /// Returns once the coordinator has committed this many more heartbeats for the sweep `s`.
    pub(crate) async fn await_heartbeats(&self, count: usize) {
        let revision = Some(Revision { sweep: "s".into(), number: None });
        let updates = self.client().sweeps().watch(WatchRequest { revision }).await.unwrap();
        timeout(TIME_LIMIT, updates.into_inner().take(1 + count).count()).await.unwrap();
    }

    /// The attempts of the sweep `s`, oldest first.
    pub(crate) async fn attempts(&self) -> Vec<Attempt> {
        let revision = Some(Revision { sweep: "s".into(), number: None });
        let request = ReadAttemptsRequest { revision, training: Some(String::new()) };
        self.client().sweeps().read_attempts(request).await.unwrap().into_inner().attempts
    }

    /// The numbers of the stored epochs of the sweep `s`, one training after another.
    pub(crate) async fn epochs(&self) -> Vec<u32> {
        let revision = Some(Revision { sweep: "s".into(), number: None });
        let curves = self
            .client()
            .sweeps()
            .read_curves(ReadCurvesRequest { revision, trainings: Vec::new() })
            .await;
        let epochs = curves.unwrap().into_inner().map_ok(|message| message.curve.unwrap().epochs);
        epochs.try_concat().await.unwrap().iter().map(|epoch| epoch.number).collect()
    }
}
