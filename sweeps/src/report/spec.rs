//! A table as it is written under `report`.

use itertools::Itertools;

use super::catalogue::needs_validation;
use super::plot::PlotSpec;
use super::tune::{TuneSpec, best_by};
use super::{Catalogue, Column, Criterion, Epoch, LayoutRow, Published, Spread};
use crate::error::{Checked, Origin, Problem};
use crate::path::Path;
use crate::registry::{Range, Registry};
use crate::selector::Selector;
use crate::yaml::{Content, Node};

pub(crate) const KEYS: [&str; 11] = [
    "title",
    "columns",
    "spread",
    "rows",
    "where",
    "order",
    "baseline",
    "tune",
    "epoch",
    "choose_on_test",
    "plots",
];

#[derive(Debug)]
pub(crate) struct TableSpec {
    pub(super) title: Option<String>,
    pub(super) columns: Vec<Column>,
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
    /// Leaves out the conditions that it does not match.
    pub(super) selector: Option<Selector>,
    pub(super) order: Option<Criterion>,
    pub(super) epoch: (Epoch, Origin),
    pub(super) plots: Vec<PlotSpec>,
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
            columns: catalogue.columns.clone(),
            shows_all_metrics: catalogue.is_open,
            settings: Vec::new(),
            validation_column: None,
            spread: Spread::StandardDeviation,
            rows: Vec::new(),
            baseline: None,
            tune: None,
            selector: None,
            order: None,
            epoch: (Epoch::Last, Origin::Default),
            plots: Vec::new(),
        }
    }

    /// Has the first table draw its curves, unless some table names a plot.
    pub(crate) fn draw_something(tables: &mut [Self], catalogue: &Catalogue) {
        if tables.iter().all(|table| table.plots.is_empty())
            && let Some(first) = tables.first_mut()
        {
            first.plots.push(PlotSpec::usual(catalogue));
        }
    }

    /// What it chooses settings and epochs by.
    pub(super) fn criteria(&self) -> impl Iterator<Item = &Criterion> {
        let epoch = if let Epoch::Best(criterion) = &self.epoch.0 { Some(criterion) } else { None };
        self.tune.iter().flat_map(|tune| &tune.by).chain(epoch)
    }

    /// Makes it choose among candidates, and show the settings that it chose.
    pub(super) fn tuned(mut self, tune: TuneSpec) -> Self {
        self.columns.extend(tune.over.iter().map(|path| Column::of_setting(&path.to_string())));
        Self { settings: tune.over.clone(), tune: Some(tune), ..self }
    }

    pub(crate) fn parse(node: &Node, catalogue: &Catalogue, registry: &Registry) -> Checked<Self> {
        let [title, columns, spread, rows, selector, order, baseline, tune, epoch, on_test, plots] =
            node.fields("report", KEYS)?;
        let select = |node: Option<&Node>, key| {
            node.map(|it| Selector::parse(it, key, registry)).transpose()
        };
        let plots = plots.map_or(&[][..], Node::items).iter();
        let mut table = Self {
            title: title.map(|title| title.text("title")).transpose()?,
            baseline: select(baseline, "baseline")?,
            selector: select(selector, "where")?,
            order: order.map(|it| extreme(it, "order", catalogue, registry)).transpose()?,
            plots: plots.map(|plot| PlotSpec::parse(plot, catalogue, registry)).try_collect()?,
            ..Self::following_axes(catalogue)
        };
        if let Some(tune) = tune {
            table = table.tuned(TuneSpec::parse(tune, catalogue, registry)?);
        }
        if let Some(node) = epoch {
            table.epoch = (parse_epoch(node, catalogue, registry)?, node.origin);
        }
        let may_use_test_data = on_test.map_or(Ok(false), |node| node.flag("choose_on_test"))?;
        if let Some(Criterion { metric, .. }) = table
            .criteria()
            .find(|it| !may_use_test_data && catalogue.is_of_the_test_set(&it.metric))
        {
            let message = format!(
                "choosing by `{metric}` looks at the test data; use a validation metric, or add `choose_on_test: true`"
            );
            return Err(Problem::Impossible(message).at(tune.or(epoch).unwrap_or(node).origin));
        }
        if let Some(spread) = spread {
            table.spread = spread.one_of("spread", &Spread::ALL.map(|it| (it.as_str(), it)))?;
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
        let (column, path) = Column::parse(node, catalogue, registry)?;
        if needs_validation(&column.name) {
            self.validation_column = Some(node.origin);
        }
        if self.columns.iter().any(|other| other.name == column.name) {
            return Err(
                Problem::Duplicate { what: "the column", name: column.name }.at(node.origin)
            );
        }
        self.settings.extend(path);
        self.columns.push(column);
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

/// Reads `{min: metric}` or `{max: metric}`.
fn extreme(
    node: &Node,
    key: &str,
    catalogue: &Catalogue,
    registry: &Registry,
) -> Checked<Criterion> {
    node.fields(key, ["min", "max"])?;
    best_by(node, catalogue, registry)
}

fn parse_epoch(node: &Node, catalogue: &Catalogue, registry: &Registry) -> Checked<Epoch> {
    Ok(match node.content {
        Content::Map(_) => Epoch::Best(extreme(node, "epoch", catalogue, registry)?),
        _ if node.as_number().is_some() => Epoch::Number(Range::COUNT.check(node, "epoch")? as u32),
        _ => node.one_of("epoch", &[("last", ())]).map(|()| Epoch::Last)?,
    })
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
