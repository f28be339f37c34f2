//! The gated convolutions on either side of the flow.

use odesweep_nets::{Init, Layer, Layout, Network, Shape, ShapeError};

use crate::data::mnist::SIDE;

pub(super) const IMAGE: Shape = Shape::image(1, 1, SIDE, SIDE);

/// From an image to `8 * channels` features. A gate halves its layer's channels.
pub(super) fn encoder(channels: usize, layout: &mut Layout) -> Result<Network, ShapeError> {
    let stages =
        [(1, 5, 1, 2), (1, 5, 2, 2), (2, 5, 1, 2), (2, 5, 2, 2), (2, 5, 1, 2), (8, 7, 1, 0)];
    let layers = stages.map(|(multiple, kernel, stride, padding)| {
        [Layer::Conv { channels: 2 * multiple * channels, kernel, stride, padding }, Layer::Gate]
    });
    Network::new("encoder", layers.as_flattened(), IMAGE, layout)
}

/// From a position to each pixel's logit.
pub(super) fn decoder(
    channels: usize,
    position: Shape,
    layout: &mut Layout,
) -> Result<Network, ShapeError> {
    let stages =
        [(2, 7, 1, 0), (2, 5, 1, 2), (1, 5, 2, 2), (1, 5, 1, 2), (1, 5, 2, 2), (1, 5, 1, 2)];
    let layers = stages.map(|(multiple, kernel, stride, padding)| {
        let channels = 2 * multiple * channels;
        [
            Layer::TransposedConv { channels, kernel, stride, padding, output_padding: stride - 1 },
            Layer::Gate,
        ]
    });
    let decoder = Network::new(
        "decoder",
        &[layers.as_flattened(), &[Layer::conv(1, 1)]].concat(),
        position,
        layout,
    )?;
    // In PyTorch a gated layer is two layers, whose initial scale follows from their own output channels.
    for (index, (multiple, kernel, ..)) in stages.into_iter().enumerate() {
        let init = Init::Uniform(((multiple * channels * kernel * kernel) as f64).sqrt().recip());
        layout.set_init(&format!("decoder.{}.", 2 * index), init, init);
    }
    Ok(decoder)
}
