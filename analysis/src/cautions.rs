//! What a table must admit about the trainings behind it.

use std::collections::HashSet;

use itertools::Itertools;
use odesweep_sweeps::Caveat;
use odesweep_sweeps::report::{Candidate, Column, Layout};

use crate::Results;

/// An adjoint that retraces the forward solution no better than this has followed another trajectory,
/// and its gradient is off by about as much.
const WRONG_GRADIENT: f64 = 0.1;

/// Notes on a table whose rows show these candidates.
pub(crate) fn of_table(
    results: &Results<'_>,
    layout: &Layout,
    chosen: &[Option<&Candidate>],
) -> Vec<String> {
    let shown: HashSet<_> = chosen.iter().flatten().map(|candidate| candidate.condition).collect();
    let values = |metric: &'static str| {
        let rows = results.placed().filter(|(condition, _)| shown.contains(condition));
        rows.filter_map(move |(condition, row)| Some((condition, *row.metrics.get(metric)?)))
    };

    let metrics = layout.columns.iter().filter_map(Column::metric).collect_vec();
    let mut notes = results.sweep.cautions(&metrics).into_iter().map(str::to_owned).collect_vec();
    for caveat in Caveat::ALL {
        notes.extend(values(caveat.metric()).map(|(_, value)| caveat.describe(value)).unique());
    }
    let worst = values("reconstruction_error").filter(|&(_, error)| error >= WRONG_GRADIENT);
    let worst = worst.into_grouping_map().max_by(|_, a, b| a.total_cmp(b));
    for (row, candidate) in layout.rows.iter().zip(chosen) {
        if let Some(error) = candidate.and_then(|candidate| worst.get(&candidate.condition)) {
            let label = row.labels.iter().filter(|label| !label.is_empty()).join(", ");
            let place = if label.is_empty() { String::new() } else { format!(" in \"{label}\"") };
            notes.push(format!(
                "Some gradients were wrong{place}: the adjoint's reconstruction_error reached {error:.1e}. Use backprop."
            ));
        }
    }
    notes
}
