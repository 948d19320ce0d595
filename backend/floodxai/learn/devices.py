"""Chooses where networks run, and on how many threads."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from floodxai.runtime import cluster, executor, feedback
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
    present = present_devices()
    if name != "auto" and name not in present:
        raise InputError(f"PyTorch finds no {name} device on this machine. Use the device cpu.")
    for device in present if name == "auto" else [name]:
        if not (fault := fault_of(device)):
            if device == "mps":
                # PyTorch's Metal backend crashes when two threads use it at once.
                executor.keep_to_one_thread()
            return device
        if name != "auto":
            raise InputError(f"The {device} device does not work ({fault}). Use the device cpu.")
        feedback.warn(f"The {device} device does not work ({fault}), so it is not used.")
    return "cpu"


def present_devices() -> list[str]:
    """The accelerators that PyTorch lists, the best first."""
    import torch

    listed = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    return [device for device, is_listed in listed.items() if is_listed]


def fault_of(device: str) -> str:
    """Why a small convolution and its gradient fail on the device, or nothing if they work.

    PyTorch lists cards that its build has no kernels for, and cards whose memory is all taken.
    """
    import torch

    try:
        with torch.inference_mode(False), torch.enable_grad():
            image = torch.ones(1, 1, 4, 4, device=device)
            kernel = torch.ones(1, 1, 3, 3, device=device, requires_grad=True)
            torch.nn.functional.conv2d(image, kernel).sum().backward()
            # Each of the 9 weights meets 4 cells.
            return "" if kernel.grad.sum().item() == 36 else "it gives a wrong sum"
    except Exception as error:
        return str(error).strip().partition("\n")[0] or type(error).__name__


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
