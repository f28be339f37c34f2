"""The ODE-RNNs, as NODEs: the state flows over each gap, and a cell then reads the observation."""

from itertools import pairwise

import numpy as np
from backend import State
from layers import Layer, Tensor, Weights, perceptron, plain, within

from .block import SPAN
from .task import Batch, Task


class Recurrent(Task):
    FIELD: list[Layer]

    def field(self, t: Tensor, y: Tensor, weights: Weights, gaps: Tensor) -> Tensor:
        return gaps[:, None] * self.backend.apply(self.FIELD, weights, t, y)

    def rows(self, samples: np.ndarray) -> np.ndarray:
        """`[step, sample]`: the windows that start at these places."""
        return np.arange(self.options["window"])[:, None] + samples


class Walker(Recurrent):
    FIELD = perceptron(3, "tanh")
    KEPT, FRAMES_IN_A_UNIT = 0.9, 64
    shuffles = False

    def prepare(self) -> np.ndarray:
        rng, window, starts = np.random.default_rng(0), self.options["window"], self.data["starts"].astype(int)
        kept: list[int] = []
        gaps: list[int] = []
        samples: list[int] = []
        for first, end in pairwise(starts):
            rows = first + np.flatnonzero(rng.random(end - first - 1) < self.KEPT)
            samples += range(len(kept), len(kept) + len(rows) - window, -(-window // 4))
            kept += rows.tolist()
            gaps += np.diff(rows, prepend=first - 1).tolist()
        self.kept, self.gaps = np.array(kept), np.array(gaps) / self.FRAMES_IN_A_UNIT
        self.frames = self.data["frames"].astype(self.settings["dtype"])
        return np.array(samples)

    def batch(self, samples: np.ndarray, rng: np.random.Generator) -> Batch:
        rows = self.rows(samples)
        return self.frames[self.kept[rows]], self.gaps[rows], self.frames[self.kept[rows] + 1]

    def loss(self, weights: Weights, frames: Tensor, gaps: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        def step(carry: State, moment: State) -> State:
            (y, total), (frame, gap) = carry, moment
            y, nfe = self.backend.solve(self.field, y, SPAN, within(weights, "field"), gap)
            y = self.net("cell", perceptron(3, "tanh"), weights, self.xp.concatenate([y, frame], 1))
            return (y, total + nfe), y

        start = self.backend.array(np.zeros((frames.shape[1], self.settings["field"]["width"])))
        (_, nfe), states = self.backend.scan(step, (start, 0), (frames, gaps))
        return ((self.net("head", [plain("dense")], weights, states) - targets) ** 2).mean(), nfe


class HumanActivity(Recurrent):
    FIELD = perceptron(6, "tanh")
    STATE = 15

    def prepare(self) -> np.ndarray:
        window, self.slots = self.options["window"], self.data["slots"].astype(int)
        recordings = pairwise(self.data["starts"].astype(int))
        samples = np.concatenate([np.arange(first, end - window, window // 2) for first, end in recordings])
        self.unit = (self.slots[samples + window - 1] - self.slots[samples]).max()
        return samples

    def batch(self, samples: np.ndarray, rng: np.random.Generator) -> Batch:
        rows = self.rows(samples)
        gaps = np.diff(self.slots[rows], axis=0).clip(0) / self.unit
        return self.data["inputs"][rows], gaps, self.data["labels"][rows].astype(np.int64).ravel()

    def cell(self, weights: Weights, y: Tensor, spread: Tensor, seen: Tensor) -> tuple[Tensor, Tensor]:
        layers, joined = perceptron(2, "tanh"), self.xp.concatenate([y, spread, seen], 1)
        keep, reset = (
            self.nn.sigmoid(self.net(f"cell.{gate}", layers, weights, joined)) for gate in ("update", "reset")
        )
        new = self.net("cell.candidate", layers, weights, self.xp.concatenate([reset * y, reset * spread, seen], 1))
        new_y, new_spread = new[:, : self.STATE], abs(new[:, self.STATE :])
        return new_y + keep * (y - new_y), new_spread + keep * (spread - new_spread)

    def loss(self, weights: Weights, inputs: Tensor, gaps: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        def step(carry: State, moment: State) -> State:
            (y, spread, total), (seen, gap) = carry, moment
            y, nfe = self.backend.solve(self.field, y, SPAN, within(weights, "field"), gap)
            y, spread = self.cell(weights, y, spread, seen)
            return (y, spread, total + nfe), y

        zeros = self.backend.array(np.zeros((inputs.shape[1], self.STATE)))
        first, spread = self.cell(weights, zeros, zeros, inputs[0])
        (*_, nfe), later = self.backend.scan(step, (first, spread, 0), (inputs[1:], gaps))
        states = self.xp.concatenate([first, later.reshape(-1, self.STATE)])
        return self.backend.cross_entropy(self.net("head", perceptron(3, "relu"), weights, states), labels), nfe
