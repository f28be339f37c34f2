//! Elementwise arithmetic as data, which a kernel takes in when it is compiled.

use cubecl::prelude::*;

/// A value in a [`Program`].
#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq)]
pub struct Register(usize);

/// A function of one value.
#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is the function of its name")]
pub enum Unary {
    Neg,
    Abs,
    Sqrt,
    Exp,
    Tanh,
    Log1p,
}

/// A function of two values.
#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is the function of its name")]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
}

#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq)]
enum Step {
    Input(usize),
    /// The bits of a float32.
    Constant(u32),
    Unary(Unary, usize),
    Binary(Binary, usize, usize),
    IfPositive(usize, usize, usize),
}

/// Steps without branches or loops. Each method adds one, and gives its result.
#[derive(Clone, Debug, Default, Hash, PartialEq, Eq)]
pub struct Program {
    steps: Vec<Step>,
    /// Its results.
    pub outputs: Vec<Register>,
}

impl Program {
    /// The program that gives its one input.
    pub fn identity() -> Self {
        Self { steps: vec![Step::Input(0)], outputs: vec![Register(0)] }
    }

    /// One of the values that it is given.
    pub fn input(&mut self, index: usize) -> Register {
        self.push(Step::Input(index))
    }

    /// A value that is compiled in: another makes another kernel.
    pub fn constant(&mut self, value: f32) -> Register {
        self.push(Step::Constant(value.to_bits()))
    }

    /// `function(x)`.
    pub fn unary(&mut self, function: Unary, x: Register) -> Register {
        self.push(Step::Unary(function, x.0))
    }

    /// `function(a, b)`.
    pub fn binary(&mut self, function: Binary, a: Register, b: Register) -> Register {
        self.push(Step::Binary(function, a.0, b.0))
    }

    /// `then` where `test > 0`, and `otherwise` elsewhere.
    pub fn if_positive(&mut self, test: Register, then: Register, otherwise: Register) -> Register {
        self.push(Step::IfPositive(test.0, then.0, otherwise.0))
    }

    fn push(&mut self, step: Step) -> Register {
        self.steps.push(step);
        Register(self.steps.len() - 1)
    }
}

/// The program's outputs.
#[cube]
pub(crate) fn evaluate(#[comptime] program: Program, inputs: &Sequence<f32>) -> Sequence<f32> {
    let mut values = Sequence::<f32>::new();
    #[unroll]
    for step in 0..comptime!(program.steps.len()) {
        let value = match comptime!(program.steps[step]) {
            Step::Input(index) => *inputs.index(index),
            Step::Constant(bits) => f32::new(comptime!(f32::from_bits(bits))),
            Step::Unary(function, x) => unary(function, *values.index(x)),
            Step::Binary(function, a, b) => binary(function, *values.index(a), *values.index(b)),
            Step::IfPositive(test, then, otherwise) => {
                select(*values.index(test) > 0.0, *values.index(then), *values.index(otherwise))
            }
        };
        values.push(value);
    }
    let mut outputs = Sequence::<f32>::new();
    #[unroll]
    for output in 0..comptime!(program.outputs.len()) {
        outputs.push(*values.index(comptime!(program.outputs[output].0)));
    }
    outputs
}

#[cube]
fn unary(#[comptime] function: Unary, x: f32) -> f32 {
    match function {
        Unary::Neg => -x,
        Unary::Abs => x.abs(),
        Unary::Sqrt => x.sqrt(),
        Unary::Exp => x.exp(),
        Unary::Tanh => x.tanh(),
        Unary::Log1p => x.log1p(),
    }
}

#[cube]
fn binary(#[comptime] function: Binary, a: f32, b: f32) -> f32 {
    match function {
        Binary::Add => a + b,
        Binary::Sub => a - b,
        Binary::Mul => a * b,
        Binary::Div => a / b,
    }
}
