"""The peak resident memory of a training on CIFAR-10."""

import json

from .bench import Bench
from .epochs import IMAGES, sweep
from .table import Row, describe, figure, nfe, table, verdict

SETTINGS = {name: value for name, value in IMAGES["cifar10"].items() if name != "gradient"}
MIB = 2**20


def row(bench: Bench, gradient: str) -> Row:
    training = sweep("cifar10", {**SETTINGS, "gradient": gradient})
    ran = bench.run(training, watch=True)
    peer = bench.peer("train_time.py", "torchdiffeq", json.dumps(bench.jobs(training, ran)), watch=True)
    return {
        "Gradient": gradient,
        "odesweep, MiB": figure(ran.finished.peak_bytes / MIB),
        "NFE": nfe(ran.rows[0], "train_"),
        "torchdiffeq, MiB": figure(peer.peak_bytes / MIB),
        "Its NFE": nfe(peer.records()[0], "train_"),
        **verdict(peer.peak_bytes / ran.finished.peak_bytes, 2),
    }


def memory(bench: Bench) -> str:
    note = (
        f"CIFAR-10 with {describe(SETTINGS)}. Each figure is of whole processes, libraries included: "
        "for odesweep, the sum of the coordinator's peak and the slot's."
    )
    return table("Peak memory", note, (row(bench, gradient) for gradient in ("backprop", "adjoint")))
