//! Dense layers and convolutions, forward and backward.

mod correlate;
mod direct;
mod finish;
mod fold;
mod multiply;
mod patch;
mod sparse;
mod stencil;
mod thin;
mod transform;
mod winograd;

use std::cell::OnceCell;
use std::rc::Rc;

use fearless_simd::{Simd, dispatch};
use odesweep_ode::Samplewise;

use finish::{Finish, Offsets, Output};
use fold::Fold;
use multiply::Matrix;
use sparse::Nonzeros;
pub(crate) use stencil::Stencil;

use super::threads::Tiles;
use super::wide::{Real, Wide};
use super::{Buffer, Cpu, produce};
use crate::convolution::{Convolution, Filter};
use crate::{Activation, Number, Shape, Tensor};

/// Weights packed for one direction, by the method that will use them.
enum Packed<T> {
    Direct(Matrix<T>),
    Winograd3(Vec<Matrix<T>>),
    Winograd4(Vec<Matrix<T>>),
}

pub(super) struct CpuFilter<T> {
    cpu: Cpu<T>,
    conv: Rc<Convolution>,
    parameters: Tensor,
    patch_side: Option<usize>,
    /// See [`Offsets::planes`].
    planes: Vec<T>,
    /// By direction. Each is packed when it is first used.
    packed: [OnceCell<Packed<T>>; 2],
    thin: [OnceCell<Buffer>; 2],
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
            thin: Default::default(),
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

    /// The weight at a row, a column and a tap of the matrix that goes in this direction.
    fn weight(&self, direction: usize) -> impl Fn(usize, usize, usize) -> T {
        let conv = &*self.conv;
        let values = &self.parameters.buffer().scalars::<T>()[conv.weight.clone()];
        let strides = [conv.depth() * conv.taps(), conv.taps()];
        let (by_row, by_column) = (strides[direction], strides[1 - direction]);
        // Winograd's method has no stencil: it goes back by convolving with the window turned round.
        let is_turned = direction == BACKWARD && self.patch_side.is_some();
        move |row, column, tap| {
            values[row * by_row + column * by_column + if is_turned { 8 - tap } else { tap }]
        }
    }

    fn pack(&self, direction: usize, rows: usize, columns: usize) -> Packed<T> {
        let weight = self.weight(direction);
        match self.patch_side {
            None => Packed::Direct(Matrix::new(rows, columns, self.conv.taps(), weight)),
            Some(3) => Packed::Winograd3(winograd::pack::<T, 3, 5>(rows, columns, weight)),
            Some(_) => Packed::Winograd4(winograd::pack::<T, 4, 6>(rows, columns, weight)),
        }
    }

    fn convolve(&self, direction: usize, x: &Tensor, finish: Finish<T, &Tensor>) -> Tensor {
        let (cpu, conv, stencil) = (&self.cpu, &self.conv, self.stencil(direction));
        let (from, to) = if direction == FORWARD {
            (conv.input, conv.output)
        } else {
            (conv.output, conv.input)
        };
        assert_eq!(x.shape().with_batch(1), from, "the input of a convolution");
        let (shape, pixels, channels) = (to.with_batch(x.shape().batch), to.pixels(), to.channels);
        let nonzeros = (direction == FORWARD).then(|| Nonzeros::find(cpu, conv, x)).flatten();
        if nonzeros.is_some() || thin::suits(conv, shape.batch, cpu.lanes) {
            let pack = || thin::pack(cpu, channels, from.channels, self.weight(direction));
            let weights = &self.parameters.buffer().scalars()[conv.weight.clone()];
            return produce!(cpu, x.engine(), shape, |simd, vectors| {
                let finish = finish.map(|values| Tiles::of(simd, values));
                let out = Output { simd, vectors, finish, first_tile: 0, pixels, channels };
                match nonzeros {
                    Some(nonzeros) => nonzeros.convolve(weights, conv.depth(), out),
                    None => thin::convolve(
                        cpu,
                        self.thin[direction].get_or_init(pack),
                        Tiles::of(simd, x),
                        out,
                    ),
                }
            });
        }
        let Some(fold) = self.fold(x) else {
            return self.multiply(direction, stencil, x, shape, finish);
        };
        let squares = fold.cut(cpu, x, conv.padding);
        let point = Stencil::point();
        let inner = if self.patch_side.is_some() { stencil } else { &point };
        let products =
            self.multiply(direction, inner, &squares, fold.squares(channels, 0), Finish::Nothing);
        produce!(cpu, x.engine(), shape, |simd, vectors| {
            let finish = finish.map(|values| Tiles::of(simd, values));
            fold.join(
                &products,
                stencil,
                Output { simd, vectors, finish, first_tile: 0, pixels, channels },
            );
        })
    }

    fn fold(&self, x: &Tensor) -> Option<Fold> {
        Fold::new(&self.conv, self.patch_side, x.shape().batch, self.cpu.lanes)
    }

    /// A convolution with the samples in the lanes, whose result has this shape.
    fn multiply(
        &self,
        direction: usize,
        stencil: &Stencil,
        x: &Tensor,
        shape: Shape,
        finish: Finish<T, &Tensor>,
    ) -> Tensor {
        let (cpu, pixels, channels) = (&self.cpu, shape.pixels(), shape.channels);
        let packed = self.packed[direction]
            .get_or_init(|| self.pack(direction, channels, x.shape().channels));
        let room = match packed {
            Packed::Direct(_) => 0,
            Packed::Winograd3(matrices) | Packed::Winograd4(matrices) => winograd::room(matrices),
        };
        let tiles = cpu.tiles(x.shape());
        let length = cpu.threads.share(tiles, pixels * self.conv.weight.len() / 2);
        let mut scratch = (room > 0).then(|| cpu.scratch(tiles.div_ceil(length) * room));
        produce!(cpu, x.engine(), shape, |simd, out| {
            let (x, finish) = (Tiles::of(simd, x), finish.map(|values| Tiles::of(simd, values)));
            let scratch =
                scratch.as_mut().map(|buffer| buffer.vectors_mut(simd)).unwrap_or_default();
            let slices = [(&mut *out, length * shape.features()), (scratch, room)];
            cpu.threads.for_each(
                simd,
                slices,
                #[inline(always)]
                |run, [vectors, scratch]| {
                    let (x, finish) =
                        (x.run(run, length), finish.map(|values| values.run(run, length)));
                    let out =
                        Output { simd, vectors, finish, first_tile: x.first, pixels, channels };
                    match packed {
                        Packed::Direct(matrix) => direct::convolve(matrix, stencil, x, out),
                        Packed::Winograd3(matrices) => {
                            winograd::convolve::<_, T, 3, 5>(matrices, stencil, x, scratch, out)
                        }
                        Packed::Winograd4(matrices) => {
                            winograd::convolve::<_, T, 4, 6>(matrices, stencil, x, scratch, out)
                        }
                    }
                },
            );
        })
    }

    /// The cotangent summed over samples and over the pixels of each pattern, as `[pattern, channel]`,
    /// with each sample weighted if there are `weights`.
    #[inline(always)]
    fn sum_by_pattern<S: Simd>(&self, simd: S, cotangent: &Tensor, weights: &[f64]) -> Buffer {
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
        let bias = &self.parameters.buffer().scalars()[self.conv.bias.clone()];
        self.convolve(
            FORWARD,
            x,
            Finish::Affine(Offsets { bias, planes: &self.planes, times: t.values() }, then),
        )
    }

    fn tangent(&self, x: &Tensor, then: Activation, y: &Tensor) -> Tensor {
        self.convolve(FORWARD, x, Finish::Slope(then, y))
    }

    fn backward(&self, cotangent: &Tensor, before: Activation, x: &Tensor) -> Tensor {
        self.convolve(BACKWARD, cotangent, Finish::Slope(before, x))
    }

    fn add_weight_gradient(&self, x: &Tensor, cotangent: &Tensor, gradient: &mut Tensor) {
        let (cpu, conv, gradient) = (&self.cpu, &*self.conv, gradient.scalars_mut());
        let nonzeros = Nonzeros::find(cpu, conv, x);
        let folded = self.fold(x).map(|fold| {
            (fold.cut(cpu, x, conv.padding), fold.cut(cpu, cotangent, 0), Stencil::point())
        });
        let (x, cotangent, stencil) = match &folded {
            Some((x, cotangent, point)) => (x, cotangent, point),
            None => (x, cotangent, self.stencil(FORWARD)),
        };
        dispatch!(cpu.level, simd => {
            let tiles = [x, cotangent].map(|tensor| Tiles::of(simd, tensor));
            if let Some(nonzeros) = &nonzeros {
                return nonzeros.add_weight_gradient(tiles[1], conv.depth(), &mut gradient[conv.weight.clone()]);
            }
            match self.patch_side {
                _ if thin::suits(conv, x.shape().batch, cpu.lanes) => {
                    thin::add_weight_gradient(simd, conv, tiles, gradient);
                }
                None => direct::add_weight_gradient(simd, cpu, conv, stencil, tiles, gradient),
                Some(3) => winograd::add_weight_gradient::<_, T, 3, 5>(simd, cpu, conv, tiles, gradient),
                Some(_) => winograd::add_weight_gradient::<_, T, 4, 6>(simd, cpu, conv, tiles, gradient),
            }
        });
    }

    fn add_offset_gradient(
        &self,
        t: &Samplewise,
        cotangent: &Tensor,
        gradient: &mut Tensor,
        time: Option<&mut Number>,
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
            *time += by_time.into();
        }
    }
}
