"""Prints the best rate of a large float32 matrix product, which is a little under the core's peak."""

import json
import timeit

import numpy as np

SIDE = 2048

if __name__ == "__main__":
    left, right, product = np.ones((3, SIDE, SIDE), np.float32)
    seconds = min(timeit.repeat(lambda: np.matmul(left, right, out=product), number=1, repeat=10))
    print(json.dumps({"gflops": 2 * SIDE**3 / seconds / 1e9}))
