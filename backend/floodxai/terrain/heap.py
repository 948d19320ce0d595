"""A binary min-heap for Numba kernels. An entry is one int64: a sort key above a cell number."""

import numpy as np
from numba import njit

CELL_BITS = 0xFFFFFFFF


@njit(cache=True, nogil=True, inline="always")
def entry(float_bits: int, cell: int) -> np.int64:
    """Pack a float32, given as its bits, so that integer order is numeric order."""
    key = np.int64(float_bits)
    return (key ^ ((key >> 31) & 0x7FFFFFFF)) << 32 | cell


@njit(cache=True, nogil=True, inline="always")
def push(heap: np.ndarray, size: int, item: int) -> int:
    """Return the new size. The caller makes sure that there is room."""
    child = size
    while child and heap[(child - 1) >> 1] > item:
        heap[child] = heap[(child - 1) >> 1]
        child = (child - 1) >> 1
    heap[child] = item
    return size + 1


@njit(cache=True, nogil=True, inline="always")
def pop(heap: np.ndarray, size: int) -> int:
    """Remove and return the smallest entry; the caller then lowers its size by one."""
    top, last = heap[0], heap[size - 1]
    parent, child = 0, 1
    while child < size - 1:
        child += heap[child + 1] < heap[child]
        if heap[child] >= last:
            break
        heap[parent] = heap[child]
        parent, child = child, 2 * child + 1
    heap[parent] = last
    return top
