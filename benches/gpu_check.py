"""Checks and times odesweep on a GPU. Run it from the bundle that gpu_bundle.py makes. See docs/gpus.md."""

import argparse
import contextlib
import json
import os
import pathlib
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sections.step import TARGETS, row
from sections.table import Record, figure, table

HERE = pathlib.Path(__file__).resolve().parent
SECONDS_ALLOWED = 480
STEP_TARGET = 2
CALLS_A_STEP = 6
# One batch of each task, so that both devices solve from the same weights, and how many solves it takes.
ONE_BATCH: dict[str, tuple[dict[str, Any], int]] = {
    "point_cloud": ({}, 1),
    "silverbox": ({"task.window": 8, "task.weights": "trained"}, 1),
    "mnist": ({}, 1),
    "cifar10": ({}, 1),
    "walker2d": ({"task.window": 4}, 4),
    "human_activity": ({"task.window": 4}, 4),
    "ffjord_vae": ({"task.rank": 4}, 2),
    "mnist_odenet": ({}, 1),
    "physionet": ({}, 1),
    "cnf_circles": ({}, 1),
}


class Failure(Exception):
    pass


@dataclass
class Host:
    device: str
    data: pathlib.Path
    scratch: pathlib.Path
    deadline: float

    @property
    def is_rehearsal(self) -> bool:
        """Software Vulkan is thousands of times slower than a card, and the peers cannot use it."""
        return self.device == "wgpu"

    @property
    def env(self) -> dict[str, str]:
        ours = {"ODESWEEP_GPU": self.device, "ODESWEEP_CASES": HERE / "cases", "ODESWEEP_DATA": self.data}
        # JAX would take most of the card from PyTorch.
        others = {"ODESWEEP_OFFLINE": 1, "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
        return {**os.environ, **{name: str(value) for name, value in (ours | others).items()}}

    def run(self, program: str, *arguments: object) -> str:
        """A program of the bundle, or one at an absolute path."""
        command = [str(HERE / "bin" / program), *map(str, arguments)]
        seconds = max(1, self.deadline - time.monotonic())
        ended = subprocess.run(
            command, check=False, env=self.env, cwd=self.scratch, capture_output=True, text=True, timeout=seconds
        )
        if ended.returncode != 0:
            raise Failure(f"`{program}` ended with code {ended.returncode}\n{ended.stdout}{ended.stderr}")
        return ended.stdout

    @contextlib.contextmanager
    def serving(self, *arguments: object) -> Iterator[None]:
        command = [str(HERE / "bin/odesweep"), *map(str, arguments)]
        with subprocess.Popen(command, env=self.env | {"ODESWEEP_LOG": "warn"}, cwd=self.scratch) as process:
            try:
                yield
            finally:
                process.terminate()

    def write(self, sweep: dict[str, Any]) -> pathlib.Path:
        path = self.scratch / f"{sweep['name']}.yaml"
        path.write_text(json.dumps(sweep))
        return path

    def rows(self, name: str, *source: object) -> list[Record]:
        rows: list[Record] = json.loads(self.run("odesweep", "export", name, "--format=json", *source))
        if unfinished := [each for each in rows if each["status"] != "succeeded"]:
            raise Failure(f"a training is {unfinished[0]['status']}: {unfinished[0]['reason']}")
        return rows


def doctor(host: Host) -> str:
    return host.run("odesweep", "doctor", f"--device={host.device}")


def reference(host: Host) -> str:
    return "".join(host.run(program, "--quiet") for program in ("reference", "derivatives"))


def nfe(host: Host) -> str:
    size = 2 if host.is_rehearsal else 8
    train = {"epochs": 1, "tolerance": 1e-5, "dtype": "float32", "train_limit": size, "test_limit": 1}
    grids = [{"task": task, "device": ["cpu", "cuda"], **settings} for task, (settings, _) in ONE_BATCH.items()]
    sweep = {"name": "nfe", "train": train, "grid": grids[0], "include": grids[1:]}
    host.run("odesweep", "run", host.write(sweep), f"--device={host.device}")
    rows, lines = host.rows("nfe"), []
    for (task, (_, solves)), pair in zip(ONE_BATCH.items(), zip(rows[::2], rows[1::2], strict=True), strict=True):
        cpu, gpu = (each["train_nfe_forward"] for each in pair)
        verdict = "within a step" if abs(cpu - gpu) <= CALLS_A_STEP * solves else "apart"
        losses = {f"Loss on {each['device']}": f"{each['train_loss']:.6g}" for each in pair}
        lines.append({"Task": f"`{task}`", "NFE on cpu": f"{cpu:g}", "NFE on cuda": f"{gpu:g}", **losses, "": verdict})
    report = table("NFE", "The first batch of each task, in float32 at a tolerance of 1e-5.", lines)
    if any(line[""] == "apart" for line in lines):
        raise Failure(report)
    return report


def cluster(host: Host) -> str:
    epochs, seeds = (2, 2) if host.is_rehearsal else (50, 8)
    train = {"epochs": epochs, "device": "cuda", "dtype": "float32", "gradient": "adjoint", "tolerance": 1e-5}
    sweep = {"name": "cluster", "task": "point_cloud", "seeds": seeds, "train": train}
    path, access = host.write(sweep), f"--access={host.scratch}/served/access.json"
    with (
        host.serving("coordinator", "--dir=served", "--listen=127.0.0.1:0"),
        host.serving("worker", access, f"--device={host.device}"),
    ):
        while not (host.scratch / "served/access.json").exists() and time.monotonic() < host.deadline:
            time.sleep(0.05)
        start = time.monotonic()
        host.run("odesweep", "submit", path, access, "--wait")
        seconds, rows = time.monotonic() - start, host.rows("cluster", access)
    rate = figure(3600 * len(rows) / seconds)
    return f"{len(rows)} trainings of {epochs} epochs on {rows[0]['hardware']} in {seconds:.1f} s: {rate} an hour\n"


def step(host: Host) -> str:
    workloads = ["pointcloud", "odenet:2"] if host.is_rehearsal else list(TARGETS)
    arguments, gradients = ["--seconds", "0.3", *workloads], ("backprop", "adjoint")
    ours = list(map(json.loads, host.run("step", "--device", host.device, *arguments).splitlines()))
    # These stand even if the peers are not installed.
    print(*map(json.dumps, ours), sep="\n")
    options = [f"--device={'cpu' if host.is_rehearsal else 'cuda'}", *(f"--gradient={name}" for name in gradients)]
    peers = host.run(sys.executable, HERE / "peers/step_time.py", *options, *arguments)
    theirs = list(map(json.loads, peers.splitlines()))
    rows = []
    for own in (each for each in ours if each["peer"].split()[1] in gradients):
        key = (own["workload"], own["peer"].split()[1])
        best = min(
            (peer for peer in theirs if (peer["workload"], peer["gradient"]) == key), key=lambda peer: peer["ms"]
        )
        rows.append(row(own, best, STEP_TARGET, f"`{own['workload']}`", {}))
    return table("A training step", "Float32 on both sides, with TF32 off.", rows)


CHECKS = {each.__name__: each for each in (doctor, reference, nfe, cluster, step)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=pathlib.Path, help="the folder of datasets")
    parser.add_argument("--device", choices=("cuda", "wgpu"), default="cuda", help="wgpu rehearses on small sizes")
    parser.add_argument("--only", action="append", choices=CHECKS, help="repeatable (default: all)")
    args = parser.parse_args()
    failed, start = [], time.monotonic()
    with tempfile.TemporaryDirectory(prefix="odesweep-gpu-") as scratch:
        host = Host(args.device, args.data.resolve(), pathlib.Path(scratch), start + SECONDS_ALLOWED)
        for name in args.only or CHECKS:
            try:
                print(CHECKS[name](host))
            except (Failure, subprocess.TimeoutExpired) as failure:
                print(failure)
                failed.append(name)
            print(
                f"{name} {'FAILED' if name in failed else 'passed'} at {time.monotonic() - start:.0f} s\n", flush=True
            )
            if failed == ["doctor"]:
                break
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
