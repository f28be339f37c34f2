//! What a table must admit about the trainings behind it.

use itertools::Itertools;
use odesweep_sweeps::Caveat;
use odesweep_sweeps::report::{Candidate, Column, Layout};

use crate::Results;

/// An adjoint that retraces the forward solution no better than this has followed another trajectory,
/// and its gradient is off by about as much.
const WRONG_GRADIENT: f64 = 0.1;

/// Whether some training found other data than the published.
pub(crate) fn has_caveats(results: &Results) -> bool {
    Caveat::ALL.iter().any(|caveat| results.metrics.names().contains(caveat.metric()))
}

/// Notes on a table whose rows show these candidates.
pub(crate) fn of_table(
    results: &Results,
    layout: &Layout,
    chosen: &[Option<&Candidate>],
) -> Vec<String> {
    let values = |metric: &'static str| {
        let values = results.metrics.get(metric);
        chosen.iter().flatten().flat_map(move |&&Candidate { condition, .. }| {
            results
                .of_condition(condition)
                .filter_map(move |record| Some((condition, values.of(record)?)))
        })
    };

    let metrics = layout.columns.iter().filter_map(Column::metric).collect_vec();
    let mut notes = results.sweep().cautions(&metrics).into_iter().map(str::to_owned).collect_vec();
    for caveat in Caveat::ALL {
        notes.extend(
            values(caveat.metric())
                .map(|(_, value)| value)
                .dedup()
                .map(|value| caveat.describe(value))
                .unique(),
        );
    }
    let worst = values("reconstruction_error").filter(|&(_, error)| error >= WRONG_GRADIENT);
    let worst = worst.into_grouping_map().max_by(|_, a, b| a.total_cmp(b));
    for (row, candidate) in layout.rows.iter().zip(chosen) {
        if let Some(error) = candidate.and_then(|candidate| worst.get(&candidate.condition)) {
            let label = row.label();
            let place = if label.is_empty() { String::new() } else { format!(" in \"{label}\"") };
            notes.push(format!(
                "Some gradients were wrong{place}: the adjoint's reconstruction_error reached {error:.1e}. Use backprop."
            ));
        }
    }
    notes
}
