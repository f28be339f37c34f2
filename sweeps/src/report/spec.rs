//! A table as it is written under `report`.

use indexmap::IndexSet;
use itertools::Itertools;

use super::catalogue::needs_validation;
use super::tune::TuneSpec;
use super::{Catalogue, Column, LayoutRow, Published, Spread};
use crate::error::{Checked, Origin, Problem};
use crate::path::Path;
use crate::registry::{Range, Registry, settings};
use crate::selector::Selector;
use crate::yaml::Node;

pub(crate) const KEYS: [&str; 7] =
    ["title", "columns", "spread", "rows", "baseline", "tune", "epoch"];

#[derive(Debug)]
pub(crate) struct TableSpec {
    pub(super) title: Option<String>,
    pub(super) columns: IndexSet<Column>,
    /// Whether it also shows whatever a program measures.
    pub(super) shows_all_metrics: bool,
    /// The paths of the columns that are settings.
    pub(super) settings: Vec<Path>,
    /// Where a column asks for a metric of the validation split.
    pub(super) validation_column: Option<Origin>,
    pub(super) spread: Spread,
    /// Empty where the rows follow the axes.
    pub(super) rows: Vec<RowSpec>,
    pub(super) baseline: Option<Selector>,
    pub(super) tune: Option<TuneSpec>,
}

#[derive(Debug)]
pub(super) struct RowSpec {
    pub(super) selector: Selector,
    /// The row, with no candidates yet.
    pub(super) row: LayoutRow,
}

impl TableSpec {
    pub(crate) fn following_axes(catalogue: &Catalogue) -> Self {
        Self {
            title: None,
            columns: catalogue.columns.iter().cloned().collect(),
            shows_all_metrics: catalogue.is_open,
            settings: Vec::new(),
            validation_column: None,
            spread: Spread::StandardDeviation,
            rows: Vec::new(),
            baseline: None,
            tune: None,
        }
    }

    /// Makes it choose among candidates, and show the settings that it chose.
    pub(super) fn tuned(mut self, tune: TuneSpec) -> Self {
        self.columns.extend(tune.over.iter().map(|path| Column::Setting(path.to_string())));
        Self { settings: tune.over.clone(), tune: Some(tune), ..self }
    }

    pub(crate) fn parse(node: &Node, catalogue: &Catalogue, registry: &Registry) -> Checked<Self> {
        let [title, columns, spread, rows, baseline, tune, epoch] = node.fields("report", KEYS)?;
        let mut table = Self {
            title: title.map(|title| title.text("title")).transpose()?,
            baseline: baseline
                .map(|baseline| Selector::parse(baseline, "baseline", registry))
                .transpose()?,
            ..Self::following_axes(catalogue)
        };
        if let Some(tune) = tune {
            table = table.tuned(TuneSpec::parse(tune, catalogue, registry)?);
        }
        if let Some(epoch) = epoch {
            // Evaluations run on the final checkpoint, so that is the one epoch a table can show.
            epoch.one_of("epoch", &[("last", ())])?;
        }
        if let Some(spread) = spread {
            let spreads = [Spread::StandardDeviation, Spread::StandardError];
            table.spread =
                spread.one_of("spread", &spreads.map(|spread| (spread.as_str(), spread)))?;
        }
        if let Some(columns) = columns {
            (table.columns, table.settings, table.shows_all_metrics) = Default::default();
            for node in columns.some_items("columns")? {
                table.add_column(node, catalogue, registry)?;
            }
        }
        if let Some(rows) = rows {
            table.rows = rows
                .some_items("rows")?
                .iter()
                .map(|node| table.parse_row(node, registry))
                .try_collect()?;
        }
        Ok(table)
    }

    fn add_column(
        &mut self,
        node: &Node,
        catalogue: &Catalogue,
        registry: &Registry,
    ) -> Checked<()> {
        let name = node.text("columns")?;
        let keys = registry
            .settings()
            .iter()
            .chain(settings::EVALUATION)
            .map(|setting| setting.name)
            .collect_vec();
        let column = match catalogue.check(&name, node.origin, &keys, registry) {
            Ok(()) => Column::Metric(name.clone()),
            Err(_)
                if catalogue.is_open
                    || name.split('.').next().is_some_and(|key| keys.contains(&key)) =>
            {
                self.settings.push(Path::parse(&name, node.origin, registry)?.0);
                Column::Setting(name.clone())
            }
            Err(unknown) => return Err(unknown),
        };
        if needs_validation(&name) {
            self.validation_column = Some(node.origin);
        }
        if !self.columns.insert(column) {
            return Err(Problem::Duplicate { what: "the column", name }.at(node.origin));
        }
        Ok(())
    }

    fn parse_row(&self, node: &Node, registry: &Registry) -> Checked<RowSpec> {
        let [label, selector, published, no_verdict] =
            node.fields("rows", ["label", "where", "published", "no_verdict"])?;
        let mut row = LayoutRow {
            labels: vec![label.ok_or_else(|| node.missing("a row", "label"))?.text("label")?],
            no_verdict: no_verdict.map(|note| note.text("no_verdict")).transpose()?,
            ..LayoutRow::default()
        };
        let metrics = self.columns.iter().filter_map(Column::metric);
        for entry in published.map_or(Ok(&[][..]), |published| published.entries("published"))? {
            if !metrics.clone().contains(entry.key.as_str()) {
                return Err(Problem::unknown("column", &entry.key, metrics).at(entry.origin));
            }
            row.published.insert(entry.key.clone(), parse_published(&entry.value, &entry.key)?);
        }
        let selector = Selector::parse(
            selector.ok_or_else(|| node.missing("a row", "where"))?,
            "where",
            registry,
        )?;
        Ok(RowSpec { selector, row })
    }
}

fn parse_published(node: &Node, key: &str) -> Checked<Published> {
    match node.items() {
        [mean] => Ok(Published { mean: Range::ANY.check(mean, key)?, sd: None }),
        [mean, sd] => Ok(Published {
            mean: Range::ANY.check(mean, key)?,
            sd: Some(Range::NON_NEGATIVE.check(sd, key)?),
        }),
        _ => Err(node.expected(key, "a mean, or [mean, sd]")),
    }
}
