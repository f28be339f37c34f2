"""Reads the safetensors files in which odesweep keeps its datasets and checkpoints."""

import json

import numpy as np

DTYPES = {"U8": "u1", "U32": "<u4", "F32": "<f4", "F64": "<f8"}
Arrays = dict[str, np.ndarray]


def read(path: str) -> Arrays:
    """Maps the file, so that only what is used takes memory."""
    raw = np.asarray(np.memmap(path, np.uint8, "r"))
    start = 8 + int.from_bytes(raw[:8].tobytes(), "little")
    return {
        name: raw[start:][slice(*entry["data_offsets"])].view(DTYPES[entry["dtype"]]).reshape(entry["shape"])
        for name, entry in json.loads(raw[8:start].tobytes()).items()
    }


def parameters(checkpoint: str) -> Arrays:
    """Without the optimiser's moments and the place in training."""
    arrays = read(checkpoint)
    return {name: arrays[name] for name in arrays if name.split(".")[0] not in ("first", "second", "ledger")}
