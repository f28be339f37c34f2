//! What stands under a table, to say how its numbers were made.

use itertools::Itertools;
use odesweep_sweeps::report::{Column, Criterion, Epoch, Goal, Spread, Tuning};

use crate::fill::Numbers;
use crate::hardware::is_time;
use crate::{Cell, TableRow, cautions};

pub(crate) fn of_table(numbers: &Numbers, rows: &[TableRow]) -> Vec<String> {
    let (results, layout) = (numbers.selection.results, numbers.selection.layout);
    let measurements = || rows.iter().flat_map(|row| &row.cells).filter_map(Cell::measurement);
    let mut notes = vec![match measurements().next() {
        Some(_) => format!("Mean ± {} over seeds (n).", spread(layout.spread)),
        None => "No trial has reported a metric.".to_owned(),
    }];
    if let Some(baseline) = layout.baseline {
        let label = layout.rows[baseline].label();
        notes.push(format!(
            "Δ is the difference from \"{label}\", paired by seed, with its 95% interval."
        ));
    }
    notes.extend(choices(numbers));
    notes.extend(timers(numbers));
    if measurements().any(|measurement| measurement.agrees.is_some()) {
        notes.push("A published mean agrees with ours (≈) or differs (≠), by the 95% interval of the difference.".to_owned());
    }
    if measurements().any(|measurement| measurement.published.is_some()) {
        notes.extend(departures(numbers));
    }
    if results.strays() > 0 {
        notes.push(format!(
            "Left out, as matching no point of this sweep: {} of the rows.",
            results.strays()
        ));
    }
    notes.extend(cautions::of_table(results, layout, numbers.chosen));
    notes
}

pub(crate) fn spread(spread: Spread) -> &'static str {
    if spread == Spread::Interval { "95% interval" } else { spread.as_str() }
}

fn choices(numbers: &Numbers) -> Vec<String> {
    let layout = numbers.selection.layout;
    let mut notes = Vec::from_iter(layout.tuning.as_ref().map(describe));
    match &layout.epoch {
        Epoch::Last => {}
        Epoch::Number(epoch) => notes.push(format!("All numbers are from epoch {epoch}.")),
        Epoch::Best(criterion) => notes.push(format!(
            "Each row's numbers are from the one epoch with the {}, as a mean over seeds.",
            extreme(criterion)
        )),
    }
    if layout.uses_test_data {
        notes.push(
            "That choice looked at the test data, so these numbers are optimistic.".to_owned(),
        );
    }
    if layout.tuning.is_some()
        && layout.rows.iter().any(|row| numbers.tally_of_candidates(row).is_unfinished())
    {
        notes.push("Some candidates have not finished, so the choice may change.".to_owned());
    }
    notes
}

fn timers(numbers: &Numbers) -> Vec<String> {
    let times = numbers.columns.iter().filter_map(Column::metric).filter(|metric| is_time(metric));
    let notes = times.flat_map(|metric| {
        let rows = numbers.timers(metric).zip(&numbers.selection.layout.rows);
        let rows = rows
            .filter_map(|(timer, row)| Some((timer.filter(|it| !it.is_empty())?, row)))
            .collect_vec();
        let timers = rows.iter().map(|(timer, _)| *timer).unique().collect_vec();
        let note = |timer: &&str| {
            let own = rows
                .iter()
                .filter(|(own, _)| own == timer)
                .map(|(_, row)| format!("\"{}\"", row.label()));
            match timers.len() {
                1 => format!("Times are from {timer}."),
                _ => format!("{metric} is from {timer} in {}.", own.format(", ")),
            }
        };
        timers.iter().map(note).collect_vec()
    });
    notes.unique().collect()
}

fn departures(numbers: &Numbers) -> Option<String> {
    let (results, layout) = (numbers.selection.results, numbers.selection.layout);
    let ours = results.sweep().plan().seeds;
    let seeds = layout.paper_seeds.filter(|&theirs| theirs != ours);
    let seeds = seeds.map(|theirs| format!("seeds {ours} (paper: {theirs})"));
    let data = cautions::has_caveats(results).then(|| "other data".to_owned());
    let settings =
        numbers.chosen.iter().flatten().flat_map(|it| &it.departures).unique().collect_vec();
    let settings = settings.iter().map(|(ours, _)| ours).unique().map(|ours| {
        let theirs = settings.iter().filter(|it| it.0 == *ours).map(|(_, theirs)| theirs);
        format!("{ours} (paper: {})", theirs.format(" or "))
    });
    let mut all = seeds.into_iter().chain(data).chain(settings).collect_vec();
    all.extend((all.is_empty() && numbers.is_reduced).then(|| "a subset of the data".to_owned()));
    (!all.is_empty())
        .then(|| format!("No verdict where the run differs from the paper's: {}.", all.join("; ")))
}

fn extreme(Criterion { metric, goal, .. }: &Criterion) -> String {
    format!("{} {metric}", if *goal == Goal::Min { "lowest" } else { "highest" })
}

fn describe(tuning: &Tuning) -> String {
    let criteria = tuning.by.iter().map(|criterion| &criterion.metric).join(", then ");
    format!(
        "Tuned over {} by {criteria}, among candidates with every seed.",
        tuning.over.join(", ")
    )
}
