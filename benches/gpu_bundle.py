"""Builds the programs that gpu_check.py needs, and packs them with it for a host that has no compiler."""

import argparse
import lzma
import pathlib
import subprocess
import tarfile
import tempfile

from sections.bench import ROOT, built

NAME = "odesweep-gpu-check"
MOST_BYTES = 50_000_000
# The programs share their libraries' code, so the window must reach from one to the next.
COMPRESSION = [{"id": lzma.FILTER_LZMA2, "preset": 2, "dict_size": 256 << 20}]
PROGRAMS = {
    "reference": ("test", "--release", "--no-run", "--test", "reference"),
    "derivatives": ("test", "--release", "--no-run", "--test", "derivatives"),
    "step": ("bench", "--no-run", "--bench", "step"),
    "odesweep": ("build", "--release", "--bin", "odesweep"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive", type=pathlib.Path, help="the .tar.xz to write")
    path = parser.parse_args().archive
    with (
        tempfile.TemporaryDirectory() as scratch,
        lzma.open(path, "wb", filters=COMPRESSION) as file,
        tarfile.open(fileobj=file, mode="w") as archive,
    ):
        for name, arguments in PROGRAMS.items():
            stripped = pathlib.Path(scratch) / name
            subprocess.run(["strip", "-o", stripped, built(*arguments)], check=True)
            archive.add(stripped, f"{NAME}/bin/{name}")
        archive.add(ROOT / "nets/tests/reference/cases", f"{NAME}/cases")
        for script in sorted((ROOT / "benches").rglob("*.py")):
            archive.add(script, f"{NAME}/{script.relative_to(ROOT / 'benches')}")
    print(f"{path}: {path.stat().st_size / 1e6:.1f} MB")
    if path.stat().st_size > MOST_BYTES:
        raise SystemExit(f"that is over {MOST_BYTES / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
