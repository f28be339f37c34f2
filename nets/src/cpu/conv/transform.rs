//! The matrices of Winograd's method, derived by Toom-Cook interpolation while compiling.

use fearless_simd::Simd;

use crate::cpu::wide::{Real, Wide};

/// The transforms for `M` outputs of a window of 3, from `N = M + 2` inputs.
pub(super) struct Transforms<const M: usize, const N: usize>;

impl<const M: usize, const N: usize> Transforms<M, N> {
    /// Where the polynomials are evaluated, besides at infinity. Points near 1 in size round least,
    /// and these are dyadic, so that `INPUT` and `OUTPUT` are exact.
    const POINTS: &'static [f64] =
        if N == 5 { &[0.0, 1.0, -1.0, 2.0] } else { &[0.0, 0.625, -0.625, 1.5, -1.5] };

    /// `Bᵀ`: row `j` holds the coefficients of the product of `x - p` over the points `p` other than the `j`th.
    pub(super) const INPUT: [[f64; N]; N] = {
        let (mut matrix, mut j) = ([[0.0; N]; N], 0);
        while j < N {
            matrix[j][0] = 1.0;
            let mut other = 0;
            while other < N - 1 {
                let mut power = N;
                while other != j && power > 0 {
                    power -= 1;
                    let shifted = if power > 0 { matrix[j][power - 1] } else { 0.0 };
                    matrix[j][power] = shifted - Self::POINTS[other] * matrix[j][power];
                }
                other += 1;
            }
            j += 1;
        }
        matrix
    };

    /// `Aᵀ`.
    pub(super) const OUTPUT: [[f64; N]; M] = transposed(Self::powers());

    /// `G`: the powers, each row divided by the value that its row of `INPUT` takes at its point.
    pub(super) const WINDOW: [[f64; 3]; N] = {
        let (mut matrix, all, mut j) = (Self::powers::<3>(), Self::powers::<N>(), 0);
        while j < N - 1 {
            let (mut value, mut power) = (0.0, 0);
            while power < N {
                value += Self::INPUT[j][power] * all[j][power];
                power += 1;
            }
            matrix[j] = [matrix[j][0] / value, matrix[j][1] / value, matrix[j][2] / value];
            j += 1;
        }
        matrix
    };

    /// The first `K` powers of each point. At infinity only the highest counts.
    const fn powers<const K: usize>() -> [[f64; K]; N] {
        let (mut matrix, mut i) = ([[0.0; K]; N], 0);
        while i < (N - 1) * K {
            let (j, power) = (i / K, i % K);
            matrix[j][power] =
                if power == 0 { 1.0 } else { matrix[j][power - 1] * Self::POINTS[j] };
            i += 1;
        }
        matrix[N - 1][K - 1] = 1.0;
        matrix
    }
}

pub(super) const fn transposed<const R: usize, const C: usize>(
    matrix: [[f64; C]; R],
) -> [[f64; R]; C] {
    let (mut result, mut i) = ([[0.0; R]; C], 0);
    while i < R * C {
        result[i % C][i / C] = matrix[i / C][i % C];
        i += 1;
    }
    result
}

/// `matrix · square · matrixᵀ`. The matrix must be a constant, so that its zeros are compiled away.
#[inline(always)]
pub(super) fn transform<S: Simd, T: Real, const R: usize, const C: usize>(
    simd: S,
    matrix: &[[f64; C]; R],
    square: &[[Wide<S, T>; C]; C],
) -> [[Wide<S, T>; R]; R] {
    let mut half = [[Wide::zero(simd); C]; R];
    for row in 0..C {
        let mapped = apply(simd, matrix, &square[row]);
        for column in 0..R {
            half[column][row] = mapped[column];
        }
    }
    let mut result = [[Wide::zero(simd); R]; R];
    for column in 0..R {
        let mapped = apply(simd, matrix, &half[column]);
        for row in 0..R {
            result[row][column] = mapped[row];
        }
    }
    result
}

#[inline(always)]
fn apply<S: Simd, T: Real, const R: usize, const C: usize>(
    simd: S,
    matrix: &[[f64; C]; R],
    vector: &[Wide<S, T>; C],
) -> [Wide<S, T>; R] {
    // Adding to a negative zero changes nothing, so the compiler drops the first addition.
    let mut result = [-Wide::zero(simd); R];
    for row in 0..R {
        for column in 0..C {
            if matrix[row][column] != 0.0 {
                result[row] = Wide::splat(simd, T::of(matrix[row][column]))
                    .mul_add(vector[column], result[row]);
            }
        }
    }
    result
}
