//! A batch of images as the matrix that a convolution multiplies.

use cubecl::prelude::*;

use super::Plan;
use crate::launch::{Arguments, Launch, UNITS};
use crate::{Buffer, Gpu};

/// The matrix with a row for each *site*, which is a pixel of a sample's result, and a column for each
/// tap of a window and each channel. The images are laid out as `[sample, row, column, channel]`.
#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq)]
pub struct Patches {
    /// The images' channels.
    pub channels: usize,
    /// The images' rows and columns.
    pub source: [usize; 2],
    /// The result's.
    pub result: [usize; 2],
    /// The window's.
    pub window: [usize; 2],
    /// Pixels between windows.
    pub stride: usize,
    /// Zeros on each side.
    pub padding: usize,
    /// Whether the images are a convolution's outputs, and each site reads those that it reached.
    pub goes_back: bool,
}

impl Patches {
    /// Vectors, each of which is its own row.
    pub fn rows(channels: usize) -> Self {
        let (source, result, window) = ([1, 1], [1, 1], [1, 1]);
        Self { channels, source, result, window, stride: 1, padding: 0, goes_back: false }
    }

    pub(super) fn columns(&self) -> usize {
        self.window[0] * self.window[1] * self.channels
    }

    pub(super) fn sites(&self, images: &Buffer) -> usize {
        let samples = images.len / (self.source[0] * self.source[1] * self.channels);
        samples * self.result[0] * self.result[1]
    }

    /// Whether the images, as they lie, are the matrix.
    pub(super) fn are_in_place(&self) -> bool {
        (self.window, self.stride, self.padding) == ([1, 1], 1, 0)
    }
}

#[derive(Clone, Debug, Hash, PartialEq, Eq)]
pub(crate) struct Unfolding {
    patches: Patches,
    images: usize,
    /// The place of the matrix's size.
    size: usize,
    out: usize,
}

impl Gpu {
    /// The matrix written out, for a product that cannot read it in place.
    pub(super) fn unfold(&self, patches: Patches, images: &Buffer) -> Buffer {
        let matrix = self.empty(patches.sites(images) * patches.columns());
        let mut launch = Launch::default();
        let (images, out) = (launch.read(images), launch.write(&matrix));
        let plan = Unfolding { patches, images, size: launch.sizes([matrix.len]), out };
        launch.run(self, Plan::Unfold(plan), matrix.len.div_ceil(UNITS));
        matrix
    }
}

#[cube]
pub(super) fn unfold(arguments: &mut Arguments, #[comptime] plan: Unfolding) {
    let index = CUBE_POS * UNITS + UNIT_POS as usize;
    let columns = comptime!(plan.patches.columns());
    if index < arguments.size(plan.size, 0usize) {
        let value = element(arguments, plan.patches, plan.images, index / columns, index % columns);
        arguments.store(plan.out, index, value);
    }
}

#[cube]
pub(super) fn element(
    arguments: &Arguments,
    #[comptime] patches: Patches,
    #[comptime] images: usize,
    site: usize,
    column: usize,
) -> f32 {
    let (tall, wide) = comptime!((patches.result[0], patches.result[1]));
    let (height, width) = comptime!((patches.source[0], patches.source[1]));
    let side = comptime!(patches.window[1]);
    let (line, tap) = (site / wide, column / patches.channels);
    let y = source(patches, line % tall, tap / side, height);
    let x = source(patches, site % wide, tap % side, width);
    let mut value = 0.0f32;
    if y < height && x < width {
        let pixel = (line / tall * height + y) * width + x;
        value = arguments.load(images, pixel * patches.channels + column % patches.channels);
    }
    value
}

/// What a position's tap reads along one axis: `size` or more if that is nothing.
#[cube]
fn source(
    #[comptime] patches: Patches,
    position: usize,
    tap: usize,
    #[comptime] size: usize,
) -> usize {
    if comptime!(patches.goes_back) {
        let shifted = position + patches.padding;
        let is_reached = shifted >= tap && (shifted - tap).is_multiple_of(patches.stride);
        select(is_reached, (shifted - tap) / patches.stride, size)
    } else {
        let shifted = position * patches.stride + tap;
        select(shifted >= patches.padding, shifted - patches.padding, size)
    }
}
