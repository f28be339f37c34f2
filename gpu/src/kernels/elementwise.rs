//! A program at each point of a space of three axes. With strided views, that is also every copy.

use cubecl::prelude::*;

use super::Plan;
use crate::launch::{Arguments, Launch, UNITS};
use crate::program::evaluate;
use crate::{Buffer, Gpu, Program};

/// Where in a buffer each point `[i, j, k]` lies: at `offset + [i, j, k / run] · strides`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct View {
    /// The first point's place.
    pub offset: usize,
    /// 0 repeats a value along an axis.
    pub strides: [usize; 3],
    /// How many neighbours along the last axis share a value.
    pub run: usize,
}

impl View {
    /// Points that start at `offset`, this far apart along each axis.
    pub fn new(offset: usize, strides: [usize; 3]) -> Self {
        Self { offset, strides, run: 1 }
    }
}

/// An input of a program.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    /// One value for every point.
    Number(f32),
    /// A value for each point, in order.
    Whole(&'a Buffer),
    /// Values in any other arrangement.
    Viewed(&'a Buffer, View),
    /// The sum of this many wholes, which lie one after another.
    Summed(&'a Buffer, usize),
}

/// Where an output of a program goes. No two points may share a place.
#[derive(Clone, Copy)]
pub enum Target<'a> {
    /// To a place for each point, in order.
    Whole(&'a Buffer),
    /// To some of a buffer's places.
    Viewed(&'a Buffer, View),
    /// On top of what those hold.
    Added(&'a Buffer, View),
}

/// A program, with the points that it runs at and its inputs there.
pub struct Elementwise<'a> {
    /// The length of each axis. The last varies fastest.
    pub space: [usize; 3],
    /// The arithmetic.
    pub program: Program,
    /// Its inputs.
    pub sources: Vec<Source<'a>>,
}

/// A source or a target, by its places in a [`Launch`].
#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq)]
pub(super) enum Access {
    Number(usize),
    Whole(usize),
    Viewed(usize, usize),
    Summed(usize, usize),
    Added(usize, usize),
}

#[derive(Clone, Debug, Hash, PartialEq, Eq)]
pub(crate) struct Body {
    /// The place of the number of points, and of the last two axes' lengths.
    pub(super) space: usize,
    program: Program,
    sources: Vec<Access>,
    targets: Vec<Access>,
}

impl<'a> Launch<'a> {
    fn view(&mut self, View { offset, strides: [i, j, k], run }: View) -> usize {
        self.sizes([offset, i, j, k, run])
    }

    pub(super) fn body(&mut self, work: Elementwise<'a>, targets: &[Target<'a>]) -> Body {
        let space = self.sizes([work.points(), work.space[1], work.space[2]]);
        let sources = work.sources.iter().map(|&source| match source {
            Source::Number(number) => Access::Number(self.number(number)),
            Source::Whole(buffer) | Source::Summed(buffer, 1) => Access::Whole(self.read(buffer)),
            Source::Viewed(buffer, view) => Access::Viewed(self.read(buffer), self.view(view)),
            Source::Summed(buffer, count) => Access::Summed(self.read(buffer), self.sizes([count])),
        });
        let sources = sources.collect();
        let targets = targets.iter().map(|&target| match target {
            Target::Whole(buffer) => Access::Whole(self.write(buffer)),
            Target::Viewed(buffer, view) => Access::Viewed(self.write(buffer), self.view(view)),
            Target::Added(buffer, view) => Access::Added(self.write(buffer), self.view(view)),
        });
        Body { space, program: work.program, sources, targets: targets.collect() }
    }
}

impl<'a> Elementwise<'a> {
    /// A source's values as they are.
    pub fn copy(space: [usize; 3], source: Source<'a>) -> Self {
        Self { space, program: Program::identity(), sources: vec![source] }
    }

    pub(super) fn points(&self) -> usize {
        self.space.iter().product()
    }
}

impl Gpu {
    /// Runs a program, and sends each of its outputs to a target.
    pub fn map(&self, work: Elementwise<'_>, targets: &[Target<'_>]) {
        let (mut launch, cubes) = (Launch::default(), work.points().div_ceil(UNITS));
        let body = launch.body(work, targets);
        launch.run(self, Plan::Map(body), cubes);
    }

    /// The one output of a program, in a new buffer.
    pub fn mapped(&self, work: Elementwise<'_>) -> Buffer {
        let out = self.empty(work.points());
        self.map(work, &[Target::Whole(&out)]);
        out
    }
}

#[cube]
pub(super) fn map(arguments: &mut Arguments, #[comptime] body: Body) {
    let point = CUBE_POS * UNITS + UNIT_POS as usize;
    if point < arguments.size(body.space, 0usize) {
        let outputs = compute(arguments, body.clone(), point, Sequence::new());
        store(arguments, body, point, &outputs);
    }
}

/// The outputs at a point. The program's inputs are `inputs`, and then its sources.
#[cube]
pub(super) fn compute(
    arguments: &Arguments,
    #[comptime] body: Body,
    point: usize,
    inputs: Sequence<f32>,
) -> Sequence<f32> {
    let mut inputs = inputs;
    #[unroll]
    for source in 0..comptime!(body.sources.len()) {
        inputs.push(load(arguments, body.space, comptime!(body.sources[source]), point));
    }
    evaluate(comptime!(body.program.clone()), &inputs)
}

#[cube]
pub(super) fn store(
    arguments: &mut Arguments,
    #[comptime] body: Body,
    point: usize,
    outputs: &Sequence<f32>,
) {
    #[unroll]
    for target in 0..comptime!(body.targets.len()) {
        let value = *outputs.index(target);
        match comptime!(body.targets[target]) {
            Access::Viewed(buffer, view) => {
                let place = locate(arguments, body.space, view, point);
                arguments.store(buffer, place, value);
            }
            Access::Added(buffer, view) => {
                let place = locate(arguments, body.space, view, point);
                let sum = arguments.load(buffer, place) + value;
                arguments.store(buffer, place, sum);
            }
            Access::Whole(buffer) => arguments.store(buffer, point, value),
            Access::Number(_) | Access::Summed(..) => comptime!(unreachable!("not a target")),
        }
    }
}

#[cube]
fn load(
    arguments: &Arguments,
    #[comptime] space: usize,
    #[comptime] source: Access,
    point: usize,
) -> f32 {
    match source {
        Access::Number(place) => arguments.number(place),
        Access::Whole(buffer) => arguments.load(buffer, point),
        Access::Viewed(buffer, view) | Access::Added(buffer, view) => {
            arguments.load(buffer, locate(arguments, space, view, point))
        }
        Access::Summed(buffer, count) => {
            let mut sum = 0.0f32;
            for whole in 0..arguments.size(count, 0usize) {
                sum += arguments.load(buffer, whole * arguments.size(space, 0usize) + point);
            }
            sum
        }
    }
}

#[cube]
fn locate(
    arguments: &Arguments,
    #[comptime] space: usize,
    #[comptime] view: usize,
    point: usize,
) -> usize {
    let (middle, last) = (arguments.size(space, 1usize), arguments.size(space, 2usize));
    let row = point / last;
    arguments.size(view, 0usize)
        + row / middle * arguments.size(view, 1usize)
        + row % middle * arguments.size(view, 2usize)
        + point % last / arguments.size(view, 4usize) * arguments.size(view, 3usize)
}
