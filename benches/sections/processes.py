"""Runs programs on chosen cores, and measures them."""

import contextlib
import json
import os
import pathlib
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from .table import Record

Command = Sequence[str | pathlib.Path]
SAMPLING_SECONDS = 0.01


@dataclass
class Finished:
    output: str
    seconds: float
    # Each process's peak resident memory, summed over the program and its descendants. 0 unless it was watched.
    peak_bytes: int

    def records(self) -> list[Record]:
        return [json.loads(line) for line in self.output.splitlines()]


@contextlib.contextmanager
def confined(cores: int) -> Iterator[None]:
    """What starts inside inherits these cores, which are always the same ones."""
    allowed = os.sched_getaffinity(0)
    if len(allowed) < cores:
        raise SystemExit(f"this section needs {cores} cores")
    os.sched_setaffinity(0, sorted(allowed)[-cores:])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def peaks(pid: int) -> dict[int, int]:
    """Of a process and its descendants, in bytes, leaving out any that has just ended."""
    found: dict[int, int] = {}
    with contextlib.suppress(OSError):
        folder = pathlib.Path(f"/proc/{pid}")
        for line in (folder / "status").read_text().splitlines():
            if line.startswith("VmHWM:"):
                found[pid] = 1024 * int(line.split()[1])
        for children in folder.glob("task/*/children"):
            for child in children.read_text().split():
                found |= peaks(int(child))
    return found


def run(command: Command, cores: int = 1, watch: bool = False, env: Mapping[str, str] | None = None) -> Finished:
    """Stops the comparison if the program fails. Watching its memory takes time from it."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as log:
        seen: dict[int, int] = {}
        before = time.perf_counter()
        with confined(cores):
            process = subprocess.Popen(command, stdout=output, stderr=log, env={**os.environ, **(env or {})})
        with process:
            while watch and process.poll() is None:
                seen |= peaks(process.pid)
                time.sleep(SAMPLING_SECONDS)
        seconds = time.perf_counter() - before
        output.seek(0)
        log.seek(0)
        if process.returncode != 0:
            name = " ".join(map(str, command[:3]))
            raise SystemExit(f"{log.read()}\n`{name}` ended with code {process.returncode}")
        return Finished(output.read(), seconds, sum(seen.values()))
