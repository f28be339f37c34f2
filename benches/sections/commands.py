"""How long the commands take on a small sweep and on a large one, against a coordinator on loopback."""

import contextlib
import pathlib
import subprocess
import time
from collections.abc import Iterator

from . import processes
from .bench import NAME, Bench
from .table import figure, table

SIZES = (10, 100_000)
CELLS = 10
PATIENCE_SECONDS = 30


@contextlib.contextmanager
def coordinator(bench: Bench, folder: pathlib.Path, cores: int = 1) -> Iterator[pathlib.Path]:
    """Gives its access file."""
    access, deadline = folder / "access.json", time.monotonic() + PATIENCE_SECONDS
    command = [str(bench.binary), "coordinator", f"--dir={folder}", "--listen=127.0.0.1"]
    with processes.confined(cores):
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    with process:
        try:
            while not access.exists():
                if process.poll() is not None or time.monotonic() > deadline:
                    raise SystemExit("the coordinator did not start")
                time.sleep(0.01)
            yield access
        finally:
            process.terminate()


def timings(bench: Bench, trainings: int) -> dict[str, float]:
    grid = {"field.width": list(range(1, CELLS + 1))}
    path = bench.write({"task": "point_cloud", "seeds": trainings // CELLS, "grid": grid})
    with coordinator(bench, path.parent / "folder") as access:
        remote = f"--access={access}"
        commands = {"plan": [str(path)], "submit": [str(path), remote]}
        commands |= {name: [NAME, remote] for name in ("status", "export", "report")}
        return {name: processes.run([bench.binary, name, *words]).seconds for name, words in commands.items()}


def commands(bench: Bench) -> str:
    columns = {f"{size:,} trainings, ms": timings(bench, size) for size in SIZES}
    rows = (
        {"Command": f"`{name}`", **{head: figure(1e3 * seconds[name]) for head, seconds in columns.items()}}
        for name in next(iter(columns.values()))
    )
    note = (
        "From a command's start to its end, on one core with the coordinator. No worker runs, so every row is pending."
    )
    return table("Commands", note, rows)
