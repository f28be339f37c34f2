"""Times a training step in odesweep and in its peers on one core, and prints the ratios as Markdown.

pip install -r benches/requirements.txt
python benches/compare.py [--float64] [--avx2] [WORKLOAD ...]
"""

import json
import os
import pathlib
import subprocess
import sys
from typing import Any

ROOT = pathlib.Path(__file__).resolve().parent.parent
GRADIENTS = ("backprop", "adjoint", "seminorm")
Timing = dict[str, Any]


def timings(command: list[str]) -> list[Timing]:
    output = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout
    return [json.loads(line) for line in output.splitlines()]


def gradient(timing: Timing) -> str:
    return next(name for name in GRADIENTS if name in timing["peer"])


def nfe(timing: Timing) -> str:
    """Forward, then backward if it is known and not 0."""
    return " + ".join(str(timing[key]) for key in ("nfe_forward", "nfe_backward") if timing.get(key))


def main() -> None:
    bench, arguments = ["cargo", "bench", "--quiet", "--bench", "step"], sys.argv[1:]
    subprocess.run([*bench, "--no-run"], cwd=ROOT, check=True)
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    ours = timings([*bench, "--", *arguments])
    peers = timings([sys.executable, "benches/peers/step_time.py", *arguments])

    print("| Workload | Gradient | odesweep, ms | NFE | Fastest peer | Its ms | Its NFE | Ratio |")
    print("| --- | --- | ---: | ---: | --- | ---: | ---: | ---: |")
    for own in ours:
        rivals = [peer for peer in peers if (peer["workload"], gradient(peer)) == (own["workload"], gradient(own))]
        best = min(rivals, key=lambda peer: peer["ms"])
        name = best["peer"].replace(f" {gradient(own)}", "")
        cells = [own["workload"], gradient(own), f"{own['ms']:.4g}", nfe(own), name, f"{best['ms']:.4g}", nfe(best)]
        print(f"| {' | '.join(cells)} | {best['ms'] / own['ms']:.1f}x |")


if __name__ == "__main__":
    main()
