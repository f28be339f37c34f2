"""Compiles each .cu file in a folder with NVRTC, as CubeCL would for an H100. It needs no GPU."""

import ctypes
import pathlib
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor

TOOLKIT = pathlib.Path(sysconfig.get_path("purelib")) / "nvidia/cu13"
OPTIONS = ["--gpu-architecture=sm_90a", f"--include-path={TOOLKIT}/include", f"--include-path={TOOLKIT}/include/cccl"]


def error(nvrtc: ctypes.CDLL, path: pathlib.Path) -> str | None:
    program, size = ctypes.c_void_p(), ctypes.c_size_t()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), path.read_bytes(), path.name.encode(), 0, None, None)
    options = (ctypes.c_char_p * len(OPTIONS))(*(option.encode() for option in OPTIONS))
    failed = nvrtc.nvrtcCompileProgram(program, len(OPTIONS), options)
    nvrtc.nvrtcGetProgramLogSize(program, ctypes.byref(size))
    log = ctypes.create_string_buffer(size.value)
    nvrtc.nvrtcGetProgramLog(program, log)
    nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
    return f"{path}: {log.value.decode()}" if failed else None


def main() -> None:
    # NVRTC opens this by its bare name, and finds it only if it is loaded already.
    ctypes.CDLL(str(TOOLKIT / "lib/libnvrtc-builtins.so.13.0"))
    nvrtc = ctypes.CDLL(str(TOOLKIT / "lib/libnvrtc.so.13"))
    paths = sorted(pathlib.Path(sys.argv[1]).glob("*.cu"))
    with ThreadPoolExecutor(2) as pool:
        errors = [each for each in pool.map(lambda path: error(nvrtc, path), paths) if each]
    print(f"NVRTC compiled {len(paths) - len(errors)} of {len(paths)} kernels")
    if errors or not paths:
        sys.exit("\n".join(errors[:3]) or "there were none")


if __name__ == "__main__":
    main()
