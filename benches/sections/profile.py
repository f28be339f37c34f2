"""Where the time goes, by Linux's `perf`, in the work that is furthest from its targets."""

import re
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterator

from . import processes
from .bench import OFFLINE, Bench
from .epochs import IMAGES, OTHERS, sweep
from .processes import Command
from .table import Row, table

STEPS = ("pointcloud", "walker", "latent", "cifar", "cifar:1")
# Short trainings are lengthened, to outweigh the slot's start.
TASKS = {
    "ffjord_vae": {},
    "point_cloud": {"epochs": 200},
    "silverbox": {"train_limit": 2048},
    "walker2d": {"train_limit": 2560},
    "human_activity": {},
    "physionet": {"train_limit": 200},
    "cnf_circles": {"epochs": 4},
}
# A symbol belongs to the first that it matches, with its path's parts run together as the compiler writes them.
KINDS = {
    "Products": r"4conv8multiply|4conv9correlate|4conv8winograd",
    "Activations": r"8activate|10Activation",
    "Elementwise and sums": r"3map|7combine|6reduce|6spread|10group_norm|offset_gradient",
    "Copies": r"mem(move|cpy|set)|6concat|6narrow|7regroup|6upload|4conv",
    "Linux": r"^\[k\]",
    "Solver and allocation": r"",
}


def shares(bench: Bench, command: Command, cores: int = 1) -> Row:
    """Of the process that spent longest in the kernels."""
    data = bench.scratch / "perf.data"
    processes.run(["perf", "record", "--freq=5000", f"--output={data}", *command], cores, env=OFFLINE)
    samples = processes.run(["perf", "script", f"--input={data}", "--no-demangle", "--fields=pid,ip,sym"]).output
    by_process: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for line in samples.splitlines():
        pid, address, *symbol = line.split()
        name = ("[k]" if address.startswith("ffff") else "") + "".join(symbol)
        by_process[pid][next(kind for kind, pattern in KINDS.items() if re.search(pattern, name))] += 1
    counts = max(by_process.values(), key=lambda counts: counts["Products"])
    return {kind: f"{counts[kind] / counts.total():.0%}" for kind in KINDS}


def rows(bench: Bench) -> Iterator[Row]:
    for name in STEPS:
        yield {"Work": f"Step: `{name}`", **shares(bench, [bench.step_binary, name, "--seconds", "0.5"])}
    for task, longer in TASKS.items():
        path = bench.write(sweep(task, (IMAGES | OTHERS)[task] | longer))
        yield {"Work": f"`{task}`", **shares(bench, bench.run_command(path))}
    path = bench.write(sweep("mnist_odenet", {"train_limit": 1280}))
    yield {"Work": "`mnist_odenet`, two threads", **shares(bench, bench.run_command(path, threads=2), cores=2)}


def profile(bench: Bench) -> str:
    if not shutil.which("perf"):
        raise SystemExit("this section needs Linux's `perf`")
    return table(
        "Profiles", "Shares of the slot's time, or of the step benchmark's over its three gradients.", rows(bench)
    )
