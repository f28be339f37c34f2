//! A worker's life: its stations, and a heartbeat beside them.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures::future::join_all;
use odesweep_proto::Link;
use odesweep_proto::blob::BlobFolder;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tonic::Status;

use crate::blobs::DataCache;
use crate::courier::Courier;
use crate::leases::Leases;
use crate::spool::Spool;
use crate::station::Station;
use crate::{Config, WorkerError};

/// How long a stopping worker keeps trying to hand in what it has.
const PARTING_TIME: Duration = Duration::from_secs(8);

/// Takes work until `stop` is cancelled, or it has been idle too long. By the time this returns
/// every slot's process has ended, and each training is saved: with the coordinator if that could
/// be reached, and otherwise in the spool.
pub async fn run(config: Config, stop: CancellationToken) -> Result<(), WorkerError> {
    let cache = BlobFolder::open(&config.cache)
        .map_err(|cause| WorkerError::Cache { path: config.cache.clone(), cause })?;
    let link = Arc::new(Link::new(config.access_file.clone()));
    let stop = stop.child_token();
    let trials = watch::Sender::new(0);
    let watching = stop.run_until_cancelled(stop_when_idle(config.timing.idle, &trials, &stop));

    let working = async {
        let _end_watching = stop.drop_guard_ref();
        let Some(name) = stop.run_until_cancelled(link.coordinator_name()).await else {
            return Ok(());
        };
        let worker = Worker {
            courier: Courier::new(Arc::clone(&link), Spool::new(config.spool.join(name))),
            link: Arc::clone(&link),
            cache: DataCache::new(cache),
            leases: Leases::default(),
            stop: stop.clone(),
            trials: trials.clone(),
            config: config.clone(),
            refusal: OnceLock::new(),
        };
        tokio::select! {
            worked = worker.work() => worked,
            () = worker.keep_leases() => unreachable!("the heartbeat never ends"),
        }
    };
    tokio::join!(working, watching).0
}

/// What a worker's parts share.
pub(crate) struct Worker {
    pub(crate) config: Config,
    pub(crate) link: Arc<Link>,
    pub(crate) cache: DataCache,
    pub(crate) leases: Leases,
    pub(crate) courier: Courier,
    /// How many slots are busy.
    pub(crate) trials: watch::Sender<usize>,
    /// Each slot's loop cancels this as it ends, so that an error in one stops the others.
    pub(crate) stop: CancellationToken,
    /// What the coordinator said, if it refused a heartbeat.
    refusal: OnceLock<Status>,
}

impl Worker {
    async fn work(&self) -> Result<(), WorkerError> {
        self.courier.recover(&self.leases);
        let stations = self.config.devices.iter().map(|device| Station::new(self, device).work());
        let ends = join_all(stations).await;
        self.courier.finish(PARTING_TIME).await;
        ends.into_iter()
            .chain(self.refusal.get().cloned().map(WorkerError::Refused).map(Err))
            .collect()
    }

    /// Goes on while the worker stops, since saving can take longer than a lease.
    async fn keep_leases(&self) {
        loop {
            sleep(self.config.timing.heartbeat).await;
            if let Err(refusal) = self.leases.renew(&self.link).await {
                self.refusal.get_or_init(|| refusal);
                self.stop.cancel();
            }
        }
    }
}

async fn stop_when_idle(
    limit: Option<Duration>,
    trials: &watch::Sender<usize>,
    stop: &CancellationToken,
) {
    let Some(limit) = limit else { return };
    let mut trials = trials.subscribe();
    while timeout(limit, trials.changed()).await.is_ok() || *trials.borrow() > 0 {}
    tracing::info!("no work for {} s; ending", limit.as_secs());
    stop.cancel();
}
