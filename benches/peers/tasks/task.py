"""What the tasks have in common."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from arrays import Arrays
from backend import Backend, Settings
from layers import Layer, Tensor, Weights, within

Batch = tuple[np.ndarray, ...]


class Task:
    # From the weights and a batch's arrays to the loss and the forward NFE.
    loss: Callable[..., tuple[Tensor, Tensor]]
    shuffles = True

    def __init__(self, backend: Backend, settings: Settings, data: Arrays) -> None:
        self.backend, self.settings, self.data = backend, settings, data
        self.xp, self.nn, self.options = backend.xp, backend.nn, settings["task"]["options"]
        self.chosen = np.sort(np.random.default_rng(0).permutation(self.prepare())[: settings["train_limit"]])

    def prepare(self) -> np.ndarray:
        """Does what is done once for a training, and gives the numbers of the samples to train on."""
        raise NotImplementedError

    def batch(self, samples: np.ndarray, rng: np.random.Generator) -> Batch:
        raise NotImplementedError

    def adopted(self, weights: Arrays) -> Arrays:
        """odesweep's weights, in the shapes that the loss takes."""
        return weights

    def epoch(self, rng: np.random.Generator) -> Iterator[Batch]:
        order, size = rng.permutation(self.chosen) if self.shuffles else self.chosen, self.settings["batch_size"]
        return (self.batch(order[first : first + size], rng) for first in range(0, len(order), size))

    def net(self, name: str, layers: Sequence[Layer], weights: Weights, x: Tensor) -> Tensor:
        """A network that does not read the time."""
        return self.backend.apply(layers, within(weights, name), None, x)
