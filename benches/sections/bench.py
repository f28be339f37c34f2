"""The programs under comparison, and how to run a sweep in each."""

import contextlib
import csv
import json
import os
import pathlib
import sqlite3
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from . import processes
from .processes import Finished
from .table import Record

ROOT = pathlib.Path(__file__).resolve().parents[2]
# A sweep's file, without its name.
Sweep = dict[str, Any]
NAME = "bench"
# A download would be timed.
OFFLINE = {"ODESWEEP_OFFLINE": "1"}
NAMED_KERNELS = {"RUSTC_WORKSPACE_WRAPPER": str(ROOT / "benches/name-kernels.sh")}
# glibc hands large blocks back to the system, so that PyTorch would fault their pages in at every call.
KEEP_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**40)}
# No command shows the resolved settings or a checkpoint's file, so they are read from the coordinator's store.
TRAININGS = """
SELECT trainings.seed, cells.settings, cells.data, checkpoints.digest
FROM planned_trainings AS planned
JOIN cells ON (cells.revision, cells.cell) = (planned.revision, planned.cell)
JOIN trainings ON trainings.key = planned.training
JOIN checkpoints ON checkpoints.training = planned.training
ORDER BY planned.position
"""


def built(*arguments: str, env: dict[str, str] | None = None) -> pathlib.Path:
    """The program that a cargo command builds under the name that is its last argument."""
    command = ["cargo", *arguments, "--message-format=json-render-diagnostics"]
    env = {**os.environ, **(env or {})}
    output = subprocess.run(command, cwd=ROOT, env=env, check=True, stdout=subprocess.PIPE, text=True).stdout
    programs = (message for message in map(json.loads, output.splitlines()) if message.get("executable"))
    return next(pathlib.Path(each["executable"]) for each in programs if each["target"]["name"] == arguments[-1])


@dataclass
class Ran:
    folder: pathlib.Path
    finished: Finished
    # One for each evaluation, as exported.
    rows: list[Record]

    def trainings(self) -> list[Record]:
        """Each one's seed and resolved settings, and the paths of its data and its checkpoint."""
        with contextlib.closing(sqlite3.connect(self.folder / "store.sqlite")) as store:
            found = store.execute(TRAININGS).fetchall()
        blobs = self.folder / "blobs"
        return [
            {
                "seed": seed,
                "settings": json.loads(settings),
                "data": data and str(blobs / data),
                "checkpoint": str(blobs / checkpoint),
            }
            for seed, settings, data, checkpoint in found
        ]


def parsed(cell: str) -> float | str:
    try:
        return float(cell)
    except ValueError:
        return cell


@dataclass
class Bench:
    scratch: pathlib.Path
    given_binary: pathlib.Path | None
    given_step_binary: pathlib.Path | None
    data: pathlib.Path | None
    seconds: float
    peak_gflops: float | None

    @cached_property
    def binary(self) -> pathlib.Path:
        return self.given_binary or built("build", "--release", "--bin", "odesweep", env=NAMED_KERNELS)

    @cached_property
    def step_binary(self) -> pathlib.Path:
        return self.given_step_binary or built("bench", "--no-run", "--bench", "step", env=NAMED_KERNELS)

    def write(self, sweep: Sweep) -> pathlib.Path:
        """Into a folder of its own, so that no result is reused. JSON is YAML."""
        path = pathlib.Path(tempfile.mkdtemp(dir=self.scratch)) / "sweep.yaml"
        path.write_text(json.dumps({"name": NAME, **sweep}))
        return path

    def run_command(self, path: pathlib.Path, slots: int = 1, threads: int = 1) -> processes.Command:
        options = [f"--dir={path.parent}", "--device=cpu", f"--slots={slots}"]
        options += [f"--data={self.data}"] * bool(self.data) + [f"--threads={threads}"] * (threads > 1)
        return [self.binary, "run", path, *options]

    def run(self, sweep: Sweep, slots: int = 1, threads: int = 1, watch: bool = False) -> Ran:
        """On one core for each thread of each slot."""
        path = self.write(sweep)
        finished = processes.run(self.run_command(path, slots, threads), slots * threads, watch, OFFLINE)
        exported = processes.run([self.binary, "export", NAME, f"--dir={path.parent}"]).output
        rows: list[Record] = [{key: parsed(row[key]) for key in row} for row in csv.DictReader(exported.splitlines())]
        for row in rows:
            if row["status"] != "succeeded":
                raise SystemExit(f"a training of {sweep['task']} is {row['status']}: {row['reason']}")
        return Ran(path.parent, finished, rows)

    def jobs(self, sweep: Sweep, ran: Ran) -> list[Record]:
        """A sweep's trainings, with their initial weights: those left by one update that is too small to register."""
        still = {**sweep["train"], "epochs": 1, "train_limit": 1, "test_limit": 1, "learning_rate": 1e-30}
        # The cheapest solve there is.
        still |= {"solver": {"name": "euler", "step": 1}, "gradient": "backprop"}
        pairs = zip(ran.trainings(), self.run({**sweep, "train": still}).trainings(), strict=True)
        return [{**training, "checkpoint": initial["checkpoint"]} for training, initial in pairs]

    def peer(self, script: str, *arguments: str, watch: bool = False) -> Finished:
        """The allocator is tuned for speed, unless memory is what is measured."""
        command = [sys.executable, str(ROOT / "benches/peers" / script), *arguments]
        return processes.run(command, watch=watch, env={} if watch else KEEP_MEMORY)
