//! Group normalisation in two passes over a tile each way: one to sum, one to write.

use fearless_simd::Simd;

use super::activate::activate;
use super::threads::Tiles;
use super::wide::{Real, Wide};
use super::{Cpu, clear_spare_lanes, produce};
use crate::group_norm::{EPSILON, GroupNorm, Statistics};
use crate::tensor::Data;
use crate::{Activation, Math, Shape, Tensor};

/// Vector operations for each value, roughly.
const WORK: usize = 8;

pub(super) fn forward<T: Real>(
    cpu: &Cpu<T>,
    norm: &GroupNorm,
    parameters: &Tensor,
    x: &Tensor,
    then: Activation,
) -> (Tensor, Statistics) {
    let (shape, values) = (x.shape(), parameters.buffer().scalars::<T>());
    let affine = [&norm.scale, &norm.shift].map(|range| &values[range.clone()]);
    let (grouped, features) = (Shape::rows(shape.batch, norm.groups), shape.features());
    let [mut means, mut inverses] = [(); 2].map(|()| cpu.buffer(grouped));
    let length = cpu.threads.share(cpu.tiles(shape), WORK * features);
    let mut scratch = cpu.scratch(cpu.tiles(shape).div_ceil(length) * 3 * shape.channels);
    let y = produce!(cpu, x.engine(), shape, |simd, out| {
        let (x, means, inverses) =
            (Tiles::of(simd, x), means.vectors_mut(simd), inverses.vectors_mut(simd));
        let slices = [
            (&mut *out, length * features),
            (&mut *means, length * norm.groups),
            (&mut *inverses, length * norm.groups),
            (scratch.vectors_mut(simd), 3 * shape.channels),
        ];
        cpu.threads.for_each(
            simd,
            slices,
            #[inline(always)]
            |run, [out, means, inverses, scratch]| {
                let statistics =
                    means.chunks_mut(norm.groups).zip(inverses.chunks_mut(norm.groups));
                for (tile, (out, statistics)) in
                    (run * length..).zip(out.chunks_mut(features).zip(statistics))
                {
                    forward_tile(
                        simd,
                        x.tile(tile),
                        affine,
                        then,
                        scratch.as_chunks_mut().0,
                        statistics.into(),
                        out,
                    );
                }
            },
        );
        clear_spare_lanes(simd, grouped, means);
        clear_spare_lanes(simd, grouped, inverses);
    });
    let [mean, inverse_deviation] =
        [means, inverses].map(|buffer| Tensor::new(x.engine(), grouped, Data::Cpu(buffer)));
    (y, Statistics { mean, inverse_deviation })
}

/// `columns` is room for three vectors a channel.
#[inline(always)]
fn forward_tile<S: Simd, T: Real>(
    simd: S,
    x: &[Wide<S, T>],
    [scale, shift]: [&[T]; 2],
    then: Activation,
    columns: &mut [[Wide<S, T>; 3]],
    [means, inverses]: [&mut [Wide<S, T>]; 2],
    out: &mut [Wide<S, T>],
) {
    let (channels, width) = (scale.len(), scale.len() / means.len());
    sum_moments(simd, x, width, columns);
    for (group, columns) in columns.chunks_mut(width).enumerate() {
        (means[group], inverses[group]) = moments(columns, x.len() / means.len());
        for (channel, column) in (group * width..).zip(columns) {
            let factor = inverses[group] * Wide::splat(simd, scale[channel]);
            *column = [means[group], factor, Wide::splat(simd, shift[channel])];
        }
    }
    for (x, out) in x.chunks_exact(channels).zip(out.chunks_exact_mut(channels)) {
        for ((&x, out), &[mean, factor, shift]) in x.iter().zip(&mut *out).zip(&*columns) {
            *out = (x - mean).mul_add(factor, shift);
        }
        activate(simd, then, out);
    }
}

/// For each channel: an origin, and the sums of the distances from it and of their squares.
///
/// The origin is a member of the group, which keeps the variance from cancelling when the mean is large.
#[inline(always)]
fn sum_moments<S: Simd, T: Real>(
    simd: S,
    tile: &[Wide<S, T>],
    width: usize,
    columns: &mut [[Wide<S, T>; 3]],
) {
    for (channel, column) in columns.iter_mut().enumerate() {
        *column = [tile[channel - channel % width], Wide::zero(simd), Wide::zero(simd)];
    }
    for panel in tile.chunks_exact(columns.len()) {
        for (&x, [origin, sum, squares]) in panel.iter().zip(&mut *columns) {
            let distance = x - *origin;
            (*sum, *squares) = (*sum + distance, distance.mul_add(distance, *squares));
        }
    }
}

/// A group's mean and inverse deviation.
#[inline(always)]
fn moments<S: Simd, T: Real>(
    columns: &[[Wide<S, T>; 3]],
    count: usize,
) -> (Wide<S, T>, Wide<S, T>) {
    let [origin, mut sum, mut squares] = columns[0];
    for column in &columns[1..] {
        (sum, squares) = (sum + column[1], squares + column[2]);
    }
    let offset = sum / count as f64;
    let variance = (squares / count as f64 - offset * offset).max(origin.constant(0.0));
    (origin + offset, origin.constant(1.0) / (variance + EPSILON).sqrt())
}

pub(super) fn backward<T: Real>(
    cpu: &Cpu<T>,
    norm: &GroupNorm,
    parameters: &Tensor,
    x: &Tensor,
    statistics: &Statistics,
    cotangent: &Tensor,
    gradient: &mut Tensor,
) -> Tensor {
    let (shape, scale) = (x.shape(), &parameters.buffer().scalars::<T>()[norm.scale.clone()]);
    let (channels, features, tiles) = (shape.channels, shape.features(), cpu.tiles(shape));
    let length = cpu.threads.share(tiles, WORK * features);
    let [mut scratch, mut sums] =
        [4 * tiles.div_ceil(length), 2 * tiles].map(|count| cpu.scratch(count * channels));
    produce!(cpu, x.engine(), shape, |simd, out| {
        let inputs = [x, cotangent, &statistics.mean, &statistics.inverse_deviation]
            .map(|tensor| Tiles::of(simd, tensor));
        let slices = [
            (&mut *out, length * features),
            (sums.vectors_mut(simd), length * 2 * channels),
            (scratch.vectors_mut(simd), 4 * channels),
        ];
        cpu.threads.for_each(
            simd,
            slices,
            #[inline(always)]
            |run, [out, sums, scratch]| {
                for (tile, (out, sums)) in (run * length..)
                    .zip(out.chunks_mut(features).zip(sums.chunks_mut(2 * channels)))
                {
                    let inputs = inputs.map(|input| input.tile(tile));
                    backward_tile(
                        simd,
                        inputs,
                        scale,
                        scratch.as_chunks_mut().0,
                        sums.as_chunks_mut().0,
                        out,
                    );
                }
            },
        );
        let (sums, gradient) =
            (sums.vectors::<_, T>(simd).as_chunks::<2>().0, gradient.scalars_mut::<T>());
        for channel in 0..channels {
            let [mut by_scale, mut by_shift] = sums[channel];
            for tile in 1..tiles {
                let [more_scale, more_shift] = sums[tile * channels + channel];
                (by_scale, by_shift) = (by_scale + more_scale, by_shift + more_shift);
            }
            gradient[norm.scale.start + channel] += by_scale.sum();
            gradient[norm.shift.start + channel] += by_shift.sum();
        }
    })
}

/// `columns` is room for four vectors a channel. `sums` gets each channel's gradient by its scale and its shift.
#[inline(always)]
fn backward_tile<S: Simd, T: Real>(
    simd: S,
    [x, cotangent, means, inverses]: [&[Wide<S, T>]; 4],
    scale: &[T],
    columns: &mut [[Wide<S, T>; 4]],
    sums: &mut [[Wide<S, T>; 2]],
    out: &mut [Wide<S, T>],
) {
    let (channels, width, zero) = (scale.len(), scale.len() / means.len(), Wide::zero(simd));
    let share = means.len() as f64 / x.len() as f64;
    let panels = x.chunks_exact(channels).zip(cotangent.chunks_exact(channels));
    for (channel, column) in columns.iter_mut().enumerate() {
        *column = [means[channel / width], zero, zero, zero];
    }
    for (xs, gs) in panels.clone() {
        for ((&x, &g), [mean, sum, moment, _]) in xs.iter().zip(gs).zip(&mut *columns) {
            (*sum, *moment) = (*sum + g, (x - *mean).mul_add(g, *moment));
        }
    }

    for ((first, columns), &r) in (0..).step_by(width).zip(columns.chunks_mut(width)).zip(inverses)
    {
        let (mut level, mut along) = (zero, zero);
        for (channel, &[_, sum, moment, _]) in (first..).zip(&*columns) {
            sums[channel] = [moment * r, sum];
            let scale = Wide::splat(simd, scale[channel]);
            (level, along) = (scale.mul_add(sum, level), scale.mul_add(moment, along));
        }
        for (channel, column) in (first..).zip(columns) {
            let by_cotangent = r * Wide::splat(simd, scale[channel]);
            *column = [column[0], by_cotangent, along * r * r * r * -share, level * r * -share];
        }
    }
    for ((xs, gs), out) in panels.zip(out.chunks_exact_mut(channels)) {
        for (((&x, &g), out), &[mean, by_g, by_x, constant]) in
            xs.iter().zip(gs).zip(out).zip(&*columns)
        {
            *out = g.mul_add(by_g, (x - mean).mul_add(by_x, constant));
        }
    }
}
