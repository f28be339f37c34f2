//! Small computations with known answers, which show that a device works.

use odesweep_nets::{DType, Engine, Layer, Layout, Network, Shape, map};

use crate::random::{Purpose, stream};
use crate::{Device, TaskError};

impl Device {
    /// Whether one elementwise kernel compiles, runs and gives the right values.
    pub fn launches_a_kernel(&self) -> Result<bool, TaskError> {
        let x = self.float32()?.tensor(Shape::flat(3), &[1.0, 2.0, 3.0]);
        Ok(map!(|x| x * x + 1.0).to_vec() == [2.0, 5.0, 10.0])
    }

    /// The relative error of a wide dense layer, against float64. It is near 2e-7 in float32, and 3e-4 in TF32.
    pub fn product_error(&self) -> Result<f64, TaskError> {
        let (input, mut layout) = (Shape::rows(64, 512), Layout::default());
        let network = Network::new("product", &[Layer::Dense(512)], input, &mut layout)?;
        let values = layout.draw(&mut stream(0, Purpose::Noise, [0, 0]));
        let [actual, exact] = [self.float32()?, Engine::cpu(DType::Float64)].map(|engine| {
            let parameters = engine.tensor(Shape::flat(values.len()), &values);
            let x = engine.tensor(input, &values[values.len() - input.size()..]).scaled(32.0);
            network.apply(&parameters, &x).output().to_vec()
        });
        let miss: f64 = actual.iter().zip(&exact).map(|(a, e)| (a - e).powi(2)).sum();
        Ok((miss / exact.iter().map(|e| e * e).sum::<f64>()).sqrt())
    }
}
