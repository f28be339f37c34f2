"""An epoch of each task, with its data, its encoder and its optimiser."""

import json
from collections.abc import Iterator
from typing import Any

from .bench import Bench, Ran, Sweep
from .table import Record, Row, describe, discount, figure, nfe, table, verdict

# On both sides, a shorter training is repeated for this long, and its best time counts.
REPEAT_SECONDS = 1
ADJOINT = {"gradient": "adjoint"}
# Each task takes its paper's gradient and its own defaults, but for what keeps the peers to seconds.
IMAGES: dict[str, dict[str, Any]] = {
    "mnist_odenet": {"train_limit": 384},
    "mnist": {**ADJOINT, "model": "anode", "train_limit": 64},
    "cifar10": {**ADJOINT, "model": "anode", "batch_size": 64, "train_limit": 64},
    "ffjord_vae": {**ADJOINT, "task.rank": 4, "train_limit": 100},
}
OTHERS: dict[str, dict[str, Any]] = {
    "point_cloud": {**ADJOINT, "epochs": 10},
    "silverbox": {"task.weights": "trained", "dtype": "float64", "train_limit": 32},
    "walker2d": {**ADJOINT, "train_limit": 256},
    "human_activity": {**ADJOINT, "task.window": 4, "train_limit": 50},
    "physionet": {"train_limit": 50},
    "cnf_circles": {},
}


def sweep(task: str, settings: dict[str, Any]) -> Sweep:
    """A solve ends as it does in the faster peer: torchdiffeq overshoots, and diffrax lands."""
    end = "overshoot" if task in IMAGES else "land"
    return {"task": task, "train": {"epochs": 1, "test_limit": 1, "end": end, **settings}}


def fastest(bench: Bench, training: Sweep) -> Ran:
    runs: list[Ran] = []
    while sum(ran.finished.seconds for ran in runs) < REPEAT_SECONDS:
        runs.append(bench.run(training))
    return min(runs, key=lambda ran: ran.rows[0]["train_seconds"])


def rows(bench: Bench) -> Iterator[Row]:
    cases = IMAGES | OTHERS
    ours, jobs = {}, {}
    for task, settings in cases.items():
        ran = fastest(bench, sweep(task, settings))
        ours[task], jobs[task] = ran.rows[0], bench.jobs(sweep(task, settings), ran)[0]
    theirs: list[tuple[str, Record]] = []
    for peer, tasks in (("torchdiffeq", cases), ("diffrax", OTHERS)):
        listed = json.dumps([jobs[task] for task in tasks])
        theirs += zip(
            tasks, bench.peer("train_time.py", peer, listed, f"--seconds={REPEAT_SECONDS}").records(), strict=True
        )
    for task, own in ours.items():
        best = min((record for name, record in theirs if name == task), key=lambda record: record["train_seconds"])
        ratio = best["train_seconds"] / own["train_seconds"] * discount(own, best, "train_")
        yield {
            "Task": f"`{task}`",
            "Settings": describe(cases[task]),
            "odesweep, ms": figure(1e3 * own["train_seconds"] / own["epochs"]),
            "NFE": nfe(own, "train_"),
            "Loss": figure(own["train_loss"]),
            "Fastest peer": best["peer"],
            "Its ms": figure(1e3 * best["train_seconds"] / own["epochs"]),
            "Its NFE": nfe(best, "train_"),
            "Its loss": figure(best["train_loss"]),
            **verdict(ratio, 2 if task in IMAGES else 4),
        }


def epochs(bench: Bench) -> str:
    note = (
        "One core, the same initial weights, and the task's defaults but for the settings shown. NFE is a batch's mean. "
        "Each side draws its own samples and noise. Where the peer took more NFE, the ratio is cut in proportion. "
        "The tasks that read images, `ffjord_vae` among them, have the lower target."
    )
    return table("An epoch", note, rows(bench))
