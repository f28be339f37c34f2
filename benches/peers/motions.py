"""The equations of the second-order models, for PyTorch or JAX."""

from collections.abc import Callable
from typing import Any

from layers import Tensor

Net = Callable[[Tensor, Tensor], Tensor]


def rates(xp: Any, motion: dict[str, Any], net: Net, t: Tensor, u: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
    """Of the position and the momentum. `motion` has a `kind`, the function `sigma`, and `xi`, `gamma` and `r`."""
    kind = motion["kind"]
    if kind == "sonode":
        return v, net(t, xp.concatenate([u, v], 1))
    sigma, xi, r = motion["sigma"], motion["xi"], motion.get("r", 3)
    if kind == "heavy_ball":
        return sigma(-v), net(t, u) - motion["gamma"] * v + xi * u
    if kind == "nesterov_direct":
        return sigma(v), -r / t * v - sigma(net(t, u)) - xi * u
    k = nesterov_scale(xp, t, r)
    if kind == "nesterov_paper":
        h = sigma(k) * u
        return sigma(v), -v - sigma(net(t, h)) - xi * h
    m = ((r / (2 * t) - 0.5) * u + v) / k
    return sigma(m), sigma(net(t, u)) - m - xi * u


def nesterov_scale(xp: Any, t: Tensor, r: float) -> Tensor:
    return t ** (-r / 2) * xp.exp(t / 2)
