//! One step: its stages, its result and the curve between its ends.

use smallvec::SmallVec;

use crate::context::{Context, Terms};
use crate::scalar::Scalar;
use crate::{Samplewise, Tableau};

pub(crate) type Slopes<V> = SmallVec<[V; 7]>;

/// A step from `(t0, y0)` to `(t1, y1)`. A sample that did not move has `t1 == t0`.
pub(crate) struct Step<V> {
    pub(crate) t0: Scalar,
    pub(crate) t1: Scalar,
    /// Negative when time runs backwards.
    pub(crate) size: Scalar,
    pub(crate) y0: V,
    pub(crate) y1: V,
    pub(crate) slopes: Slopes<V>,
}

/// The terms of `start + size * Σ weights[i] * slopes[i]`.
pub(crate) fn increment<'a, V>(
    start: Option<&'a V>,
    size: &Scalar,
    weights: impl IntoIterator<Item = f64>,
    slopes: impl IntoIterator<Item = &'a V>,
) -> Terms<'a, Scalar, V> {
    let mut terms = Terms::new();
    for (weight, slope) in weights.into_iter().zip(slopes).filter(|&(weight, _)| weight != 0.0) {
        terms.push((size.times(weight), slope));
    }
    // The small terms are summed first, so that they are rounded against the state only once.
    terms.extend(start.map(|y| (Scalar::constant(1.0), y)));
    terms
}

impl<V: Clone> Step<V> {
    /// Takes a Runge-Kutta step, given the slope at its start.
    pub(crate) fn take(
        cx: &mut impl Context<Value = V>,
        tableau: &Tableau,
        (t0, t1): (Scalar, Scalar),
        y0: V,
        slope: V,
    ) -> Self {
        let size = t1.plus(-1.0, &t0);
        let mut slopes = Slopes::from_iter([slope]);
        let mut stage = y0.clone();
        for (&node, row) in tableau.nodes.iter().zip(tableau.rows) {
            stage = cx.combine(&increment(Some(&y0), &size, row.iter().copied(), &slopes));
            // `t0 + size` could round to a time beyond `t1`.
            let t = if node == 1.0 { t1.clone() } else { t0.plus(node, &size) };
            slopes.push(cx.slope(&t, &stage));
        }
        let y1 = match tableau.ends_on_its_result() {
            true => stage,
            false => {
                cx.combine(&increment(Some(&y0), &size, tableau.weights.iter().copied(), &slopes))
            }
        };
        Self { t0, t1, size, y0, y1, slopes }
    }

    /// The terms of the solution at `t`, for the samples whose `mask` is 1; the others get 0.
    ///
    /// Given a tableau with a midpoint, the curve is the quartic through both ends, their slopes and
    /// that midpoint. Otherwise it is a straight line.
    pub(crate) fn interpolate(
        &self,
        tableau: Option<&Tableau>,
        t: f64,
        mask: &Samplewise,
    ) -> Terms<'_, Scalar, V> {
        let theta = Scalar::constant(t).plus(-1.0, &self.t0).over(&self.size);
        let zero = Scalar::constant(0.0);
        let mut terms = Terms::new();
        let Some((tableau, embedded)) = tableau.and_then(|t| Some((t, t.embedded.as_ref()?)))
        else {
            terms.push((theta.map(|x| (1.0 - x, -1.0)).where_(mask, &zero), &self.y0));
            terms.push((theta.where_(mask, &zero), &self.y1));
            return terms;
        };
        for (i, slope) in self.slopes.iter().enumerate() {
            let (first, last) = (f64::from(i == 0), f64::from(i + 1 == self.slopes.len()));
            let (end, middle) = (tableau.weights[i], embedded.midpoint[i]);
            let c2 = last - 4.0 * first - 5.0 * end + 16.0 * middle;
            let c3 = 5.0 * first - 3.0 * last + 14.0 * end - 32.0 * middle;
            let c4 = 2.0 * (last - first) - 8.0 * end + 16.0 * middle;
            if [first, c2, c3, c4] != [0.0; 4] {
                let weight = theta.map(|x| {
                    (
                        x * (first + x * (c2 + x * (c3 + x * c4))),
                        first + x * (2.0 * c2 + x * (3.0 * c3 + x * 4.0 * c4)),
                    )
                });
                terms.push((weight.product(&self.size).where_(mask, &zero), slope));
            }
        }
        terms.push((Scalar::constant(mask.clone()), &self.y0));
        terms
    }
}
