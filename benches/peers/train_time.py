"""Times in a peer the trainings that odesweep ran, with the same settings and from the same initial weights.

    python train_time.py PEER JOBS [--seconds S]

JOBS is a JSON list. Each has odesweep's resolved `settings`, a `seed`, and the paths of its `data` and
of a `checkpoint` with the initial weights. Making the batches is counted; compilation is not.
Prints one JSON line per job.
"""

import argparse
import json
import math
import statistics
import time
from functools import lru_cache
from typing import Any

import arrays
import numpy as np
from backend import Method, Settings, Update, choice, load
from tasks import TASKS
from tasks.task import Task


@lru_cache(maxsize=1)
def prepare(peer: str, settings_text: str, data: str | None) -> tuple[Task, Any]:
    """Cached, so that the seeds of a model share one compilation."""
    settings = json.loads(settings_text)
    tolerances = settings["solver"]["solver"]["stepping"]["adaptive"]
    backend = load(
        peer, Method(choice(settings["gradient"])[0], tolerances["rtol"], tolerances["atol"], settings["dtype"])
    )
    task = TASKS[settings["task"]["name"]](backend, settings, arrays.read(data) if data else {})
    return task, backend.trainer(task.loss, settings)


def compile_shapes(task: Task, update: Update, seed: int) -> None:
    batches = task.epoch(np.random.default_rng(seed))
    for batch in {tuple(values.shape for values in batch): batch for batch in batches}.values():
        update(batch)


def train(task: Task, update: Update, settings: Settings, seed: int) -> dict[str, Any]:
    """The metrics that odesweep gives a training, under the same names."""
    rng, before = np.random.default_rng(seed), time.perf_counter()
    epochs = [[update(batch) for batch in task.epoch(rng)] for _ in range(settings["epochs"])]
    seconds = time.perf_counter() - before
    losses, forward, backward = zip(*(outcome for epoch in epochs for outcome in epoch), strict=True)
    if not all(map(math.isfinite, losses)):
        raise SystemExit(f"the peer's training of {settings['task']['name']} diverged")
    return {
        "train_seconds": seconds,
        "train_loss": statistics.mean(losses[-len(epochs[-1]) :]),
        "train_nfe_forward": statistics.mean(forward),
        "train_nfe_backward": None if None in backward else statistics.mean(backward),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=("torchdiffeq", "diffrax"))
    parser.add_argument("jobs", type=json.loads)
    parser.add_argument("--seconds", type=float, default=0, help="repeat a training for this long, and keep the best")
    args = parser.parse_args()
    for job in args.jobs:
        task, start = prepare(args.peer, json.dumps(job["settings"]), job["data"])
        weights = task.adopted(arrays.parameters(job["checkpoint"]))
        if args.peer == "diffrax":
            compile_shapes(task, start(weights), job["seed"])
        runs: list[dict[str, Any]] = []
        while sum(run["train_seconds"] for run in runs) <= args.seconds:
            runs.append(train(task, start(weights), job["settings"], job["seed"]))
        print(json.dumps({"peer": args.peer, **min(runs, key=lambda run: run["train_seconds"])}), flush=True)


if __name__ == "__main__":
    main()
