//! A sum of planar flows whose weights are a network's function of the time.
//!
//! With `a = tanh(W x + b)` and `V = U ⊙ sigmoid(G) / width`, the function is `Vᵀ a`, and its
//! divergence is `Σ_k (1 - a_k²) (W_k · V_k)`. Each column of `W` and `V` is a `[1, width]` tensor, or
//! `[batch, width]` when each sample has its own time.

use odesweep_nets::{
    Activation, Bound, Function, Gradient, Kept, Layer, Layout, Network, Number, Outputs, Shape,
    ShapeError, Tensor, map,
};
use odesweep_ode::Samplewise;

use crate::block::Block;

const HIDDEN: usize = 32;

pub(super) struct Hypernetwork {
    network: Network,
    width: usize,
    inputs: usize,
    outputs: usize,
}

pub(super) struct BoundHypernetwork<'a> {
    sizes: &'a Hypernetwork,
    network: Bound<'a>,
}

/// The network's output, cut into columns.
struct Weights {
    w: Vec<Tensor>,
    u: Vec<Tensor>,
    gates: Vec<Tensor>,
    v: Vec<Tensor>,
    b: Tensor,
    /// `W_k · V_k`, over the last inputs where there are more inputs than outputs.
    alignment: Tensor,
}

impl Hypernetwork {
    pub(super) fn new(
        block: &Block,
        width: usize,
        layout: &mut Layout,
    ) -> Result<Self, ShapeError> {
        let (inputs, outputs) = (block.function_input().channels, block.position.channels);
        let layers = Layer::perceptron(
            &[HIDDEN, HIDDEN, (inputs + 2 * outputs + 1) * width],
            Activation::Tanh,
        );
        Ok(Self {
            network: Network::new("field", &layers, Shape::flat(1), layout)?,
            width,
            inputs,
            outputs,
        })
    }

    pub(super) fn bind(&self, parameters: &Tensor) -> BoundHypernetwork<'_> {
        BoundHypernetwork { sizes: self, network: self.network.bind(parameters) }
    }

    fn weights(&self, output: &Tensor) -> Weights {
        let mut columns =
            (0..).step_by(self.width).map(|start| output.narrow(start..start + self.width));
        let [w, u, g, mut b] = [self.inputs, self.outputs, self.outputs, 1]
            .map(|count| columns.by_ref().take(count).collect::<Vec<_>>());
        let (gates, share): (Vec<_>, _) = (
            g.into_iter().map(|g| Activation::Sigmoid.forward(g)).collect(),
            1.0 / self.width as f64,
        );
        let v: Vec<_> =
            u.iter().zip(&gates).map(|(u, gate)| map!(|u, gate, share| u * gate * share)).collect();
        let alignment = add_products(b[0].zeros_like(), &w[self.inputs - self.outputs..], &v);
        Weights { w, u, gates, v, b: b.remove(0), alignment }
    }
}

fn add_products(start: Tensor, left: &[Tensor], right: &[Tensor]) -> Tensor {
    left.iter().zip(right).fold(start, |sum, (a, b)| map!(|sum, a, b| sum + a * b))
}

fn coordinates(x: &Tensor) -> Vec<Tensor> {
    (0..x.shape().channels).map(|channel| x.narrow(channel..channel + 1)).collect()
}

/// `[batch, columns]`: the sum over the units of `values` times each column.
fn project(values: &Tensor, columns: &[Tensor]) -> Tensor {
    let sums: Vec<_> = columns.iter().map(|column| values.times(column).sum_per_sample()).collect();
    Tensor::concat(&sums.iter().collect::<Vec<_>>())
}

impl Function for BoundHypernetwork<'_> {
    fn apply(&self, t: &Samplewise, x: &Tensor) -> (Outputs, Kept) {
        let trace =
            self.network.forward(&x.engine().tensor(Shape::flat(t.values().len()), t.values()));
        let Weights { w, v, b, alignment, .. } = self.sizes.weights(trace.output());
        let a = Activation::Tanh.forward(add_products(b, &w, &coordinates(x)));
        let divergence = map!(|a, alignment| (a * a).complement() * alignment).sum_per_sample();
        (
            Outputs { value: project(&a, &v), divergence: Some(divergence), roughness: None },
            Kept::new(trace, vec![x.clone(), a]),
        )
    }

    fn pull_back(
        &self,
        kept: Kept,
        cotangents: Outputs,
        gradient: &mut Gradient,
        time: Option<&mut Number>,
    ) -> Tensor {
        let (trace, x, a) =
            (kept.trace.expect("`apply` kept it"), &kept.tensors[0], &kept.tensors[1]);
        let Weights { w, u, gates, v, b, alignment } = self.sizes.weights(trace.output());
        let by_value = coordinates(&cotangents.value);
        let by_divergence = cotangents.divergence.unwrap_or_else(|| by_value[0].zeros_like());
        let [by_a, by_alignment] = map!(|a, alignment, by_divergence| -> [_; 2] {
            [a * alignment * by_divergence * -2.0, (a * a).complement() * by_divergence]
        });
        let by_inner = Activation::Tanh.backward(a, add_products(by_a, &v, &by_value));

        let (to_column, skipped, share) = (
            |values: Tensor| values.reduce(b.shape()),
            w.len() - v.len(),
            1.0 / self.sizes.width as f64,
        );
        let by_alignment = to_column(by_alignment);
        let mut by_w: Vec<_> =
            coordinates(x).iter().map(|x| to_column(by_inner.times(x))).collect();
        let (mut by_u, mut by_g) = (Vec::new(), Vec::new());
        for i in 0..v.len() {
            by_w[skipped + i] = by_w[skipped + i].plus(&by_alignment.times(&v[i]));
            let (direct, w, u, gate) =
                (to_column(a.times(&by_value[i])), &w[skipped + i], &u[i], &gates[i]);
            let [own_u, own_g] = map!(|direct, by_alignment, w, u, gate, share| -> [_; 2] {
                let by_u = (direct + by_alignment * w) * gate * share;
                [by_u, by_u * u * gate.complement()]
            });
            by_u.push(own_u);
            by_g.push(own_g);
        }
        let by_b = to_column(by_inner.clone());
        let by_output = Tensor::concat(
            &by_w.iter().chain(&by_u).chain(&by_g).chain([&by_b]).collect::<Vec<_>>(),
        );
        let by_time = self.network.backward(trace, &by_output, &mut gradient.values);
        if let Some(time) = time {
            *time += by_time.total();
        }
        project(&by_inner, &w)
    }
}
