//! Dense layers and convolutions, forward and backward.

mod correlate;
mod direct;
mod finish;
mod multiply;
mod stencil;
mod thin;
mod transform;
mod winograd;

use std::cell::OnceCell;
use std::rc::Rc;

use fearless_simd::{Simd, dispatch};
use odesweep_ode::Samplewise;

use finish::Finish;
use multiply::Matrix;
pub(crate) use stencil::Stencil;

use super::wide::{Real, Wide};
use super::{Cpu, produce};
use crate::convolution::{Convolution, Filter};
use crate::{Activation, Shape, Tensor};

/// Weights packed for one direction, by the method that will use them.
enum Packed<T> {
    Direct(Matrix<T>),
    Thin(super::Buffer),
    Winograd3(Vec<Matrix<T>>),
    Winograd4(Vec<Matrix<T>>),
}

pub(super) struct CpuFilter<T> {
    cpu: Cpu<T>,
    conv: Rc<Convolution>,
    parameters: Tensor,
    patch_side: Option<usize>,
    /// See [`Finish::Affine`].
    planes: Vec<T>,
    /// By direction, and by whether the batch is thin. Each is packed when it is first used.
    packed: [[OnceCell<Packed<T>>; 2]; 2],
}

const FORWARD: usize = 0;
const BACKWARD: usize = 1;

impl<T: Real> CpuFilter<T> {
    pub(super) fn new(cpu: Cpu<T>, conv: Rc<Convolution>, parameters: Tensor) -> Self {
        let patch_side = winograd::patch_side(&conv);
        let mut filter = Self {
            cpu,
            conv,
            parameters,
            patch_side,
            planes: Vec::new(),
            packed: Default::default(),
        };
        if filter.conv.timed {
            let (conv, values) = (&*filter.conv, filter.parameters.buffer().scalars::<T>());
            let plane = |taps: &[stencil::Tap], output| -> T {
                taps.iter()
                    .map(|tap| values[conv.index(output, conv.input.channels, tap.index)])
                    .sum()
            };
            let patterns = filter.stencil(FORWARD).patterns.iter();
            filter.planes = patterns
                .flat_map(|taps| (0..conv.output.channels).map(|output| plane(taps, output)))
                .collect();
        }
        filter
    }

    fn stencil(&self, direction: usize) -> &Stencil {
        self.conv.stencils[direction]
            .get_or_init(|| [Stencil::forward, Stencil::backward][direction](&self.conv))
    }

    fn pack(&self, direction: usize, is_thin: bool) -> Packed<T> {
        let conv = &*self.conv;
        let values = &self.parameters.buffer().scalars::<T>()[conv.weight.clone()];
        let (inputs, outputs) = (conv.input.channels, conv.output.channels);
        let (rows, columns) =
            if direction == FORWARD { (outputs, inputs) } else { (inputs, outputs) };
        let [by_output, by_input] = [conv.depth() * conv.taps(), conv.taps()];
        let [by_row, by_column] =
            if direction == FORWARD { [by_output, by_input] } else { [by_input, by_output] };
        // Winograd's method has no stencil: it goes back by convolving with the window turned round.
        let is_turned = direction == BACKWARD && self.patch_side.is_some();
        let weight = move |row: usize, column: usize, tap: usize| {
            values[row * by_row + column * by_column + if is_turned { 8 - tap } else { tap }]
        };
        match self.patch_side {
            _ if is_thin => Packed::Thin(thin::pack(&self.cpu, rows, columns, weight)),
            None => Packed::Direct(Matrix::new(rows, columns, conv.taps(), weight)),
            Some(3) => Packed::Winograd3(winograd::pack::<T, 3, 5>(rows, columns, weight)),
            Some(_) => Packed::Winograd4(winograd::pack::<T, 4, 6>(rows, columns, weight)),
        }
    }

    fn convolve(&self, direction: usize, x: &Tensor, finish: &Finish<T>) -> Tensor {
        let (cpu, conv, stencil) = (&self.cpu, &self.conv, self.stencil(direction));
        let (from, to) = if direction == FORWARD {
            (conv.input, conv.output)
        } else {
            (conv.output, conv.input)
        };
        assert_eq!(x.shape().with_batch(1), from, "the input of a convolution");
        let is_thin = thin::suits(conv, x.shape().batch, cpu.lanes);
        let packed = self.packed[direction][usize::from(is_thin)]
            .get_or_init(|| self.pack(direction, is_thin));
        produce!(cpu, x.engine(), to.with_batch(x.shape().batch), |simd, out| match packed {
            Packed::Direct(matrix) => direct::convolve(simd, matrix, stencil, x, finish, out),
            Packed::Thin(weights) => thin::convolve(simd, cpu, weights, x, finish, out),
            Packed::Winograd3(matrices) =>
                winograd::convolve::<_, T, 3, 5>(simd, cpu, matrices, stencil, x, finish, out),
            Packed::Winograd4(matrices) =>
                winograd::convolve::<_, T, 4, 6>(simd, cpu, matrices, stencil, x, finish, out),
        })
    }

    /// The cotangent summed over samples and over the pixels of each pattern, as `[pattern, channel]`,
    /// with each sample weighted if there are `weights`.
    #[inline(always)]
    fn sum_by_pattern<S: Simd>(
        &self,
        simd: S,
        cotangent: &Tensor,
        weights: &[f64],
    ) -> super::Buffer {
        let (stencil, Shape { channels, .. }) = (self.stencil(FORWARD), cotangent.shape());
        let mut buffer = self.cpu.scratch(stencil.patterns.len() * channels);
        let sums = buffer.vectors_mut(simd);
        sums.fill(Wide::<S, T>::zero(simd));
        for (tile, values) in
            cotangent.vectors(simd).chunks_exact(cotangent.shape().features()).enumerate()
        {
            let weight = Wide::of_samples(simd, weights, tile);
            for (pixel, panel) in stencil.pixels.iter().zip(values.chunks_exact(channels)) {
                for (sum, &value) in sums[pixel.pattern * channels..].iter_mut().zip(panel) {
                    *sum = weight.mul_add(value, *sum);
                }
            }
        }
        buffer
    }
}

impl<T: Real> Filter for CpuFilter<T> {
    fn forward(&self, t: &Samplewise, x: &Tensor, then: Activation) -> Tensor {
        let (bias, pixels) = (
            &self.parameters.buffer().scalars()[self.conv.bias.clone()],
            self.conv.output.pixels(),
        );
        self.convolve(
            FORWARD,
            x,
            &Finish::Affine { bias, planes: &self.planes, times: t.values(), pixels, then },
        )
    }

    fn tangent(&self, x: &Tensor, then: Activation, y: &Tensor) -> Tensor {
        self.convolve(FORWARD, x, &Finish::Slope(then, y))
    }

    fn backward(&self, cotangent: &Tensor, before: Activation, x: &Tensor) -> Tensor {
        self.convolve(BACKWARD, cotangent, &Finish::Slope(before, x))
    }

    fn add_weight_gradient(&self, x: &Tensor, cotangent: &Tensor, gradient: &mut Tensor) {
        let (cpu, conv, tensors, gradient) =
            (&self.cpu, &*self.conv, [x, cotangent], gradient.scalars_mut());
        dispatch!(cpu.level, simd => match self.patch_side {
            _ if thin::suits(conv, x.shape().batch, cpu.lanes) => thin::add_weight_gradient(simd, conv, tensors, gradient),
            None => direct::add_weight_gradient(simd, cpu, conv, self.stencil(FORWARD), tensors, gradient),
            Some(3) => winograd::add_weight_gradient::<_, T, 3, 5>(simd, cpu, conv, tensors, gradient),
            Some(_) => winograd::add_weight_gradient::<_, T, 4, 6>(simd, cpu, conv, tensors, gradient),
        });
    }

    fn add_offset_gradient(
        &self,
        t: &Samplewise,
        cotangent: &Tensor,
        gradient: &mut Tensor,
        time: Option<&mut f64>,
    ) {
        let (conv, gradient, mut by_time) = (&*self.conv, gradient.scalars_mut::<T>(), 0.0);
        let channels = conv.output.channels;
        dispatch!(self.cpu.level, simd => {
            let sums = self.sum_by_pattern(simd, cotangent, &[1.0]);
            let timed_sums = match t {
                Samplewise::Each(times) if conv.timed => Some(self.sum_by_pattern(simd, cotangent, times)),
                _ => None,
            };
            for (pattern, taps) in self.stencil(FORWARD).patterns.iter().enumerate() {
                for channel in 0..channels {
                    let index = pattern * channels + channel;
                    let sum = sums.vectors::<_, T>(simd)[index].sum();
                    gradient[conv.bias.start + channel] += sum;
                    if conv.timed {
                        by_time += (sum * self.planes[index]).into();
                        let timed_sum = match &timed_sums {
                            Some(sums) => sums.vectors::<_, T>(simd)[index].sum(),
                            None => sum * T::of(t.get(0)),
                        };
                        taps.iter().for_each(|tap| gradient[conv.index(channel, conv.input.channels, tap.index)] += timed_sum);
                    }
                }
            }
        });
        if let Some(time) = time {
            *time += by_time;
        }
    }
}
