//! A small dense network, whole.

use odesweep_gpu::{DenseLayer, Perceptron};
use odesweep_ode::Samplewise;

use super::Gpu;
use super::expression::record;
use super::operands::Operands;
use crate::convolution::Convolution;
use crate::network::Fused;
use crate::{Activation, AsOperand, Number, Shape, Tensor};

/// Beyond this the weights leave a multiprocessor's cache, and a tiled product for each layer is faster.
const MOST_WEIGHTS: usize = 1 << 15;
/// Each layer binds two buffers, and Vulkan drivers allow as few as 32.
const MOST_LAYERS: usize = 12;

pub(super) struct SmallNetwork {
    gpu: Gpu,
    layers: Vec<DenseLayer>,
    parameters: Tensor,
}

impl SmallNetwork {
    pub(super) fn new(
        gpu: &Gpu,
        layers: &mut dyn Iterator<Item = (&Convolution, Activation)>,
        parameters: &Tensor,
    ) -> Option<Self> {
        let layer = |(conv, activation): (&Convolution, Activation)| DenseLayer {
            inputs: conv.input.channels,
            outputs: conv.output.channels,
            timed: conv.timed,
            start: conv.weight.start,
            activation: record(1, |x| [activation.apply(x[0])]),
            times_slope: record(2, |x| [activation.times_slope(x[0], x[1])]),
        };
        let layers: Vec<_> = layers.map(layer).collect();
        let weights: usize = layers.iter().map(|layer| layer.inputs * layer.outputs).sum();
        let is_small = weights <= MOST_WEIGHTS && layers.len() <= MOST_LAYERS;
        is_small.then(|| Self { gpu: gpu.clone(), layers, parameters: parameters.clone() })
    }

    fn at<R>(&self, t: &Samplewise, batch: usize, run: impl FnOnce(&Perceptron<'_>) -> R) -> R {
        let time = Operands::new(&self.gpu, Shape::flat(batch), [t.as_operand()]);
        let (layers, parameters) = (&self.layers[..], self.parameters.stored());
        run(&Perceptron { layers, parameters, time: time.sources()[0] })
    }
}

impl Fused for SmallNetwork {
    fn forward(&self, t: &Samplewise, x: &Tensor) -> Vec<Tensor> {
        let batch = x.shape().batch;
        assert_eq!(x.shape(), Shape::rows(batch, self.layers[0].inputs), "a network's input");
        let outputs = self.at(t, batch, |network| self.gpu.0.forward(network, x.stored()));
        let tensor = |(output, layer): (_, &DenseLayer)| {
            Tensor::on_gpu(x.engine(), Shape::rows(batch, layer.outputs), output)
        };
        outputs.into_iter().zip(&self.layers).map(tensor).collect()
    }

    fn backward(
        &self,
        t: &Samplewise,
        inputs: &[Tensor],
        cotangent: &Tensor,
        gradient: &mut Tensor,
        time: Option<&mut Number>,
    ) -> Tensor {
        let (gpu, engine, shape) = (&self.gpu.0, cotangent.engine(), inputs[0].shape());
        let time = time.filter(|_| self.layers.iter().any(|layer| layer.timed));
        let by_time = time.is_some().then(|| gpu.empty(shape.batch));
        let inputs: Vec<_> = inputs.iter().map(Tensor::stored).collect();
        let by_x = self.at(t, shape.batch, |network| {
            gpu.backward(
                network,
                &inputs,
                cotangent.stored(),
                gradient.unshared(),
                by_time.as_ref(),
            )
        });
        if let Some((time, shares)) = time.zip(by_time) {
            *time += Tensor::on_gpu(engine, Shape::flat(shape.batch), shares).total();
        }
        Tensor::on_gpu(engine, shape, by_x)
    }
}
