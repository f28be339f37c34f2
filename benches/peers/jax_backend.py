"""diffrax as a backend. A whole update is one compiled function."""

from collections.abc import Callable, Sequence
from functools import partial

import diffrax
import jax
import jax.numpy as jnp
import numpy as np
from backend import Field, Loss, Method, Outcome, Settings, State, Update, choice
from layers import Layer, Tensor, Weights, apply_jax

MAX_STEPS = 4096
# Enough that backprop seldom takes a step twice. Each one costs a buffer that is cleared at every solve.
CHECKPOINTS = 16
BETAS, EPSILON = (0.9, 0.999), 1e-8


class JaxBackend:
    xp, nn = jnp, jax.nn

    def __init__(self, method: Method) -> None:
        jax.config.update("jax_enable_x64", method.dtype == "float64")
        # On a GPU, products would round to TF32.
        jax.config.update("jax_default_matmul_precision", "default" if method.device == "cpu" else "highest")
        self.method = method

    def array(self, values: np.ndarray) -> Tensor:
        """The compiled function takes NumPy's arrays faster than `jnp.asarray` does."""
        return values.astype(self.method.dtype, copy=False) if values.dtype.kind == "f" else values

    def laid_out(self, x: Tensor) -> Tensor:
        return x

    def index(self, x: Tensor) -> Tensor:
        return x.astype(jnp.int32)

    def apply(self, layers: Sequence[Layer], weights: Weights, t: Tensor, x: Tensor) -> Tensor:
        return apply_jax(layers, weights, t, x)

    def solve(self, field: Field, y: State, span: Sequence[float], weights: Weights, *constants: Tensor) -> State:
        path, nfe = self.integrate(field, y, span, diffrax.SaveAt(t1=True), (weights, *constants))
        return jax.tree.map(lambda part: part[0], path), nfe

    def trajectory(self, field: Field, y: Tensor, times: Tensor, weights: Weights, *constants: Tensor) -> State:
        return self.integrate(field, y, times, diffrax.SaveAt(ts=times), (weights, *constants))

    def integrate(self, field: Field, y: State, times: Tensor, saveat: diffrax.SaveAt, args: State) -> State:
        control = partial(diffrax.PIDController, rtol=self.method.rtol, atol=self.method.atol)
        adjoint = {
            "backprop": diffrax.RecursiveCheckpointAdjoint(CHECKPOINTS),
            "adjoint": diffrax.BacksolveAdjoint(),
            "seminorm": diffrax.BacksolveAdjoint(stepsize_controller=control(norm=diffrax.adjoint_rms_seminorm)),
        }[self.method.gradient]
        term = diffrax.ODETerm(lambda t, y, args: field(t, y, *args))
        options = {"saveat": saveat, "stepsize_controller": control(), "adjoint": adjoint, "max_steps": MAX_STEPS}
        solution = diffrax.diffeqsolve(term, diffrax.Dopri5(), times[0], times[-1], None, y, args, **options)
        return solution.ys, 2 + 6 * solution.stats["num_steps"].astype(jnp.int32)

    def scan(self, step: Callable[[State, State], State], carry: State, inputs: Sequence[Tensor]) -> State:
        return jax.lax.scan(step, carry, tuple(inputs))

    def gru(self, weights: Weights, inputs: Tensor, live: Tensor) -> Tensor:
        def step(state: Tensor, moment: State) -> State:
            own, is_live = moment
            xr, xu, xn = jnp.split(own, 3, 1)
            hr, hu, hn = jnp.split(state @ weights["hidden.0.weight"].T + weights["hidden.0.bias"], 3, 1)
            candidate = jnp.tanh(xn + jax.nn.sigmoid(xr + hr) * hn)
            return jnp.where(is_live, candidate + jax.nn.sigmoid(xu + hu) * (state - candidate), state), None

        projected = inputs @ weights["input.1.weight"].T + weights["input.1.bias"]
        state = jnp.zeros((inputs.shape[1], weights["hidden.0.weight"].shape[1]), inputs.dtype)
        return jax.lax.scan(step, state, (projected, live))[0]

    def cross_entropy(self, logits: Tensor, labels: Tensor) -> Tensor:
        return -jnp.take_along_axis(jax.nn.log_softmax(logits), labels[:, None], 1).mean()

    def padded(self, length: int, multiple: int) -> int:
        return length + -length % multiple

    def differentiator(self, loss: Loss, weights: Weights, *batch: np.ndarray) -> Callable[[], Outcome]:
        def resident(values: np.ndarray) -> Tensor:
            return jnp.asarray(self.array(values))

        arguments = jax.tree.map(resident, (weights, *batch))
        compiled = jax.jit(jax.value_and_grad(loss, has_aux=True)).lower(*arguments).compile()

        def differentiate() -> Outcome:
            (value, nfe), _ = jax.block_until_ready(compiled(*arguments))
            return float(value), int(nfe), None

        return differentiate

    def trainer(self, loss: Loss, settings: Settings) -> Callable[[Weights], Update]:
        @partial(jax.jit, donate_argnums=0)
        def step(state: State, *batch: Tensor) -> State:
            (value, nfe), gradient = jax.value_and_grad(loss, has_aux=True)(state[0], *batch)
            return descend(settings, gradient, *state), value, nfe

        def start(weights: Weights) -> Update:
            leaves = {name: jnp.array(self.array(values)) for name, values in weights.items()}
            first, second = (jax.tree.map(jnp.zeros_like, leaves) for _ in BETAS)
            state = (leaves, first, second, jnp.zeros((), self.method.dtype))

            def update(batch: Sequence[np.ndarray]) -> Outcome:
                nonlocal state
                state, value, nfe = step(state, *map(self.array, batch))
                return float(value), int(nfe), None

            return update

        return start


def descend(settings: Settings, gradient: Weights, weights: Weights, m: Weights, v: Weights, count: Tensor) -> State:
    """Clipping, then one step of Adam or Adamax."""
    each, (beta1, beta2), count = jax.tree.map, BETAS, count + 1
    if settings["clip"]:
        norm = jnp.sqrt(sum(jnp.sum(g * g) for g in gradient.values()))
        gradient = each(lambda g: g * jnp.minimum(1, settings["clip"] / (norm + 1e-6)), gradient)
    m = each(lambda m, g: beta1 * m + (1 - beta1) * g, m, gradient)
    if choice(settings["optimizer"])[0] == "adamax":
        v = divisors = each(lambda v, g: jnp.maximum(beta2 * v, abs(g) + EPSILON), v, gradient)
    else:
        v = each(lambda v, g: beta2 * v + (1 - beta2) * g * g, v, gradient)
        divisors = each(lambda v: jnp.sqrt(v / (1 - beta2**count)) + EPSILON, v)
    rate = settings["learning_rate"] / (1 - beta1**count)
    return each(lambda w, m, divisor: w - rate * m / divisor, weights, m, divisors), m, v, count
