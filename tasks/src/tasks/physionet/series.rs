//! Patients' observations, normalised, and a batch of them on the union of their times.

use std::collections::BTreeMap;
use std::rc::Rc;

use odesweep_nets::{Engine, Shape, Tensor};

use crate::TaskError;
use crate::data::Arrays;
use crate::data::physionet::VARIABLES;

pub(super) const WIDTH: usize = VARIABLES.len();

struct Observation {
    slot: u32,
    variable: usize,
    value: f64,
}

pub(super) struct Patients {
    arrays: Rc<Arrays>,
    /// Each variable's least and greatest value, over all patients as in the paper.
    ranges: [[f32; 2]; WIDTH],
    pub(super) deaths: Vec<u8>,
}

/// One observation in a batch.
struct Entry {
    patient: usize,
    variable: usize,
    value: f64,
    /// Its share of the patient's mean: one over the variables, and over this one's observations.
    weight: f64,
}

/// A batch's observations at one time.
pub(super) struct Moment {
    /// From 0 to 1.
    pub(super) time: f64,
    patients: usize,
    entries: Vec<Entry>,
}

impl Patients {
    pub(super) fn new(arrays: Rc<Arrays>) -> Result<Self, TaskError> {
        arrays.get::<u32>("starts").and(arrays.get::<u32>("slots"))?;
        let mut ranges = [[f32::INFINITY, f32::NEG_INFINITY]; WIDTH];
        for (&variable, &value) in
            arrays.get::<u8>("variables")?.iter().zip(arrays.get::<f32>("values")?)
        {
            let [least, greatest] = &mut ranges[usize::from(variable)];
            (*least, *greatest) = (least.min(value), greatest.max(value));
        }
        Ok(Self { deaths: arrays.get::<u8>("deaths")?.to_vec(), ranges, arrays })
    }

    fn observations(&self, patient: usize) -> impl Iterator<Item = Observation> {
        const FOUND: &str = "`new` found it";
        let [starts, slots] =
            ["starts", "slots"].map(|name| self.arrays.get::<u32>(name).expect(FOUND));
        let (variables, values) = (
            self.arrays.get::<u8>("variables").expect(FOUND),
            self.arrays.get::<f32>("values").expect(FOUND),
        );
        (starts[patient] as usize..starts[patient + 1] as usize).map(move |i| {
            let variable = usize::from(variables[i]);
            // The Latent ODE's authors divide by the greatest value, not by the range.
            let [least, greatest] = self.ranges[variable].map(f64::from);
            let value =
                (f64::from(values[i]) - least) / if greatest == 0.0 { 1.0 } else { greatest };
            Observation { slot: slots[i], variable, value }
        })
    }

    /// The batch's observations in order of time. As in the paper's code, a time after admission at
    /// which every normalised value is 0 is dropped.
    pub(super) fn moments(&self, patients: &[usize]) -> Vec<Moment> {
        let mut slots = BTreeMap::<u32, Vec<Entry>>::from([(0, Vec::new())]);
        for (patient, &id) in patients.iter().enumerate() {
            for Observation { slot, variable, value } in self.observations(id) {
                slots.entry(slot).or_default().push(Entry {
                    patient,
                    variable,
                    value,
                    weight: 0.0,
                });
            }
        }
        slots.retain(|&slot, entries| slot == 0 || entries.iter().any(|entry| entry.value != 0.0));
        let mut counts = vec![[0.0; WIDTH]; patients.len()];
        slots.values().flatten().for_each(|entry| counts[entry.patient][entry.variable] += 1.0);
        slots.values_mut().flatten().for_each(|entry| {
            entry.weight = 1.0 / (counts[entry.patient][entry.variable] * WIDTH as f64)
        });
        let last = f64::from(slots.keys().next_back().map_or(1, |&last| last.max(1)));
        slots
            .into_iter()
            .map(|(slot, entries)| Moment {
                time: f64::from(slot) / last,
                patients: patients.len(),
                entries,
            })
            .collect()
    }
}

impl Moment {
    /// `[patients, values and then masks]`.
    pub(super) fn inputs(&self, engine: &Engine) -> Tensor {
        let both = |entry: &Entry| {
            [(0, entry.value), (WIDTH, 1.0)]
                .map(|(half, value)| (entry.patient * 2 * WIDTH + half + entry.variable, value))
        };
        engine.sparse(
            Shape::rows(self.patients, 2 * WIDTH),
            &self.entries.iter().flat_map(both).collect::<Vec<_>>(),
        )
    }

    /// The observed values and their weights, each `[patients, variables]`.
    pub(super) fn targets(&self, engine: &Engine) -> [Tensor; 2] {
        let of = |field: fn(&Entry) -> f64| {
            let entries: Vec<_> = self
                .entries
                .iter()
                .map(|entry| (entry.patient * WIDTH + entry.variable, field(entry)))
                .collect();
            engine.sparse(Shape::rows(self.patients, WIDTH), &entries)
        };
        [of(|entry| entry.value), of(|entry| entry.weight)]
    }

    pub(super) fn total_weight(&self) -> f64 {
        self.entries.iter().map(|entry| entry.weight).sum()
    }
}
