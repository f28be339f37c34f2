"""One forward solve and its gradient: on the papers' shapes, and on shapes that nothing was tuned for."""

from collections.abc import Iterator, Sequence

from . import processes
from .bench import Bench
from .table import Record, Row, discount, figure, nfe, table, verdict

TARGETS = {"pointcloud": 5, "walker": 3, "latent": 3, "odenet": 2, "cifar": 2}
GRADIENTS = ("backprop", "adjoint", "seminorm")
DENSE = ("1:3", "300:3", "7:17", "300:33", "7:129", "1:1024", "300:1024")
# The options of both step programs, and the workloads that they are tried on.
SHAPES = {
    (): (*(f"dense:{sizes}" for sizes in DENSE), "odenet:1", "odenet:7", "cifar:1"),
    ("--float64",): ("dense:300:33", "odenet:7"),
    ("--avx2",): ("dense:300:33", "odenet:7"),
}


def race(
    bench: Bench, options: Sequence[str], workloads: Sequence[str], gradients: Sequence[str], seconds: float
) -> Iterator[tuple[Record, Record]]:
    """Our timing and the fastest peer's, for each workload and gradient."""
    arguments = [*options, "--seconds", str(seconds), *workloads]
    ours = processes.run([bench.step_binary, *arguments]).records()
    peers = bench.peer("step_time.py", *arguments, *(f"--gradient={name}" for name in gradients)).records()
    for workload in workloads:
        for gradient in gradients:
            own = next(own for own in ours if (own["workload"], own["peer"]) == (workload, f"odesweep {gradient}"))
            rivals = (peer for peer in peers if (peer["workload"], peer["gradient"]) == (workload, gradient))
            yield own, min(rivals, key=lambda peer: peer["ms"])


def row(own: Record, best: Record, target: float, label: str, ours: Row) -> Row:
    return {
        "Workload": label,
        "Gradient": best["gradient"],
        "odesweep, ms": figure(own["ms"]),
        "NFE": nfe(own),
        **ours,
        "Fastest peer": best["peer"],
        "Its ms": figure(best["ms"]),
        "Its NFE": nfe(best),
        **verdict(best["ms"] / own["ms"] * discount(own, best), target),
    }


def gflops(own: Record, best: Record) -> float:
    """A pull-back is two products for each of the field's. The adjoint's also evaluates the field."""
    pull_backs = 2 * own["nfe_forward"] if best["gradient"] == "backprop" else 3 * own["nfe_backward"]
    return 2 * best["multiply_adds"] * (own["nfe_forward"] + pull_backs) / own["ms"] / 1e6


def step(bench: Bench) -> str:
    peak = bench.peak_gflops or bench.peer("peak.py").records()[0]["gflops"]
    rows = (
        row(own, best, TARGETS[own["workload"]], f"`{own['workload']}`", {"Of peak": f"{gflops(own, best) / peak:.0%}"})
        for own, best in race(bench, [], list(TARGETS), GRADIENTS, bench.seconds)
    )
    source = "as given" if bench.peak_gflops else "the rate of a large convolution in PyTorch"
    note = (
        f"Float32, one core. The peak is {peak:.0f} GFLOP/s, {source}. "
        "Its share counts a convolution as direct, so Winograd's can pass 100%. "
        "Where the peer took more NFE, the ratio is cut in proportion."
    )
    return table("A training step", note, rows)


def shapes(bench: Bench) -> str:
    rows = (
        row(own, best, 1, f"`{' '.join([own['workload'], *options])}`", {})
        for options, workloads in SHAPES.items()
        for own, best in race(bench, options, workloads, GRADIENTS[:2], bench.seconds / 3)
    )
    note = "One core. `dense:B:W` is three tanh layers of width W on a batch of B, and `NAME:B` changes the batch."
    return table("Other shapes", note, rows)
