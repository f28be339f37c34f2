"""A continuous normalising flow on two circles, as a NODE with its trace in closed form."""

import math

import numpy as np
from backend import State
from layers import Tensor, Weights, perceptron, within

from .task import Batch, Task

BATCHES, NOISE, BASE_VARIANCE = 50, 0.06, 0.1


class Circles(Task):
    def prepare(self) -> np.ndarray:
        return np.arange(BATCHES * self.settings["batch_size"])

    def batch(self, samples: np.ndarray, rng: np.random.Generator) -> Batch:
        angle = np.linspace(0, 2 * np.pi, len(samples) // 2, endpoint=False)
        circle = np.stack([np.cos(angle), np.sin(angle)], 1)
        return (rng.normal(np.concatenate([circle, circle / 2]), NOISE),)

    def field(self, t: Tensor, y: State, weights: Weights) -> State:
        rows = self.backend.apply(perceptron(3, "tanh"), weights, t, t.reshape(1)).reshape(7, -1)
        w, v = rows[:2], rows[2:4] * self.nn.sigmoid(rows[4:6]) / rows.shape[1]
        a, alignment = self.xp.tanh(y[0] @ w + rows[6]), (w * v).sum(0)
        return a @ v.T, (a * a) @ alignment - alignment.sum()

    def loss(self, weights: Weights, points: Tensor) -> tuple[Tensor, Tensor]:
        start = (points, self.xp.zeros_like(points[:, 0]))
        (z, change), nfe = self.backend.solve(self.field, start, (10.0, 0.0), within(weights, "field"))
        return ((z * z).sum(1) / (2 * BASE_VARIANCE) + change).mean() + math.log(math.tau * BASE_VARIANCE), nfe
