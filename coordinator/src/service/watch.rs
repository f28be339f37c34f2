//! Following a revision from commit to commit.

use std::time::Duration;

use futures::{Stream, stream};
use odesweep_proto::v1::WatchResponse;
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until, timeout};
use tonic::Status;

use crate::engine::{Engine, stopping};
use crate::store::RevisionKey;

const SHORTEST_INTERVAL: Duration = Duration::from_millis(25);

/// Why a sweep waits can change with no commit, as when a worker leaves.
const LONGEST_INTERVAL: Duration = Duration::from_secs(5);

/// The revision's progress now, and as it changes until it is finished.
pub(super) fn updates(
    engine: Engine,
    revision: RevisionKey,
) -> impl Stream<Item = Result<WatchResponse, Status>> {
    let mut commits = engine.commits();
    commits.mark_changed();
    let watcher = Watcher { engine, revision, commits, due: Instant::now() };
    stream::try_unfold(Some(watcher), |watcher| async {
        let Some(watcher) = watcher else { return Ok(None) };
        watcher.next().await.map(Some)
    })
}

struct Watcher {
    engine: Engine,
    revision: RevisionKey,
    commits: watch::Receiver<()>,
    due: Instant,
}

impl Watcher {
    /// The next update, and the watcher again unless the revision is finished.
    async fn next(mut self) -> Result<(WatchResponse, Option<Self>), Status> {
        sleep_until(self.due).await;
        timeout(LONGEST_INTERVAL, self.commits.changed())
            .await
            .unwrap_or(Ok(()))
            .map_err(stopping)?;
        let revision = self.revision;
        let counting = self.engine.call(move |core| {
            let start = Instant::now();
            Ok((core.progress(revision)?, start.elapsed()))
        });
        let (progress, cost) = counting.await?;
        // The cost grows with the cluster. A watcher gets at most a twentieth of the engine's time.
        self.due = Instant::now() + SHORTEST_INTERVAL.max(20 * cost);
        let watcher = (!progress.is_finished()).then_some(self);
        Ok((WatchResponse { progress: Some(progress) }, watcher))
    }
}
