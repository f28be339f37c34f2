"""The VAE with a continuous flow, as a NODE in its first epoch, for PyTorch alone."""

import numpy as np
from backend import State
from layers import Tensor, Weights, plain, within

from .task import Batch, Task

# Each gated layer's stride and padding.
ENCODER = ((1, 2), (2, 2), (1, 2), (2, 2), (1, 2), (1, 0))
DECODER = ((1, 0), (1, 2), (2, 2), (1, 2), (2, 2), (1, 2))
DENSE = [plain("dense")]


class Vae(Task):
    def prepare(self) -> np.ndarray:
        return np.arange(self.data["sizes"][0])

    def batch(self, samples: np.ndarray, rng: np.random.Generator) -> Batch:
        noise = rng.normal(size=(1 + self.options["blocks"], len(samples), self.options["latent"]))
        return self.data["images"][samples].astype(np.float32), noise

    def field(self, t: Tensor, y: State, weights: Weights, probe: Tensor) -> State:
        """The probe goes through the layers beside the state, which is cheaper than a derivative of a derivative."""
        x = self.xp.stack([y[0], probe], 1)
        for layer in range(3):
            w, b = weights[f"{3 * layer + 1}.weight"], weights[f"{3 * layer + 1}.bias"]
            own = x @ weights[f"u{layer}"] @ weights[f"v{layer}"].mT
            z, tangent = (self.nn.linear(x, w[:, :-1]) + own).unbind(1)
            z = z + (b + t * w[:, -1]) + weights[f"c{layer}"][..., 0]
            if layer < 2:
                x = self.xp.stack([self.nn.softplus(z), z.sigmoid() * tangent], 1)
        return z, -(tangent * probe).sum(1)

    def amortized(self, weights: Weights, features: Tensor) -> Weights:
        """Each image's own weights, as `[image, channel, rank]`."""
        ranks = {f"{part}{layer}": 1 if part == "c" else self.options["rank"] for part in "uvc" for layer in range(3)}
        return {name: self.net(name, DENSE, weights, features).unflatten(1, (-1, ranks[name])) for name in ranks}

    def loss(self, weights: Weights, images: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        nn, x = self.nn, images
        for index, (stride, padding) in enumerate(ENCODER):
            x = nn.glu(nn.conv2d(x, **within(weights, f"encoder.{2 * index}"), stride=stride, padding=padding), 1)
        features = x.flatten(1)
        variance = nn.softplus(self.net("variance", DENSE, weights, features))
        y = (self.net("mean", DENSE, weights, features) + variance.sqrt() * noise[0], features.new_zeros(len(images)))

        total = 0
        for block, probe in enumerate(noise[1:]):
            own = self.amortized(within(weights, f"amortized.{block}"), features)
            y, nfe = self.backend.solve(self.field, y, (0.0, 0.5), {**within(weights, f"field.{block}"), **own}, probe)
            total += nfe
        z, change = y
        divergence = ((z * z - noise[0] ** 2 - variance.log()).sum(1) / 2 + change).sum()

        x = z[..., None, None]
        for index, (stride, padding) in enumerate(DECODER):
            geometry = {"stride": stride, "padding": padding, "output_padding": stride - 1}
            x = nn.glu(nn.conv_transpose2d(x, **within(weights, f"decoder.{2 * index}"), **geometry), 1)
        logits = nn.conv2d(x, **within(weights, f"decoder.{2 * len(DECODER)}"))
        miss = nn.binary_cross_entropy_with_logits(logits, images, reduction="sum")
        return (miss + divergence / self.options["warm_up"]) / len(images), total
