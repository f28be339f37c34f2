//! The training, validation and test sets, and their batches.

use odesweep_sweeps::Settings;
use rand::seq::SliceRandom;

use crate::TaskError;
use crate::random::{Purpose, Stream, stream};

/// One of a task's three sets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    /// What gradients come from.
    Train = 0,
    /// What settings are chosen on.
    Validation = 1,
    /// What is reported.
    Test = 2,
}

/// How a task orders its training samples in an epoch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// As they were given.
    Fixed,
    /// Afresh in each epoch.
    Shuffled,
    /// Shuffled, and without the last batch if it is short and not the only one.
    ShuffledWhole,
}

/// Some samples, and the noise that goes with them.
#[derive(Clone)]
pub struct Batch {
    /// The set that they belong to.
    pub part: Part,
    /// The task's own numbers for the samples.
    pub samples: Vec<usize>,
    /// Epochs finished before it, for a batch that trains.
    pub epoch: u32,
    seed: u64,
    index: u64,
}

impl Batch {
    /// The batch's stream for a purpose. A task that samples a latent state has one for each `draw`.
    pub(crate) fn stream(&self, purpose: Purpose, draw: usize) -> Stream {
        let major = (draw as u64) << 40 | (self.part as u64) << 32 | u64::from(self.epoch);
        stream(self.seed, purpose, [major, self.index])
    }
}

/// The samples of each part. They depend on the split's seed alone, so all seeds of a sweep share them.
pub struct Parts {
    samples: [Vec<usize>; 3],
    order: Order,
}

impl Parts {
    /// Holds the validation set out of `train`, then applies the limits.
    pub fn holding_out(
        train: impl IntoIterator<Item = usize>,
        test: impl IntoIterator<Item = usize>,
        order: Order,
        settings: &Settings,
    ) -> Self {
        let (train, split): (Vec<_>, _) = (train.into_iter().collect(), settings.split());
        let held = validation_size(train.len(), settings).min(train.len().saturating_sub(1));
        let [validation, train] = choose(train, held, stream(split.seed, Purpose::Split, [0, 0]));
        Self::new([train, validation, test.into_iter().collect()], order, settings)
    }

    /// For data that is published in three sets. Its validation set is used if the split asks for any.
    pub(crate) fn published(
        mut samples: [Vec<usize>; 3],
        order: Order,
        settings: &Settings,
    ) -> Result<Self, TaskError> {
        if samples[Part::Train as usize].is_empty() || samples[Part::Test as usize].is_empty() {
            return Err(TaskError::TooLittleData(
                "the training set or the test set is empty; a shorter `task.window` may fill it",
            ));
        }
        if settings.split().validation == 0.0 {
            samples[Part::Validation as usize].clear();
        }
        Ok(Self::new(samples, order, settings))
    }

    /// Applies the limits to sets that are already apart. `test_limit` bounds the validation set too.
    pub fn new(samples: [Vec<usize>; 3], order: Order, settings: &Settings) -> Self {
        let mut limits =
            (0..).zip([settings.train_limit, settings.test_limit, settings.test_limit]);
        let samples = samples.map(|samples| match limits.next() {
            Some((part, Some(limit))) if limit < samples.len() => {
                let [chosen, _] = choose(
                    samples,
                    limit,
                    stream(settings.split().seed, Purpose::Split, [1, part]),
                );
                chosen
            }
            _ => samples,
        });
        Self { samples, order }
    }

    pub(crate) fn all_for_testing(count: usize) -> Self {
        Self { samples: [Vec::new(), Vec::new(), (0..count).collect()], order: Order::Fixed }
    }

    /// Takes these for parts of groups, and gives those of the groups' members, within the limits.
    pub(crate) fn of_groups(self, groups: &[Vec<usize>], settings: &Settings) -> Self {
        let members =
            |part: Vec<usize>| part.into_iter().flat_map(|group| groups[group].clone()).collect();
        Self::new(self.samples.map(members), self.order, settings)
    }

    /// The samples of one part.
    pub fn samples(&self, part: Part) -> &[usize] {
        &self.samples[part as usize]
    }

    /// The batches of a part. Only those of the training set depend on the epoch.
    pub(crate) fn batches(
        &self,
        part: Part,
        epoch: u32,
        seed: u64,
        settings: &Settings,
    ) -> Vec<Batch> {
        let mut samples = self.samples(part).to_vec();
        let size = if part == Part::Train { settings.batch_size } else { settings.test_batch_size };
        if part == Part::Train && self.order != Order::Fixed {
            samples.shuffle(&mut stream(seed, Purpose::Order, [epoch.into(), 0]));
            if self.order == Order::ShuffledWhole && samples.len() > size {
                samples.truncate(samples.len() / size * size);
            }
        }
        let batch = |(index, samples): (u64, &[usize])| Batch {
            part,
            samples: samples.to_vec(),
            epoch,
            seed,
            index,
        };
        (0..).zip(samples.chunks(size)).map(batch).collect()
    }
}

/// How many validation samples go with a training set of this size: at least one, if any were asked for.
pub(crate) fn validation_size(train: usize, settings: &Settings) -> usize {
    match settings.split().validation {
        0.0 => 0,
        fraction => ((fraction * train as f64).round() as usize).max(1),
    }
}

/// `count` of the samples and the rest, each in its old order. A larger count takes a superset.
pub(crate) fn choose(samples: Vec<usize>, count: usize, mut rng: Stream) -> [Vec<usize>; 2] {
    let mut ranks: Vec<_> = (0..samples.len()).collect();
    ranks.shuffle(&mut rng);
    let mut sides = [Vec::new(), Vec::new()];
    for (sample, rank) in samples.into_iter().zip(ranks) {
        sides[usize::from(rank >= count)].push(sample);
    }
    sides
}
