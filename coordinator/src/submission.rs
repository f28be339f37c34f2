//! Checking a sweep that a client has sent, and finding its data.

use std::collections::{BTreeMap, HashMap};

use odesweep_proto::blob::{self, BlobError, BlobFolder, parse_digest};
use odesweep_proto::v1::{PreviewRequest, Source, SubmitRequest};
use odesweep_sweeps::Sweep;
use tonic::Status;

use crate::Config;
use crate::store::Submission;

/// Each commit rewrites much of the index of identities, whose new entries land all over it. So
/// batches are as large as they can be without holding up heartbeats for more than a second.
const EVALUATIONS_PER_BATCH: u64 = 50_000;

impl Submission {
    /// Also puts the tasks' datasets where workers can fetch them.
    pub(crate) fn accepted(
        SubmitRequest { source, priority, share, uploads }: SubmitRequest,
        config: &Config,
        blobs: &BlobFolder,
    ) -> Result<Self, Status> {
        if share == Some(0) {
            return Err(Status::invalid_argument("a share is at least 1"));
        }
        Ok(Self { priority, share, ..Self::check(source, &uploads, config, Some(blobs))? })
    }

    pub(crate) fn previewed(request: PreviewRequest, config: &Config) -> Result<Self, Status> {
        Self::check(request.source, &request.uploads, config, None)
    }

    fn check(
        source: Option<Source>,
        uploads: &HashMap<String, String>,
        config: &Config,
        blobs: Option<&BlobFolder>,
    ) -> Result<Self, Status> {
        let source = source.unwrap_or_default();
        let sweep = Sweep::parse(&source.yaml, &source.overrides, &config.registry)
            .map_err(|error| Status::invalid_argument(error.to_string()))?;
        let mut data = BTreeMap::new();
        for task in &sweep.plan().tasks {
            let prepared = config.datasets.prepare(task, sweep.samples_needed(task));
            if let Some(blob) =
                prepared.map_err(|error| Status::failed_precondition(error.to_string()))?
            {
                let digest =
                    blobs.map_or_else(|| Ok(blob::digest(&blob)), |blobs| blobs.insert(&blob));
                data.insert(task.clone(), digest.map_err(BlobError::from)?.to_string());
            }
        }
        for key in sweep.uploads().map(|upload| upload.key()) {
            let digest = uploads.get(&key).map(|digest| parse_digest(digest)).transpose()?;
            let digest =
                digest.filter(|&digest| blobs.is_none_or(|blobs| blobs.path(digest).exists()));
            let absent = || Status::failed_precondition("a file of the sweep's was not uploaded");
            data.insert(key, digest.ok_or_else(absent)?.to_string());
        }
        let numerics_version = config.numerics_version;
        Ok(Self { source, sweep, data, numerics_version, priority: None, share: None })
    }

    /// How many trainings are stored, or looked up, at once.
    pub(crate) fn batch_size(&self) -> usize {
        let plan = self.sweep.plan();
        (EVALUATIONS_PER_BATCH * plan.trainings).div_ceil(plan.evaluations) as usize
    }
}
