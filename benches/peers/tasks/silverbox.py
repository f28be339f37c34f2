"""A NODE of one affine layer, driven by the Silverbox's input voltage."""

import numpy as np
from layers import Tensor, Weights, within

from .task import Batch, Task


class Silverbox(Task):
    def prepare(self) -> np.ndarray:
        voltages, window = self.data["voltages"], self.options["window"]
        centred = 100 * (voltages - voltages.mean(0))
        self.windows = centred[: len(centred) // window * window].reshape(-1, window, 2)
        return np.arange(1, len(self.windows))

    def batch(self, samples: np.ndarray, rng: np.random.Generator) -> Batch:
        inputs, outputs = self.windows[samples].T
        return inputs, outputs, np.arange(len(inputs), dtype=float)

    def loss(self, weights: Weights, inputs: Tensor, outputs: Tensor, times: Tensor) -> tuple[Tensor, Tensor]:
        def field(t: Tensor, y: Tensor, weights: Weights) -> Tensor:
            segment = self.xp.clip(self.backend.index(t), 0, len(inputs) - 2)
            voltage = inputs[segment] + (inputs[segment + 1] - inputs[segment]) * (t - segment)
            w = weights["0.weight"][0]
            return w[0] * voltage + w[1] * y + weights["0.bias"]

        path, nfe = self.backend.trajectory(field, outputs[0], times, within(weights, "field"))
        return ((path - outputs)[1:] ** 2).mean(), nfe
