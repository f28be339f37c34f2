"""The Latent ODE on PhysioNet, as a NODE in its first epochs, when the KL divergence has no weight.

Few entries of a batch are observed, so only those are decoded.
"""

import math

import numpy as np
from arrays import Arrays
from layers import Tensor, Weights, perceptron, within

from .task import Batch, Task

VARIABLES, LATENT, SAMPLES, VARIANCE = 41, 20, 3, 1e-4


class LatentOde(Task):
    shuffles = False

    def prepare(self) -> np.ndarray:
        variables, values = self.data["variables"], self.data["values"]
        ranges = [(own.min(), own.max() or 1) for own in (values[variables == index] for index in range(VARIABLES))]
        least, greatest = np.array(ranges)[variables].T
        self.values = (values - least) / greatest
        return np.arange(len(self.data["deaths"]))

    def adopted(self, weights: Arrays) -> Arrays:
        """odesweep keeps a patient's samples as pixels, so its dense layers are 1x1 convolutions."""
        return {name: values[..., 0, 0] if values.ndim == 4 else values for name, values in weights.items()}

    def batch(self, samples: np.ndarray, rng: np.random.Generator) -> Batch:
        spans = [np.arange(*self.data["starts"][patient : patient + 2], dtype=int) for patient in samples]
        rows, patient = np.concatenate(spans), np.repeat(np.arange(len(samples)), list(map(len, spans)))
        slots = np.union1d(self.data["slots"][rows][self.values[rows] != 0], 0)
        is_kept = np.isin(self.data["slots"][rows], slots)
        rows, patient = rows[is_kept], patient[is_kept]
        moment, variable = np.searchsorted(slots, self.data["slots"][rows]), self.data["variables"][rows].astype(int)
        series = patient * VARIABLES + variable
        share = 1 / (np.bincount(series)[series] * VARIABLES * len(samples))

        length = self.backend.padded(len(slots), 128)
        times = np.pad(slots / slots[-1], (0, length - len(slots)), "edge")
        inputs = np.zeros((length, len(samples), 2 * VARIABLES + 1), self.settings["dtype"])
        last_first = inputs[::-1]
        last_first[moment, patient, variable], last_first[moment, patient, VARIABLES + variable] = self.values[rows], 1
        last_first[1:, :, -1] = np.diff(times)[:, None]
        live = np.arange(length)[::-1] < len(slots)

        padding = (0, self.backend.padded(len(rows), 2048) - len(rows))
        observed = (
            np.pad(each, padding) for each in (moment * len(samples) + patient, variable, self.values[rows], share)
        )
        noise, deaths = rng.normal(size=(len(samples), SAMPLES, LATENT)), self.data["deaths"][samples].astype(float)
        return inputs, live, times, noise, deaths, *observed

    def field(self, t: Tensor, y: Tensor, weights: Weights) -> Tensor:
        return self.backend.apply(perceptron(5, "tanh"), weights, t, y)

    def loss(self, weights: Weights, *batch: Tensor) -> tuple[Tensor, Tensor]:
        inputs, live, times, noise, deaths, place, variable, value, share = batch
        encoding = self.backend.gru(within(weights, "encoder"), inputs, live)
        posterior = self.net("posterior", perceptron(2, "tanh"), weights, encoding)[:, None]
        start = (posterior[..., :LATENT] + abs(posterior[..., LATENT:]) * noise).reshape(-1, LATENT)
        logits = self.net("classifier", perceptron(3, "relu"), weights, start).reshape(-1, SAMPLES)
        misclassification = (self.nn.softplus(logits) - deaths[:, None] * logits).mean()

        path, nfe = self.backend.trajectory(self.field, start, times, within(weights, "field"))
        states, decoder = path.reshape(-1, SAMPLES, LATENT)[place], within(weights, "decoder.0")
        errors = (states * decoder["weight"][variable][:, None]).sum(2) + (decoder["bias"][variable] - value)[:, None]
        likelihoods = -share @ (errors * errors / VARIANCE + math.log(math.tau * VARIANCE)) / 2
        best = likelihoods.max()
        return 100 / SAMPLES * misclassification - best - self.xp.log(self.xp.exp(likelihoods - best).sum()), nfe
