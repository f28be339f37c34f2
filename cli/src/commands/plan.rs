//! `odesweep plan`.

use std::io::Write;

use crate::sweep_file::SweepFile;
use crate::terminal::{counted, output};

#[derive(clap::Args)]
pub(crate) struct Plan {
    #[command(flatten)]
    sweep: SweepFile,

    /// Print the counts as JSON
    #[arg(long)]
    json: bool,
}

impl Plan {
    pub(crate) fn execute(self) -> anyhow::Result<()> {
        let (_, sweep) = self.sweep.load()?;
        let plan = sweep.plan();
        let text = if self.json { serde_json::to_string_pretty(plan)? } else { describe(plan) };
        output(|output| Ok(writeln!(output, "{text}")?))
    }
}

fn describe(plan: &odesweep_sweeps::Plan) -> String {
    let mut lines = vec![format!(
        "{} on {}: {} x {} = {}, {}",
        plan.name,
        plan.tasks.join(", "),
        counted(plan.cells, "cell"),
        counted(plan.seeds, "seed"),
        counted(plan.trainings, "training"),
        counted(plan.evaluations, "evaluation"),
    )];
    if plan.collapsed > 0 {
        let points = counted(plan.collapsed, "grid point");
        lines.push(format!("{points} differed from another only in settings with no effect"));
    }
    if plan.excluded > 0 {
        lines.push(format!("{} excluded", counted(plan.excluded, "grid point")));
    }
    lines.extend(plan.notes.iter().map(|note| format!("Note: {note}")));
    lines.join("\n")
}
