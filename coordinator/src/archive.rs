//! Reading a folder that no coordinator is serving.

use std::time::Duration;

use odesweep_proto::v1::{Curve, Progress, Revision, Source};
use odesweep_sweeps::Row;

use crate::store::Store;
use crate::{Folder, StoreError};

/// A folder's results, read directly. A coordinator cannot start there until this is dropped.
pub struct Archive(Store);

impl Archive {
    /// Fails at once with [`StoreError::InUse`] if another process holds the folder.
    pub fn open(folder: &Folder) -> Result<Self, StoreError> {
        let path = folder.store();
        if !path.exists() {
            return Err(StoreError::Absent(folder.path().into()));
        }
        let store = Store::open(&path, Duration::ZERO)?;
        // With no coordinator, nothing can be said to be running. This is never committed, so the
        // next coordinator still honours the leases.
        store.begin()?;
        store.end_all_leases()?;
        Ok(Self(store))
    }

    /// How far the newest revision of every sweep has come.
    pub fn sweeps(&self) -> Result<Vec<Progress>, StoreError> {
        self.0.sweeps()
    }

    /// A revision's source, and a row for each of its evaluations.
    pub fn results(&self, revision: &Revision) -> Result<(Source, Vec<Row>), StoreError> {
        self.0.results(self.0.find(revision)?)
    }

    /// The curves of a revision's trainings, read as they are asked for.
    pub fn curves(
        &self,
        revision: &Revision,
    ) -> Result<impl Iterator<Item = Result<Curve, StoreError>>, StoreError> {
        let trainings = self.0.trainings(self.0.find(revision)?)?;
        Ok(trainings.into_iter().map(|training| self.0.curve(training)))
    }
}
