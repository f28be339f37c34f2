"""Runs odesweep and its peers side by side, and prints the results as Markdown. See benches/README.md."""

import argparse
import pathlib
import sys
import tempfile
import time

from sections.bench import Bench
from sections.commands import commands
from sections.epochs import epochs
from sections.features import features
from sections.figure5 import figure5
from sections.memory import memory
from sections.profile import profile
from sections.reports import reports
from sections.scaling import scaling
from sections.step import shapes, step
from sections.trials import trials

SECTIONS = {
    each.__name__: each
    for each in (step, shapes, epochs, figure5, memory, scaling, features, commands, reports, trials, profile)
}


def path(text: str) -> pathlib.Path:
    if not pathlib.Path(text).exists():
        raise argparse.ArgumentTypeError(f"there is no {text}")
    return pathlib.Path(text).resolve()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"of {', '.join(SECTIONS)} (default: all)")
    parser.add_argument("--binary", type=path, help="odesweep (default: build it)")
    parser.add_argument("--step-binary", type=path, help="the step benchmark (default: build it)")
    parser.add_argument("--data", type=path, help="the folder of datasets (default: odesweep's own)")
    parser.add_argument("--seconds", type=float, default=0.5, help="for each measurement of a step (default: 0.5)")
    parser.add_argument("--peak", type=float, metavar="GFLOPS", help="of one core in float32 (default: measure it)")
    args = parser.parse_intermixed_args()
    if unknown := [name for name in args.sections if name not in SECTIONS]:
        parser.error(f"no section is called {unknown[0]}: choose from {', '.join(SECTIONS)}")

    failed = []
    with tempfile.TemporaryDirectory(prefix="odesweep-bench-") as scratch:
        bench = Bench(pathlib.Path(scratch), args.binary, args.step_binary, args.data, args.seconds, args.peak)
        for name in args.sections or SECTIONS:
            before = time.perf_counter()
            try:
                print(SECTIONS[name](bench), flush=True)
            except SystemExit as failure:
                # A missing dataset should not cost the sections that need none.
                print(failure, file=sys.stderr)
                failed.append(name)
            print(f"{name} took {time.perf_counter() - before:.0f} s", file=sys.stderr)
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
