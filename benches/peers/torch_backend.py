"""torchdiffeq as a backend."""

import os
from collections.abc import Callable, Sequence

import numpy as np
import torch
import torchdiffeq
from backend import Field, Loss, Method, Outcome, Settings, State, Update, choice
from layers import Layer, Tensor, Weights, apply_torch


class TorchBackend:
    xp, nn = torch, torch.nn.functional

    def __init__(self, method: Method) -> None:
        torch.set_num_threads(len(os.sched_getaffinity(0)))
        # On a GPU, convolutions would round to TF32.
        torch.backends.cudnn.allow_tf32 = False
        self.method, self.dtype, self.calls = method, getattr(torch, method.dtype), 0
        self.image_layout = torch.channels_last

    def array(self, values: np.ndarray) -> Tensor:
        dtype = self.dtype if values.dtype.kind == "f" else None
        return self.laid_out(torch.as_tensor(values, dtype=dtype, device=self.method.device))

    def laid_out(self, x: Tensor) -> Tensor:
        return x.to(memory_format=self.image_layout) if x.ndim == 4 else x

    def index(self, x: Tensor) -> Tensor:
        return x.long()

    def apply(self, layers: Sequence[Layer], weights: Weights, t: Tensor, x: Tensor) -> Tensor:
        return apply_torch(layers, weights, t, x)

    def solve(self, field: Field, y: State, span: Sequence[float], weights: Weights, *constants: Tensor) -> State:
        path, nfe = self.trajectory(field, y, self.array(np.array(span, float)), weights, *constants)
        return tuple(part[-1] for part in path) if isinstance(y, tuple) else path[-1], nfe

    def trajectory(self, field: Field, y: Tensor, times: Tensor, weights: Weights, *constants: Tensor) -> State:
        def counted(t: Tensor, y: State) -> State:
            self.calls += 1
            return field(t, y, weights, *constants)

        solve, before = torchdiffeq.odeint, self.calls
        options = {"rtol": self.method.rtol, "atol": self.method.atol, "method": "dopri5"}
        if self.method.gradient != "backprop":
            solve = torchdiffeq.odeint_adjoint
            options["adjoint_params"] = tuple(weights.values())
        if self.method.gradient == "seminorm":
            options["adjoint_options"] = {"norm": "seminorm"}
        return solve(counted, y, times, **options), self.calls - before

    def scan(self, step: Callable[[State, State], State], carry: State, inputs: Sequence[Tensor]) -> State:
        outputs = []
        for moment in zip(*inputs, strict=True):
            carry, output = step(carry, moment)
            outputs.append(output)
        return carry, torch.stack(outputs)

    def gru(self, weights: Weights, inputs: Tensor, live: Tensor) -> Tensor:
        """The kernel behind `nn.GRU`. Nothing is padded for this backend."""
        order = [weights[name] for name in ("input.1.weight", "hidden.0.weight", "input.1.bias", "hidden.0.bias")]
        state = inputs.new_zeros(1, inputs.shape[1], order[1].shape[1])
        return torch.gru(inputs, state, order, True, 1, 0.0, True, False, False)[1][0]

    def cross_entropy(self, logits: Tensor, labels: Tensor) -> Tensor:
        return self.nn.cross_entropy(logits, labels)

    def padded(self, length: int, multiple: int) -> int:
        return length

    def differentiator(self, loss: Loss, weights: Weights, *batch: np.ndarray) -> Callable[[], Outcome]:
        leaves, tensors = self.leaves(weights), [self.array(values) for values in batch]
        return lambda: self.backward(loss, leaves, tensors)

    def trainer(self, loss: Loss, settings: Settings) -> Callable[[Weights], Update]:
        rule, options = choice(settings["optimizer"])

        def start(weights: Weights) -> Update:
            leaves = self.leaves(weights)
            parameters, rate = list(leaves.values()), settings["learning_rate"]
            if rule == "adamax":
                optimizer = torch.optim.Adamax(parameters, rate)
            else:
                kind = torch.optim.SGD if rule == "sgd" else torch.optim.Adam
                optimizer = kind(parameters, rate, fused=True, **(options or {}))

            def update(batch: Sequence[np.ndarray]) -> Outcome:
                outcome = self.backward(loss, leaves, [self.array(values) for values in batch])
                if settings["clip"]:
                    torch.nn.utils.clip_grad_norm_(parameters, settings["clip"])
                optimizer.step()
                return outcome

            return update

        return start

    def leaves(self, weights: Weights) -> Weights:
        return {name: self.array(values.copy()).requires_grad_() for name, values in weights.items()}

    def backward(self, loss: Loss, leaves: Weights, batch: Sequence[Tensor]) -> Outcome:
        for leaf in leaves.values():
            leaf.grad = None
        value, forward = loss(leaves, *batch)
        before = self.calls
        value.backward()
        return value.item(), forward, self.calls - before
