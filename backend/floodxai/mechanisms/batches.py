"""Shares catchments out to workers, so that a stopped run resumes and a bad one spoils no other."""

import io
import json
from collections import Counter
from collections.abc import Sequence
from functools import partial
from importlib.util import find_spec

import numpy as np
import pandas as pd

from floodxai.learn.devices import pick_device
from floodxai.mechanisms.catchment import Catchment
from floodxai.mechanisms.ensemble import Outcome, Recipe, analyse, catchments_per_batch
from floodxai.runtime import cluster, executor
from floodxai.runtime.checkpoints import Arrays, resumable
from floodxai.runtime.errors import require_deep
from floodxai.runtime.inputs import Device

Batch = Sequence[Catchment]


def choose_device(name: Device, preset: str, catchments: int) -> str:
    """Auto stays on the CPU for a few catchments, which are too small a batch for a GPU."""
    if preset == "paper":
        require_deep("The paper preset")
    elif name == "auto" and (catchments < 8 * executor.threads() or find_spec("torch") is None):
        return "cpu"
    return pick_device(name)


def analyse_all(catchments: Sequence[Catchment], recipe: Recipe) -> list[Outcome]:
    size = catchments_per_batch(recipe)
    batches = [catchments[first : first + size] for first in range(0, len(catchments), size)]
    # With few catchments, the cores share each one's folds and no process need be started.
    many = len(batches) >= 4 * executor.threads() and recipe.device == "cpu"
    mapper = executor.map_processes if many or cluster.in_use() else executor.map_in_turn
    what = "catchments" if size == 1 else "batches of catchments"
    done = resumable(mapper, partial(_attempt, recipe=recipe), batches, recipe, what)
    return [_unpack(*arrays[i : i + 3]) for arrays in done for i in range(0, len(arrays), 3)]


def _attempt(batch: Batch, recipe: Recipe) -> Arrays:
    """Numerical failures belong to a catchment's data. Any other, such as of memory, ends a run."""
    try:
        outcomes = analyse(batch, recipe)
    except (ArithmeticError, ValueError, LookupError) as error:
        if len(batch) > 1:
            return [array for one in batch for array in _attempt([one], recipe)]
        failure = f"the analysis failed ({type(error).__name__}: {error})"
        outcomes = [Outcome(batch[0].site, {"nse": np.nan}, None, None, Counter(), failure)]
    return [array for outcome in outcomes for array in _pack(outcome)]


def _pack(o: Outcome) -> Arrays:
    about = json.dumps([o.site, o.scores, o.years_without_flood, o.failure])
    if o.events is None or o.daily is None:
        return [np.array(about), np.empty(0), np.empty(0)]
    return [np.array(about), np.frombuffer(o.events.to_parquet(), np.uint8), o.daily]


def _unpack(about: np.ndarray, table: np.ndarray, daily: np.ndarray) -> Outcome:
    site, scores, skipped, failure = json.loads(about.item())
    events = pd.read_parquet(io.BytesIO(table.tobytes())) if table.size else None
    return Outcome(site, scores, events, daily if table.size else None, Counter(skipped), failure)
