//! Progress on a terminal: a bar for the sweep, and one for each training under way.

use indicatif::{ProgressBar, ProgressStyle};
use odesweep_analysis::printable;
use odesweep_proto::v1::Progress;

use crate::terminal::BARS;

const STEPS: u64 = 1000;

/// A cluster can run more trainings than a screen has lines.
const MAX_TRAINING_BARS: usize = 8;

const SWEEP_TEMPLATE: &str = "{bar:24.cyan/blue} {percent:>3}% {wide_msg}";
const TRAINING_TEMPLATE: &str = "{bar:24.dim} {percent:>3}% {wide_msg:.dim}";

/// The bars leave the screen when this is dropped.
pub(super) struct Bars {
    sweep: ProgressBar,
    trainings: Vec<ProgressBar>,
}

impl Bars {
    pub(super) fn new() -> Self {
        Self { sweep: add_bar(SWEEP_TEMPLATE), trainings: Vec::new() }
    }

    pub(super) fn show(&mut self, progress: &Progress, line: String) {
        let trainings = progress.trainings.unwrap_or_default();
        let under_way: f64 = progress.running.iter().map(|running| running.fraction).sum();
        let done = (trainings.finished() + trainings.pruned) as f64 + under_way;
        set(&self.sweep, (done / trainings.total() as f64).min(1.0), line);
        let shown = progress.running.len().min(MAX_TRAINING_BARS);
        self.trainings.resize_with(shown, || add_bar(TRAINING_TEMPLATE));
        for (bar, running) in self.trainings.iter().zip(&progress.running) {
            set(bar, running.fraction, printable(&running.label).into_owned());
        }
    }
}

fn add_bar(template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("both templates are well formed");
    BARS.add(ProgressBar::new(STEPS).with_style(style.progress_chars("━╸─")))
}

fn set(bar: &ProgressBar, fraction: f64, message: String) {
    bar.set_position((fraction * STEPS as f64) as u64);
    bar.set_message(message);
}
