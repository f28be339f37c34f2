"""What a second core gives: as a second slot, and as a second thread of one training."""

from .bench import Bench
from .epochs import IMAGES, sweep
from .table import Row, figure, table, verdict

SEEDS = 24
REPEATS = 3


def row(work: str, seconds: list[float], target: float) -> Row:
    one, two = seconds
    return {"Work": work, "One core, s": figure(one), "Two cores, s": figure(two), **verdict(one / two, target)}


def scaling(bench: Bench) -> str:
    many = {"task": "point_cloud", "seeds": SEEDS}
    seconds = [bench.run(many, slots=slots).finished.seconds for slots in (1, 2)]
    rows = [row(f"{SEEDS} trainings of `point_cloud`, by `--slots`", seconds, 1.85)]
    for task, samples in (("mnist_odenet", 1280), ("cifar10", 128)):
        training = sweep(task, {**IMAGES[task], "train_limit": samples})
        seconds = [
            min(bench.run(training, threads=threads).rows[0]["train_seconds"] for _ in range(REPEATS))
            for threads in (1, 2)
        ]
        rows.append(row(f"{samples:,} images of `{task}`, by `--threads`", seconds, 1.7))
    note = f"Slots are timed over all of `odesweep run`, and threads over the training, as the best of {REPEATS}."
    return table("Two cores", note, rows)
