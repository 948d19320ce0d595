"""Trains all the models of one map, and keeps each for a run that is stopped and started again."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from floodxai.learn.model_file import Stored
from floodxai.learn.network import Network
from floodxai.runtime import executor
from floodxai.runtime.checkpoints import Arrays, resumable
from floodxai.susceptibility.evaluation import Design, Fit, random_split
from floodxai.susceptibility.mapping import Scorer
from floodxai.susceptibility.sampling import Samples
from floodxai.susceptibility.training import Trainer


@dataclass(frozen=True)
class Trained:
    """``fit`` answers for the samples of each fold. ``optimistic`` scores the random split."""

    fit: Fit
    scorer: Scorer
    optimistic: dict[str, Any]


def train(trainer: Trainer, samples: Samples, design: Design) -> Trained:
    if not isinstance(trainer.learner, str):
        # A user's estimator could only be kept as a pickle.
        return Trained(trainer.fit, trainer.fit(samples), random_split(trainer.fit, samples))

    def run(rows: np.ndarray | None) -> Arrays:
        if rows is None:
            return [np.array(json.dumps(random_split(trainer.fit, samples)))]
        model = trainer.fit(samples.take(rows)).model
        described = Stored.of(model).model_dump_json()
        return [np.array(described), np.frombuffer(model.to_bytes(), np.uint8)]

    def restored(arrays: Arrays) -> Scorer:
        model = Stored.model_validate_json(arrays[0].item()).restore(arrays[1].tobytes())
        if isinstance(model, Network):
            model.to(trainer.device)
        return Scorer(samples.features, model)

    parts = [fold.train for fold in design.folds]
    tasks = [None, *parts, np.arange(len(samples.y))]
    depends_on = trainer, _contents(samples)
    split, *folds, whole = resumable(executor.map_tasks, run, tasks, depends_on, "models")
    by_places = {
        samples.positions_m[rows].tobytes(): fold for rows, fold in zip(parts, folds, strict=True)
    }
    return Trained(
        lambda part: restored(by_places[part.positions_m.tobytes()]),
        restored(whole),
        json.loads(split[0].item()),
    )


def _contents(samples: Samples) -> object:
    """All that a fit can read, which for a learner of tiles includes the cells around."""
    features = [feature.model_dump_json() for feature in samples.features]
    around = samples.cells and (samples.cells.stack.stamp(), samples.cells.labels)
    arrays = samples.x, samples.y, samples.weight, samples.positions_m
    return features, arrays, samples.presence_only, around
