//! Times and step sizes that remember what they were computed from.
//!
//! A penalty on step sizes has a gradient only if the controller's arithmetic is differentiated.
//! A scalar that descends from a recorded error norm is *live*: it has a node in a [`Graph`].
//! Every other scalar is a plain number and records nothing.

use std::cell::RefCell;
use std::rc::Rc;

use smallvec::SmallVec;

use crate::Samplewise;

/// The parents of each live scalar, with its partial derivative by each.
#[derive(Clone, Default)]
pub(crate) struct Graph(Rc<RefCell<Vec<Parents>>>);

type Parents = SmallVec<[(usize, f64); 2]>;

impl Graph {
    /// A live scalar with no scalar parent.
    pub(crate) fn root(&self, value: Samplewise) -> Scalar {
        self.push(value, Parents::new())
    }

    fn push(&self, value: Samplewise, parents: Parents) -> Scalar {
        let mut nodes = self.0.borrow_mut();
        nodes.push(parents);
        Scalar { value, node: Some((self.clone(), nodes.len() - 1)) }
    }

    pub(crate) fn cotangents(&self) -> Cotangents {
        let nodes = self.0.take();
        Cotangents { values: vec![0.0; nodes.len()], unswept: nodes }
    }
}

/// A reverse sweep over a [`Graph`], advanced in step with the sweep over the vectors.
pub(crate) struct Cotangents {
    values: Vec<f64>,
    unswept: Vec<Parents>,
}

impl Cotangents {
    pub(crate) fn add(&mut self, node: usize, cotangent: f64) {
        self.values[node] += cotangent;
    }

    /// The whole cotangent of `node`, once every later vector has added its share.
    pub(crate) fn finish(&mut self, node: usize) -> f64 {
        for (offset, parents) in self.unswept.drain(node..).enumerate().rev() {
            let cotangent = self.values[node + offset];
            // A clamped controller has slope 0, also where the other factor is not finite.
            for (parent, slope) in parents.into_iter().filter(|&(_, slope)| slope != 0.0) {
                if cotangent != 0.0 {
                    self.values[parent] += slope * cotangent;
                }
            }
        }
        self.values[node]
    }
}

/// A number in the solver. Only a shared one can be live.
#[derive(Clone)]
pub(crate) struct Scalar {
    pub(crate) value: Samplewise,
    node: Option<(Graph, usize)>,
}

impl Scalar {
    pub(crate) fn constant(value: impl Into<Samplewise>) -> Self {
        Self { value: value.into(), node: None }
    }

    #[inline]
    pub(crate) fn node(&self) -> Option<usize> {
        self.node.as_ref().map(|&(_, node)| node)
    }

    /// Applies `f`, which gives a value and its derivative.
    #[inline]
    pub(crate) fn map(&self, f: impl Fn(f64) -> (f64, f64)) -> Self {
        let value = self.value.map(|a| f(a).0);
        match &self.node {
            None => Self::constant(value),
            Some((graph, node)) => graph.push(value, [(*node, f(self.value.get(0)).1)][..].into()),
        }
    }

    /// Applies `f`, which gives a value and its two partial derivatives.
    #[inline]
    pub(crate) fn zip(&self, other: &Self, f: impl Fn(f64, f64) -> (f64, f64, f64)) -> Self {
        let value = self.value.zip(&other.value, |a, b| f(a, b).0);
        let Some((graph, _)) = self.node.as_ref().or(other.node.as_ref()) else {
            return Self::constant(value);
        };
        let (_, by_self, by_other) = f(self.value.get(0), other.value.get(0));
        let parents = [self.node().zip(Some(by_self)), other.node().zip(Some(by_other))];
        graph.push(value, parents.into_iter().flatten().collect())
    }

    #[inline]
    pub(crate) fn times(&self, factor: f64) -> Self {
        self.map(|a| (a * factor, factor))
    }

    /// `self + factor * other`.
    #[inline]
    pub(crate) fn plus(&self, factor: f64, other: &Self) -> Self {
        self.zip(other, |a, b| (a + factor * b, 1.0, factor))
    }

    pub(crate) fn product(&self, other: &Self) -> Self {
        self.zip(other, |a, b| (a * b, b, a))
    }

    /// The quotient, taken as 0 where the divisor is.
    pub(crate) fn over(&self, other: &Self) -> Self {
        self.zip(
            other,
            |a, b| if b == 0.0 { (0.0, 0.0, 0.0) } else { (a / b, 1.0 / b, -a / (b * b)) },
        )
    }

    pub(crate) fn max(&self, other: &Self) -> Self {
        self.zip(other, |a, b| if a >= b { (a, 1.0, 0.0) } else { (b, 0.0, 1.0) })
    }

    pub(crate) fn min(&self, other: &Self) -> Self {
        self.zip(other, |a, b| if a <= b { (a, 1.0, 0.0) } else { (b, 0.0, 1.0) })
    }

    /// `self` for the samples whose `mask` is 1, and `otherwise` for those whose is 0.
    pub(crate) fn where_(&self, mask: &Samplewise, otherwise: &Self) -> Self {
        match mask {
            Samplewise::Shared(0.0) => otherwise.clone(),
            Samplewise::Shared(_) => self.clone(),
            Samplewise::Each(mask) => {
                let pick = |(i, &on)| if on == 0.0 { otherwise } else { self }.value.get(i);
                Self::constant(Samplewise::Each(mask.iter().enumerate().map(pick).collect()))
            }
        }
    }
}
