//! Progress in words.

use std::time::Duration;

use indicatif::HumanDuration;
use odesweep_proto::v1::Progress;

use crate::terminal::counted;

/// `40/42 trainings, 80/84 evaluations (2 diverged)`
pub(crate) fn standing(progress: &Progress) -> String {
    let tallies = [(progress.trainings, "trainings"), (progress.evaluations, "evaluations")];
    let parts = tallies.map(|(tally, noun)| {
        let tally = tally.unwrap_or_default();
        let endings = [
            (tally.diverged, "diverged"),
            (tally.over_budget, "over budget"),
            (tally.failed, "failed"),
            (tally.pruned, "pruned"),
            (tally.cancelled, "cancelled"),
        ];
        let endings = endings.iter().filter(|(count, _)| *count > 0);
        let endings: Vec<_> = endings.map(|(count, ending)| format!("{count} {ending}")).collect();
        let counts = format!("{}/{} {noun}", tally.finished() + tally.pruned, tally.total());
        if endings.is_empty() { counts } else { format!("{counts} ({})", endings.join(", ")) }
    });
    parts.join(", ")
}

/// `quickstart (revision 2): 6 trainings queued, 42 reused; 6 evaluations queued, 42 reused`
pub(crate) fn work_queued(start: &Progress) -> String {
    new_and_reused(start, "queued")
}

/// The same, once the queued work is done.
pub(crate) fn work_done(start: &Progress) -> String {
    new_and_reused(start, "ran")
}

fn new_and_reused(start: &Progress, verb: &str) -> String {
    let tallies = [(start.trainings, "training"), (start.evaluations, "evaluation")];
    let parts = tallies.map(|(tally, noun)| {
        let tally = tally.unwrap_or_default();
        let pruned =
            if tally.pruned > 0 { format!(", {} pruned", tally.pruned) } else { String::new() };
        format!("{} {verb}, {} reused{pruned}", counted(tally.pending, noun), tally.finished())
    });
    format!("{}: {}", start.revision.clone().unwrap_or_default(), parts.join("; "))
}

/// `about 3 minutes left`, once there is a pace to go by.
pub(crate) fn time_left(progress: &Progress) -> Option<String> {
    let time = Duration::try_from_secs_f64(progress.seconds_left?.max(1.0)).ok()?;
    Some(format!("about {} left", HumanDuration(time)))
}
