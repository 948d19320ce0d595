"""The one set of learners. Each is the module of its name, with ``fit`` and ``search_space``."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, Literal

import numpy as np

from floodxai.learn.model import Model


@dataclass(frozen=True)
class Training:
    """What to learn from. ``settings`` override the learner's defaults, in its library's names.

    ``monotone`` is 1, -1 or 0 for each feature; only boosters can honour it. ``groups`` name the
    samples that belong together, for learners that hold some out to stop early. Learners of
    tiles also need ``cells``: single samples, which teach the layers that read a cell's own values.
    """

    x: np.ndarray
    y: np.ndarray
    task: Literal["classify", "regress"]
    seed: int = 0
    settings: Mapping[str, Any] = field(default_factory=dict)
    weight: np.ndarray | None = None
    monotone: Sequence[int] | None = None
    groups: np.ndarray | None = None
    device: str = "cpu"
    cells: "Training | None" = None


def fit(learner: str, training: Training) -> Model:
    """Train with the executor's thread budget, and return the model in its stored form."""
    return _module(learner).fit(training)


def search_space(learner: str, trial: Any) -> dict[str, Any]:
    """Settings drawn by an Optuna trial."""
    return _module(learner).search_space(trial)


def _module(learner: str) -> Any:
    return import_module(f"{__name__}.{learner.replace('-', '_')}")
