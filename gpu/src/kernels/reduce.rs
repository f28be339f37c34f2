//! Sums of a program's output over blocks of its points, in an order that depends on shapes alone.

use std::ops::Range;

use cubecl::prelude::*;

use super::Plan;
use super::elementwise::{Body, compute};
use crate::launch::{Arguments, Launch, UNITS};
use crate::{Buffer, Elementwise, Gpu, Source};

/// Points that one unit should sum before a second launch is worth its cost.
const POINTS_A_UNIT: usize = 64;
const MOST_SPLITS: usize = 128;

#[derive(Clone, Debug, Hash, PartialEq, Eq)]
enum Blocks {
    /// Boxes. This is the place of their three sides.
    Grid(usize),
    /// Stretches of points, each of which is averaged.
    Ranges(Vec<Range<usize>>),
}

#[derive(Clone, Debug, Hash, PartialEq, Eq)]
pub(crate) struct Reduction {
    body: Body,
    blocks: Blocks,
    /// Neighbouring blocks that share a cube.
    together: usize,
    /// Whether it takes the largest of values that are not negative, and not their sum.
    takes_largest: bool,
    /// The place of the number of blocks, and of the number of cubes that each is split among.
    counts: usize,
    out: usize,
}

/// How many blocks there are, how many points the longest has, and how many should share a cube.
type Extent = [usize; 3];

impl Gpu {
    /// The program's one output, summed down to a smaller space. Each of its axes must divide the program's.
    pub fn reduce(&self, work: Elementwise<'_>, space: [usize; 3]) -> Buffer {
        let sides = [0, 1, 2].map(|axis| work.space[axis] / space[axis]);
        let (blocks, length) = (space.iter().product::<usize>(), sides.iter().product::<usize>());
        // Neighbouring units should read neighbouring values, whether those are of one block or of several.
        let side_by_side = if sides[2] == 1 { space[2].next_power_of_two().min(32) } else { 1 };
        let together = (UNITS / length.next_power_of_two()).max(side_by_side);
        let mut launch = Launch::default();
        let grid = Blocks::Grid(launch.sizes(sides));
        self.fold(launch, work, grid, [blocks, length, together], false)
    }

    /// The largest of the output's means over stretches of points. The output must not be negative. NaN is kept.
    pub fn largest_mean(&self, work: Elementwise<'_>, ranges: &[Range<usize>]) -> Buffer {
        let (count, longest) = (ranges.len(), ranges.iter().map(Range::len).max().unwrap_or(0));
        let ranges = Blocks::Ranges(ranges.to_vec());
        let means = self.fold(Launch::default(), work, ranges, [count, longest, 1], false);
        let (mut launch, space) = (Launch::default(), [1, 1, count]);
        let all = Blocks::Grid(launch.sizes(space));
        self.fold(launch, Elementwise::copy(space, Source::Whole(&means)), all, [1, 1, 1], true)
    }

    fn fold(
        &self,
        launch: Launch<'_>,
        work: Elementwise<'_>,
        blocks: Blocks,
        [count, length, together]: Extent,
        takes_largest: bool,
    ) -> Buffer {
        let splits = (length * together).div_ceil(UNITS * POINTS_A_UNIT).clamp(1, MOST_SPLITS);
        let parts = self.empty(splits * count);
        let mut launch = launch;
        let (body, counts) = (launch.body(work, &[]), launch.sizes([count, splits]));
        let out = launch.write(&parts);
        let plan = Reduction { body, blocks, together, takes_largest, counts, out };
        launch.run(self, Plan::Reduce(plan), count.div_ceil(together) * splits);
        match splits {
            1 => parts,
            _ => self.mapped(Elementwise::copy([1, 1, count], Source::Summed(&parts, splits))),
        }
    }
}

#[cube]
pub(super) fn reduce(arguments: &mut Arguments, #[comptime] plan: Reduction) {
    let (count, splits) =
        (arguments.size(plan.counts, 0usize), arguments.size(plan.counts, 1usize));
    let unit = UNIT_POS as usize;
    let lanes = comptime!(UNITS / plan.together);
    let block = CUBE_POS / splits * plan.together + unit % plan.together;
    let (split, lane) = (CUBE_POS % splits, unit / plan.together);

    let mut totals = SharedMemory::<f32>::new(UNITS);
    let mut total = 0.0f32;
    if block < count {
        total = share(arguments, plan.clone(), block, split * lanes + lane, splits * lanes);
    }
    totals[unit] = total;
    #[unroll]
    for round in 0..comptime!(lanes.ilog2() as usize) {
        let half = comptime!(UNITS >> (round + 1));
        sync_cube();
        if unit < half {
            totals[unit] = join(totals[unit], totals[unit + half], plan.takes_largest);
        }
    }
    if lane == 0 && block < count {
        arguments.store(plan.out, split * count + block, totals[unit]);
    }
}

/// One unit's share of a block: every `stride`th point from `first`.
#[cube]
#[allow(clippy::needless_range_loop, reason = "a kernel unrolls only a range")]
fn share(
    arguments: &Arguments,
    #[comptime] plan: Reduction,
    block: usize,
    first: usize,
    stride: usize,
) -> f32 {
    let body = comptime!(plan.body.clone());
    let mut total = 0.0f32;
    match comptime!(plan.blocks.clone()) {
        Blocks::Grid(sides) => {
            let (middle, last) =
                (arguments.size(body.space, 1usize), arguments.size(body.space, 2usize));
            let (deep, tall, wide) = (
                arguments.size(sides, 0usize),
                arguments.size(sides, 1usize),
                arguments.size(sides, 2usize),
            );
            let (rows, columns) = (middle / tall, last / wide);
            let row = block / columns;
            let corner =
                (row / rows * deep * middle + row % rows * tall) * last + block % columns * wide;
            for index in range_stepped(first, deep * tall * wide, stride) {
                let line = index / wide;
                let point = corner + (line / tall * middle + line % tall) * last + index % wide;
                let outputs = compute(arguments, body.clone(), point, Sequence::new());
                total = join(total, *outputs.index(0usize), plan.takes_largest);
            }
        }
        Blocks::Ranges(ranges) => {
            let mut start = 0usize;
            let mut end = 0usize;
            #[unroll]
            for range in 0..comptime!(ranges.len()) {
                if block == range {
                    let bounds = comptime!(ranges[range].clone());
                    start = bounds.start.runtime();
                    end = bounds.end.runtime();
                }
            }
            for point in range_stepped(start + first, end, stride) {
                let outputs = compute(arguments, body.clone(), point, Sequence::new());
                total += *outputs.index(0usize);
            }
            total /= (end - start) as f32;
        }
    }
    total
}

#[cube]
fn join(a: f32, b: f32, #[comptime] takes_largest: bool) -> f32 {
    // A GPU's own maximum drops NaN.
    if takes_largest { (a + b + (a - b).abs()) * 0.5 } else { a + b }
}
