//! The primitives on burn tensors, laid out as `[batch, channels, height, width]`.
//!
//! burn's `Dispatch` backend chooses between CUDA and flex at run time, so this code is compiled once.

pub(crate) mod cuda;
mod expression;
mod filter;

use std::ops::Range;
use std::rc::Rc;

use burn::tensor::TensorData;
use burn::{Dispatch, DispatchDevice};
use odesweep_ode::Samplewise;

use crate::convolution::{Convolution, Filter};
use crate::engine::Primitives;
use crate::tensor::Data;
use crate::{CudaError, DType, Engine, Shape, Tensor};

pub(crate) type Values = burn::Tensor<Dispatch, 4>;

#[derive(Clone)]
pub(crate) struct Burn {
    device: DispatchDevice,
    pub(crate) dtype: DType,
}

impl Burn {
    pub(crate) fn flex(dtype: DType) -> Self {
        Self { device: DispatchDevice::Flex(Default::default()), dtype }
    }

    pub(crate) fn cuda() -> Result<Self, CudaError> {
        Ok(Self { device: cuda::device()?, dtype: DType::Float32 })
    }

    /// Without a type, burn would round to its backend's default.
    fn options(&self) -> (&DispatchDevice, burn::tensor::DType) {
        (
            &self.device,
            if self.dtype == DType::Float32 {
                burn::tensor::DType::F32
            } else {
                burn::tensor::DType::F64
            },
        )
    }

    fn values(&self, shape: Shape, values: &[f64]) -> Values {
        Values::from_data(TensorData::new(values.to_vec(), shape.dims()), self.options())
    }

    /// `[1, 1, 1, 1]` or `[batch, 1, 1, 1]`.
    fn per_sample(&self, values: &[f64]) -> Values {
        self.values(Shape::flat(values.len()), values)
    }
}

impl Tensor {
    fn from_burn(engine: &Engine, values: Values) -> Self {
        let [batch, channels, height, width] = values.dims();
        Self::new(engine, Shape { batch, channels, height, width }, Data::Burn(Box::new(values)))
    }

    fn values(&self) -> Values {
        match self.data() {
            Data::Burn(values) => Values::clone(values),
            Data::Cpu(_) => panic!("a tensor of the CPU's kernels was given to burn"),
        }
    }

    /// Adds `values`, in row-major order, to a stretch of a flat tensor.
    fn add_flat(&mut self, start: usize, values: Values) {
        let range = start..start + values.shape().num_elements();
        let sum = self.values().slice(range.clone()) + values.reshape([range.len(), 1, 1, 1]);
        *self = Self::from_burn(self.engine(), self.values().slice_assign(range, sum));
    }
}

/// `large` as `[batch, runs of channels, channels in a run, pixels]`, and `small` in the same four axes.
fn in_blocks(small: Shape, large: Shape) -> [[usize; 4]; 2] {
    [small, large]
        .map(|shape| [shape.batch, small.channels, shape.channels / small.channels, shape.pixels()])
}

impl Primitives for Burn {
    fn upload(&self, engine: &Engine, shape: Shape, values: &[f64]) -> Tensor {
        Tensor::from_burn(engine, self.values(shape, values))
    }

    fn scatter(&self, engine: &Engine, shape: Shape, entries: &[(usize, f64)]) -> Tensor {
        if entries.is_empty() {
            return Tensor::from_burn(engine, Values::zeros(shape.dims(), self.options()));
        }
        let mut values = vec![0.0; shape.size()];
        entries.iter().for_each(|&(index, value)| values[index] = value);
        self.upload(engine, shape, &values)
    }

    fn download(&self, x: &Tensor) -> Vec<f64> {
        x.values().into_data().iter::<f64>().collect()
    }

    fn combine(&self, terms: &[(Samplewise, &Tensor)]) -> Tensor {
        let weighted = terms.iter().filter_map(|(weight, term)| match weight {
            Samplewise::Shared(0.0) => None,
            Samplewise::Shared(1.0) => Some(term.values()),
            Samplewise::Shared(weight) => Some(term.values() * *weight),
            Samplewise::Each(weights) => {
                let weights = self.per_sample(weights).expand(term.shape().dims());
                Some((term.values() * weights.clone()).mask_fill(weights.equal_elem(0.0), 0.0))
            }
        });
        let first = terms[0].1;
        Tensor::from_burn(
            first.engine(),
            weighted.reduce(Values::add).unwrap_or_else(|| first.values().zeros_like()),
        )
    }

    fn reduce(&self, x: &Tensor, shape: Shape) -> Tensor {
        let [small, large] = in_blocks(shape, x.shape());
        let axes = (0..4).filter(|&axis| small[axis] < large[axis]);
        Tensor::from_burn(
            x.engine(),
            axes.fold(x.values().reshape(large), Values::sum_dim).reshape(shape.dims()),
        )
    }

    fn spread(&self, x: &Tensor, shape: Shape) -> Tensor {
        let [small, large] = in_blocks(x.shape(), shape);
        Tensor::from_burn(x.engine(), x.values().reshape(small).expand(large).reshape(shape.dims()))
    }

    fn concat(&self, parts: &[&Tensor], _: Shape) -> Tensor {
        Tensor::from_burn(
            parts[0].engine(),
            Values::cat(parts.iter().map(|part| part.values()).collect(), 1),
        )
    }

    fn narrow(&self, x: &Tensor, channels: Range<usize>) -> Tensor {
        Tensor::from_burn(x.engine(), x.values().narrow(1, channels.start, channels.len()))
    }

    fn regroup(&self, x: &Tensor, shape: Shape) -> Tensor {
        let by_pixel = [shape.batch, shape.height, shape.width, shape.channels];
        let values = x.values().permute([0, 2, 3, 1]).reshape(by_pixel);
        Tensor::from_burn(x.engine(), values.permute([0, 3, 1, 2]))
    }

    fn read_row(&self, flat: &Tensor, range: Range<usize>) -> Tensor {
        Tensor::from_burn(
            flat.engine(),
            flat.values().slice(range.clone()).reshape([1, range.len(), 1, 1]),
        )
    }

    fn add_row(&self, flat: &mut Tensor, start: usize, row: &Tensor) {
        flat.add_flat(start, row.values());
    }

    fn filter(&self, convolution: &Rc<Convolution>, parameters: &Tensor) -> Box<dyn Filter> {
        Box::new(filter::BurnFilter::new(self.clone(), convolution.clone(), parameters))
    }
}
