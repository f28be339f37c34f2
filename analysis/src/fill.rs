//! Fills a layout with numbers.

use itertools::Itertools;
use odesweep_sweeps::report::{Candidate, Column, Epoch, Goal, LayoutRow};

use crate::hardware::is_time;
use crate::selection::Selection;
use crate::statistics::Estimates;
use crate::tally::Tally;
use crate::{AnalysisError, Cell, Measurement, Table, TableRow, cautions, notes, verdict};

/// Of a program's, in a table that names no columns.
const MAX_FOUND_METRICS: usize = 8;

/// A table's statistics, for the candidates that its rows show.
pub(crate) struct Numbers<'a> {
    pub(crate) selection: &'a Selection<'a>,
    pub(crate) chosen: &'a [Option<&'a Candidate>],
    pub(crate) columns: Vec<Column>,
    estimates: Estimates,
    /// The baseline row's condition, once it has one, and the differences from it.
    differences: Option<(usize, Estimates)>,
    /// Whether the run is too small or on other data for any verdict.
    pub(crate) is_reduced: bool,
}

impl<'a> Numbers<'a> {
    pub(crate) fn new(
        selection: &'a Selection<'a>,
        chosen: &'a [Option<&'a Candidate>],
    ) -> Result<Self, AnalysisError> {
        let Selection { results, layout, .. } = *selection;
        let found = results.metrics.names().filter(|_| layout.shows_all_metrics);
        let found = found.take(MAX_FOUND_METRICS).map(Column::of_metric);
        let columns = found.chain(layout.columns.iter().cloned()).collect_vec();
        let shown = columns.iter().filter_map(Column::metric).map(str::to_owned);
        let metrics = shown.chain(layout.order.iter().map(|order| order.metric.clone()));
        let conditions = chosen.iter().flatten().map(|candidate| candidate.condition).unique();
        let samples = selection.samples(conditions, metrics.collect())?;

        let baseline = layout.baseline.and_then(|row| chosen[row]).map(|it| it.condition);
        let differences = baseline.map(|it| Ok::<_, AnalysisError>((it, samples.differences(it)?)));
        let has_other_seeds =
            layout.paper_seeds.is_some_and(|it| it != results.sweep().plan().seeds);
        Ok(Self {
            selection,
            chosen,
            columns,
            estimates: samples.estimates()?,
            differences: differences.transpose()?,
            is_reduced: has_other_seeds
                || results.sweep().is_limited()
                || cautions::has_caveats(results),
        })
    }

    pub(crate) fn table(&self) -> Table {
        let layout = self.selection.layout;
        let mut columns = self.columns.clone();
        let mut rows = layout
            .rows
            .iter()
            .zip(self.chosen)
            .map(|(row, &chosen)| TableRow {
                labels: row.labels.clone(),
                cells: columns.iter().map(|column| self.cell(column, row, chosen)).collect(),
                note: row.no_verdict.clone(),
            })
            .collect_vec();
        columns
            .iter()
            .enumerate()
            .for_each(|(index, column)| self.mark_best(column, index, &mut rows));
        if matches!(layout.epoch, Epoch::Best(_)) {
            columns.push(Column::of_setting("epoch"));
            for (row, chosen) in rows.iter_mut().zip(self.chosen) {
                let epoch = chosen.and_then(|chosen| self.selection.epoch(chosen.condition));
                row.cells.push(Cell::Setting(epoch.map(|epoch| epoch.to_string())));
            }
        }
        if let Some(order) = layout.order.as_ref().filter(|it| self.can_rank(&it.metric)) {
            let losses =
                self.chosen.iter().map(|&chosen| self.loss(&order.metric, order.goal, chosen));
            let ranked = losses.map(|loss| loss.unwrap_or(f64::INFINITY)).zip(rows);
            rows = ranked.sorted_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, row)| row).collect();
        }
        let (title, headings) = (layout.title.clone(), layout.headings.clone());
        let notes = notes::of_table(self, &rows);
        Table { title, headings, columns, spread: layout.spread, rows, notes }
    }

    /// The processors of the rows' times of one metric.
    pub(crate) fn timers(&self, metric: &str) -> impl Iterator<Item = Option<&str>> {
        self.chosen.iter().map(move |&chosen| self.selection.timer(chosen?.condition, metric))
    }

    fn can_rank(&self, metric: &str) -> bool {
        self.selection.can_rank(metric, self.chosen.iter().flatten().map(|it| it.condition))
    }

    pub(crate) fn tally_of_candidates(&self, row: &LayoutRow) -> Tally {
        row.candidates.iter().map(|it| Tally::of(self.selection.results, it.judged_at)).sum()
    }

    fn cell(&self, column: &Column, row: &LayoutRow, chosen: Option<&Candidate>) -> Cell {
        let Some(metric) = column.metric() else {
            return Cell::Setting(chosen.and_then(|it| it.settings.get(&column.name).cloned()));
        };
        let published = row.published.get(metric).copied();
        let Some(chosen) = chosen else {
            let shortfall = Some(self.why_none_is_chosen(row));
            return Cell::Metric(Measurement { shortfall, published, ..Measurement::default() });
        };
        let ours = self.measurement(metric, chosen.condition);
        let is_comparable = !(self.is_reduced || is_time(metric))
            && (ours.shortfall.is_none()
                && row.no_verdict.is_none()
                && chosen.departures.is_empty());
        let compared = ours.estimate.zip(published).filter(|_| is_comparable);
        let layout = self.selection.layout;
        let decimals = || {
            let all = layout.rows.iter().filter_map(|row| row.published.get(metric));
            verdict::decimals(all.flat_map(|it| [it.mean].into_iter().chain(it.sd)), column.digits)
        };
        let agrees = compared.and_then(|(ours, theirs)| {
            verdict::agrees(ours, theirs, layout.paper_seeds, decimals())
        });
        Cell::Metric(Measurement { published, agrees, ..ours })
    }

    fn measurement(&self, metric: &str, condition: usize) -> Measurement {
        let (selection, estimate) = (self.selection, self.estimates.get(metric, condition));
        let is_alike = |other| {
            !is_time(metric) || selection.timer(other, metric) == selection.timer(condition, metric)
        };
        let differences = self.differences.as_ref();
        let differences =
            differences.filter(|(baseline, _)| *baseline != condition && is_alike(*baseline));
        let tally = Tally::of(selection.results, condition);
        let n = estimate.map_or(0, |estimate| estimate.n);
        Measurement {
            estimate,
            shortfall: tally.shortfall(n, selection.why_unmeasured(condition, metric)),
            difference: differences.and_then(|(_, differences)| differences.get(metric, condition)),
            ..Measurement::default()
        }
    }

    /// Lower is better. A row that is short of seeds has none, since its mean flatters it.
    fn loss(&self, metric: &str, goal: Goal, chosen: Option<&Candidate>) -> Option<f64> {
        let estimate = self.estimates.get(metric, chosen?.condition)?;
        (estimate.n == self.selection.results.sweep().plan().seeds)
            .then(|| goal.as_loss(estimate.mean))
    }

    /// No cell is the best unless it beats another, on the same processor if they are times.
    fn mark_best(&self, column: &Column, index: usize, rows: &mut [TableRow]) {
        let Some((metric, goal)) = column.metric().zip(column.best) else { return };
        let losses =
            self.chosen.iter().map(|&chosen| self.loss(metric, goal, chosen)).collect_vec();
        let best = losses.iter().flatten().copied().reduce(f64::min);
        if losses.iter().flatten().all_equal() || !self.can_rank(metric) {
            return;
        }
        for (row, loss) in rows.iter_mut().zip(losses) {
            if let Cell::Metric(measurement) = &mut row.cells[index] {
                measurement.is_best = loss == best;
            }
        }
    }

    fn why_none_is_chosen(&self, row: &LayoutRow) -> String {
        match self.tally_of_candidates(row).unsuccessful() {
            _ if !self.selection.can_tune(row) => "untuned; timed on different hardware".to_owned(),
            reasons if reasons.is_empty() => "untuned; a criterion was not measured".to_owned(),
            reasons => format!("untuned; {reasons}"),
        }
    }
}
