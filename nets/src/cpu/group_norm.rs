//! Group normalisation in two passes over a tile each way: one to sum, one to write.

use fearless_simd::Simd;

use super::activate::activate;
use super::wide::{Real, Wide};
use super::{Cpu, produce};
use crate::group_norm::{EPSILON, GroupNorm, Statistics};
use crate::tensor::Data;
use crate::{Activation, Math, Shape, Tensor};

pub(super) fn forward<T: Real>(
    cpu: &Cpu<T>,
    norm: &GroupNorm,
    parameters: &Tensor,
    x: &Tensor,
    then: Activation,
) -> (Tensor, Statistics) {
    let (shape, values) = (x.shape(), parameters.buffer().scalars::<T>());
    let (scale, shift) = (&values[norm.scale.clone()], &values[norm.shift.clone()]);
    let (grouped, width) = (Shape::rows(shape.batch, norm.groups), shape.channels / norm.groups);
    let [mut means, mut inverses] = [(); 2].map(|()| cpu.buffer(grouped));
    let mut scratch = cpu.scratch(3 * shape.channels);
    let y = produce!(cpu, x.engine(), shape, |simd, out| {
        let columns = scratch.vectors_mut(simd).as_chunks_mut::<3>().0;
        let tiles = x.vectors(simd).chunks(shape.features()).zip(out.chunks_mut(shape.features()));
        for (tile, (x, out)) in tiles.enumerate() {
            sum_moments(simd, x, width, columns);
            for (group, columns) in columns.chunks_mut(width).enumerate() {
                let (mean, inverse) = moments(columns, shape.features() / norm.groups);
                means.vectors_mut(simd)[tile * norm.groups + group] = mean;
                inverses.vectors_mut(simd)[tile * norm.groups + group] = inverse;
                for (channel, column) in (group * width..).zip(columns) {
                    *column = [
                        mean,
                        inverse * Wide::splat(simd, scale[channel]),
                        Wide::splat(simd, shift[channel]),
                    ];
                }
            }
            for (x, out) in x.chunks_exact(shape.channels).zip(out.chunks_exact_mut(shape.channels))
            {
                for ((&x, out), &[mean, factor, shift]) in x.iter().zip(&mut *out).zip(&*columns) {
                    *out = (x - mean).mul_add(factor, shift);
                }
                activate(simd, then, out);
            }
        }
        for statistic in [&mut means, &mut inverses] {
            super::clear_spare_lanes::<_, T>(simd, grouped, statistic.vectors_mut(simd));
        }
    });
    let [mean, inverse_deviation] =
        [means, inverses].map(|buffer| Tensor::new(x.engine(), grouped, Data::Cpu(buffer)));
    (y, Statistics { mean, inverse_deviation })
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
    let (channels, features, width) =
        (shape.channels, shape.features(), shape.channels / norm.groups);
    let share = norm.groups as f64 / features as f64;
    let (mut scratch, gradient) = (cpu.scratch(4 * channels), gradient.scalars_mut::<T>());
    produce!(cpu, x.engine(), shape, |simd, out| {
        let columns = scratch.vectors_mut(simd).as_chunks_mut::<4>().0;
        let zero = Wide::<_, T>::zero(simd);
        for (tile, out) in out.chunks_mut(features).enumerate() {
            let xs = x.vectors(simd)[tile * features..][..features].chunks_exact(channels);
            let gs = cotangent.vectors(simd)[tile * features..][..features].chunks_exact(channels);
            for (channel, column) in columns.iter_mut().enumerate() {
                *column = [
                    statistics.mean.vectors(simd)[tile * norm.groups + channel / width],
                    zero,
                    zero,
                    zero,
                ];
            }
            for (xs, gs) in xs.clone().zip(gs.clone()) {
                for ((&x, &g), [mean, sum, moment, _]) in xs.iter().zip(gs).zip(&mut *columns) {
                    (*sum, *moment) = (*sum + g, (x - *mean).mul_add(g, *moment));
                }
            }

            for (group, columns) in columns.chunks_mut(width).enumerate() {
                let r = statistics.inverse_deviation.vectors(simd)[tile * norm.groups + group];
                let (mut level, mut along) = (zero, zero);
                for (channel, &[_, sum, moment, _]) in (group * width..).zip(&*columns) {
                    gradient[norm.scale.start + channel] += (moment * r).sum();
                    gradient[norm.shift.start + channel] += sum.sum();
                    let scale = Wide::splat(simd, scale[channel]);
                    (level, along) = (scale.mul_add(sum, level), scale.mul_add(moment, along));
                }
                for (channel, column) in (group * width..).zip(columns) {
                    let by_cotangent = r * Wide::splat(simd, scale[channel]);
                    *column =
                        [column[0], by_cotangent, along * r * r * r * -share, level * r * -share];
                }
            }
            for ((xs, gs), out) in xs.zip(gs).zip(out.chunks_exact_mut(channels)) {
                for (((&x, &g), out), &[mean, by_cotangent, by_x, constant]) in
                    xs.iter().zip(gs).zip(out).zip(&*columns)
                {
                    *out = g.mul_add(by_cotangent, (x - mean).mul_add(by_x, constant));
                }
            }
        }
    })
}
