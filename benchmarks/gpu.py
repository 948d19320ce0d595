"""python -m benchmarks.gpu [CATCHMENTS]: the networks on CUDA, with simulated data."""

import os
import sys
import time

import numpy as np
import torch

from benchmarks import bare
from floodxai.mechanisms import study
from floodxai.runtime import executor

PAPER_CATCHMENTS, YEARS = 1077, 56
TILES, FACTORS = 4096, 27


def mechanisms(count: int) -> str:
    catchments, settings = (
        bare.simulated_catchments(count, YEARS),
        study.StudySettings(device="cuda"),
    )
    size, start = study.catchments_per_batch(settings), time.perf_counter()
    batches = (catchments[first : first + size] for first in range(0, count, size))
    outcomes = [outcome for batch in batches for outcome in study.analyse(batch, settings)]
    seconds = time.perf_counter() - start
    worst = max(o.events["completeness_error"].max() for o in outcomes if not o.left_out)
    nse = np.median([outcome.scores["nse"] for outcome in outcomes])
    return (
        f"{count:,} catchments of {YEARS} years, trained and explained: {seconds:,.0f} s, "
        f"median NSE {nse:.3f}, completeness error up to {worst:.2%}"
    )


def tile_network(family: str, hidden: int, channels: int, stages: tuple[int, ...]) -> str:
    from floodxai.learn.architectures import FAMILIES, TILE, Size
    from floodxai.learn.network import Network, build
    from floodxai.learn.scaling import KNOTS

    weights = build(family, FACTORS, Size(hidden, channels, stages)).state_dict()
    arrays = {name: tensor.numpy() for name, tensor in weights.items()} | {
        "knots": np.zeros((FACTORS, KNOTS), np.float32),
        "architecture": np.array([FAMILIES.index(family), hidden, channels, *stages]),
    }
    network = Network(arrays, "log-odds", FACTORS).to("cuda")
    tiles = np.random.default_rng(0).standard_normal((TILES, FACTORS, TILE, TILE), np.float32)
    network.margin_of_scaled(tiles)
    start = time.perf_counter()
    rate = network.margin_of_scaled(tiles).size / (time.perf_counter() - start)
    return f"{family} of {sum(stages)} layers: {rate:,.0f} cells a second"


def main() -> None:
    if not bare.HAS_GPU:
        sys.exit("PyTorch finds no CUDA device, so nothing was timed.")
    bare.allow_missing_numba()
    cores = len(os.sched_getaffinity(0))
    print(f"{torch.cuda.get_device_name()}, {cores} cores, torch {torch.__version__}")
    with executor.budget(cores, libraries=False):
        print(tile_network("swin", 32, 32, (2, 2)))
        print(tile_network("swin", 256, 96, (2, 2, 18, 2)))
        print(tile_network("cnn", 256, 64, (2, 2, 3, 3, 3)), flush=True)
        print(mechanisms(int(sys.argv[1]) if sys.argv[1:] else PAPER_CATCHMENTS))
    print(f"Peak GPU memory: {torch.cuda.max_memory_allocated() / 1e9:.1f} GB")


if __name__ == "__main__":
    main()
