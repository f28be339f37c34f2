//! One block of the flow: a field that all images share, and the maps from an image's features to its own weights.

use odesweep_nets::{Activation, Applied, Layer, Network, Shape, ShapeError, Tensor};

use crate::block::Block;
use crate::parameters::Layouts;

pub(super) struct Amortized {
    pub(super) field: Network,
    /// For each of an image's weights, in the order of a `LowRankFunction`'s: its map and its shape.
    maps: Vec<(Network, Shape)>,
}

/// A batch's weights, and the passes that made them.
pub(super) struct Drawn<'a> {
    pub(super) weights: Vec<Tensor>,
    passes: Vec<Applied<'a>>,
}

impl Amortized {
    pub(super) fn new(
        index: usize,
        block: &Block,
        [width, rank]: [usize; 2],
        features: Shape,
        layouts: &mut Layouts,
    ) -> Result<Self, ShapeError> {
        let sizes = [block.function_input().channels, width, width, block.position.channels];
        let stage = |&outputs| {
            [Layer::Activation(Activation::Softplus), Layer::Time, Layer::Dense(outputs)]
        };
        let layers: Vec<_> = sizes[1..].iter().flat_map(stage).skip(1).collect();
        let field = Network::new(
            &format!("field.{index}"),
            &layers,
            block.function_input(),
            &mut layouts.field,
        )?;
        let mut maps = Vec::new();
        for (layer, pair) in sizes.windows(2).enumerate() {
            for (name, channels, columns) in
                [("u", pair[0], rank), ("v", pair[1], rank), ("c", pair[1], 1)]
            {
                let (name, shape) = (
                    format!("amortized.{index}.{name}{layer}"),
                    Shape::image(1, channels, 1, columns),
                );
                maps.push((
                    Network::new(
                        &name,
                        &[Layer::Dense(shape.size())],
                        features,
                        &mut layouts.outer,
                    )?,
                    shape,
                ));
            }
        }
        Ok(Self { field, maps })
    }

    pub(super) fn weights(&self, parameters: &Tensor, features: &Tensor) -> Drawn<'_> {
        let apply = self.maps.iter().map(|(map, shape)| {
            let pass = map.apply(parameters, features);
            (pass.output().regroup(shape.with_batch(features.shape().batch)), pass)
        });
        let (weights, passes) = apply.unzip();
        Drawn { weights, passes }
    }
}

impl Drawn<'_> {
    /// Adds the features' cotangent to `by_features`, given the weights'.
    pub(super) fn backward(
        self,
        by_weights: &[Tensor],
        by_features: &mut Tensor,
        gradient: &mut Tensor,
    ) {
        for (pass, by_weight) in self.passes.into_iter().zip(by_weights) {
            let by_output = by_weight.regroup(pass.output().shape());
            *by_features = by_features.plus(&pass.backward(&by_output, gradient));
        }
    }
}
