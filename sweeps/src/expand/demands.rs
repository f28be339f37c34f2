//! What a sweep's cells ask of their data and of their precision, gathered as they are counted.

use indexmap::{IndexMap, IndexSet};

use crate::registry::Task;
use crate::value::number_text;
use crate::{Gradient, Integrator, Model, Settings, Stepping, Upload};

#[derive(Debug, Clone, Default)]
pub(crate) struct Demands {
    /// For each task, the most training samples that a cell needs, unless one needs them all.
    pub(crate) samples: IndexMap<&'static str, Option<usize>>,
    /// What they read of the user's own files.
    pub(crate) uploads: IndexSet<Upload>,
    /// The columns of a table that names none.
    pub(crate) columns: IndexSet<&'static str>,
    /// Whether some cell trains with no validation set.
    pub(crate) lacks_validation: bool,
    /// Whether some cell has a `train_limit` or a `test_limit`.
    pub(crate) is_limited: bool,
    /// Whether some flow is solved with fixed steps.
    has_fixed_step_flow: bool,
    /// Whether some flow has more channels than its data.
    has_augmented_flow: bool,
    /// The tightest tolerance that each dtype is asked for and cannot resolve, with its resolution.
    unresolved: IndexMap<&'static str, [f64; 2]>,
}

impl Demands {
    pub(super) fn add(&mut self, task: &Task, settings: &Settings) {
        let most = self.samples.entry(task.description.name).or_insert(Some(0));
        *most = most.zip(settings.samples_needed()).map(|(most, own)| most.max(own));
        self.uploads.extend(settings.upload());
        self.columns.extend((task.columns)(settings));
        self.lacks_validation |= settings.split().validation == 0.0 && !settings.is_program();
        self.is_limited |= settings.train_limit.or(settings.test_limit).is_some();
        self.has_augmented_flow |= (task.is_flow)(settings) && settings.model != Model::Node;
        self.add_integrator(task, &settings.solver, settings);
        if let Gradient::Adjoint { tolerance: Some(backward) }
        | Gradient::Seminorm { tolerance: Some(backward) } = settings.gradient
        {
            self.add_tolerance(backward.rtol, settings);
        }
    }

    pub(super) fn add_integrator(
        &mut self,
        task: &Task,
        integrator: &Integrator,
        settings: &Settings,
    ) {
        for solver in integrator.candidates() {
            match solver.stepping {
                Stepping::Adaptive { rtol, .. } => self.add_tolerance(rtol, settings),
                Stepping::Fixed { .. } => self.has_fixed_step_flow |= (task.is_flow)(settings),
            }
        }
    }

    fn add_tolerance(&mut self, rtol: f64, settings: &Settings) {
        let (dtype, resolution) = settings.dtype.resolution();
        if rtol < resolution {
            let [tightest, _] = self.unresolved.entry(dtype).or_insert([rtol, resolution]);
            *tightest = tightest.min(rtol);
        }
    }

    /// For the reader of a table that shows these metrics.
    pub(crate) fn cautions(&self, metrics: &[&str]) -> Vec<&'static str> {
        let shows =
            |name: &str| metrics.iter().any(|metric| metric.rsplit('.').next() == Some(name));
        let cautions = [
            (
                self.is_limited,
                "The sweep uses a subset of its data: it sets train_limit or test_limit.",
            ),
            (
                self.has_fixed_step_flow && (shows("nll") || shows("negative_elbo")),
                "Under fixed steps a flow's density need not integrate to 1, so its score can beat the true one.",
            ),
            (
                self.has_augmented_flow && shows("nll"),
                "For every model but node, nll is an upper bound.",
            ),
        ];
        cautions.into_iter().filter_map(|(applies, text)| applies.then_some(text)).collect()
    }

    /// For whoever is about to run the sweep.
    pub(crate) fn notes(&self) -> Vec<String> {
        let note = |(dtype, &[rtol, resolution]): (&&str, &[f64; 2])| {
            format!(
                "a relative tolerance of {} is below the {resolution:.1e} that {dtype} can resolve. \
                 It is used as written, and NFE will depend on rounding",
                number_text(rtol)
            )
        };
        self.unresolved.iter().map(note).collect()
    }
}
