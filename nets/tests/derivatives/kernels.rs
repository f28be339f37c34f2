use odesweep_nets::{Activation, DType, Engine, Layer, Layout, Math, Network, Shape, Tensor};
use odesweep_ode::Samplewise;

use crate::{random, relative_distance, uniform};

/// Checks that every CPU engine computes what burn does in float64.
fn assert_engines_agree(what: &str, compute: impl Fn(&Engine) -> Vec<Tensor>) {
    let expected = compute(&Engine::flex(DType::Float64));
    for (dtype, tolerance) in [(DType::Float64, 1e-12), (DType::Float32, 2e-5)] {
        for (level, engine) in Engine::every_cpu(dtype).iter().enumerate() {
            for (index, (actual, expected)) in compute(engine).iter().zip(&expected).enumerate() {
                assert_eq!(actual.shape(), expected.shape(), "{what}");
                let distance = relative_distance(&actual.to_vec(), &expected.to_vec());
                assert!(
                    distance < tolerance,
                    "{what}: result {index} in {dtype:?} at level {level} is off by {distance:e}"
                );
            }
        }
    }
}

fn assert_network_agrees(layers: &[Layer], input: Shape) {
    let mut layout = Layout::default();
    let network = Network::new("f", layers, input, &mut layout).unwrap();
    for t in [Samplewise::Shared(0.7), Samplewise::Each(uniform(3, input.batch).into())] {
        assert_engines_agree(&format!("{layers:?} on {input:?}"), |engine| {
            let parameters = random(engine, 0, Shape::flat(layout.size())).scaled(0.2);
            let (bound, mut gradient) = (network.bind(&parameters), parameters.zeros_like());
            let trace = bound.forward_at(&t, &random(engine, 1, input));
            let output = trace.output().clone();
            let by_input = bound.backward(trace, &random(engine, 2, output.shape()), &mut gradient);
            vec![output, by_input, gradient]
        });
    }
}

const TANH: Layer = Layer::Activation(Activation::Tanh);

#[test]
fn dense_layers_agree_on_odd_widths_and_batches() {
    for (batch, widths) in [
        (1, [3, 1, 7]),
        (1, [70, 33, 64]),
        (7, [32, 150, 45]),
        (40, [33, 150, 3]),
        (7, [1, 13, 2]),
        (50, [20, 50, 5]),
        (300, [32, 64, 33]),
        (600, [5, 9, 4]),
    ] {
        let layers = [Layer::Time, Layer::Dense(widths[1]), TANH, Layer::Dense(widths[2])];
        assert_network_agrees(&layers, Shape::rows(batch, widths[0]));
    }
}

#[test]
fn a_dense_layer_agrees_on_an_input_of_few_nonzeros() {
    let (input, mut layout) = (Shape::rows(21, 40), Layout::default());
    let network =
        Network::new("f", &[Layer::Time, Layer::Dense(35), TANH], input, &mut layout).unwrap();
    assert_engines_agree("sparse input", |engine| {
        let parameters = random(engine, 0, Shape::flat(layout.size()));
        let (bound, mut gradient) = (network.bind(&parameters), parameters.zeros_like());
        let x = engine.sparse(input, &[(3, 0.5), (43, -2.0), (44, 1.0), (839, 0.3)]);
        let trace = bound.forward_at(&0.3.into(), &x);
        let output = trace.output().clone();
        vec![
            bound.backward(trace, &random(engine, 2, output.shape()), &mut gradient),
            output,
            gradient,
        ]
    });
}

#[test]
fn convolutions_agree_with_any_stride_and_padding() {
    for (kernel, stride, padding) in
        [(1, 1, 0), (3, 1, 0), (3, 1, 1), (4, 2, 1), (5, 2, 2), (2, 3, 0), (1, 2, 1)]
    {
        for channels in [1, 7] {
            let layers = [
                TANH,
                Layer::Time,
                Layer::Conv { channels: 9, kernel, stride, padding },
                TANH,
                Layer::Dense(3),
            ];
            assert_network_agrees(&layers, Shape::image(19, channels, 7, 10));
        }
    }
}

#[test]
fn transposed_and_gated_convolutions_agree() {
    for (kernel, stride, padding, output_padding) in [(7, 1, 0, 0), (3, 1, 1, 0), (5, 2, 2, 1)] {
        let layer = Layer::TransposedConv { channels: 18, kernel, stride, padding, output_padding };
        assert_network_agrees(&[TANH, layer, Layer::Gate, TANH], Shape::image(19, 17, 4, 6));
    }
}

#[test]
fn a_transposed_convolution_stamps_its_window_at_each_stride() {
    let layer =
        Layer::TransposedConv { channels: 1, kernel: 3, stride: 2, padding: 1, output_padding: 1 };
    let (input, engine) = (Shape::image(1, 1, 1, 2), Engine::cpu(DType::Float64));
    let network = Network::new("f", &[layer], input, &mut Layout::default()).unwrap();
    let parameters = engine.tensor(Shape::flat(10), &[1., 2., 3., 4., 5., 6., 7., 8., 9., 0.5]);
    let output = network.apply(&parameters, &engine.tensor(input, &[1.0, 10.0])).output().to_vec();
    assert_eq!(output, [5.5, 46.5, 50.5, 60.5, 8.5, 79.5, 80.5, 90.5]);
}

#[test]
fn regrouping_agrees() {
    assert_engines_agree("regroup", |engine| {
        let image = random(engine, 0, Shape::rows(21, 12)).regroup(Shape::image(21, 4, 1, 3));
        vec![image.regroup(Shape::rows(21, 12)), image]
    });
}

#[test]
fn peak_memory_counts_tensors_that_live_together() {
    let (engine, megabyte) = (Engine::cpu(DType::Float32), Shape::flat(1 << 18));
    (0..10).for_each(|_| drop([engine.zeros(megabyte), engine.zeros(megabyte)]));
    assert_eq!(engine.take_peak_bytes().map(|bytes| bytes >> 20), Some(2));
}

#[test]
fn winograd_agrees_on_whole_and_partial_patches() {
    for (batch, height, width) in [(20, 6, 6), (3, 8, 12), (35, 7, 14), (2, 5, 3)] {
        let layers = [Layer::Time, Layer::conv(21, 3), TANH, Layer::conv(16, 3)];
        assert_network_agrees(&layers, Shape::image(batch, 18, height, width));
    }
}

#[test]
fn group_norm_and_pooling_agree() {
    for groups in [1, 3, 6] {
        let layers = [Layer::GroupNorm(groups), TANH, Layer::GroupNorm(2), Layer::MeanPool, TANH];
        assert_network_agrees(&layers, Shape::image(21, 6, 3, 5));
    }
}

#[test]
fn threads_change_no_bit() {
    let layers = [
        Layer::Time,
        Layer::conv(32, 1),
        Layer::GroupNorm(8),
        TANH,
        Layer::conv(32, 3),
        TANH,
        Layer::Time,
        Layer::conv(5, 5),
    ];
    let (input, t) = (Shape::image(70, 3, 12, 12), uniform(3, 70));
    let [alone, shared] = [1, 3].map(|threads| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
            let (engine, mut layout) = (Engine::cpu(DType::Float32), Layout::default());
            let network = Network::new("f", &layers, input, &mut layout).unwrap();
            let parameters = random(&engine, 0, Shape::flat(layout.size())).scaled(0.1);
            let (bound, mut gradient) = (network.bind(&parameters), parameters.zeros_like());
            let trace =
                bound.forward_at(&Samplewise::Each(t[..].into()), &random(&engine, 1, input));
            let output = trace.output().clone();
            let by_input = bound.backward(trace, &output.plus(&output), &mut gradient);
            [output, by_input, gradient].map(|tensor| tensor.to_vec())
        })
    });
    assert!(alone == shared);
}

#[test]
fn reducing_and_spreading_agree_over_every_kind_of_block() {
    let large = Shape::image(21, 6, 2, 3);
    for batch in [1, 21] {
        for (channels, height, width) in [(1, 1, 1), (2, 1, 1), (6, 1, 1), (1, 2, 3), (3, 2, 3)] {
            let small = Shape::image(batch, channels, height, width);
            assert_engines_agree(&format!("{small:?}"), |engine| {
                let (x, y) = (random(engine, 0, large), random(engine, 1, small));
                vec![
                    x.reduce(small),
                    y.spread(large),
                    x.times(&y),
                    Tensor::concat(&[&x.narrow(4..6), &x]),
                ]
            });
        }
    }
}

#[test]
fn activations_are_accurate_over_their_whole_range_and_keep_nan() {
    let magnitudes = (-160..=24).map(|power| f64::from(10.0_f32.powf(power as f32 / 8.0)));
    let inputs: Vec<f64> = magnitudes.flat_map(|x| [x, -x]).chain([0.0]).collect();
    for activation in [
        Activation::Tanh,
        Activation::Elu,
        Activation::Sigmoid,
        Activation::Softplus,
        Activation::Relu,
        Activation::Hardtanh(0.5),
    ] {
        for (dtype, tolerance, floor) in
            [(DType::Float64, 2e-15, 1e-300), (DType::Float32, 5e-7, 1e-37)]
        {
            for engine in Engine::every_cpu(dtype) {
                let outputs =
                    activation.forward(engine.tensor(Shape::flat(inputs.len()), &inputs)).to_vec();
                for (&x, y) in inputs.iter().zip(outputs) {
                    let exact = activation.apply(x);
                    assert!(
                        Math::abs(y - exact) <= tolerance * exact.abs() + floor,
                        "{activation:?}({x}) in {dtype:?}: {y}, not {exact}"
                    );
                }
                assert!(!activation.forward(engine.full(Shape::flat(1), f64::NAN)).is_finite());
            }
        }
    }
}

#[test]
fn a_layer_list_that_does_not_fit_names_the_layer() {
    let cases: [&[Layer]; 4] = [
        &[TANH, Layer::GroupNorm(4)],
        &[TANH, Layer::Time],
        &[TANH, Layer::Dense(0)],
        &[TANH, Layer::Conv { channels: 1, kernel: 5, stride: 1, padding: 0 }],
    ];
    for layers in cases {
        let error = Network::new("f", layers, Shape::image(1, 6, 3, 3), &mut Layout::default())
            .err()
            .unwrap();
        assert_eq!(error.layer, 1, "{error}");
    }
}
