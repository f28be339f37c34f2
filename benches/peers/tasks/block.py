"""An ODE block over [1, 2] for any of the seven models."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

from backend import Backend, Settings, choice
from layers import Layer, Tensor, Weights, within
from motions import nesterov_scale, rates

SPAN = (1.0, 2.0)


class Block:
    def __init__(self, backend: Backend, settings: Settings, layers: Sequence[Layer]) -> None:
        self.backend, self.xp, self.layers = backend, backend.xp, layers
        self.kind, options = choice(settings["model"])
        self.options = options or {}
        self.has_momentum = self.kind not in ("node", "anode")
        if self.kind == "nesterov":
            self.kind = f"nesterov_{self.options['form']}"

    def sigma(self, x: Tensor) -> Tensor:
        name, limit = choice(self.options["sigma"])
        return x if name == "identity" else self.xp.tanh(x) if name == "tanh" else self.xp.clip(x, -limit, limit)

    def scale(self, t: float) -> Tensor:
        """What Nesterov's change of variable multiplies the position by."""
        return self.sigma(self.xp.asarray(nesterov_scale(math, t, self.options["r"])))

    def field(self, t: Tensor, y: Tensor, weights: Weights) -> Tensor:
        net = partial(self.backend.apply, self.layers, weights)
        if not self.has_momentum:
            return net(t, y)
        motion: dict[str, Any] = {**self.options, "kind": self.kind, "sigma": self.sigma}
        for name, squash in (("xi", self.backend.nn.softplus), ("gamma", self.backend.nn.sigmoid)):
            if name in motion:
                motion[name] = squash(weights[name]) if name in weights else motion[name]["fixed"]
        half = y.shape[1] // 2
        return self.xp.concatenate(rates(self.xp, motion, net, t, y[:, :half], y[:, half:]), 1)

    def run(self, weights: Weights, data: Tensor, velocity: Sequence[Layer]) -> tuple[Tensor, Tensor]:
        """The final position and the NFE. The network `velocity` fills the rest of a second-order state."""
        if self.has_momentum:
            spare = [self.backend.apply(velocity, within(weights, "velocity"), None, data)]
        else:
            spare = [self.xp.zeros_like(data[:, :1])] * self.options.get("augment", 0)
        y = self.xp.concatenate([data / self.scale(SPAN[0]) if self.kind == "nesterov_paper" else data, *spare], 1)
        own = {**within(weights, "field"), **{name: weights[name] for name in ("xi", "gamma") if name in weights}}
        y, nfe = self.backend.solve(self.field, self.backend.laid_out(y), SPAN, own)
        position = y[:, : y.shape[1] // 2] if self.has_momentum else y
        return position * self.scale(SPAN[1]) if self.kind in ("nesterov_paper", "nesterov_code") else position, nfe
