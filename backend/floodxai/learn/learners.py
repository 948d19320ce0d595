"""The registry of learners. A workflow offers every one that fits its task."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import Any, Literal, Protocol, runtime_checkable

import numpy as np

from floodxai.learn.model import Model
from floodxai.runtime import feedback
from floodxai.runtime.errors import FloodXAIError, InputError, require_extra

Task = Literal["classify", "regress"]
Settings = dict[str, Any]


@runtime_checkable
class Estimator(Protocol):
    """A scikit-learn estimator or pipeline."""

    def fit(self, *arguments: Any, **keywords: Any) -> Any: ...

    def get_params(self, deep: bool = True) -> Settings: ...


# What a user chooses: the name of a learner or, in Python, an estimator.
Choice = str | Estimator
NOT_SAVED = (
    "A scikit-learn estimator cannot be saved as a .fxai file, which holds no pickle and so runs "
    "no code when it is opened."
)


@dataclass(frozen=True)
class Training:
    """What to learn from. ``settings`` override the learner's defaults, in its library's names.

    ``monotone`` is 1, -1 or 0 for each feature, for the learners that can honour it. ``groups``
    name the samples that belong together, for those that hold some out to stop early. Learners of
    tiles also need ``cells``: single samples, which teach the layers that read a cell's own values.
    """

    x: np.ndarray
    y: np.ndarray
    task: Task
    seed: int = 0
    settings: Mapping[str, Any] = field(default_factory=dict)
    weight: np.ndarray | None = None
    monotone: Sequence[int] | None = None
    groups: np.ndarray | None = None
    device: str = "cpu"
    cells: "Training | None" = None


@dataclass(frozen=True)
class Learner:
    """``module`` is that of its library family, which loads on first use.

    It has a function ``fit_<name>(training)``, and a search space in ``SPACES`` for each name.
    ``monotone`` says that it can be kept from falling as a feature rises, and ``sees_tiles`` that
    it reads a cell's neighbourhood, and so needs rasters. ``extra`` must be installed for it.
    ``library`` is a compiled one that only this learner needs, and that may fail to load.
    """

    name: str
    label: str
    module: str
    tasks: tuple[Task, ...] = ("classify", "regress")
    monotone: bool = False
    sees_tiles: bool = False
    extra: str | None = None
    library: str | None = None

    def check_installed(self) -> None:
        if self.extra:
            require_extra(self.extra, f"The learner {self.name}")
        if fault := self.fault():
            raise FloodXAIError(f"{fault} Choose another learner.")

    def fault(self) -> str:
        """Why its library does not load, or nothing. Stored models predict without it."""
        try:
            if self.library:
                import_module(self.library)
        except Exception as error:
            cause = " ".join(str(error).split())
            return f"The learner {self.name} cannot train: its library does not load ({cause})."
        return ""


_CLASSIFY: tuple[Task, ...] = ("classify",)
LEARNERS = {
    learner.name: learner
    for learner in (
        # Susceptibility's own: it adds a prior of terrain to CatBoost, so no task offers it.
        Learner("blend", "the blend of terrain and trees", "boosters", tasks=()),
        Learner("catboost", "CatBoost", "boosters", monotone=True, library="catboost"),
        Learner("extra-trees", "extra trees", "scikit"),
        Learner("random-forest", "random forest", "scikit"),
        Learner("xgboost", "XGBoost", "boosters", monotone=True, library="xgboost"),
        Learner("lightgbm", "LightGBM", "boosters", monotone=True, library="lightgbm"),
        Learner("logistic-regression", "logistic regression", "scikit", _CLASSIFY),
        Learner("mlp", "multilayer perceptron", "scikit", _CLASSIFY),
        Learner("svm", "SVM", "scikit", _CLASSIFY),
        Learner("dnn", "DNN", "network_training", _CLASSIFY, extra="deep"),
        Learner("cnn", "CNN", "network_training", _CLASSIFY, sees_tiles=True, extra="deep"),
        Learner(
            "swin", "Swin Transformer", "network_training", _CLASSIFY, sees_tiles=True, extra="deep"
        ),
    )
}


def names(task: Task, tiles: bool = False) -> list[str]:
    """The learners that fit a task. ``tiles`` says that the workflow can cut tiles from rasters."""
    fitting = (learner for learner in LEARNERS.values() if task in learner.tasks)
    return [learner.name for learner in fitting if tiles or not learner.sees_tiles]


def find(choice: Choice) -> Learner:
    """The registry's entry. An estimator gets one of its own, named as Python would write it."""
    if isinstance(choice, str):
        return LEARNERS[choice]
    steps = [step for _, step in getattr(choice, "steps", [("", choice)])]
    name = " + ".join(" ".join(repr(step).split()) for step in steps)
    return Learner(name, name, "scikit")


def that_load(choices: Sequence[Choice]) -> list[Choice]:
    """For a comparison, which goes on without a learner whose library does not load."""
    faults = [find(choice).fault() for choice in choices]
    if faults and all(faults):
        raise FloodXAIError(f"{faults[0]} Choose another learner.")
    for fault in filter(None, faults):
        feedback.warn(f"{fault} It is left out.")
    return [choice for choice, fault in zip(choices, faults, strict=True) if not fault]


def label(name: str) -> str:
    """What a report calls the learner on a model's card, which may be an estimator."""
    return LEARNERS[name].label if name in LEARNERS else name


def fit(choice: Choice, training: Training) -> Model:
    """Train with the executor's thread budget, and return the model in its stored form."""
    learner = find(choice)
    if training.task not in learner.tasks:
        raise ValueError(f"{learner.name} cannot {training.task}")
    learner.check_installed()
    if not learner.monotone:
        training = replace(training, monotone=None)
    if not isinstance(choice, str):
        return _family(learner).fit_estimator(choice, training)
    return getattr(_family(learner), "fit_" + choice.replace("-", "_"))(training)


def search_space(choice: Choice) -> Callable[[Any], Settings]:
    """The function that draws the learner's settings from an Optuna trial."""
    return _family(find(choice)).SPACES[tunable(choice)]


def tunable(choice: Choice) -> str:
    """The name of a learner that is to be tuned. An estimator's settings are unknown here."""
    if not isinstance(choice, str):
        raise InputError(
            f"Flood XAI tunes only its own learners, not {find(choice).name}. To tune that inside "
            "each fold, wrap it in scikit-learn's GridSearchCV."
        )
    return choice


def _family(learner: Learner) -> Any:
    return import_module(f"floodxai.learn.{learner.module}")
