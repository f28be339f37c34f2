//! A network's forward pass on one sample, straight from the layers' definitions.

use itertools::iproduct;
use odesweep_nets::{Activation, Layer, Shape};

/// Values by channel, row and column.
#[derive(Clone)]
pub(crate) struct Image {
    pub(crate) shape: Shape,
    pub(crate) values: Vec<f64>,
}

impl Image {
    fn new(
        channels: usize,
        [height, width]: [usize; 2],
        value: impl Fn([usize; 3]) -> f64,
    ) -> Self {
        let values =
            iproduct!(0..channels, 0..height, 0..width).map(|at| value(at.into())).collect();
        Self { shape: Shape::image(1, channels, height, width), values }
    }

    /// 0 outside it.
    fn get(&self, channel: usize, [y, x]: [Option<usize>; 2]) -> f64 {
        let Shape { height, width, .. } = self.shape;
        let inside = y.zip(x).filter(|&(y, x)| y < height && x < width);
        inside.map_or(0.0, |(y, x)| self.values[(channel * height + y) * width + x])
    }
}

pub(crate) fn forward(layers: &[Layer], mut parameters: &[f64], t: f64, input: Image) -> Image {
    let mut take = |count: usize| parameters.split_off(..count).unwrap();
    layers.iter().fold(input, |x, &layer| {
        let Shape { channels: inputs, height, width, .. } = x.shape;
        let (size, pixels) = ([height, width], height * width);
        let at = |[c, row, column]: [usize; 3]| x.get(c, [Some(row), Some(column)]);
        match layer {
            Layer::Time => Image::new(inputs + 1, size, |i| if i[0] < inputs { at(i) } else { t }),
            Layer::Dense(outputs) => {
                let (weights, bias) = (take(outputs * x.values.len()), take(outputs));
                Image::new(outputs, [1, 1], |[o, ..]| {
                    let row = weights[o * x.values.len()..].iter().zip(&x.values);
                    bias[o] + row.map(|(w, x)| w * x).sum::<f64>()
                })
            }
            Layer::Conv { channels, kernel: k, stride, padding } => {
                let (weights, bias) = (take(channels * inputs * k * k), take(channels));
                let size = size.map(|side| (side + 2 * padding - k) / stride + 1);
                Image::new(channels, size, |[o, row, column]| {
                    let terms = iproduct!(0..inputs, 0..k, 0..k).map(|(c, i, j)| {
                        let from = [row * stride + i, column * stride + j];
                        let value = x.get(c, from.map(|padded| padded.checked_sub(padding)));
                        weights[((o * inputs + c) * k + i) * k + j] * value
                    });
                    bias[o] + terms.sum::<f64>()
                })
            }
            Layer::TransposedConv { channels, kernel: k, stride, padding, output_padding } => {
                let (weights, bias) = (take(inputs * channels * k * k), take(channels));
                let size = size.map(|side| (side - 1) * stride + k + output_padding - 2 * padding);
                Image::new(channels, size, |[o, row, column]| {
                    let terms = iproduct!(0..inputs, 0..k, 0..k).map(|(c, i, j)| {
                        let from = [(row, i), (column, j)].map(|(position, tap)| {
                            let shifted = (position + padding).checked_sub(tap)?;
                            shifted.is_multiple_of(stride).then_some(shifted / stride)
                        });
                        weights[((c * channels + o) * k + i) * k + j] * x.get(c, from)
                    });
                    bias[o] + terms.sum::<f64>()
                })
            }
            Layer::Gate => Image::new(inputs / 2, size, |[c, row, column]| {
                at([c, row, column]) * Activation::Sigmoid.apply(at([c + inputs / 2, row, column]))
            }),
            Layer::GroupNorm(groups) => {
                let (scale, shift, run) = (take(inputs), take(inputs), inputs / groups);
                Image::new(inputs, size, |i| {
                    let group = &x.values[i[0] / run * run * pixels..][..run * pixels];
                    let centre = mean(group.iter().copied());
                    let variance = mean(group.iter().map(|x| (x - centre).powi(2)));
                    (at(i) - centre) / (variance + 1e-5).sqrt() * scale[i[0]] + shift[i[0]]
                })
            }
            Layer::MeanPool => Image::new(inputs, [1, 1], |[c, ..]| {
                mean(x.values[c * pixels..][..pixels].iter().copied())
            }),
            Layer::Activation(activation) => Image::new(inputs, size, |i| activation.apply(at(i))),
        }
    })
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}
