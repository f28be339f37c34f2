//! Using a folder that no coordinator is serving.

use std::iter;
use std::path::PathBuf;
use std::time::Duration;

use itertools::Itertools;
use odesweep_proto::v1::{
    Attempt, CollectGarbageResponse, Curve, PreviewRequest, PreviewResponse, Progress, Provenance,
    ReadWeightsResponse, Revision,
};
use odesweep_sweeps::{Row, TrainingId};
use tonic::Status;

use crate::store::{Cursor, Store, Submission};
use crate::{Config, Folder, StoreError};

/// A folder's store, opened directly. A coordinator cannot start there until this is dropped.
/// Each method does what the call of its name does in `SweepService`.
pub struct Offline(Store);

impl Offline {
    /// Fails at once with [`StoreError::InUse`] if another process holds the folder.
    pub fn open(folder: &Folder) -> Result<Self, StoreError> {
        if !folder.store().exists() {
            return Err(StoreError::Absent(folder.path().into()));
        }
        let store = Store::open(folder, Duration::ZERO)?;
        // With no coordinator, nothing can be said to be running.
        store.hide_leases()?;
        Ok(Self(store))
    }

    /// How far the newest revision of every sweep has come.
    pub fn sweeps(&self) -> Result<Vec<Progress>, StoreError> {
        let with_obstacle = |progress: Progress| {
            let waiting_for = (!progress.is_finished()).then(|| "a coordinator".to_owned());
            Progress { waiting_for, ..progress }
        };
        self.0.newest()?.into_iter().map(|key| self.0.progress(key).map(with_obstacle)).collect()
    }

    /// A revision's provenance, and its rows in pages, which are read as they are asked for.
    pub fn rows(
        &self,
        revision: &Revision,
    ) -> Result<
        (Provenance, impl Iterator<Item = Result<Vec<Row>, StoreError>> + use<'_>),
        StoreError,
    > {
        let (revision, mut next) = (self.0.find(revision)?, Some(Cursor::default()));
        let pages = iter::from_fn(move || {
            let page = self.0.rows(revision, next.take()?);
            Some(page.map(|(rows, after)| {
                next = after;
                rows
            }))
        });
        Ok((self.0.provenance(revision)?, pages))
    }

    /// The curves of some of a revision's trainings, or with none named of all, read as they are asked for.
    pub fn curves(
        &self,
        revision: &Revision,
        wanted: Vec<TrainingId>,
    ) -> Result<impl Iterator<Item = Result<Curve, StoreError>> + use<'_>, StoreError> {
        let trainings = self.0.trainings(self.0.find(revision)?, wanted)?;
        Ok(trainings.into_iter().map(|training| self.0.curve(training)))
    }

    /// The newest attempts at the trainings whose identities start so, or else those with a fault or a log.
    pub fn attempts(
        &self,
        revision: &Revision,
        training: Option<&str>,
    ) -> Result<Vec<Attempt>, StoreError> {
        self.0.attempts(self.0.find(revision)?, training)
    }

    /// Counts the work of a sweep that has a result already.
    pub fn preview(
        &self,
        request: PreviewRequest,
        config: &Config,
    ) -> Result<PreviewResponse, Status> {
        let (submission, mut known) =
            (Submission::previewed(request, config)?, PreviewResponse::default());
        for batch in &submission.placements().chunks(submission.batch_size()) {
            self.0.count_known(&batch.collect_vec(), &mut known)?;
        }
        Ok(known)
    }

    /// A training, and the path of its last checkpoint if that is kept.
    pub fn weights(&self, training: TrainingId) -> Result<(String, Option<PathBuf>), StoreError> {
        let ReadWeightsResponse { training_json, digest } = self.0.weights(training)?;
        let digest = digest.and_then(|digest| digest.parse().ok());
        Ok((training_json, digest.map(|digest| self.0.blobs().path(digest))))
    }

    /// Keeps the next coordinator from serving a sweep.
    pub fn cancel(self, sweep: &str) -> Result<Progress, StoreError> {
        self.write(|store| store.progress(store.cancel(sweep)?.1))
    }

    /// Makes a sweep's failed work pending again. Returns how many trainings that concerns.
    pub fn retry(self, sweep: &str) -> Result<u64, StoreError> {
        self.write(|store| store.retry(sweep))
    }

    /// Frees what no sweep uses, or with `all` the weights of all finished work.
    pub fn collect_garbage(self, all: bool) -> Result<CollectGarbageResponse, StoreError> {
        self.write(|store| store.collect_garbage(all))
    }

    fn write<T>(
        self,
        write: impl FnOnce(&Store) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        self.0.begin()?;
        let written = write(&self.0)?;
        self.0.commit()?;
        Ok(written)
    }
}
