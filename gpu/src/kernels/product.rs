//! Convolutions and dense layers, as products of a matrix of patches that is never written out.
//!
//! A cube computes a tile of the result from slices of both factors in shared memory, and each of its
//! units keeps a square of that tile in registers.

use cubecl::prelude::*;

use super::Plan;
use super::elementwise::{Body, compute, store};
use super::patches::element;
use crate::launch::{Arguments, Launch, UNITS};
use crate::queue::Matrix;
use crate::{Buffer, Elementwise, Gpu, Patches, Precision, Program, Source, Target, View};

/// The side of a unit's square.
const SIDE: usize = 4;
/// The terms of each sum in one slice.
const DEPTH: usize = 16;
/// A weight gradient has few tiles and long sums, so the sums are split among about this many cubes.
const BUSY_CUBES: usize = 512;
const LEAST_TERMS_A_SPLIT: usize = 16 * DEPTH;

#[derive(Clone, Debug, Hash, PartialEq, Eq)]
pub(crate) struct Product {
    patches: Patches,
    /// Whether the left factor is the patches' transpose.
    is_transposed: bool,
    /// The right factor's.
    columns: usize,
    factors: [usize; 2],
    /// The place of the result's rows, the terms of a sum, the terms in a split and the splits.
    sizes: usize,
    /// Its first input is the sum.
    finish: Body,
}

/// A tile's rows and columns. A narrow result gets a narrow tile, so that few units idle.
fn tile(columns: usize) -> (usize, usize) {
    let width = columns.next_power_of_two().clamp(16, 64);
    (UNITS * SIDE * SIDE / width, width)
}

impl Gpu {
    /// The patches of `images` times `weights`, which has a row for each of their columns, and then
    /// through `finish`. That is given the product before its sources, and its last axis is the weights' columns.
    pub fn convolve(
        &self,
        patches: Patches,
        images: &Buffer,
        weights: &Buffer,
        mut finish: Elementwise<'_>,
    ) -> Buffer {
        if self.precision == Precision::Tf32 {
            let product = self.on_tensor_cores(patches, false, [images, weights]);
            let sources = [Source::Whole(&product)].into_iter().chain(finish.sources.drain(..));
            return self.mapped(Elementwise { sources: sources.collect(), ..finish });
        }
        let out = self.empty(finish.points());
        self.multiply(patches, false, [images, weights], finish, &out, 1);
        out
    }

    /// Adds the patches' transpose times `cotangent`, which has a row for each site, to a view of
    /// `gradient` whose axes are the taps, the images' channels and the cotangent's.
    pub fn correlate(
        &self,
        patches: Patches,
        [images, cotangent]: [&Buffer; 2],
        gradient: &Buffer,
        view: View,
    ) {
        let (rows, sites) = (patches.columns(), patches.sites(images));
        let columns = cotangent.len / sites;
        let (parts, splits) = if self.precision == Precision::Tf32 {
            (self.on_tensor_cores(patches, true, [images, cotangent]), 1)
        } else {
            let (height, width) = tile(columns);
            let tiles = rows.div_ceil(height) * columns.div_ceil(width);
            let splits = (BUSY_CUBES / tiles).min(sites / LEAST_TERMS_A_SPLIT).max(1);
            let (space, program) = ([splits, rows, columns], Program::identity());
            let finish = Elementwise { space, program, sources: Vec::new() };
            let parts = self.empty(finish.points());
            self.multiply(patches, true, [images, cotangent], finish, &parts, splits);
            (parts, splits)
        };
        let space = [rows / patches.channels, patches.channels, columns];
        let sum = Elementwise::copy(space, Source::Summed(&parts, splits));
        self.map(sum, &[Target::Added(gradient, view)]);
    }

    fn multiply(
        &self,
        patches: Patches,
        is_transposed: bool,
        factors: [&Buffer; 2],
        finish: Elementwise<'_>,
        out: &Buffer,
        splits: usize,
    ) {
        let [rows, terms] = left_dims(patches, factors[0], is_transposed);
        let (mut launch, columns) = (Launch::default(), factors[1].len / terms);
        let plan = Product {
            patches,
            is_transposed,
            columns,
            factors: factors.map(|factor| launch.read(factor)),
            sizes: launch.sizes([rows, terms, terms.div_ceil(splits), splits]),
            finish: launch.body(finish, &[Target::Whole(out)]),
        };
        let (height, width) = tile(columns);
        let cubes = splits * rows.div_ceil(height) * columns.div_ceil(width);
        launch.run(self, Plan::Product(plan), cubes);
    }

    fn on_tensor_cores(
        &self,
        patches: Patches,
        is_transposed: bool,
        [images, right]: [&Buffer; 2],
    ) -> Buffer {
        let [rows, terms] = left_dims(patches, images, is_transposed);
        let unfolded = (!patches.are_in_place()).then(|| self.unfold(patches, images));
        let (left, columns) = (unfolded.as_ref().unwrap_or(images), right.len / terms);
        let out = self.empty(rows * columns);
        self.queue.matmul([
            Matrix { buffer: left, dims: left_dims(patches, images, false), is_transposed },
            Matrix { buffer: right, dims: [terms, columns], is_transposed: false },
            Matrix { buffer: &out, dims: [rows, columns], is_transposed: false },
        ]);
        out
    }
}

fn left_dims(patches: Patches, images: &Buffer, is_transposed: bool) -> [usize; 2] {
    let (sites, columns) = (patches.sites(images), patches.columns());
    if is_transposed { [columns, sites] } else { [sites, columns] }
}

#[cube]
pub(super) fn multiply(arguments: &mut Arguments, #[comptime] plan: Product) {
    let (height, width) = comptime!(tile(plan.columns));
    let across = comptime!(plan.columns.div_ceil(width));
    // The padding spreads a slice's rows over the banks of shared memory.
    let pitch = comptime!(height + SIDE);
    let (rows, length) = (arguments.size(plan.sizes, 0usize), arguments.size(plan.sizes, 2usize));
    let down = (rows + comptime!(height - 1)) / height;
    let (split, unit) = (CUBE_POS / across / down, UNIT_POS as usize);
    let (top, left) = (CUBE_POS / across % down * height, CUBE_POS % across * width);
    let end = ((split + 1) * length).min(arguments.size(plan.sizes, 1usize));
    let (y, x) = (unit / comptime!(width / SIDE) * SIDE, unit % comptime!(width / SIDE) * SIDE);

    let mut lefts = SharedMemory::<f32>::new_aligned(comptime!(DEPTH * pitch), 16usize);
    let mut rights = SharedMemory::<f32>::new_aligned(comptime!(DEPTH * width), 16usize);
    let mut sums = Array::<f32>::new(comptime!(SIDE * SIDE));
    #[unroll]
    for index in 0..comptime!(SIDE * SIDE) {
        sums[index] = 0.0;
    }
    for first in range_stepped(split * length, end, DEPTH) {
        for index in range_stepped(unit, comptime!(DEPTH * height), UNITS) {
            // Neighbouring units read neighbouring channels.
            let row = if comptime!(plan.is_transposed) { index % height } else { index / DEPTH };
            let term = if comptime!(plan.is_transposed) { index / height } else { index % DEPTH };
            let mut value = 0.0f32;
            if top + row < rows && first + term < end {
                value = left_factor(arguments, plan.clone(), top + row, first + term);
            }
            lefts[term * pitch + row] = value;
        }
        for index in range_stepped(unit, comptime!(DEPTH * width), UNITS) {
            let (term, column) = (first + index / width, left + index % width);
            let mut value = 0.0f32;
            if term < end && column < plan.columns {
                value = arguments.load(comptime!(plan.factors[1]), term * plan.columns + column);
            }
            rights[index] = value;
        }
        sync_cube();
        for term in 0..DEPTH {
            #[unroll]
            for index in 0..comptime!(SIDE * SIDE) {
                sums[index] += lefts[term * pitch + y + comptime!(index / SIDE)]
                    * rights[term * width + x + comptime!(index % SIDE)];
            }
        }
        sync_cube();
    }

    // The finish compiles once if it is a loop, which must index a copy or the sums would leave their registers.
    let mut square = Array::<f32>::new(comptime!(SIDE * SIDE));
    #[unroll]
    for index in 0..comptime!(SIDE * SIDE) {
        square[index] = sums[index];
    }
    for index in 0..comptime!(SIDE * SIDE) {
        let (row, column) = (top + y + index / SIDE, left + x + index % SIDE);
        if row < rows && column < plan.columns && split < arguments.size(plan.sizes, 3usize) {
            let point = (split * rows + row) * plan.columns + column;
            let mut inputs = Sequence::<f32>::new();
            inputs.push(square[index]);
            let outputs = compute(arguments, comptime!(plan.finish.clone()), point, inputs);
            store(arguments, comptime!(plan.finish.clone()), point, &outputs);
        }
    }
}

#[cube]
fn left_factor(arguments: &Arguments, #[comptime] plan: Product, row: usize, term: usize) -> f32 {
    if comptime!(plan.is_transposed) {
        element(arguments, plan.patches, comptime!(plan.factors[0]), term, row)
    } else {
        element(arguments, plan.patches, comptime!(plan.factors[0]), row, term)
    }
}
