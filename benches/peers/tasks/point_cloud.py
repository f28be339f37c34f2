"""A disc inside a ring."""

import numpy as np
from layers import Tensor, Weights, perceptron, plain

from .block import Block
from .task import Batch, Task

POINTS = 120


class PointCloud(Task):
    def prepare(self) -> np.ndarray:
        rng, in_ring = np.random.default_rng(0), np.arange(POINTS) % 3 > 0
        inner, outer = np.where(in_ring, 0.85, 0.0), np.where(in_ring, 1.0, 0.5)
        radius, angle = inner + (outer - inner) * np.sqrt(rng.random(POINTS)), 2 * np.pi * rng.random(POINTS)
        self.points, self.targets = (radius * [np.cos(angle), np.sin(angle)]).T, np.where(in_ring, 1.0, -1.0)
        self.block = Block(self.backend, self.settings, [plain("time"), *perceptron(3, "elu")])
        return np.arange(POINTS)

    def batch(self, samples: np.ndarray, rng: np.random.Generator) -> Batch:
        return self.points[samples], self.targets[samples]

    def loss(self, weights: Weights, points: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        position, nfe = self.block.run(weights, points, perceptron(3, "hardtanh"))
        error = abs(self.xp.clip(self.net("head", [plain("dense")], weights, position)[:, 0], -1, 1) - targets)
        return self.xp.where(error < 1, error * error / 2, error - 0.5).mean(), nfe
