"""Chooses where networks run, and on how many threads."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from floodxai.runtime import cluster
from floodxai.runtime.errors import InputError, require_deep

_counting = threading.Lock()
# For each context that is open, torch's number of threads before the first of them.
_outside: list[int] = []


def pick_device(name: str) -> str:
    """The name of a torch device that works here: auto takes CUDA, then MPS, then the CPU.

    On a cluster it takes the CPU, since the workers' devices are unknown.
    """
    if name == "cpu" or (name == "auto" and cluster.in_use()):
        return "cpu"
    require_deep(f"The device {name}")
    import torch

    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    if name == "auto":
        return next((device for device, works in present.items() if works), "cpu")
    if not present[name]:
        raise InputError(f"PyTorch finds no {name} device on this machine. Use the device cpu.")
    return name


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Run torch on ``count`` threads, and then put its number back.

    A new thread inherits the number that was set last, so the last context to close, in whichever
    thread, restores the one from before them all.
    """
    import torch

    with _counting:
        before = torch.get_num_threads()
        _outside.append(_outside[0] if _outside else before)
        torch.set_num_threads(count)
    try:
        yield
    finally:
        with _counting:
            original = _outside.pop()
            torch.set_num_threads(before if _outside else original)
