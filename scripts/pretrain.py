"""Rebuilds backend/floodxai/mechanisms/data from the MOPEX catchments: make pretrain.

python -m scripts.pretrain [weights] [reference]
"""

import json
import sys

import numpy as np
import pandas as pd

from benchmarks.catchments import STARTS, as_strangers, mopex, unseen_by
from floodxai.mechanisms import contributions, model
from floodxai.mechanisms.catchment import Catchment
from floodxai.mechanisms.lstm import engine_for, pretraining, training
from floodxai.mechanisms.regimes import MECHANISMS
from floodxai.runtime import executor


def weights(catchments: list[Catchment]) -> None:
    """Each start is kept from a third of the river basins, on which it can then be scored."""
    engine, unseen = engine_for("cpu"), unseen_by([c.site for c in catchments])

    def one(start: int) -> training.Pretrained:
        return pretraining.pretrain([c for c in catchments if unseen[c.site] != start], engine)

    with engine.session():
        starts = list(executor.map_threads(one, range(STARTS)))
    stacks = (np.stack(parts).astype(np.float16) for parts in zip(*starts, strict=True))
    np.savez_compressed(training.PRETRAINED, **dict(zip(starts[0]._fields, stacks, strict=True)))


def reference(catchments: list[Catchment]) -> None:
    """The paper's clustering of the floods of MOPEX, for each length of the recent period."""
    outcomes = [o for o in as_strangers(catchments) if not o.left_out]
    events = pd.concat([outcome.events for outcome in outcomes], ignore_index=True)
    daily = np.concatenate([outcome.daily for outcome in outcomes])
    lines = []
    for recent_days in model.REFERENCE_DAYS:
        events[contributions.WHY_COLUMNS] = contributions.summed(daily, recent_days)
        fitted = model.fit(events.assign(recent_days=recent_days), count=3, seed=0)
        if fitted.mechanisms != list(MECHANISMS):
            sys.exit(f"With {recent_days} recent days the clusters are {fitted.mechanisms}.")
        pairs = zip(fitted.mechanisms, fitted.centroids.round(4).tolist(), strict=True)
        clusters = [{"mechanism": name, "centroid": centroid} for name, centroid in pairs]
        lines.append(f'"{recent_days}": {json.dumps(clusters)}')
    model.REFERENCE.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
    print(f"The reference is from {len(events):,} floods of {len(outcomes)} catchments.")


if __name__ == "__main__":
    every = mopex()
    for step in (weights, reference):
        if step.__name__ in sys.argv[1:] or not sys.argv[1:]:
            step(every)
