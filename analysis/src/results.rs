//! A sweep's rows, each in its place.

use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::OnceLock;

use indexmap::IndexSet;
use itertools::Itertools;
use odesweep_sweeps::report::Layout;
use odesweep_sweeps::{EvaluationId, Labels, Row, Status, Sweep, TrainingId};

use crate::curves::Curves;
use crate::metrics::MetricColumns;
use crate::{AnalysisError, ExportFormat, export};

/// The results of one sweep, finished or not. An evaluation that has no row counts as pending.
#[derive(Debug)]
pub struct Results {
    sweep: Sweep,
    /// The position of each of the sweep's conditions, by its labels.
    positions: HashMap<String, usize>,
    /// Of each condition as it was submitted: its labels, and its position unless they name none.
    submitted: Vec<(Labels, Option<usize>)>,
    records: Vec<Record>,
    pub(crate) metrics: MetricColumns,
    hardware: IndexSet<String>,
    pub(crate) curves: Curves,
    layouts: OnceLock<Vec<Layout>>,
    /// The records of no condition, and then those of each, by seed.
    groups: OnceLock<Vec<Vec<u32>>>,
}

/// A row without its labels and its metrics.
#[derive(Debug)]
pub struct Record {
    /// The training's identity.
    pub training: TrainingId,
    /// The evaluation's identity.
    pub evaluation: EvaluationId,
    /// The training's seed.
    pub seed: u64,
    /// How it ended, or that it has not.
    pub status: Status,
    /// Why it did not succeed.
    pub reason: Option<Box<str>>,
    /// How many times it was leased.
    pub attempts: u32,
    pub(crate) submitted: u32,
    /// Of the training and of the evaluation.
    pub(crate) hardware: [Option<u32>; 2],
    /// Its place in the columns of metrics.
    pub(crate) index: u32,
}

impl Results {
    /// With no rows yet.
    pub fn new(sweep: Sweep) -> Self {
        let positions = sweep.conditions().map(|labels| key(&labels)).zip(0..).collect();
        let (submitted, records, metrics, hardware, curves, layouts, groups) = Default::default();
        Self { sweep, positions, submitted, records, metrics, hardware, curves, layouts, groups }
    }

    /// Takes in a row, and places it by its condition's labels.
    pub fn add(&mut self, row: &Row) -> Result<(), AnalysisError> {
        let submitted = row.condition as usize;
        if submitted >= self.submitted.len() {
            self.submitted.resize_with(submitted + 1, Default::default);
        }
        if let Some(labels) = &row.labels {
            self.submitted[submitted] = (labels.clone(), self.positions.get(&key(labels)).copied());
        }
        let hardware = [&row.hardware, &row.evaluation_hardware].map(|name| {
            let (name, known) = (name.as_ref()?, &mut self.hardware);
            Some(known.get_index_of(name).unwrap_or_else(|| known.insert_full(name.clone()).0)
                as u32)
        });
        self.metrics.add(self.records.len(), &row.metrics_json).map_err(AnalysisError::Metrics)?;
        self.records.push(Record {
            training: row.training,
            evaluation: row.evaluation,
            seed: row.seed,
            status: row.status,
            reason: row.reason.as_deref().map(Box::from),
            attempts: row.attempts,
            submitted: row.condition,
            hardware,
            index: self.records.len() as u32,
        });
        self.groups.take();
        Ok(())
    }

    /// Whose they are.
    pub fn sweep(&self) -> &Sweep {
        &self.sweep
    }

    /// In the sweep's order and then by seed, so that no output depends on the order of arrival.
    pub fn records(&self) -> impl Iterator<Item = &Record> + Clone {
        self.groups().iter().flatten().map(|&index| &self.records[index as usize])
    }

    /// The text of each axis at a record.
    pub fn labels(&self, record: &Record) -> &Labels {
        &self.submitted[record.submitted as usize].0
    }

    /// Writes one record for each row.
    pub fn export(&self, format: ExportFormat, writer: impl Write) -> Result<(), AnalysisError> {
        export::write(self, format, &mut io::BufWriter::new(writer))
    }

    pub(crate) fn layouts(&self) -> &[Layout] {
        self.layouts.get_or_init(|| self.sweep.layouts())
    }

    /// The labels of each condition as it was submitted.
    pub(crate) fn all_labels(&self) -> impl Iterator<Item = &Labels> {
        self.submitted.iter().map(|(labels, _)| labels)
    }

    pub(crate) fn conditions(&self) -> usize {
        self.positions.len()
    }

    /// By seed.
    pub(crate) fn of_condition(&self, condition: usize) -> impl Iterator<Item = &Record> + Clone {
        self.groups()[condition + 1].iter().map(|&index| &self.records[index as usize])
    }

    pub(crate) fn successes(&self, condition: usize) -> impl Iterator<Item = &Record> + Clone {
        self.of_condition(condition).filter(|record| record.status == Status::Succeeded)
    }

    /// How many records belong to no condition.
    pub(crate) fn strays(&self) -> usize {
        self.groups()[0].len()
    }

    pub(crate) fn hardware(&self, number: u32) -> &str {
        &self.hardware[number as usize]
    }

    fn groups(&self) -> &[Vec<u32>] {
        self.groups.get_or_init(|| {
            let mut groups = vec![Vec::new(); self.conditions() + 1];
            for record in &self.records {
                let (_, condition) = self.submitted[record.submitted as usize];
                groups[condition.map_or(0, |it| it + 1)].push(record.index);
            }
            let seed = |index: &u32| self.records[*index as usize].seed;
            groups.iter_mut().for_each(|group| group.sort_by_key(seed));
            groups
        })
    }
}

fn key(labels: &Labels) -> String {
    labels.iter().sorted().flat_map(|(name, label)| [name, "\n", label, "\n"]).collect()
}
