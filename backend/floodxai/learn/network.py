"""A trained DNN, CNN or Swin Transformer, stored as safetensors."""

import threading
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from floodxai.learn import scaling
from floodxai.learn.devices import torch_threads
from floodxai.learn.model import Model, Scale, pack, require, unpack
from floodxai.runtime import executor
from floodxai.runtime.errors import require_deep

_CELLS_PER_BATCH = {"cpu": 2**14, "mps": 2**17}
# Enough for the widest network, with a batch from each of several threads on the card.
_CUDA_BYTES_PER_CELL = 2**16
# Two ramps of each feature meet at 0, and exactly there autograd adds both their slopes.
_JUST_OFF_ZERO = 1e-4
# torch draws first weights from one generator for the whole process.
_building = threading.Lock()


def build(family: str, width: int, size: Any, seed: int = 0) -> Any:
    import torch

    from floodxai.learn.architectures import CellNetwork

    with _building, torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return CellNetwork(family, width, size)


def _cells_per_batch(device: str) -> int:
    import torch

    if device != "cuda":
        return _CELLS_PER_BATCH[device]
    return min(torch.cuda.get_device_properties(device).total_memory // _CUDA_BYTES_PER_CELL, 2**19)


def _jacobian(outputs: Any, inputs: Any) -> Any:
    """As (row, output, input), for rows that are independent of each other."""
    import torch

    if outputs.shape[1] == 1:
        return torch.autograd.grad(outputs.sum(), inputs)[0][:, None]
    # A tile has a thousand outputs and few inputs. A gradient is linear in the weights that it
    # gives the outputs, so its own gradient by them is a whole column: one pass for each input.
    weights = torch.ones_like(outputs, requires_grad=True)
    (gradient,) = torch.autograd.grad(outputs, inputs, weights, create_graph=True)
    columns = [torch.autograd.grad(part, weights, retain_graph=True)[0] for part in gradient.sum(0)]
    return torch.stack(columns, dim=2)


class Network(Model):
    """``x`` is (sample, feature) for a DNN, and else (tile, feature, row, column)."""

    kind = "network"

    def __init__(self, arrays: Mapping[str, np.ndarray], scale: Scale, width: int) -> None:
        require_deep("A neural network model")
        import torch

        from floodxai.learn.architectures import FAMILIES, Size

        self.scale, self.width, self.arrays = scale, width, dict(arrays)
        scaling.check_knots(arrays["knots"], width)
        family, hidden, channels, *stages = map(int, arrays["architecture"])
        require(0 <= family < len(FAMILIES) and 0 < hidden <= 1024, "its architecture is unknown")
        require(0 <= channels <= 128 and len(stages) <= 6 - family, "its network is too large")
        require(all(0 < n <= 24 for n in stages) and sum(stages) <= 24, "it has too many layers")
        self.sees_tiles = family > 0
        require(self.sees_tiles == bool(stages and channels), "its architecture is unknown")
        require(all(np.isfinite(a).all() for a in arrays.values()), "a weight is not a number")
        self.module = build(FAMILIES[family], width, Size(hidden, channels, tuple(stages))).eval()
        weights = {n: a for n, a in arrays.items() if n not in ("knots", "architecture")}
        self.module.load_state_dict({n: torch.tensor(a) for n, a in weights.items()})
        self.module.requires_grad_(False)
        self.device = "cpu"

    def to(self, device: str) -> Self:
        self.module.to(device)
        self.device = device
        return self

    def scaled(self, x: np.ndarray) -> np.ndarray:
        return scaling.scale(x, self.arrays["knots"])

    def margin(self, x: np.ndarray) -> np.ndarray:
        return self.margin_of_scaled(self.scaled(x))

    def margin_of_scaled(self, x: np.ndarray) -> np.ndarray:
        import torch

        batch = _cells_per_batch(self.device) // int(np.prod(x.shape[2:]))
        margin = np.empty((len(x), *x.shape[2:]))
        with torch_threads(executor.threads()), torch.inference_mode():
            for start in range(0, len(x), batch):
                part = torch.from_numpy(x[start : start + batch]).to(self.device)
                margin[start : start + batch] = self.module(part).cpu().numpy()
        return margin

    def path_gradients(
        self, targets: np.ndarray, rows: np.ndarray, positions: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """At ``positions`` times the scaled ``targets[rows]``: the margins, as (point, cell), and
        their gradients along each feature's way from 0, as (point, cell, feature).
        """
        import torch

        batch = max(1, _cells_per_batch(self.device) // int(np.prod(targets.shape[2:])) // 2)
        margins, gradients = [], []
        with torch.enable_grad():
            for start in range(0, len(rows), batch):
                target = torch.from_numpy(targets[rows[start : start + batch]]).to(self.device)
                position = target.new_tensor(positions[start : start + batch]).clamp(_JUST_OFF_ZERO)
                # Each feature has its own position, by which the margin is differentiated.
                shares = position[:, None].repeat(1, self.width).requires_grad_()
                x = target * (shares[:, :, None, None] if self.sees_tiles else shares)
                margin = self.module(x).reshape(len(x), -1)
                margins.append(margin.detach())
                gradients.append(_jacobian(margin, shares))
        return torch.cat(margins).cpu().numpy(), torch.cat(gradients).cpu().numpy()

    def to_bytes(self) -> bytes:
        return pack(self.arrays)

    @classmethod
    def from_bytes(cls, weights: bytes, scale: Scale, width: int) -> Self:
        return cls(unpack(weights), scale, width)
