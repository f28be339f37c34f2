//! Streams of rows and curves, from a store or from its coordinator.

use std::sync::LazyLock;

use anyhow::{Context, anyhow};
use odesweep_coordinator::Offline;
use odesweep_proto::v1::{Curve, Provenance, ReadCurvesRequest, ReadRowsRequest, Revision};
use odesweep_proto::{Client, describe};
use odesweep_sweeps::{Row, TrainingId};
use tokio::runtime::{Builder, Runtime};

use crate::exit::refusal;

/// It has a thread of its own, so that a page arrives while the last is taken in.
pub(crate) static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build();
    runtime.expect("a process can start a thread")
});

/// Few enough to name in one message.
const CURVES_PER_CALL: usize = 100_000;

pub(crate) type Pages<'a> = Box<dyn Iterator<Item = anyhow::Result<Vec<Row>>> + 'a>;

/// Its methods block, so they are not for a runtime's own threads.
pub(crate) enum Reader {
    Direct(Offline),
    Remote(Client),
}

impl Reader {
    pub(crate) fn rows(&self, revision: &Revision) -> anyhow::Result<(Provenance, Pages<'_>)> {
        match self {
            Self::Direct(offline) => {
                let (provenance, pages) = offline.rows(revision)?;
                Ok((provenance, Box::new(pages.map(|page| Ok(page?)))))
            }
            Self::Remote(client) => {
                let request = ReadRowsRequest { revision: Some(revision.clone()) };
                let response = RUNTIME.block_on(client.sweeps().read_rows(request));
                let mut stream = response.map_err(refusal)?.into_inner();
                let mut pages = std::iter::from_fn(move || {
                    RUNTIME.block_on(stream.message()).map_err(refusal).transpose()
                });
                let first = pages.next().transpose()?.and_then(|page| page.provenance);
                let rows = pages.map(|page| {
                    page?.rows_json.iter().map(|json| Ok(serde_json::from_str(json)?)).collect()
                });
                Ok((first.context("the coordinator sent no sweep")?, Box::new(rows)))
            }
        }
    }

    /// Of the `wanted` trainings, or of all. A long curve can come in several stretches.
    pub(crate) fn for_each_curve(
        &self,
        revision: &Revision,
        wanted: Option<&[TrainingId]>,
        mut visit: impl FnMut(Curve) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let calls = wanted.map_or(vec![&[][..]], |wanted| wanted.chunks(CURVES_PER_CALL).collect());
        calls.into_iter().try_for_each(|trainings| match self {
            Self::Direct(offline) => {
                offline.curves(revision, trainings.to_vec())?.try_for_each(|curve| visit(curve?))
            }
            Self::Remote(client) => RUNTIME.block_on(async {
                let trainings = trainings.iter().map(ToString::to_string).collect();
                let request = ReadCurvesRequest { revision: Some(revision.clone()), trainings };
                let response = client.sweeps().read_curves(request).await.map_err(refusal)?;
                let mut curves = response.into_inner();
                // Not `Unreachable`: starting again would repeat the curves already visited.
                let cut_short =
                    |status| anyhow!("the curves are incomplete: {}", describe(&status));
                while let Some(message) = curves.message().await.map_err(cut_short)? {
                    visit(message.curve.unwrap_or_default())?;
                }
                Ok(())
            }),
        })
    }
}
