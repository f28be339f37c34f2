//! Backpropagation through a solve.
//!
//! Whatever the method, a solve is weighted sums, calls of the field and error norms. The tape
//! records those three, so a new method needs no gradient code.

use std::ops::Range;

use smallvec::SmallVec;

use crate::context::{Context, Terms, constant_terms};
use crate::scalar::{Graph, Scalar};
use crate::{
    Differentiable, ErrorNorm, Number, Penalties, Progress, Pullback, Samplewise, Solution,
    SolveError, Solver, State, Tolerance, Vector,
};

/// A state, and the node that made it.
#[derive(Clone)]
pub(crate) struct Value<S> {
    state: S,
    node: usize,
}

enum Node<S, T> {
    Initial,
    /// A range of [`Tape::terms`].
    Sum(Range<usize>),
    Call {
        input: usize,
        time: Scalar,
        kept: Kept<S, T>,
    },
    Norm {
        operands: Box<[Value<S>; 3]>,
        tolerance: Tolerance,
        scalar: usize,
    },
}

enum Kept<S, T> {
    Trace(T),
    Input(S),
}

struct Term<S> {
    weight: Samplewise,
    node: usize,
    /// A live weight's place in the graph, and the state that it multiplies.
    live: Option<(usize, S)>,
}

/// A recorded solve.
pub struct Tape<'a, S: State, F: Differentiable<S>> {
    field: &'a F,
    penalties: Penalties,
    nodes: Vec<Node<S, F::Trace>>,
    terms: Vec<Term<S>>,
    graph: Graph,
    bytes_left: usize,
    /// The number of nodes and terms, and the bytes left, at the last mark.
    mark: (usize, usize, usize),
    /// The node of the state at each time.
    outputs: Vec<usize>,
    penalty: Option<usize>,
    progress: Progress,
}

impl Solver {
    /// [`Solver::solve`], with a tape that gives the gradient of a loss plus the `penalties`.
    pub fn record<'a, S: State, F: Differentiable<S>>(
        &self,
        field: &'a F,
        initial: &S,
        times: &[f64],
        penalties: Penalties,
    ) -> Result<(Solution<S>, Tape<'a, S, F>), SolveError> {
        penalties.check(self)?;
        let mut tape = Tape {
            field,
            penalties,
            nodes: Vec::with_capacity(64),
            terms: Vec::with_capacity(128),
            graph: Graph::default(),
            bytes_left: self.budget.tape_bytes,
            mark: (0, 0, 0),
            outputs: Vec::new(),
            penalty: None,
            progress: Progress::default(),
        };
        let initial = tape.push(Node::Initial, initial.clone());
        let (Solution { states, progress, step_ends, penalty }, scalar) =
            self.sample(&mut tape, &initial, times, penalties)?;
        let (states, outputs) = states.into_iter().map(|value| (value.state, value.node)).unzip();
        (tape.outputs, tape.penalty, tape.progress) = (outputs, scalar.node(), progress);
        Ok((Solution { states, progress, step_ends, penalty }, tape))
    }
}

impl<S: State, F: Differentiable<S>> Tape<'_, S, F> {
    /// The gradient, given the loss's cotangent at each time where it has one.
    pub fn backward(
        mut self,
        cotangents: &[Option<S>],
    ) -> Result<Pullback<S, F::Gradient>, SolveError> {
        let any_cotangent = one_for_each_time(cotangents, self.outputs.len())?;
        // Each node gathers its consumers' shares, so that they are summed in one pass.
        let mut shares: Vec<SmallVec<[(Samplewise, S); 4]>> =
            vec![SmallVec::new(); self.nodes.len()];
        for (&node, cotangent) in self.outputs.iter().zip(cotangents) {
            shares[node].extend(cotangent.clone().map(|cotangent| (1.0.into(), cotangent)));
        }
        let mut scalars = self.graph.cotangents();
        if let Some(penalty) = self.penalty {
            scalars.add(penalty, 1.0);
        }

        let (mut parameters, mut nfe, mut initial) = (self.field.zero_gradient(), 0, None);
        while let Some((node, own_shares)) = self.nodes.pop().zip(shares.pop()) {
            match (node, sum(&own_shares)) {
                (Node::Norm { operands, tolerance, scalar }, _) => {
                    let cotangent = scalars.finish(scalar);
                    if cotangent != 0.0 {
                        let [error, start, end] = &*operands;
                        let gradients =
                            error.state.norm_gradients(&start.state, &end.state, tolerance);
                        for (operand, gradient) in operands.iter().zip(gradients) {
                            shares[operand.node].push((cotangent.into(), gradient));
                        }
                    }
                }
                (_, None) => {}
                (Node::Initial, cotangent) => initial = cotangent,
                (Node::Sum(terms), Some(cotangent)) => {
                    self.terms.truncate(terms.end);
                    for term in self.terms.drain(terms) {
                        if let Some((weight, state)) = term.live {
                            scalars.add(weight, cotangent.dot(&state));
                        }
                        shares[term.node].push((term.weight, cotangent.clone()));
                    }
                }
                (Node::Call { input, time, kept }, Some(cotangent)) => {
                    let trace = match kept {
                        Kept::Trace(trace) => trace,
                        Kept::Input(state) => {
                            nfe += 1;
                            self.field.trace(&time.value, &state).1
                        }
                    };
                    let mut by_time = time.node().map(|_| 0.0.into());
                    let by_input =
                        self.field.pull_back(trace, &cotangent, &mut parameters, by_time.as_mut());
                    shares[input].push((1.0.into(), by_input));
                    if let Some((node, cotangent)) = time.node().zip(by_time) {
                        scalars.add(node, cotangent.read().get(0));
                    }
                }
            }
        }
        let initial = initial.unwrap_or_else(|| S::combine(&[(0.0.into(), any_cotangent)]));
        if initial.has_diverged() || parameters.has_diverged() {
            return Err(SolveError::NonFiniteGradient(self.progress));
        }
        Ok(Pullback {
            initial,
            parameters,
            nfe,
            step_ends: Vec::new(),
            reconstruction_error: 0.0.into(),
        })
    }

    fn push(&mut self, node: Node<S, F::Trace>, state: S) -> Value<S> {
        self.nodes.push(node);
        Value { state, node: self.nodes.len() - 1 }
    }

    fn steps_are_live(&self) -> bool {
        self.penalties.step_size != 0.0
    }
}

/// Checks that the cotangents match the times, and gives one of them.
pub(crate) fn one_for_each_time<S>(
    cotangents: &[Option<S>],
    times: usize,
) -> Result<&S, SolveError> {
    let any = cotangents.iter().flatten().next().filter(|_| cotangents.len() == times);
    any.ok_or(SolveError::Unsupported(
        "a gradient needs one entry for each time, and a cotangent in at least one",
    ))
}

fn sum<S: State>(shares: &[(Samplewise, S)]) -> Option<S> {
    match shares {
        [] => None,
        [(Samplewise::Shared(1.0), only)] => Some(only.clone()),
        _ => Some(S::combine(
            &shares.iter().map(|(weight, share)| (weight.clone(), share)).collect::<Terms<_, _>>(),
        )),
    }
}

impl<S: State, F: Differentiable<S>> Context for Tape<'_, S, F> {
    type Value = Value<S>;

    fn slope(&mut self, t: &Scalar, y: &Value<S>) -> Value<S> {
        let (slope, mut trace) = self.field.trace(&t.value, &y.state);
        self.field.shrink(&mut trace);
        let kept = match self.bytes_left.checked_sub(self.field.trace_bytes(&trace)) {
            Some(left) => {
                self.bytes_left = left;
                Kept::Trace(trace)
            }
            None => Kept::Input(y.state.clone()),
        };
        self.push(Node::Call { input: y.node, time: t.clone(), kept }, slope)
    }

    fn combine(&mut self, terms: &[(Scalar, &Value<S>)]) -> Value<S> {
        let start = self.terms.len();
        self.terms.extend(terms.iter().map(|(weight, y)| Term {
            weight: weight.value.clone(),
            node: y.node,
            live: weight.node().map(|node| (node, y.state.clone())),
        }));
        let sum = S::combine(&constant_terms(terms, |y| &y.state));
        self.push(Node::Sum(start..self.terms.len()), sum)
    }

    fn norm(
        &mut self,
        terms: &[(Scalar, &Value<S>)],
        [start, end]: [&Value<S>; 2],
        tolerance: Tolerance,
        over: ErrorNorm,
    ) -> Scalar {
        let states = constant_terms(terms, |y| &y.state);
        let value = S::norm(&states, [&start.state, &end.state], tolerance, over).read();
        // A norm has no gradient at 0, and the controller ignores one that is not finite.
        if !self.penalties.any() || !value.all(f64::is_normal) {
            return Scalar::constant(value);
        }
        let operands = Box::new([self.combine(terms), start.clone(), end.clone()]);
        let norm = self.graph.root(value);
        self.nodes.extend(norm.node().map(|scalar| Node::Norm { operands, tolerance, scalar }));
        norm
    }

    fn has_diverged(&self, y: &Value<S>) -> bool {
        y.state.has_diverged()
    }

    fn mark(&mut self) {
        self.mark = (self.nodes.len(), self.terms.len(), self.bytes_left);
    }

    fn discard(&mut self) {
        if !self.steps_are_live() {
            let (nodes, terms, bytes_left) = self.mark;
            self.nodes.truncate(nodes);
            self.terms.truncate(terms);
            self.bytes_left = bytes_left;
        }
    }

    fn for_control(&self, scalar: Scalar) -> Scalar {
        if self.steps_are_live() { scalar } else { Scalar::constant(scalar.value) }
    }
}
