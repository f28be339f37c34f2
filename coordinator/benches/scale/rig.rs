//! A real coordinator on loopback, and workers that answer at once without training anything.

use std::sync::Arc;

use futures::stream;
use odesweep_coordinator::{Config, Coordinator, DataError, Datasets, Folder};
use odesweep_proto::v1::{
    AcquireRequest, Checkpoint, Epoch, FinishRequest, HeartbeatRequest, Lease, LeaseProgress,
    ListSweepsRequest, Metric, Outcome, Source, SubmitRequest, Tally, UploadRequest, Verdict,
};
use odesweep_proto::{Access, Client, blob};
use tempfile::TempDir;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

const NUMERICS: u32 = 1;

/// What a real training reports for each epoch.
pub(crate) const EPOCH_METRICS: [&str; 7] = [
    "train_loss",
    "train_penalty",
    "nfe_forward",
    "nfe_backward",
    "forward_seconds",
    "backward_seconds",
    "learning_rate",
];

/// About the size of a point cloud's.
const CHECKPOINT_BYTES: usize = 16 << 10;

struct NoData;

impl Datasets for NoData {
    fn prepare(&self, _: &str, _: Option<usize>) -> Result<Option<Vec<u8>>, DataError> {
        Ok(None)
    }
}

pub(crate) struct Rig {
    access: Access,
    stop: CancellationToken,
    serving: JoinHandle<()>,
    folder: TempDir,
}

impl Rig {
    /// The folder is under the target folder, since `/tmp` may be memory, where a flush is free.
    pub(crate) fn start() -> Self {
        let folder = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let config = Config::new(Folder::new(folder.path()), NUMERICS, Arc::new(NoData));
        let (coordinator, stop) = (Coordinator::open(config).unwrap(), CancellationToken::new());
        let (access, serving) = (coordinator.access().clone(), coordinator.serve(stop.clone()));
        Self { access, stop, serving: tokio::spawn(async { serving.await.unwrap() }), folder }
    }

    pub(crate) async fn stop(self) {
        self.stop.cancel();
        self.serving.await.unwrap();
    }

    /// Submits a grid of learning rates and batch sizes.
    pub(crate) async fn submit(&self, [rates, sizes]: [u32; 2], seeds: u32) {
        let rates: Vec<_> = (1..=rates).map(|rate| f64::from(rate) / 1e6).collect();
        let sizes: Vec<_> = (1..=sizes).collect();
        let grid = format!("grid: {{learning_rate: {rates:?}, batch_size: {sizes:?}}}");
        let yaml = format!("name: s\ntask: point_cloud\nseeds: {seeds}\n{grid}");
        let source = Some(Source { yaml, overrides: Vec::new() });
        let request = SubmitRequest { source, ..SubmitRequest::default() };
        self.client().sweeps().submit(request).await.unwrap();
    }

    pub(crate) async fn trainings(&self) -> Tally {
        let listed = self.client().sweeps().list_sweeps(ListSweepsRequest {}).await.unwrap();
        listed.into_inner().sweeps[0].trainings.unwrap()
    }

    pub(crate) fn store_bytes(&self) -> u64 {
        Folder::new(self.folder.path()).store().metadata().unwrap().len()
    }

    /// Each has a connection of its own.
    pub(crate) fn workers(&self, count: u32) -> impl Iterator<Item = Worker> {
        (0..count).map(|index| Worker { client: self.client(), name: format!("node/{index}") })
    }

    fn client(&self) -> Client {
        Client::new(&self.access).unwrap()
    }
}

pub(crate) struct Worker {
    client: Client,
    name: String,
}

impl Worker {
    pub(crate) async fn acquire(&self) -> Lease {
        let worker = self.name.clone();
        let request =
            AcquireRequest { worker, numerics_version: NUMERICS, ..AcquireRequest::default() };
        self.client.work().acquire(request).await.unwrap().into_inner().lease.unwrap()
    }

    pub(crate) async fn report(&self, lease: &Lease, epochs: impl Iterator<Item = u32>) {
        let epochs = epochs.map(|number| Epoch { number, metrics: metrics() }).collect();
        let leases =
            vec![LeaseProgress { lease: Some(lease.clone()), epochs, ..LeaseProgress::default() }];
        let response = self.client.work().heartbeat(HeartbeatRequest { leases }).await.unwrap();
        assert_eq!(response.into_inner().lost, []);
    }

    /// Uploads weights that no other training has, and hands in a success.
    pub(crate) async fn succeed(&self, lease: Lease) {
        let chunk = lease.training.repeat(CHECKPOINT_BYTES / lease.training.len());
        let digest = blob::digest(chunk.as_bytes()).to_string();
        let upload = UploadRequest { digest: digest.clone(), chunk: chunk.into() };
        self.client.blobs().upload(stream::iter([upload])).await.unwrap();
        self.finish(lease, Verdict::Succeeded, Some(Checkpoint { digest, epochs: 1, serial: 1 }))
            .await;
    }

    pub(crate) async fn finish(
        &self,
        lease: Lease,
        verdict: Verdict,
        checkpoint: Option<Checkpoint>,
    ) {
        let outcome = Outcome { verdict: verdict.into(), reason: None, metrics: metrics() };
        let request = FinishRequest {
            evaluations: checkpoint.iter().map(|_| outcome.clone()).collect(),
            progress: Some(LeaseProgress {
                lease: Some(lease),
                checkpoint,
                ..LeaseProgress::default()
            }),
            training: Some(outcome),
            is_unstarted: false,
            fault: None,
        };
        assert!(self.client.work().finish(request).await.unwrap().into_inner().accepted);
    }
}

fn metrics() -> Vec<Metric> {
    EPOCH_METRICS.iter().map(|&name| Metric { name: name.into(), value: rand::random() }).collect()
}
