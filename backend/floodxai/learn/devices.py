"""Chooses where networks run."""

from floodxai.runtime import cluster
from floodxai.runtime.errors import InputError, require_deep
from floodxai.runtime.parameters import Device


def pick_device(name: Device) -> str:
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
