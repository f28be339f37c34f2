"""The image classifiers, for PyTorch alone."""

import numpy as np
from layers import Tensor, Weights, group_norm, plain, tuned, within

from .block import Block
from .task import Batch, Task

CONV, RELU, TIME = map(plain, ("conv", "relu", "time"))
HALVE = {**CONV, "stride": 2, "padding": 1}


class Images(Task):
    def prepare(self) -> np.ndarray:
        return np.arange(self.data["sizes"][0])

    def batch(self, samples: np.ndarray, rng: np.random.Generator) -> Batch:
        return self.data["images"][samples] / np.float32(255), self.data["labels"][samples].astype(np.int64)


class PixelFlow(Images):
    """The image itself is the state."""

    def loss(self, weights: Weights, images: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        block = Block(self.backend, self.settings, tuned([TIME, CONV, RELU, TIME, CONV, RELU, TIME, CONV]))
        position, nfe = block.run(weights, images, [CONV, plain("leaky_relu"), CONV, plain("leaky_relu"), CONV])
        logits = self.nn.linear(position.flatten(1), weights["head.0.weight"].flatten(1), weights["head.0.bias"])
        return self.backend.cross_entropy(logits, labels), nfe


class OdeNet(Images):
    """A NODE of width 64 between a stem and a head."""

    SHIFT = 4
    NORM = group_norm(32, 64)
    STEM = tuned([{**CONV, "padding": 0}, NORM, RELU, HALVE, NORM, RELU, HALVE])
    FIELD = tuned([NORM, RELU, TIME, CONV, NORM, RELU, TIME, CONV, NORM])

    def batch(self, samples: np.ndarray, rng: np.random.Generator) -> Batch:
        images, labels = super().batch(samples, rng)
        padded = np.pad(images[:, 0], [(0, 0), *[(self.SHIFT, self.SHIFT)] * 2])
        crops = np.lib.stride_tricks.sliding_window_view(padded[:, None], (1, *images.shape[1:]))
        down, right = rng.integers(2 * self.SHIFT + 1, size=(2, len(images)))
        return crops[np.arange(len(images)), 0, down, right, 0], labels

    def field(self, t: Tensor, y: Tensor, weights: Weights) -> Tensor:
        return self.backend.apply(self.FIELD, weights, t, y)

    def loss(self, weights: Weights, images: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        y = self.net("stem", self.STEM, weights, images)
        y, nfe = self.backend.solve(self.field, y, (0.0, 1.0), within(weights, "field"))
        pooled = self.net("head", [self.NORM, RELU], weights, y).mean((2, 3))
        logits = self.nn.linear(pooled, weights["head.3.weight"], weights["head.3.bias"])
        return self.backend.cross_entropy(logits, labels), nfe
