mod checkpoints;
mod file;
mod sweeps;

use std::collections::BTreeMap;
use std::ops::Deref;

use odesweep_proto::v1::{AcquireResponse, Source};
use odesweep_sweeps::{Metrics, Registry, Status, Sweep};
use tempfile::TempDir;

use super::*;
use crate::scheduler::{Capacity, Ending, Grant, Lease, Worker};

const NUMERICS: u32 = 1;
const ONE_TRAINING: &str = "name: s\ntask: point_cloud\n";
const TWO_EVALUATIONS: &str =
    "name: s\ntask: point_cloud\nevaluate: {integrator: [euler, as_trained]}";

/// A store in a temporary folder, with a transaction open.
struct Fixture {
    store: Store,
    root: TempDir,
}

impl Deref for Fixture {
    type Target = Store;

    fn deref(&self) -> &Store {
        &self.store
    }
}

fn open(root: &TempDir) -> Result<Store> {
    Store::open(&Folder::new(root.path()), Duration::ZERO)
}

fn submission(yaml: &str) -> Submission {
    Submission {
        source: Source { yaml: yaml.into(), overrides: Vec::new() },
        sweep: Sweep::parse(yaml, &[], &Registry::builtin()).unwrap(),
        data: BTreeMap::new(),
        numerics_version: NUMERICS,
        priority: None,
        share: None,
    }
}

impl Fixture {
    fn new() -> Self {
        Self::in_folder(TempDir::new().unwrap())
    }

    fn in_folder(root: TempDir) -> Self {
        let store = open(&root).unwrap();
        store.begin().unwrap();
        Self { store, root }
    }

    fn save(&self) {
        self.commit().and_then(|_| self.begin()).unwrap();
    }

    /// Loses the open transaction.
    fn crash(self) -> Self {
        drop(self.store);
        Self::in_folder(self.root)
    }

    fn submit(&self, yaml: &str) -> RevisionKey {
        self.take(&submission(yaml))
    }

    fn take(&self, submission: &Submission) -> RevisionKey {
        let draft = self.draft(submission).unwrap();
        if let Some(draft) = draft {
            self.place(draft, &submission.placements().collect::<Vec<_>>()).unwrap();
        }
        self.publish(submission, draft).unwrap()
    }

    /// Leases a revision's first job.
    fn lease(&self, revision: RevisionKey) -> (Lease, AcquireResponse) {
        let job = self.jobs(revision, NUMERICS, None).unwrap()[0];
        let lease = Lease { training: job.training, attempt: job.history.last_attempt + 1 };
        let worker =
            Worker { name: "worker".into(), hardware: "".into(), capacity: Capacity::default() };
        (lease, self.grant(&Grant { lease, worker, is_exclusive: false }, None).unwrap())
    }

    /// Progress up to `epochs`, with an uploaded checkpoint after `saved` of them.
    fn progress_to(&self, lease: Lease, epochs: u32, saved: u32) -> Heartbeat {
        let digest = self.blobs.insert(format!("{lease:?} {saved}").as_bytes()).unwrap();
        Heartbeat {
            lease,
            fraction: 0.0,
            epochs: (1..=epochs).map(|number| (number, Metrics::new())).collect(),
            checkpoint: Some(Checkpoint { digest, epochs: saved, serial: saved }),
            log: None,
        }
    }

    fn end(&self, lease: Lease, status: Status, evaluations: usize) -> Result<Ending> {
        let finding = || Finding { status, reason: None, metrics: Metrics::new() };
        let evaluations = (0..evaluations).map(|_| finding()).collect();
        let findings = Findings { training: Some(finding()), evaluations, ..Findings::default() };
        self.finish(&self.progress_to(lease, 3, 3), &findings)
    }

    /// Of the rows, after checking that the tally agrees with them.
    fn statuses(&self, revision: RevisionKey) -> Vec<Status> {
        let (rows, _) = self.rows(revision, Cursor::default()).unwrap();
        for (name, count) in self.progress(revision).unwrap().evaluations.unwrap().counts() {
            let counted = rows.iter().filter(|row| row.status.as_str() == name).count();
            assert_eq!(count, counted as u64, "{name}");
        }
        rows.iter().map(|row| row.status).collect()
    }

    fn curve_of(&self, lease: Lease) -> Vec<u32> {
        self.curve(lease.training).unwrap().epochs.iter().map(|epoch| epoch.number).collect()
    }

    fn blob_count(&self) -> usize {
        self.blobs.files().unwrap().count()
    }
}
