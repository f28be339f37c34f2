"""A report and the dashboard, over a store that is filled with a million made-up results."""

import contextlib
import pathlib
import sqlite3
import time
import urllib.request
from collections.abc import Iterator

from . import processes
from .bench import NAME, Bench, Sweep
from .commands import coordinator
from .table import Row, figure, table

TARGET_SECONDS, TARGET_MEGABYTES = 3, 1000
REPEATS = 3
SWEEP: Sweep = {
    "task": "point_cloud",
    "seeds": 100,
    "grid": {"field.width": list(range(1, 1001))},
    "evaluate": {"integrator": {"name": "euler", "step": [1 / steps for steps in range(1, 11)]}},
    "report": {"baseline": {"field.width": 1, "integrator.step": 1}},
}
METRICS = {
    "trainings": ("train_loss", "train_nfe_forward", "train_nfe_backward", "train_seconds", "peak_memory_gib"),
    "evaluations": ("nfe", "loss", "accuracy", "nfe_total", "seconds", "seconds_per_nfe"),
}


def filled(bench: Bench) -> pathlib.Path:
    """A folder in which all of the sweep has succeeded."""
    path = bench.write(SWEEP)
    folder = path.parent / "folder"
    with coordinator(bench, folder) as access:
        processes.run([bench.binary, "submit", path, f"--access={access}"])
    with contextlib.closing(sqlite3.connect(folder / "store.sqlite")) as store, store:
        for work, names in METRICS.items():
            members = ", ".join(f"'{name}', abs(random()) / 9e18" for name in names)
            ended = "status = 'succeeded', attempts = 1, hardware = 'a CPU'"
            store.execute(f"UPDATE {work} SET {ended}, metrics = json_object({members})")
    return folder


def timed(bench: Bench, work: str, *options: str) -> Row:
    command: processes.Command = [bench.binary, "report", NAME, *options]
    seconds = min(processes.run(command, cores=2).seconds for _ in range(REPEATS))
    megabytes = processes.run(command, cores=2, watch=True).peak_bytes / 1e6
    is_met = seconds < TARGET_SECONDS and megabytes < TARGET_MEGABYTES
    target = {"Target": f"{TARGET_SECONDS} s, {TARGET_MEGABYTES:,} MB", "Verdict": "met" if is_met else "missed"}
    return {"Work": work, "Seconds": figure(seconds), "Peak, MB": figure(megabytes), **target}


def page(work: str, link: str) -> Row:
    start = time.perf_counter()
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(link) as response:
        response.read()
    return {"Work": work, "Seconds": figure(time.perf_counter() - start), "Peak, MB": "", "Target": "", "Verdict": ""}


def rows(bench: Bench) -> Iterator[Row]:
    folder = filled(bench)
    yield timed(bench, "`report`: every format, and all rows as Parquet", f"--dir={folder}")
    yield timed(bench, "`report --format latex`", f"--dir={folder}", "--format=latex")
    for stale in ("access.json", "dashboard.url"):
        (folder / stale).unlink()
    with coordinator(bench, folder, cores=2) as access:
        yield timed(bench, "`report --access`, without the coordinator's memory", f"--access={access}")
        link = (folder / "dashboard.url").read_text().strip()
        yield page("The dashboard's first page", link)
        yield page("The sweep's page, at first", f"{link}sweeps/{NAME}/")
        yield page("The sweep's page, after that", f"{link}sweeps/{NAME}/?page=19000")


def reports(bench: Bench) -> str:
    note = (
        "100,000 trainings with 1,000,000 evaluations, in a table of 10,000 rows with a baseline. "
        f"Two cores; a command's time is the best of {REPEATS}."
    )
    return table("A large report", note, rows(bench))
