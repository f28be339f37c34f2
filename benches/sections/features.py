"""The cost of each solver, regulariser and policy for one call of the field, so that an outlier shows."""

from typing import Any

from .bench import Bench, Sweep
from .table import Record, Row, describe, figure, table

DTYPES = ("float32", "float64")
SEEDS, EPOCHS, POINTS, BATCH = 3, 30, 120, 40
COMMON = {"epochs": EPOCHS, "batch_size": BATCH, "test_batch_size": BATCH, "tolerance": 1e-5, "step": 0.05}
ADAPTIVE = ("dopri5", "bosh3", "tsit5", "dopri8", "fehlberg2", "adaptive_heun")
FIXED = ("euler", "midpoint", "rk4", "explicit_adams")
PENALTIES = ("kinetic", "jacobian", "l1", "l2", "step_size", "error_estimate", "stiffness")
TRAININGS: list[dict[str, Any]] = [
    *({"solver": name} for name in (*ADAPTIVE, *FIXED, "random")),
    {"error_norm": "per_sample"},
    *({"gradient": name} for name in ("adjoint", "seminorm")),
    *({"regularizer": {"name": name, "weight": 0.001}} for name in PENALTIES),
    {"regularizer": {"name": "steer", "width": 0.25}},
]
POLICIES = ("as_trained", "random", "oracle", "dise")


def cost(result: Record, is_training: bool) -> tuple[float, float]:
    """The seconds of a call, and the calls of a batch."""
    if not is_training:
        return result["seconds"] / result["nfe_total"], result["nfe"]
    calls = result["train_nfe_forward"] + result["train_nfe_backward"]
    return result["train_seconds"] / (calls * EPOCHS * POINTS / BATCH), calls


def row(bench: Bench, feature: dict[str, Any], is_training: bool) -> Row:
    sweep: Sweep = {"train": COMMON | feature} if is_training else {"train": COMMON, "evaluate": feature}
    results = bench.run({"task": "point_cloud", "seeds": SEEDS, "grid": {"dtype": DTYPES}, **sweep}).rows
    cells = {"Feature": describe(feature), "Timed": "training" if is_training else "evaluation"}
    for dtype in DTYPES:
        seconds, calls = min(cost(result, is_training) for result in results if result["dtype"] == dtype)
        cells |= {f"{dtype}, µs": figure(1e6 * seconds), f"{dtype}, NFE": f"{calls:.0f}"}
    return cells


def features(bench: Bench) -> str:
    rows = [row(bench, settings, is_training=True) for settings in TRAININGS]
    rows += [row(bench, {"integrator": policy}, is_training=False) for policy in POLICIES]
    note = (
        f"Time over NFE on `point_cloud`, whose field is too small to hide any overhead: the best of {SEEDS} seeds, "
        f"with batches of {BATCH}. Backprop's pull-backs are in its time but not in its NFE."
    )
    return table("Solvers, regularisers and policies", note, rows)
