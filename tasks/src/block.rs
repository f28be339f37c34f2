//! The ODE block of a model: its state's shape, its equation of motion and its learned function.

use std::rc::Rc;

use odesweep_nets::{
    Activation, Coefficient, Dynamics, Form, Function, Init, Layer, LayerFunction, Layout, Motion,
    Network, Shape, ShapeError, State, Tensor,
};
use odesweep_sweeps::{self as sweeps, Model, Settings, Sigma};

use crate::parameters::{Layouts, Parameters};
use crate::pass::Pass;
use crate::sites::Site;

/// What a model makes of data of some shape.
pub struct Block {
    /// Its equation.
    pub motion: Motion,
    /// One sample of the data that enters the block.
    pub data: Shape,
    /// One sample's position: the data, then any added channels.
    pub position: Shape,
    /// The times at which a solve starts and ends.
    pub interval: [f64; 2],
}

impl Block {
    /// Adds whatever the motion learns to `layout`.
    pub fn new(model: Model, data: Shape, interval: [f64; 2], layout: &mut Layout) -> Self {
        let mut coefficient = |name: &str, coefficient| match coefficient {
            sweeps::Coefficient::Fixed(value) => Coefficient::Fixed(value),
            sweeps::Coefficient::Learned { start } => {
                Coefficient::Learned(layout.add(name, &[1], Init::Constant(start)))
            }
        };
        let activation = |sigma| match sigma {
            Sigma::Identity => Activation::Identity,
            Sigma::Tanh => Activation::Tanh,
            Sigma::Hardtanh(limit) => Activation::Hardtanh(limit),
        };
        let motion = match model {
            Model::Node | Model::Anode { .. } => Motion::FirstOrder,
            Model::Sonode => Motion::SecondOrder,
            Model::HeavyBall { sigma, xi, gamma } => Motion::HeavyBall {
                sigma: activation(sigma),
                xi: coefficient("xi", xi),
                gamma: coefficient("gamma", gamma),
            },
            Model::Nesterov { form, sigma, xi, r } => {
                let form = match form {
                    sweeps::Form::Paper => Form::Paper,
                    sweeps::Form::Code => Form::Code,
                    sweeps::Form::Direct => Form::Direct,
                };
                Motion::Nesterov { form, sigma: activation(sigma), xi: coefficient("xi", xi), r }
            }
        };
        let added = if let Model::Anode { augment } = model { augment } else { 0 };
        Self { motion, data, position: data.with_channels(data.channels + added), interval }
    }

    /// One sample of what the learned function reads.
    pub fn function_input(&self) -> Shape {
        let halves = if self.motion == Motion::SecondOrder { 2 } else { 1 };
        self.position.with_channels(halves * self.position.channels)
    }

    /// The channels of the state that the data does not fill: added ones, then the momentum.
    pub fn spare_channels(&self) -> usize {
        self.position.channels * if self.motion.has_momentum() { 2 } else { 1 } - self.data.channels
    }

    /// The learned function: the sweep's `field`, or else the task's `own` layers.
    pub fn network(
        &self,
        settings: &Settings,
        own: &[Layer],
        layouts: &mut Layouts,
    ) -> Result<Network, ShapeError> {
        let site = Site { name: "field", input: self.function_input(), state: self.position };
        site.build(&settings.nets.field, own, Some(self.position), &mut layouts.field)
    }

    /// What reads the final position: the sweep's `head`, or else the task's `own` layers.
    pub fn head(
        &self,
        settings: &Settings,
        own: &[Layer],
        outputs: usize,
        layouts: &mut Layouts,
    ) -> Result<Network, ShapeError> {
        let site = Site { name: "head", input: self.position, state: self.position };
        site.build(&settings.nets.head, own, Some(Shape::rows(1, outputs)), &mut layouts.outer)
    }

    /// The state that starts from `data`, with its [`Block::spare_channels`] given or else zero.
    pub fn start(&self, data: &Tensor, spare: Option<&Tensor>) -> State {
        let shape = data.shape().with_channels(self.spare_channels());
        if shape.channels == 0 {
            return State::new(data.clone());
        }
        self.unjoin(&Tensor::concat(&[
            data,
            &spare.cloned().unwrap_or_else(|| data.engine().zeros(shape)),
        ]))
    }

    /// The cotangents of the two arguments of [`Block::start`].
    pub fn start_backward(&self, cotangent: &State) -> (Tensor, Option<Tensor>) {
        let (joined, channels) = (join(cotangent), self.data.channels);
        (joined.narrow(0..channels), (self.spare_channels() > 0).then(|| joined.split(channels).1))
    }

    /// The inverse of [`join`].
    pub(crate) fn unjoin(&self, joined: &Tensor) -> State {
        let channels = self.position.channels;
        let momentum = self.motion.has_momentum().then(|| joined.narrow(channels..2 * channels));
        State { momentum, ..State::new(joined.narrow(0..channels)) }
    }

    /// The field whose function is `network`, for a batch of this size.
    pub fn field<'a>(
        &'a self,
        network: &'a Network,
        layouts: &Layouts,
        parameters: &Parameters,
        batch: usize,
        pass: &mut Pass,
    ) -> Dynamics<'a> {
        let function = self.function(network, parameters, batch, pass);
        self.field_of(Rc::new(function), layouts, parameters, pass)
    }

    /// `network` as a function, with a probe if the pass has a Jacobian penalty.
    pub(crate) fn function<'a>(
        &self,
        network: &'a Network,
        parameters: &Parameters,
        batch: usize,
        pass: &mut Pass,
    ) -> LayerFunction<'a> {
        let roughness_probe = pass
            .roughness_probe(parameters.field.engine(), self.function_input().with_batch(batch));
        LayerFunction { roughness_probe, ..LayerFunction::new(network.bind(&parameters.field)) }
    }

    /// The field of any function.
    pub(crate) fn field_of<'a>(
        &'a self,
        function: Rc<dyn Function + 'a>,
        layouts: &Layouts,
        parameters: &Parameters,
        pass: &Pass,
    ) -> Dynamics<'a> {
        let mut field =
            Dynamics::new(function, &self.motion, &layouts.field, &parameters.field, self.interval);
        (field.kinetic, field.jacobian) = (pass.regularizers.kinetic, pass.regularizers.jacobian);
        field
    }
}

/// The position and any momentum, side by side.
pub(crate) fn join(state: &State) -> Tensor {
    state.momentum.as_ref().map_or_else(
        || state.position.clone(),
        |momentum| Tensor::concat(&[&state.position, momentum]),
    )
}
