"""What a model needs from a peer, so that it is written once for both."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from layers import Layer, Tensor, Weights

# A tensor or a tuple of them.
State = Any
# From the time, the state, the field's weights and any constants of the solve.
Field = Callable[..., State]
# From the weights and a batch's arrays to the loss and the forward NFE.
Loss = Callable[..., tuple[Tensor, Tensor]]
# The loss, then the forward and the backward NFE. diffrax does not report the last.
Outcome = tuple[float, int, int | None]
# An update from one batch's arrays.
Update = Callable[[Sequence[np.ndarray]], Outcome]
Settings = dict[str, Any]

AVX2_ONLY = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
}


@dataclass(frozen=True)
class Method:
    """How to solve, which is always by dopri5."""

    gradient: str
    rtol: float
    atol: float
    dtype: str
    device: str = "cpu"


class Backend(Protocol):
    # The module of NumPy-like functions, and that of neural ones.
    xp: Any
    nn: Any

    def array(self, values: np.ndarray) -> Tensor:
        """Floats take the method's precision."""

    def laid_out(self, x: Tensor) -> Tensor:
        """In the layout that is fastest for images."""

    def index(self, x: Tensor) -> Tensor:
        """Rounded towards zero, as an integer."""

    def apply(self, layers: Sequence[Layer], weights: Weights, t: Tensor, x: Tensor) -> Tensor: ...

    def solve(self, field: Field, y: State, span: Sequence[float], weights: Weights, *constants: Tensor) -> State:
        """The final state and the NFE."""

    def trajectory(self, field: Field, y: Tensor, times: Tensor, weights: Weights, *constants: Tensor) -> State:
        """The state at each time, and the NFE."""

    def scan(self, step: Callable[[State, State], State], carry: State, inputs: Sequence[Tensor]) -> State:
        """As `jax.lax.scan`, for a step whose output is one tensor."""

    def gru(self, weights: Weights, inputs: Tensor, live: Tensor) -> Tensor:
        """The last state over `[time, batch, feature]`, without the times that `live` marks as padding."""

    def cross_entropy(self, logits: Tensor, labels: Tensor) -> Tensor: ...

    def padded(self, length: int, multiple: int) -> int:
        """A length to pad to, where each new shape would be compiled anew."""

    def differentiator(self, loss: Loss, weights: Weights, *batch: np.ndarray) -> Callable[[], Outcome]:
        """Takes the gradient by all the weights at each call."""

    def trainer(self, loss: Loss, settings: Settings) -> Callable[[Weights], Update]:
        """Starts a training from some weights at each call."""


def load(peer: str, method: Method) -> Backend:
    """Imports only the peer that is asked for, which matters to a measure of memory."""
    if peer == "torchdiffeq":
        from torch_backend import TorchBackend

        return TorchBackend(method)
    os.environ.update(
        JAX_PLATFORMS=method.device,
        XLA_PYTHON_CLIENT_PREALLOCATE="false",
        # On one core, another thread only adds a hand-over to each call.
        JAX_CPU_ENABLE_ASYNC_DISPATCH="false",
        # Raising an error from compiled code takes a callback.
        EQX_ON_ERROR="nan",
    )
    # Compiling is not timed, but takes longer than what is.
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", f"{cache}/odesweep-benches")
    from jax_backend import JaxBackend

    return JaxBackend(method)


def choice(value: str | dict[str, Any]) -> tuple[str, Any]:
    """The name and the options of a setting, as odesweep resolves it."""
    return (value, None) if isinstance(value, str) else next(iter(value.items()))
