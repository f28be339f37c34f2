use odesweep_nets::{
    Activation, Api, DType, Engine, Layer, Layout, Math, Network, Precision, Shape, Tensor,
};
use odesweep_ode::Samplewise;

use crate::plain::{self, Image};
use crate::{gpu, random, relative_distance, uniform};

/// Checks that every engine computes the same, to its precision, and gives that in float64.
fn assert_engines_agree(what: &str, compute: impl Fn(&Engine) -> Vec<Tensor>) -> Vec<Vec<f64>> {
    let expected = compute(&Engine::cpu(DType::Float64));
    let kinds = [
        ("float64", Engine::every_cpu(DType::Float64), 1e-12),
        ("float32", Engine::every_cpu(DType::Float32), 2e-5),
        ("float32 on the GPU", Vec::from_iter(gpu()), 2e-5),
    ];
    for (kind, engines, tolerance) in kinds {
        for (level, engine) in engines.iter().enumerate() {
            for (index, (actual, expected)) in compute(engine).iter().zip(&expected).enumerate() {
                assert_eq!(actual.shape(), expected.shape(), "{what}");
                let distance = relative_distance(&actual.to_vec(), &expected.to_vec());
                assert!(
                    distance < tolerance,
                    "{what}: result {index} in {kind} at level {level} is off by {distance:e}"
                );
            }
        }
    }
    expected.iter().map(Tensor::to_vec).collect()
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// A network's output, its input's cotangent and its gradient.
fn both_ways(
    network: &Network,
    layout: &Layout,
    input: Shape,
    t: &Samplewise,
    engine: &Engine,
) -> Vec<Tensor> {
    let parameters = random(engine, 0, Shape::flat(layout.size())).scaled(0.2);
    let (bound, mut gradient) = (network.bind(&parameters), parameters.zeros_like());
    let trace = bound.forward_at(t, &random(engine, 1, input));
    let output = trace.output().clone();
    let by_input = bound.backward(trace, &random(engine, 2, output.shape()), &mut gradient);
    vec![output, by_input, gradient]
}

/// Checks the engines against each other, their output against the layers' definitions, and their
/// gradients against finite differences of those.
fn assert_network_agrees(layers: &[Layer], input: Shape) {
    const NUDGE: f64 = 1e-6;
    let (mut layout, what) = (Layout::default(), format!("{layers:?} on {input:?}"));
    let network = Network::new("f", layers, input, &mut layout).unwrap();
    for t in [Samplewise::Shared(0.7), Samplewise::Each(uniform(3, input.batch).into())] {
        let results =
            assert_engines_agree(&what, |engine| both_ways(&network, &layout, input, &t, engine));

        let (along, towards) = (uniform(4, input.size()), uniform(5, layout.size()));
        let [output, above, below] = [0.0, NUDGE, -NUDGE].map(|nudge| -> Vec<f64> {
            let moved = |seed, scale: f64, direction: &[f64]| -> Vec<f64> {
                let start = uniform(seed, direction.len());
                start.iter().zip(direction).map(|(x, dx)| scale * x + nudge * dx).collect()
            };
            let (parameters, x) = (moved(0, 0.2, &towards), moved(1, 1.0, &along));
            let outputs = x.chunks(input.features()).enumerate().map(|(sample, values)| {
                let image = Image { shape: input.with_batch(1), values: values.into() };
                plain::forward(layers, &parameters, t.get(sample), image).values
            });
            outputs.flatten().collect()
        });
        assert!(relative_distance(&results[0], &output) < 1e-12, "{what}");
        let cotangent = uniform(2, output.len());
        let slope = (dot(&above, &cotangent) - dot(&below, &cotangent)) / (2.0 * NUDGE);
        let pulled = dot(&results[1], &along) + dot(&results[2], &towards);
        assert!(relative_distance(&[pulled], &[slope]) < 1e-7, "{what}: {pulled}, not {slope}");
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
        (9, [130, 200, 70]),
    ] {
        let layers = [Layer::Time, Layer::Dense(widths[1]), TANH, Layer::Dense(widths[2])];
        assert_network_agrees(&layers, Shape::rows(batch, widths[0]));
    }
}

#[test]
fn a_dense_layer_agrees_on_an_input_of_few_nonzeros() {
    let (input, mut layout) = (Shape::rows(21, 40), Layout::default());
    let layers = [Layer::Time, Layer::Dense(35), TANH];
    let network = Network::new("f", &layers, input, &mut layout).unwrap();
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
    let (engine, entries) = (Engine::cpu(DType::Float64), [(3, 0.5), (17, -2.0)]);
    let (parameters, x) = (uniform(0, layout.size()), engine.sparse(input.with_batch(1), &entries));
    let bound = network.bind(&engine.tensor(Shape::flat(layout.size()), &parameters));
    let image = Image { shape: x.shape(), values: x.to_vec() };
    let expected = plain::forward(&layers, &parameters, 0.3, image).values;
    assert!(
        relative_distance(&bound.forward_at(&0.3.into(), &x).output().to_vec(), &expected) < 1e-12
    );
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
    let megabyte = Shape::flat(1 << 18);
    for engine in gpu().into_iter().chain([Engine::cpu(DType::Float32)]) {
        (0..10).for_each(|_| drop([engine.zeros(megabyte), engine.zeros(megabyte)]));
        assert_eq!(engine.take_peak_bytes() >> 20, 2);
    }
}

#[test]
fn winograd_agrees_on_whole_and_partial_patches() {
    for (batch, height, width) in [(20, 6, 6), (3, 8, 12), (35, 7, 14), (2, 5, 3)] {
        let layers = [Layer::Time, Layer::conv(21, 3), TANH, Layer::conv(16, 3)];
        assert_network_agrees(&layers, Shape::image(batch, 18, height, width));
    }
}

#[test]
fn images_agree_in_batches_that_leave_most_lanes_empty() {
    for (batch, height, width) in [(1, 6, 6), (1, 13, 18), (2, 8, 12), (5, 9, 7)] {
        let layers = [
            Layer::Time,
            Layer::conv(18, 1),
            TANH,
            Layer::Time,
            Layer::conv(17, 3),
            TANH,
            Layer::conv(20, 1),
        ];
        assert_network_agrees(&layers, Shape::image(batch, 19, height, width));
    }
}

#[test]
fn tf32_products_agree_to_ten_bits() {
    let Some(api) = Api::under_test() else { return };
    let strided = Layer::Conv { channels: 8, kernel: 3, stride: 2, padding: 1 };
    let layers = [Layer::Time, strided, TANH, Layer::conv(5, 1), TANH, Layer::Dense(3)];
    let (input, mut layout) = (Shape::image(9, 3, 6, 7), Layout::default());
    let network = Network::new("f", &layers, input, &mut layout).unwrap();
    let [actual, expected] =
        [Engine::gpu(api, Precision::Tf32).unwrap(), Engine::cpu(DType::Float64)]
            .map(|engine| both_ways(&network, &layout, input, &0.7.into(), &engine));
    for (actual, expected) in actual.iter().zip(&expected) {
        assert!(relative_distance(&actual.to_vec(), &expected.to_vec()) < 5e-3);
    }
}

#[test]
fn long_sums_agree() {
    assert_network_agrees(
        &[Layer::Time, Layer::conv(3, 3), TANH, Layer::MeanPool],
        Shape::image(20, 2, 32, 32),
    );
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
            let results = assert_engines_agree(&format!("{small:?}"), |engine| {
                let (x, y) = (random(engine, 0, large), random(engine, 1, small));
                vec![
                    x.reduce(small),
                    y.spread(large),
                    x.times(&y),
                    Tensor::concat(&[&x.narrow(4..6), &x]),
                ]
            });
            let block = |index: usize| {
                let (sample, channel, pixel) = (index / 36, index / 6 % 6, index % 6);
                (sample % batch * channels + channel * channels / 6) * small.pixels()
                    + pixel % small.pixels()
            };
            let (y, mut sums) = (uniform(1, small.size()), vec![0.0; small.size()]);
            for (index, x) in uniform(0, large.size()).into_iter().enumerate() {
                sums[block(index)] += x;
                assert_eq!(results[1][index], y[block(index)], "{small:?}");
            }
            assert!(relative_distance(&results[0], &sums) < 1e-12, "{small:?}");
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
fn activations_on_a_gpu_are_within_rounding_of_one_and_keep_nan() {
    let Some(engine) = gpu() else { return };
    let inputs: Vec<_> = (-400..=400).map(|step| f64::from(step).powi(3) / 65_536.0).collect();
    let x = engine.tensor(Shape::flat(inputs.len()), &inputs);
    for activation in [
        Activation::Tanh,
        Activation::Elu,
        Activation::Sigmoid,
        Activation::Softplus,
        Activation::Relu,
    ] {
        for (x, y) in x.to_vec().into_iter().zip(activation.forward(x.clone()).to_vec()) {
            let exact = activation.apply(x);
            assert!(Math::abs(y - exact) <= 1e-6 * (1.0 + exact.abs()), "{activation:?}({x}): {y}");
        }
        let nan = engine.full(Shape::flat(1), f64::NAN);
        assert!(!activation.forward(nan).is_finite(), "{activation:?}");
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
