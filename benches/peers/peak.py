"""Prints the best rate of a large float32 convolution in PyTorch, which is somewhat under the core's peak.

The matrix products of NumPy and PyTorch do not use every processor's widest instructions.
"""

import json
import time
import timeit

import torch

BATCH, CHANNELS, SIDE, KERNEL = 4, 256, 34, 3

if __name__ == "__main__":
    torch.set_num_threads(1)
    x, w = (
        torch.randn(count, CHANNELS, side, side).to(memory_format=torch.channels_last)
        for count, side in ((BATCH, SIDE), (CHANNELS, KERNEL))
    )
    seconds = min(timeit.repeat(lambda: torch.conv2d(x, w), timer=time.process_time, number=1, repeat=20))
    print(json.dumps({"gflops": 2 * torch.conv2d(x, w).numel() * w[0].numel() / seconds / 1e9}))
