"""How many trials a second each orchestrator gets through when each only runs `true`."""

import json
import sys

from . import processes
from .bench import ROOT, Bench
from .table import figure, table, verdict

TRIALS = 5000
SLOTS = 2
# Ray Tune and Optuna on SQLite are 8 to 40 times slower than the best, and get fewer.
PEERS = {"optuna-journal": TRIALS, "hyperqueue": TRIALS, "optuna-sqlite": TRIALS // 10, "ray": TRIALS // 25}
# An empty network namespace keeps every peer on loopback.
ISOLATED = ["unshare", "--map-root-user", "--net", "--uts", "sh", "-c"]
ISOLATED += ['ip link set lo up && hostname localhost && exec "$@"', "sh"]


def peer_rate(peer: str, count: int) -> float:
    command = [*ISOLATED, sys.executable, str(ROOT / "benches/peers/trial_rate.py"), peer, str(count)]
    *_, last = processes.run(command, SLOTS).output.splitlines()
    return float(json.loads(last)["trials_per_s"])


def trials(bench: Bench) -> str:
    sweep = {"task": {"name": "command", "run": ["true"]}, "seeds": TRIALS}
    ours = TRIALS / bench.run(sweep, slots=SLOTS).finished.seconds
    rates = {peer: peer_rate(peer, count) for peer, count in PEERS.items()}
    limit = TRIALS / processes.run(["sh", "-c", f"seq {TRIALS} | xargs -P{SLOTS} -n1 true"], SLOTS).seconds
    figures = {"odesweep": ours, **rates, "`xargs`": limit}
    row = {name: figure(rate) for name, rate in figures.items()} | verdict(ours / max(rates.values()), 2)
    note = (
        "Trials a second, each running `true`, on two slots. odesweep's time is all of `odesweep run`, with every "
        "result flushed to disk. The peers' leaves out their start, and `xargs`, which stores nothing, is the limit."
    )
    return table("Brief trials", note, [row])
