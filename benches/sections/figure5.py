"""The table of NesterovNODE's Figure 5: whole trainings of the seven models on the point cloud."""

import json
from statistics import mean
from typing import Any

from .bench import Bench
from .table import Record, Row, figure, nfe, table, verdict

SEEDS, TARGET = 2, 5
# The target is the whole table's: two trainings from the same weights soon differ widely in NFE.
NO_TARGET = {"Target": "", "Verdict": ""}
# The generalised rows are those with tanh: the corners of hardtanh take several times the NFE, and diffrax minutes.
MODELS: dict[str, Any] = {
    **{name: name for name in ("node", "anode", "sonode", "hbnode")},
    "ghbnode": {"name": "ghbnode", "sigma": "tanh"},
    "nesterov": {"name": "nesterov", "form": "code"},
    "gnesterov": {"name": "gnesterov", "form": "code", "sigma": "tanh"},
}


def row(label: str, seconds: float, ours: list[Record], theirs: list[Record]) -> Row:
    """`seconds` is ours for all these trainings."""

    def cells(records: list[Record]) -> tuple[str, str]:
        names = ("train_nfe_forward", "train_nfe_backward", "train_loss")
        means = {name: mean(record[name] or 0 for record in records) for name in names}
        return nfe(means, "train_"), figure(means["train_loss"])

    (own_nfe, own_loss), (peer_nfe, peer_loss) = cells(ours), cells(theirs)
    peer_seconds = sum(record["train_seconds"] for record in theirs)
    own = {"odesweep, s": figure(seconds), "NFE": own_nfe, "Loss": own_loss}
    peer = {"diffrax, s": figure(peer_seconds), "Its NFE": peer_nfe, "Its loss": peer_loss}
    own_calls, peer_calls = (sum(record["train_nfe_forward"] for record in side) for side in (ours, theirs))
    ratio = peer_seconds / seconds
    levelled = {"Ratio for each forward NFE": f"{figure(ratio * own_calls / peer_calls)}x"}
    return {"Model": label, **own, **peer, **levelled, **verdict(ratio, TARGET)}


def figure5(bench: Bench) -> str:
    sweeps = [
        {"task": "point_cloud", "seeds": SEEDS, "train": {"model": model, "gradient": "adjoint"}}
        for model in MODELS.values()
    ]
    runs = [bench.run(sweep) for sweep in sweeps]
    jobs = [job for sweep, ran in zip(sweeps, runs, strict=True) for job in bench.jobs(sweep, ran)]
    theirs = bench.peer("train_time.py", "diffrax", json.dumps(jobs)).records()
    rows = [
        row(f"`{name}`", ran.finished.seconds, ran.rows, theirs[SEEDS * index :][:SEEDS]) | NO_TARGET
        for index, (name, ran) in enumerate(zip(MODELS, runs, strict=True))
    ]
    everything = row(
        "All", sum(ran.finished.seconds for ran in runs), [own for ran in runs for own in ran.rows], theirs
    )
    note = (
        f"{SEEDS} seeds of each model, with the adjoint and σ = tanh, on one core. odesweep's time is all of `odesweep run`; "
        "diffrax's leaves out starting and compiling."
    )
    return table("Figure 5", note, [*rows, everything])
