//! A small dense network in one launch forward and one backward.
//!
//! Launching its layers one by one would cost more than they do. Here a cube takes a few samples
//! through all of them, with a barrier after each.

use cubecl::prelude::*;

use super::Plan;
use super::elementwise::{Body, compute};
use crate::launch::{Arguments, Launch, UNITS};
use crate::program::evaluate;
use crate::{Buffer, Elementwise, Gpu, Program, Source, Target, View};

/// Multiply-adds in a cube's forward pass: a few microseconds, about what a launch costs.
const WORK_A_CUBE: usize = 1 << 15;
const LEAST_SAMPLES_A_CUBE: usize = 4;

/// One layer of a [`Perceptron`].
#[derive(Clone, Debug, Hash, PartialEq, Eq)]
pub struct DenseLayer {
    /// The values that it reads, without the time.
    pub inputs: usize,
    /// The values that it gives.
    pub outputs: usize,
    /// Whether its weights have a last column for the time.
    pub timed: bool,
    /// Where its weights start among the parameters, as `[output, input]`. Its biases follow them.
    pub start: usize,
    /// From the affine map's value to the layer's.
    pub activation: Program,
    /// From the layer's value and a factor, to that factor times the activation's slope.
    pub times_slope: Program,
}

impl DenseLayer {
    fn depth(&self) -> usize {
        self.inputs + usize::from(self.timed)
    }

    fn biases(&self) -> usize {
        self.start + self.outputs * self.depth()
    }
}

/// Dense layers on a batch.
pub struct Perceptron<'a> {
    /// Their parameters must follow one another.
    pub layers: &'a [DenseLayer],
    /// The flat parameters.
    pub parameters: &'a Buffer,
    /// Its points are the samples, along the first axis.
    pub time: Source<'a>,
}

#[derive(Clone, Debug, Hash, PartialEq, Eq)]
pub(crate) struct Pass {
    layers: Vec<DenseLayer>,
    parameters: usize,
    /// Its points are the samples.
    time: Body,
    /// The input, then each layer's output.
    values: Vec<usize>,
    samples_a_cube: usize,
}

#[derive(Clone, Debug, Hash, PartialEq, Eq)]
pub(crate) struct WayBack {
    /// Of each of the values, before its activation.
    cotangents: Vec<usize>,
    /// The flat gradient if there is one cube. Otherwise each cube's share of the layers' stretch of it.
    gradient: usize,
    is_shared_out: bool,
    /// Gets each sample's share of the time's cotangent.
    by_time: Option<usize>,
}

/// Where the layers' parameters start, and how many there are.
fn stretch(layers: &[DenseLayer]) -> (usize, usize) {
    let (start, last) = (layers[0].start, &layers[layers.len() - 1]);
    (start, last.biases() + last.outputs - start)
}

impl<'a> Perceptron<'a> {
    /// The pass's plan, and its cubes.
    fn plan(&self, launch: &mut Launch<'a>, batch: usize, values: Vec<usize>) -> (Pass, usize) {
        let samples_a_cube = (WORK_A_CUBE / stretch(self.layers).1).max(LEAST_SAMPLES_A_CUBE);
        let time = launch.body(Elementwise::copy([batch, 1, 1], self.time), &[]);
        let (layers, parameters) = (self.layers.to_vec(), launch.read(self.parameters));
        (Pass { layers, parameters, time, values, samples_a_cube }, batch.div_ceil(samples_a_cube))
    }
}

impl Gpu {
    /// Each layer's output.
    pub fn forward(&self, network: &Perceptron<'_>, x: &Buffer) -> Vec<Buffer> {
        let batch = x.len / network.layers[0].inputs;
        let outputs: Vec<_> =
            network.layers.iter().map(|layer| self.empty(batch * layer.outputs)).collect();
        let mut launch = Launch::default();
        let mut values = vec![launch.read(x)];
        values.extend(outputs.iter().map(|output| launch.write(output)));
        let (pass, cubes) = network.plan(&mut launch, batch, values);
        launch.run(self, Plan::Forward(pass), cubes);
        outputs
    }

    /// The input's cotangent, given each layer's input and the cotangent of the last affine map.
    /// Adds to the flat `gradient`, and writes each sample's share of the time's cotangent to `by_time`.
    ///
    /// A batch that is too large for one cube takes a second launch, to sum the cubes' gradients.
    pub fn backward(
        &self,
        network: &Perceptron<'_>,
        inputs: &[&Buffer],
        cotangent: &Buffer,
        gradient: &Buffer,
        by_time: Option<&Buffer>,
    ) -> Buffer {
        let (batch, (start, size)) =
            (inputs[0].len / network.layers[0].inputs, stretch(network.layers));
        let mut earlier: Vec<_> = inputs.iter().map(|input| self.empty(input.len)).collect();
        let mut launch = Launch::default();
        let values = inputs.iter().map(|input| launch.read(input)).collect();
        let (pass, cubes) = network.plan(&mut launch, batch, values);
        let shares = (cubes > 1).then(|| self.empty(cubes * size));
        let mut cotangents: Vec<_> = earlier.iter().map(|each| launch.write(each)).collect();
        cotangents.push(launch.read(cotangent));
        let back = WayBack {
            cotangents,
            gradient: launch.write(shares.as_ref().unwrap_or(gradient)),
            is_shared_out: shares.is_some(),
            by_time: by_time.map(|by_time| launch.write(by_time)),
        };
        launch.run(self, Plan::Backward(pass, back), cubes);
        if let Some(shares) = &shares {
            let sum = Elementwise::copy([1, 1, size], Source::Summed(shares, cubes));
            self.map(sum, &[Target::Added(gradient, View::new(start, [0, 0, 1]))]);
        }
        earlier.swap_remove(0)
    }
}

/// This cube's first sample, and the one after its last.
#[cube]
fn samples(arguments: &Arguments, #[comptime] pass: Pass) -> (usize, usize) {
    let first = CUBE_POS * pass.samples_a_cube;
    (first, (first + pass.samples_a_cube).min(arguments.size(pass.time.space, 0usize)))
}

#[cube]
fn time(arguments: &Arguments, #[comptime] pass: Pass, sample: usize) -> f32 {
    let outputs = compute(arguments, comptime!(pass.time.clone()), sample, Sequence::new());
    *outputs.index(0usize)
}

#[cube]
pub(super) fn forward(arguments: &mut Arguments, #[comptime] pass: Pass) {
    let (first, end) = samples(arguments, pass.clone());
    #[unroll]
    for depth in 0..comptime!(pass.layers.len()) {
        let layer = comptime!(pass.layers[depth].clone());
        let (x, y) = comptime!((pass.values[depth], pass.values[depth + 1]));
        let start = first * layer.outputs + UNIT_POS as usize;
        for index in range_stepped(start, end * layer.outputs, UNITS) {
            let (sample, output) = (index / layer.outputs, index % layer.outputs);
            let row = output * comptime!(layer.depth()) + layer.start;
            let mut sum = arguments.load(pass.parameters, output + comptime!(layer.biases()));
            for input in 0..layer.inputs {
                sum += arguments.load(pass.parameters, row + input)
                    * arguments.load(x, sample * layer.inputs + input);
            }
            if comptime!(layer.timed) {
                let weight = arguments.load(pass.parameters, row + layer.inputs);
                sum += weight * time(arguments, pass.clone(), sample);
            }
            let mut inputs = Sequence::<f32>::new();
            inputs.push(sum);
            let outputs = evaluate(comptime!(layer.activation.clone()), &inputs);
            arguments.store(y, index, *outputs.index(0usize));
        }
        sync_storage();
    }
}

#[cube]
pub(super) fn backward(
    arguments: &mut Arguments,
    #[comptime] pass: Pass,
    #[comptime] back: WayBack,
) {
    let (first, end) = samples(arguments, pass.clone());
    #[unroll]
    for done in 0..comptime!(pass.layers.len()) {
        let depth = comptime!(pass.layers.len() - 1 - done);
        let layer = comptime!(pass.layers[depth].clone());
        let (by_x, by_y) = comptime!((back.cotangents[depth], back.cotangents[depth + 1]));
        let start = first * layer.inputs + UNIT_POS as usize;
        for index in range_stepped(start, end * layer.inputs, UNITS) {
            let (sample, input) = (index / layer.inputs, index % layer.inputs);
            let mut sum = pull_back(arguments, pass.parameters, layer.clone(), by_y, sample, input);
            if comptime!(depth > 0) {
                let mut inputs = Sequence::<f32>::new();
                inputs.push(arguments.load(comptime!(pass.values[depth]), index));
                inputs.push(sum);
                let outputs =
                    evaluate(comptime!(pass.layers[depth - 1].times_slope.clone()), &inputs);
                sum = *outputs.index(0usize);
            }
            arguments.store(by_x, index, sum);
        }
        if first < end {
            add_gradient(arguments, pass.clone(), back.clone(), depth);
        }
        sync_storage();
    }
    if comptime!(back.by_time.is_some()) {
        for sample in range_stepped(first + UNIT_POS as usize, end, UNITS) {
            let mut sum = 0.0f32;
            #[unroll]
            for depth in 0..comptime!(pass.layers.len()) {
                let layer = comptime!(pass.layers[depth].clone());
                if comptime!(layer.timed) {
                    let (by_y, column) = comptime!((back.cotangents[depth + 1], layer.inputs));
                    sum += pull_back(
                        arguments,
                        pass.parameters,
                        layer.clone(),
                        by_y,
                        sample,
                        column.runtime(),
                    );
                }
            }
            arguments.store(comptime!(back.by_time.unwrap_or_default()), sample, sum);
        }
    }
}

/// A column of a layer's weights, times a sample's cotangent.
#[cube]
fn pull_back(
    arguments: &Arguments,
    #[comptime] parameters: usize,
    #[comptime] layer: DenseLayer,
    #[comptime] by_y: usize,
    sample: usize,
    column: usize,
) -> f32 {
    let mut sum = 0.0f32;
    for output in 0..layer.outputs {
        sum += arguments.load(parameters, output * comptime!(layer.depth()) + column + layer.start)
            * arguments.load(by_y, sample * layer.outputs + output);
    }
    sum
}

/// Each unit sums a few of a layer's parameters' gradients over the cube's samples.
#[cube]
fn add_gradient(
    arguments: &mut Arguments,
    #[comptime] pass: Pass,
    #[comptime] back: WayBack,
    #[comptime] depth: usize,
) {
    let (first, end) = samples(arguments, pass.clone());
    let layer = comptime!(pass.layers[depth].clone());
    let (x, by_y) = comptime!((pass.values[depth], back.cotangents[depth + 1]));
    let (width, weights) = comptime!((layer.depth(), layer.biases() - layer.start));
    for index in range_stepped(UNIT_POS as usize, comptime!(weights + layer.outputs), UNITS) {
        let is_weight = index < weights;
        let (output, input) = (select(is_weight, index / width, index - weights), index % width);
        let mut sum = 0.0f32;
        for sample in first..end {
            let mut factor = 1.0f32;
            if is_weight && input < layer.inputs {
                factor = arguments.load(x, sample * layer.inputs + input);
            } else if is_weight {
                factor = time(arguments, pass.clone(), sample);
            }
            sum += factor * arguments.load(by_y, sample * layer.outputs + output);
        }
        if comptime!(back.is_shared_out) {
            let (start, size) = comptime!(stretch(&pass.layers));
            let place = CUBE_POS * size + index + comptime!(layer.start - start);
            arguments.store(back.gradient, place, sum);
        } else {
            sum += arguments.load(back.gradient, index + layer.start);
            arguments.store(back.gradient, index + layer.start, sum);
        }
    }
}
