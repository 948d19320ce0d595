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
# Explaining holds several points of each cell's path at once.
_EXPLAINING_BATCHES = 8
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

    def integrated_gradients(self, x: np.ndarray) -> np.ndarray:
        """Shaped like ``x``. Along axis 1 they add up to the margin's rise from the medians."""
        import torch

        from floodxai.learn.network_paths import contributions

        x = self.scaled(x)
        batch = _cells_per_batch(self.device) // _EXPLAINING_BATCHES // int(np.prod(x.shape[2:]))
        with torch_threads(executor.threads()), torch.inference_mode():
            parts = torch.from_numpy(x).split(max(batch, 1))
            found = [contributions(self.module, part.to(self.device)).cpu() for part in parts]
        return torch.cat(found).numpy()

    def to_bytes(self) -> bytes:
        return pack(self.arrays)

    @classmethod
    def from_bytes(cls, weights: bytes, scale: Scale, width: int) -> Self:
        return cls(unpack(weights), scale, width)
