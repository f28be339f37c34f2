//! `odesweep plan`.

use std::io::Write;
use std::path::PathBuf;

use itertools::Itertools;
use odesweep_analysis::printable;
use odesweep_coordinator::{Folder, StoreError};
use odesweep_proto::v1::{PreviewRequest, PreviewResponse};
use odesweep_sweeps::Collapse;
use serde_json::json;

use crate::exit::refusal;
use crate::machine::DataFolder;
use crate::origin::Origin;
use crate::sweep_file::SweepFile;
use crate::terminal::{counted, output};
use crate::uploads::Uploads;

#[derive(clap::Args)]
pub(crate) struct Plan {
    #[command(flatten)]
    sweep: SweepFile,

    /// Print the counts as JSON
    #[arg(long)]
    json: bool,

    /// Also count what is already done in this folder, which takes the sweep's data
    #[arg(long)]
    dir: Option<PathBuf>,

    /// The same, from the coordinator that wrote this access file
    #[arg(long, value_name = "FILE", conflicts_with = "dir")]
    access: Option<PathBuf>,

    #[command(flatten)]
    data: DataFolder,
}

impl Plan {
    pub(crate) fn execute(self) -> anyhow::Result<()> {
        let (source, sweep) = self.sweep.load()?;
        let (mut lines, mut counts) = (describe(sweep.plan()), json!(sweep.plan()));
        if let Some(origin) = Origin::named(self.dir, self.access) {
            let uploads = Uploads::of(&sweep, self.sweep.folder())?.digests();
            let PreviewResponse { trainings, evaluations } =
                preview(&origin, &PreviewRequest { source: Some(source), uploads }, self.data)?;
            counts["done"] = json!({"trainings": trainings, "evaluations": evaluations});
            lines.push(format!(
                "Already done: {} and {}, which leaves {} and {}",
                counted(trainings, "training"),
                counted(evaluations, "evaluation"),
                sweep.plan().trainings - trainings,
                sweep.plan().evaluations - evaluations,
            ));
        }
        let text = if self.json {
            format!("{counts:#}")
        } else {
            lines.iter().map(|line| printable(line)).join("\n")
        };
        output(|output| Ok(writeln!(output, "{text}")?))
    }
}

fn preview(
    origin: &Origin,
    request: &PreviewRequest,
    data: DataFolder,
) -> anyhow::Result<PreviewResponse> {
    let config = data.coordinator(origin.folder().unwrap_or(Folder::new("")));
    let known = origin.ask(
        |offline| offline.preview(request.clone(), &config).map_err(refusal),
        async |client| Ok(client.sweeps().preview(request.clone()).await?.into_inner()),
    );
    match known {
        Err(error) if matches!(error.downcast_ref(), Some(StoreError::Absent(_))) => {
            Ok(PreviewResponse::default())
        }
        known => known,
    }
}

fn describe(plan: &odesweep_sweeps::Plan) -> Vec<String> {
    let mut lines = vec![format!(
        "{} on {}: {} x {} = {}, {}",
        plan.name,
        plan.tasks.join(", "),
        counted(plan.cells, "cell"),
        counted(plan.seeds, "seed"),
        counted(plan.trainings, "training"),
        counted(plan.evaluations, "evaluation"),
    )];
    for Collapse { axes, points, example } in &plan.collapses {
        let example = example.iter().map(|(axis, label)| format!("{axis}: {label}")).join(", ");
        let cause = match &axes[..] {
            [] => "as written".to_owned(),
            axes => format!(
                "but for {}, which has no effect there",
                axes.iter().map(|axis| format!("`{axis}`")).join(" and ")
            ),
        };
        lines.push(format!(
            "{} collapsed into another, the same {cause}: for example {{{example}}}",
            counted(*points, "grid point")
        ));
    }
    if plan.excluded > 0 {
        lines.push(format!("{} excluded", counted(plan.excluded, "grid point")));
    }
    lines.extend(plan.notes.iter().map(|note| format!("Note: {note}")));
    lines
}
