//! The dimensions of a tensor.

/// A batch of images. A batch of vectors has one pixel; a flat vector is a batch of scalars.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// Samples.
    pub batch: usize,
    /// Values at each pixel.
    pub channels: usize,
    /// Rows of pixels.
    pub height: usize,
    /// Columns of pixels.
    pub width: usize,
}

impl Shape {
    /// `[batch, channels, height, width]`.
    pub const fn image(batch: usize, channels: usize, height: usize, width: usize) -> Self {
        Self { batch, channels, height, width }
    }

    /// `[batch, channels]`.
    pub const fn rows(batch: usize, channels: usize) -> Self {
        Self::image(batch, channels, 1, 1)
    }

    /// `[len]`.
    pub const fn flat(len: usize) -> Self {
        Self::rows(len, 1)
    }

    /// This shape with another number of samples.
    pub const fn with_batch(self, batch: usize) -> Self {
        Self { batch, ..self }
    }

    /// This shape with another number of channels.
    pub const fn with_channels(self, channels: usize) -> Self {
        Self { channels, ..self }
    }

    /// Pixels in one sample.
    pub const fn pixels(self) -> usize {
        self.height * self.width
    }

    /// Values in one sample.
    pub const fn features(self) -> usize {
        self.channels * self.pixels()
    }

    /// Values in the batch.
    pub const fn size(self) -> usize {
        self.batch * self.features()
    }

    /// Whether each value here stands for a block of `larger`: one or all samples, one or all
    /// pixels, and a run of neighbouring channels.
    pub(crate) fn spreads_to(self, larger: Self) -> bool {
        (self.batch == 1 || self.batch == larger.batch)
            && larger.channels.is_multiple_of(self.channels)
            && (self.pixels() == 1 || (self.height, self.width) == (larger.height, larger.width))
    }

    pub(crate) fn largest(self, other: Self) -> Self {
        let ([a, b], max) = ([self, other], usize::max);
        Self::image(
            max(a.batch, b.batch),
            max(a.channels, b.channels),
            max(a.height, b.height),
            max(a.width, b.width),
        )
    }
}
